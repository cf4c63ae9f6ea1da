//! The steps in order, for one record or for many.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use counterfoil_checks::Evidence;
use counterfoil_ledger::Ledger;
use counterfoil_record::{Document, MAX_RECORD_BYTES, Record};
use futures::stream::{self, BoxStream, StreamExt};
use tokio::runtime::Handle;

use crate::chain::{Extent, Rpcs};
use crate::others::Others;
use crate::survey::Findings;
use crate::{Basis, Chain, Policy, Step, Verification, evidence, files, seal_path, signature};

/// The most records in memory at once, however many cores there are.
const MAX_IN_FLIGHT: usize = 64;

/// Verifies records under one policy. It needs a Tokio runtime, and does its work on the
/// runtime's blocking threads.
#[derive(Clone)]
pub struct Verifier {
    policy: Arc<Policy>,
    progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

/// How far the reading of one record's range from an RPC has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Ledgers read so far.
    pub read: u32,
    /// Ledgers in the range.
    pub total: u32,
}

impl Verifier {
    /// A verifier that trusts what `policy` names. Nothing is read or contacted yet.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy: Arc::new(policy),
            progress: Arc::new(drop),
        }
    }

    /// The same verifier, calling `progress` after each ledger that it reads from an RPC.
    #[must_use]
    pub fn on_progress(self, progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self {
            progress: Arc::new(progress),
            ..self
        }
    }

    /// Verifies the record at `path`, with the attestation and seal beside it. A file that
    /// cannot be read is inconclusive.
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
            rpcs: Rpcs::default(),
            others: Others::new(paths),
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
                let work =
                    tokio::task::spawn_blocking(move || batch.verify(&batch.others.paths[index]));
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
    rpcs: Rpcs,
    others: Others,
}

impl Batch {
    fn verify(&self, path: &Path) -> Verification {
        let mut out = Verification::new(path.to_owned());
        // Step 1.
        let (document, json) = match read(path) {
            Ok(document) => document,
            Err(why) => {
                out.doubt(Step::File, why);
                return out;
            }
        };
        let evidence = match Evidence::within_limits(&document.record) {
            Ok(evidence) => evidence.read_from(&json),
            Err(why) => {
                out.doubt(Step::File, why);
                return out;
            }
        };
        if !document.is_canonical {
            out.note(
                "the file was reformatted or saved differently since it was written; that \
                 changes nothing here, but cosign hashes the bytes as they stand and would differ",
            );
        }
        // Step 2.
        signature::check(&document, &self.verifier.policy.signers, &mut out);
        // Steps 3 and 4.
        let judgement = evidence::check(&document, &evidence, &mut out);
        drop(evidence);
        let Document {
            mut record, digest, ..
        } = document;
        // Step 5. A payment that no verdict rests on must still not be hidden.
        let claims_chain = out.claims.iter().any(|claim| claim.basis == Basis::Chain);
        if claims_chain || !record.payments.is_empty() || !record.settlements.is_empty() {
            self.check_chain(&record, &mut out);
        }
        // Step 6.
        if out.problems().is_empty() && !claims_chain && !out.signer.is_trusted() {
            let detail = "nothing outside the file supports it: no verdict rests on the chain, \
                          and no signer that you named with --key or --identity vouches for it";
            out.doubt(Step::Support, detail);
        }
        judgement.store(&mut record);
        out.document = Some((record, digest));
        out
    }

    fn check_chain(&self, record: &Record, out: &mut Verification) {
        let Some((chain, findings)) = self.read_chain(record, out) else {
            return;
        };
        out.chain = chain;
        for contradiction in findings.contradictions {
            out.refute(Step::Chain, contradiction);
        }
        let mut explainers = Vec::new();
        for (ledger, hash) in findings.strays {
            match self.others.explaining(&hash, record) {
                Some(other) if explainers.contains(&other) => {}
                Some(other) => explainers.push(other),
                None => out.doubt(
                    Step::Chain,
                    format!(
                        "transaction {hash} in ledger {ledger} pays a recipient of the run from \
                         one of its accounts, and is not in the record; if another run made it, \
                         verify the two records together"
                    ),
                ),
            }
        }
        if findings.more_strays {
            out.doubt(
                Step::Chain,
                "its accounts made too many other transfers to account for",
            );
        }
        for other in explainers {
            out.note(format!(
                "other transfers in its range belong to {}",
                other.display()
            ));
        }
        // A chain claim is read from the evidence, so it falls with either.
        let mut problems = out.problems().iter();
        let confirmed =
            !problems.any(|it| matches!(it.step, Step::File | Step::Evidence | Step::Chain));
        for claim in &mut out.claims {
            claim.confirmed = confirmed && claim.basis == Basis::Chain;
        }
    }

    /// The RPC's word if it has the record's ledgers, or else the seal's.
    fn read_chain(&self, record: &Record, out: &mut Verification) -> Option<(Chain, Findings)> {
        let policy = &self.verifier.policy;
        let extent = Extent::of(record, policy)
            .map_err(|why| out.doubt(Step::Chain, why))
            .ok()?;
        let (first, last) = (extent.range.first, extent.range.last);
        let progress = |ledger: &Ledger| {
            (self.verifier.progress)(Progress {
                read: ledger.sequence - first + 1,
                total: last - first + 1,
            });
        };
        let share = self.others.paths.len() > 1;
        let live = Handle::current().block_on(self.rpcs.read(extent, policy, share, progress));

        let seal = seal_path(out.path());
        if !seal.exists() {
            out.missing.push(seal.clone());
        }
        let live_gap = match live {
            Some(Ok(reading)) => return Some(reading),
            Some(Err(why)) => Some(why),
            None => None,
        };
        let absent = || Err(format!("there is no seal at {}", seal.display()));
        match extent.read_seal(&seal, policy).unwrap_or_else(absent) {
            Ok(reading) => {
                live_gap
                    .into_iter()
                    .for_each(|why| out.note(format!("the seal was used: {why}")));
                Some(reading)
            }
            Err(seal_gap) => {
                live_gap
                    .into_iter()
                    .chain([seal_gap])
                    .for_each(|why| out.doubt(Step::Chain, why));
                None
            }
        }
    }
}

fn read(path: &Path) -> Result<(Document, serde_json::Value), String> {
    let bytes =
        files::read(path, MAX_RECORD_BYTES).map_err(|error| format!("cannot read it: {error}"))?;
    Document::parse_with_json(&bytes).map_err(|error| match files::record_beside(path) {
        Some(record) => format!("{error}; name {record}, and the files beside it are read too"),
        None => error.to_string(),
    })
}
