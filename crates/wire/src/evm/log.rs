//! What a token says that it did.

use alloy_primitives::{Address, B256, Bytes, U256};
use alloy_sol_types::SolEvent;
use serde::{Deserialize, Serialize};

use super::abi;

/// An event, as an RPC gives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    /// The contract that emitted it.
    pub address: Address,
    /// Its signature and indexed arguments.
    pub topics: Vec<B256>,
    /// Its other arguments.
    pub data: Bytes,
}

/// An ERC-20 transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The token contract.
    pub token: Address,
    /// Who paid.
    pub from: Address,
    /// Who was paid.
    pub to: Address,
    /// Base units.
    pub amount: U256,
}

impl Log {
    /// The transfer, if this is ERC-20's `Transfer`.
    pub fn transfer(&self) -> Option<Transfer> {
        let abi::Transfer { from, to, value } = self.decode(3)?;
        Some(Transfer {
            token: self.address,
            from,
            to,
            amount: value,
        })
    }

    /// The payer and nonce, if this is EIP-3009's `AuthorizationUsed`.
    pub fn authorization_used(&self) -> Option<(Address, B256)> {
        let abi::AuthorizationUsed { authorizer, nonce } = self.decode(3)?;
        Some((authorizer, nonce))
    }

    /// ERC-721's `Transfer` has the same signature, and differs only in its number of topics.
    fn decode<E: SolEvent>(&self, topics: usize) -> Option<E> {
        (self.topics.len() == topics)
            .then(|| E::decode_raw_log_validate(&self.topics, &self.data).ok())?
    }
}
