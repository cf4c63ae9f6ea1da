//! `counterfoil test`, `facilitator`, `mpp-charge` and `mpp-channel`: test one service.

pub(crate) mod dry_run;
pub(super) mod flags;
mod next_steps;
pub(crate) mod results;

use counterfoil_record::Suite;
use counterfoil_runner::{Config, Progress};

use self::flags::Shared;
use crate::exit::Exit;
use crate::runs::{Finished, Report, execute, interruption, why_unpaid};
use crate::terminal::{self, plain};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Test an x402 seller, paying with STELLAR_PRIVATE_KEY
    Test(flags::X402),
    /// Test an x402 facilitator, paying with STELLAR_PRIVATE_KEY
    Facilitator(flags::Facilitator),
    /// Test an MPP seller that charges for each request, paying with MPP_PAYER_SECRET
    MppCharge(flags::Seller),
    /// Test an MPP seller that takes vouchers on a channel, signing with COMMITMENT_SECRET_HEX
    MppChannel(flags::Channel),
}

impl Command {
    /// The flags that every suite has, and the run that all the flags ask for.
    pub(crate) fn settings(&self) -> (&Shared, anyhow::Result<Config>) {
        match self {
            Command::Test(it) => (&it.seller.shared, it.config()),
            Command::Facilitator(it) => (&it.shared, it.config()),
            Command::MppCharge(it) => (&it.shared, it.config(Suite::MppCharge)),
            Command::MppChannel(it) => (&it.seller.shared, it.config()),
        }
    }
}

pub(crate) async fn run(command: Command) -> anyhow::Result<Exit> {
    let (flags, config) = command.settings();
    let outcome = match config {
        Ok(config) if flags.dry_run => dry_run::run(config, flags.json).await,
        Ok(config) => test(config, flags).await,
        Err(error) => Err(error),
    };
    outcome.inspect_err(|error| {
        if flags.json {
            terminal::print_json(&Report::preflight(error));
        }
    })
}

async fn test(config: Config, flags: &Shared) -> anyhow::Result<Exit> {
    let rpc_url = config.rpc_url.clone();
    let finished = with_progress(config, flags).await?;
    let report = Report::of(&finished);
    if flags.json {
        terminal::print_json(&report);
    } else {
        results::print(&finished.record, &report);
    }
    let next = next_steps::after(&finished, rpc_url.as_deref()).await;
    match flags.json {
        true => terminal::note(next),
        false => terminal::print(format!("\n{next}")),
    }
    let unpaid = why_unpaid(&finished.record).filter(|_| flags.require_pass);
    let least = unpaid.map_or(Exit::Success, |why| {
        terminal::note(format!("error: {}", plain(&why)));
        Exit::NoVerdict
    });
    Ok(report.exit(flags.strict).max(least))
}

async fn with_progress(config: Config, flags: &Shared) -> anyhow::Result<Finished> {
    let spinner = terminal::spinner();
    let show = |progress: Progress<'_>| match progress {
        Progress::Stage(stage) => spinner.set_message(plain(stage)),
        Progress::Verdict(it) => {
            spinner.set_prefix(format!("{} {}; ", it.status, it.id));
        }
        _ => {}
    };
    let finished = execute(config, flags.out.clone(), show, interruption()?).await;
    spinner.finish_and_clear();
    finished
}
