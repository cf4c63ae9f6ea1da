//! One buyer run, from its flags to its files. Nothing here prints.

use std::time::Duration;

use anyhow::Context;
use counterfoil_attest::{Predicate, PrivateKey, sign};
use counterfoil_buyer::{Battery, Chain, Client};
use counterfoil_ledger::Validators;
use counterfoil_record::{CheckResult, Digest, Record};
use counterfoil_retry::Signal;
use counterfoil_verify::{Conclusion, Policy, Source, Verification, Verifier, bundle_path};

use super::TestArgs;
use crate::commands::retry::blank_record;
use crate::commands::{attest, seal};
use crate::exit::Exit;
use crate::files;
use crate::runs::{Finished, record_path};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(30);

/// A buyer run that has ended, whole or not.
pub(crate) struct Tested {
    /// Its record still holds the client's output, which the file may not.
    pub(crate) finished: Finished,
    /// The key that signed the ledgers in the seal beside the record.
    pub(crate) validator: Option<String>,
    /// What `verify` makes of the files, if the record was signed.
    pub(crate) verification: Option<Verification>,
}

impl Tested {
    /// A signed record that does not verify is no result.
    pub(super) fn exit(&self) -> Exit {
        match self.verification.as_ref().map(Verification::result) {
            None | Some(Conclusion::Verified) => Exit::Success,
            Some(_) => Exit::NoVerdict,
        }
    }

    /// A policy that trusts the run's own seal, and no signer yet.
    pub(crate) fn policy(&self) -> anyhow::Result<Policy> {
        let mut policy = Policy::new(Source::Offline);
        policy.validators = self
            .validator
            .as_deref()
            .map(|key| Validators::new([key]))
            .transpose()?;
        Ok(policy)
    }
}

/// Runs a client on `chain`, or else on a new one. Everything that can be checked beforehand is.
pub(super) async fn run(
    args: &TestArgs,
    client: Client,
    chain: Option<Chain>,
    tell: impl Fn(CheckResult) + Sync,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Tested> {
    args.terms.check()?;
    let mut record = blank_record(&args.name);
    record.run.options.request = Some(Default::default());
    record.run.options.only = selected(&args.only)?;
    let path = record_path(args.out.clone(), &record.run)?;
    drop(files::draft(&path)?);
    let key = args.key.as_deref().map(attest::read_key).transpose()?;

    let chain = match chain {
        Some(chain) => chain,
        None => Chain::start(args.terms.network).await?,
    };
    let battery = Battery {
        client,
        setup: args.terms.setup(&chain)?,
        chain,
        jobs: args.jobs,
        stop: Signal::default(),
        time_limit: args
            .time_limit
            .unwrap_or(DEFAULT_TIME_LIMIT.max(args.terms.client_timeout * 6)),
    };
    let stopping = async {
        stop.await;
        battery.stop.raise();
        std::future::pending().await
    };
    tokio::select! { () = battery.run(&mut record, tell) => {} never = stopping => never }

    let bytes = published(&record, args.record_output).to_bytes();
    files::create(&path, &bytes)?;
    let mut tested = Tested {
        finished: Finished { record, path },
        validator: None,
        verification: None,
    };
    if let Some(sandbox) = battery
        .chain
        .sandbox()
        .filter(|_| !tested.finished.record.settlements.is_empty())
    {
        seal::of_own_sandbox(sandbox, &tested.finished.record.run, &tested.finished.path)
            .await
            .context("the record was written, but could not be sealed")?;
        tested.validator = Some(sandbox.validator().to_owned());
    }
    if let Some(key) = key {
        tested.verification = Some(sign_and_verify(&tested, &bytes, &key).await?);
    }
    Ok(tested)
}

fn selected(only: &[String]) -> anyhow::Result<Vec<String>> {
    let named = only
        .iter()
        .map(|id| id.trim())
        .filter(|id| !id.is_empty())
        .map(|id| {
            let check = counterfoil_checks::find(id).filter(|it| it.is_of_buyer());
            Ok(check
                .with_context(|| {
                    format!("{id:?} is not a buyer check; see `counterfoil checks --suite buyer`")
                })?
                .id
                .to_string())
        });
    let mut ids = named.collect::<anyhow::Result<Vec<_>>>()?;
    ids.sort();
    ids.dedup();
    Ok(ids)
}

/// The record without what may hold the user's secrets, unless they asked for it.
fn published(record: &Record, with_output: bool) -> Record {
    let mut record = record.clone();
    for reading in record.readings.iter_mut().filter(|_| !with_output) {
        reading
            .value
            .as_object_mut()
            .and_then(|it| it.remove("output"));
    }
    record
}

async fn sign_and_verify(
    tested: &Tested,
    bytes: &[u8],
    key: &PrivateKey,
) -> anyhow::Result<Verification> {
    let Finished { record, path } = &tested.finished;
    let bundle = sign(&Digest::of(bytes).0, &Predicate::of(record), key);
    files::create(&bundle_path(path), bundle.to_json().as_bytes())?;
    let mut policy = tested.policy()?;
    policy.signers.keys.push(key.public_key());
    Ok(Verifier::new(policy).verify(path).await)
}
