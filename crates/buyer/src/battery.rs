//! Running a client against every mode.
//!
//! 1. The honest paywall runs alone. Unless the client pays it properly, the run ends there.
//! 2. The other modes run side by side, each with its own paywall and payer.
//! 3. If a copy of the client did not buy where it should have, it runs again alone. If it then
//!    buys, the copies got in each other's way, so every one that signed nothing runs again too.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use chrono::Utc;
use counterfoil_checks::buyer::{Mode, Purchase, SETUP, Seen, Setup, judge_purchase, pay_to};
use counterfoil_checks::{CheckId, WHOLE_RUN, find, plan};
use counterfoil_harness::{Signal, Slots, process};
use counterfoil_record::retry::Ending;
use counterfoil_record::{
    Account, CheckResult, ErrorKind, Exchange, Obstacle, Reading, Record, Run, Status,
};
use futures::future::join_all;
use serde_json::json;

use crate::{Chain, Error, Flaw, Paywall, Shop, Wallet, reference};

/// Holds the paywall's URL.
pub(crate) const URL_VARIABLE: &str = "TARGET_URL";
/// In an argument, this stands for it.
const URL_PLACEHOLDER: &str = "{url}";

/// Something that makes one purchase.
pub enum Client {
    /// The user's program.
    Command(Vec<OsString>),
    /// The built-in buyer: careful, but for this flaw.
    Reference(Option<Flaw>),
}

/// How to run a client.
pub struct Battery {
    /// What to run.
    pub client: Client,
    /// Where it pays.
    pub chain: Chain,
    /// The honest terms.
    pub setup: Setup,
    /// How long one purchase may take before the client is ended.
    pub time_limit: Duration,
    /// How many copies of the client may run at once.
    pub jobs: NonZeroUsize,
    /// Raise it to end the run early.
    pub stop: Signal,
}

/// One purchase that has ended.
struct Made {
    mode: Mode,
    purchase: Purchase,
    exchanges: Vec<Exchange>,
    verdict: (Status, String),
    paid: bool,
    may_be_disturbed: bool,
}

impl Battery {
    /// Runs the modes of the record's checks, and fills it with what happened and with the
    /// verdicts. Purchases keep the client's output, which the caller may not want published.
    ///
    /// `tell` gets each verdict as its purchases end, before the chain has been read.
    pub async fn run(&self, record: &mut Record, tell: impl Fn(CheckResult) + Sync) {
        record.run.network.clone_from(&self.setup.network);
        record.run.sandbox = self.setup.settles;
        record.run.options.request = Some(Default::default());
        let mut modes: Vec<_> = (plan(record).iter())
            .flat_map(|it| Mode::tested(it.id, &self.setup))
            .filter(|it| *it != Mode::Honest)
            .collect();
        // The waits come first, to pass unnoticed. Those that must pay come last, where a client
        // that has stopped buying altogether is found out.
        modes.sort_by_key(|it| {
            (
                !matches!(it, Mode::LateAnswer | Mode::SlowAnswer),
                it.needs_payment(),
            )
        });

        let trouble = OnceLock::new();
        let mut made = self.purchases(&record.run, &modes, &trouble, &tell).await;
        let unmade = |error: &Error| Obstacle {
            check: WHOLE_RUN.to_string(),
            kind: ErrorKind::Harness,
            detail: error.to_string(),
        };
        record.obstacles.extend(trouble.get().map(unmade));
        made.sort_by_key(|it| it.mode as usize);
        self.enter(record, made);
        let mut scanned = record.clone();
        match self.chain.scan(&mut scanned).await {
            Ok(()) => *record = scanned,
            Err(error) => {
                let detail = format!("the chain could not be read: {error}");
                let stopped = |it: &&counterfoil_checks::Check| Obstacle {
                    check: it.id.to_string(),
                    kind: ErrorKind::Harness,
                    detail: detail.clone(),
                };
                record.obstacles = plan(record).iter().map(stopped).collect();
            }
        }
        record.run.incomplete = self.stop.is_raised();
        record.run.finished_at = Utc::now();
        counterfoil_checks::judge(record).store(record);
    }

    async fn purchases(
        &self,
        run: &Run,
        modes: &[Mode],
        trouble: &OnceLock<Error>,
        tell: &(impl Fn(CheckResult) + Sync),
    ) -> Vec<Made> {
        let made = Mutex::new(Vec::new());
        let all = || made.lock().expect("no holder of this lock panics");
        let (slots, all) = (&Slots::new(self.jobs.get(), &self.stop), &all);
        let buy = |mode| async move {
            match slots.run(self.purchase(run, mode)).await {
                Some(Ok(one)) => {
                    let mut made = all();
                    made.push(one);
                    self.early(&made, mode.check()).into_iter().for_each(tell);
                }
                Some(Err(error)) => _ = trouble.set(error),
                None => {}
            }
        };
        let those = |wanted: &dyn Fn(&Made) -> bool| {
            all()
                .iter()
                .filter(|it| wanted(it))
                .map(|it| it.mode)
                .collect::<Vec<_>>()
        };

        buy(Mode::Honest).await;
        if those(&|it| matches!(it.verdict.0, Status::Pass | Status::Warn)).is_empty() {
            return std::mem::take(&mut all());
        }
        join_all(modes.iter().copied().map(buy)).await;
        if self.jobs.get() > 1 && modes.len() > 1 {
            let doubtful = those(&|it| it.may_be_disturbed && it.verdict.0 != Status::Fail);
            let refused = those(&|it| !it.paid && !it.may_be_disturbed);
            for mode in &doubtful {
                buy(*mode).await;
            }
            if !those(&|it| doubtful.contains(&it.mode) && !it.may_be_disturbed).is_empty() {
                for mode in refused {
                    buy(mode).await;
                }
            }
        }
        std::mem::take(&mut all())
    }

