//! Seals: a range of ledgers with the validators' signatures that vouch for it.
//!
//! `docs/record.md` gives the layout.
//! A seal names neither its network nor whom to trust: both come from the reader.

#[cfg(feature = "archive")]
mod writer;

use std::io::Read;

use counterfoil_wire::stellar::Network;
#[cfg(feature = "archive")]
pub use writer::Writer;

use crate::frames::{Frames, decode};
use crate::{
    Anchor, AnchorError, FrameError, Ledger, LedgerError, Parts, Sha256Hash, TransactionSet,
    Validators,
};

const MAGIC: &[u8; 20] = b"counterfoil.seal/v1\n";
const MAGIC_STEM: &[u8] = b"counterfoil.seal/";

/// The most that a seal may unpack to: over 3,000 busy pubnet ledgers.
const MAX_UNPACKED: u64 = 1 << 30;
const MAX_STATEMENTS: usize = 256;

/// Why a seal proves nothing. None of these says anything about the record beside it, since
/// anyone can put a file there.
#[derive(Debug, thiserror::Error)]
pub enum SealError {
    /// Some other file.
    #[error("it is not a seal")]
    NotASeal,
    /// A format that this version does not know.
    #[error("it is in a newer format; upgrade counterfoil")]
    UnknownVersion,
    /// Something took it for text.
    #[error(
        "its line ends were changed to CRLF, which damages a binary file; copy it again as binary, and in git mark `*.seal binary` in .gitattributes"
    )]
    LineEnds,
    /// The bytes cannot be read.
    #[error(transparent)]
    Unreadable(#[from] FrameError),
    /// Its ledgers do not form a chain.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// It holds no ledger.
    #[error("it holds no ledger")]
    Empty,
    /// It holds more ledgers than the reader allows.
    #[error("it holds more than the limit of {0} ledgers")]
    TooManyLedgers(u32),
    /// It holds more statements than any network has validators.
    #[error("it holds more than the limit of {MAX_STATEMENTS} signatures")]
    TooManyStatements,
    /// The reader's validators do not vouch for it.
    #[error(transparent)]
    Untrusted(#[from] AnchorError),
}

/// What a seal was found to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sealed {
    /// Its first ledger.
    pub first: u32,
    /// Its last ledger.
    pub last: u32,
    /// How many trusted validators signed.
    pub signers: usize,
}

/// Checks a seal, handing each ledger to `visit` on the way.
///
/// Only one ledger is in memory at a time, so the signatures are reached last: whatever
/// `visit` gathered must be thrown away unless this returns `Ok`.
pub fn read(
    mut input: impl Read,
    network: Network,
    validators: &Validators,
    max_ledgers: u32,
    mut visit: impl FnMut(Ledger),
) -> Result<Sealed, SealError> {
    let mut magic = Vec::new();
    (&mut input)
        .take(MAGIC.len() as u64)
        .read_to_end(&mut magic)
        .map_err(FrameError::from)?;
    if magic != MAGIC {
        let has_stem = magic.len() == MAGIC.len() && magic.starts_with(MAGIC_STEM);
        return Err(match (has_stem, magic.last()) {
            (true, Some(b'\r')) => SealError::LineEnds,
            (true, _) => SealError::UnknownVersion,
            (false, _) => SealError::NotASeal,
        });
    }
    let mut frames = Frames::new(input, MAX_UNPACKED);

    let mut span: Option<(u32, u32, Sha256Hash)> = None;
    loop {
        let header = frames.bytes()?;
        if header.is_empty() {
            break;
        }
        let parts = Parts {
            header: decode(&header)?,
            set: decode_set(&frames.bytes()?)?,
            results: frames.value()?,
        };
        let ledger = Ledger::from_parts(parts, network)?;
        let first = span.map_or(ledger.sequence, |(first, ..)| first);
        if let Some((_, last, hash)) = span {
            ledger.follows(last.wrapping_add(1), Some(hash))?;
        }
        if ledger.sequence.wrapping_sub(first) >= max_ledgers {
            return Err(SealError::TooManyLedgers(max_ledgers));
        }
        span = Some((first, ledger.sequence, ledger.hash));
        visit(ledger);
    }
    let (first, last, hash) = span.ok_or(SealError::Empty)?;

    let mut anchor = Anchor {
        set: decode_set(&frames.bytes()?)?,
        statements: Vec::new(),
    };
    while !frames.at_end()? {
        if anchor.statements.len() == MAX_STATEMENTS {
            return Err(SealError::TooManyStatements);
        }
        anchor.statements.push(decode_statement(&frames.bytes()?)?);
    }
    let signers = anchor.check(last, hash, validators, network)?;
    Ok(Sealed {
        first,
        last,
        signers,
    })
}

fn decode_set(bytes: &[u8]) -> Result<Option<TransactionSet>, FrameError> {
    Ok(match bytes {
        [] => None,
        [0, set @ ..] => Some(TransactionSet::Classic(decode(set)?)),
        [1, set @ ..] => Some(TransactionSet::Generalized(decode(set)?)),
        _ => return Err(FrameError::Unexpected("an unknown kind of transaction set")),
    })
}

/// Statements are all held at once, so each gets a far smaller limit than a ledger's parts.
fn decode_statement(bytes: &[u8]) -> Result<stellar_xdr::ScpEnvelope, FrameError> {
    const MAX_STATEMENT: usize = 16 << 10;
    if bytes.len() > MAX_STATEMENT {
        return Err(FrameError::Unexpected(
            "a statement over the limit of 16 KiB",
        ));
    }
    decode(bytes)
}
