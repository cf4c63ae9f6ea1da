//! What must hold of a run whatever happened to it, measured against the same run in calm weather.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt as _;

use counterfoil_checks::{Fate, fate};
use counterfoil_network::Rpc;
use counterfoil_record::{Instrument, Record, Status};
use counterfoil_wire::stellar::Network;
use futures::TryStreamExt as _;
use rustix::process::Signal;

use super::fault::Fault;
use super::trial::{Case, Stage, Trial, lists};

/// Long enough for any machine. A run that is meant to time out gets its own.
pub(super) const PATIENT: u64 = 600;

/// The truth about a case: its run with no fault.
pub(super) struct Calm {
    pub(super) stages: Vec<Stage>,
    record: Record,
    code: Option<i32>,
    transfers: usize,
}

impl Calm {
    pub(super) fn of(case: &Case) -> Self {
        let trial = case.run(case.world(Default::default()), PATIENT, |_, _| None);
        let log = trial.world.read("log");
        assert!(
            matches!(trial.status.code(), Some(0 | 1)),
            "{case:?}\n{log}"
        );
        Self {
            transfers: trial.transfers(),
            code: trial.status.code(),
            stages: trial.seen.stages,
            record: trial.record,
        }
    }
}

impl Trial {
    /// Every promise that the run broke.
    pub(super) fn broken_promises(&self, calm: &Calm) -> Vec<String> {
        let lists = [
            self.false_verdicts(calm),
            self.false_ending(calm),
            self.second_payments(calm),
            self.file_problems(),
            self.refutations(),
        ];
        lists.concat()
    }

    /// A fault may take a verdict away. It may never give one that the service has not earned.
    fn false_verdicts(&self, calm: &Calm) -> Vec<String> {
        let pairs = self.record.checks.iter().zip(&calm.record.checks);
        let wrong = pairs.filter(|(stormy, calm)| match (stormy.status, calm.status) {
            (Status::Error | Status::Skip, _) => false,
            (Status::Warn, Status::Pass) => true,
            (stormy, calm) => stormy != calm,
        });
        wrong
            .map(|(it, calm)| {
                format!(
                    "{} is {}, not {}: {}",
                    it.id, it.status, calm.status, it.detail
                )
            })
            .collect()
    }

    /// Nor may a run succeed because a fault turned a check into a skip.
    fn false_ending(&self, calm: &Calm) -> Vec<String> {
        let mut faults = self.seen.struck.iter().map(|(_, fault)| fault);
        let killed = faults.any(|it| matches!(it, Fault::Signal(Signal::KILL, _)));
        let mut pairs = self.record.checks.iter().zip(&calm.record.checks);
        let all_judged = pairs.all(|(stormy, calm)| stormy.status == calm.status);
        let right = match self.status.code() {
            Some(0) => all_judged && calm.code == Some(0) && !self.record.run.incomplete,
            Some(1) => calm.code == Some(1),
            Some(code) => code == 2,
            None => killed && self.status.signal() == Some(Signal::KILL.as_raw()),
        };
        let ending = || format!("{}, where the calm run exits {:?}", self.status, calm.code);
        (!right).then(ending).into_iter().collect()
    }

    fn second_payments(&self, calm: &Calm) -> Vec<String> {
        let mut problems = Vec::new();
        let transfers = self.transfers();
        if transfers > calm.transfers {
            problems.push(format!("{transfers} transfers, not {}", calm.transfers));
        }
        if highest_voucher(&self.record) > highest_voucher(&calm.record) {
            problems.push("a voucher is for more than any of the calm run".to_owned());
        }
        let mut probes = BTreeSet::new();
        for payment in &self.record.payments {
            let spent = matches!(fate(&self.record, payment), Fate::Spent(_));
            if spent && !probes.insert((&payment.check, &payment.probe)) {
                problems.push(format!(
                    "{} paid twice for {}",
                    payment.check, payment.probe
                ));
            }
        }
        problems
    }

    fn file_problems(&self) -> Vec<String> {
        let submitted = self.seen.unsaved_transactions.iter();
        let submitted = submitted.filter(|it| lists(&self.record, it));
        let early = self.seen.unsaved_payments.iter().chain(submitted);
        let early = early.map(|it| format!("a payment left before it was on disk: {it:.40}"));
        let damage = self.seen.damage.iter();
        (early.chain(damage.map(|it| format!("the record was damaged: {it}")))).collect()
    }

    /// The record is true, so neither a sound RPC nor the faulty one may refute it.
    fn refutations(&self) -> Vec<String> {
        let verify = |rpc| {
            let output = self
                .world
                .run(&["verify", "r.json", "--json", "--rpc-url", rpc]);
            let result = &output.json()["result"];
            let refuted = result != "verified" && result != "inconclusive";
            refuted.then(|| format!("the record is {result}: {}", output.stdout))
        };
        let rpcs = [&*self.rpc_url, &self.rpc.url];
        rpcs.into_iter().filter_map(verify).collect()
    }

    /// How often money moved on the whole chain, by its events and whatever the record says. On
    /// another rail than Stellar, how many base units the payer has lost.
    fn transfers(&self) -> usize {
        let network = &self.record.run.network;
        if network.parse::<Network>().is_err() {
            let status = self
                .world
                .run(&["wallet", "status", "--json", "--network", network])
                .exits(0)
                .json();
            let left: f64 = status[0]["status"]["balances"][1]["balance"]
                .as_str()
                .unwrap()
                .parse()
                .unwrap();
            return ((10_000.0 - left) * 1e6).round() as usize;
        }
        let rpc = Rpc::new(self.world.sandbox.steady_rpc_url()).unwrap();
        let ledgers: Vec<_> = self.world.runtime.block_on(async {
            let held = rpc.health().await.unwrap();
            let ledgers = rpc.ledgers(held.oldest_ledger..=held.latest_ledger, Network::Testnet);
            ledgers.try_collect().await.unwrap()
        });
        let transactions = ledgers.iter().flat_map(|ledger| &ledger.transactions);
        let events = transactions.flat_map(|it| {
            counterfoil_ledger::transfers(&it.result, it.meta.as_ref().unwrap()).unwrap_or_default()
        });
        events.filter(|it| it.amount > 0).count()
    }
}

fn highest_voucher(record: &Record) -> Option<i128> {
    let amounts = record
        .payments
        .iter()
        .filter_map(|it| match &it.instrument {
            Instrument::Voucher { amount, .. } => amount.parse().ok(),
            Instrument::Transaction { .. } => None,
        });
    amounts.max()
}
