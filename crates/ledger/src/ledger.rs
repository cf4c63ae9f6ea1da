//! One ledger, with every hash recomputed.

use std::collections::HashMap;

use counterfoil_wire::stellar::Network;
use stellar_xdr::{
    LedgerCloseMeta, StellarValue, StellarValueExt, TransactionMeta, TransactionResultMeta,
    TransactionResultPair, TransactionResultSet,
};

use crate::applied::hashes;
use crate::hash::hash_of;
use crate::{Applied, Parts, Sha256Hash, TransactionSet};

/// A closed ledger whose transactions are exactly those its hash commits to.
///
/// That makes it consistent, not genuine: whether this hash is on the chain is for the source
/// to vouch for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ledger {
    /// Its height. After a reset another ledger has the same one.
    pub sequence: u32,
    /// The hash of its header.
    pub hash: Sha256Hash,
    /// The hash of the ledger before it.
    pub previous_hash: Sha256Hash,
    /// Seconds since the Unix epoch.
    pub close_time: u64,
    /// Every transaction, failed ones included, in the order applied.
    pub transactions: Vec<Applied>,
}

/// How a ledger's parts fail to belong together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LedgerError {
    /// A result was changed, added or left out.
    #[error("the results of ledger {0} do not match its header")]
    Results(u32),
    /// An envelope was changed, added or left out.
    #[error("the transaction set of ledger {0} does not match its header")]
    Set(u32),
    /// Results name transactions by a hash that includes the network.
    #[error("the transactions of ledger {0} do not match its results; is it of another network?")]
    Unpaired(u32),
    /// A ledger is missing, repeated or out of order.
    #[error("expected ledger {expected}, found ledger {found}")]
    Sequence {
        /// The ledger that should have come next.
        expected: u32,
        /// The one that came.
        found: u32,
    },
    /// Two consecutive ledgers are not of one chain.
    #[error("ledger {0} is not built on the ledger given before it")]
    Link(u32),
}

impl Ledger {
    /// Checks a ledger as `getLedgers` returns it. Its transactions keep their meta.
    pub fn from_meta(meta: LedgerCloseMeta, network: Network) -> Result<Self, LedgerError> {
        let (parts, metas) = split(meta);
        let mut ledger = Self::from_parts(parts, network)?;
        for (applied, meta) in ledger.transactions.iter_mut().zip(metas) {
            applied.meta = Some(meta);
        }
        Ok(ledger)
    }

    /// Checks a ledger as an archive or a seal holds it.
    pub fn from_parts(parts: Parts, network: Network) -> Result<Self, LedgerError> {
        let Parts {
            header,
            set,
            results,
        } = parts;
        let sequence = header.ledger_seq;
        // Nothing was applied in a genesis ledger, and its header holds zeros for both hashes.
        let genesis = sequence == 1 && results.results.is_empty();
        if !genesis && hash_of(&results) != header.tx_set_result_hash.0 {
            return Err(LedgerError::Results(sequence));
        }
        let envelopes = match set {
            Some(set) if !genesis && built_on_without_set(&header.scp_value).is_none() => {
                if set.hash() != header.scp_value.tx_set_hash.0 {
                    return Err(LedgerError::Set(sequence));
                }
                set.into_envelopes()
            }
            _ => Vec::new(),
        };

        // Results are in the order applied and envelopes are not, so they pair by hash.
        let network_id = network.id();
        let mut by_hash = HashMap::with_capacity(envelopes.len());
        for envelope in envelopes {
            let (hash, inner_hash) = hashes(&envelope, network_id);
            by_hash.insert(hash, (inner_hash, envelope));
        }
        let transactions = Vec::from(results.results)
            .into_iter()
            .map(|pair| {
                let hash = pair.transaction_hash.0;
                let (inner_hash, envelope) = by_hash.remove(&hash)?;
                Some(Applied {
                    hash,
                    inner_hash,
                    envelope,
                    result: pair.result,
                    meta: None,
                })
            })
            .collect::<Option<_>>()
            .ok_or(LedgerError::Unpaired(sequence))?;

        Ok(Self {
            sequence,
            hash: hash_of(&header),
            previous_hash: header.previous_ledger_hash.0,
            close_time: header.scp_value.close_time.0,
            transactions,
        })
    }

    /// Checks that this is ledger `sequence`, built on `previous` if that is known.
    pub fn follows(&self, sequence: u32, previous: Option<Sha256Hash>) -> Result<(), LedgerError> {
        if self.sequence != sequence {
            return Err(LedgerError::Sequence {
                expected: sequence,
                found: self.sequence,
            });
        }
        match previous {
            Some(hash) if hash != self.previous_hash => Err(LedgerError::Link(sequence)),
            _ => Ok(()),
        }
    }
}

impl From<LedgerCloseMeta> for Parts {
    fn from(meta: LedgerCloseMeta) -> Self {
        split(meta).0
    }
}

/// When validators agree to drop a slot's transaction set (CAP-83), the value names no set and
/// carries the previous ledger's hash itself.
pub(crate) fn built_on_without_set(value: &StellarValue) -> Option<Sha256Hash> {
    match &value.ext {
        StellarValueExt::EmptyTxSet(proposed) => Some(proposed.previous_ledger_hash.0),
        StellarValueExt::EmptyTxSetMs(proposed) => Some(proposed.previous_ledger_hash.0),
        StellarValueExt::Basic | StellarValueExt::Signed(_) | StellarValueExt::SignedMs(_) => None,
    }
}

fn split(meta: LedgerCloseMeta) -> (Parts, Vec<TransactionMeta>) {
    type Outcomes = (Vec<TransactionResultPair>, Vec<TransactionMeta>);
    let outcomes = |applied: Vec<TransactionResultMeta>| -> Outcomes {
        applied
            .into_iter()
            .map(|one| (one.result, one.tx_apply_processing))
            .unzip()
    };
    let (entry, set, (results, metas)) = match meta {
        LedgerCloseMeta::V0(meta) => (
            meta.ledger_header,
            TransactionSet::Classic(meta.tx_set),
            outcomes(meta.tx_processing.into()),
        ),
        LedgerCloseMeta::V1(meta) => (
            meta.ledger_header,
            TransactionSet::Generalized(meta.tx_set),
            outcomes(meta.tx_processing.into()),
        ),
        LedgerCloseMeta::V2(meta) => (
            meta.ledger_header,
            TransactionSet::Generalized(meta.tx_set),
            Vec::from(meta.tx_processing)
                .into_iter()
                .map(|one| (one.result, one.tx_apply_processing))
                .unzip(),
        ),
    };
    let results = TransactionResultSet {
        results: results
            .try_into()
            .expect("as many results as the meta held"),
    };
    (
        Parts {
            header: entry.header,
            set: Some(set),
            results,
        },
        metas,
    )
}
