//! `counterfoil verify`: re-check records against the chain.

use std::path::PathBuf;

use counterfoil_record::{Outcome, Record};
use counterfoil_report::conformant_to;
use counterfoil_verify::{Basis, Chain, Conclusion, Verification, Via};

use crate::exit::Exit;
use crate::terminal::{self, paint, plain};
use crate::verifying::{VerifyArgs, records_in};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Records, or folders to search for them
    #[arg(value_name = "RECORD|DIR", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    verify: VerifyArgs,
    /// Print one JSON object a line, for each record
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let records = records_in(&args.paths)?;
    let several = records.len() > 1;
    let mut results = Vec::new();
    let show = |verification: Verification| {
        results.push((verification.result(), verification.conformant()));
        match (args.json, several) {
            (true, _) => terminal::print_json_line(&verification.report()),
            (false, true) => print_brief(&verification),
            (false, false) => print_full(&verification),
        }
    };
    let exit = args.verify.verify_each(records, show).await?;
    if several && !args.json {
        let count = |wanted| {
            results
                .iter()
                .filter(|(result, _)| *result == wanted)
                .count()
        };
        terminal::print(format!(
            "\n{} records: {} verified ({} conformant), {} refuted, {} inconclusive",
            results.len(),
            count(Conclusion::Verified),
            results.iter().filter(|(_, conformant)| *conformant).count(),
            count(Conclusion::Refuted),
            count(Conclusion::Inconclusive),
        ));
    }
    Ok(exit)
}

/// Every claim, then the result, so that the result is what stays on the screen.
pub(crate) fn print_full(verification: &Verification) {
    let line = |label: &str, text: &str| terminal::print(format!("{label:<12}{}", plain(text)));
    line("Record", &verification.path().to_string_lossy());
    if let Some(record) = verification.record() {
        let run = &record.run;
        let place = if run.sandbox {
            "a sandbox"
        } else {
            &run.network
        };
        line(
            "Run",
            &format!("{} on {place}, against {}", run.suite_name(), run.target),
        );
        terminal::print("");
        for claim in verification.claims() {
            let status = paint(format!("{:<5}", claim.status), claim.status.into());
            let doubt = if claim.basis == Basis::Chain && !claim.confirmed {
                "unconfirmed: "
            } else {
                ""
            };
            let (check, basis, detail) = (&claim.check, claim.basis, plain(&claim.detail));
            terminal::print(format!("  {status} {check:<8} {basis:<9}  {doubt}{detail}"));
        }
        terminal::print("");
        line("Signer", &verification.signer().to_string());
        line("Chain", &chain(verification.chain(), record));
    }
    for path in verification.missing() {
        line("Not found", &path.to_string_lossy());
    }
    for note in verification.notes() {
        line("Note", note);
    }
    terminal::print(format!("{:<12}{}", "Authentic", result(verification, 0)));
    print_problems(verification);
    if verification.record().is_some() {
        line("Conformant", &conformance(verification));
    }
    if let newer @ [_, ..] = verification.not_covered() {
        line("Not covered", &newer.join(", "));
    }
    if let Some(caveats) = caveats(verification) {
        terminal::print(format!("\n{}", caveats.join("\n")));
    }
}

/// What even a verified record does not show.
pub(crate) fn caveats(verification: &Verification) -> Option<Vec<&'static str>> {
    let mut caveats = match verification.verified()?.signer().is_trusted() {
        true => vec!["Witnessed claims rest on the signer whom you named."],
        false => vec![
            "Witnessed claims rest on a signer you have not named, who could have invented them.",
            "The chain shows what was paid, not what the target answered.",
        ],
    };
    caveats.push("A pass covers the listed checks. It is not an audit.");
    Some(caveats)
}

fn print_brief(verification: &Verification) {
    let mut facts = Vec::new();
    if let Some(record) = verification.record() {
        facts.push(format!("conformant: {}", conformance(verification)));
        facts.extend(record.run.sandbox.then(|| "sandbox".to_owned()));
        facts.push(format!("chain: {}", verification.chain()));
        facts.push(verification.signer().to_string());
    }
    let path = plain(&verification.path().to_string_lossy());
    terminal::print(format!(
        "{} {path}  {}",
        result(verification, 12),
        plain(&facts.join("; "))
    ));
    print_problems(verification);
}

fn print_problems(verification: &Verification) {
    for problem in verification.problems() {
        terminal::print(format!(
            "{:12} {}: {}",
            "",
            problem.step,
            plain(&problem.detail)
        ));
    }
}

fn result(verification: &Verification, width: usize) -> String {
    let result = verification.result();
    paint(format!("{result:<width$}"), result.into())
}

pub(crate) fn conformance(verification: &Verification) -> String {
    let Some(verified) = verification.verified() else {
        return "not shown, since the record is not verified".to_owned();
    };
    let summary = &verified.record().summary;
    let answer = match (conformant_to(verification), summary.outcome) {
        (Some(words), _) => format!("yes, {words}"),
        (None, Outcome::NonConformant) => "no".to_owned(),
        (None, Outcome::Conformant | Outcome::NoVerdict) => "not shown".to_owned(),
    };
    let counts = [
        (summary.passed, "passed"),
        (summary.failed, "failed"),
        (summary.warned, "warned"),
        (summary.errored, "errored"),
        (summary.skipped, "skipped"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let mut parts: Vec<_> = counts
        .map(|(count, word)| format!("{count} {word}"))
        .collect();
    parts.extend(
        verified
            .record()
            .run
            .incomplete
            .then(|| "incomplete".to_owned()),
    );
    if !summary.narrowed.is_empty() {
        parts.push(format!("narrowed: {}", summary.narrowed.join(", ")));
    }
    format!("{answer} ({})", parts.join(", "))
}

pub(crate) fn chain(chain: Chain, record: &Record) -> String {
    let source = match chain.via() {
        Some(Via::Rpc) => "read live",
        Some(Via::Seal) => "read from the seal",
        None => return chain.to_string(),
    };
    let range = record
        .run
        .ledgers
        .iter()
        .map(|it| format!("ledgers {} to {}", it.first, it.last));
    format!("{chain}; {} {source}", range.collect::<String>())
}
