//! A client for the JSON-RPC of an EVM chain: reading state, and sending transactions.

use std::time::Duration;

use counterfoil_wire::evm::{
    Address, Authorization, B256, Bytes, Key, Log, Network, PERMIT2, SolCall, Transaction, U256,
    abi,
};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::inclusion::await_inclusion;
use crate::{Fault, Rpc, RpcError};

/// Ten blocks of Ethereum Sepolia.
const INCLUSION: Duration = Duration::from_secs(120);

/// An EVM chain's RPC server. Clones share their connections.
#[derive(Clone, Debug)]
pub struct EvmRpc(Rpc);

/// Which block to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// The newest, which may yet be replaced.
    Latest,
    /// The newest that cannot be replaced.
    Finalized,
    /// The one at this height.
    Number(u64),
}

/// A block's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Block {
    /// Its height.
    #[serde(deserialize_with = "quantity")]
    pub number: u64,
    /// Seconds since the Unix epoch.
    #[serde(deserialize_with = "quantity")]
    pub timestamp: u64,
    /// Its hash.
    pub hash: B256,
}

/// What became of a transaction that is in a block.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Receipt {
    /// Its hash.
    #[serde(rename = "transactionHash")]
    pub transaction: B256,
    /// The block's height.
    #[serde(rename = "blockNumber", deserialize_with = "quantity")]
    pub block: u64,
    /// False if it reverted.
    #[serde(rename = "status", deserialize_with = "status")]
    pub succeeded: bool,
    /// Who sent it and paid for its gas.
    pub from: Address,
    /// Its events, in order.
    pub logs: Vec<Log>,
}

impl From<Rpc> for EvmRpc {
    fn from(rpc: Rpc) -> Self {
        Self(rpc)
    }
}

impl EvmRpc {
    /// A client for the server at `url`. Nothing is sent yet.
    pub fn new(url: &str) -> Result<Self, RpcError> {
        Rpc::new(url).map(Self)
    }

    /// The plain JSON-RPC client, for any other method.
    pub fn rpc(&self) -> &Rpc {
        &self.0
    }

    /// `eth_chainId`.
    pub async fn chain_id(&self) -> Result<u64, RpcError> {
        self.number("eth_chainId", json!([])).await
    }

    /// Fails unless the server is on `network`.
    pub async fn require_network(&self, network: Network) -> Result<(), RpcError> {
        match self.chain_id().await? {
            id if id == network.chain_id() => Ok(()),
            id => Err(self.0.error(Fault::WrongNetwork {
                expected: network.to_string(),
                found: format!("eip155:{id}"),
            })),
        }
    }

