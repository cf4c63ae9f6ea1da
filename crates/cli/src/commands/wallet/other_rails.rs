//! `wallet create`, `fund` and `status` on EVM chains and Solana, where only x402 is paid.

use anyhow::{Context, bail};
use counterfoil_checks::rail::Rail;
use counterfoil_network::evm::{EvmRpc, Tag};
use counterfoil_network::solana::SolanaRpc;
use counterfoil_network::{Fault, Rpc, RpcError};
use counterfoil_runner::wallet::{FAUCET_URL, WalletError};
use counterfoil_wire::stellar::DECIMALS;
use counterfoil_wire::{evm, solana};
use serde_json::{Value, json};

use super::dotenv::Setting;
use super::{Payer, Shared};
use crate::environment::variable;
use crate::exit::Exit;
use crate::runs::networks::public_rpc;
use crate::terminal::{note, print, print_json};

/// A role's account, on a chain that has answered to its name.
enum Account {
    Evm(EvmRpc, evm::Network, evm::Address),
    Solana(SolanaRpc, solana::Network, solana::Address),
}

/// What an account holds, in base units.
struct Holdings {
    /// ETH or SOL.
    fees: u128,
    /// `None` if it has no token account.
    usdc: Option<u128>,
}

/// A new key's address, and the variables that name it.
pub(super) fn generate(rail: Rail, role: Option<Payer>) -> anyhow::Result<(String, Vec<Setting>)> {
    let (address, secret) = match rail {
        Rail::Evm(_) => {
            let key = evm::Key::random();
            (key.address().to_string(), key.expose_secret())
        }
        _ => {
            let key = solana::Key::random();
            (key.address().to_string(), key.expose_secret())
        }
    };
    let (secret_name, address_name) = variables(rail, role)?;
    let mut settings = vec![Setting::secret(secret_name, secret)];
    settings.extend(address_name.map(|name| Setting::public(name, address.clone())));
    Ok((address, settings))
}

/// The address of the key that the variables hold for a role.
pub(super) fn address(rail: Rail, role: Payer) -> anyhow::Result<String> {
    let (name, _) = variables(rail, Some(role))?;
    let secret = variable(name).with_context(|| {
        format!(
            "{name} is not set; run `counterfoil wallet create --role {} --network {} --save`",
            role.name(),
            rail.caip2()
        )
    })?;
    Ok(match rail {
        Rail::Evm(_) => evm::Key::from_secret(&secret)
            .context(name)?
            .address()
            .to_string(),
        _ => solana::Key::from_secret(&secret)
            .context(name)?
            .address()
            .to_string(),
    })
}

/// Adds `stroops` of USDC and enough for fees on a local chain. On a public one, says where to get them.
pub(super) async fn top_up(address: &str, stroops: i64, shared: &Shared) -> anyhow::Result<bool> {
    let rail = shared.rail();
    let account = Account::connect(address, shared).await?;
    let units = stroops.unsigned_abs() / 10u64.pow(DECIMALS - rail.usdc_decimals());
    let funded = account.fund(units).await.map_err(WalletError::from)?;
    note(match funded {
        true => format!(
            "The local chain gave {address} {} USDC, and {} for fees.",
            decimal(units.into(), rail.usdc_decimals()),
            coin(rail).0
        ),
        false => format!(
            "Nothing was sent. Open {FAUCET_URL}, choose this network and paste\n  {address}\n\
             A payment needs no {0}, but the helper accounts of some checks do; get a little from the network's own faucet.",
            coin(rail).0
        ),
    });
    Ok(funded)
}

pub(super) async fn fund(role: Payer, stroops: i64, shared: &Shared) -> anyhow::Result<Exit> {
    let address = address(shared.rail(), role)?;
    let funded = top_up(&address, stroops, shared).await?;
    let status = show(role, &address, shared).await?;
    if shared.json {
        print_json(
            &json!({"role": role, "publicKey": address, "funded": funded, "status": status}),
        );
    }
    Ok(Exit::Success)
}

pub(super) async fn status(role: Payer, shared: &Shared) -> anyhow::Result<Exit> {
    let address = address(shared.rail(), role)?;
    // A key that could not be checked is no verdict, as on Stellar.
    let status = show(role, &address, shared)
        .await
        .map_err(|error| anyhow::anyhow!("{error:#}"))?;
    if shared.json {
        print_json(
            &json!([{"role": role, "configured": true, "publicKey": address, "status": status}]),
        );
    }
    Ok(Exit::Success)
}

