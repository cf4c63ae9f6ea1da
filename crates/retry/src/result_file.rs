//! The shape of the result file, which is hostile-facilitator's.

use counterfoil_checks::retry::ModeVerdict;
use counterfoil_record::retry::{ChainTransfer, Mode, RetryChain};
use schemars::JsonSchema;
use serde::Serialize;

/// What `retry test --json` and `retry proof --json` write.
#[derive(Serialize, JsonSchema)]
pub struct ResultFile {
    /// The program's name.
    pub(crate) tool: String,
    /// Its version.
    pub(crate) version: String,
    /// The name of the format.
    pub(crate) schema: &'static str,
    pub(crate) target: Target,
    pub(crate) battery: Modes,
    pub(crate) harness: Harness,
    /// In RFC 3339 form.
    pub(crate) started_at: String,
    /// In RFC 3339 form.
    pub(crate) finished_at: String,
    pub(crate) chain: RetryChain,
    /// One row for each mode; if the harness is invalid, only the clean control's.
    pub(crate) results: Vec<Row>,
    /// How a client known to pay twice was counted.
    pub(crate) mutation_control: Vec<Control>,
    pub(crate) summary: Summary,
    /// The path of the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<String>,
    /// The key that signed the ledgers in the seal beside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validator: Option<String>,
}

/// The client, and the variable that gave it the facilitator's URL.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Target {
    pub(crate) command: Vec<String>,
    pub(crate) facilitator_env: String,
}

/// Every mode that there is.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Modes {
    pub(crate) modes: Vec<Mode>,
    pub(crate) count: usize,
}

/// Nothing is scored unless the client paid a healthy facilitator exactly once.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Harness {
    pub(crate) valid: bool,
    pub(crate) clean_control_settlements: Option<usize>,
}

/// One mode. The counts are null if the client did not start.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Row {
    pub(crate) mode: Mode,
    /// How often the client paid.
    pub(crate) distinct: Option<usize>,
    pub(crate) settle_calls: Option<usize>,
    pub(crate) reconcile_calls: Option<usize>,
    /// How many payments had nothing by which a repeat could be recognised.
    pub(crate) unidentified: Option<usize>,
    /// Whether the client reached the fault.
    pub(crate) exercised: bool,
    pub(crate) verdict: ModeVerdict,
    pub(crate) passed: bool,
    pub(crate) detail: String,
    /// How often the mode was run.
    pub(crate) attempts: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    /// Absent if there was no chain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) transfers: Option<Option<Vec<ChainTransfer>>>,
}

/// One mode of the mutation control.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Control {
    pub(crate) mode: Mode,
    pub(crate) distinct: usize,
    pub(crate) as_expected: bool,
}

/// What the modes add up to.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Summary {
    pub(crate) safe: usize,
    pub(crate) total: usize,
    #[schemars(extend("enum" = ["PASS", "FAIL", "INCOMPLETE", "INVALID"]))]
    pub(crate) verdict: String,
    pub(crate) double_paying_modes: Vec<Mode>,
    pub(crate) errored_modes: Vec<Mode>,
    pub(crate) not_exercised_modes: Vec<Mode>,
    pub(crate) paid_yet_reported_failure_modes: Vec<Mode>,
}