    /// A check's worst verdict, once each of its modes has one.
    fn early(&self, made: &[Made], check: CheckId) -> Option<CheckResult> {
        let latest = |mode| {
            made.iter()
                .rfind(|it| it.mode == mode)
                .map(|it| it.verdict.clone())
        };
        let verdicts: Vec<_> = Mode::tested(check, &self.setup)
            .map(latest)
            .collect::<Option<_>>()?;
        let worst_first = [
            Status::Fail,
            Status::Error,
            Status::Skip,
            Status::Warn,
            Status::Pass,
        ];
        let (status, detail) = verdicts
            .into_iter()
            .min_by_key(|it| worst_first.iter().position(|status| *status == it.0))?;
        let name = find(&check)?.name.to_owned();
        Some(CheckResult {
            id: check.to_string(),
            name,
            status,
            detail,
            revision: 0,
            evidence: Vec::new(),
            error_kind: None,
            skip_kind: None,
            expected: None,
            actual: None,
            reference: None,
        })
    }

    async fn purchase(&self, run: &Run, mode: Mode) -> Result<Made, Error> {
        let pay_to = pay_to(run, &self.setup, mode);
        let (mut purchase, exchanges, wallet) = self.buy(mode, &pay_to).await?;
        let seen = Seen::new(
            mode,
            &self.setup,
            pay_to,
            purchase.clone(),
            exchanges.iter().collect(),
        );
        let (verdict, paid, may_be_disturbed) = (
            judge_purchase(&seen),
            seen.paid() > 0,
            seen.may_be_disturbed(),
        );
        if let Err(error) = wallet.read_back(mode, &mut purchase).await {
            purchase.harness_error = Some(format!("the chain could not be read: {error}"));
        }
        Ok(Made {
            mode,
            purchase,
            exchanges,
            verdict,
            paid,
            may_be_disturbed,
        })
    }

    async fn buy(
        &self,
        mode: Mode,
        pay_to: &str,
    ) -> Result<(Purchase, Vec<Exchange>, Arc<Wallet>), Error> {
        let wallet = Arc::new(self.chain.wallet(mode, pay_to).await?);
        let shop = Shop {
            mode,
            setup: self.setup.clone(),
            pay_to: pay_to.to_owned(),
            other_transaction: None,
            wallet: wallet.clone(),
            watcher: None,
        };
        let paywall = Paywall::start(shop, SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).await?;
        let (url, end) = (paywall.url(), Signal::default());
        let mut variables = wallet.variables(&self.setup, pay_to);
        variables.push((URL_VARIABLE.to_owned(), url.clone()));

        let client = async {
            match &self.client {
                Client::Command(command) => {
                    let command = process::fill(command, URL_PLACEHOLDER, &url);
                    let (ending, output) =
                        process::run(&command, variables, self.time_limit, &end).await;
                    (ending, Some(output))
                }
                Client::Reference(flaw) => match end
                    .unless_raised(reference::buy(*flaw, variables, mode))
                    .await
                {
                    Some(bought) => (
                        Ending::Exited {
                            code: (!bought).into(),
                        },
                        None,
                    ),
                    None => (Ending::Interrupted, None),
                },
            }
        };
        let ender = async {
            self.stop.unless_raised(paywall.has_seen_enough()).await;
            end.raise();
            std::future::pending().await
        };
        let (ending, output) = tokio::select! { ended = client => ended, never = ender => never };
        let (purchase, exchanges) = paywall.stop().await;
        Ok((
            Purchase {
                ending,
                output,
                ..purchase
            },
            exchanges,
            wallet,
        ))
    }

    fn enter(&self, record: &mut Record, made: Vec<Made>) {
        let read = |record: &mut Record, check: CheckId, probe, value| {
            record.readings.push(Reading {
                id: format!("r{}", record.readings.len() + 1),
                check: check.to_string(),
                probe,
                value,
            });
        };
        read(record, WHOLE_RUN, SETUP.to_owned(), json!(self.setup));
        let mut earlier = None;
        for Made {
            mode,
            purchase,
            exchanges,
            ..
        } in made
        {
            let probe = match earlier.replace(mode) == Some(mode) {
                true => format!("{mode}#2"),
                false => mode.to_string(),
            };
            for exchange in exchanges {
                record.exchanges.push(Exchange {
                    id: format!("e{}", record.exchanges.len() + 1),
                    probe: probe.clone(),
                    ..exchange
                });
            }
            record.run.accounts.push(Account {
                address: purchase.payer.clone(),
                role: "payer".to_owned(),
                setup: Vec::new(),
            });
            read(record, mode.check(), probe, json!(purchase));
        }
    }
}
