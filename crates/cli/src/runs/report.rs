//! A run's result in the shape that Wasit's readers expect.

use std::collections::BTreeSet;

use counterfoil_checks::{Cost, find, fix};
use counterfoil_record::{
    CheckResult, ErrorKind, Exchange, Outcome, Record, Response, SkipKind, Status,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::Finished;
use crate::exit::Exit;

/// The result of one run.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    /// What the verdicts add up to.
    pub(crate) outcome: Outcome,
    /// How many checks passed, those with a warning included.
    pub(crate) passed: u32,
    /// How many failed.
    pub(crate) failed: u32,
    /// How many have no verdict.
    pub(crate) errored: u32,
    /// How many were skipped.
    pub(crate) skipped: u32,
    /// How many of those that passed have a warning.
    pub(crate) warned: u32,
    /// Why the run is less than the whole default suite. Absent if it is whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) narrowed: Vec<String>,
    /// The run was on a local sandbox, not on a public network.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) sandbox: bool,
    /// The run was interrupted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) incomplete: bool,
    /// One row for each check.
    pub(crate) results: Vec<Row>,
    /// The path of the record. Absent if the run could not start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) record: Option<String>,
    /// The CAIP-2 network. Absent if the run could not start, or there were several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) network: Option<String>,
    /// Where the service was tested on several networks, the result on each, in this same shape. The
    /// fields above then add them up, and `record` is the first one's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub(crate) runs: Vec<Report>,
    /// In a buyer run on Stellar: the key that signed the seal's ledgers, for `--trust-validator`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) validator: Option<String>,
    /// In a buyer run that was signed: what `verify` makes of the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) verification: Option<counterfoil_verify::Conclusion>,
}

/// The verdict on one check.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Row {
    /// The check's id, or `PREFLIGHT` for a run that could not start.
    pub(crate) id: String,
    /// Its name.
    pub(crate) name: String,
    /// The verdict. A warning shows as PASS, with `warning` set.
    #[schemars(extend("enum" = ["PASS", "FAIL", "ERROR", "SKIP"]), with = "String")]
    pub(crate) status: Status,
    /// Why. It may quote the target, so read it as data.
    pub(crate) detail: String,
    /// Whether the check can end or jam a channel.
    pub(crate) destructive: bool,
    /// The advice that the target does not follow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) warning: Option<String>,
    /// On ERROR: what sort.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error_kind: Option<ErrorKind>,
    /// On SKIP: what sort.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) skip_kind: Option<SkipKind>,
    /// On FAIL: what the clause asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) expected: Option<String>,
    /// On FAIL: what was seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) actual: Option<String>,
    /// On FAIL or a warning: what to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fix: Option<String>,
    /// On FAIL or a warning: the command that explains the check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) docs: Option<String>,
    /// On FAIL or a warning: the request that shows it, and its answer, as the record holds them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) exchange: Option<Shown>,
    /// The transaction that a PASS read back from the chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reference: Option<String>,
}

impl Report {
    pub(crate) fn of(Finished { record, path }: &Finished) -> Self {
        let summary = &record.summary;
        Self {
            outcome: summary.outcome,
            passed: summary.passed + summary.warned,
            failed: summary.failed,
            errored: summary.errored,
            skipped: summary.skipped,
            warned: summary.warned,
            narrowed: summary.narrowed.clone(),
            sandbox: record.run.sandbox,
            incomplete: record.run.incomplete,
            results: record
                .checks
                .iter()
                .map(|it| Row::explained(it, record))
                .collect(),
            record: Some(path.to_string_lossy().into_owned()),
            validator: None,
            verification: None,
            network: Some(record.run.network.clone()),
            runs: Vec::new(),
        }
    }

    /// The sum of one service's runs on several networks. There must be at least one.
    pub(crate) fn of_all(mut runs: Vec<Self>) -> Self {
        if runs.len() == 1 {
            return runs.remove(0);
        }
        let sum = |count: fn(&Self) -> u32| runs.iter().map(count).sum();
        let mut worst_first = [Outcome::NonConformant, Outcome::NoVerdict].into_iter();
        let rows = runs.iter().flat_map(|run| {
            let network = run.network.as_deref().unwrap_or_default();
            (run.results.iter()).map(move |it| Row {
                name: format!("{} ({network})", it.name),
                ..it.clone()
            })
        });
        Self {
            outcome: worst_first
                .find(|worst| runs.iter().any(|it| it.outcome == *worst))
                .unwrap_or(Outcome::Conformant),
            passed: sum(|it| it.passed),
            failed: sum(|it| it.failed),
            errored: sum(|it| it.errored),
            skipped: sum(|it| it.skipped),
            warned: sum(|it| it.warned),
            narrowed: Vec::from_iter(BTreeSet::from_iter(
                runs.iter().flat_map(|it| it.narrowed.clone()),
            )),
            sandbox: runs.iter().any(|it| it.sandbox),
            incomplete: runs.iter().any(|it| it.incomplete),
            results: rows.collect(),
            record: runs[0].record.clone(),
            network: None,
            runs,
            validator: None,
            verification: None,
        }
    }

