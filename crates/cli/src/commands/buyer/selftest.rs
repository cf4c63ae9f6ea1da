//! `counterfoil buyer selftest`: the checks must clear a careful buyer and catch each careless one.

use std::future::pending;
use std::path::PathBuf;

use anyhow::Context;
use counterfoil_buyer::{Chain, Client, Flaw, Network};
use counterfoil_checks::{Check, Level, catalogue, id};
use counterfoil_record::{CheckResult, SkipKind, Status};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::json;

use super::{TestArgs, Tested, session};
use crate::exit::Exit;
use crate::terminal::{self, Colour, paint, plain};

const CAREFUL: &str = "buyer";

/// A name, and the flags that select it.
type Rail = (&'static str, &'static str);
const X402: Rail = ("x402", "--protocol=x402");
const MPP: Rail = ("mpp", "--protocol=mpp");
const EVM: Rail = ("evm", "--network=eip155:84532");
const SOLANA: Rail = (
    "solana",
    "--network=solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1",
);

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the matrix as JSON
    #[arg(long)]
    json: bool,
}

/// How one check did on one rail.
#[derive(Serialize)]
struct Row {
    id: &'static str,
    rail: &'static str,
    careful: Status,
    fixture: &'static str,
    careless: Status,
    problems: Vec<String>,
}

/// Runs a built-in buyer for `counterfoil selftest`, which needs no other program. So BUY-19,
/// the one check that Stellar cannot show, runs on no chain.
pub(crate) async fn run_fixture(
    name: &str,
    only: Vec<String>,
    out: PathBuf,
) -> anyhow::Result<Tested> {
    match only.iter().all(|it| *it == id::BUY_19) {
        true => fixture(name, EVM, Chain::none(Network::LOCAL_EVM), &only, out).await,
        false => {
            fixture(
                name,
                X402,
                Chain::start(Network::Stellar).await?,
                &only,
                out,
            )
            .await
        }
    }
}

pub(super) async fn run(args: Args) -> anyhow::Result<Exit> {
    let (mut rows, mut untried, spinner) = (Vec::new(), Vec::new(), terminal::spinner());
    for (rail, network) in [
        (X402, Network::Stellar),
        (MPP, Network::Stellar),
        (EVM, Network::LOCAL_EVM),
        (SOLANA, Network::Solana),
    ] {
        spinner.set_message(rail.0);
        match Chain::start(network).await {
            // The engines of the local chains are optional.
            Err(counterfoil_buyer::Error::Localnet(error)) => {
                untried.push(format!("{} was not tried: {error}", rail.0))
            }
            chain => rows.extend(matrix(rail, chain?).await?),
        }
    }
    spinner.finish_and_clear();

    let sound = rows.iter().filter(|it| it.problems.is_empty()).count();
    if args.json {
        terminal::print_json(
            &json!({"sound": sound == rows.len(), "checks": rows, "untried": untried}),
        );
    } else {
        terminal::print("Check   Rail    Careful  Careless");
        for Row {
            id,
            rail,
            careful,
            fixture,
            careless,
            problems,
        } in &rows
        {
            terminal::print(format!("{id:<8}{rail:<8}{careful:<9}{careless} {fixture}"));
            for problem in problems {
                terminal::print(paint(format!("  unsound: {}", plain(problem)), Colour::Red));
            }
        }
        terminal::print(format!(
            "\n{sound} of {} pass the careful buyer and catch the careless one.",
            rows.len()
        ));
        untried.iter().for_each(terminal::print);
    }
    Ok(if sound == rows.len() {
        Exit::Success
    } else {
        Exit::Failure
    })
}

async fn matrix(rail: Rail, chain: Chain) -> anyhow::Result<Vec<Row>> {
    let folder = tempfile::tempdir()?;
    let careful = fixture(
        CAREFUL,
        rail,
        chain.clone(),
        &[],
        folder.path().join("careful.json"),
    )
    .await?;
    let row = async |(check, careful): (&'static Check, CheckResult)| {
        // A Stellar run reads every ledger since its chain began, so each gets its own.
        let chain = match rail {
            EVM | SOLANA => chain.clone(),
            _ => Chain::start(Network::Stellar).await?,
        };
        let (name, out) = (
            check.fixtures[0],
            folder.path().join(format!("{}.json", check.id)),
        );
        let mut run = fixture(name, rail, chain, &[check.id.to_string()], out).await?;
        let careless = run.finished.record.checks.remove(0);
        let caught = if check.level == Level::Should {
            Status::Warn
        } else {
            Status::Fail
        };
        let wrong = [(&careful, Status::Pass, CAREFUL), (&careless, caught, name)]
            .into_iter()
            .filter(|it| it.0.status != it.1);
        let problems = wrong
            .map(|(it, _, name)| format!("{} on {name}: {}", it.status, it.detail))
            .collect();
        anyhow::Ok(Row {
            id: check.id.as_str(),
            rail: rail.0,
            careful: careful.status,
            fixture: name,
            careless: careless.status,
            problems,
        })
    };
    let verdicts = catalogue()
        .iter()
        .filter_map(|check| Some((*check, careful.finished.record.check(&check.id)?.clone())));
    let applying = verdicts.filter(|it| it.1.skip_kind != Some(SkipKind::NotApplicable));
    stream::iter(applying)
        .map(row)
        .buffered(4)
        .try_collect()
        .await
}

async fn fixture(
    name: &str,
    rail: Rail,
    chain: Chain,
    only: &[String],
    out: PathBuf,
) -> anyhow::Result<Tested> {
    let flaw = (name != CAREFUL)
        .then(|| Flaw::of_fixture(name).with_context(|| format!("no buyer is named {name}")))
        .transpose()?;
    // The reference buyer's results do not depend on its timeout, so that can be short.
    let flags = [
        rail.1,
        "--budget=0.05",
        "--client-timeout=0.5",
        "--name",
        name,
        "built-in",
    ];
    let args = TestArgs {
        only: only.to_vec(),
        out: Some(out),
        ..TestArgs::parse(flags.map(str::to_owned))?
    };
    session::run(
        &args,
        Client::Reference(flaw),
        Some(chain),
        |_| {},
        pending(),
    )
    .await
}
