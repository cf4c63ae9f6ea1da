//! The record being written. Nothing else in the crate can change it.
//!
//! Each method that adds text from the tester, the target or the RPC takes that text as it was,
//! and redacts it on the way in. [`redaction`] alone decides what is kept.

mod redaction;

use counterfoil_checks::{CheckId, judge, tool};
use counterfoil_record::{
    Account, ErrorKind, Exchange, Failure, Instrument, LedgerRange, Obstacle, Payment, Reading,
    Record, Response, Run, Settlement,
};
use counterfoil_wire::stellar::{Keypair, random_bytes};
use url::Url;

use redaction::Redaction;
pub(crate) use redaction::{Identity, Observation};

use super::{Draft, Outgoing, Probe, Signed, now};
use crate::Config;

pub(super) struct Recorder {
    record: Record,
    redaction: Redaction,
}

impl Recorder {
    pub(super) fn new(config: &Config, target: &Url) -> Self {
        let redaction = Redaction::new(config, target);
        let run = Run {
            id: hex::encode(random_bytes::<16>()),
            suite: config.suite,
            target: redaction.url(target),
            network: config.network.clone(),
            sandbox: false,
            options: redaction.options(&config.options),
            started_at: now(),
            finished_at: now(),
            incomplete: true,
            accounts: Vec::new(),
            ledgers: None,
        };
        Self {
            record: Record::new(tool(), run),
            redaction,
        }
    }

    pub(super) fn record(&self) -> &Record {
        &self.record
    }

    pub(super) fn into_record(self) -> Record {
        self.record
    }

    /// Text as the record would hold it, for showing outside one.
    pub(super) fn redacted(&self, text: &str) -> String {
        self.redaction.text(text)
    }

    /// Starts an exchange, and gives its place in the record.
    pub(super) fn request(
        &mut self,
        probe: Probe,
        request: &Outgoing,
        payment: Option<&Signed>,
    ) -> usize {
        let index = self.record.exchanges.len();
        self.record.exchanges.push(Exchange {
            id: format!("e{}", index + 1),
            check: probe.check.to_string(),
            probe: probe.label.to_owned(),
            payment: payment.map(|it| it.id.clone()),
            request: self.redaction.request(request),
            response: None,
            failure: None,
            sent_at: now(),
            answered_ledger: None,
        });
        index
    }

    /// Ends the exchange at `index`.
    pub(super) fn answer(&mut self, index: usize, result: &Result<Response, Failure>) {
        let exchange = &mut self.record.exchanges[index];
        match result {
            Ok(response) => exchange.response = Some(self.redaction.response(response)),
            Err(failure) => {
                exchange.failure = Some(Failure {
                    kind: failure.kind,
                    detail: self.redaction.text(&failure.detail),
                });
            }
        }
    }

    pub(super) fn obstacle(&mut self, check: CheckId, kind: ErrorKind, detail: &str) {
        self.record.obstacles.push(Obstacle {
            check: check.to_string(),
            kind,
            detail: self.redaction.text(detail),
        });
    }

    pub(super) fn reading(&mut self, probe: Probe, value: &impl Observation) {
        self.record.readings.push(Reading {
            id: format!("r{}", self.record.readings.len() + 1),
            check: probe.check.to_string(),
            probe: probe.label.to_owned(),
            value: self.redaction.reading(value),
        });
    }

    /// Lists a payment whole: it is made of the target's public terms and the tester's signature.
    pub(super) fn payment(&mut self, draft: Draft, instrument: Instrument) -> Signed {
        let index = self.record.payments.len();
        let id = format!("p{}", index + 1);
        self.record.payments.push(Payment {
            id: id.clone(),
            check: draft.probe.check.to_string(),
            probe: draft.probe.label.to_owned(),
            attempt: draft.attempt,
            challenge: draft.challenge,
            signed_ledger: draft.ledger,
            instrument,
        });
        Signed { id, index }
    }

    /// Lists one of the tester's accounts, and the transactions that set it up.
    pub(super) fn account(&mut self, key: &Keypair, role: &'static str, setup: &[[u8; 32]]) {
        self.record.run.accounts.push(Account {
            address: key.address(),
            role: role.to_owned(),
            setup: setup.iter().map(hex::encode).collect(),
        });
    }

    /// The range of ledgers and the settlements in it, which the chain has already published.
    pub(super) fn chain(&mut self) -> (&mut Option<LedgerRange>, &mut Vec<Settlement>) {
        (&mut self.record.run.ledgers, &mut self.record.settlements)
    }

    /// The latest ledger when the exchange at `index` was answered.
    pub(super) fn answered_ledger(&mut self, index: usize) -> &mut Option<u32> {
        &mut self.record.exchanges[index].answered_ledger
    }

    pub(super) fn set_sandbox(&mut self, sandbox: bool) {
        self.record.run.sandbox = sandbox;
    }

    pub(super) fn set_incomplete(&mut self, incomplete: bool) {
        self.record.run.incomplete = incomplete;
    }

    /// Stores the verdicts as of now. Judges can quote only what is in the record already.
    pub(super) fn judge(&mut self) {
        self.record.run.finished_at = now();
        judge(&self.record).store(&mut self.record);
    }
}
