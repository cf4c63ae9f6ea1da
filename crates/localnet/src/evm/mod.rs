//! anvil, posing as Base Sepolia, with the contracts of `contracts/evm`.

use std::sync::Arc;

use alloy_primitives::{address, keccak256};
use counterfoil_network::RpcError;
use counterfoil_network::evm::EvmRpc;
use counterfoil_wire::evm::{Address, B256, Network, PERMIT2, PROXY, U256};
use serde_json::{Value, json};

use crate::Error;
use crate::process::{Engine, is_on_path};

/// The network that the chain poses as.
pub const NETWORK: Network = Network::BaseSepolia;
/// A second token, for paying in the wrong one. Its domain is `EURC`, version `2`.
pub const EURC: Address = address!("0x808456652fdb597867f38412077A9182bf77359F");

const MULTICALL: Address = address!("0xcA11bde05977b3631167028862bE2a173976CA11");
const CONTRACTS: &str = include_str!("contracts.json");
/// Where `Token.sol` keeps its mappings.
const BALANCES_SLOT: u8 = 0;
const ALLOWANCES_SLOT: u8 = 1;
/// 100 ETH.
const GAS_MONEY: u128 = 100 * 10u128.pow(18);
/// Every block is final at once. One is mined for each transaction, and every two seconds besides,
/// so that calls see the present time. Old states are dropped instead of being written to disk.
const OPTIONS: &str =
    "--host 127.0.0.1 --slots-in-an-epoch 0 --block-time 2 --mixed-mining --prune-history 1024";

/// A running chain. It stops with its last clone.
#[derive(Clone)]
pub struct Evm {
    engine: Arc<Engine>,
    rpc: EvmRpc,
}

impl Evm {
    /// Starts `anvil`, found on `PATH`. Port 0 picks a free port.
    pub async fn start(port: u16) -> Result<Self, Error> {
        if !is_on_path("anvil") {
            return Err(Error::NoAnvil);
        }
        let command = format!(
            "anvil --port {port} --chain-id {} {OPTIONS}",
            NETWORK.chain_id()
        );
        let engine = Engine::start(command.split(' ')).await;
        let engine = engine.map_err(|cause| Error::Start {
            chain: "EVM",
            cause,
        })?;
        let rpc = EvmRpc::new(&engine.url)?;
        let code: Value =
            serde_json::from_str(CONTRACTS).expect("the compiler's script writes JSON");
        for (address, name) in [
            (NETWORK.usdc(), "Token"),
            (EURC, "Token"),
            (PERMIT2, "Permit2"),
            (PROXY, "Proxy"),
            (MULTICALL, "Multicall"),
        ] {
            control(&rpc, "anvil_setCode", json!([address, code[name]])).await?;
        }
        Ok(Self {
            engine: Arc::new(engine),
            rpc,
        })
    }

    /// The RPC's URL.
    pub fn url(&self) -> &str {
        &self.engine.url
    }

    /// A client for it.
    pub fn rpc(&self) -> &EvmRpc {
        &self.rpc
    }

    /// See [`fund`].
    pub async fn fund(&self, account: Address, tokens: u64) -> Result<(), RpcError> {
        fund(&self.rpc, account, tokens).await
    }
}

/// Sets an account's balance of each token to `tokens` base units, gives it ETH, and approves
/// Permit2 for it. It mines no block and leaves no log.
pub async fn fund(rpc: &EvmRpc, account: Address, tokens: u64) -> Result<(), RpcError> {
    let entry = |key: Address, mapping: B256| keccak256([key.into_word(), mapping].concat());
    let balance = entry(account, B256::with_last_byte(BALANCES_SLOT));
    let allowance = entry(
        PERMIT2,
        entry(account, B256::with_last_byte(ALLOWANCES_SLOT)),
    );
    for token in [NETWORK.usdc(), EURC] {
        for (slot, value) in [(balance, U256::from(tokens)), (allowance, U256::MAX)] {
            control(
                rpc,
                "anvil_setStorageAt",
                json!([token, slot, B256::from(value)]),
            )
            .await?;
        }
    }
    control(
        rpc,
        "anvil_setBalance",
        json!([account, U256::from(GAS_MONEY)]),
    )
    .await
}

async fn control(rpc: &EvmRpc, method: &str, params: Value) -> Result<(), RpcError> {
    rpc.rpc().call::<Value>(method, params).await.map(drop)
}
