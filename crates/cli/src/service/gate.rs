//! The gate: whether a run should let a change through. It sets the exit code, and nothing else.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use counterfoil_checks::{id, judge};
use counterfoil_record::{
    CheckResult, Document, MAX_RECORD_BYTES, Outcome, Record, SkipKind, Status,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::exit::Exit;
use crate::listing::Listing;
use crate::runs::why_unpaid;
use crate::{files, site};

/// The verdicts of an earlier run, by endpoint.
pub(crate) struct Baseline(BTreeMap<String, Vec<CheckResult>>);

/// Whether the run passes, with known failures and the baseline taken into account.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Gate {
    /// True if the exit code is 0.
    pub(crate) passed: bool,
    /// Why not. They may quote the service, so read them as data.
    pub(crate) reasons: Vec<String>,
    /// The failures that were let through.
    pub(crate) excused: Vec<Excused>,
    #[serde(skip)]
    pub(crate) exit: Exit,
}

/// A failure that does not fail the gate.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Excused {
    /// The endpoint's name.
    pub(crate) endpoint: String,
    /// The check's id.
    pub(crate) check: String,
    /// The reason given in `known`, or that the baseline has it too.
    pub(crate) reason: String,
}

/// A difference from the baseline, or from `known`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Change {
    /// The endpoint's name.
    endpoint: String,
    /// The check's id. Null if the change is of a whole endpoint.
    check: Option<String>,
    /// What changed.
    kind: Kind,
    /// The check is listed in `known`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    known: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    NewFailure,
    Fixed,
    NoLongerGraded,
    NewEndpoint,
    RemovedEndpoint,
}

/// An endpoint that has been tested.
pub(super) struct Tested<'a> {
    pub(super) name: &'a str,
    pub(super) known: &'a BTreeMap<String, String>,
    pub(super) record: &'a Record,
}

impl Baseline {
    /// Each record is judged again, so that a revised rule is not taken for a change in the service.
    pub(crate) fn read(folder: &Path) -> anyhow::Result<Self> {
        anyhow::ensure!(
            folder.is_dir(),
            "the baseline {} is not a folder; give the folder of an earlier run",
            folder.display()
        );
        let mut records = Listing::of(&[folder.to_owned()])
            .context("the baseline")?
            .records;
        records.retain(|it| it.parent() == Some(folder));
        anyhow::ensure!(
            !records.is_empty(),
            "the baseline {} has records only in folders of its own; give the folder of one run",
            folder.display()
        );
        let read = |path: &Path| {
            let document = Document::parse(&files::read(path, MAX_RECORD_BYTES)?)
                .with_context(|| format!("the baseline's {}", path.display()))?;
            Ok((
                site::name_of(path, folder),
                judge(&document.record)
                    .checks
                    .into_iter()
                    .map(|it| it.result)
                    .collect(),
            ))
        };
        records
            .iter()
            .map(|it| read(it))
            .collect::<anyhow::Result<_>>()
            .map(Self)
    }
}

impl Gate {
    /// `names` are all the endpoints in the config, tested or not.
    pub(super) fn of(
        tested: &[Tested<'_>],
        names: &[String],
        baseline: Option<&Baseline>,
    ) -> (Self, Vec<Change>) {
        let mut gate = Self {
            passed: true,
            reasons: Vec::new(),
            excused: Vec::new(),
            exit: Exit::Success,
        };
        let mut changes = Vec::new();
        for endpoint in tested {
            let before = baseline.map(|it| it.0.get(endpoint.name).map(Vec::as_slice));
            if before == Some(None) {
                changes.push(Change::of_endpoint(endpoint.name, Kind::NewEndpoint));
            }
            gate.weigh(endpoint, before.flatten().unwrap_or_default());
            changes.extend(changes_of(endpoint, before.map(Option::unwrap_or_default)));
        }
        let removed = baseline
            .iter()
            .flat_map(|it| it.0.keys())
            .filter(|it| !names.contains(it));
        changes.extend(removed.map(|it| Change::of_endpoint(it, Kind::RemovedEndpoint)));
        // Failures that are let through may each explain why an endpoint was not paid, but not why none was.
        let meant_to_pay = |it: &Tested<'_>| {
            !it.record.run.options.read_only && it.record.run.options.only.is_empty()
        };
        if gate.passed
            && tested.iter().any(meant_to_pay)
            && tested.iter().all(|it| it.record.payments.is_empty())
        {
            gate.stop(
                Exit::NoVerdict,
                "no endpoint was paid; pass --read-only if that is what you want".to_owned(),
            );
        }
        (gate, changes)
    }