    /// Whether the server says that it is anvil, on which funds can be made.
    pub async fn is_local(&self) -> Result<bool, RpcError> {
        match self.0.call::<String>("web3_clientVersion", json!([])).await {
            Ok(version) => Ok(version.starts_with("anvil/")),
            Err(RpcError {
                fault: Fault::Refused { .. },
                ..
            }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// `eth_getBlockByNumber`. A block that the server lacks is an error.
    pub async fn block(&self, tag: Tag) -> Result<Block, RpcError> {
        self.0
            .call("eth_getBlockByNumber", json!([tag.json(), false]))
            .await
    }

    /// Calls a view function. A revert, or an address with no such function, is [`Fault::Refused`].
    pub async fn call<C: SolCall>(
        &self,
        to: Address,
        call: &C,
        tag: Tag,
    ) -> Result<C::Return, RpcError> {
        let output = self
            .simulate(Address::ZERO, to, call.abi_encode().into(), tag)
            .await?;
        C::abi_decode_returns(&output).map_err(|_| {
            self.0.error(Fault::Refused {
                method: "eth_call".to_owned(),
                code: 0,
                message: format!("{to} does not answer {}", C::SIGNATURE),
            })
        })
    }

    /// `eth_call`: runs a call without keeping its effects. A revert is [`Fault::Refused`].
    pub async fn simulate(
        &self,
        from: Address,
        to: Address,
        data: Bytes,
        tag: Tag,
    ) -> Result<Bytes, RpcError> {
        self.0
            .call(
                "eth_call",
                json!([{"from": from, "to": to, "data": data}, tag.json()]),
            )
            .await
    }

    /// Whether a contract is at the address.
    pub async fn has_code(&self, address: Address) -> Result<bool, RpcError> {
        let code: Bytes = self
            .0
            .call("eth_getCode", json!([address, "latest"]))
            .await?;
        Ok(!code.is_empty())
    }

    /// The account's wei.
    pub async fn gas_balance(&self, address: Address) -> Result<U256, RpcError> {
        self.0
            .call("eth_getBalance", json!([address, "latest"]))
            .await
    }

    /// The account's base units of an ERC-20 token.
    pub async fn balance(
        &self,
        token: Address,
        owner: Address,
        tag: Tag,
    ) -> Result<U256, RpcError> {
        self.call(token, &abi::balanceOfCall { owner }, tag).await
    }

    /// Whether the authorization's nonce is gone: settled, or cancelled.
    pub async fn nonce_used(
        &self,
        authorization: &Authorization,
        token: Address,
        tag: Tag,
    ) -> Result<bool, RpcError> {
        let Authorization {
            from,
            nonce,
            permit,
            ..
        } = *authorization;
        if permit.is_none() {
            return self
                .call(
                    token,
                    &abi::authorizationStateCall {
                        authorizer: from,
                        nonce,
                    },
                    tag,
                )
                .await;
        }
        let (word, mask) = authorization.nonce_bit();
        let bitmap = self
            .call(PERMIT2, &abi::nonceBitmapCall { owner: from, word }, tag)
            .await?;
        Ok(bitmap & mask == mask)
    }

    /// `eth_getTransactionReceipt`. `None` if the server knows no such transaction in a block.
    pub async fn receipt(&self, hash: B256) -> Result<Option<Receipt>, RpcError> {
        self.0
            .call("eth_getTransactionReceipt", json!([hash]))
            .await
    }

    /// Signs and sends a call, and returns its hash. One that would revert is [`Fault::Refused`],
    /// and is not sent. Calls from one key must take turns.
    pub async fn send(
        &self,
        key: &Key,
        to: Address,
        value: U256,
        data: Bytes,
    ) -> Result<B256, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fees {
            base_fee_per_gas: U256,
        }
        let from = key.address();
        let (chain_id, nonce, price, fees, gas) = tokio::try_join!(
            self.chain_id(),
            self.number("eth_getTransactionCount", json!([from, "pending"])),
            self.number("eth_gasPrice", json!([])),
            self.0
                .call::<Fees>("eth_getBlockByNumber", json!(["latest", false])),
            self.number(
                "eth_estimateGas",
                json!([{"from": from, "to": to, "value": value, "data": data}])
            ),
        )?;
        if !Network::ALL.iter().any(|it| it.chain_id() == chain_id) {
            return Err(self.0.error(Fault::InvalidRequest(format!(
                "eip155:{chain_id} is not a supported test network"
            ))));
        }
        // The margins cover a base fee that rises, and state that changes, before the block. The tip
        // gets none: a node suggests the tips that it last saw, so a multiple of it would compound.
        let raw = key.sign_transaction(&Transaction {
            chain_id,
            nonce,
            gas_price: U256::from(price).saturating_add(fees.base_fee_per_gas),
            gas: gas.saturating_add(gas / 2),
            to,
            value,
            data,
        });
        let hash = Transaction::hash(&raw);
        match self
            .0
            .call::<B256>("eth_sendRawTransaction", json!([raw]))
            .await
        {
            Ok(_) => Ok(hash),
            // A repeat is refused if the first attempt arrived and only its answer was lost.
            Err(error) => {
                let known = self
                    .0
                    .call::<Option<Value>>("eth_getTransactionByHash", json!([hash]));
                known.await.ok().flatten().map(|_| hash).ok_or(error)
            }
        }
    }

    /// Waits until a transaction is in a block.
    pub async fn included(&self, hash: B256) -> Result<Receipt, RpcError> {
        await_inclusion(&self.0, INCLUSION, || self.receipt(hash)).await
    }

    /// [`Self::send`], then [`Self::included`].
    pub async fn submit(
        &self,
        key: &Key,
        to: Address,
        value: U256,
        data: Bytes,
    ) -> Result<Receipt, RpcError> {
        self.included(self.send(key, to, value, data).await?).await
    }

    /// Asks anvil for a block at `timestamp` or later. Its clock stays that far ahead, so that
    /// clients which date their payments by the wall clock may then be refused.
    pub async fn advance_to(&self, timestamp: u64) -> Result<Block, RpcError> {
        let latest = self.block(Tag::Latest).await?;
        if latest.timestamp >= timestamp {
            return Ok(latest);
        }
        self.0.call::<Value>("evm_mine", json!([timestamp])).await?;
        self.block(Tag::Latest).await
    }

    async fn number(&self, method: &str, params: Value) -> Result<u64, RpcError> {
        let number: U256 = self.0.call(method, params).await?;
        number
            .try_into()
            .map_err(|_| self.0.malformed(format!("{method} is too large")))
    }
}

impl Tag {
    fn json(self) -> String {
        match self {
            Self::Latest => "latest".to_owned(),
            Self::Finalized => "finalized".to_owned(),
            Self::Number(number) => format!("{number:#x}"),
        }
    }
}

fn quantity<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    U256::deserialize(input)?
        .try_into()
        .map_err(D::Error::custom)
}

fn status<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    quantity(input).map(|status| status == 1)
}
