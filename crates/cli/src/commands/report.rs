//! `counterfoil report`: verify a record, then render what was found.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use counterfoil_report::{Index, Page, Service, badge, evidence_page, junit};
use counterfoil_verify::Verification;

use crate::exit::Exit;
use crate::verifying::{VerifyArgs, records_in};
use crate::{files, site, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A record, or a zip file or folder of them
    #[arg(value_name = "RECORD|DIR")]
    record: PathBuf,
    /// What to render [default: by the extension of --out, else md]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write here, not to stdout. For a folder of records: a folder, which also gets an index and a
    /// zip file of each record, or one NAME.xml for JUnit
    #[arg(long, value_name = "FILE|DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    verify: VerifyArgs,
    /// For a folder of records: write a service's site in --out, as `counterfoil run` does
    #[arg(long, requires = "out", conflicts_with = "format")]
    site: bool,
    /// Print what `verify --json` would, so that stdout holds no page
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A Markdown page
    #[value(alias = "markdown")]
    Md,
    /// One HTML file, with no script or outside request
    Html,
    /// JUnit XML
    Junit,
    /// An SVG badge
    #[value(alias = "svg")]
    Badge,
}

impl Format {
    fn extension(self) -> &'static str {
        match self {
            Self::Md => "md",
            Self::Html => "html",
            Self::Junit => "xml",
            Self::Badge => "svg",
        }
    }

    fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let mut formats = <Self as clap::ValueEnum>::value_variants().iter().copied();
        formats.find(|format| extension.eq_ignore_ascii_case(format.extension()))
    }
}

/// The exit code is `verify`'s. A record that is not verified still gets a page that says so.
pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let format = args.format.or_else(|| Format::of(args.out.as_deref()?));
    ensure!(
        args.record.is_dir() || !args.site,
        "--site takes a folder of records"
    );
    if args.record.is_dir() || records_in(std::slice::from_ref(&args.record))?.len() > 1 {
        let is_xml = |out: &Path| Format::of(out) == Some(Format::Junit) && !out.is_dir();
        return match (format, args.out.as_deref()) {
            (_, Some(out)) if args.site => whole_site(&args, out).await,
            (Some(Format::Junit), out) if out.is_none_or(is_xml) => one_junit(&args).await,
            _ => folder(&args, format.unwrap_or(Format::Md)).await,
        };
    }
    if let Some(out) = &args.out {
        refuse_evidence(out, &args.record)?;
        ensure!(
            format.is_some() || out.extension().is_none(),
            "{} does not end in .md, .html, .xml or .svg; say what to write with --format",
            out.display()
        );
    }
    let format = format.unwrap_or(Format::Md);
    let verification = args.verify.verify_one(&args.record).await?;
    if verification.record().is_none() {
        // A mistyped name must not cost the page that is there.
        announce(&args, &verification);
        return Ok(Exit::NoVerdict);
    }
    let page = || {
        Ok(evidence_page(
            &verification,
            &args.verify.command_for(&verification),
        ))
    };
    let rendering = render(format, &verification, page)?;
    match &args.out {
        Some(out) => files::replace(out, rendering.as_bytes())?,
        None if args.json => {}
        None => terminal::print(rendering.trim_end()),
    }
    announce(&args, &verification);
    Ok(args.verify.exit(&verification))
}

async fn whole_site(args: &Args, out: &Path) -> anyhow::Result<Exit> {
    let records = records_in(std::slice::from_ref(&args.record))?;
    let (_, exit) = site::write(&args.verify, records, &args.record, out, |it| {
        announce(args, it)
    })
    .await?;
    terminal::note(format!(
        "Wrote {}",
        terminal::quoted_path(&out.join(site::INDEX))
    ));
    Ok(exit)
}

async fn one_junit(args: &Args) -> anyhow::Result<Exit> {
    let records = records_in(std::slice::from_ref(&args.record))?;
    let mut service = Service::default();
    let exit = args
        .verify
        .verify_each(records, |it| {
            service.add(&it, &site::name_of(it.path(), &args.record), "");
            announce(args, &it);
        })
        .await?;
    match &args.out {
        Some(out) => files::replace(out, service.junit().as_bytes())?,
        None => terminal::print(service.junit().trim_end()),
    }
    Ok(exit)
}

