//! Pending transactions: at most one for each source account, as in stellar-core.

use stellar_xdr::{Hash, TransactionResultResult as Code};

use crate::settings::Moment;
use crate::state::State;
use crate::tx::{Refusal, Tx, validate};

/// A fee bump replaces a pending transaction only at this multiple of its rate.
const REPLACEMENT_FACTOR: i128 = 10;

/// The statuses of `sendTransaction`.
pub(crate) enum Admission {
    Pending,
    Duplicate,
    TryAgainLater,
    Refused(Refusal),
}

#[derive(Default)]
pub(super) struct Queue(Vec<Tx>);

impl Queue {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contains(&self, hash: &Hash) -> bool {
        self.0.iter().any(|tx| tx.hash == *hash)
    }

    pub(super) fn admit(&mut self, tx: Tx, state: &State, next: Moment) -> Admission {
        let source = tx.source();
        if let Some(rival) = self.0.iter().find(|other| other.source() == source) {
            // The transaction inside a pending fee bump is pending too.
            if rival.hash == tx.hash || rival.inner_hash == tx.hash {
                return Admission::Duplicate;
            }
            if tx.inner.seq_num < rival.inner.seq_num {
                return Admission::Refused(Code::TxBadSeq.into());
            }
            if tx.fee_bump().is_none() || tx.inner.seq_num > rival.inner.seq_num {
                return Admission::TryAgainLater;
            }
            if !tx.outbids(rival, REPLACEMENT_FACTOR) {
                return Admission::Refused(Code::TxInsufficientFee.into());
            }
        }
        if let Err(refusal) = validate(&tx, state, next, committed_beside(&tx, &self.0)) {
            return Admission::Refused(refusal);
        }
        self.0.retain(|other| other.source() != source);
        self.0.push(tx);
        Admission::Pending
    }

    /// Empties the queue into apply order: classic first, each kind as it arrived.
    /// A transaction that expired while it waited is dropped without a trace.
    pub(super) fn take_valid(&mut self, state: &State, at: Moment) -> Vec<Tx> {
        let mut valid = Vec::new();
        for tx in self.0.drain(..) {
            if validate(&tx, state, at, committed_beside(&tx, &valid)).is_ok() {
                valid.push(tx);
            }
        }
        valid.sort_by_key(Tx::is_soroban);
        valid
    }
}

/// What the fee source of `tx` has bid for the transactions of other accounts.
fn committed_beside(tx: &Tx, pending: &[Tx]) -> i64 {
    pending
        .iter()
        .filter(|other| other.fee_source() == tx.fee_source() && other.source() != tx.source())
        .map(Tx::bid)
        .fold(0, i64::saturating_add)
}
