//! From the trials' verdicts to whether each check can be trusted.

use counterfoil_checks::{Check, Cost, Level, id};
use counterfoil_record::{CheckResult, Status};
use serde::Serialize;

use super::trials::{Outcome, Trial};
use crate::local::LocalRail;

/// How one check did on every fixture that it met.
#[derive(Serialize)]
pub(super) struct Row {
    pub(super) id: &'static str,
    pub(super) correct: Vec<Cell>,
    pub(super) broken: Vec<Cell>,
    /// Empty if the check is sound.
    pub(super) problems: Vec<String>,
}

#[derive(Clone, Serialize)]
pub(super) struct Cell {
    pub(super) fixture: String,
    pub(super) rail: LocalRail,
    pub(super) status: Status,
    detail: String,
}

impl Row {
    pub(super) fn of(check: &'static Check, outcomes: &[Outcome], rails: &[LocalRail]) -> Self {
        let (mut correct, mut broken, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for outcome in outcomes {
            let cells = match outcome.trial.broken_for {
                None => &mut correct,
                Some(id) if id == check.id.as_str() => &mut broken,
                Some(_) => continue,
            };
            let Some(verdict) = outcome.verdicts.iter().find(|it| it.id == check.id) else {
                continue;
            };
            let fixture = &outcome.trial.fixture;
            cells.push(Cell::of(&outcome.trial, verdict));
            let unverified = outcome.unverified.first();
            problems.extend(
                unverified.map(|why| format!("the record of {fixture} does not verify: {why}")),
            );
        }
        for &rail in rails {
            let on_rail = |cells: &[Cell]| -> Vec<_> {
                cells.iter().filter(|it| it.rail == rail).cloned().collect()
            };
            let (correct, broken) = (on_rail(&correct), on_rail(&broken));
            // Elsewhere a check may have no meaning, and one that pays nothing is the same code.
            let must_catch = rail == LocalRail::Stellar
                || !broken.is_empty()
                || (check.cost != Cost::Free && correct.iter().any(|it| it.status == Status::Pass));
            problems.extend(match must_catch {
                true => unsound(caught_as(check), &correct, &broken),
                false => accusations(&correct, true).collect(),
            });
        }
        Self {
            id: check.id.as_str(),
            correct,
            broken,
            problems,
        }
    }
}

impl Cell {
    fn describe(&self, kind: &str) -> String {
        format!(
            "{} on the {kind} {}: {}",
            self.status,
            self.name(),
            self.detail
        )
    }

    /// The fixture's name, with the method where that does not show it.
    pub(super) fn name(&self) -> String {
        match self.fixture.starts_with(self.rail.prefix()) {
            true => self.fixture.clone(),
            false => format!("{} by Permit2", self.fixture),
        }
    }

    fn of(trial: &Trial, verdict: &CheckResult) -> Self {
        Self {
            fixture: trial.fixture.clone(),
            rail: trial.rail,
            status: verdict.status,
            detail: verdict.detail.clone(),
        }
    }
}

/// The status by which a check catches a broken fixture.
fn caught_as(check: &Check) -> Status {
    match check.level {
        Level::Should => Status::Warn,
        // A client that fails the control is given no verdict at all.
        _ if check.id == id::RETRY_10 => Status::Error,
        _ => Status::Fail,
    }
}

fn accusations(correct: &[Cell], may_skip: bool) -> impl Iterator<Item = String> {
    let clears =
        move |it: &&Cell| it.status == Status::Pass || (may_skip && it.status == Status::Skip);
    correct
        .iter()
        .filter(move |it| !clears(it))
        .map(|it| it.describe("correct"))
}

fn unsound(caught: Status, correct: &[Cell], broken: &[Cell]) -> Vec<String> {
    let passes = correct.iter().any(|it| it.status == Status::Pass);
    let missed = broken.iter().filter(|it| it.status != caught);
    let untried = match (correct.first(), broken.first()) {
        (Some(_), Some(_)) => None,
        (Some(only), None) | (None, Some(only)) => Some(format!(
            "it was not tried on both a correct and a broken fixture beside {}",
            only.name()
        )),
        (None, None) => Some("it was tried on no fixture".to_owned()),
    };
    accusations(correct, passes)
        .chain(missed.map(|it| it.describe("broken")))
        .chain(untried)
        .collect()
}

#[cfg(test)]
mod tests {
    use Status::*;

    use super::*;

    fn is_sound(caught: Status, correct: &[Status], broken: &[Status]) -> bool {
        let cell = |status: &Status| Cell {
            fixture: "fixture".to_owned(),
            rail: LocalRail::Stellar,
            status: *status,
            detail: String::new(),
        };
        let cells = |statuses: &[Status]| statuses.iter().map(cell).collect::<Vec<_>>();
        unsound(caught, &cells(correct), &cells(broken)).is_empty()
    }

    #[test]
    fn a_check_must_catch_every_broken_fixture() {
        assert!(is_sound(Fail, &[Pass], &[Fail, Fail]));
        assert!(is_sound(Warn, &[Pass], &[Warn]));
        for missed in [Pass, Warn, Skip, Error] {
            assert!(!is_sound(Fail, &[Pass], &[Fail, missed]));
        }
        assert!(!is_sound(Fail, &[Pass], &[]));
    }

    #[test]
    fn a_check_must_pass_somewhere_and_accuse_no_correct_fixture() {
        assert!(is_sound(Fail, &[Skip, Pass], &[Fail]));
        assert!(!is_sound(Fail, &[Skip], &[Fail]));
        for accused in [Fail, Warn, Error] {
            assert!(!is_sound(Fail, &[Pass, accused], &[Fail]));
        }
    }
}
