//! A throwaway `anvil` node on loopback.

use std::time::Duration;

use counterfoil_localnet::process::{Engine, is_on_path};
use counterfoil_network::Rpc;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::Error;

/// Base Sepolia's, which x402 clients know without being told.
pub(super) const CHAIN_ID: u32 = 84532;

/// How long the node has to mine a transaction.
const PATIENCE: Duration = Duration::from_secs(60);

/// A running node. Dropping it ends the process.
pub(super) struct Anvil {
    pub(super) url: String,
    pub(super) rpc: Rpc,
    /// One of the node's own unlocked accounts, which sends every transaction, in turn.
    sender: Mutex<String>,
    _process: Engine,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Receipt {
    pub(super) transaction_hash: String,
    pub(super) contract_address: Option<String>,
    status: String,
}

impl Anvil {
    pub(super) async fn start(port: u16) -> Result<Self, Error> {
        let command = format!("anvil --host 127.0.0.1 --port {port} --chain-id {CHAIN_ID}");
        if !is_on_path("anvil") {
            return Err(Error::NoAnvil);
        }
        let failed = |cause: String| Error::Chain(format!("anvil did not start: {cause}"));
        let process = Engine::start(command.split(' ')).await.map_err(failed)?;
        let url = process.url.clone();
        let rpc = Rpc::new(&url)?;
        let accounts: Vec<String> = rpc.call("eth_accounts", json!([])).await?;
        let sender = accounts.into_iter().next();
        Ok(Self {
            url,
            rpc,
            sender: Mutex::new(sender.ok_or_else(|| failed("it has no account".to_owned()))?),
            _process: process,
        })
    }

    /// Sends a transaction and waits for it to succeed. With no `to`, it creates a contract.
    pub(super) async fn transact(&self, to: Option<&str>, data: &str) -> Result<Receipt, Error> {
        let sender = self.sender.lock().await;
        let transaction = json!([{"from": *sender, "to": to, "data": data}]);
        let hash: Value = self.rpc.call("eth_sendTransaction", transaction).await?;
        let mined = async {
            loop {
                let receipt = self.rpc.call("eth_getTransactionReceipt", json!([hash]));
                match receipt.await? {
                    Some(receipt) => return Ok::<Receipt, Error>(receipt),
                    None => sleep(Duration::from_millis(5)).await,
                }
            }
        };
        match timeout(PATIENCE, mined).await.ok().transpose()? {
            Some(receipt) if receipt.status == "0x1" => Ok(receipt),
            _ => Err(Error::Chain(format!("transaction {hash} did not succeed"))),
        }
    }
}
