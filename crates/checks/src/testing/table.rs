//! A table of cases for each judge, and the rules that every table must meet.

use counterfoil_record::{CheckResult, ErrorKind, Record, SkipKind, Status, Suite};

use super::{Protocol, Script};
use crate::{CheckId, Evidence, catalogue, judge};

/// Declares a file's tables, and a test for each. A row is one line: a name, the verdict, and a
/// change to a sound run.
macro_rules! tables {
    ($protocol:ty; $($check:ident {
        $($name:literal, $expected:expr, |$run:pat_param| $change:expr;)+
    })+) => {
        pub(super) const TABLES: &[$crate::testing::Table] = &[$($check::TABLE),+];
        $(
            #[allow(non_snake_case)]
            mod $check {
                use super::*;
                use $crate::testing::{Row, Script, Table};

                pub(super) const TABLE: Table = Table {
                    check: $crate::id::$check,
                    rows: &[$(Row {
                        name: $name,
                        expected: $expected,
                        record: |check| Script::<$protocol>::changed(check, |$run| { $change; }),
                    }),+],
                };

                #[test]
                fn table() {
                    TABLE.assert_holds::<$protocol>();
                }
            }
        )+
    };
}

pub(crate) use tables;

pub(crate) struct Table {
    pub(crate) check: CheckId,
    pub(crate) rows: &'static [Row],
}

pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) expected: Expected,
    pub(crate) record: fn(CheckId) -> Record,
}

/// A verdict, and words that its detail must hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expected {
    status: Status,
    error: Option<ErrorKind>,
    skip: Option<SkipKind>,
    words: &'static str,
}

pub(crate) const fn pass(words: &'static str) -> Expected {
    Expected::new(Status::Pass, words)
}

pub(crate) const fn warn(words: &'static str) -> Expected {
    Expected::new(Status::Warn, words)
}

pub(crate) const fn fail(words: &'static str) -> Expected {
    Expected::new(Status::Fail, words)
}

pub(crate) const fn error(kind: ErrorKind, words: &'static str) -> Expected {
    Expected {
        error: Some(kind),
        ..Expected::new(Status::Error, words)
    }
}

pub(crate) const fn skip(kind: SkipKind, words: &'static str) -> Expected {
    Expected {
        skip: Some(kind),
        ..Expected::new(Status::Skip, words)
    }
}

pub(crate) const UNPROBED: Expected = error(ErrorKind::Harness, "before this probe was made");
pub(crate) const UNRESOLVED: Expected = error(ErrorKind::Harness, "could still settle");
pub(crate) const TIMED_OUT: Expected = error(ErrorKind::Unreachable, "did not answer in time");
pub(crate) const TOO_LATE: Expected = error(ErrorKind::Harness, "had expired by the time");
pub(crate) const NO_CONTROL: Expected = skip(SkipKind::Dependency, "no valid payment was accepted");

impl Expected {
    const fn new(status: Status, words: &'static str) -> Self {
        Self {
            status,
            error: None,
            skip: None,
            words,
        }
    }

    /// What is wrong, unless the record passes the audit and the check gives this verdict on it.
    pub(crate) fn fault(&self, check: CheckId, record: &Record) -> Option<String> {
        let mut audit = Evidence::within_limits(record).unwrap().audit();
        let got = verdict(check, record);
        let kinds = (got.status, got.error_kind, got.skip_kind);
        let is_met =
            kinds == (self.status, self.error, self.skip) && got.detail.contains(self.words);
        let miss = (!is_met).then(|| format!("expected {self:?}, got {kinds:?}: {}", got.detail));
        audit.contradictions.pop().or(miss)
    }
}

impl Table {
    /// Every row gives its verdict on a record that passes the audit, and a check whose evidence
    /// is missing gives none.
    pub(crate) fn assert_holds<P: Protocol>(&self) {
        let mut faults = Vec::new();
        for Row {
            name,
            expected,
            record,
        } in self.rows
        {
            let fault = expected.fault(self.check, &record(self.check));
            faults.extend(fault.map(|it| format!("{name}: {it}")));
        }

        let empty = verdict(
            self.check,
            &Script::<P>::changed(self.check, |run| run.steps.clear()),
        );
        if empty.status != Status::Error && empty.skip_kind != Some(SkipKind::Dependency) {
            faults.push(format!("with no evidence at all: got {empty:?}"));
        }
        let mut has_steps = false;
        let unprobed = verdict(
            self.check,
            &Script::<P>::changed(self.check, |run| {
                has_steps = run.steps.iter().any(|it| it.check == self.check);
                run.steps.retain(|it| it.check != self.check);
            }),
        );
        if has_steps && unprobed.status != Status::Error {
            faults.push(format!("with none of its probes: got {unprobed:?}"));
        }
        assert!(faults.is_empty(), "{}\n{}", self.check, faults.join("\n"));
    }
}

fn verdict(check: CheckId, record: &Record) -> CheckResult {
    let mut results = judge(record).checks.into_iter().map(|it| it.result);
    results.find(|it| it.id == check).unwrap()
}

/// Every check whose home is this suite has a table, in which it both passes and objects.
pub(crate) fn assert_covered(suite: Suite, tables: &[&[Table]]) {
    let mut faults = Vec::new();
    for check in catalogue()
        .iter()
        .filter(|it| it.suites[0] == suite && it.is_in(suite))
    {
        let own = tables.iter().copied().flatten();
        let rows = own.filter(|it| it.check == check.id).flat_map(|it| it.rows);
        let statuses: Vec<_> = rows.map(|it| it.expected.status).collect();
        let objection = match check.level {
            crate::Level::Should => Status::Warn,
            _ => Status::Fail,
        };
        for wanted in [Status::Pass, objection] {
            if !statuses.contains(&wanted) {
                faults.push(format!("{} has no row that gives {wanted:?}", check.id));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
