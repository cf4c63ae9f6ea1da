//! Letting one record explain a transfer that another does not account for.
//!
//! Two runs that share a key and overlap in time each see the other's payments.

use std::collections::HashMap;
use std::sync::OnceLock;

use counterfoil_checks::bound_settlements;
use counterfoil_record::{Digest, Document, Record};

/// What is known of the records that are verified together.
#[derive(Default)]
pub(crate) struct Others {
    /// For the digest of a transaction's hash: a record that made it, and the digest of that
    /// run's id. It takes a second pass over the files, so it is built only if it is needed.
    makers: OnceLock<HashMap<Digest, (usize, Digest)>>,
}

impl Others {
    /// The place in `files` of another run's record, to which this transaction's nonce binds it.
    ///
    /// Merely listing a transaction explains nothing: a forger could move an awkward payment
    /// into a second file. Nor does the true original explain what its forged copy left out.
    pub(crate) fn explaining(
        &self,
        tx_hash: &str,
        record: &Record,
        files: impl ExactSizeIterator<Item = impl AsRef<[u8]>>,
    ) -> Option<usize> {
        if files.len() < 2 {
            return None;
        }
        let makers = self.makers.get_or_init(|| makers(files));
        let (index, run) = makers.get(&Digest::of(tx_hash))?;
        (*run != Digest::of(&record.run.id)).then_some(*index)
    }
}

fn makers(files: impl Iterator<Item = impl AsRef<[u8]>>) -> HashMap<Digest, (usize, Digest)> {
    let mut makers = HashMap::new();
    for (index, file) in files.enumerate() {
        let Ok(Document { record, .. }) = Document::parse(file.as_ref()) else {
            continue;
        };
        for settlement in bound_settlements(&record) {
            makers.insert(
                Digest::of(&settlement.tx_hash),
                (index, Digest::of(&record.run.id)),
            );
        }
    }
    makers
}