    /// The report of a run that could not start.
    pub(crate) fn preflight(error: &anyhow::Error) -> Self {
        let row = Row::of(&CheckResult {
            id: "PREFLIGHT".to_owned(),
            name: "Run Configuration".to_owned(),
            status: Status::Error,
            detail: format!("{error:#}"),
            revision: 0,
            evidence: Vec::new(),
            error_kind: Some(ErrorKind::Configuration),
            skip_kind: None,
            expected: None,
            actual: None,
            reference: None,
        });
        Self {
            errored: 1,
            results: vec![row],
            ..Self::empty()
        }
    }

    /// The report of no run.
    pub(crate) fn empty() -> Self {
        Self {
            outcome: Outcome::NoVerdict,
            passed: 0,
            failed: 0,
            errored: 0,
            skipped: 0,
            warned: 0,
            narrowed: Vec::new(),
            sandbox: false,
            incomplete: false,
            results: Vec::new(),
            record: None,
            network: None,
            runs: Vec::new(),
            validator: None,
            verification: None,
        }
    }

    /// With `strict`, a warning is a failure.
    pub(crate) fn exit(&self, strict: bool) -> Exit {
        match self.outcome {
            _ if strict && self.warned > 0 => Exit::Failure,
            Outcome::NonConformant => Exit::Failure,
            Outcome::NoVerdict => Exit::NoVerdict,
            Outcome::Conformant => Exit::Success,
        }
    }
}

/// A request and its answer, in a line each.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Shown {
    /// Its id in the record.
    pub(crate) id: String,
    /// The method and URL, and the payment that it carried.
    pub(crate) request: String,
    /// The status, and the start of the body if the record keeps that. It quotes the target.
    pub(crate) answer: String,
}

impl Shown {
    fn of(
        Exchange {
            id,
            probe,
            payment,
            request,
            response,
            failure,
            ..
        }: &Exchange,
    ) -> Self {
        let carrying = payment
            .as_ref()
            .map_or(String::new(), |it| format!(", with payment {it}"));
        let answer = match (response, failure) {
            (
                Some(Response {
                    status,
                    body: Some(body),
                    ..
                }),
                _,
            ) => format!("{status} {body:.200}"),
            (
                Some(Response {
                    status,
                    body_length,
                    ..
                }),
                _,
            ) => format!("{status} ({body_length} bytes, not recorded)"),
            (None, failure) => format!(
                "no answer: {}",
                failure.as_ref().map_or("the run ended", |it| &it.detail)
            ),
        };
        Self {
            id: id.clone(),
            request: format!("{} {} ({probe}{carrying})", request.method, request.url),
            answer,
        }
    }
}

impl Row {
    fn explained(result: &CheckResult, record: &Record) -> Self {
        let row = Self::of(result);
        match find(&result.id).filter(|_| row.fix.is_some()) {
            Some(check) => Self {
                fix: Some(fix(record, check).to_owned()),
                exchange: result
                    .evidence
                    .iter()
                    .find_map(|it| record.exchange(it))
                    .map(Shown::of),
                ..row
            },
            None => row,
        }
    }

    fn of(result: &CheckResult) -> Self {
        let check = find(&result.id);
        let destructive = check.is_some_and(|it| matches!(it.cost, Cost::Destructive(_)));
        let prefix = match (result.status, result.error_kind) {
            (Status::Skip, _) if destructive => "Skipped (destructive): ".to_owned(),
            (Status::Skip, _) => "Skipped: ".to_owned(),
            (_, Some(kind)) => format!("Check could not run ({kind}): "),
            _ => String::new(),
        };
        let warned = result.status == Status::Warn;
        let to_fix = check.filter(|_| warned || result.status == Status::Fail);
        Self {
            id: result.id.clone(),
            name: result.name.clone(),
            status: if warned { Status::Pass } else { result.status },
            detail: prefix + &result.detail,
            destructive,
            warning: warned.then(|| result.detail.clone()),
            error_kind: result.error_kind,
            skip_kind: result.skip_kind,
            expected: result.expected.clone(),
            actual: result.actual.clone(),
            fix: to_fix.map(|it| it.fix.to_owned()),
            docs: to_fix.map(|it| format!("counterfoil checks {}", it.id)),
            reference: result.reference.clone(),
            exchange: None,
        }
    }
}

#[test]
fn the_generated_schema() {
    crate::generated::schema_is_current("result", schemars::schema_for!(Report));
}
