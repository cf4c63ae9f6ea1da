//! One run in progress: the record being written, and the means to add to it.
//!
//! A suite goes through these steps, of which only the first is compulsory:
//! 1. [`Session::opening`] sends the first unpaid request and reaches the chain.
//! 2. [`Session::admit`] checks the plan against the spend cap.
//! 3. [`Session::prepare_helper`] readies the helper accounts.
//! 4. [`Session::open_range`] fixes the first ledger. The accounts are now final.
//! 5. [`Session::draft`], [`Session::commit`] and [`Session::send`] make payments.

mod accounts;
mod chain;
mod connection;
mod http;
mod pace;
mod payments;
mod recorder;
mod resolution;
mod search;
mod transport;

use std::collections::BTreeMap;
use std::io;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use chrono::{DateTime, SubsecRound, Utc};
use counterfoil_checks::rail::Rail;
use counterfoil_checks::{
    WHOLE_RUN, Watchlist, awaits_probe, judge, plan, plan_with_needs, worst_case_prices,
};
use counterfoil_record::{LedgerRange, Record, Status};
use counterfoil_wire::stellar::{DECIMALS, Keypair, Network};

use stellar_xdr::{ScAddress, SorobanTransactionData};
use url::Url;

pub(crate) use accounts::INCLUSION_FEE;
pub(crate) use http::{Answer, Outgoing};
pub(crate) use payments::{Draft, Signed};
pub(crate) use recorder::Identity;
use recorder::{Observation, Recorder};

use crate::halt::{Halt, Step};
use crate::spend::in_cap_units;
use crate::{Config, Forecast, InvalidConfig, Observer, Progress};
use counterfoil_checks::CheckId;

/// Which probe of which check a piece of evidence belongs to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    pub(crate) check: CheckId,
    pub(crate) label: &'static str,
}

impl Probe {
    pub(crate) fn new(check: CheckId, label: &'static str) -> Self {
        Self { check, label }
    }
}

pub(crate) struct Session<'a> {
    pub(crate) config: Config,
    pub(crate) target: Url,
    observer: &'a dyn Observer,

    transport: transport::Transport,
    pace: pace::Pace,
    chain: OnceLock<chain::Chain>,
    state: Mutex<State>,
}

