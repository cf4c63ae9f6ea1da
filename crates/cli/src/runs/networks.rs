//! Which networks a service is tested on, and with which key and RPC.

use std::path::{Path, PathBuf};

use anyhow::Context;
use counterfoil_checks::rail::Rail;
use counterfoil_network::{History, Rpc, SandboxInfo, TESTNET_RPC_URL};
use counterfoil_record::Suite;
use counterfoil_runner::{Config, offered};
use counterfoil_wire::{evm, solana};

/// Moves a run to a network, with the key and RPC that the variables name for its kind of chain.
pub(crate) fn on_network(
    mut config: Config,
    network: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Config> {
    network.clone_into(&mut config.network);
    let Some(rail) = Rail::TEST_NETWORKS
        .into_iter()
        .find(|it| it.is_kin(network) && !it.has_seals())
    else {
        return Ok(config);
    };
    config.rpc_url = variable(rail.rpc_variable());
    let (name, keys) = (rail.key_variable(), &mut config.keys);
    match (rail, variable(name)) {
        (Rail::Evm(_), Some(secret)) => {
            keys.evm = Some(evm::Key::from_secret(&secret).context(name)?)
        }
        (Rail::Solana(_), Some(secret)) => {
            keys.solana = Some(solana::Key::from_secret(&secret).context(name)?)
        }
        _ => {}
    }
    Ok(config)
}

/// The test networks that the service offers and for which there is a key. It is asked only if there
/// is a key beside Stellar's. An empty list leaves the run as it is.
pub(crate) async fn payable(
    config: &Config,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Vec<Rail>> {
    let has_key = |rail: &Rail| variable(rail.key_variable()).is_some();
    let has_choice = Rail::TEST_NETWORKS
        .iter()
        .any(|it| !it.has_seals() && has_key(it));
    if !has_choice || !matches!(config.suite, Suite::X402 | Suite::Facilitator) {
        return Ok(Vec::new());
    }
    // These belong to one network, which is not yet known.
    let mut asking = config.clone();
    let (asset, permit2) = (asking.asset.take(), std::mem::take(&mut asking.permit2));
    let fits = |rail: &Rail| {
        asset
            .as_ref()
            .is_none_or(|it| rail.token(it.trim()).is_some())
            && (!permit2 || matches!(rail, Rail::Evm(_)))
    };
    Ok(offered(asking)
        .await?
        .into_iter()
        .filter(|it| has_key(it) && fits(it))
        .collect())
}

/// One run for each network that is [`payable`], for a user who named none. With `rpc_url`, a network
/// that it does not serve needs an RPC in its own variable: no public one stands in for it.
pub(crate) async fn each(
    config: Config,
    rpc_url: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Vec<Config>> {
    let rails = payable(&config, &variable).await?;
    let mut runs = Vec::new();
    for &rail in &rails {
        let mut run = on_network(config.clone(), rail.caip2(), &variable)?;
        if let Some(url) = rpc_url {
            let own = if rail.has_seals() {
                super::rpc_url(&variable)
            } else {
                run.rpc_url.take()
            };
            let fits = rails.len() == 1 || serves(&Rpc::new(url)?, rail).await;
            run.rpc_url = if fits { Some(url.to_owned()) } else { own };
            anyhow::ensure!(
                run.rpc_url.is_some(),
                "the target can also be paid on {}, which --rpc-url does not serve; set {}, or choose one network with --network",
                rail.caip2(),
                rail.rpc_variable()
            );
        }
        runs.push(run);
    }
    if runs.is_empty() {
        runs.push(config);
    }
    Ok(runs)
}

/// Where a further network's record goes: `NAME.eip155-84532.json` beside `NAME.json`.
pub(crate) fn beside(first: &Path, network: &str) -> PathBuf {
    first.with_extension(format!("{}.json", network.replace(':', "-")))
}

/// The RPC that is asked when the user names none.
pub(crate) fn public_rpc(rail: Option<Rail>) -> &'static str {
    match rail {
        Some(Rail::Evm(network)) => network.rpc_url(),
        Some(Rail::Solana(network)) => network.rpc_url(),
        Some(Rail::Stellar(_)) | None => TESTNET_RPC_URL,
    }
}

/// The RPC of a rail whose blocks are searched, which is any but Stellar.
pub(crate) fn history(rpc: Rpc, rail: Rail) -> Option<History> {
    match rail {
        Rail::Stellar(_) => None,
        Rail::Evm(_) => Some(History::Evm(rpc)),
        Rail::Solana(_) => Some(History::Solana(rpc)),
    }
}

/// Whether an RPC is on a rail's network.
pub(crate) async fn serves(rpc: &Rpc, rail: Rail) -> bool {
    match (rail.stellar(), history(rpc.clone(), rail)) {
        (Some(network), _) => rpc.require_network(network).await.is_ok(),
        (None, Some(history)) => history.require_network(rail.caip2()).await.is_ok(),
        (None, None) => false,
    }
}

/// The sandbox at a URL. `None` if another server is there, or none that answers.
pub(crate) async fn sandbox_at(url: &str) -> Option<SandboxInfo> {
    Rpc::new(url).ok()?.sandbox_info().await.ok()?
}

/// Reads a network's CAIP-2 identifier from a flag.
pub(crate) fn known(caip2: &str) -> Result<Rail, String> {
    let names = Rail::TEST_NETWORKS.map(Rail::caip2).join(", ");
    Rail::of(caip2.trim()).ok_or_else(|| format!("expected one of {names}, or stellar:pubnet"))
}
