//! Making a seal from a history archive.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use counterfoil_ledger::archive::checkpoint_of;
use counterfoil_ledger::seal::{Sealed, Writer};
use counterfoil_ledger::{AnchorError, Ledger, LedgerError, Validators};
use counterfoil_wire::stellar::Network;

use crate::{Archive, ArchiveError};

/// Why a range could not be sealed.
#[derive(Debug, thiserror::Error)]
pub enum SealingError {
    /// The archive did not give a ledger.
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    /// What it gave fails its own hashes.
    #[error("the archive's ledgers do not add up: {0}")]
    Inconsistent(#[from] LedgerError),
    /// The caller's validators did not sign what it gave.
    #[error("in the archive, {0}")]
    Untrusted(#[from] AnchorError),
    /// The output failed.
    #[error("cannot write the seal: {0}")]
    Write(#[from] io::Error),
}

impl Archive {
    /// Writes a seal of `range` to `output`, handing each ledger to `visit` on the way. Unless
    /// this returns `Ok`, both the output and what `visit` gathered are worthless.
    ///
    /// An archive keeps only the statements that its own node heard. If those on the slot after
    /// the range are too few, the seal runs on to the first slot of that checkpoint with enough.
    pub async fn seal(
        &self,
        range: RangeInclusive<u32>,
        network: Network,
        validators: &Validators,
        output: impl Write,
        mut visit: impl FnMut(Ledger),
    ) -> Result<Sealed, SealingError> {
        let (first, wanted) = range.into_inner();
        let final_slot = checkpoint_of(wanted.saturating_add(1));
        let mut writer = Writer::new(output)?;
        let mut slots = self.slots(first);
        let mut slot = slots.read().await?;
        let (mut last, mut previous, mut shortfall) = (first, None, None);
        loop {
            writer.push(&slot.parts)?;
            let ledger = Ledger::from_parts(slot.parts, network)?;
            ledger.follows(last, previous)?;
            let hash = ledger.hash;
            visit(ledger);

            slot = slots.read().await?;
            if last >= wanted {
                let anchor = slot.anchor();
                match anchor.check(last, hash, validators, network) {
                    Ok(signers) => {
                        writer.finish(&anchor)?.flush()?;
                        return Ok(Sealed {
                            first,
                            last,
                            signers,
                        });
                    }
                    Err(error) => {
                        let nearest = *shortfall.get_or_insert(error);
                        if last >= final_slot - 1 {
                            return Err(nearest.into());
                        }
                    }
                }
            }
            (last, previous) = (last + 1, Some(hash));
        }
    }
}
