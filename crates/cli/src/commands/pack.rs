//! `counterfoil pack`: a record with its bundle and seal, as one file to send.

use std::io::Cursor;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use counterfoil_record::{Document, ReadError};
use counterfoil_verify::{Archive, bundle_path, pack, seal_path};
use serde_json::json;

use crate::exit::Exit;
use crate::{files, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The record. NAME.sigstore.json and NAME.seal are taken from beside it
    record: PathBuf,
    /// The file to write [default: NAME.zip, beside the record]
    #[arg(long, value_name = "NAME.zip")]
    out: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// Print the archive's name and contents as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let out = args
        .out
        .unwrap_or_else(|| args.record.with_extension("zip"));
    let is_zip = out
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("zip"));
    ensure!(
        is_zip,
        "--out must end in .zip, or `verify` would not read it"
    );

    let cannot = || format!("cannot pack {}", args.record.display());
    let packed = pack(&args.record).with_context(cannot)?;
    let mut archive = Archive::new(Cursor::new(&packed))?;
    let names: Vec<_> = archive.files().map(str::to_owned).collect();
    let record = archive
        .records()
        .next()
        .context("name the record, not its bundle")
        .with_context(cannot)?
        .to_owned();
    match Document::parse(&archive.read(&record)?) {
        Ok(_) | Err(ReadError::Newer(_)) => {}
        Err(error) => return Err(error).with_context(cannot),
    }
    ensure!(
        args.force || !out.exists(),
        "{} exists already; replace it with --force",
        out.display()
    );
    files::replace(&out, &packed)?;

    if args.json {
        terminal::print_json(&json!({"archive": out.to_string_lossy(), "files": names}));
        return Ok(Exit::Success);
    }
    terminal::print(format!(
        "Wrote {}: {}",
        terminal::quoted_path(&out),
        terminal::plain(&names.join(", "))
    ));
    for (path, lack) in [
        (
            bundle_path(record.as_ref()),
            "It is unsigned; `counterfoil attest` signs a record.",
        ),
        (
            seal_path(record.as_ref()),
            "It has no seal, so what it paid cannot be confirmed offline; `counterfoil seal` adds one.",
        ),
    ] {
        if !names.iter().any(|name| path == std::path::Path::new(name)) {
            terminal::print(lack);
        }
    }
    Ok(Exit::Success)
}
