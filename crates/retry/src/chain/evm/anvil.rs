//! A throwaway `anvil` node on loopback.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::time::Duration;

use counterfoil_network::Rpc;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::Error;
use counterfoil_harness::process::Group;

/// Base Sepolia's, which x402 clients know without being told.
pub(super) const CHAIN_ID: u32 = 84532;

/// How long the node has to start, and to mine a transaction.
const PATIENCE: Duration = Duration::from_secs(60);

/// How much of the node's start-up output is read.
const MAX_BANNER_BYTES: u64 = 64 << 10;

/// A running node. Dropping it ends the process.
pub(super) struct Anvil {
    pub(super) url: String,
    pub(super) rpc: Rpc,
    /// One of the node's own unlocked accounts, which sends every transaction, in turn.
    sender: Mutex<String>,
    _process: Group,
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
        let command: Vec<_> = command.split(' ').map(OsString::from).collect();
        let failed = |cause: String| Error::Chain(format!("anvil did not start: {}", cause.trim()));
        let mut process =
            Group::start(&command, Vec::new()).map_err(|error| match error.kind() {
                ErrorKind::NotFound => Error::NoAnvil,
                _ => failed(error.to_string()),
            })?;
        let port = timeout(PATIENCE, listening_port(&mut process)).await;
        let port = port.unwrap_or_else(|_| Err("it named no port".to_owned()));
        let url = format!("http://127.0.0.1:{}", port.map_err(failed)?);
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

/// Reads the port from the node's banner, or else why it stopped.
async fn listening_port(process: &mut Group) -> Result<u16, String> {
    let pipes = (process.leader.stdout.take()).zip(process.leader.stderr.take());
    let (stdout, mut stderr) = pipes.expect("a group's output is piped");
    let mut lines = BufReader::new(stdout.take(MAX_BANNER_BYTES)).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let port = line.trim().strip_prefix("Listening on 127.0.0.1:");
        if let Some(port) = port.and_then(|port| port.parse().ok()) {
            // The node logs every call, and would stall on a full pipe.
            let mut stdout = lines.into_inner().into_inner().into_inner();
            tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
            tokio::spawn(async move { tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await });
            return Ok(port);
        }
    }
    let mut cause = String::new();
    let _ = stderr
        .take(MAX_BANNER_BYTES)
        .read_to_string(&mut cause)
        .await;
    Err(cause)
}
