//! Closed ledgers: all of them for the archive, a window of them for the RPC.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use stellar_xdr::{
    DependentTxCluster, GeneralizedTransactionSet, Hash, LedgerCloseMeta, LedgerCloseMetaV2,
    LedgerHeader, LedgerHeaderHistoryEntry, LedgerHeaderHistoryEntryExt, ParallelTxExecutionStage,
    ParallelTxsComponent, TransactionEnvelope, TransactionMeta, TransactionMetaV4,
    TransactionPhase, TransactionResultMetaV1, TransactionResultResult, TransactionSetV1,
    TxSetComponent, TxSetComponentTxsMaybeDiscountedFee,
};

use crate::encoding::{hash_of, list};
use crate::settings::BASE_FEE;
use crate::tx::Tx;

pub(crate) struct ClosedLedger {
    pub(crate) meta: LedgerCloseMetaV2,
    /// In apply order, like the results; the set holds them in another.
    envelopes: Vec<TransactionEnvelope>,
}

/// A transaction in a closed ledger.
pub(crate) struct Included<'a> {
    pub(crate) ledger: &'a ClosedLedger,
    /// Its place in the apply order, counted from 1.
    pub(crate) order: u32,
    pub(crate) envelope: &'a TransactionEnvelope,
    pub(crate) applied: &'a TransactionResultMetaV1,
}

pub(crate) struct History {
    /// Consecutive, and never empty.
    ledgers: Vec<Arc<ClosedLedger>>,
    retention: u32,
    /// The ledger and position of each transaction, by outer and by inner hash.
    places: HashMap<Hash, (u32, usize)>,
}

impl History {
    pub(super) fn new(first: ClosedLedger, retention: u32) -> Self {
        Self {
            ledgers: vec![Arc::new(first)],
            retention,
            places: HashMap::new(),
        }
    }

    pub(super) fn push(&mut self, ledger: ClosedLedger) {
        for (index, tx) in ledger.transactions().enumerate() {
            let place = (ledger.sequence(), index);
            let pair = &tx.applied.result;
            self.places.insert(pair.transaction_hash.clone(), place);
            if let TransactionResultResult::TxFeeBumpInnerSuccess(inner)
            | TransactionResultResult::TxFeeBumpInnerFailed(inner) = &pair.result.result
            {
                self.places.insert(inner.transaction_hash.clone(), place);
            }
        }
        self.ledgers.push(Arc::new(ledger));
    }

    pub(crate) fn latest(&self) -> &Arc<ClosedLedger> {
        &self.ledgers[self.ledgers.len() - 1]
    }

    /// The oldest ledger that the RPC still serves.
    pub(crate) fn oldest(&self) -> &ClosedLedger {
        &self.ledgers[self.ledgers.len().saturating_sub(self.retention as usize)]
    }

    pub(crate) fn retained(&self) -> RangeInclusive<u32> {
        self.oldest().sequence()..=self.latest().sequence()
    }

    /// Those of the ledgers that exist, retained or not.
    pub(crate) fn range(&self, wanted: RangeInclusive<u32>) -> &[Arc<ClosedLedger>] {
        let start = self
            .ledgers
            .partition_point(|ledger| ledger.sequence() < *wanted.start());
        let end = self
            .ledgers
            .partition_point(|ledger| ledger.sequence() <= *wanted.end());
        &self.ledgers[start..end.max(start)]
    }

    pub(crate) fn transaction(&self, hash: &Hash) -> Option<Included<'_>> {
        let &(sequence, index) = self.places.get(hash)?;
        let ledger = self.range(sequence..=sequence).first()?;
        let found = ledger.transactions().nth(index);
        found.filter(|_| self.retained().contains(&sequence))
    }
}

impl ClosedLedger {
    pub(super) fn new(
        header: LedgerHeader,
        set: TransactionSetV1,
        applied: Vec<TransactionResultMetaV1>,
        transactions: &[Tx],
    ) -> Self {
        Self {
            meta: LedgerCloseMetaV2 {
                ledger_header: LedgerHeaderHistoryEntry {
                    hash: hash_of(&header),
                    header,
                    ext: LedgerHeaderHistoryEntryExt::V0,
                },
                tx_set: GeneralizedTransactionSet::V1(set),
                tx_processing: list(applied),
                ..LedgerCloseMetaV2::default()
            },
            envelopes: transactions.iter().map(|tx| tx.envelope.clone()).collect(),
        }
    }

    pub(crate) fn header(&self) -> &LedgerHeader {
        &self.meta.ledger_header.header
    }

    pub(crate) fn hash(&self) -> &Hash {
        &self.meta.ledger_header.hash
    }

    pub(crate) fn sequence(&self) -> u32 {
        self.header().ledger_seq
    }

    pub(crate) fn close_time(&self) -> u64 {
        self.header().scp_value.close_time.0
    }

    pub(crate) fn close_meta(&self) -> LedgerCloseMeta {
        LedgerCloseMeta::V2(self.meta.clone())
    }

    pub(crate) fn transactions(&self) -> impl Iterator<Item = Included<'_>> {
        let pairs = self.envelopes.iter().zip(self.meta.tx_processing.iter());
        (1..)
            .zip(pairs)
            .map(|(order, (envelope, applied))| Included {
                ledger: self,
                order,
                envelope,
                applied,
            })
    }
}

impl<'a> Included<'a> {
    pub(crate) fn succeeded(&self) -> bool {
        matches!(
            self.applied.result.result.result,
            TransactionResultResult::TxSuccess(_)
                | TransactionResultResult::TxFeeBumpInnerSuccess(_)
        )
    }

    pub(crate) fn meta(&self) -> &'a TransactionMetaV4 {
        match &self.applied.tx_apply_processing {
            TransactionMeta::V4(meta) => meta,
            _ => unreachable!("the sandbox writes only meta v4"),
        }
    }
}

/// A classic phase and a Soroban phase, each in the order of its envelopes' hashes.
pub(super) fn transaction_set(previous_ledger_hash: Hash, transactions: &[Tx]) -> TransactionSetV1 {
    let envelopes = |soroban: bool| {
        let of_kind = transactions.iter().filter(|tx| tx.is_soroban() == soroban);
        let mut envelopes: Vec<_> = of_kind.map(|tx| tx.envelope.clone()).collect();
        envelopes.sort_by_cached_key(hash_of);
        (!envelopes.is_empty()).then(|| list(envelopes))
    };
    let classic = envelopes(false).map(|txs| {
        TxSetComponent::TxsetCompTxsMaybeDiscountedFee(TxSetComponentTxsMaybeDiscountedFee {
            base_fee: Some(BASE_FEE.into()),
            txs,
        })
    });
    let stage =
        envelopes(true).map(|txs| ParallelTxExecutionStage(list([DependentTxCluster(txs)])));
    let soroban = ParallelTxsComponent {
        base_fee: stage.as_ref().map(|_| BASE_FEE.into()),
        execution_stages: list(stage),
    };
    TransactionSetV1 {
        previous_ledger_hash,
        phases: list([
            TransactionPhase::V0(list(classic)),
            TransactionPhase::V1(soroban),
        ]),
    }
}
