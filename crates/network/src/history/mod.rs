//! What an EVM or Solana RPC knows of a few accounts over a range of blocks.
//!
//! A run and a verifier both read through this, so they give a transaction the same form.

mod evm;
mod solana;

use std::ops::RangeInclusive;

use counterfoil_record::Settlement;

use crate::{Fault, Rpc, RpcError};

/// More than any run makes. Anyone can send transactions that name an account.
const MAX_TRANSACTIONS: usize = 2000;

/// An RPC that is searched by account, since its blocks are too large to read whole.
#[derive(Clone, Debug)]
pub enum History {
    /// An EVM chain's.
    Evm(Rpc),
    /// Solana's, where a block's height is its slot.
    Solana(Rpc),
}

/// A block's header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its number, or its slot.
    pub height: u32,
    /// How many blocks came before it. On Solana a slot can be empty, so this is below `height`.
    pub ancestors: u64,
    /// Its hash, as its chain writes it.
    pub hash: String,
    /// Seconds since 1970.
    pub time: i64,
}

/// What to search for.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// The accounts that may have paid.
    pub accounts: &'a [String],
    /// The tokens that they may have paid in.
    pub tokens: &'a [String],
    /// Transactions that need not be fetched again.
    pub known: &'a [Settlement],
    /// If there are any, a Solana transaction must have one of these memos.
    pub memos: &'a [String],
}

impl History {
    /// The server.
    pub fn rpc(&self) -> &Rpc {
        let (Self::Evm(rpc) | Self::Solana(rpc)) = self;
        rpc
    }

    /// Fails unless the server is on this CAIP-2 network.
    pub async fn require_network(&self, caip2: &str) -> Result<(), RpcError> {
        let found = match self {
            Self::Evm(rpc) => evm::network(rpc).await?,
            Self::Solana(rpc) => solana::network(rpc).await?,
        };
        match found == caip2 {
            true => Ok(()),
            false => Err(self.rpc().error(Fault::WrongNetwork {
                expected: caip2.to_owned(),
                found: self.rpc().endpoint.quote(&found),
            })),
        }
    }

    /// The newest block that a payment can rely on.
    pub async fn latest(&self) -> Result<Block, RpcError> {
        match self {
            Self::Evm(rpc) => evm::head(rpc, "latest").await,
            Self::Solana(rpc) => solana::head(rpc, "confirmed").await,
        }
    }

    /// Its height alone.
    pub async fn height(&self) -> Result<u32, RpcError> {
        match self {
            Self::Evm(_) => Ok(self.latest().await?.height),
            Self::Solana(rpc) => solana::slot(rpc, "confirmed").await,
        }
    }

    /// The newest block at or shortly before a slot.
    pub async fn block_near(&self, slot: u32) -> Result<Block, RpcError> {
        solana::block_near(self.rpc(), slot).await
    }

    /// The height of the newest block that can no longer be replaced.
    pub async fn finalized(&self) -> Result<u32, RpcError> {
        match self {
            Self::Evm(rpc) => Ok(evm::head(rpc, "finalized").await?.height),
            Self::Solana(rpc) => solana::slot(rpc, "finalized").await,
        }
    }

    /// The block at a height, if the server has one.
    pub async fn block(&self, height: u32) -> Result<Option<Block>, RpcError> {
        match self {
            Self::Evm(rpc) => evm::block(rpc, &format!("{height:#x}")).await,
            Self::Solana(rpc) => solana::block(rpc, height).await,
        }
    }

    /// One transaction, by its hash or signature. Its `transfers` are left empty.
    pub async fn transaction(&self, id: &str) -> Result<Settlement, RpcError> {
        match self {
            Self::Evm(rpc) => evm::transaction(rpc, id).await,
            Self::Solana(rpc) => solana::transaction(rpc, id).await,
        }
    }

    /// Every transaction of the range in which an account paid or gave up a payment, by height and
    /// hash. Their `transfers` are left empty.
    pub async fn search(
        &self,
        query: Query<'_>,
        range: RangeInclusive<u32>,
    ) -> Result<Vec<Settlement>, RpcError> {
        let mut sightings = match self {
            _ if range.is_empty() => Vec::new(),
            Self::Evm(rpc) => evm::sightings(rpc, query, range).await?,
            Self::Solana(rpc) => solana::sightings(rpc, query, range).await?,
        };
        sightings.sort();
        sightings.dedup();
        if sightings.len() > MAX_TRANSACTIONS {
            return Err(self.rpc().error(too_many()));
        }
        let mut found = Vec::new();
        for (height, hash) in sightings {
            let known = (query.known.iter()).find(|it| it.ledger == height && it.tx_hash == hash);
            found.push(match known {
                Some(known) => known.clone(),
                None => self.transaction(&hash).await?,
            });
        }
        Ok(found)
    }
}

/// A transaction's height and hash.
type Sighting = (u32, String);

fn too_many() -> Fault {
    Fault::InvalidRequest(format!(
        "the run's accounts have more than the limit of {MAX_TRANSACTIONS} transactions to read"
    ))
}

fn lacks(rpc: &Rpc, what: &str) -> RpcError {
    rpc.error(Fault::Malformed(
        rpc.endpoint.quote(&format!("it does not have {what}")),
    ))
}
