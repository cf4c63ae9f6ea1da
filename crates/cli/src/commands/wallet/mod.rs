//! `counterfoil wallet`: throwaway keys, test funds and channels, on a test network or a local chain.

mod create;
mod dotenv;
mod fund;
mod open_channel;
mod other_rails;
pub(crate) mod status;
mod sweep;

use anyhow::{anyhow, bail};
use counterfoil_checks::rail::Rail;
use counterfoil_network::{Fault, Rpc, RpcError, TESTNET_RPC_URL};
use counterfoil_runner::wallet::{FAUCET_URL, Wallet, WalletError};
use counterfoil_wire::stellar::{Keypair, Network, from_decimal};
use serde::Serialize;

use crate::environment::variable;
use crate::exit::Exit;
use crate::runs::settings;
use crate::terminal;

const COMMITMENT_SECRET: &str = "COMMITMENT_SECRET_HEX";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a new key, and print it or save it in .env
    Create(create::Args),
    /// Get test XLM, or a USDC trustline and test USDC
    Fund(fund::Args),
    /// Show the payers' addresses and balances
    Status(status::Args),
    /// Open a payment channel to test against, funded by the mpp-charge payer
    OpenChannel(open_channel::Args),
    /// Take back what a killed `counterfoil run` left in its throwaway accounts
    Sweep,
}

#[derive(clap::Args)]
struct Shared {
    /// A test network, which a local chain answers to as well [default: stellar:testnet]
    #[arg(long, global = true, value_name = "CAIP2", value_parser = test_network)]
    network: Option<Rail>,
    /// The RPC [default: COUNTERFOIL_RPC_URL, WASIT_RPC_URL, EVM_RPC_URL or SVM_RPC_URL; else the network's public one]
    #[arg(long, global = true, value_name = "URL")]
    rpc_url: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

/// A role that has an account. The channel role has only a signing key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Payer {
    /// The payer in STELLAR_PRIVATE_KEY
    X402,
    /// The payer and channel funder in MPP_PAYER_SECRET
    MppCharge,
    /// The account that your service is paid at, in PAY_TO_SECRET
    Seller,
}

/// Exits 1 if an operation was tried and failed, and 2 if it was not set up to be tried.
pub(crate) async fn run(Args { action, shared }: Args) -> anyhow::Result<Exit> {
    let outcome = match action {
        Action::Create(args) => create::run(args, &shared).await,
        Action::Fund(args) => fund::run(args, &shared).await,
        Action::Status(args) => status::run(args, &shared).await,
        _ if !shared.is_stellar() => {
            bail!("channels and throwaway accounts exist on Stellar only; leave --network out")
        }
        Action::OpenChannel(args) => open_channel::run(args, &shared).await,
        Action::Sweep => sweep::run(&shared).await,
    };
    match outcome {
        Err(error) if error.is::<WalletError>() => {
            terminal::note(format!("error: {error:#}"));
            Ok(Exit::Failure)
        }
        other => other,
    }
}

impl Shared {
    fn rail(&self) -> Rail {
        self.network.unwrap_or(Rail::Stellar(Network::Testnet))
    }

    fn is_stellar(&self) -> bool {
        self.rail().stellar().is_some()
    }

    fn rpc(&self) -> Result<Rpc, RpcError> {
        let given = self.rpc_url.clone().or_else(|| settings::rpc_url(variable));
        Rpc::new(given.as_deref().map_or(TESTNET_RPC_URL, str::trim))
    }

    async fn connect(&self) -> anyhow::Result<Wallet> {
        Wallet::connect(self.rpc()?)
            .await
            .map_err(|error| match error.fault {
                Fault::WrongNetwork { .. } => error.into(),
                _ => WalletError::from(error).into(),
            })
    }
}

impl Payer {
    pub(crate) const ALL: [Self; 2] = [Self::X402, Self::MppCharge];

    /// The value of `--role`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::X402 => "x402",
            Self::MppCharge => "mpp-charge",
            Self::Seller => "seller",
        }
    }

    /// The variable that holds the key.
    pub(crate) fn variable(self) -> &'static str {
        match self {
            Self::X402 => "STELLAR_PRIVATE_KEY",
            Self::MppCharge => "MPP_PAYER_SECRET",
            Self::Seller => "PAY_TO_SECRET",
        }
    }

    fn key(self) -> anyhow::Result<Keypair> {
        account_key(self.variable())?.ok_or_else(|| unset(self.variable(), self.name()))
    }
}

fn account_key(name: &'static str) -> anyhow::Result<Option<Keypair>> {
    settings::account_key(name, variable)
}

fn unset(name: &str, role: &str) -> anyhow::Error {
    anyhow!("{name} is not set; run `counterfoil wallet create --role {role} --save`")
}

fn test_network(text: &str) -> Result<Rail, String> {
    let names = Rail::TEST_NETWORKS.map(Rail::caip2).join(", ");
    let rail = Rail::of(text).filter(|it| it.is_test());
    rail.ok_or_else(|| format!("the wallet works only on {names} and on a sandbox"))
}

/// Reads whole tokens as stroops.
fn stroops(text: &str) -> Result<i64, String> {
    let units = from_decimal(text.trim()).map_err(|error| error.to_string())?;
    match i64::try_from(units) {
        Ok(0) => Err("must be more than zero".into()),
        Ok(stroops) => Ok(stroops),
        Err(_) => Err("more than an account can hold".into()),
    }
}

/// Makes a payer and saves it in `.env`, unless there is one, then gets it what test funds it can.
/// Returns what the user should know.
pub(crate) async fn set_up(payer: Payer, rpc_url: Option<String>) -> anyhow::Result<String> {
    let key = match account_key(payer.variable())? {
        Some(_) => return Ok(format!("{} is set already, and is kept.", payer.variable())),
        None => {
            let (key, settings) = create::generate(Some(payer));
            dotenv::save(&settings)?;
            key
        }
    };
    let wallet = Shared {
        network: None,
        rpc_url,
        json: false,
    }
    .connect()
    .await?;
    wallet.trust_usdc(&key).await?;
    let distributor = account_key(fund::DISTRIBUTOR_SECRET)?;
    let source = wallet
        .fund_usdc(
            &key,
            stroops(fund::AMOUNT).map_err(anyhow::Error::msg)?,
            distributor.as_ref(),
        )
        .await?;
    let made = format!(
        "Saved a new payer in .env as {}: {}.",
        payer.variable(),
        key.address()
    );
    Ok(match source {
        Some(_) => format!("{made} It has {} test USDC.", fund::AMOUNT),
        None => format!("{made} Get it test USDC at {FAUCET_URL}."),
    })
}