async fn folder(args: &Args, format: Format) -> anyhow::Result<Exit> {
    let out = args.out.as_deref();
    let out = out.context("a folder of records needs --out DIR for its pages")?;
    let mut records = records_in(std::slice::from_ref(&args.record))?;
    let stem = |record: &Path| page_stem(record.strip_prefix(&args.record).unwrap_or(record));
    let file_name = |record: &Path| format!("{}.{}", stem(record), format.extension());

    // The site may lie among the records, with the zip files of an earlier run.
    let loose = records.iter().filter(|it| it.is_file());
    let archives = loose.map(|it| out.join(stem(it) + ".zip").canonicalize());
    let ours: Vec<_> = archives.filter_map(Result::ok).collect();
    records.retain(|record| !ours.iter().any(|archive| site::lies_in(record, archive)));

    let index_name = format!("index.{}", format.extension());
    let mut taken = HashSet::from([index_name.clone()]);
    for record in &records {
        ensure!(
            taken.insert(file_name(record)),
            "{} would share the page {}; rename it",
            record.display(),
            file_name(record)
        );
    }

    let (mut index, mut written) = (Index::default(), Ok(()));
    let write = |verification: Verification| {
        let name = file_name(verification.path());
        index.add(&verification, &name);
        announce(args, &verification);
        if written.is_ok() {
            let page =
                || site::publish(&args.verify, &verification, out, &stem(verification.path()));
            let rendering = render(format, &verification, page);
            written = rendering.and_then(|it| files::replace(&out.join(name), it.as_bytes()));
        }
    };
    let exit = args.verify.verify_each(records, write).await?;
    written?;
    let index = match format {
        Format::Md => Some(index.page().markdown().to_owned()),
        Format::Html => Some(index.page().html()),
        Format::Junit | Format::Badge => None,
    };
    let mut start = out.to_owned();
    if let Some(index) = index {
        start.push(index_name);
        files::replace(&start, index.as_bytes())?;
    }
    terminal::note(format!("Wrote {}", terminal::quoted_path(&start)));
    Ok(exit)
}

/// `may-a` for `may/a.json`, and for the same record packed as `may/a.zip` or `may-a.zip`.
fn page_stem(record: &Path) -> String {
    let path = record
        .with_extension("")
        .to_string_lossy()
        .replace('\\', "/");
    let stem = match path.split_once(".zip/") {
        Some((archive, inside)) if archive.ends_with(inside) => archive.to_owned(),
        Some((archive, inside)) => format!("{archive}/{inside}"),
        None => path,
    };
    stem.replace('/', "-")
}

fn render(
    format: Format,
    verification: &Verification,
    page: impl FnOnce() -> anyhow::Result<Page>,
) -> anyhow::Result<String> {
    Ok(match format {
        Format::Md => page()?.markdown().to_owned(),
        Format::Html => page()?.html(),
        Format::Junit => junit(verification),
        Format::Badge => badge(verification),
    })
}

/// A page in a file or a pipe goes unread, so what is wrong is said on stderr too.
fn announce(args: &Args, verification: &Verification) {
    if args.json {
        return terminal::print_json_line(&verification.report());
    }
    let path = verification.path().display();
    for problem in verification.problems() {
        let line = format!("{path}: {}: {}", problem.result, problem.detail);
        terminal::note(terminal::plain(&line));
    }
}

/// Pages can be made again, so they are replaced. Records, bundles, seals and keys cannot.
fn refuse_evidence(out: &Path, record: &Path) -> anyhow::Result<()> {
    let extension = out.extension().unwrap_or_default().to_ascii_lowercase();
    let precious = ["json", "seal", "zip", "key", "pub"]
        .iter()
        .any(|it| extension == *it);
    ensure!(
        !(out.exists() && (precious || out.canonicalize().ok() == record.canonicalize().ok())),
        "{} looks like evidence or a key, and is never overwritten",
        out.display()
    );
    Ok(())
}
