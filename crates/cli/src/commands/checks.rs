//! `counterfoil checks`: the catalogue.

use anyhow::Context;
use counterfoil_checks::{Check, Cost, Level, catalogue, find};
use counterfoil_record::Suite;
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::terminal::{print, print_json};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Explain this check, such as X402-06
    id: Option<String>,
    /// List one suite: x402, facilitator, mpp-charge, mpp-channel, retry or buyer
    #[arg(long, visible_alias = "suite", value_name = "SUITE", value_parser = suite)]
    protocol: Option<&'static str>,
    /// Print an array of checks as JSON
    #[arg(long)]
    json: bool,
    /// Print the whole catalogue as Markdown
    #[arg(long, conflicts_with_all = ["id", "protocol", "json"])]
    markdown: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut checks = catalogue().to_vec();
    if let Some(id) = &args.id {
        let unknown = || {
            format!(
                "there is no check {id:?}; `counterfoil checks --protocol SUITE` lists a suite's"
            )
        };
        checks = vec![find(id.trim()).with_context(unknown)?];
    }
    checks.retain(|check| {
        args.protocol
            .is_none_or(|it| check.suite_names().contains(&it))
    });
    if args.markdown {
        print(markdown().trim_end());
    } else if args.json {
        print_json(&checks.into_iter().map(to_json).collect::<Vec<_>>());
    } else if args.id.is_some() {
        checks.into_iter().for_each(explain);
    } else {
        for check in checks {
            let (level, cost) = (check.level.as_str(), check.cost.as_str());
            print(format!(
                "{:<9} {level:<8} {cost:<17} {}",
                check.id, check.name
            ));
        }
        print("\n`counterfoil checks ID` explains one.");
    }
    Ok(Exit::Success)
}

/// Everything about a check but its id and name, as labelled paragraphs.
pub(crate) fn facts(check: &Check) -> Vec<(&'static str, String)> {
    let suites = check.suite_names();
    let needs: Vec<_> = check.needs.iter().map(|it| it.id().as_str()).collect();
    let cost = match check.cost.prices() {
        0 => check.cost.as_str().to_owned(),
        most => format!("{} (at most {most} × the price)", check.cost.as_str()),
    };
    let mut facts = vec![
        ("Check", check.summary.to_owned()),
        (
            "Clause",
            format!("{} ({})", check.clause, check.level.as_str()),
        ),
        ("Fix", check.fix.to_owned()),
        ("Suite", suites.join(", ")),
        ("Cost", cost),
        ("Builds on", needs.join(", ")),
        ("Catches", check.fixtures.join(", ")),
        ("Revision", check.revision().to_string()),
    ];
    facts.retain(|(_, text)| !text.is_empty());
    facts
}

/// The catalogue as `docs/checks.md` has it.
pub(crate) fn markdown() -> String {
    let mut page = include_str!("checks.md").to_owned();
    for suite in suite_names() {
        page += &format!("\n## {suite}\n");
        let checks = catalogue().iter();
        for check in checks.filter(|it| it.suite_names()[0] == suite) {
            page += &format!("\n### {} {}\n\n", check.id, check.name);
            for (label, text) in facts(check) {
                page += &format!("- **{label}:** {}\n", text.replace('<', "&lt;"));
            }
        }
    }
    page
}

fn explain(check: &Check) {
    print(format!("{}  {}\n", check.id, check.name));
    for (label, text) in facts(check) {
        print(format!("{label:<11}{text}"));
    }
}

/// Wasit's fields, whose flags appear only when true, and ours.
fn to_json(check: &Check) -> Value {
    let mut entry = json!({
        "id": check.id, "name": check.name, "protocol": check.suite_names()[0],
        "suites": check.suite_names(),
        "specRef": check.clause, "level": check.level.as_str(), "summary": check.summary,
        "fix": check.fix, "revision": check.revision(), "since": check.since, "revisedIn": check.revised_in,
        "fixtures": check.fixtures,
        "needs": check.needs.iter().map(|it| it.id()).collect::<Vec<_>>(),
    });
    for (flag, set) in [
        ("negative", check.negative),
        ("destructive", matches!(check.cost, Cost::Destructive(_))),
        ("costsFunds", check.cost.prices() > 0),
        ("advisory", check.level == Level::Should),
    ] {
        if set {
            entry[flag] = json!(true);
        }
    }
    entry
}

fn suite_names() -> impl Iterator<Item = &'static str> {
    Suite::ALL.map(Suite::as_str).into_iter().chain(["buyer"])
}

fn suite(text: &str) -> Result<&'static str, &'static str> {
    suite_names()
        .find(|it| *it == text)
        .ok_or("expected x402, facilitator, mpp-charge, mpp-channel, retry or buyer")
}
