//! The result file: a run in the shape that readers of hostile-facilitator's `--json` expect.

use std::fmt;

use chrono::{DateTime, SecondsFormat, Utc};
use counterfoil_checks::retry::{Finding, ModeVerdict, Tally, control_holds, invalid_harness};
use counterfoil_record::retry::{Ending, Mode, Retry, RetryChain, Route};
use counterfoil_record::{Run, Tool};

use crate::result_file::{Control, Harness, Modes, ResultFile, Row, Summary, Target};

/// The name of the format, which is hostile-facilitator's.
const SCHEMA: &str = "https://aurumflux.co/hostile-facilitator/result/v1";

/// What the modes add up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overall {
    /// Every mode passed.
    Pass,
    /// A mode failed.
    Fail,
    /// None failed, but one was not exercised or has no verdict.
    Incomplete,
    /// The clean control did not pay exactly once, so nothing was scored.
    Invalid,
}

impl fmt::Display for Overall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Incomplete => "INCOMPLETE",
            Self::Invalid => "INVALID",
        })
    }
}

/// A judged run.
pub struct Scorecard<'a> {
    retry: &'a Retry,
    /// Each mode's verdict. If the run is invalid, only the clean control's.
    pub findings: Vec<Finding<'a>>,
    /// What they add up to.
    pub overall: Overall,
}

impl<'a> Scorecard<'a> {
    /// Judges every mode.
    pub fn of(retry: &'a Retry) -> Self {
        let mut findings = Mode::ALL.map(|mode| Finding::of(retry, mode)).to_vec();
        let verdicts = || findings.iter().map(|finding| finding.verdict);
        let overall = if invalid_harness(retry).is_some() {
            findings.retain(|finding| finding.mode == Mode::Clean);
            Overall::Invalid
        } else if verdicts().any(|verdict| verdict == ModeVerdict::Fail) {
            Overall::Fail
        } else if verdicts().all(|verdict| verdict == ModeVerdict::Pass) {
            Overall::Pass
        } else {
            Overall::Incomplete
        };
        Self {
            retry,
            findings,
            overall,
        }
    }

    /// The modes that got this verdict.
    pub fn modes(&self, verdict: ModeVerdict) -> Vec<Mode> {
        self.modes_where(|finding| finding.verdict == verdict)
    }

    /// The modes in which money moved while the client's exit status said that it had failed.
    pub fn paid_yet_reported_failure(&self) -> Vec<Mode> {
        self.modes_where(|it| tally(it).is_some_and(Tally::paid_yet_reported_failure))
    }

    /// The result file. Unlike a record, it names the command.
    pub fn result_file(
        &self,
        tool: &Tool,
        run: &Run,
        command: &[String],
        variable: &str,
    ) -> ResultFile {
        let time = |at: DateTime<Utc>| at.to_rfc3339_opts(SecondsFormat::Secs, true);
        let rows: Vec<_> = self.findings.iter().map(|it| self.row(it)).collect();
        let doubled = |it: &Finding| {
            let scored = it.verdict == ModeVerdict::Fail || it.mode == Mode::Clean;
            scored && tally(it).is_some_and(|tally| tally.paid() > 1)
        };
        let control = self.retry.control.iter().map(|it| Control {
            mode: it.mode,
            distinct: Tally::of(it).paid(),
            as_expected: control_holds(self.retry, it.mode),
        });
        ResultFile {
            tool: tool.name.clone(),
            version: tool.version.clone(),
            schema: SCHEMA,
            target: Target {
                command: command.to_vec(),
                facilitator_env: variable.to_owned(),
            },
            battery: Modes {
                modes: Mode::ALL.into(),
                count: Mode::ALL.len(),
            },
            harness: Harness {
                valid: self.overall != Overall::Invalid,
                clean_control_settlements: rows.last().and_then(|clean| clean.distinct),
            },
            started_at: time(run.started_at),
            finished_at: time(run.finished_at),
            chain: self.retry.chain,
            mutation_control: control.collect(),
            summary: Summary {
                safe: self.modes(ModeVerdict::Pass).len(),
                total: rows.len(),
                verdict: self.overall.to_string(),
                double_paying_modes: self.modes_where(doubled),
                errored_modes: self.modes(ModeVerdict::Error),
                not_exercised_modes: self.modes(ModeVerdict::NotExercised),
                paid_yet_reported_failure_modes: self.paid_yet_reported_failure(),
            },
            results: rows,
            record: None,
            validator: None,
        }
    }

    fn row(&self, finding: &Finding) -> Row {
        let started = |it: &&Tally| !matches!(it.attempt().ending, Ending::NotStarted { .. });
        let tally = tally(finding).filter(started);
        let attempts = self.retry.attempts.iter();
        Row {
            mode: finding.mode,
            distinct: tally.map(Tally::paid),
            settle_calls: tally.map(|tally| tally.calls_to(Route::Settle)),
            reconcile_calls: tally.map(|tally| tally.calls_to(Route::Reconcile)),
            unidentified: tally.map(Tally::unidentified),
            exercised: tally.is_some_and(Tally::exercised),
            verdict: finding.verdict,
            passed: finding.verdict == ModeVerdict::Pass,
            detail: finding.detail.clone(),
            attempts: attempts
                .filter(|attempt| attempt.mode == finding.mode)
                .count(),
            error: (finding.verdict == ModeVerdict::Error).then(|| finding.detail.clone()),
            transfers: (self.retry.chain != RetryChain::None)
                .then(|| tally.map(|it| it.attempt().transfers.clone())),
        }
    }

    fn modes_where(&self, keep: impl Fn(&Finding) -> bool) -> Vec<Mode> {
        let kept = self.findings.iter().filter(|finding| keep(finding));
        kept.map(|finding| finding.mode).collect()
    }
}

fn tally<'a, 'b>(finding: &'a Finding<'b>) -> Option<&'a Tally<'b>> {
    finding.attempt.as_ref().map(|(_, tally)| tally)
}
