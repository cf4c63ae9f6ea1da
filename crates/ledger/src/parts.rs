//! The three things that a ledger hash commits to, before anything is checked.

use sha2::{Digest, Sha256};
use stellar_xdr::{
    GeneralizedTransactionSet, Hash, LedgerHeader, ParallelTxsComponent, TransactionEnvelope,
    TransactionPhase, TransactionResultSet, TransactionSetV1, TxSetComponent, VecM,
};

use crate::Sha256Hash;
use crate::hash::{absorb, hash_of};

/// A ledger as archives and seals store it. [`Ledger::from_parts`](crate::Ledger::from_parts)
/// checks that the parts belong together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts {
    /// Its hash is the ledger's hash.
    pub header: LedgerHeader,
    /// What was submitted. Archives leave out a set with no transactions.
    pub set: Option<TransactionSet>,
    /// What came of each transaction, in the order applied.
    pub results: TransactionResultSet,
}

/// The transactions that validators agreed on for one ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TransactionSet {
    /// Before protocol 20.
    Classic(stellar_xdr::TransactionSet),
    /// From protocol 20.
    Generalized(GeneralizedTransactionSet),
}

impl TransactionSet {
    /// The hash by which a header or a validator's statement names this set.
    pub fn hash(&self) -> Sha256Hash {
        match self {
            Self::Generalized(set) => hash_of(set),
            // Unlike its XDR, the hash of a classic set has no count before the envelopes.
            Self::Classic(set) => {
                let mut hasher = Sha256::new_with_prefix(set.previous_ledger_hash.0);
                set.txs
                    .iter()
                    .for_each(|envelope| absorb(&mut hasher, envelope));
                hasher.finalize().into()
            }
        }
    }

    /// The ledger that the set was built on.
    pub(crate) fn previous_hash(&self) -> Sha256Hash {
        match self {
            Self::Classic(set) => set.previous_ledger_hash.0,
            Self::Generalized(GeneralizedTransactionSet::V1(set)) => set.previous_ledger_hash.0,
        }
    }

    /// The empty set on top of `previous`, in each layout that a protocol has used.
    pub(crate) fn empty_layouts(previous: Sha256Hash) -> [Self; 3] {
        let sequential = || TransactionPhase::V0(VecM::default());
        let generalized = |soroban| {
            Self::Generalized(GeneralizedTransactionSet::V1(TransactionSetV1 {
                previous_ledger_hash: Hash(previous),
                phases: [sequential(), soroban]
                    .try_into()
                    .expect("phases are unbounded"),
            }))
        };
        [
            generalized(TransactionPhase::V1(ParallelTxsComponent::default())),
            generalized(sequential()),
            Self::Classic(stellar_xdr::TransactionSet {
                previous_ledger_hash: Hash(previous),
                txs: VecM::default(),
            }),
        ]
    }

    pub(crate) fn into_envelopes(self) -> Vec<TransactionEnvelope> {
        let phases = match self {
            Self::Classic(set) => return set.txs.into(),
            Self::Generalized(GeneralizedTransactionSet::V1(set)) => Vec::from(set.phases),
        };
        let mut envelopes = Vec::new();
        for phase in phases {
            match phase {
                TransactionPhase::V0(components) => {
                    for TxSetComponent::TxsetCompTxsMaybeDiscountedFee(component) in
                        Vec::from(components)
                    {
                        envelopes.extend(Vec::from(component.txs));
                    }
                }
                TransactionPhase::V1(parallel) => {
                    for stage in Vec::from(parallel.execution_stages) {
                        for cluster in Vec::from(stage.0) {
                            envelopes.extend(Vec::from(cluster.0));
                        }
                    }
                }
            }
        }
        envelopes
    }
}
