//! Verdicts and their sum.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Run, Subject};

/// The verdict on one check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckResult {
    /// The check's catalogue id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The verdict.
    pub status: Status,
    /// Why. May quote the target.
    pub detail: String,
    /// The revision of the rule that judged it. A label for readers: it decides nothing.
    pub revision: u32,
    /// Ids of the exchanges, payments and readings behind it, and transaction hashes.
    pub evidence: Vec<String>,
    /// On ERROR: what sort.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_kind: Option<ErrorKind>,
    /// On SKIP: what sort.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_kind: Option<SkipKind>,
    /// On FAIL: what the clause asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// On FAIL: what was seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// The transaction that a PASS read back from the chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
}

/// A check's verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    /// The evidence shows that the clause held.
    Pass,
    /// The evidence shows a requirement broken.
    Fail,
    /// A SHOULD clause is not met.
    Warn,
    /// No verdict, through no fault shown of the target.
    Error,
    /// Not run or not exercised. Never a pass.
    Skip,
}

/// Why a check has no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// The target did not answer, or a gateway answered for it.
    Unreachable,
    /// The tester's options do not fit the target.
    Configuration,
    /// An account or channel is not ready.
    Setup,
    /// The RPC or the tester itself failed.
    Harness,
}

/// Why a check was skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SkipKind {
    /// The target offers nothing that Counterfoil can pay.
    Unsupported,
    /// The resource can be bought only once.
    ResourceConsumed,
    /// No key was set.
    NeedsPayer,
    /// The run was read-only.
    ReadOnly,
    /// The check does not apply to this target or these options.
    NotApplicable,
    /// A check that it builds on did not pass.
    Dependency,
}

/// What a run's verdicts add up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Something passed, and nothing failed or errored.
    Conformant,
    /// A check failed.
    NonConformant,
    /// Nothing failed, but a check errored, none passed or the run is incomplete.
    NoVerdict,
}

/// A run's verdicts, counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// What they add up to.
    pub outcome: Outcome,
    /// How many passed.
    pub passed: u32,
    /// How many failed.
    pub failed: u32,
    /// How many warned.
    pub warned: u32,
    /// How many have no verdict.
    pub errored: u32,
    /// How many were skipped.
    pub skipped: u32,
    /// Why the run is less than the whole default suite. Empty if it is whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub narrowed: Vec<String>,
}

impl Summary {
    /// Counts the verdicts of a run.
    pub fn of(checks: &[CheckResult], run: &Run) -> Self {
        let count = |status| checks.iter().filter(|c| c.status == status).count() as u32;
        let skipped_as = |kind| checks.iter().any(|c| c.skip_kind == Some(kind));
        let (passed, failed) = (count(Status::Pass), count(Status::Fail));
        let (warned, errored) = (count(Status::Warn), count(Status::Error));
        // Every retry check applies to every client, so a skipped one leaves the question open.
        let of_client = run.suite.subject() == Subject::Client && !run.is_buyer();
        let incomplete = run.incomplete || (of_client && count(Status::Skip) > 0);
        let outcome = if failed > 0 {
            Outcome::NonConformant
        } else if errored > 0 || passed + warned == 0 || incomplete {
            Outcome::NoVerdict
        } else {
            Outcome::Conformant
        };
        let options = &run.options;
        let narrowed = [
            (options.read_only, "read-only"),
            (options.keyless && !options.read_only, "no payer key"),
            (!options.only.is_empty(), "selected checks only"),
            (skipped_as(SkipKind::Unsupported), "no payable offer"),
            (
                skipped_as(SkipKind::ResourceConsumed),
                "single-use resource",
            ),
            // Elsewhere a FAIL or an ERROR already says that something is missing.
            (
                outcome == Outcome::Conformant && skipped_as(SkipKind::Dependency),
                "prerequisite not met",
            ),
        ];
        Self {
            outcome,
            passed,
            failed,
            warned,
            errored,
            skipped: count(Status::Skip),
            narrowed: narrowed
                .into_iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, reason)| reason.to_owned())
                .collect(),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Warn => "WARN",
            Self::Error => "ERROR",
            Self::Skip => "SKIP",
        })
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unreachable => "unreachable",
            Self::Configuration => "configuration",
            Self::Setup => "setup",
            Self::Harness => "harness",
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Conformant => "conformant",
            Self::NonConformant => "non-conformant",
            Self::NoVerdict => "no-verdict",
        })
    }
}
