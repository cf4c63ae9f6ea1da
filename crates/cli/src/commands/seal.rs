//! `counterfoil seal`: keep a run's ledgers, with the validators' signatures, beside its record.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use chrono::{TimeDelta, Utc};
use counterfoil_ledger::archive::checkpoint_of;
use counterfoil_ledger::seal::{self, Sealed};
use counterfoil_ledger::{Ledger, Validators};
use counterfoil_network::{Archive, Rpc, SealingError};
use counterfoil_record::{Document, LedgerRange, MAX_RECORD_BYTES, Run};
use counterfoil_verify::{DEFAULT_MAX_LEDGERS, seal_path};
use counterfoil_wire::stellar::Network;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::anchors::{ArchiveArg, RpcArg, ValidatorArgs};
use crate::exit::Exit;
use crate::{files, terminal};

const LEDGER_SECONDS: i64 = 5;
/// A checkpoint closes every five or six minutes, and takes a moment to upload.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// Longer than a sandbox lets a forgotten run hold it back.
const SANDBOX_WAIT: Duration = Duration::from_secs(90);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The record, NAME.json. The seal is written to NAME.seal
    record: PathBuf,
    #[command(flatten)]
    archive: ArchiveArg,
    /// Wait for the archive to publish the run's ledgers, which takes up to six minutes
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    validators: ValidatorArgs,
    /// For a sandbox record: the sandbox to ask for its archive and to complete the checkpoint
    /// [default: COUNTERFOIL_RPC_URL, else the archive's own server]
    #[arg(long, value_name = "URL")]
    rpc_url: Option<String>,
    /// Refuse a run that covers more ledgers than this
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_LEDGERS)]
    max_ledgers: u32,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// Where a run's ledgers come from, and whose signatures make them count.
pub(crate) struct Sealer {
    pub(crate) archive: Archive,
    pub(crate) validators: Validators,
    /// A sandbox that closes ledgers on demand, and so must be asked to finish a checkpoint.
    pub(crate) instant_sandbox: Option<Rpc>,
    pub(crate) wait: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let name = || args.record.display().to_string();
    let document = Document::parse(&files::read(&args.record, MAX_RECORD_BYTES)?);
    let run = document.with_context(name)?.record.run;
    let (range, network) = extent(&run).with_context(name)?;
    ensure!(
        range.last - range.first < args.max_ledgers,
        "the run covers more than {} ledgers; raise --max-ledgers to seal it",
        args.max_ledgers
    );
    let validators = if run.sandbox {
        args.validators.supplied()?.context(
            "this record was made on a sandbox; give the validator that `counterfoil sandbox` \
             printed with --trust-validator",
        )?
    } else {
        args.validators.or_default(network)?
    };

    let path = seal_path(&args.record);
    let sealed = if path.exists() {
        existing(&path, &run, &validators).with_context(|| {
            format!(
                "{} exists and does not seal this record; move it away first",
                path.display()
            )
        })?
    } else {
        let (archive, instant_sandbox) = match run.sandbox {
            true => sandbox(&args).await?,
            false => (args.archive.or_default(network)?, None),
        };
        Sealer {
            archive,
            validators,
            instant_sandbox,
            wait: args.wait,
        }
        .seal(&run, &path)
        .await?
    };

    let bytes = path.metadata()?.len();
    let Sealed {
        first,
        last,
        signers,
    } = sealed;
    if args.json {
        terminal::print_json(&json!({
            "seal": path.to_string_lossy(), "bytes": bytes,
            "ledgers": {"first": first, "last": last}, "signers": signers,
        }));
    } else {
        let trust = args
            .validators
            .keys()
            .into_iter()
            .map(|key| format!(" --trust-validator {key}"));
        terminal::print(format!(
            "{} seals ledgers {first} to {last} in {bytes} bytes, signed by {signers} of the \
             trusted validators.\n\nNext:\n  counterfoil verify {} --offline{}",
            terminal::quoted_path(&path),
            terminal::quoted_path(&args.record),
            trust.collect::<String>()
        ));
    }
    Ok(Exit::Success)
}

impl Sealer {
    /// Writes the seal of `run` to `path`, whole or not at all.
    pub(crate) async fn seal(&self, run: &Run, path: &Path) -> anyhow::Result<Sealed> {
        let (range, network) = extent(run)?;
        self.await_publication(range, run.sandbox).await?;

        let mut file = files::draft(path)?;
        let spinner = terminal::spinner();
        let mut ends = Ends::of(range);
        let visit = |ledger: Ledger| {
            spinner.set_message(format!(
                "sealing ledger {} of {}",
                ledger.sequence, range.last
            ));
            ends.see(&ledger);
        };
        let ledgers = range.first..=range.last;
        let sealed = self
            .archive
            .seal(ledgers, network, &self.validators, &mut file, visit)
            .await;
        spinner.finish_and_clear();
        let sealed = sealed.map_err(|error| match error {
            SealingError::Untrusted(_) => anyhow!("{error}; check --trust-validator"),
            other => anyhow!("{other}"),
        })?;
        ends.check()?;
        files::create_from_draft(path, file)?;
        Ok(sealed)
    }