    /// Keeps the run from passing.
    pub(crate) fn stop(&mut self, exit: Exit, reason: String) {
        (self.passed, self.exit) = (false, self.exit.max(exit));
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }

    fn weigh(
        &mut self,
        Tested {
            name,
            known,
            record,
        }: &Tested<'_>,
        before: &[CheckResult],
    ) {
        for failure in record.checks.iter().filter(|it| it.status == Status::Fail) {
            let old = (status(before, &failure.id) == Some(Status::Fail))
                .then(|| "it fails in the baseline too".to_owned());
            match known.get(&failure.id).cloned().or(old) {
                Some(reason) => self.excused.push(Excused {
                    endpoint: name.to_string(),
                    check: failure.id.clone(),
                    reason,
                }),
                None => self.stop(Exit::Failure, format!("{name} fails {}", failure.id)),
            }
        }
        let summary = &record.summary;
        if record.run.incomplete {
            self.stop(Exit::NoVerdict, "the run was interrupted".to_owned());
        } else if let Some(why) = why_unpaid(record) {
            self.stop(
                Exit::NoVerdict,
                if record.run.options.keyless {
                    why
                } else {
                    format!("{name}: {why}")
                },
            );
        } else if summary.errored > 0 || summary.outcome == Outcome::NoVerdict {
            self.stop(
                Exit::NoVerdict,
                format!("{name} has checks with no verdict"),
            );
        } else {
            let lost = before
                .iter()
                .filter(|it| is_graded(it.status) && is_lost(record, &it.id));
            for check in lost {
                self.stop(
                    Exit::NoVerdict,
                    format!(
                        "{name}: {} had a verdict in the baseline, and has none now",
                        check.id
                    ),
                );
            }
        }
    }
}

impl std::fmt::Display for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.passed {
            true => f.write_str("Gate: passed"),
            false => write!(f, "Gate: not passed: {}", self.reasons.join("; ")),
        }
    }
}

impl Change {
    fn of_endpoint(name: &str, kind: Kind) -> Self {
        Self {
            endpoint: name.to_owned(),
            check: None,
            kind,
            known: false,
        }
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (endpoint, check) = (&self.endpoint, self.check.as_deref().unwrap_or_default());
        match self.kind {
            Kind::NewFailure => write!(f, "New failure: {check} on {endpoint}"),
            Kind::Fixed if self.known => write!(
                f,
                "Fixed: {check} on {endpoint} now passes; remove it from `known`"
            ),
            Kind::Fixed => write!(f, "Fixed: {check} on {endpoint}"),
            Kind::NoLongerGraded => write!(f, "No longer graded: {check} on {endpoint}"),
            Kind::NewEndpoint => write!(f, "New endpoint: {endpoint}"),
            Kind::RemovedEndpoint => write!(f, "Removed endpoint: {endpoint}"),
        }
    }
}

/// With no baseline, the only change is a known failure that passes.
fn changes_of(
    Tested {
        name,
        known,
        record,
    }: &Tested<'_>,
    before: Option<&[CheckResult]>,
) -> Vec<Change> {
    let old = before.unwrap_or_default();
    let ids: std::collections::BTreeSet<_> =
        record.checks.iter().chain(old).map(|it| &it.id).collect();
    let change = |id: &String| {
        let (was, known) = (status(old, id), known.contains_key(id));
        let kind = match status(&record.checks, id) {
            Some(Status::Fail) if before.is_some() && was != Some(Status::Fail) => Kind::NewFailure,
            Some(Status::Pass | Status::Warn) if known || was == Some(Status::Fail) => Kind::Fixed,
            now if was.is_some_and(is_graded) && !now.is_some_and(is_graded) => {
                Kind::NoLongerGraded
            }
            _ => return None,
        };
        Some(Change {
            endpoint: name.to_string(),
            check: Some(id.clone()),
            kind,
            known,
        })
    };
    ids.into_iter().filter_map(change).collect()
}

/// Whether a check has no verdict, for a reason that nobody asked for and no failure explains.
fn is_lost(record: &Record, check: &str) -> bool {
    let Some(result) = record.check(check) else {
        return !record.run.options.read_only;
    };
    match result.skip_kind {
        None | Some(SkipKind::ReadOnly) => false,
        Some(SkipKind::Dependency) => record.summary.failed == 0,
        // It has a verdict only when two payments happen to overlap.
        Some(SkipKind::NotApplicable) => *id::X402_32 != *check,
        Some(_) => true,
    }
}

fn status(checks: &[CheckResult], id: &str) -> Option<Status> {
    checks.iter().find(|it| it.id == id).map(|it| it.status)
}

fn is_graded(status: Status) -> bool {
    matches!(status, Status::Pass | Status::Warn | Status::Fail)
}
