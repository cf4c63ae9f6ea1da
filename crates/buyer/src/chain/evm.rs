//! A local EVM node of the run's own.

use counterfoil_checks::buyer::{Mode, Purchase, Signed};
use counterfoil_localnet::evm::NETWORK;
use counterfoil_network::evm::Tag;
use counterfoil_network::{Fault, RpcError};
use counterfoil_record::retry::ChainTransfer;
use counterfoil_wire::evm::{self, Address, Key, Log, PERMIT2, SolCall, SolEvent, U256, abi};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{BALANCE, Settled};
use crate::Error;

pub(super) struct Evm {
    pub(super) node: counterfoil_localnet::Evm,
    /// Sends every settlement, in turn.
    sponsor: Mutex<Key>,
}

impl Evm {
    pub(super) async fn start() -> Result<Self, Error> {
        let (node, sponsor) = (counterfoil_localnet::Evm::start(0).await?, Key::random());
        node.fund(sponsor.address(), 0).await?;
        Ok(Self {
            node,
            sponsor: Mutex::new(sponsor),
        })
    }

    pub(super) async fn payer(&self, mode: Mode) -> Result<Key, Error> {
        let payer = Key::random();
        self.node
            .fund(payer.address(), BALANCE * 10u64.pow(evm::DECIMALS))
            .await?;
        if mode == Mode::Permit2 {
            // Funding approves Permit2, and here that is the client's to decide.
            let revoke = abi::approveCall {
                spender: PERMIT2,
                value: U256::ZERO,
            }
            .abi_encode();
            self.node
                .rpc()
                .submit(&payer, NETWORK.usdc(), U256::ZERO, revoke.into())
                .await?;
        }
        Ok(payer)
    }

    pub(super) async fn settle(&self, payment: &Signed) -> Result<Settled, Error> {
        let signed =
            evm::Signed::read(&payment.payload).expect("it was decoded to be read as a payment");
        let token = payment
            .transfer()
            .asset
            .parse()
            .expect("it was written from an address");
        let (rpc, sponsor) = (self.node.rpc(), self.sponsor.lock().await);
        let settled = async {
            if let Some(approval) = &payment.approval {
                rpc.included(
                    rpc.rpc()
                        .call("eth_sendRawTransaction", json!([approval]))
                        .await?,
                )
                .await?;
            }
            let (to, call) = signed.settlement(token);
            rpc.submit(&sponsor, to, U256::ZERO, call).await
        };
        match settled.await {
            Ok(receipt) if receipt.succeeded => Ok(Ok(receipt.transaction.to_string())),
            Ok(receipt) => Ok(Err(format!("transaction {} reverted", receipt.transaction))),
            Err(RpcError {
                fault: Fault::Refused { message, .. },
                ..
            }) => Ok(Err(message)),
            Err(error) => Err(error.into()),
        }
    }

    /// Every transfer of any token from the payer, and what Permit2 may still take.
    pub(super) async fn read_back(
        &self,
        owner: Address,
        mode: Mode,
        purchase: &mut Purchase,
    ) -> Result<(), Error> {
        let rpc = self.node.rpc();
        let filter = json!([{"fromBlock": "0x0", "topics": [abi::Transfer::SIGNATURE_HASH, owner.into_word()]}]);
        for entry in rpc.rpc().call::<Vec<Value>>("eth_getLogs", filter).await? {
            let tx_hash = entry["transactionHash"]
                .as_str()
                .unwrap_or_default()
                .to_owned();
            let transfer = serde_json::from_value::<Log>(entry)
                .ok()
                .and_then(|log| log.transfer());
            let it = transfer
                .ok_or_else(|| Error::Chain("anvil gave a malformed Transfer log".to_owned()))?;
            if it.to != it.from {
                purchase.transfers.push(ChainTransfer {
                    tx_hash,
                    from: it.from.to_string(),
                    to: it.to.to_string(),
                    amount: it.amount.to_string(),
                });
            }
        }
        if mode == Mode::Permit2 {
            let allowance = abi::allowanceCall {
                owner,
                spender: PERMIT2,
            };
            purchase.allowance = Some(
                rpc.call(NETWORK.usdc(), &allowance, Tag::Latest)
                    .await?
                    .to_string(),
            );
        }
        Ok(())
    }
}
