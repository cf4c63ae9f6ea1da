//! `counterfoil seal`: keep a run's ledgers, with the validators' signatures, beside its record.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use counterfoil_ledger::Validators;
use counterfoil_ledger::seal::Sealed;
use counterfoil_network::{Archive, Extent, Rpc, Sealer};
use counterfoil_record::{Document, MAX_RECORD_BYTES, Run};
use counterfoil_verify::{DEFAULT_MAX_LEDGERS, seal_path};
use serde_json::json;

use crate::anchors::{ArchiveArg, RpcArg, ValidatorArgs};
use crate::exit::Exit;
use crate::listing::{Layout, each_record};
use crate::{files, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Records to seal, or folders of them; NAME.json gets NAME.seal
    #[arg(value_name = "RECORD|DIR", required = true)]
    records: Vec<PathBuf>,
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
    /// Print the result as JSON; for a folder or several records, one object a line
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let args = &args;
    each_record(&args.records, |record, layout| async move {
        seal(args, &record, layout).await
    })
    .await
}

async fn seal(args: &Args, record: &Path, layout: Layout) -> anyhow::Result<Exit> {
    let name = || record.display().to_string();
    let document = Document::parse(&files::read(record, MAX_RECORD_BYTES)?);
    let run = document.with_context(name)?.record.run;
    if layout == Layout::Several && run.ledgers.is_none() {
        terminal::note(format!(
            "note: {} read no ledger, so it needs no seal",
            name()
        ));
        return Ok(Exit::Success);
    }
    if let Some(cost) = counterfoil_checks::rail::no_seal(&run) {
        ensure!(layout == Layout::Several, "{}: {cost}", name());
        terminal::note(format!("note: {}: {cost}", name()));
        return Ok(Exit::Success);
    }
    let extent = Extent::of(&run).with_context(name)?;
    let Extent { range, network, .. } = extent;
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

    let path = seal_path(record);
    let sealed = if path.exists() {
        existing(&path, extent, &validators).with_context(|| {
            format!(
                "{} exists and does not seal this record; move it away first",
                path.display()
            )
        })?
    } else {
        let (archive, instant_sandbox) = match run.sandbox {
            true => sandbox(args).await?,
            false => (args.archive.or_default(network)?, None),
        };
        let sealer = Sealer {
            archive,
            validators,
            instant_sandbox,
            wait: args.wait,
        };
        write(&sealer, &run, &path).await?
    };

    let bytes = path.metadata()?.len();
    let Sealed {
        first,
        last,
        signers,
    } = sealed;
    if args.json {
        layout.print_json(&json!({
        "record": record.to_string_lossy(),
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
            terminal::quoted_path(record),
            trust.collect::<String>()
        ));
    }
    Ok(Exit::Success)
}

/// Writes the seal of `run` to `path`, whole or not at all.
pub(crate) async fn write(sealer: &Sealer, run: &Run, path: &Path) -> anyhow::Result<Sealed> {
    let extent = Extent::of(run)?;
    let waiting = |lag| terminal::note(format!("waiting: {lag}"));
    sealer.await_publication(extent, waiting).await?;

    let mut file = files::draft(path)?;
    let spinner = terminal::spinner();
    let last = extent.range.last;
    let progress = |ledger| spinner.set_message(format!("sealing ledger {ledger} of {last}"));
    let sealed = sealer.seal(extent, &mut file, progress).await;
    spinner.finish_and_clear();
    let sealed = sealed?;
    files::create_from_draft(path, file)?;
    Ok(sealed)
}

fn existing(path: &Path, extent: Extent, validators: &Validators) -> anyhow::Result<Sealed> {
    ensure!(path.is_file(), "it is not a file");
    Ok(extent.check(File::open(path)?, validators)?)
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
        let mirrors = info.archive_mirrors.iter().chain([&info.archive_url]);
        return Ok((Archive::mirrored(mirrors)?, info.instant.then_some(rpc)));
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

/// Seals the record at `record` from a sandbox that ends with this command.
pub(crate) async fn of_own_sandbox(
    sandbox: &counterfoil_sandbox::Sandbox,
    run: &Run,
    record: &Path,
) -> anyhow::Result<Sealed> {
    let sealer = Sealer {
        archive: Archive::new(sandbox.archive_url())?,
        validators: Validators::new([sandbox.validator()])?,
        instant_sandbox: Some(Rpc::new(sandbox.rpc_url())?),
        wait: false,
    };
    write(&sealer, run, &seal_path(record)).await
}
