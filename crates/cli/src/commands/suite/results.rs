//! A run's verdicts, for a terminal.

use counterfoil_record::{Outcome, Record, Status};

use crate::runs::Report;
use crate::terminal::{self, Colour, paint, plain};

pub(crate) fn print(record: &Record, report: &Report) {
    let mut previous = None;
    for (result, row) in record.checks.iter().zip(&report.results) {
        let status = paint(format!("{:<5}", result.status), result.status.into());
        let mark = if row.destructive {
            "  [destructive]"
        } else {
            ""
        };
        terminal::print(format!("{status} {}  {}{mark}", row.id, row.name));
        // One cause can skip or stop twenty checks in a row; it is spelled out once.
        let repeats = previous.replace(&row.detail) == Some(&row.detail);
        if !(repeats && matches!(result.status, Status::Skip | Status::Error)) {
            terminal::print(format!("      {}", plain(&row.detail)));
        }
        if let Some(shown) = &row.exchange {
            terminal::print(format!(
                "      > {}\n      < {}",
                plain(&shown.request),
                plain(&shown.answer)
            ));
        }
        if let (Some(fix), Some(docs)) = (&row.fix, &row.docs) {
            terminal::print(format!("      Fix: {fix}\n      Docs: {docs}"));
        }
    }
    terminal::print(format!("\n{}.", counts(record)));
    terminal::print(outcome(record));
    terminal::print(paint(scope(record), Colour::Dim));
}

pub(crate) fn counts(Record { summary, .. }: &Record) -> String {
    let others = [
        (summary.failed, "failed"),
        (summary.warned, "warned"),
        (summary.errored, "could not run"),
        (summary.skipped, "skipped"),
    ];
    let others = others.iter().filter(|(count, _)| *count > 0);
    let others: String = others
        .map(|(count, it)| format!(", {count} {it}"))
        .collect();
    format!("{} passed{others}", summary.passed)
}

fn outcome(record: &Record) -> String {
    let summary = &record.summary;
    let colour = match summary.outcome {
        Outcome::NonConformant => Colour::Red,
        Outcome::Conformant if summary.narrowed.is_empty() => Colour::Green,
        _ => Colour::Yellow,
    };
    let outcome = paint(summary.outcome, colour);
    format!("Outcome: {outcome}{}", qualifiers(record))
}

/// What must follow a run's outcome wherever it is shown.
pub(crate) fn qualifiers(Record { summary, run, .. }: &Record) -> String {
    let mut line = String::new();
    if !summary.narrowed.is_empty() {
        line += &format!(", narrowed ({})", summary.narrowed.join(", "));
    }
    if run.incomplete {
        line += ", interrupted";
    }
    if run.sandbox {
        line += ", on a sandbox";
    }
    line
}

fn scope(record: &Record) -> String {
    format!(
        "A pass covers these checks and is not an audit. Specifications: {}.",
        counterfoil_report::specifications(record)
    )
}