/// An account's balances in the shape that Stellar's have. Unless JSON is wanted, they are printed.
async fn show(role: Payer, address: &str, shared: &Shared) -> anyhow::Result<Value> {
    let (rail, account) = (shared.rail(), Account::connect(address, shared).await?);
    let held = account.holdings().await.map_err(WalletError::from)?;
    let (code, decimals) = coin(rail);
    let mut balances = vec![(code, decimal(held.fees, decimals))];
    balances.extend(
        held.usdc
            .map(|it| ("USDC", decimal(it, rail.usdc_decimals()))),
    );
    if !shared.json {
        print(format!("{}  {address}", role.name()));
        for (code, balance) in &balances {
            print(format!("    {code:<5} {balance}"));
        }
    }
    let balances = balances
        .iter()
        .map(|(code, balance)| json!({"code": code, "balance": balance}));
    Ok(json!({
        "publicKey": address,
        "exists": held.fees > 0 || held.usdc > Some(0),
        "balances": balances.collect::<Vec<_>>(),
    }))
}

impl Account {
    async fn connect(address: &str, shared: &Shared) -> anyhow::Result<Self> {
        let rail = shared.rail();
        let url = shared
            .rpc_url
            .clone()
            .or_else(|| variable(rail.rpc_variable()));
        let rpc = Rpc::new(url.as_deref().map_or(public_rpc(Some(rail)), str::trim))?;
        let (checked, account) = match rail {
            Rail::Evm(network) => {
                let rpc = EvmRpc::from(rpc);
                (
                    rpc.require_network(network).await,
                    Self::Evm(rpc, network, address.parse()?),
                )
            }
            Rail::Solana(network) => {
                let rpc = SolanaRpc::from(rpc);
                (
                    rpc.require_network(network).await,
                    Self::Solana(rpc, network, address.parse()?),
                )
            }
            Rail::Stellar(_) => bail!("Stellar has a wallet of its own"),
        };
        match checked {
            Ok(()) => Ok(account),
            Err(error) if matches!(error.fault, Fault::WrongNetwork { .. }) => Err(error.into()),
            Err(error) => Err(WalletError::from(error).into()),
        }
    }

    async fn holdings(&self) -> Result<Holdings, RpcError> {
        Ok(match self {
            Self::Evm(rpc, network, owner) => Holdings {
                fees: rpc.gas_balance(*owner).await?.saturating_to(),
                usdc: Some(
                    rpc.balance(network.usdc(), *owner, Tag::Latest)
                        .await?
                        .saturating_to(),
                ),
            },
            Self::Solana(rpc, network, owner) => {
                let account =
                    solana::token_account(owner, &network.usdc(), &solana::program::TOKEN);
                Holdings {
                    fees: rpc.lamports(owner).await?.into(),
                    usdc: rpc.token_balance(&account).await?.map(u128::from),
                }
            }
        })
    }

    /// False if the chain is not a local one.
    async fn fund(&self, units: u64) -> Result<bool, RpcError> {
        let held = self.holdings().await?.usdc.unwrap_or_default();
        let total = u64::try_from(held)
            .unwrap_or(u64::MAX)
            .saturating_add(units);
        match self {
            Self::Evm(rpc, _, owner) if rpc.is_local().await? => {
                counterfoil_localnet::evm::fund(rpc, *owner, total).await?
            }
            Self::Solana(rpc, _, owner) if rpc.is_local().await? => {
                counterfoil_localnet::solana::fund(rpc, *owner, total).await?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// The variable for a role's secret, and the one for its address if others need that.
fn variables(
    rail: Rail,
    role: Option<Payer>,
) -> anyhow::Result<(&'static str, Option<&'static str>)> {
    Ok(match (role, rail) {
        (Some(Payer::X402), _) => (rail.key_variable(), None),
        (Some(Payer::Seller), Rail::Evm(_)) => ("EVM_PAY_TO_SECRET", Some("EVM_PAY_TO")),
        (Some(Payer::Seller), _) => ("SVM_PAY_TO_SECRET", Some("SVM_PAY_TO")),
        _ => bail!(
            "MPP is tested on Stellar only; on {} the roles are x402 and seller",
            rail.name()
        ),
    })
}

/// The coin that pays fees, and its decimal places.
fn coin(rail: Rail) -> (&'static str, u32) {
    match rail {
        Rail::Evm(_) => ("ETH", 18),
        _ => ("SOL", 9),
    }
}

fn decimal(units: u128, decimals: u32) -> String {
    let one = 10u128.pow(decimals);
    let exact = format!("{}.{:02$}", units / one, units % one, decimals as usize);
    exact.trim_end_matches('0').trim_end_matches('.').to_owned()
}
