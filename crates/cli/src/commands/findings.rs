//! `counterfoil findings`: what a folder of records adds up to.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use counterfoil_record::{Document, MAX_RECORD_BYTES};
use counterfoil_report::{Disclosure, MAX_DISCLOSURE_BYTES, Tally};

use crate::exit::Exit;
use crate::verifying::{VerifyArgs, records_in};
use crate::{files, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder or zip file to search for records
    #[arg(value_name = "DIR|ZIP")]
    folder: PathBuf,
    /// The folder for findings.md, findings.html and findings.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A JSON file that lists whose operators have agreed to be named
    #[arg(long, value_name = "FILE")]
    disclosure: Option<PathBuf>,
    #[command(flatten)]
    verify: VerifyArgs,
    /// Print the findings as JSON too
    #[arg(long)]
    json: bool,
}

/// Leaving a record out is a finding and no error, but counting none is.
pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let disclosure = args.disclosure.as_deref().map(read_disclosure);
    let mut tally = Tally::new(disclosure.transpose()?.unwrap_or_default());
    let [markdown, html, json] =
        ["md", "html", "json"].map(|extension| args.out.join(format!("findings.{extension}")));
    ensure!(
        !files::read(&json, MAX_RECORD_BYTES).is_ok_and(|bytes| Document::parse(&bytes).is_ok()),
        "{} is a record, and is never overwritten",
        json.display()
    );

    // These two may be kept among the records.
    let ours = args.disclosure.iter().chain([&json]);
    let ours: Vec<_> = ours.filter_map(|path| path.canonicalize().ok()).collect();
    let mut records = records_in(std::slice::from_ref(&args.folder))?;
    records.retain(|path| !path.canonicalize().is_ok_and(|path| ours.contains(&path)));
    let names_a_signer = args.verify.policy()?.signers.names_a_signer();
    let verified = args
        .verify
        .verify_each(records, |it| tally.add(&it))
        .await?;
    for target in tally.unmatched_permissions() {
        let hint = match target.contains("://") {
            true => "",
            false => "; a service's URL must start with https:// or http://",
        };
        let target = terminal::plain(target);
        terminal::note(format!(
            "warning: no counted record matches {target}, so it is not named{hint}"
        ));
    }

    let findings = tally.finish();
    let page = findings.page();
    files::replace(&markdown, page.markdown().as_bytes())?;
    files::replace(&html, page.html().as_bytes())?;
    files::replace(
        &json,
        (serde_json::to_string_pretty(&findings)? + "\n").as_bytes(),
    )?;
    if args.json {
        terminal::print_json(&findings);
    } else {
        terminal::print(format!("{:>5}  Counted", findings.counted()));
        for (records, reason) in findings.left_out() {
            terminal::print(format!("{records:>5}  Left out: {}", reason.to_lowercase()));
        }
        let paths = [&markdown, &html, &json].map(|path| terminal::quoted_path(path));
        terminal::print(format!("Wrote {}", paths.join(", ")));
    }
    if findings.counted() == 0 {
        terminal::note(match names_a_signer {
            true => "error: no record counts; `counterfoil verify` with the same flags says why",
            false => "error: only trusted signers count; name one with --key or --identity",
        });
        return Ok(Exit::NoVerdict);
    }
    Ok(match args.verify.require_pass {
        true => verified,
        false => Exit::Success,
    })
}

fn read_disclosure(path: &Path) -> anyhow::Result<Disclosure> {
    Disclosure::parse(&files::read(path, MAX_DISCLOSURE_BYTES)?)
        .with_context(|| format!("cannot use the disclosure file {}", path.display()))
}
