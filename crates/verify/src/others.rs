//! Letting one record explain a transfer that another does not account for.
//!
//! Two runs that share a key and overlap in time each see the other's payments.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use counterfoil_checks::bound_settlements;
use counterfoil_record::{Digest, Document, MAX_RECORD_BYTES, Record};

use crate::files;

/// The records that are verified together.
pub(crate) struct Others {
    pub(crate) paths: Vec<PathBuf>,
    /// For the digest of a transaction's hash: a record that made it, and the digest of that
    /// run's id. It takes a second pass over the files, so it is built only if it is needed.
    makers: OnceLock<HashMap<Digest, (usize, Digest)>>,
}

impl Others {
    pub(crate) fn new(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            makers: OnceLock::new(),
        }
    }

    /// The record of another run to which this transaction's nonce binds it.
    ///
    /// Merely listing a transaction explains nothing: a forger could move an awkward payment
    /// into a second file. Nor does the true original explain what its forged copy left out.
    pub(crate) fn explaining(&self, tx_hash: &str, record: &Record) -> Option<&Path> {
        if self.paths.len() < 2 {
            return None;
        }
        let (index, run) = self
            .makers
            .get_or_init(|| self.index())
            .get(&Digest::of(tx_hash))?;
        (*run != Digest::of(&record.run.id)).then(|| self.paths[*index].as_path())
    }

    fn index(&self) -> HashMap<Digest, (usize, Digest)> {
        let mut makers = HashMap::new();
        for (index, path) in self.paths.iter().enumerate() {
            let bytes = files::read(path, MAX_RECORD_BYTES).unwrap_or_default();
            let Ok(Document { record, .. }) = Document::parse(&bytes) else {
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
}
