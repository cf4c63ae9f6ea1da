//! Sealing a run: waiting for the archive, and checking that it holds the record's own chain.

use std::io::{Read, Write};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use counterfoil_ledger::archive::checkpoint_of;
use counterfoil_ledger::seal::{self, SealError, Sealed};
use counterfoil_ledger::{Ledger, Validators};
use counterfoil_record::{LedgerRange, Run};
use counterfoil_wire::stellar::Network;
use tokio::time::{Instant, sleep};

use crate::{Archive, ArchiveError, Rpc, RpcError, SealingError};

const LEDGER_SECONDS: i64 = 5;
/// A checkpoint closes every five or six minutes, and takes a moment to upload.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// Longer than a sandbox lets a forgotten run hold it back.
const SANDBOX_WAIT: Duration = Duration::from_secs(90);
const ANOTHER_CHAIN: &str = "it holds another chain than the record's, as after a reset";

/// Why a run has no seal.
#[derive(Debug, thiserror::Error)]
pub enum SealerError {
    /// The record names no ledgers.
    #[error("the run never reached the chain: nothing to seal")]
    NoLedgers,
    /// The record's range is empty.
    #[error("its ledger range ends before it starts")]
    Backwards,
    /// The record's network is not one of Stellar's.
    #[error(transparent)]
    Network(<Network as FromStr>::Err),
    /// The sandbox did not answer.
    #[error(transparent)]
    Rpc(#[from] RpcError),
    /// The archive did not say where it ends.
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    /// The sandbox has not reached the record's last ledger.
    #[error("the record was not made on this sandbox: {ANOTHER_CHAIN}")]
    AnotherSandbox,
    /// The ledgers should have been published long ago.
    #[error("{0}: it has stalled, or {ANOTHER_CHAIN}")]
    Stalled(Lag),
    /// The sandbox has yet to close the checkpoint.
    #[error("{0}; come back when it has closed, or add --wait")]
    NotClosed(Lag),
    /// The archive has yet to publish the checkpoint, and should by this time.
    #[error("{lag}; come back after {}, or add --wait", due.format("%H:%M:%S UTC"))]
    NotPublished {
        /// How far behind it is.
        lag: Lag,
        /// When to try again.
        due: DateTime<Utc>,
    },
    /// The wait, of this many seconds, ran out.
    #[error("gave up after {1} s: {0}")]
    GaveUp(Lag, u64),
    /// The trusted validators did not sign the archive's ledgers.
    #[error("{0}; check --trust-validator")]
    Untrusted(SealingError),
    /// The ledgers could not be read or written.
    #[error("{0}")]
    Sealing(SealingError),
    /// An existing seal does not hold.
    #[error(transparent)]
    Existing(#[from] SealError),
    /// A ledger that the record names by hash is not among those sealed.
    #[error("the record's ledger {0} is not there: {ANOTHER_CHAIN}")]
    Absent(u32),
}

/// How far an archive is behind what a seal needs.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the archive ends at ledger {published}, and the seal needs {needed}")]
pub struct Lag {
    published: u32,
    needed: u32,
}

/// The ledgers that a run's seal must cover.
#[derive(Clone, Copy, Debug)]
pub struct Extent<'a> {
    /// The record's range.
    pub range: &'a LedgerRange,
    /// The network that it is on.
    pub network: Network,
    sandbox: bool,
}

impl<'a> Extent<'a> {
    /// The extent of a run that reached the chain.
    pub fn of(run: &'a Run) -> Result<Self, SealerError> {
        let range = run.ledgers.as_ref().ok_or(SealerError::NoLedgers)?;
        if range.first > range.last {
            return Err(SealerError::Backwards);
        }
        Ok(Self {
            range,
            network: run.network.parse().map_err(SealerError::Network)?,
            sandbox: run.sandbox,
        })
    }

