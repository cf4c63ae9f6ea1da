//! The aggregate as it is published. Outside [`Named`], every string in here comes from the
//! catalogue and never from a record, which is what keeps a service anonymous.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use counterfoil_record::{Outcome, Suite};
use schemars::JsonSchema;
use serde::Serialize;

pub(super) const SCHEMA: &str = "counterfoil.findings/v1";

/// What a folder of records adds up to.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    /// The format and its version.
    #[schemars(extend("const" = SCHEMA))]
    pub(super) schema: &'static str,
    /// How many records count: each is verified and from a trusted signer.
    pub(super) counted: u32,
    /// The records that do not, by reason.
    pub(super) left_out: Vec<LeftOut>,
    /// The results on each chain. They are never added together.
    pub(super) chains: Vec<ChainFindings>,
}

/// Records left out for one reason.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct LeftOut {
    pub(super) reason: Exclusion,
    pub(super) records: u32,
}

/// Why a record does not count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Exclusion {
    Unreadable,
    Refuted,
    Unsigned,
    UnknownSigner,
    Inconclusive,
    NoVerdict,
    Duplicate,
}

/// Where runs took place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Chain {
    Testnet,
    Pubnet,
    /// A chain known only through an RPC or validator that the verifier supplied, or a
    /// network other than Stellar's.
    Other,
    Sandbox,
    /// Clients tested against a facilitator that only counts payments.
    None,
}

/// The results on one chain.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ChainFindings {
    pub(super) chain: Chain,
    /// Sellers and facilitators, each counted once.
    pub(super) services: Standings,
    /// The same by suite. A service that speaks two protocols is in two rows.
    pub(super) suites: Vec<SuiteStandings>,
    /// Each check that a service fails or is warned on, the commonest failure first.
    pub(super) defects: Vec<CheckCount>,
    /// Absent if no client was tested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) retry_safety: Option<RetrySafety>,
    /// The same for buyer runs, with a row in `modes` for each check. Absent if there was none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) buyer_safety: Option<RetrySafety>,
    /// Those whose operators agreed to be named.
    pub(super) named: Vec<Named>,
}

/// How many stand where.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Standings {
    pub(super) tested: u32,
    pub(super) conformant: u32,
    pub(super) failing: u32,
    pub(super) partly_tested: u32,
    /// The conformant ones by the catalogue that they conform to, oldest first.
    pub(super) conformant_to: Vec<CoverageCount>,
}

/// How far a conformant run goes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Coverage {
    /// The catalogue of checks that it was tested to.
    pub(super) catalogue: u32,
    /// The ids of checks that were added since.
    pub(super) not_covered: BTreeSet<String>,
}

/// How many are conformant that far.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct CoverageCount {
    #[serde(flatten)]
    pub(super) coverage: Coverage,
    pub(super) count: u32,
}

/// Where one service or client stands, from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Standing {
    /// The latest verdict on some check is FAIL.
    Failing,
    /// Nothing is failing, but there is no whole, conformant run since the last failure.
    PartlyTested,
    /// Nothing is failing, and there is such a run.
    Conformant,
}

/// The standings under one suite.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct SuiteStandings {
    pub(super) suite: Suite,
    #[serde(flatten)]
    pub(super) standings: Standings,
}

/// The latest verdicts on one check.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct CheckCount {
    pub(super) check: &'static str,
    pub(super) name: &'static str,
    /// How many services or clients have a PASS, WARN or FAIL on it.
    pub(super) judged: u32,
    pub(super) failing: u32,
    pub(super) warned: u32,
}

/// Whether clients pay twice when a settlement's answer goes wrong.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct RetrySafety {
    /// The percentage, rounded down, of judged pairs of client and mode that did not fail.
    pub(super) index: u32,
    pub(super) clients: Standings,
    /// Every mode that some client was judged on.
    pub(super) modes: Vec<CheckCount>,
}

/// A service or client named with its operator's permission.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Named {
    pub(super) name: String,
    pub(super) target: String,
    pub(super) permission: String,
    pub(super) standing: Standing,
    /// Null unless it is conformant.
    #[serde(rename = "conformantTo")]
    pub(super) conformant_to: Option<Coverage>,
    /// Its runs, oldest first.
    pub(super) history: Vec<PastRun>,
    /// Each time that a check began to fail.
    pub(super) defects: Vec<Defect>,
}

/// One run of a named service.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PastRun {
    pub(super) started_at: DateTime<Utc>,
    pub(super) suite: Suite,
    /// It is a buyer run, which `suite` calls `retry`. Absent otherwise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) buyer: bool,
    pub(super) outcome: Outcome,
    pub(super) narrowed: bool,
    /// The catalogue of checks that it was tested to.
    pub(super) catalogue: u32,
    /// The record's SHA-256, in hex.
    pub(super) digest: String,
}

/// A failure, from the first run that showed it to the first that passed the check again.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Defect {
    pub(super) check: &'static str,
    pub(super) name: &'static str,
    pub(super) found_at: DateTime<Utc>,
    /// Null while the check still fails.
    pub(super) seconds_to_fix: Option<i64>,
}
