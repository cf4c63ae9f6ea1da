//! From the trials' verdicts to whether each check can be trusted.

use counterfoil_checks::{Check, Level, id};
use counterfoil_record::{CheckResult, Status};
use serde::Serialize;

use super::trials::Outcome;

/// How one check did on every fixture that it met.
#[derive(Serialize)]
pub(super) struct Row {
    pub(super) id: &'static str,
    pub(super) correct: Vec<Cell>,
    pub(super) broken: Vec<Cell>,
    /// Empty if the check is sound.
    pub(super) problems: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Cell {
    pub(super) fixture: &'static str,
    pub(super) status: Status,
    detail: String,
}

impl Row {
    pub(super) fn of(check: &'static Check, outcomes: &[Outcome]) -> Self {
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
            let fixture = outcome.trial.fixture;
            cells.push(Cell::of(fixture, verdict));
            let unverified = outcome.unverified.first();
            problems.extend(
                unverified.map(|why| format!("the record of {fixture} does not verify: {why}")),
            );
        }
        problems.extend(unsound(caught_as(check), &correct, &broken));
        Self {
            id: check.id.as_str(),
            correct,
            broken,
            problems,
        }
    }
}

impl Cell {
    fn of(fixture: &'static str, verdict: &CheckResult) -> Self {
        Self {
            fixture,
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

fn unsound(caught: Status, correct: &[Cell], broken: &[Cell]) -> Vec<String> {
    let describe = |kind: &str, it: &Cell| {
        format!("{} on the {kind} {}: {}", it.status, it.fixture, it.detail)
    };
    let passes = correct.iter().any(|it| it.status == Status::Pass);
    let clears = |it: &&Cell| it.status == Status::Pass || (passes && it.status == Status::Skip);
    let accused = correct.iter().filter(|it| !clears(it));
    let missed = broken.iter().filter(|it| it.status != caught);
    let untried = (correct.is_empty() || broken.is_empty())
        .then(|| "it was not tried on both a correct and a broken fixture".to_owned());
    (accused.map(|it| describe("correct", it)))
        .chain(missed.map(|it| describe("broken", it)))
        .chain(untried)
        .collect()
}

#[cfg(test)]
mod tests {
    use Status::*;

    use super::*;

    fn is_sound(caught: Status, correct: &[Status], broken: &[Status]) -> bool {
        let cell = |status: &Status| Cell {
            fixture: "fixture",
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
