//! The framing of archive files and seals: gzip over records, each behind a four-byte mark
//! that holds its length with the top bit set (RFC 5531, section 11).

use std::io::{self, BufRead, BufReader, Read};

use counterfoil_wire::stellar::{InvalidXdr, decode_xdr_bytes};
use flate2::read::MultiGzDecoder;
use stellar_xdr::ReadXdr;

pub(crate) const LAST_FRAGMENT: u32 = 1 << 31;

/// A header, transaction set or result set is at most this long: fifteen times a busy pubnet
/// ledger's. Decoded XDR can take over forty times the room of its bytes.
pub(crate) const MAX_FRAME: usize = 4 << 20;

/// Why a framed file could not be read.
#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    /// Not gzip, cut short, or unreadable.
    #[error("it is damaged or cut short ({0})")]
    Damaged(#[from] io::Error),
    /// A record claims more than any ledger holds.
    #[error("a record in it is longer than the limit of {} MiB", MAX_FRAME >> 20)]
    FrameTooLarge,
    /// The file unpacks to more than its kind may.
    #[error("it unpacks to more than the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
    /// A record is not what belongs in its place.
    #[error("it holds {0}")]
    Unexpected(&'static str),
    /// A record is not the XDR that belongs there.
    #[error("it holds XDR that is damaged or of a newer protocol ({0})")]
    Xdr(#[from] InvalidXdr),
}

/// Reads records one at a time, so that memory is bounded by the largest one.
pub(crate) struct Frames<R> {
    input: BufReader<MultiGzDecoder<R>>,
    limit: u64,
    unpacked: u64,
}

impl<R: Read> Frames<R> {
    pub(crate) fn new(gzip: R, limit: u64) -> Self {
        Self {
            input: BufReader::new(MultiGzDecoder::new(gzip)),
            limit,
            unpacked: 0,
        }
    }

    /// Reaching the end also checks gzip's checksum.
    pub(crate) fn at_end(&mut self) -> Result<bool, FrameError> {
        Ok(self.input.fill_buf()?.is_empty())
    }

    pub(crate) fn bytes(&mut self) -> Result<Vec<u8>, FrameError> {
        let mut mark = [0; 4];
        self.input.read_exact(&mut mark)?;
        let length = u32::from_be_bytes(mark)
            .checked_sub(LAST_FRAGMENT)
            .ok_or_else(|| io::Error::other("a record mark is missing"))?;
        if length as usize > MAX_FRAME {
            return Err(FrameError::FrameTooLarge);
        }
        self.unpacked += u64::from(length) + 4;
        if self.unpacked > self.limit {
            return Err(FrameError::TooLarge(self.limit));
        }
        let mut bytes = vec![0; length as usize];
        self.input.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn value<T: ReadXdr>(&mut self) -> Result<T, FrameError> {
        decode(&self.bytes()?)
    }
}

pub(crate) fn decode<T: ReadXdr>(bytes: &[u8]) -> Result<T, FrameError> {
    Ok(decode_xdr_bytes(bytes)?)
}
