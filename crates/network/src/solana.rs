//! A client for Solana's JSON-RPC: reading accounts, and sending transactions.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_wire::solana::{
    Address, Hash, Instruction, Key, Mint, Network, Signature, Transaction, program,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::inclusion::await_inclusion;
use crate::{Fault, Rpc, RpcError};

/// Longer than a blockhash lasts.
const INCLUSION: Duration = Duration::from_secs(100);

/// A Solana RPC server. Clones share their connections.
#[derive(Clone, Debug)]
pub struct SolanaRpc(Rpc);

/// How settled a block must be to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Commitment {
    /// Voted for by two thirds of the stake.
    Confirmed,
    /// Beyond replacing.
    Finalized,
}

/// A block that a new transaction can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blockhash {
    /// Its hash.
    pub hash: Hash,
    /// The block height past which such a transaction has expired.
    pub last_valid_height: u64,
    /// Its slot.
    pub slot: u64,
}

/// A transaction that is in a confirmed block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Landed {
    /// Its id.
    pub signature: Signature,
    /// The block's slot.
    pub slot: u64,
    /// Whether it paid its fee and did nothing else.
    pub failed: bool,
}

#[derive(Deserialize)]
struct InContext<T> {
    context: Context,
    value: T,
}

#[derive(Deserialize)]
struct Context {
    slot: u64,
}

impl From<Rpc> for SolanaRpc {
    fn from(rpc: Rpc) -> Self {
        Self(rpc)
    }
}

impl SolanaRpc {
    /// A client for the server at `url`. Nothing is sent yet.
    pub fn new(url: &str) -> Result<Self, RpcError> {
        Rpc::new(url).map(Self)
    }

    /// The plain JSON-RPC client, for any other method.
    pub fn rpc(&self) -> &Rpc {
        &self.0
    }

    /// Fails unless the server is on `network`.
    pub async fn require_network(&self, network: Network) -> Result<(), RpcError> {
        let found = self
            .0
            .call::<Hash>("getGenesisHash", json!([]))
            .await?
            .to_string();
        if found == network.genesis_hash() {
            return Ok(());
        }
        Err(self.0.error(Fault::WrongNetwork {
            expected: network.to_string(),
            found: format!("solana:{found:.32}"),
        }))
    }

    /// Whether the server says that it is Counterfoil's local chain, which has the `sandbox_` methods.
    pub async fn is_local(&self) -> Result<bool, RpcError> {
        let version: Value = self.0.call("getVersion", json!([])).await?;
        Ok(version["counterfoil-sandbox"] == true)
    }

    /// Asks the local chain to close empty slots up to `slot`, and returns its latest. It declines
    /// while a run has payments in flight, so the caller polls.
    pub async fn advance_to(&self, slot: u32) -> Result<u32, RpcError> {
        self.0.sandbox_advance(slot).await
    }

    /// `getSlot`.
    pub async fn slot(&self, commitment: Commitment) -> Result<u64, RpcError> {
        self.0
            .call("getSlot", json!([{"commitment": commitment}]))
            .await
    }

