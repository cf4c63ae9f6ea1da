//! After the tests: signing, sealing, and the site.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use counterfoil_attest::{Predicate, PrivateKey, sign};
use counterfoil_ledger::Validators;
use counterfoil_network::{Archive, Extent, Rpc, Sealer};
use counterfoil_record::{Document, Run};
use counterfoil_verify::{Conclusion, Verification, bundle_path, seal_path};
use counterfoil_wire::stellar::Network;

use super::{Event, Outcome, Tell};
use crate::anchors::{ArchiveArg, ValidatorArgs};
use crate::commands::seal;
use crate::exit::Exit;
use crate::runs::Finished;
use crate::verifying::VerifyArgs;
use crate::{files, site};

/// Where the signer's public key goes, beside the records.
pub(crate) const PUBLIC_KEY: &str = "signer.pub";

/// What was asked for.
pub(super) struct Publication<'a> {
    pub(super) folder: &'a Path,
    pub(super) key: Option<PrivateKey>,
    pub(super) seal: bool,
    pub(super) rpc_url: Option<&'a str>,
    /// Those of the endpoints on other rails.
    pub(super) other_rpcs: BTreeSet<String>,
    pub(super) tell: Tell<'a>,
}

impl Publication<'_> {
    /// A step that fails stops the gate, and leaves the records as they are.
    pub(super) async fn make(&self, records: &[Finished], outcome: &mut Outcome) {
        let mut flags: Vec<_> = self
            .rpc_url
            .iter()
            .map(|url| format!("--rpc-url={url}"))
            .collect();
        if self.seal {
            match self.seal_all(records).await {
                Ok(Some(offline)) => flags = offline,
                Ok(None) => {}
                Err(error) => outcome.gate.stop(Exit::NoVerdict, format!("the records are not all sealed: {error:#}; `counterfoil seal` can try again")),
            }
        }
        if let Some(key) = &self.key {
            match self.sign_all(records, key) {
                Ok(public) => flags.push(format!("--key={}", public.display())),
                Err(error) => outcome.gate.stop(
                    Exit::NoVerdict,
                    format!("the records are not all signed: {error:#}"),
                ),
            }
        }
        (self.tell)(Event::Stage("verifying the records, and writing the site"));
        let paths = records.iter().map(|it| it.path.clone()).collect();
        let written = async {
            let mut verify = VerifyArgs::of(&flags)?;
            verify.other_rpcs = self.other_rpcs.iter().cloned().collect();
            site::write(&verify, paths, self.folder, self.folder, |it| {
                weigh(it, self.folder, outcome)
            })
            .await
        };
        match written.await {
            Ok(_) => {
                outcome.site = Some(self.folder.join(site::INDEX).to_string_lossy().into_owned())
            }
            Err(error) => outcome.gate.stop(
                Exit::NoVerdict,
                format!("the site was not written: {error:#}"),
            ),
        }
    }

    fn sign_all(&self, records: &[Finished], key: &PrivateKey) -> anyhow::Result<PathBuf> {
        records.iter().try_for_each(|it| sign_new(it, key))?;
        let public = self.folder.join(PUBLIC_KEY);
        if !public.exists() {
            files::create(&public, key.public_key().to_pem().as_bytes())?;
        }
        Ok(public)
    }

    /// Returns the flags that verify from the seals, if those are enough for every record.
    async fn seal_all(&self, records: &[Finished]) -> anyhow::Result<Option<Vec<String>>> {
        let on_stellar = |it: &&Finished| it.record.run.network.parse::<Network>().is_ok();
        let sealable: Vec<_> = records
            .iter()
            .filter(on_stellar)
            .filter(|it| it.record.run.ledgers.is_some())
            .collect();
        let Some(first) = sealable.first() else {
            return Ok(None);
        };
        let (sealer, mut flags) = self.sealer(&first.record.run).await?;
        for Finished { record, path } in sealable {
            (self.tell)(Event::Stage(
                "sealing, which waits for the archive's next checkpoint",
            ));
            sealer
                .await_publication(Extent::of(&record.run)?, |_| {})
                .await?;
            seal::write(&sealer, &record.run, &seal_path(path)).await?;
        }
        flags.push("--offline".to_owned());
        // A channel's state is read from an RPC, and so is any other chain.
        let is_enough = |it: &Finished| on_stellar(&it) && it.record.run.ledgers.is_some();
        Ok(records.iter().all(is_enough).then_some(flags))
    }

    /// A sandbox that the user named is asked for its own archive and validator.
    async fn sealer(&self, run: &Run) -> anyhow::Result<(Sealer, Vec<String>)> {
        if !run.sandbox {
            let network = run.network.parse()?;
            let (archive, validators) = (
                ArchiveArg::default().or_default(network)?,
                ValidatorArgs::default().or_default(network)?,
            );
            return Ok((
                Sealer {
                    archive,
                    validators,
                    instant_sandbox: None,
                    wait: true,
                },
                Vec::new(),
            ));
        }
        let rpc = Rpc::new(self.rpc_url.unwrap_or_default())?;
        let info = rpc
            .sandbox_info()
            .await?
            .context("the RPC is no longer a sandbox")?;
        let sealer = Sealer {
            archive: Archive::new(&info.archive_url)?,
            validators: Validators::new([&info.validator])?,
            instant_sandbox: info.instant.then_some(rpc),
            wait: true,
        };
        Ok((
            sealer,
            vec![format!("--trust-validator={}", info.validator)],
        ))
    }
}

/// Writes the bundle beside a record that this process has just made.
pub(crate) fn sign_new(
    Finished { record, path }: &Finished,
    key: &PrivateKey,
) -> anyhow::Result<()> {
    let digest = Document::parse(&record.to_bytes())?.digest;
    let bundle = sign(&digest.0, &Predicate::of(record), key);
    files::create(&bundle_path(path), bundle.to_json().as_bytes())
}

/// A record that paid nothing and is not signed has nothing to verify, which is no news.
fn weigh(verification: &Verification, folder: &Path, outcome: &mut Outcome) {
    let Some(problem) = verification
        .problems()
        .iter()
        .find(|it| it.result == verification.result())
    else {
        return;
    };
    let line = format!(
        "the record of {} is {}: {}",
        site::name_of(verification.path(), folder),
        problem.result,
        problem.detail
    );
    match problem.result {
        Conclusion::Refuted => outcome.gate.stop(Exit::Failure, line),
        _ if verification
            .record()
            .is_some_and(|it| it.payments.is_empty()) => {}
        _ => outcome.notes.push(line),
    }
}
