//! Writes evidence into a record, as the runner would.

use chrono::DateTime;
use counterfoil_ledger::Applied;
use counterfoil_record::{
    Account, Digest, Exchange, Headers, Instrument, LedgerRange, Options, Payment, Reading, Record,
    Request, Run, Suite,
};
use counterfoil_wire::stellar::encode_xdr;
use serde_json::Value;
use stellar_xdr::TransactionEnvelope;

use super::{
    ENDED_AT, End, FIRST_LEDGER, LAST_LEDGER, NETWORK, OTHER_HASH, Pay, Reply, STARTED_AT, Step,
    key,
};
use crate::CheckId;

const ORIGIN: &str = "http://127.0.0.1:4021";
/// The path and URL of what a seller sells.
pub(crate) const PATH: &str = "/quote";
pub(crate) const TARGET: &str = "http://127.0.0.1:4021/quote";

/// A check, and the label of one of its probes.
pub(crate) type Probe = (CheckId, &'static str);

pub(crate) struct Recorder {
    pub(crate) record: Record,
    signed: Vec<(Probe, Signed)>,
}

/// A payment that is in the record.
#[derive(Clone)]
pub(crate) struct Signed {
    pub(crate) id: String,
    pub(crate) envelope: TransactionEnvelope,
    /// The hash of the transaction that holds it, or would.
    pub(crate) hash: String,
}

pub(crate) fn get(path: &str) -> Request {
    Request {
        method: "GET".to_owned(),
        url: format!("{ORIGIN}{path}"),
        headers: Headers::default(),
        body: None,
    }
}

impl Recorder {
    pub(crate) fn new(suite: Suite, options: Options) -> Self {
        let at = |seconds| DateTime::from_timestamp(seconds, 0).unwrap();
        let account = |role: &str| Account {
            address: key(role).address(),
            role: role.to_owned(),
            setup: Vec::new(),
        };
        let (target, helper) = match suite {
            Suite::Facilitator => (ORIGIN, "payee"),
            _ => (TARGET, "one-price"),
        };
        let run = Run {
            id: "0".repeat(32),
            suite,
            target: target.to_owned(),
            network: NETWORK.caip2().to_owned(),
            sandbox: true,
            options,
            started_at: at(STARTED_AT),
            finished_at: at(ENDED_AT),
            incomplete: false,
            accounts: ["payer", "bystander", helper].map(account).into(),
            ledgers: Some(LedgerRange {
                first: FIRST_LEDGER,
                first_hash: Digest::of("first").to_string(),
                last: LAST_LEDGER,
                last_hash: Digest::of("last").to_string(),
                last_closed_at: at(ENDED_AT),
            }),
        };
        Self {
            record: Record::new(crate::tool(), run),
            signed: Vec::new(),
        }
    }

    /// Records a request and its reply, and returns the exchange's id.
    pub(crate) fn exchange(
        &mut self,
        (check, label): Probe,
        request: Request,
        payment: Option<&Signed>,
        reply: &Reply,
    ) -> String {
        let id = format!("e{}", self.record.exchanges.len() + 1);
        self.record.exchanges.push(Exchange {
            id: id.clone(),
            check: check.to_string(),
            probe: label.to_owned(),
            payment: payment.map(|it| it.id.clone()),
            request,
            response: reply.response(payment.map_or(OTHER_HASH, |it| &it.hash)),
            failure: reply.failure(),
            sent_at: self.record.run.started_at,
            answered_ledger: payment.and(reply.ledger),
        });
        id
    }

    /// Signs a payment that answers the exchange `challenge`, and records what becomes of it.
    pub(crate) fn sign(&mut self, probe: Probe, challenge: &str, pay: &Pay) -> Signed {
        let (check, label) = probe;
        let nonce = crate::nonce(&self.record, &check, label, self.attempt(check), challenge);
        let nonce = nonce.expect("the challenge was answered");
        let envelope = (pay.envelope)(pay, nonce);
        let envelope_xdr = encode_xdr(&envelope);
        let id = self.commit(probe, challenge, Instrument::Transaction { envelope_xdr });
        let sequence = 100 + self.signed.len() as i64;
        let applied = pay.applied(&envelope, sequence);
        match pay.end {
            End::Dead | End::Open => {}
            End::Spent | End::Unproved | End::Trapped => self.land(&applied),
            End::Retired => self.land(&pay.retirement(nonce, sequence)),
        }
        let hash = hex::encode(applied.hash);
        let signed = Signed { id, envelope, hash };
        self.signed.push((probe, signed.clone()));
        signed
    }

    /// Records a payment of any form, and returns its id.
    pub(crate) fn commit(
        &mut self,
        probe: Probe,
        challenge: &str,
        instrument: Instrument,
    ) -> String {
        let id = format!("p{}", self.record.payments.len() + 1);
        self.record.payments.push(Payment {
            id: id.clone(),
            check: probe.0.to_string(),
            probe: probe.1.to_owned(),
            attempt: self.attempt(probe.0),
            challenge: challenge.to_owned(),
            signed_ledger: FIRST_LEDGER,
            instrument,
        });
        id
    }

    /// Records a transaction in the run's second ledger.
    pub(crate) fn land(&mut self, applied: &Applied) {
        let settlement = crate::settlement(applied, FIRST_LEDGER + 1, Digest::of("second").0);
        self.record.settlements.extend(settlement);
    }

    pub(crate) fn read(&mut self, (check, label): Probe, value: Value) {
        self.record.readings.push(Reading {
            id: format!("r{}", self.record.readings.len() + 1),
            check: check.to_string(),
            probe: label.to_owned(),
            value,
        });
    }

    /// Plays a step: signs its payment or finds the one that it repeats, and sends the request
    /// once for each reply. A repeat of a payment that was never made is left out.
    pub(crate) fn play(
        &mut self,
        step: &Step,
        challenge: &str,
        request: impl Fn(Option<&Signed>) -> Request,
    ) {
        let probe = (step.check, step.label);
        let payment = match (&step.pay, step.repeats) {
            (Some(pay), _) => Some(self.sign(probe, challenge, pay)),
            (None, Some(earlier)) => match self.signed.iter().rfind(|it| it.0 == earlier) {
                Some((_, signed)) => Some(signed.clone()),
                None => return,
            },
            (None, None) => None,
        };
        for reply in &step.replies {
            self.exchange(probe, request(payment.as_ref()), payment.as_ref(), reply);
        }
        if let Some(value) = &step.reading {
            self.read(probe, value.clone());
        }
    }

    fn attempt(&self, check: CheckId) -> u32 {
        let earlier = self.record.payments.iter().filter(|it| it.check == check);
        earlier.count() as u32 + 1
    }
}
