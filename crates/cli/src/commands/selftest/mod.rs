//! `counterfoil selftest`: show that every check can pass and can fail.

mod matrix;
mod trials;

use std::num::NonZeroUsize;

use anyhow::Context;
use clap::ValueEnum as _;
use counterfoil_checks::{Check, catalogue, find};
use counterfoil_record::Status;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use self::matrix::{Cell, Row};
use crate::exit::Exit;
use crate::local::LocalRail;
use crate::terminal::{self, Colour, paint, plain};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Test only these checks
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Test on these rails [default: each whose chain is installed]
    #[arg(long, value_name = "RAIL,...", value_delimiter = ',')]
    rail: Vec<LocalRail>,
    /// How many sandboxes to run at once
    #[arg(long, value_name = "N", default_value = "8")]
    jobs: NonZeroUsize,
    /// Print the matrix as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let checks = chosen(&args.only)?;
    let (rails, untried) = rails(args.rail).await;
    let trials: Vec<_> = rails
        .iter()
        .flat_map(|it| trials::of(&checks, *it))
        .collect();
    anyhow::ensure!(
        !trials.is_empty(),
        "none of those checks runs on those rails"
    );
    let (count, spinner) = (trials.len(), terminal::spinner());
    let outcomes: Vec<_> = stream::iter(trials)
        .map(|trial| async { tokio::spawn(trial.run()).await? })
        .buffer_unordered(args.jobs.get())
        .enumerate()
        .map(|(done, outcome)| {
            spinner.set_message(format!("{} of {count} runs", done + 1));
            outcome
        })
        .try_collect()
        .await?;
    spinner.finish_and_clear();

    let mut outcomes = outcomes;
    outcomes.sort_by_key(|it| (it.trial.rail, it.trial.fixture.clone()));
    let mut rows: Vec<_> = checks
        .iter()
        .map(|it| Row::of(it, &outcomes, &rails))
        .collect();
    rows.retain(|it| !it.correct.is_empty() || !it.problems.is_empty());
    let sound = rows.iter().filter(|row| row.problems.is_empty()).count();
    if args.json {
        terminal::print_json(
            &json!({"sound": sound == rows.len(), "runs": count, "checks": rows, "rails": rails, "untried": untried}),
        );
    } else {
        terminal::print(format!("{:<9}{:<9}Broken", "Check", "Correct"));
        rows.iter().for_each(print_row);
        terminal::print(format!(
            "\n{sound} of {} checks pass on the correct fixtures and catch their broken ones, \
             in {count} runs.",
            rows.len()
        ));
        untried.iter().for_each(terminal::print);
    }
    Ok(match sound == rows.len() {
        true => Exit::Success,
        false => Exit::Failure,
    })
}

/// The rails to test on, and why each other was left out.
async fn rails(mut named: Vec<LocalRail>) -> (Vec<LocalRail>, Vec<String>) {
    let mut untried = Vec::new();
    if named.is_empty() {
        for &rail in LocalRail::value_variants() {
            match LocalRail::start_chains(&[rail]).await {
                Ok(_) => named.push(rail),
                Err(error) => {
                    untried.push(format!("{} was not tried: {error}", rail.rail().name()))
                }
            }
        }
    }
    named.sort();
    named.dedup();
    untried.dedup();
    (named, untried)
}

fn chosen(only: &[String]) -> anyhow::Result<Vec<&'static Check>> {
    if only.is_empty() {
        return Ok(catalogue().to_vec());
    }
    let named = only.iter().map(|id| {
        find(id.trim()).with_context(|| format!("{id:?} is not a check; see `counterfoil checks`"))
    });
    named.collect()
}

fn print_row(row: &Row) {
    let statuses = || row.correct.iter().map(|it| it.status);
    let worst = statuses().find(|it| !matches!(it, Status::Pass | Status::Skip));
    let correct = worst.or(statuses().find(|it| *it == Status::Pass));
    let cell = |it: &Cell| format!("{} {}", it.status, it.name());
    let broken: Vec<_> = row.broken.iter().map(cell).collect();
    terminal::print(format!(
        "{:<9}{:<9}{}",
        row.id,
        correct.unwrap_or(Status::Skip),
        broken.join(&format!("\n{:18}", ""))
    ));
    for problem in &row.problems {
        let problem = format!("  unsound: {}", plain(problem));
        terminal::print(paint(problem, Colour::Red));
    }
}
