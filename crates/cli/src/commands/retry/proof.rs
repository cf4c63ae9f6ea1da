//! `counterfoil retry proof`: the battery with payments that really settle.

use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, ensure};
use counterfoil_retry::{Chain, Client, Evm, OwnSandbox, Stellar};
use counterfoil_sandbox::{Config, Sandbox};
use futures::FutureExt;
use tempfile::NamedTempFile;

use super::DEFAULT_CLIENT_TIMEOUT;
use super::run::{self, Session};
use super::selftest::REFERENCE_TIMEOUT;
use crate::commands::seal;
use crate::exit::Exit;

/// Time for a few ledgers to close, on a network that closes one every five seconds.
const NETWORK_CLIENT_TIMEOUT: Duration = Duration::from_secs(20);

/// What a throwaway account starts with, in whole XLM and in whole USDC.
const ALLOWANCE: i64 = 1000;
const BASE_UNITS: i128 = 10_000_000;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Where payments settle: a new sandbox, or `anvil` from PATH
    #[arg(long, value_enum, default_value_t = ChainName::Stellar)]
    chain: ChainName,
    /// Settle on this Stellar testnet or sandbox RPC instead. Unless it closes ledgers at once,
    /// the client timeout defaults to 20
    #[arg(long, value_name = "URL")]
    rpc_url: Option<String>,
    /// The port of the sandbox or of anvil; 0 picks a free one
    #[arg(long, default_value_t = 0, conflicts_with = "rpc_url")]
    port: u16,
    #[command(flatten)]
    run: run::Args,
    /// The command that makes one purchase [default: the built-in safe and naive clients]
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ChainName {
    Stellar,
    Evm,
}

pub(super) async fn run(args: Args) -> anyhow::Result<Exit> {
    ensure!(
        args.chain == ChainName::Stellar || args.rpc_url.is_none(),
        "--rpc-url names a Stellar RPC; --chain evm always starts its own anvil"
    );
    let built_in = args.command.is_empty();
    let (client, mut timeout) = match built_in {
        true => (Client::Safe, REFERENCE_TIMEOUT),
        false => (Client::Command(args.command), DEFAULT_CLIENT_TIMEOUT),
    };
    let session = Session::begin(args.run, client)?;
    let chain = match (args.chain, args.rpc_url) {
        (ChainName::Evm, _) => Chain::Evm(session.prepare(Evm::start(args.port)).await?),
        (ChainName::Stellar, None) => return on_own_sandbox(&session, args.port, timeout).await,
        (ChainName::Stellar, Some(url)) => {
            let chain = session.prepare(Stellar::connect(&url, None)).await?;
            if !built_in && !chain.settles_at_once() {
                timeout = NETWORK_CLIENT_TIMEOUT;
            }
            Chain::Stellar(chain)
        }
    };
    session.finish(session.drive(&chain, timeout).await, None)
}

/// The sandbox ends with the command, so the record is sealed first.
async fn on_own_sandbox(session: &Session, port: u16, timeout: Duration) -> anyhow::Result<Exit> {
    let config = Config {
        port,
        ..Config::default()
    };
    let sandbox = Sandbox::start(config).await?;
    let mut ca_file = NamedTempFile::with_suffix(".pem")?;
    ca_file.write_all(sandbox.ca_pem().as_bytes())?;
    let funder = sandbox.clone();
    let own = OwnSandbox {
        rpc_tls_url: sandbox.rpc_tls_url().to_owned(),
        ca_file: ca_file.path().to_string_lossy().into_owned(),
        fund: Box::new(move |address| fund(funder.clone(), address).boxed()),
    };
    let chain = Stellar::connect(sandbox.rpc_url(), Some(own)).await?;
    let record = session.drive(&Chain::Stellar(chain.into()), timeout).await;

    let sealed = seal::of_own_sandbox(&sandbox, &record.run, &session.path).await;
    let exit = session.finish(record, sealed.is_ok().then(|| sandbox.validator()))?;
    sealed.context("the record was written, but could not be sealed")?;
    Ok(exit)
}

async fn fund(sandbox: Sandbox, address: String) -> Result<(), String> {
    let usdc = i128::from(ALLOWANCE) * BASE_UNITS;
    let funded = async {
        sandbox.create_account(&address, ALLOWANCE).await?;
        sandbox.set_balance(&address, sandbox.usdc(), usdc).await
    };
    funded.await.map_err(|error| error.to_string())
}
