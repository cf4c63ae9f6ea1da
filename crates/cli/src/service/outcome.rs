//! The result of a whole run.

use counterfoil_checks::id;
use counterfoil_checks::x402::failed_at_settlement;
use counterfoil_record::{Exchange, Record, Status};
use schemars::JsonSchema;
use serde::Serialize;

use super::gate::{Change, Gate};
use crate::runs::Report;

/// The result of testing a service.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Outcome {
    /// What the endpoints' outcomes add up to. Known failures count, as they do in the records.
    pub(crate) outcome: counterfoil_record::Outcome,
    /// Each endpoint that was tested, in the config's order.
    pub(crate) endpoints: Vec<EndpointReport>,
    /// What differs from the baseline, and each known failure that now passes.
    pub(crate) changes: Vec<Change>,
    /// Whether the run passes.
    pub(crate) gate: Gate,
    /// Advice, and whatever was left undone.
    pub(crate) notes: Vec<String>,
    /// The path of the site's index. Absent if none was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) site: Option<String>,
}

/// The result for one endpoint.
#[derive(Serialize, JsonSchema)]
pub(crate) struct EndpointReport {
    /// Its name in the config.
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) report: Report,
}

impl Outcome {
    pub(crate) fn remarks(&self) -> Vec<String> {
        remarks(&self.changes, &self.gate, &self.notes)
    }
}

/// A line for each change, each failure let through and each note. They may quote the service.
pub(crate) fn remarks(changes: &[Change], gate: &Gate, notes: &[String]) -> Vec<String> {
    let excused = gate.excused.iter().map(|it| {
        format!(
            "Let through: {} on {} ({})",
            it.check, it.endpoint, it.reason
        )
    });
    let notes = notes.iter().map(|it| format!("Note: {it}"));
    changes
        .iter()
        .map(Change::to_string)
        .chain(excused)
        .chain(notes)
        .collect()
}

/// Whether a run lost a verdict or got a warning in a way that the runs beside it may have caused: a
/// rate limit, or a facilitator that can settle only so many payments in a ledger.
pub(super) fn looks_crowded(record: &Record) -> bool {
    let is_sign = |it: &Exchange| {
        it.response.as_ref().is_some_and(|answer| {
            answer.status == 429
                || (*id::X402_32 != *it.check
                    && *id::X402_29 != *it.check
                    && failed_at_settlement(&answer.headers))
        })
    };
    record
        .checks
        .iter()
        .any(|it| matches!(it.status, Status::Error | Status::Warn))
        && record.exchanges.iter().any(is_sign)
}

#[test]
fn the_generated_schema() {
    crate::generated::schema_is_current("run", schemars::schema_for!(Outcome));
}
