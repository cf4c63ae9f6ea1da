//! One module per command.

mod action;
pub(crate) mod attest;
pub(crate) mod buyer;
pub(crate) mod checks;
mod completions;
mod demo;
mod findings;
mod init;
mod keygen;
mod mcp;
mod pack;
mod page;
pub(crate) mod report;
pub(crate) mod retry;
pub(crate) mod run;
mod sandbox;
pub(crate) mod seal;
mod selftest;
mod settlement;
pub(crate) mod suite;
pub(crate) mod verify;
pub(crate) mod wallet;

use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// See it all on a local network, with no keys: pay, sign, seal, verify, and catch a forgery
    Demo(demo::Args),
    /// Find a service's paid routes with unpaid requests, and write counterfoil.toml
    Init(init::Args),
    /// Test every endpoint in counterfoil.toml, and write their records and one site
    Run(run::Args),
    #[command(flatten)]
    Suite(Box<suite::Command>),
    /// Test whether a paying client pays twice when an answer is lost
    Retry(retry::Args),
    /// Test whether a paying client can be cheated by a paywall that lies
    Buyer(buyer::Args),
    /// The same as `buyer serve`
    Serve(buyer::serve::Args),
    /// Make a key pair for signing records
    Keygen(keygen::Args),
    /// Judge a record again, then sign it
    Attest(attest::Args),
    /// Keep a run's ledgers beside its record, so that it verifies offline and for good
    Seal(seal::Args),
    /// Re-check records: signature, evidence, verdicts and the chain
    Verify(verify::Args),
    /// Put a record, its bundle and its seal in one zip file, to send to a reader
    Pack(pack::Args),
    /// Write the verifier as one HTML file, which checks records in a browser, offline
    Page(page::Args),
    /// Verify a record, then render it as a page, JUnit or a badge
    Report(report::Args),
    /// Count the defects in a folder of records, naming no service
    Findings(findings::Args),
    /// Show what one transaction transferred, from an RPC or a history archive
    Settlement(settlement::Args),
    /// Make and fund test keys, and open a channel to test against
    Wallet(wallet::Args),
    /// List the checks, or explain one
    Checks(checks::Args),
    /// Show that every check passes on a correct service and catches a broken one
    Selftest(selftest::Args),
    /// Run a local Stellar network, with correct and broken services to test
    Sandbox(sandbox::Args),
    /// Serve the tests and `verify` to an agent, over MCP on stdio
    Mcp(mcp::Args),
    /// Print a tab-completion script for a shell
    Completions(completions::Args),
    /// What action.yml runs
    #[command(hide = true)]
    Action,
}

impl Command {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Demo(args) => demo::run(args).await,
            Self::Init(args) => init::run(args).await,
            Self::Run(args) => run::run(args).await,
            Self::Suite(command) => suite::run(*command).await,
            Self::Checks(args) => checks::run(&args),
            Self::Selftest(args) => selftest::run(args).await,
            Self::Sandbox(args) => sandbox::run(args).await,
            Self::Retry(args) => retry::run(args).await,
            Self::Buyer(args) => buyer::run(args).await,
            Self::Serve(args) => buyer::serve::run(args).await,
            Self::Action => action::run().await,
            Self::Keygen(args) => keygen::run(args),
            Self::Pack(args) => pack::run(args),
            Self::Page(args) => page::run(&args),
            Self::Report(args) => report::run(args).await,
            Self::Findings(args) => findings::run(args).await,
            Self::Attest(args) => attest::run(args).await,
            Self::Seal(args) => seal::run(args).await,
            Self::Verify(args) => verify::run(args).await,
            Self::Settlement(args) => settlement::run(args).await,
            Self::Wallet(args) => wallet::run(args).await,
            Self::Mcp(args) => mcp::run(args).await,
            Self::Completions(args) => Ok(completions::run(&args)),
        }
    }

    /// Only commands that use keys read `.env`. `mcp` does so itself, once it is in its folder.
    pub(crate) fn reads_dotenv(&self) -> bool {
        match self {
            Self::Buyer(args) => args.serves(),
            Self::Init(_) | Self::Run(_) | Self::Suite(_) | Self::Wallet(_) | Self::Serve(_) => {
                true
            }
            _ => false,
        }
    }
}
