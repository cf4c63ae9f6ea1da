//! Writing a seal.

use std::io::{self, Write};

use counterfoil_wire::stellar::xdr_bytes;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::MAGIC;
use crate::frames::{LAST_FRAGMENT, MAX_FRAME};
use crate::{Anchor, FrameError, Parts, TransactionSet};

/// Writes a seal one ledger at a time. It checks nothing: [`read`](super::read) does.
pub struct Writer<W: Write>(GzEncoder<W>);

impl<W: Write> Writer<W> {
    /// Starts a seal.
    pub fn new(mut output: W) -> io::Result<Self> {
        output.write_all(MAGIC)?;
        Ok(Self(GzEncoder::new(output, Compression::default())))
    }

    /// Adds the next ledger.
    pub fn push(&mut self, parts: &Parts) -> io::Result<()> {
        // The results already show that an empty ledger is empty.
        let set = parts
            .set
            .as_ref()
            .filter(|_| !parts.results.results.is_empty());
        write_frame(&mut self.0, &xdr_bytes(&parts.header))?;
        write_frame(&mut self.0, &encode_set(set))?;
        write_frame(&mut self.0, &xdr_bytes(&parts.results))
    }

    /// Ends the seal with the slot after its last ledger.
    pub fn finish(mut self, anchor: &Anchor) -> io::Result<W> {
        write_frame(&mut self.0, &[])?;
        write_frame(&mut self.0, &encode_set(anchor.set.as_ref()))?;
        for statement in &anchor.statements {
            write_frame(&mut self.0, &xdr_bytes(statement))?;
        }
        self.0.finish()
    }
}

fn encode_set(set: Option<&TransactionSet>) -> Vec<u8> {
    match set {
        None => Vec::new(),
        Some(TransactionSet::Classic(set)) => [vec![0], xdr_bytes(set)].concat(),
        Some(TransactionSet::Generalized(set)) => [vec![1], xdr_bytes(set)].concat(),
    }
}

fn write_frame(output: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    if bytes.len() > MAX_FRAME {
        return Err(io::Error::other(FrameError::FrameTooLarge));
    }
    output.write_all(&(bytes.len() as u32 | LAST_FRAGMENT).to_be_bytes())?;
    output.write_all(bytes)
}
