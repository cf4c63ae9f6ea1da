//! `counterfoil verify`: re-check records against the chain.

use std::path::{Path, PathBuf};

use counterfoil_report::{ExplainedCheck, Explanation, conformance};
use counterfoil_verify::{Conclusion, Verification};

use crate::exit::Exit;
use crate::terminal::{self, Colour, paint, plain};
use crate::verifying::{VerifyArgs, records_in};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Records, zip files of them, or folders to search for them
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

/// The summary, every check, and the result again, so that it is what stays on the screen.
pub(crate) fn print_full(verification: &Verification) {
    let explanation = Explanation::of(verification);
    let line = |label: &str, text: &str| terminal::print(format!("{label:<12}{text}"));
    let path = |path: &Path| plain(&path.to_string_lossy());
    for (label, fact) in &explanation.facts {
        line(label, fact);
    }
    line("Record", &path(verification.path()));
    for missing in verification.missing() {
        line("Not found", &path(missing));
    }
    if !explanation.checks.is_empty() {
        terminal::print("");
    }
    explanation.checks.iter().for_each(print_check);

    let colour = match explanation.tone {
        "good" => Colour::Green,
        "bad" => Colour::Red,
        _ => Colour::Yellow,
    };
    terminal::print(format!("\n{}", paint(&explanation.headline, colour)));
    for problem in &explanation.problems {
        terminal::print(format!("  {problem}"));
    }
    match explanation.caveats.as_slice() {
        [] => terminal::print(explanation.meaning),
        caveats => terminal::print(caveats.join("\n")),
    }
}

fn print_check(check: &ExplainedCheck) {
    let verdict = match check.unconfirmed {
        true => paint(format!("unconfirmed {}", check.status), Colour::Yellow),
        false => paint(format!("{:<5}", check.status), check.status.into()),
    };
    terminal::print(format!("  {verdict} {:<8} {}", check.id, check.name));
    for (basis, claim) in &check.grounds {
        terminal::print(format!(
            "        {} {claim}",
            paint(format!("{:<14}", format!("{basis}:")), Colour::Dim)
        ));
    }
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
