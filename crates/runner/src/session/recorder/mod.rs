//! The record being written. Nothing else in the crate can change it.
//!
//! Each method that adds text from the tester, the target or the RPC takes that text as it was,
//! and redacts it on the way in. [`Redaction`] alone decides what is kept.

mod answers;
mod messages;
mod observation;
mod redaction;

use counterfoil_checks::{CHALLENGE, CheckId, EXPECTED_BODY, HELD_BACK, WHOLE_RUN, judge, tool};
use counterfoil_record::{
    Account, ErrorKind, Exchange, Failure, Instrument, LedgerRange, Obstacle, Payment, Reading,
    Record, Run, Settlement,
};
use counterfoil_wire::stellar::random_bytes;
use url::Url;

pub(crate) use observation::{Identity, Observation};
use redaction::Redaction;

use super::transport::Received;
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
    pub(super) fn answer(
        &mut self,
        index: usize,
        request: &Outgoing,
        result: &Result<Received, Failure>,
    ) {
        let asks_for_terms = self.opens(index) || self.record.exchanges[index].probe == CHALLENGE;
        let exchange = &mut self.record.exchanges[index];
        let received = match result {
            Ok(received) => received,
            Err(failure) => {
                exchange.failure = Some(Failure {
                    kind: failure.kind,
                    detail: self.redaction.text(&failure.detail),
                });
                return;
            }
        };
        let purpose = match (&exchange.payment, asks_for_terms) {
            (Some(_), _) => answers::Purpose::Paying,
            (None, true) => answers::Purpose::AskingForTerms,
            (None, false) => answers::Purpose::Probing,
        };
        exchange.response = Some(self.redaction.response(
            &request.url,
            purpose,
            &received.response,
        ));
        if let Some(sought) = received.sought {
            let id = exchange.id.clone();
            let readings = &mut self.record.readings;
            if !readings.iter().any(|it| it.probe == EXPECTED_BODY) {
                readings.push(Reading {
                    id: format!("r{}", readings.len() + 1),
                    check: WHOLE_RUN.to_string(),
                    probe: EXPECTED_BODY.to_owned(),
                    value: serde_json::json!({}),
                });
            }
            if let Some(reading) = readings.iter_mut().find(|it| it.probe == EXPECTED_BODY) {
                reading.value[id] = serde_json::json!(sought);
            }
        }
    }

    /// Sets aside a request that met a rate limit, and goes again. The opening keeps its label, since
    /// nonces find it by that.
    pub(super) fn held_back(&mut self, index: usize) {
        if !self.opens(index) {
            HELD_BACK.clone_into(&mut self.record.exchanges[index].probe);
        }
    }

    /// Whether a paid answer has led to this URL.
    pub(super) fn was_paid_for(&self, url: &Url) -> bool {
        self.redaction.was_paid_for(url)
    }

    fn opens(&self, index: usize) -> bool {
        let (first, it) = (&self.record.exchanges[0], &self.record.exchanges[index]);
        (&first.check, &first.probe) == (&it.check, &it.probe)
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
            value: value.published(&self.redaction),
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
    pub(super) fn account(&mut self, address: String, role: &'static str, setup: Vec<String>) {
        self.record.run.accounts.push(Account {
            address,
            role: role.to_owned(),
            setup,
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
