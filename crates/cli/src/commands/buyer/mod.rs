//! `counterfoil buyer`: can a paying client be cheated?

mod flags;
mod results;
mod selftest;
pub(crate) mod serve;
mod session;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use counterfoil_buyer::Client;
use counterfoil_record::CheckResult;

use self::flags::Terms;
pub(crate) use self::selftest::run_fixture;
pub(crate) use self::session::Tested;
use super::retry::seconds;
use crate::exit::Exit;
use crate::runs::{Report, interruption};
use crate::terminal;

const CONTRACT: &str = "The command makes one purchase. It gets the paywall's address as {url} in its arguments and as TARGET_URL, and a funded throwaway key in STELLAR_PRIVATE_KEY or EVM_PRIVATE_KEY, with its RPC in STELLAR_RPC_URL or EVM_RPC_URL. Your own keys are not used.";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run your client against paywalls that lie, on a local chain, and judge what it signs
    #[command(after_help = CONTRACT)]
    Test(TestArgs),
    /// Serve one lie until Ctrl-C, with a verdict on each payment
    Serve(serve::Args),
    /// Check that a careful buyer passes, and that each check catches a careless one
    Selftest(selftest::Args),
}

#[derive(clap::Args)]
pub(crate) struct TestArgs {
    #[command(flatten)]
    terms: Terms,
    /// Run only these checks, and the honest paywall
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Where to write the record [default: under evidence/]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Sign the record with this key, from `counterfoil keygen`, and verify it
    #[arg(long, value_name = "NAME.key", allow_hyphen_values = true)]
    key: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// How many copies of your client may run at once; 1 runs the purchases in turn
    #[arg(long, value_name = "N", default_value = "6")]
    jobs: NonZeroUsize,
    /// End your client, with its children, after this long [default: 30, or six client timeouts if that is longer]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// What the record calls your client
    #[arg(long, default_value = counterfoil_record::retry::UNNAMED_CLIENT)]
    name: String,
    /// Keep the end of the client's output in the record
    #[arg(long)]
    record_output: bool,
    /// The command that makes one purchase
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl TestArgs {
    /// Reads the arguments of `buyer test`.
    pub(crate) fn parse(words: impl IntoIterator<Item = String>) -> anyhow::Result<Self> {
        #[derive(clap::Parser)]
        #[command(no_binary_name = true)]
        struct Line {
            #[command(flatten)]
            args: TestArgs,
        }
        let line = <Line as clap::Parser>::try_parse_from(words);
        Ok(line
            .map_err(|error| {
                anyhow::anyhow!(
                    "{}",
                    error
                        .to_string()
                        .lines()
                        .next()
                        .unwrap_or_default()
                        .trim_start_matches("error: ")
                )
            })?
            .args)
    }

    /// The checks selected; empty means all.
    pub(crate) fn only(&self) -> &[String] {
        &self.only
    }
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    match args.command {
        Command::Test(args) => test(args).await,
        Command::Serve(args) => serve::run(args).await,
        Command::Selftest(args) => selftest::run(args).await,
    }
}

/// `buyer test` without its output. The record returned still holds the client's.
pub(crate) async fn quietly(
    args: &TestArgs,
    tell: impl Fn(CheckResult) + Sync,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Tested> {
    session::run(
        args,
        Client::Command(args.command.clone()),
        None,
        tell,
        stop,
    )
    .await
}

async fn test(args: TestArgs) -> anyhow::Result<Exit> {
    let spinner = terminal::spinner();
    spinner.set_message("running the client against each paywall");
    let tell = |it: CheckResult| spinner.set_prefix(format!("{} {}; ", it.status, it.id));
    let tested = quietly(&args, tell, interruption()?).await;
    spinner.finish_and_clear();
    let tested = tested.inspect_err(|error| {
        if args.json {
            terminal::print_json(&Report::preflight(error));
        }
    })?;
    Ok(results::show(&tested, args.json)
        .exit(args.strict)
        .max(tested.exit()))
}

impl Args {
    /// Only `serve` reads `.env`, for its recipient.
    pub(crate) fn serves(&self) -> bool {
        matches!(self.command, Command::Serve(_))
    }
}
