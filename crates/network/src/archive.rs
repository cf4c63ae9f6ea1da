//! History archives, over HTTP or in a folder.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use counterfoil_ledger::archive::{Category, Checkpoint, CheckpointError, Slot, checkpoint_of};
use futures::future::join_all;
use serde::Deserialize;
use tokio::time::timeout;

use crate::endpoint::Endpoint;
use crate::{Fault, Patience, RpcError};

/// The most that one compressed file may be. Pubnet's largest are under 10 MB.
const MAX_FILE: usize = 64 << 20;
const STATE_FILE: &str = ".well-known/stellar-history.json";
/// How long one of several mirrors may take to say where it ends.
const STATE_TIMEOUT: Duration = Duration::from_secs(10);

/// A history archive, in one place or several. Nothing read from it is trusted: validators' signatures vouch for it.
#[derive(Clone)]
pub struct Archive {
    /// Never empty.
    mirrors: Vec<Location>,
    /// The one to try first: the last that had a whole checkpoint.
    preferred: Arc<AtomicUsize>,
}

#[derive(Clone)]
enum Location {
    Http(Endpoint),
    Folder(PathBuf),
}

/// Why an archive did not give a ledger.
#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    /// The caller's: neither a URL nor a folder.
    #[error("the archive is neither a folder that exists nor an http:// or https:// URL")]
    NotFound,
    /// The server did not answer.
    #[error(transparent)]
    Http(#[from] RpcError),
    /// A file in the folder cannot be read.
    #[error("cannot read {path} in the archive: {cause}")]
    Io {
        /// From the archive's root.
        path: String,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file is not there, or not yet.
    #[error("the archive has no {path}")]
    Missing {
        /// From the archive's root.
        path: String,
    },
    /// A checkpoint's files lack one of its ledgers.
    #[error("the archive's checkpoint lacks ledger {0}")]
    MissingLedger(u32),
    /// A file is damaged.
    #[error("in checkpoint {checkpoint} of the archive, {problem}")]
    Damaged {
        /// The checkpoint's last ledger.
        checkpoint: u32,
        /// What is wrong.
        problem: CheckpointError,
    },
}

impl Archive {
    /// The archive at a URL or in a folder.
    pub fn new(location: &str) -> Result<Self, ArchiveError> {
        Self::mirrored([location])
    }

    /// One chain's archive in several places. What one lacks is taken from the next.
    pub fn mirrored(
        locations: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, ArchiveError> {
        let mirrors = locations.into_iter().map(|it| Location::new(it.as_ref()));
        match mirrors.collect::<Result<Vec<_>, _>>()? {
            mirrors if mirrors.is_empty() => Err(ArchiveError::NotFound),
            mirrors => Ok(Self {
                mirrors,
                preferred: Arc::default(),
            }),
        }
    }

    /// The scheme, host and port, if the first mirror is on a server.
    pub fn origin(&self) -> Option<String> {
        match &self.mirrors[0] {
            Location::Http(endpoint) => Some(endpoint.origin()),
            Location::Folder(_) => None,
        }
    }

    /// The last ledger that any mirror has published, or `None` if none says, as in a partial copy.
    pub async fn latest_ledger(&self) -> Result<Option<u32>, ArchiveError> {
        if self.mirrors.len() > 1 {
            let asked = self
                .mirrors
                .iter()
                .map(|it| timeout(STATE_TIMEOUT, it.latest_ledger()));
            if let Some(latest) = join_all(asked).await.into_iter().flatten().flatten().max() {
                return Ok(latest);
            }
        }
        self.mirrors[0].latest_ledger().await
    }

    /// Reads ledgers in order from `first`, one checkpoint in memory at a time.
    pub(crate) fn slots(&self, first: u32) -> Slots {
        Slots {
            archive: self.clone(),
            next: first,
            open: None,
        }
    }
}

impl Location {
    fn new(location: &str) -> Result<Self, ArchiveError> {
        if Path::new(location).is_dir() {
            return Ok(Self::Folder(location.into()));
        }
        let mut endpoint =
            Endpoint::new("the archive", location).map_err(|_| ArchiveError::NotFound)?;
        endpoint.patience = Patience {
            timeout: Duration::from_secs(60),
            ..Patience::default()
        };
        Ok(Self::Http(endpoint))
    }

    async fn latest_ledger(&self) -> Result<Option<u32>, ArchiveError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct State {
            current_ledger: u32,
        }
        match self.file(STATE_FILE).await {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map(|state: State| Some(state.current_ledger))
                .map_err(|error| ArchiveError::Io {
                    path: STATE_FILE.into(),
                    cause: error.into(),
                }),
            Err(ArchiveError::Missing { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn checkpoint(&self, checkpoint: u32) -> Result<Checkpoint, ArchiveError> {
        let file = |category: Category| async move { self.file(&category.path(checkpoint)).await };
        let ledger = file(Category::Ledger).await?;
        let (transactions, results, scp) = futures::try_join!(
            file(Category::Transactions),
            file(Category::Results),
            file(Category::Scp)
        )?;
        Ok(Checkpoint::new(ledger, transactions, results, scp))
    }

    async fn file(&self, path: &str) -> Result<Vec<u8>, ArchiveError> {
        let missing = || ArchiveError::Missing {
            path: path.to_owned(),
        };
        match self {
            Location::Folder(root) => {
                read_limited(&root.join(path)).map_err(|cause| match cause.kind() {
                    io::ErrorKind::NotFound => missing(),
                    _ => ArchiveError::Io {
                        path: path.to_owned(),
                        cause,
                    },
                })
            }
            Location::Http(endpoint) => {
                let mut url = endpoint.url.clone();
                url.set_path(&format!(
                    "{}/{path}",
                    endpoint.url.path().trim_end_matches('/')
                ));
                let attempt = || endpoint.exchange(|client| client.get(url.clone()), MAX_FILE);
                let (status, body) = endpoint.persist(Fault::is_transient, attempt).await?;
                match status.as_u16() {
                    200 => Ok(body),
                    // A storage bucket that may not be listed answers 403 for a missing file.
                    403 | 404 => Err(missing()),
                    other => Err(endpoint.error(Fault::Status(other)).into()),
                }
            }
        }
    }
}

/// Consecutive ledgers of an [`Archive`].
pub(crate) struct Slots {
    archive: Archive,
    next: u32,
    open: Option<(u32, Checkpoint)>,
}

impl Slots {
    /// The next ledger, unchecked. Of several mirrors' errors, it gives the first.
    pub(crate) async fn read(&mut self) -> Result<Slot, ArchiveError> {
        let (count, first) = (
            self.archive.mirrors.len(),
            self.archive.preferred.load(Ordering::Relaxed),
        );
        let mut outcome = self.read_from(first).await;
        for mirror in (1..count).map(|step| (first + step) % count) {
            if outcome.is_ok() {
                break;
            }
            outcome = self.read_from(mirror).await.or(outcome);
        }
        outcome
    }

    async fn read_from(&mut self, mirror: usize) -> Result<Slot, ArchiveError> {
        let checkpoint = checkpoint_of(self.next);
        let mut files = match self.open.take().filter(|(open, _)| *open == checkpoint) {
            Some((_, files)) => files,
            None => self.archive.mirrors[mirror].checkpoint(checkpoint).await?,
        };
        let slot = (files.slot(self.next))
            .map_err(|problem| ArchiveError::Damaged {
                checkpoint,
                problem,
            })?
            .ok_or(ArchiveError::MissingLedger(self.next))?;
        self.archive.preferred.store(mirror, Ordering::Relaxed);
        (self.open, self.next) = (Some((checkpoint, files)), self.next.wrapping_add(1));
        Ok(slot)
    }
}

fn read_limited(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(MAX_FILE as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE {
        return Err(io::Error::other(format!(
            "it is over the limit of {} MiB",
            MAX_FILE >> 20
        )));
    }
    Ok(bytes)
}