    /// `getLatestBlockhash`.
    pub async fn latest_blockhash(&self, commitment: Commitment) -> Result<Blockhash, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Latest {
            blockhash: Hash,
            last_valid_block_height: u64,
        }
        let InContext::<Latest> { context, value } = self
            .0
            .call("getLatestBlockhash", json!([{"commitment": commitment}]))
            .await?;
        Ok(Blockhash {
            hash: value.blockhash,
            last_valid_height: value.last_valid_block_height,
            slot: context.slot,
        })
    }

    /// `isBlockhashValid`, and the slot at which that was so.
    pub async fn is_blockhash_valid(
        &self,
        hash: &Hash,
        commitment: Commitment,
    ) -> Result<(bool, u64), RpcError> {
        let InContext { context, value } = self
            .0
            .call(
                "isBlockhashValid",
                json!([hash, {"commitment": commitment}]),
            )
            .await?;
        Ok((value, context.slot))
    }

    /// The account's lamports.
    pub async fn lamports(&self, address: &Address) -> Result<u64, RpcError> {
        self.value(
            "getBalance",
            json!([address, {"commitment": Commitment::Confirmed}]),
        )
        .await
    }

    /// The mint at an address. `None` if there is none.
    pub async fn mint(&self, address: &Address) -> Result<Option<Mint>, RpcError> {
        const DECIMALS_AT: usize = 44;
        let state = self.token_state(address, State::Mint).await?;
        Ok(state.map(|(program, data)| Mint {
            program,
            decimals: data[DECIMALS_AT],
        }))
    }

    /// The base units in a token account. `None` if there is no such account.
    pub async fn token_balance(&self, account: &Address) -> Result<Option<u64>, RpcError> {
        const AMOUNT_AT: usize = 64;
        let state = self.token_state(account, State::Account).await?;
        Ok(state.and_then(|(_, data)| {
            data[AMOUNT_AT..]
                .first_chunk()
                .copied()
                .map(u64::from_le_bytes)
        }))
    }

    /// Runs a transaction without checking its signatures or keeping its effects, and returns its
    /// error if it would fail.
    pub async fn simulate(&self, transaction: &Transaction) -> Result<Option<String>, RpcError> {
        let options = json!({"encoding": "base64", "commitment": Commitment::Confirmed});
        let result: Value = self
            .value(
                "simulateTransaction",
                json!([transaction.encode(), options]),
            )
            .await?;
        match result.get("err") {
            None => Err(self.0.malformed("simulateTransaction has no err")),
            Some(Value::Null) => Ok(None),
            Some(error) => Ok(Some(self.0.endpoint.quote(&error.to_string()))),
        }
    }

    /// Sends a transaction. One that would fail is [`Fault::Refused`], and one that has landed
    /// already is no error.
    pub async fn send(&self, transaction: &Transaction) -> Result<Signature, RpcError> {
        let options = json!({"encoding": "base64", "preflightCommitment": Commitment::Confirmed});
        let id = transaction.id();
        match self
            .0
            .call::<Signature>("sendTransaction", json!([transaction.encode(), options]))
            .await
        {
            Ok(_) => Ok(id),
            Err(error) => self
                .status(id)
                .await
                .ok()
                .flatten()
                .map(|_| id)
                .ok_or(error),
        }
    }

    /// [`Self::send`], then waits until the transaction is confirmed.
    pub async fn submit(&self, transaction: &Transaction) -> Result<Landed, RpcError> {
        let id = self.send(transaction).await?;
        await_inclusion(&self.0, INCLUSION, || self.status(id)).await
    }

    /// Signs instructions with `payer` as fee payer and with the other keys, and submits them.
    pub async fn execute(
        &self,
        payer: &Key,
        others: &[&Key],
        instructions: &[Instruction],
    ) -> Result<Landed, RpcError> {
        let recent = self.latest_blockhash(Commitment::Confirmed).await?;
        let transaction =
            Transaction::new(payer.address(), instructions, recent.hash).signed(payer);
        self.submit(&others.iter().fold(transaction, |it, key| it.signed(key)))
            .await
    }

    /// `getSignatureStatuses`, for a recent transaction. `None` until it is confirmed.
    pub async fn status(&self, signature: Signature) -> Result<Option<Landed>, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Status {
            slot: u64,
            err: Value,
            confirmation_status: Option<String>,
        }
        let [status]: [Option<Status>; 1] = self
            .value("getSignatureStatuses", json!([[signature]]))
            .await?;
        let confirmed = status.filter(|it| {
            matches!(
                it.confirmation_status.as_deref(),
                Some("confirmed" | "finalized")
            )
        });
        Ok(confirmed.map(|it| Landed {
            signature,
            slot: it.slot,
            failed: !it.err.is_null(),
        }))
    }

    /// The owner and data of an account, if a token program keeps that kind of state in it.
    async fn token_state(
        &self,
        address: &Address,
        state: State,
    ) -> Result<Option<(Address, Vec<u8>)>, RpcError> {
        #[derive(Deserialize)]
        struct Account {
            owner: Address,
            data: (String, String),
        }
        let options = json!({"encoding": "base64", "commitment": Commitment::Confirmed});
        let account: Option<Account> = self
            .value("getAccountInfo", json!([address, options]))
            .await?;
        let Some(account) =
            account.filter(|it| [program::TOKEN, program::TOKEN_2022].contains(&it.owner))
        else {
            return Ok(None);
        };
        let data = BASE64_STANDARD
            .decode(account.data.0)
            .map_err(|_| self.0.malformed("an account's data is not base64"))?;
        Ok(state.is_in(&data).then_some((account.owner, data)))
    }

    async fn value<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, RpcError> {
        Ok(self.0.call::<InContext<T>>(method, params).await?.value)
    }
}

/// What a token program keeps, numbered as Token-2022 marks an account that has extensions.
#[derive(Clone, Copy)]
enum State {
    Mint = 1,
    Account = 2,
}

impl State {
    fn is_in(self, data: &[u8]) -> bool {
        const MINT_BYTES: usize = 82;
        const ACCOUNT_BYTES: usize = 165;
        let plain = match self {
            Self::Mint => MINT_BYTES,
            Self::Account => ACCOUNT_BYTES,
        };
        data.len() == plain || data.get(ACCOUNT_BYTES) == Some(&(self as u8))
    }
}
