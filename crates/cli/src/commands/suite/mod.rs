//! `counterfoil test`, `facilitator`, `mpp-charge` and `mpp-channel`: test one service.

pub(crate) mod dry_run;
pub(super) mod flags;
mod next_steps;
pub(crate) mod results;

use std::path::PathBuf;

use counterfoil_record::Suite;
use counterfoil_runner::{Config, Progress};

use self::flags::Shared;
use crate::environment::variable;
use crate::exit::Exit;
use crate::runs::{Finished, Report, execute, interruption, networks, why_unpaid};
use crate::terminal::{self, plain};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Test an x402 seller, paying with STELLAR_PRIVATE_KEY, EVM_PRIVATE_KEY or SVM_PRIVATE_KEY
    Test(flags::X402),
    /// Test an x402 facilitator, paying with STELLAR_PRIVATE_KEY, EVM_PRIVATE_KEY or SVM_PRIVATE_KEY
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
        Ok(config) => on_each_network(config, flags).await,
        Err(error) => Err(error),
    };
    outcome.inspect_err(|error| {
        if flags.json {
            terminal::print_json(&Report::preflight(error));
        }
    })
}

async fn on_each_network(config: Config, flags: &Shared) -> anyhow::Result<Exit> {
    let runs = match flags.network {
        Some(_) => vec![config],
        None => networks::each(config, flags.rpc_url.as_deref().map(str::trim), variable).await?,
    };
    if flags.dry_run {
        return dry_run::run(runs, flags.json).await;
    }
    let (is_alone, mut reports) = (runs.len() == 1, Vec::new());
    let mut least = Exit::Success;
    for config in runs {
        let out = flags.out.as_ref().map(|first| match reports.is_empty() {
            true => first.clone(),
            false => networks::beside(first, &config.network),
        });
        if !is_alone && !flags.json {
            terminal::print(format!(
                "{}On {}:",
                if reports.is_empty() { "" } else { "\n" },
                config.network
            ));
        }
        let (report, unpaid) = test(config, out, flags).await?;
        if let Some(why) = unpaid.filter(|_| flags.require_pass) {
            terminal::note(format!("error: {}", plain(&why)));
            least = Exit::NoVerdict;
        }
        let was_interrupted = report.incomplete;
        reports.push(report);
        if was_interrupted {
            break;
        }
    }
    let report = Report::of_all(reports);
    if flags.json {
        terminal::print_json(&report);
    }
    Ok(report.exit(flags.strict).max(least))
}

/// The result on one network, and why the run did not pay, if it did not.
async fn test(
    config: Config,
    out: Option<PathBuf>,
    flags: &Shared,
) -> anyhow::Result<(Report, Option<String>)> {
    let rpc_url = config.rpc_url.clone();
    let finished = with_progress(config, out).await?;
    let report = Report::of(&finished);
    let next = next_steps::after(&finished, rpc_url.as_deref()).await;
    if flags.json {
        terminal::note(next);
    } else {
        results::print(&finished.record, &report);
        terminal::print(format!("\n{next}"));
    }
    Ok((report, why_unpaid(&finished.record)))
}

async fn with_progress(config: Config, out: Option<PathBuf>) -> anyhow::Result<Finished> {
    let spinner = terminal::spinner();
    let show = |progress: Progress<'_>| match progress {
        Progress::Stage(stage) => spinner.set_message(plain(stage)),
        Progress::Verdict(it) => {
            spinner.set_prefix(format!("{} {}; ", it.status, it.id));
        }
        _ => {}
    };
    let finished = execute(config, out, show, interruption()?).await;
    spinner.finish_and_clear();
    finished
}
