//! One transaction as a ledger applied it.

use counterfoil_wire::stellar::Network;
use stellar_xdr::{
    InnerTransactionResultResult, InvokeHostFunctionResult, OperationResult, OperationResultTr,
    TransactionEnvelope, TransactionMeta, TransactionResult, TransactionResultResult,
};

use crate::Sha256Hash;

/// A transaction and its outcome. The hashes are computed from the envelope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    /// The hash under which the ledger lists it: the outer one, for a fee bump.
    pub hash: Sha256Hash,
    /// For a fee bump, the hash of the transaction inside.
    pub inner_hash: Option<Sha256Hash>,
    /// What was submitted.
    pub envelope: TransactionEnvelope,
    /// What came of it.
    pub result: TransactionResult,
    /// Events and state changes. Archives and seals have none, and the ledger hash covers only
    /// the events of a contract call: see [`events`](crate::events).
    pub meta: Option<TransactionMeta>,
}

impl Applied {
    /// Pairs an envelope with its outcome and computes its hashes on `network`.
    pub fn new(
        envelope: TransactionEnvelope,
        result: TransactionResult,
        meta: Option<TransactionMeta>,
        network: Network,
    ) -> Self {
        let (hash, inner_hash) = hashes(&envelope, network.id());
        Self {
            hash,
            inner_hash,
            envelope,
            result,
            meta,
        }
    }

    /// Whether it took effect. A ledger lists failed transactions too.
    pub fn succeeded(&self) -> bool {
        successful_operations(&self.result).is_some()
    }

    /// Whether it is a successful contract call, whose result commits to its events.
    pub fn has_hashed_events(&self) -> bool {
        success_hash(&self.result).is_some()
    }

    /// Whether `hash` names it. A fee bump goes by two.
    pub fn is_named(&self, hash: &Sha256Hash) -> bool {
        self.hash == *hash || self.inner_hash.as_ref() == Some(hash)
    }
}

/// An envelope's hash and, for a fee bump, that of the transaction inside.
pub(crate) fn hashes(
    envelope: &TransactionEnvelope,
    network_id: Sha256Hash,
) -> (Sha256Hash, Option<Sha256Hash>) {
    const INFALLIBLE: &str = "a transaction is hashed with no limit set";
    let inner = match envelope {
        TransactionEnvelope::TxFeeBump(bump) => {
            Some(bump.tx.inner_tx.hash(network_id).expect(INFALLIBLE))
        }
        _ => None,
    };
    (envelope.hash(network_id).expect(INFALLIBLE), inner)
}

/// The hash of a successful contract call's return value and events.
pub(crate) fn success_hash(result: &TransactionResult) -> Option<Sha256Hash> {
    match successful_operations(result)? {
        [
            OperationResult::OpInner(OperationResultTr::InvokeHostFunction(
                InvokeHostFunctionResult::Success(hash),
            )),
        ] => Some(hash.0),
        _ => None,
    }
}

fn successful_operations(result: &TransactionResult) -> Option<&[OperationResult]> {
    match &result.result {
        TransactionResultResult::TxSuccess(operations) => Some(operations),
        TransactionResultResult::TxFeeBumpInnerSuccess(inner) => match &inner.result.result {
            InnerTransactionResultResult::TxSuccess(operations) => Some(operations),
            _ => None,
        },
        _ => None,
    }
}
