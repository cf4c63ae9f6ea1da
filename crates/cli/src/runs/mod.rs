//! Running a suite and keeping its record. The commands, the MCP server and the dashboard all
//! come through here, and nothing here prints.

pub(crate) mod networks;
mod report;
pub(crate) mod settings;
mod turns;

use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::ensure;
use counterfoil_record::{Record, Run, SkipKind};
use counterfoil_runner::{Config, Observer, Progress};
use counterfoil_verify::{bundle_path, seal_path};
use futures::future::select_all;
use tokio::signal::unix::{SignalKind, signal};

pub(crate) use self::report::Report;
pub(crate) use self::settings::{
    CapArgs, body_file, body_text, configure, configure_with, rpc_url,
};
pub(crate) use self::turns::Turns;
use crate::files;

/// Where records go unless a file is named.
pub(crate) const FOLDER: &str = "evidence";

/// A run that has ended, whole or not.
pub(crate) struct Finished {
    pub(crate) record: Record,
    /// Where the record is.
    pub(crate) path: PathBuf,
}

/// Runs a suite and writes its record to `out`, or else under `evidence/`.
///
/// When `stop` completes, the run ends with an incomplete record. An error means that the
/// settings cannot work or that the record cannot be written.
pub(crate) async fn execute(
    config: Config,
    out: Option<PathBuf>,
    progress: impl Fn(Progress<'_>) + Send + Sync,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Finished> {
    let keeper = Keeper {
        out,
        written: OnceLock::new(),
        progress,
    };
    let record = counterfoil_runner::run(config, &keeper, stop).await?;
    let path = keeper.written.into_inner();
    let path = path.expect("a run saves its record before it starts");
    Ok(Finished { record, path })
}

/// Why a run that was meant to pay did not, unless one of its verdicts says so already.
pub(crate) fn why_unpaid(record: &Record) -> Option<String> {
    let skipped = |kind| record.checks.iter().find(|it| it.skip_kind == Some(kind));
    let is_explained = record.summary.failed + record.summary.errored > 0;
    let unmet =
        skipped(SkipKind::Dependency).filter(|_| record.payments.is_empty() && !is_explained);
    let skip = skipped(SkipKind::NeedsPayer)
        .or(skipped(SkipKind::Unsupported).filter(|_| record.payments.is_empty()))
        .or(unmet);
    let why = match skip {
        _ if record.run.options.read_only => return None,
        Some(skip) => skip.detail.clone(),
        None if record.run.options.keyless => "no payer key is set".to_owned(),
        None => return None,
    };
    Some(format!(
        "the run could not pay ({why}); pass --read-only if that is what you want"
    ))
}

/// Where a new record goes. A bundle or seal left there by another would seem to refute it.
pub(crate) fn record_path(out: Option<PathBuf>, run: &Run) -> anyhow::Result<PathBuf> {
    let time = run.started_at.format("%Y%m%dT%H%M%SZ");
    let default = || format!("{FOLDER}/{}-{time}-{}.json", run.suite_name(), &run.id[..8]).into();
    let path = out.unwrap_or_else(default);
    ensure!(
        !path.is_dir(),
        "{} is a folder; --out takes the name of a file",
        path.display()
    );
    for taken in [&path, &bundle_path(&path), &seal_path(&path)] {
        ensure!(
            !taken.exists(),
            "{} exists already, and is never overwritten",
            taken.display()
        );
    }
    Ok(path)
}

/// Completes on Ctrl-C, or when the process is told to end. From this call on, neither kills it.
pub(crate) fn interruption() -> io::Result<impl Future<Output = ()> + Send + 'static> {
    let kinds = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ];
    let mut signals = (kinds.into_iter().map(signal)).collect::<io::Result<Vec<_>>>()?;
    Ok(async move {
        select_all(signals.iter_mut().map(|it| Box::pin(it.recv()))).await;
    })
}

struct Keeper<F> {
    out: Option<PathBuf>,
    written: OnceLock<PathBuf>,
    progress: F,
}

impl<F> Keeper<F> {
    fn write(&self, record: &Record) -> anyhow::Result<()> {
        if let Some(path) = self.written.get() {
            return files::replace(path, &record.to_bytes());
        }
        let path = record_path(self.out.clone(), &record.run)?;
        files::create(&path, &record.to_bytes())?;
        self.written.get_or_init(|| path);
        Ok(())
    }
}

impl<F: Fn(Progress<'_>) + Send + Sync> Observer for Keeper<F> {
    fn save(&self, record: &Record) -> io::Result<()> {
        self.write(record)
            .map_err(|error| io::Error::other(format!("{error:#}")))
    }

    fn progress(&self, progress: Progress<'_>) {
        (self.progress)(progress);
    }
}