    /// Checks that an existing seal is signed by `validators`, and is this run's.
    pub fn check(self, seal: impl Read, validators: &Validators) -> Result<Sealed, SealerError> {
        let mut ends = Ends::of(self.range);
        let sealed = seal::read(seal, self.network, validators, u32::MAX, |it| ends.see(&it))?;
        ends.check().map(|()| sealed)
    }
}

/// Where a run's ledgers come from, and whose signatures make them count.
pub struct Sealer {
    /// The source of the ledgers.
    pub archive: Archive,
    /// Those whose signatures count.
    pub validators: Validators,
    /// A sandbox that closes ledgers on demand, and so must be asked to finish a checkpoint.
    pub instant_sandbox: Option<Rpc>,
    /// Whether to wait for ledgers that are not published yet.
    pub wait: bool,
}

impl Sealer {
    /// Returns once the archive has what the seal needs. `waiting` hears once that it has not.
    pub async fn await_publication(
        &self,
        Extent { range, sandbox, .. }: Extent<'_>,
        waiting: impl FnOnce(Lag),
    ) -> Result<(), SealerError> {
        // The signatures that vouch for the last ledger are on the slot after it.
        let needed = checkpoint_of(range.last.saturating_add(1));
        let due = TimeDelta::seconds(i64::from(needed - range.last) * LEDGER_SECONDS + 30);
        let due = range
            .last_closed_at
            .checked_add_signed(due)
            .unwrap_or(range.last_closed_at);
        let started = Instant::now();
        let mut waiting = Some(waiting);
        loop {
            if let Some(rpc) = &self.instant_sandbox {
                let latest = rpc.latest_ledger().await?.sequence;
                if latest < range.last {
                    return Err(SealerError::AnotherSandbox);
                }
                if latest < needed {
                    rpc.sandbox_advance(needed).await?;
                }
            }
            let lag = match self.archive.latest_ledger().await? {
                Some(published) if published < needed => Lag { published, needed },
                _ => return Ok(()),
            };
            let overdue = Utc::now() - due > TimeDelta::hours(1);
            let patience = match (self.wait, &self.instant_sandbox) {
                _ if overdue && !sandbox => return Err(SealerError::Stalled(lag)),
                (true, _) => LONGEST_WAIT,
                (false, Some(_)) => SANDBOX_WAIT,
                (false, None) if sandbox => return Err(SealerError::NotClosed(lag)),
                (false, None) => {
                    let due = due.max(Utc::now() + TimeDelta::minutes(1));
                    return Err(SealerError::NotPublished { lag, due });
                }
            };
            if started.elapsed() >= patience {
                return Err(SealerError::GaveUp(lag, patience.as_secs()));
            }
            if let Some(announce) = waiting.take() {
                announce(lag);
            }
            sleep(Duration::from_millis(if sandbox { 200 } else { 5000 })).await;
        }
    }

    /// Writes the seal of published ledgers to `output`, telling `progress` of each one's number.
    /// Unless this returns `Ok`, the output is worthless.
    pub async fn seal(
        &self,
        Extent { range, network, .. }: Extent<'_>,
        output: impl Write,
        mut progress: impl FnMut(u32),
    ) -> Result<Sealed, SealerError> {
        let mut ends = Ends::of(range);
        let visit = |ledger: Ledger| {
            progress(ledger.sequence);
            ends.see(&ledger);
        };
        let ledgers = range.first..=range.last;
        let sealing = self
            .archive
            .seal(ledgers, network, &self.validators, output, visit);
        let sealed = sealing.await.map_err(|error| match error {
            SealingError::Untrusted(_) => SealerError::Untrusted(error),
            other => SealerError::Sealing(other),
        })?;
        ends.check().map(|()| sealed)
    }
}

/// Whether the ledgers seen include the two that a record names by hash.
struct Ends<'a>(Vec<(u32, &'a str)>);

impl<'a> Ends<'a> {
    fn of(range: &'a LedgerRange) -> Self {
        Self(vec![
            (range.first, &range.first_hash),
            (range.last, &range.last_hash),
        ])
    }

    fn see(&mut self, ledger: &Ledger) {
        self.0
            .retain(|end| *end != (ledger.sequence, &hex::encode(ledger.hash)));
    }

    fn check(&self) -> Result<(), SealerError> {
        match self.0.first() {
            None => Ok(()),
            Some(&(sequence, _)) => Err(SealerError::Absent(sequence)),
        }
    }
}