    async fn await_publication(&self, range: &LedgerRange, sandbox: bool) -> anyhow::Result<()> {
        // The signatures that vouch for the last ledger are on the slot after it.
        let needed = checkpoint_of(range.last.saturating_add(1));
        let due = TimeDelta::seconds(i64::from(needed - range.last) * LEDGER_SECONDS + 30);
        let due = range
            .last_closed_at
            .checked_add_signed(due)
            .unwrap_or(range.last_closed_at);
        let started = Instant::now();
        let mut announced = false;
        loop {
            if let Some(rpc) = &self.instant_sandbox {
                let latest = rpc.latest_ledger().await?.sequence;
                ensure!(
                    latest >= range.last,
                    "the record was not made on this sandbox: {ANOTHER_CHAIN}"
                );
                if latest < needed {
                    rpc.sandbox_advance(needed).await?;
                }
            }
            let published = match self.archive.latest_ledger().await? {
                Some(published) if published < needed => published,
                _ => return Ok(()),
            };
            let state =
                format!("the archive ends at ledger {published}, and the seal needs {needed}");
            let overdue = Utc::now() - due > TimeDelta::hours(1);
            let patience = match (self.wait, &self.instant_sandbox) {
                _ if overdue && !sandbox => bail!("{state}: it has stalled, or {ANOTHER_CHAIN}"),
                (true, _) => LONGEST_WAIT,
                (false, Some(_)) => SANDBOX_WAIT,
                (false, None) if sandbox => {
                    bail!("{state}; come back when it has closed, or add --wait")
                }
                (false, None) => bail!(
                    "{state}; come back after {}, or add --wait",
                    due.max(Utc::now() + TimeDelta::minutes(1))
                        .format("%H:%M:%S UTC")
                ),
            };
            ensure!(
                started.elapsed() < patience,
                "gave up after {} s: {state}",
                patience.as_secs()
            );
            if !std::mem::replace(&mut announced, true) {
                terminal::note(format!("waiting: {state}"));
            }
            sleep(Duration::from_millis(if sandbox { 200 } else { 5000 })).await;
        }
    }
}

const ANOTHER_CHAIN: &str = "it holds another chain than the record's, as after a reset";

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

    fn check(&self) -> anyhow::Result<()> {
        match self.0.first() {
            None => Ok(()),
            Some((sequence, _)) => {
                bail!("the record's ledger {sequence} is not there: {ANOTHER_CHAIN}")
            }
        }
    }
}

fn extent(run: &Run) -> anyhow::Result<(&LedgerRange, Network)> {
    let range = run
        .ledgers
        .as_ref()
        .context("the run never reached the chain: nothing to seal")?;
    ensure!(
        range.first <= range.last,
        "its ledger range ends before it starts"
    );
    Ok((range, run.network.parse()?))
}

fn existing(path: &Path, run: &Run, validators: &Validators) -> anyhow::Result<Sealed> {
    let (range, network) = extent(run)?;
    ensure!(path.is_file(), "it is not a file");
    let mut ends = Ends::of(range);
    let sealed = seal::read(File::open(path)?, network, validators, u32::MAX, |it| {
        ends.see(&it)
    })?;
    ends.check().map(|()| sealed)
}

/// A sandbox record's archive, and its sandbox if that closes ledgers on demand.
async fn sandbox(args: &Args) -> anyhow::Result<(Archive, Option<Rpc>)> {
    let supplied = RpcArg {
        rpc_url: args.rpc_url.clone(),
    }
    .supplied()?;
    let Some(archive) = args.archive.supplied()? else {
        let rpc = supplied.context(
            "this record was made on a sandbox; give the archive that `counterfoil sandbox` \
             printed with --archive",
        )?;
        let info = rpc.sandbox_info().await?;
        let info = info.with_context(|| format!("{} is not a sandbox", rpc.origin()))?;
        return Ok((
            Archive::new(&info.archive_url)?,
            info.instant.then_some(rpc),
        ));
    };
    // A copy of the archive may be served by anything, or outlive its sandbox.
    let own_server = archive.origin().and_then(|origin| Rpc::new(&origin).ok());
    let flagged = supplied.filter(|_| args.rpc_url.is_some() || own_server.is_some());
    for rpc in [own_server, flagged].into_iter().flatten() {
        if let Ok(Some(info)) = rpc.sandbox_info().await {
            return Ok((archive, info.instant.then_some(rpc)));
        }
    }
    Ok((archive, None))
}
