//! What a series of runs against one endpoint says of it today.

use std::collections::BTreeMap;

use counterfoil_record::Status;

use super::model::{Coverage, Defect, PastRun, Standing};

/// A check's id and name, from the catalogue.
pub(super) type CheckName = (&'static str, &'static str);

/// As much of a verified record as findings need, so that a large folder fits in memory.
#[derive(Debug)]
pub(super) struct CountedRun {
    pub(super) run: PastRun,
    /// How far it goes, if it is a whole default suite with no FAIL or ERROR.
    pub(super) conformant: Option<Coverage>,
    /// Only PASS, WARN and FAIL.
    pub(super) verdicts: Vec<(CheckName, Status)>,
}

/// The state after the last run.
#[derive(Debug)]
pub(super) struct History {
    pub(super) standing: Standing,
    /// The furthest that a conformant run since the last failure goes.
    pub(super) coverage: Option<Coverage>,
    pub(super) latest: BTreeMap<CheckName, Status>,
    pub(super) defects: Vec<Defect>,
}

impl History {
    /// Replays runs, oldest first. Only a new verdict on a check replaces an old one, so a
    /// narrowed run cannot hide a failure.
    pub(super) fn of(runs: &[CountedRun]) -> Self {
        let mut latest = BTreeMap::new();
        let (mut defects, mut open) = (Vec::<Defect>::new(), BTreeMap::new());
        let mut whole_pass = None;
        for counted in runs {
            let now = counted.run.started_at;
            whole_pass = whole_pass.max(counted.conformant.as_ref());
            for &((check, name), status) in &counted.verdicts {
                latest.insert((check, name), status);
                if status == Status::Fail {
                    whole_pass = None;
                    open.entry(check).or_insert_with(|| {
                        defects.push(Defect {
                            check,
                            name,
                            found_at: now,
                            seconds_to_fix: None,
                        });
                        defects.len() - 1
                    });
                } else if let Some(place) = open.remove(check) {
                    let defect = &mut defects[place];
                    defect.seconds_to_fix = Some((now - defect.found_at).num_seconds());
                }
            }
        }
        let standing = match (open.is_empty(), whole_pass.is_some()) {
            (false, _) => Standing::Failing,
            (true, false) => Standing::PartlyTested,
            (true, true) => Standing::Conformant,
        };
        Self {
            standing,
            coverage: whole_pass.filter(|_| open.is_empty()).cloned(),
            latest,
            defects,
        }
    }
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;
    use counterfoil_record::{Outcome, Suite};

    use super::*;

    fn run(at: i64, conformant: bool, verdicts: &[(&'static str, Status)]) -> CountedRun {
        CountedRun {
            run: PastRun {
                started_at: DateTime::from_timestamp(at, 0).unwrap(),
                suite: Suite::X402,
                buyer: false,
                outcome: Outcome::NoVerdict,
                narrowed: !conformant,
                catalogue: 1,
                digest: String::new(),
            },
            conformant: conformant.then(|| Coverage {
                catalogue: 1,
                not_covered: ["C".into()].into(),
            }),
            verdicts: verdicts.iter().map(|&(id, it)| ((id, ""), it)).collect(),
        }
    }

    #[test]
    fn a_newer_pass_counts_only_until_the_next_failure() {
        let mut newer = run(0, true, &[("A", Status::Pass)]);
        newer.conformant = Some(Coverage {
            catalogue: 2,
            not_covered: [].into(),
        });
        let older = |at| run(at, true, &[("A", Status::Pass)]);
        let runs = [
            newer,
            older(1),
            run(2, false, &[("A", Status::Fail)]),
            older(3),
        ];
        let reach = |n| History::of(&runs[..n]).coverage.map(|it| it.catalogue);
        assert_eq!([1, 2, 3, 4].map(reach), [Some(2), Some(2), None, Some(1)]);
    }

    #[test]
    fn a_failure_lasts_until_that_check_passes() {
        let runs = [
            run(0, true, &[("A", Status::Pass), ("B", Status::Pass)]),
            run(10, false, &[("A", Status::Pass), ("B", Status::Fail)]),
            run(20, false, &[("A", Status::Pass)]),
            run(30, false, &[("B", Status::Fail)]),
            run(45, false, &[("B", Status::Pass)]),
            run(50, true, &[("A", Status::Pass), ("B", Status::Warn)]),
        ];
        let standings = (1..=runs.len()).map(|n| History::of(&runs[..n]).standing);
        use Standing::{Conformant, Failing, PartlyTested};
        let expected = [
            Conformant,
            Failing,
            Failing,
            Failing,
            PartlyTested,
            Conformant,
        ];
        assert_eq!(standings.collect::<Vec<_>>(), expected);

        let defects = History::of(&runs).defects;
        let fixes: Vec<_> = defects
            .iter()
            .map(|it| (it.check, it.seconds_to_fix))
            .collect();
        assert_eq!(fixes, [("B", Some(35))]);
    }
}
