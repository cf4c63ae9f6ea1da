//! `counterfoil retry selftest`: the instrument must clear what is right and catch what is wrong.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use counterfoil_retry::controls::{self, Checker, Said};
use counterfoil_retry::{Battery, Chain, Client, Overall, Scorecard, Signal};
use serde_json::json;

use super::run::{SAFE_CLIENT, blank_record, judged_run};
use super::{DEFAULT_JOBS, DEFAULT_TIME_LIMIT, DEFAULT_VARIABLE, scorecard};
use crate::exit::Exit;
use crate::files;
use crate::runs::Finished;
use crate::terminal::{print, print_json};

/// The built-in clients' results do not depend on their timeout, so it can be short.
pub(super) const REFERENCE_TIMEOUT: Duration = Duration::from_millis(400);

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn reference_battery() -> Battery {
    Battery {
        facilitator_env: DEFAULT_VARIABLE.to_owned(),
        client_timeout: REFERENCE_TIMEOUT,
        time_limit: DEFAULT_TIME_LIMIT,
        jobs: DEFAULT_JOBS,
        stop: Signal::default(),
    }
}

/// Runs a built-in client, judges it on the `only` checks, and writes its record to `path`.
pub(crate) async fn run_fixture(
    name: &str,
    only: Vec<String>,
    path: PathBuf,
) -> anyhow::Result<Finished> {
    let client = Client::fixture(name).with_context(|| format!("no client is named {name}"))?;
    let mut record = blank_record(name);
    record.run.options.only = only;
    let record = judged_run(&reference_battery(), &client, &Chain::None, record).await;
    files::create(&path, &record.to_bytes())?;
    Ok(Finished { record, path })
}

pub(super) async fn run(args: Args) -> anyhow::Result<Exit> {
    let battery = reference_battery();
    let mut record = blank_record(SAFE_CLIENT);
    battery.run(&Client::Safe, &Chain::None, &mut record).await;
    let retry = record.retry.as_ref().expect("the battery has run");
    let card = Scorecard::of(retry);
    // A mode passes only where the naive client was counted rightly, so this covers both clients.
    let mut valid = card.overall == Overall::Pass;

    let mut checkers = Vec::new();
    for (name, checker, should_pass) in [
        ("the safe client's checker", Checker::Reference, true),
        (
            "always \"settled\"",
            Checker::Constant(Said::Settled),
            false,
        ),
        (
            "always \"not settled\"",
            Checker::Constant(Said::NotSettled),
            false,
        ),
    ] {
        let controls = controls::run(&battery, &checker).await?;
        let mut counted = controls.iter().filter(|it| should_pass || it.is_required());
        let passed = counted.all(|control| control.passed);
        valid &= passed == should_pass;
        checkers.push((name, passed));
    }

    if args.json {
        let mut result = json!(card.result_file(&record.tool, &record.run, &[], DEFAULT_VARIABLE));
        let row = |(checker, passed)| json!({"checker": checker, "passed": passed});
        result["reconcile_controls"] = checkers.into_iter().map(row).collect();
        result["instrument_valid"] = valid.into();
        print_json(&result);
    } else {
        scorecard::show_control(retry);
        scorecard::show(&card, retry, SAFE_CLIENT, DEFAULT_VARIABLE);
        print("\nreconcile controls");
        for (name, passed) in checkers {
            let outcome = if passed { "cleared" } else { "caught" };
            print(format!("  {name:<29} {outcome}"));
        }
        print(format!("\ninstrument valid: {valid}"));
    }
    Ok(if valid { Exit::Success } else { Exit::Failure })
}
