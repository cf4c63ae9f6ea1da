//! Verifying records on disk: one, or many at once.

use std::borrow::Cow;
use std::io::{self, Read};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use counterfoil_attest::MAX_BUNDLE_BYTES;
use counterfoil_record::{MAX_RECORD_BYTES, Record};
use futures::stream::{self, BoxStream, StreamExt};

use super::files::{self, if_present};
use super::packed;
#[cfg(feature = "rpc")]
use super::rpc::{Progress, Rpcs};
use crate::chain::{Extent, Reading};
use crate::others::Others;
use crate::steps::{self, Inputs};
use crate::{Policy, Verification, bundle_path, seal_path};

/// The most records in memory at once, however many cores there are.
const MAX_IN_FLIGHT: usize = 64;

/// Verifies records under one policy. It needs a Tokio runtime, and does its work on the
/// runtime's blocking threads.
#[derive(Clone)]
pub struct Verifier {
    policy: Arc<Policy>,
    #[cfg(feature = "rpc")]
    progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Verifier {
    /// A verifier that trusts what `policy` names. Nothing is read or contacted yet.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy: Arc::new(policy),
            #[cfg(feature = "rpc")]
            progress: Arc::new(drop),
        }
    }

    /// The same verifier, calling `progress` after each ledger that it reads from an RPC.
    #[cfg(feature = "rpc")]
    #[must_use]
    pub fn on_progress(self, progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self {
            progress: Arc::new(progress),
            ..self
        }
    }

    /// Verifies the record at `path`, with the attestation and seal beside it, or the one record in
    /// a `.zip`. A file that cannot be read is inconclusive.
    pub async fn verify(&self, path: impl AsRef<Path>) -> Verification {
        let mut all = self.verify_all(vec![path.as_ref().to_owned()]);
        all.next().await.expect("one result for each path")
    }

    /// Verifies records on every core, and yields the results in the order given. They share
    /// their reads of the chain, and each may explain transfers that another sees.
    pub fn verify_all(&self, paths: Vec<PathBuf>) -> BoxStream<'static, Verification> {
        let count = paths.len();
        let batch = Arc::new(Batch {
            verifier: self.clone(),
            paths: paths.into_iter().map(packed::only_record).collect(),
            #[cfg(feature = "rpc")]
            rpcs: Rpcs::default(),
            others: Others::default(),
        });
        // Twice the cores, so that none idles while a slow record holds up the order.
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let in_flight = if count > 1 {
            (cores() * 2).min(MAX_IN_FLIGHT)
        } else {
            1
        };
        let verify = move |index: usize| {
            let batch = batch.clone();
            async move {
                let work = tokio::task::spawn_blocking(move || batch.verify(index));
                work.await
                    .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
            }
        };
        stream::iter(0..count)
            .map(verify)
            .buffered(in_flight)
            .boxed()
    }
}

/// What the records of one call share.
struct Batch {
    verifier: Verifier,
    paths: Vec<PathBuf>,
    #[cfg(feature = "rpc")]
    rpcs: Rpcs,
    others: Others,
}

impl Batch {
    fn verify(&self, index: usize) -> Verification {
        let path = &self.paths[index];
        steps::verify(path, &OnDisk { batch: self, path }, &self.verifier.policy)
    }
}

/// One record of a batch, and the files beside it.
struct OnDisk<'a> {
    batch: &'a Batch,
    path: &'a Path,
}

impl Inputs for OnDisk<'_> {
    fn record(&self) -> io::Result<Cow<'_, [u8]>> {
        files::read(self.path, MAX_RECORD_BYTES).map(Cow::Owned)
    }

    fn bundle(&self) -> Option<io::Result<Cow<'_, [u8]>>> {
        if_present(files::read(&bundle_path(self.path), MAX_BUNDLE_BYTES).map(Cow::Owned))
    }

    fn seal(&self) -> Option<io::Result<impl Read>> {
        if_present(files::open(&seal_path(self.path)))
    }

    #[cfg(feature = "rpc")]
    fn chain_view(&self, extent: Extent<'_>) -> Option<Reading> {
        let Verifier { policy, progress } = &self.batch.verifier;
        let share = self.batch.paths.len() > 1;
        let reading = self.batch.rpcs.read(extent, policy, share, &**progress);
        tokio::runtime::Handle::current().block_on(reading)
    }

    #[cfg(feature = "rpc")]
    fn search(&self, extent: crate::chain::SearchedExtent<'_>) -> Option<Reading> {
        let reading = super::search::read(extent, &self.batch.verifier.policy);
        tokio::runtime::Handle::current().block_on(reading)
    }

    #[cfg(not(feature = "rpc"))]
    fn chain_view(&self, _: Extent<'_>) -> Option<Reading> {
        None
    }

    fn explaining(&self, tx_hash: &str, record: &Record) -> Option<&Path> {
        let Batch { paths, others, .. } = self.batch;
        let read = |path: &PathBuf| files::read(path, MAX_RECORD_BYTES).unwrap_or_default();
        let index = others.explaining(tx_hash, record, paths.iter().map(read))?;
        Some(&paths[index])
    }
}