/// What concurrent probes share. The lock is never held across an `await`.
struct State {
    recorder: Recorder,
    watchlist: Watchlist,
    /// The range as it was opened, to go back to when ledgers must be read again.
    empty_range: Option<LedgerRange>,
    newest_ledger: u32,
    /// The first ledger of the range that has the same close time as its last.
    first_of_second: u32,
    /// Whether the record lists a payment that the observer has not stored.
    unsaved_payment: bool,
    attempts: BTreeMap<CheckId, u32>,
    helpers: Vec<Keypair>,
    /// The roles of helpers that are ready and not yet recorded, and the transactions that readied each.
    ready_helpers: BTreeMap<&'static str, Vec<String>>,
    decimals: u32,
    /// The longest that an ordinary payment of this run lives, in ledgers.
    lifetime: u32,
    /// Resources from a simulation that worked, for payments that cannot be simulated.
    resources: Option<SorobanTransactionData>,
    last_answer: tokio::time::Instant,
    /// When each exchange with a payment was answered, by its place in the record.
    paid_answers: Vec<(usize, DateTime<Utc>)>,
    /// Whether the sandbox may have a hold of this run's.
    holding: bool,
    shown: BTreeMap<String, Status>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        mut config: Config,
        observer: &'a dyn Observer,
    ) -> Result<Self, InvalidConfig> {
        let target = config.settle()?;
        let mut recorder = Recorder::new(&config, &target);
        if let (Some(payer), false) = (config.payer_address(), config.options.read_only) {
            recorder.account(payer, "payer", Vec::new());
        }
        let state = State {
            recorder,
            watchlist: Watchlist::default(),
            empty_range: None,
            newest_ledger: 0,
            first_of_second: 0,
            unsaved_payment: false,
            attempts: BTreeMap::new(),
            helpers: Vec::new(),
            ready_helpers: BTreeMap::new(),
            decimals: DECIMALS,
            lifetime: 0,
            resources: None,
            last_answer: tokio::time::Instant::now(),
            paid_answers: Vec::new(),
            holding: false,
            shown: BTreeMap::new(),
        };
        Ok(Self {
            transport: transport::Transport::new(&config, &target)?,
            pace: pace::Pace::new(&config),
            config,
            target,
            observer,
            chain: OnceLock::new(),
            state: Mutex::new(state),
        })
    }

    /// Makes the run's first probe while connecting to the chain. Every nonce
    /// commits to that probe, so it is made once and before any other.
    pub(crate) async fn opening(&self, probe: Probe, request: Outgoing) -> Answer {
        self.stage("asking for the terms");
        let (answer, connected) = tokio::join!(self.fetch(probe, request), self.connect());
        self.attempt(WHOLE_RUN, connected);
        self.show_verdicts();
        answer
    }

    /// Runs a check's probes if its judge is waiting for them, and records what stops them.
    pub(crate) async fn probe<T>(
        &self,
        check: CheckId,
        probes: impl Future<Output = Step<T>>,
    ) -> Option<T> {
        if !self.awaits(check) {
            return None;
        }
        let outcome = self.attempt(check, probes.await);
        self.show_verdicts();
        outcome
    }

    /// Whether a check applies, and still lacks evidence.
    pub(crate) fn awaits(&self, check: CheckId) -> bool {
        self.with_record(|record| awaits_probe(record, check))
    }

    /// Whether a check is selected, or a selected one builds on it.
    pub(crate) fn plans(&self, check: CheckId) -> bool {
        self.with_record(|record| plan_with_needs(record).iter().any(|it| it.id == check))
    }

    /// The value of a step, or else `None` with the obstacle recorded against a check.
    pub(crate) fn attempt<T>(&self, check: CheckId, step: Step<T>) -> Option<T> {
        if let Err(Halt::Obstacle(kind, detail)) = &step {
            self.state().recorder.obstacle(check, *kind, detail);
        }
        step.ok()
    }

    /// Records chain state for a judge to read.
    pub(crate) fn record_reading(&self, probe: Probe, value: &impl Observation) {
        self.state().recorder.reading(probe, value);
    }

    pub(crate) fn with_record<T>(&self, read: impl FnOnce(&Record) -> T) -> T {
        read(self.state().recorder.record())
    }

    /// The paying account. Judges skip paying checks in a run that has none.
    pub(crate) fn payer(&self) -> Step<&Keypair> {
        let payer = self
            .config
            .keys
            .payer
            .as_ref()
            .filter(|_| !self.config.options.read_only);
        payer.ok_or_else(|| Halt::configuration("there is no account key to sign with"))
    }

    /// The run's Stellar network. Any other reads as pubnet, on which nothing is ever signed.
    pub(crate) fn network(&self) -> Network {
        self.config.network.parse().unwrap_or(Network::Pubnet)
    }

    /// The run's rail, or why nothing can be paid on its network.
    pub(crate) fn rail(&self) -> Step<Rail> {
        self.config.rail().ok_or_else(|| self.real_money())
    }

    /// Lists a helper account. Call this before [`Self::open_range`].
    pub(crate) fn add_account(&self, address: String, role: &'static str, setup: Vec<String>) {
        self.state().recorder.account(address, role, setup);
    }

    /// Checks the whole plan at this price against the spend cap, before anything is signed.
    pub(crate) async fn admit(&self, token: &ScAddress, price: i128) -> Step {
        self.refuse_real_money()?;
        self.admit_at(price, self.decimals(token).await?)
    }

    /// The same for a token whose decimals are known.
    pub(crate) fn admit_at(&self, price: i128, decimals: u32) -> Step {
        self.state().decimals = decimals;
        let payments = self.with_record(worst_case_prices);
        self.config
            .cap
            .admit(in_cap_units(price, decimals), payments)
    }

    pub(crate) fn forecast(&self, price: Step<Option<(i128, String)>>) -> Forecast {
        let worst_case_prices = self.with_record(worst_case_prices);
        let admitted = price.clone().and_then(|price| match price {
            Some((price, _)) => {
                let decimals = self.config.rail().map_or(DECIMALS, Rail::usdc_decimals);
                self.config
                    .cap
                    .admit(in_cap_units(price, decimals), worst_case_prices)
            }
            None => Ok(()),
        });
        Forecast {
            plan: self.with_record(plan),
            requests: self.with_record(crate::forecast::requests),
            worst_case_prices: if self.config.options.read_only {
                0
            } else {
                worst_case_prices
            },
            price: price.unwrap_or_default(),
            problem: admitted
                .err()
                .filter(|_| !self.config.options.read_only)
                .map(|halt| match halt {
                    Halt::Obstacle(_, detail) => self.state().recorder.redacted(&detail),
                    Halt::Answered => "the target did not answer with a 402".to_owned(),
                }),
        }
    }

    pub(crate) fn stage(&self, stage: &str) {
        self.observer.progress(Progress::Stage(stage));
    }

    /// Judges the record as it stands and hands it to the observer.
    pub(crate) fn save(&self) -> io::Result<()> {
        let mut state = self.state();
        state.recorder.judge();
        self.observer.save(state.recorder.record())?;
        state.unsaved_payment = false;
        Ok(())
    }

    pub(crate) async fn close(self, finished: bool) -> io::Result<Record> {
        self.state().recorder.set_incomplete(!finished);
        let saved = self.save();
        self.release().await;
        saved?;
        Ok(self
            .state
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .recorder
            .into_record())
    }

    pub(crate) fn show_verdicts(&self) {
        let mut state = self.state();
        let mut news = judge(state.recorder.record()).checks;
        // A skip may yet turn into a verdict, once what it waits for has happened.
        news.retain(|it| !it.pending && it.result.status != Status::Skip);
        news.retain(|it| {
            state.shown.insert(it.result.id.clone(), it.result.status) != Some(it.result.status)
        });
        drop(state);
        for judged in news {
            self.observer.progress(Progress::Verdict(&judged.result));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(3)
}
