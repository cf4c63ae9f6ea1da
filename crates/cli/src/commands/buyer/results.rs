//! A buyer run, for a person or as JSON.

use counterfoil_checks::buyer::Purchase;
use counterfoil_checks::id;
use counterfoil_record::{Record, Status};

use super::Tested;
use crate::commands::suite::results;
use crate::runs::Report;
use crate::terminal::{self, plain, quoted_path};

/// How many lines of the client's stderr are shown.
const MAX_LINES: usize = 12;

impl Tested {
    /// The seller suites' result, with what is needed to verify the record.
    pub(crate) fn report(&self) -> Report {
        Report {
            validator: self.validator.clone(),
            verification: self.verification.as_ref().map(|it| it.result()),
            ..Report::of(&self.finished)
        }
    }
}

pub(super) fn show(tested: &Tested, json: bool) -> Report {
    let (record, report) = (&tested.finished.record, tested.report());
    let after = [complaint(record), files(tested)].concat().join("\n");
    if json {
        terminal::print_json(&report);
        terminal::note(after);
    } else {
        results::print(record, &report);
        terminal::print(format!("\n{after}"));
    }
    report
}

/// What the client said in the first purchase that has no verdict: the one clue to why.
fn complaint(record: &Record) -> Vec<String> {
    let errored = |check: &str| {
        record.check(check).map_or(
            check == id::BUY_01.as_str() && record.readings.len() == 2,
            |it| it.status == Status::Error,
        )
    };
    let purchases = record
        .readings
        .iter()
        .filter(|it| errored(&it.check))
        .filter_map(Purchase::read);
    let mut said = purchases
        .filter_map(|(mode, it)| Some((mode, it.output?.stderr)))
        .filter(|it| !it.1.trim().is_empty());
    let Some((mode, stderr)) = said.next() else {
        return Vec::new();
    };
    let lines: Vec<_> = stderr.lines().filter(|it| !it.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(MAX_LINES)..]
        .iter()
        .map(|line| format!("  {:.300}", plain(line)));
    [format!("The client's stderr, in mode {mode}:")]
        .into_iter()
        .chain(last)
        .chain([String::new()])
        .collect()
}

fn files(tested: &Tested) -> Vec<String> {
    let (summary, path) = (
        &tested.finished.record.summary,
        quoted_path(&tested.finished.path),
    );
    let trust = tested
        .validator
        .as_ref()
        .map(|key| format!(" --trust-validator {key}"))
        .unwrap_or_default();
    let verify = format!("  counterfoil verify {path} --key signer.pub --offline{trust}");
    let mut lines = vec![format!("Record: {path}")];
    match &tested.verification {
        Some(it) => {
            lines.push(format!(
                "Signed, and {}. To check it again, with your public key:",
                it.result()
            ));
            lines.push(verify);
            lines.extend(
                it.problems()
                    .iter()
                    .map(|it| format!("{}: {}", it.step, plain(&it.detail))),
            );
        }
        None if summary.passed + summary.warned + summary.failed == 0 => {}
        None => lines.extend([
            "Next, or add --key to do both with the run:".to_owned(),
            format!("  counterfoil attest {path} --key signer.key"),
            verify,
        ]),
    }
    lines
}
