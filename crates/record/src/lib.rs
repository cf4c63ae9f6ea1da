//! The Counterfoil run record: what a run saw, in canonical JSON.
//!
//! A record holds evidence (exchanges, payments, readings, settlements,
//! obstacles) and the verdicts that follow from it. The verdicts are only a
//! cache: anyone can derive them again from the evidence.
//!
//! Callers build and match these types, so they gain no fields or variants.
//! A new kind of observation is a [`Reading`], which holds any JSON.

mod document;
mod evidence;
mod redact;
pub mod retry;
mod run;
mod text;
mod verdict;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use document::{Digest, Document, MAX_RECORD_BYTES, ReadError, canonical, canonical_json};
pub use evidence::{
    Exchange, Failure, FailureKind, Headers, Instrument, Obstacle, Payment, Reading, Request,
    Response, Settlement, Transfer,
};
pub use redact::{REDACTED, Redactor};
pub use run::{
    Account, ChannelOptions, LedgerRange, Options, RequestShape, Run, Subject, Suite, Tool,
};
pub use text::{is_unsafe, plain};
pub use verdict::{CheckResult, ErrorKind, Outcome, SkipKind, Status, Summary};

/// The value of a record's `schema` field.
pub const SCHEMA: &str = "counterfoil.record/v1";

/// The newest catalogue of checks that this version knows.
pub const NEWEST_CATALOGUE: u32 = 2;

/// One run of one suite against one target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// The format and its version.
    #[schemars(extend("const" = SCHEMA))]
    pub schema: String,
    /// What made the record.
    pub tool: Tool,
    /// What was tested, how and when.
    pub run: Run,
    /// Every HTTP request sent to the target, in the order of sending.
    pub exchanges: Vec<Exchange>,
    /// Everything the run signed. A payment is listed before it is sent.
    #[serde(default)]
    pub payments: Vec<Payment>,
    /// Chain state that probes read or simulated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<Reading>,
    /// Every transaction in the ledger range that uses one of the payments or
    /// calls a channel they name, failed ones included, in chain order.
    pub settlements: Vec<Settlement>,
    /// What kept a probe from running.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<Obstacle>,
    /// In a retry run, what the client did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<retry::Retry>,
    /// The verdict on each planned check.
    pub checks: Vec<CheckResult>,
    /// The verdicts, counted.
    pub summary: Summary,
}

impl Record {
    /// A record with no evidence yet.
    pub fn new(tool: Tool, run: Run) -> Self {
        Self {
            schema: SCHEMA.to_owned(),
            summary: Summary::of(&[], &run),
            tool,
            run,
            exchanges: Vec::new(),
            payments: Vec::new(),
            readings: Vec::new(),
            settlements: Vec::new(),
            obstacles: Vec::new(),
            retry: None,
            checks: Vec::new(),
        }
    }

    /// The bytes to store and sign: RFC 8785 canonical JSON.
    pub fn to_bytes(&self) -> Vec<u8> {
        canonical(self)
    }

    /// The exchange with this id.
    pub fn exchange(&self, id: &str) -> Option<&Exchange> {
        self.exchanges.iter().find(|exchange| exchange.id == id)
    }

    /// The verdict on this check, if it was planned.
    pub fn check(&self, id: &str) -> Option<&CheckResult> {
        self.checks.iter().find(|check| check.id == id)
    }

    /// The JSON Schema of the format.
    pub fn json_schema() -> schemars::Schema {
        schemars::schema_for!(Record)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
