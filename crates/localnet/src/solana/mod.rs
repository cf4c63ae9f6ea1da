//! LiteSVM, posing as devnet, behind the JSON-RPC server in `server/`.

use std::sync::Arc;

use counterfoil_network::RpcError;
use counterfoil_network::solana::SolanaRpc;
use counterfoil_wire::solana::{Address, DECIMALS, Network, program};
use serde_json::{Value, json};

use crate::Error;
use crate::process::{Engine, is_on_path};

/// The network that the chain poses as.
pub const NETWORK: Network = Network::Devnet;
/// A second token, for paying in the wrong one.
pub const EURC: Address = Address::constant("HzwqbKZw8HxMN6bF2yFZNrht3c2iXXzpKcFu7uBEDKtr");
/// A token of the Token-2022 program, without extensions.
pub const PYUSD: Address = Address::constant("CXk2AMBfi3TwaEL2468s6zP8xq9NxTXjp9gjMgzeUynM");

const SERVER: [(&str, &str); 6] = [
    ("main.mjs", include_str!("server/main.mjs")),
    ("packages.mjs", include_str!("server/packages.mjs")),
    ("chain.mjs", include_str!("server/chain.mjs")),
    ("tokens.mjs", include_str!("server/tokens.mjs")),
    ("methods.mjs", include_str!("server/methods.mjs")),
    ("control.mjs", include_str!("server/control.mjs")),
];

/// A running chain. It stops with its last clone.
#[derive(Clone)]
pub struct Solana {
    engine: Arc<Engine>,
    rpc: SolanaRpc,
}

impl Solana {
    /// Starts `node`, found on `PATH`, which looks for the `litesvm` package. Port 0 picks a free port.
    pub async fn start(port: u16) -> Result<Self, Error> {
        if !is_on_path("node") {
            return Err(Error::NoNode);
        }
        let engine = serve(port).await.map_err(|cause| Error::Start {
            chain: "Solana",
            cause,
        })?;
        Ok(Self {
            rpc: SolanaRpc::new(&engine.url)?,
            engine: Arc::new(engine),
        })
    }

    /// The RPC's URL.
    pub fn url(&self) -> &str {
        &self.engine.url
    }

    /// A client for it.
    pub fn rpc(&self) -> &SolanaRpc {
        &self.rpc
    }

    /// See [`fund`].
    pub async fn fund(&self, owner: Address, tokens: u64) -> Result<(), RpcError> {
        fund(&self.rpc, owner, tokens).await
    }
}

/// Gives an owner SOL, and an associated account of each token with `tokens` base units in it. It
/// closes no slot and leaves no transaction.
pub async fn fund(rpc: &SolanaRpc, owner: Address, tokens: u64) -> Result<(), RpcError> {
    let params = json!({"address": owner, "amount": tokens.to_string()});
    rpc.rpc()
        .call::<Value>("sandbox_fund", params)
        .await
        .map(drop)
}

/// The server's files are needed only until it has loaded them.
async fn serve(port: u16) -> Result<Engine, String> {
    let folder =
        tempfile::TempDir::with_prefix("counterfoil-solana-").map_err(|it| it.to_string())?;
    for (name, source) in SERVER {
        std::fs::write(folder.path().join(name), source).map_err(|it| it.to_string())?;
    }
    let mints = [
        (NETWORK.usdc(), program::TOKEN),
        (EURC, program::TOKEN),
        (PYUSD, program::TOKEN_2022),
    ]
    .map(
        |(address, program)| json!({"address": address, "program": program, "decimals": DECIMALS}),
    );
    let settings = json!({"port": port, "genesisHash": NETWORK.genesis_hash(), "mints": mints});
    let main = folder.path().join("main.mjs");
    Engine::start([
        "node".as_ref(),
        main.as_os_str(),
        settings.to_string().as_ref(),
    ])
    .await
}
