//! The files of one history-archive checkpoint, read side by side.

use std::fmt;
use std::io::Cursor;

use stellar_xdr::{
    LedgerHeaderHistoryEntry, ReadXdr, ScpEnvelope, ScpHistoryEntry, TransactionHistoryEntry,
    TransactionHistoryEntryExt, TransactionHistoryResultEntry,
};

use crate::frames::Frames;
use crate::quorum::committed_value;
use crate::{Anchor, FrameError, Parts, TransactionSet};

/// The most that one archive file may unpack to. A pubnet checkpoint's largest is about 15 MB.
const MAX_UNPACKED: u64 = 512 << 20;

/// The last ledger of the checkpoint that holds `sequence`. Its files appear once it closes.
pub fn checkpoint_of(sequence: u32) -> u32 {
    sequence | 63
}

/// The files that a checkpoint is published as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// Headers.
    Ledger,
    /// Transaction sets.
    Transactions,
    /// Result sets.
    Results,
    /// Validators' statements.
    Scp,
}

impl Category {
    /// Where this file of `checkpoint` is, from the archive's root.
    pub fn path(self, checkpoint: u32) -> String {
        let [a, b, c, _] = checkpoint.to_be_bytes();
        format!("{self}/{a:02x}/{b:02x}/{c:02x}/{self}-{checkpoint:08x}.xdr.gz")
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ledger => "ledger",
            Self::Transactions => "transactions",
            Self::Results => "results",
            Self::Scp => "scp",
        })
    }
}

/// One of a checkpoint's files could not be read.
#[derive(Debug, thiserror::Error)]
#[error("the {category} file cannot be read: {problem}")]
pub struct CheckpointError {
    /// Which file.
    pub category: Category,
    /// What is wrong with it.
    pub problem: FrameError,
}

/// What an archive holds for one ledger. None of it is checked yet.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The ledger.
    pub parts: Parts,
    /// The statements by which validators committed to it.
    pub statements: Vec<ScpEnvelope>,
}

impl Slot {
    /// This slot as evidence for the ledger before it.
    pub fn anchor(&self) -> Anchor {
        Anchor {
            set: self.parts.set.clone(),
            statements: self.statements.clone(),
        }
    }
}

/// Reads a checkpoint's slots in order, unpacking one at a time.
pub struct Checkpoint {
    headers: File<LedgerHeaderHistoryEntry>,
    sets: File<TransactionHistoryEntry>,
    results: File<TransactionHistoryResultEntry>,
    statements: File<ScpHistoryEntry>,
}

impl Checkpoint {
    /// Takes the four files as published, still compressed.
    pub fn new(ledger: Vec<u8>, transactions: Vec<u8>, results: Vec<u8>, scp: Vec<u8>) -> Self {
        Self {
            headers: File::new(Category::Ledger, ledger, |entry| entry.header.ledger_seq),
            sets: File::new(Category::Transactions, transactions, |entry| {
                entry.ledger_seq
            }),
            results: File::new(Category::Results, results, |entry| entry.ledger_seq),
            statements: File::new(Category::Scp, scp, |ScpHistoryEntry::V0(entry)| {
                entry.ledger_messages.ledger_seq
            }),
        }
    }

    /// Ledger `sequence`, if the checkpoint has its header. Ask in rising order.
    pub fn slot(&mut self, sequence: u32) -> Result<Option<Slot>, CheckpointError> {
        let Some(entry) = self.headers.take(sequence)? else {
            return Ok(None);
        };
        let set = self.sets.take(sequence)?.map(|entry| match entry.ext {
            TransactionHistoryEntryExt::V0 => TransactionSet::Classic(entry.tx_set),
            TransactionHistoryEntryExt::V1(set) => TransactionSet::Generalized(set),
        });
        let results = self
            .results
            .take(sequence)?
            .map(|entry| entry.tx_result_set)
            .unwrap_or_default();
        let mut statements = match self.statements.take(sequence)? {
            Some(ScpHistoryEntry::V0(entry)) => Vec::from(entry.ledger_messages.messages),
            None => Vec::new(),
        };
        statements.retain(|envelope| committed_value(envelope).is_some());
        Ok(Some(Slot {
            parts: Parts {
                header: entry.header,
                set,
                results,
            },
            statements,
        }))
    }
}

/// A file of entries in ledger order, in which a ledger may have no entry.
struct File<T> {
    category: Category,
    frames: Frames<Cursor<Vec<u8>>>,
    sequence_of: fn(&T) -> u32,
    ahead: Option<T>,
}

impl<T: ReadXdr> File<T> {
    fn new(category: Category, gzip: Vec<u8>, sequence_of: fn(&T) -> u32) -> Self {
        let frames = Frames::new(Cursor::new(gzip), MAX_UNPACKED);
        Self {
            category,
            frames,
            sequence_of,
            ahead: None,
        }
    }

    fn take(&mut self, sequence: u32) -> Result<Option<T>, CheckpointError> {
        self.skip_to(sequence).map_err(|problem| CheckpointError {
            category: self.category,
            problem,
        })?;
        Ok(self
            .ahead
            .take_if(|entry| (self.sequence_of)(entry) == sequence))
    }

    fn skip_to(&mut self, sequence: u32) -> Result<(), FrameError> {
        while self
            .ahead
            .as_ref()
            .is_none_or(|entry| (self.sequence_of)(entry) < sequence)
            && !self.frames.at_end()?
        {
            // Freed first, so that two entries are never held at once.
            self.ahead = None;
            self.ahead = Some(self.frames.value()?);
        }
        Ok(())
    }
}
