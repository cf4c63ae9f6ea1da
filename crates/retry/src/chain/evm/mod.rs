//! Settling EIP-3009 payments on a local node, with the token in `contracts/eip3009`.

mod abi;
mod anvil;

use std::sync::Arc;

use chrono::Utc;
use counterfoil_network::{Fault, RpcError};
use counterfoil_record::retry::{Attempt, ChainTransfer};
use counterfoil_wire::stellar::random_bytes;
use k256::ecdsa::SigningKey;
use serde::Deserialize;
use serde_json::{Value, json};

use self::abi::{Authorization, Word};
use self::anvil::{Anvil, CHAIN_ID};
use super::{Settled, Signed, Terms};
use crate::Error;
use counterfoil_harness::process::Variables;

const BYTECODE: &str = include_str!("token.hex");

/// What the token's EIP-712 domain holds.
const TOKEN_NAME: &str = "Counterfoil Test Dollar";
const TOKEN_VERSION: &str = "1";

/// What each payer is given: 1,000 whole tokens.
const ALLOWANCE: u128 = 1_000_000_000;

const PAYMENT_LIFETIME_SECONDS: u128 = 3600;

/// A node with the token deployed on it.
pub struct Evm {
    node: Anvil,
    token: String,
    domain: Word,
    pay_to: Word,
}

/// One purchase's funded key.
pub(crate) struct EvmWallet {
    chain: Arc<Evm>,
    key: SigningKey,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TransferLog {
    transaction_hash: String,
    topics: [String; 3],
    data: String,
}

impl Evm {
    /// Starts `anvil`, found on `PATH`, and deploys the token. Port 0 picks a free port.
    pub async fn start(port: u16) -> Result<Self, Error> {
        let node = Anvil::start(port).await?;
        let bytecode = format!("0x{}", BYTECODE.trim());
        let token = node.transact(None, &bytecode).await?.contract_address;
        let token = token.ok_or_else(|| malformed("the token's address"))?;
        let domain = read(&node, &token, &abi::call("DOMAIN_SEPARATOR()", &[])).await?;
        Ok(Self {
            domain: abi::word(&domain).ok_or_else(|| malformed("the token's domain"))?,
            node,
            token,
            pay_to: abi::address_of(&random_key()),
        })
    }

    pub(super) async fn wallet(self: &Arc<Self>) -> Result<EvmWallet, Error> {
        let key = random_key();
        let arguments = [abi::address_of(&key), abi::number(ALLOWANCE)];
        let mint = abi::call("mint(address,uint256)", &arguments);
        self.node.transact(Some(&self.token), &mint).await?;
        let chain = self.clone();
        Ok(EvmWallet { chain, key })
    }

    /// Fills in an attempt's transfers from the token's logs. Only its payer ever held tokens that
    /// it could sign for, so every transfer from that account is one of its payments.
    pub(super) async fn count(&self, attempt: &mut Attempt) -> Result<(), Error> {
        let payer = attempt.payer.as_deref().and_then(abi::word);
        let payer = payer.ok_or_else(|| malformed("a payer's address"))?;
        let topics = [abi::keccak("Transfer(address,address,uint256)"), payer].map(abi::data);
        let filter = json!([{"address": self.token, "fromBlock": "0x0", "topics": topics}]);
        let logs: Vec<TransferLog> = self.node.rpc.call("eth_getLogs", filter).await?;
        let transfer = |log: TransferLog| {
            let amount = u128::from_str_radix(log.data.strip_prefix("0x")?, 16).ok()?;
            Some(ChainTransfer {
                tx_hash: log.transaction_hash,
                from: abi::address(&abi::word(&log.topics[1])?),
                to: abi::address(&abi::word(&log.topics[2])?),
                amount: amount.to_string(),
            })
        };
        let transfers: Option<_> = logs.into_iter().map(transfer).collect();
        attempt.transfers = transfers.ok_or_else(|| malformed("a Transfer log"))?;
        Ok(())
    }
}

impl EvmWallet {
    pub(super) fn payer(&self) -> String {
        abi::address(&abi::address_of(&self.key))
    }

    pub(super) fn terms(&self) -> Terms {
        Terms {
            network: network(),
            asset: self.chain.token.clone(),
            pay_to: abi::address(&self.chain.pay_to),
        }
    }

    pub(super) fn variables(&self) -> Variables {
        let variables = [
            ("EVM_PRIVATE_KEY", abi::data(self.key.to_bytes())),
            ("RETRY_PAYER_SECRET", abi::data(self.key.to_bytes())),
            ("RETRY_RPC_URL", self.chain.node.url.clone()),
            ("RETRY_ASSET_NAME", TOKEN_NAME.to_owned()),
            ("RETRY_ASSET_VERSION", TOKEN_VERSION.to_owned()),
        ];
        variables
            .map(|(name, value)| (name.to_owned(), value))
            .into()
    }

    pub(super) fn sign(&self) -> Signed {
        let now = u128::from(Utc::now().timestamp().unsigned_abs());
        let authorization = Authorization {
            from: abi::address_of(&self.key),
            to: self.chain.pay_to,
            value: super::PRICE.into(),
            valid_before: now + PAYMENT_LIFETIME_SECONDS,
            nonce: random_bytes(),
        };
        let payload = authorization.sign(&self.key, &self.chain.domain);
        self.terms()
            .payment(abi::data(authorization.nonce), payload)
    }

    pub(super) async fn settle(&self, payload: &Value) -> Result<Settled, Error> {
        let Some(call) = abi::redeem(payload) else {
            let reason = "the payload is not a signed EIP-3009 authorization";
            return Ok(Settled::Refused(reason.to_owned()));
        };
        let Evm { node, token, .. } = &*self.chain;
        if let Err(error) = read(node, token, &call).await {
            return match error.fault {
                Fault::Refused { message, .. } => Ok(Settled::Refused(message)),
                _ => Err(error.into()),
            };
        }
        let receipt = node.transact(Some(token), &call).await?;
        Ok(Settled::OnChain(receipt.transaction_hash))
    }
}

/// The node's CAIP-2 name.
pub(crate) fn network() -> String {
    format!("eip155:{CHAIN_ID}")
}

/// Runs a call without keeping its effects.
async fn read(node: &Anvil, to: &str, data: &str) -> Result<String, RpcError> {
    let params = json!([{"to": to, "data": data}, "pending"]);
    node.rpc.call("eth_call", params).await
}

fn random_key() -> SigningKey {
    SigningKey::from_slice(&random_bytes::<32>()).expect("all but 2^-128 of values are valid keys")
}

fn malformed(what: &str) -> Error {
    Error::Chain(format!("anvil did not give {what}"))
}
