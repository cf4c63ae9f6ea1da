//! Transactions: everything around a contract call that the host never sees.

#![expect(
    clippy::result_large_err,
    reason = "a failed operation is an XDR result, the same size as a successful one"
)]

mod apply;
mod classic;
mod events;
mod resources;
mod signatures;
mod soroban;
mod validate;

use ed25519_dalek::SigningKey;
use stellar_xdr::{
    AccountId, DecoratedSignature, FeeBumpTransactionEnvelope, FeeBumpTransactionInnerTx, Hash,
    InnerTransactionResult, InnerTransactionResultExt, InnerTransactionResultPair,
    InnerTransactionResultResult, Operation, OperationBody, Preconditions, PreconditionsV2,
    SorobanTransactionData, Transaction, TransactionEnvelope, TransactionExt,
    TransactionResultResult, TransactionV1Envelope,
};

pub(crate) use apply::apply_all;
pub(crate) use events::diagnostic;
pub(crate) use resources::is_persistent;
pub(crate) use validate::{Refusal, validate};

use crate::encoding::{from_bytes, list, to_bytes};
use crate::settings::{BASE_FEE, NETWORK_ID};

/// An envelope of any of the three kinds, opened once.
pub(crate) struct Tx {
    pub(crate) envelope: TransactionEnvelope,
    /// The envelope's own hash: the outer one, for a fee bump.
    pub(crate) hash: Hash,
    pub(crate) inner_hash: Hash,
    pub(crate) inner: Transaction,
    inner_signatures: Vec<DecoratedSignature>,
}

impl Tx {
    pub(crate) fn new(envelope: TransactionEnvelope) -> Self {
        let (inner, signatures) = match &envelope {
            TransactionEnvelope::TxV0(old) => (Transaction::from(&old.tx), &old.signatures),
            TransactionEnvelope::Tx(plain) => (plain.tx.clone(), &plain.signatures),
            TransactionEnvelope::TxFeeBump(bump) => {
                let FeeBumpTransactionInnerTx::Tx(plain) = &bump.tx.inner_tx;
                (plain.tx.clone(), &plain.signatures)
            }
        };
        let inner_hash = hash(&inner);
        Self {
            hash: match &envelope {
                TransactionEnvelope::TxFeeBump(bump) => {
                    Hash(bump.hash(*NETWORK_ID).expect("decoded XDR encodes"))
                }
                _ => inner_hash.clone(),
            },
            inner_hash,
            inner_signatures: signatures.to_vec(),
            inner,
            envelope,
        }
    }

    /// One of the sandbox's own transactions: Friendbot's, or padding.
    pub(crate) fn signed(tx: Transaction, key: &SigningKey) -> Self {
        let signatures = list([signatures::sign(key, &hash(&tx))]);
        Self::new(TransactionEnvelope::Tx(TransactionV1Envelope {
            tx,
            signatures,
        }))
    }

    pub(crate) fn source(&self) -> AccountId {
        self.inner.source_account.clone().account_id()
    }

    pub(crate) fn fee_source(&self) -> AccountId {
        self.fee_bump().map_or_else(
            || self.source(),
            |bump| bump.tx.fee_source.clone().account_id(),
        )
    }

    pub(crate) fn source_of(&self, operation: &Operation) -> AccountId {
        let own = operation.source_account.clone();
        own.map_or_else(|| self.source(), stellar_xdr::MuxedAccount::account_id)
    }

    pub(crate) fn fee_bump(&self) -> Option<&FeeBumpTransactionEnvelope> {
        match &self.envelope {
            TransactionEnvelope::TxFeeBump(bump) => Some(bump),
            _ => None,
        }
    }

    pub(crate) fn is_soroban(&self) -> bool {
        self.inner.operations.iter().any(|operation| {
            matches!(
                operation.body,
                OperationBody::InvokeHostFunction(_)
                    | OperationBody::ExtendFootprintTtl(_)
                    | OperationBody::RestoreFootprint(_)
            )
        })
    }

    /// The most that the fee source agreed to pay.
    pub(crate) fn bid(&self) -> i64 {
        self.fee_bump()
            .map_or(self.inner.fee.into(), |bump| bump.tx.fee)
    }

    /// What is taken before any refund. No ledger is ever full, so whatever the
    /// bid, inclusion costs the base fee.
    pub(crate) fn fee_up_front(&self) -> i64 {
        let inclusion = i64::from(BASE_FEE) * self.billed_operations();
        self.resource_fee().saturating_add(inclusion)
    }

    /// Whether this bids at least `factor` times as much per operation as `other`.
    pub(crate) fn outbids(&self, other: &Self, factor: i128) -> bool {
        self.inclusion_bid() * i128::from(other.billed_operations())
            >= factor * other.inclusion_bid() * i128::from(self.billed_operations())
    }

    fn inclusion_bid(&self) -> i128 {
        i128::from(self.bid()) - i128::from(self.resource_fee())
    }

    /// A fee bump counts as one operation more.
    fn billed_operations(&self) -> i64 {
        self.inner.operations.len().max(1) as i64 + i64::from(self.fee_bump().is_some())
    }

    fn resource_fee(&self) -> i64 {
        self.soroban_data().map_or(0, |data| data.resource_fee)
    }

    fn soroban_data(&self) -> Option<&SorobanTransactionData> {
        match &self.inner.ext {
            TransactionExt::V0 => None,
            TransactionExt::V1(data) => Some(data),
        }
    }

    /// The preconditions, whichever form they were written in.
    fn conditions(&self) -> PreconditionsV2 {
        match &self.inner.cond {
            Preconditions::None => PreconditionsV2::default(),
            Preconditions::Time(bounds) => PreconditionsV2 {
                time_bounds: Some(bounds.clone()),
                ..PreconditionsV2::default()
            },
            Preconditions::V2(conditions) => conditions.clone(),
        }
    }

    /// The inner transaction's outcome as the envelope reports it.
    fn wrap(&self, outcome: TransactionResultResult) -> TransactionResultResult {
        if self.fee_bump().is_none() {
            return outcome;
        }
        let result: InnerTransactionResultResult = from_bytes(&to_bytes(&outcome))
            .expect("the two unions share every arm but the fee bump's own");
        let succeeded = matches!(result, InnerTransactionResultResult::TxSuccess(_));
        let pair = InnerTransactionResultPair {
            transaction_hash: self.inner_hash.clone(),
            result: InnerTransactionResult {
                fee_charged: 0,
                result,
                ext: InnerTransactionResultExt::V0,
            },
        };
        if succeeded {
            TransactionResultResult::TxFeeBumpInnerSuccess(pair)
        } else {
            TransactionResultResult::TxFeeBumpInnerFailed(pair)
        }
    }
}

fn hash(tx: &Transaction) -> Hash {
    Hash(tx.hash(*NETWORK_ID).expect("decoded XDR encodes"))
}
