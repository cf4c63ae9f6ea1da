//! What a reading can hold.

use counterfoil_checks::Unsent;
use counterfoil_checks::channel::Found;
use counterfoil_checks::charge::Overtaken;
use counterfoil_checks::paywall::HeaderSize;
use counterfoil_checks::rail::AnsweredAt;
use counterfoil_checks::x402::{SchemaFaults, Simulation};
use counterfoil_wire::x402::offer_receipt::Statement;
use serde::Serialize;
use serde_json::{Value, json};

use super::redaction::Redaction;

/// A reading's free text is redacted. The rest is chain state, which is public, and which a judge
/// needs whole even if the tester's request names the same address.
pub(crate) trait Observation: Serialize + Clone {
    /// Redacts the parts that may repeat what the target or the RPC said.
    fn redact(&mut self, _: &Redaction) {}

    fn published(&self, redaction: &Redaction) -> Value {
        let mut public = self.clone();
        public.redact(redaction);
        json!(public)
    }
}

/// An address or a public key, if there is one.
#[derive(Clone, Serialize)]
pub(crate) struct Identity(pub(crate) Option<String>);

impl Observation for Identity {}
impl Observation for Overtaken {}
impl Observation for Unsent {}
impl Observation for AnsweredAt {}
impl Observation for HeaderSize {}

impl Observation for Simulation {
    fn redact(&mut self, redaction: &Redaction) {
        if let Self::Fails(error) = self {
            // The host's own code comes first, and decides the verdict.
            let code = error
                .find(')')
                .filter(|_| error.starts_with("HostError: Error("));
            let (code, rest) = error.split_at(code.unwrap_or(0));
            *error = format!("{code}{}", redaction.text(rest));
        }
    }
}

impl Observation for Found {
    fn redact(&mut self, redaction: &Redaction) {
        if let Self::NoChannel(cause) = self {
            *cause = redaction.text(cause);
        }
    }
}

impl Observation for SchemaFaults {
    fn redact(&mut self, redaction: &Redaction) {
        for fault in &mut self.0 {
            *fault = redaction.text(fault);
        }
    }
}

impl Observation for Vec<Statement> {
    fn redact(&mut self, redaction: &Redaction) {
        for statement in self {
            statement.payload = redaction.message(&statement.payload);
        }
    }
}
