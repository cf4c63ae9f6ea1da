//! `counterfoil init`: find a service's paid routes, and write them in `counterfoil.toml`.

mod asker;
mod documents;
mod draft;
mod ignore;
mod keys;
mod output;
mod search;

use std::collections::BTreeMap;
use std::io::{IsTerminal, stderr, stdin};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::Value;
use url::Url;

use self::asker::Asker;
use self::draft::{Entry, Opening};
use self::ignore::keep_out_of_git;
use self::keys::set_up_keys;
use self::output::{print_entry, report};
use self::search::Search;
use super::suite::flags::{header, header_from_variable};
use crate::environment::dotenv_path;
use crate::exit::Exit;
use crate::files;
use crate::runs::interruption;
use crate::service::config::{self, FILE, Written, literal, web_url};
use crate::service::process::Start;
use crate::terminal::{self, plain, quoted_path};

const SIGNER: &str = "signer.key";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).multiple(true))]
pub(crate) struct Args {
    /// A paid route, as URL or 'POST URL', or a service that lists its routes; repeat for more
    #[arg(long, value_name = "URL", group = "source")]
    url: Vec<String>,
    /// An OpenAPI description, in JSON or YAML. Its routes are asked for at the first --url, if any
    #[arg(long, value_name = "FILE|URL", group = "source")]
    openapi: Option<String>,
    /// The file to write, or to add to
    #[arg(long, value_name = "FILE", default_value = FILE)]
    config: PathBuf,
    /// A shell command that starts the service, for now and for `run`
    #[arg(long, value_name = "COMMAND")]
    start: Option<String>,
    /// Send this header with every request, and write it in the file
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Like --header, with the value in a variable. Use this for a secret
    #[arg(long, value_name = "NAME: VARIABLE")]
    header_env: Vec<String>,
    /// Also make signer.key, and a funded test payer in .env, where there is none
    #[arg(long)]
    setup_keys: bool,
    /// For --setup-keys: the Stellar RPC [default: COUNTERFOIL_RPC_URL, WASIT_RPC_URL, else the public testnet's]
    #[arg(long, value_name = "URL")]
    rpc_url: Option<String>,
    /// Write without asking. If a description marks no route as paid, also try its POST routes
    #[arg(long, short)]
    yes: bool,
    /// Print the JSON Schema of counterfoil.toml, for an editor, and do nothing else
    #[arg(long, group = "source", exclusive = true)]
    schema: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// A request that may reach a paywall.
#[derive(Clone)]
struct Candidate {
    url: Url,
    method: Option<String>,
    body: Option<Value>,
    /// A document says that it charges.
    is_listed_as_paid: bool,
    /// Nothing gave an example of a parameter or of the body.
    is_made_up: bool,
}

impl Candidate {
    fn at(url: Url) -> Self {
        Self {
            url,
            method: None,
            body: None,
            is_listed_as_paid: false,
            is_made_up: false,
        }
    }
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    if args.schema {
        terminal::print_json(&config::file::schema());
        return Ok(Exit::Success);
    }
    ensure!(
        !config::is_wasit(&args.config),
        "`init` writes TOML; `counterfoil run` reads a wasit.config.json as it is"
    );
    let before = args
        .config
        .exists()
        .then(|| files::read_text(&args.config, config::MAX_BYTES))
        .transpose()?;
    let written = before
        .as_deref()
        .map(|it| Written::parse(&args.config, it))
        .transpose()?;
    let (sent, headers) = headers(&args)?;
    let search = tokio::select! { search = search(&args, written.as_ref(), sent) => search?, () = interruption()? => bail!("interrupted") };
    let (found, mut notes) = search.finish();
    if found.is_empty() {
        notes
            .iter()
            .for_each(|it| terminal::note(format!("note: {}", plain(it))));
        bail!("no paid route was found, so nothing was written");
    }
    let mut names: Vec<_> = written
        .iter()
        .flat_map(|it| &it.file.endpoint)
        .map(|it| it.name.clone())
        .collect();
    let mut entries: Vec<Entry> = Vec::new();
    for (request, terms, remarks) in found {
        let entry = Entry::new(request, terms, remarks, &names);
        let is_repeat = entries.iter().any(|it| {
            (&it.request.url, it.method(), it.suite())
                == (&entry.request.url, entry.method(), entry.suite())
        });
        if !is_repeat && !written.as_ref().is_some_and(|it| entry.is_in(it)) {
            names.push(entry.name.clone());
            entries.push(entry);
        }
    }
    if !args.json {
        entries.iter().for_each(print_entry);
    }
    if entries.is_empty() {
        notes.push(format!("{} has every route already", args.config.display()));
    } else {
        let text = text(&args, before, written.as_ref(), &entries, &headers);
        Written::parse(&args.config, &text)
            .context("the routes cannot be added, so nothing was written")?;
        confirm(&args, entries.len())?;
        files::replace(
            &args.config.canonicalize().unwrap_or(args.config.clone()),
            text.as_bytes(),
        )?;
    }
    if written.is_some_and(|it| {
        (args.start.is_some() && it.file.start.is_none())
            || (args.setup_keys && it.file.key.is_none())
    }) {
        notes.push(
            "the file's own settings were left as they are; add `start` or `key` yourself"
                .to_owned(),
        );
    }
    let mut done: Vec<_> = keep_out_of_git(&dotenv_path())?.into_iter().collect();
    if args.setup_keys {
        set_up_keys(&args, &entries, &mut done)
            .await
            .context("the config is written, but the keys are not ready")?;
    }
    report(&args, &entries, &notes, &done);
    Ok(Exit::Success)
}

async fn search(
    args: &Args,
    written: Option<&Written>,
    headers: HeaderMap,
) -> anyhow::Result<Search> {
    let named = args.url.iter().map(|text| {
        let (method, url) = split_method(text);
        let url = web_url(url).context("--url")?;
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "--url holds a password, which would be written in the file; use --header-env"
        );
        Ok(Candidate {
            method: method.map(str::to_uppercase),
            ..Candidate::at(url)
        })
    });
    let named = named.collect::<anyhow::Result<Vec<_>>>()?;
    let base = match named.first() {
        Some(it) => Some(it.url.join("/")?),
        None => written.and_then(|it| web_url(&it.base_url()?).ok()),
    };
    let mut running = None;
    if let Some(command) = args.start.clone() {
        let ready_url = base
            .clone()
            .or_else(|| web_url(args.openapi.as_ref()?).ok())
            .context("--start needs --url, to know when the service is ready")?;
        let start = Start {
            command,
            folder: Path::new(".").join(folder(args)),
            ready_url,
            patience: config::READY_TIME,
        };
        let started = running.insert(start.spawn().await?);
        start
            .await_ready(started)
            .await
            .inspect_err(|_| super::run::show_failure(&started.last_words()))?;
    }
    let mut search = Search {
        asker: Asker { headers },
        may_post: args.yes,
        routes: Vec::new(),
        notes: Vec::new(),
    };
    for candidate in named {
        search.add_url(candidate, args.openapi.is_none()).await?;
    }
    if let Some(place) = &args.openapi {
        search.add_openapi(place, base).await?;
    }
    if let Some(running) = running {
        running.stop().await;
    }
    Ok(search)
}

/// `POST URL`, or just the URL.
fn split_method(text: &str) -> (Option<&str>, &str) {
    match text.trim().split_once(' ') {
        Some((method, rest)) if method.chars().all(|c| c.is_ascii_alphabetic()) => {
            (Some(method), rest.trim())
        }
        _ => (None, text.trim()),
    }
}

/// The headers as they are sent, and as they are written.
fn headers(args: &Args) -> anyhow::Result<(HeaderMap, BTreeMap<String, String>)> {
    let (mut sent, mut written) = (HeaderMap::new(), BTreeMap::new());
    let mut add = |name: String, value: &str, text: String| {
        sent.insert(name.parse::<HeaderName>()?, value.parse()?);
        written.insert(name, text);
        anyhow::Ok(())
    };
    for line in &args.header {
        let (name, value) = header("--header", line)?;
        add(name, &value, literal(&value))?;
    }
    for line in &args.header_env {
        let ((name, value), (_, variable)) =
            (header_from_variable(line)?, header("--header-env", line)?);
        add(name, &value, format!("${{{variable}}}"))?;
    }
    Ok((sent, written))
}

fn text(
    args: &Args,
    before: Option<String>,
    written: Option<&Written>,
    entries: &[Entry],
    headers: &BTreeMap<String, String>,
) -> String {
    let origin = entries[0].request.url.origin().ascii_serialization();
    let base_url = written.map_or(Some(origin.clone()), Written::base_url);
    let mut text = before.unwrap_or_else(|| {
        Opening {
            base_url: &origin,
            start: args.start.as_deref(),
            key: args.setup_keys.then_some(SIGNER),
        }
        .text()
    });
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !text.ends_with('\n') {
        text += newline;
    }
    text.extend(
        entries
            .iter()
            .map(|it| it.text(base_url.as_deref(), headers).replace('\n', newline)),
    );
    text
}

fn confirm(args: &Args, count: usize) -> anyhow::Result<()> {
    if args.yes || !stdin().is_terminal() || !stderr().is_terminal() {
        return Ok(());
    }
    terminal::note(format!(
        "Write {count} to {}? Test only what you own or have permission to test. [y/N]",
        quoted_path(&args.config)
    ));
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    ensure!(
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
        "nothing was written"
    );
    Ok(())
}

fn folder(args: &Args) -> &Path {
    args.config.parent().unwrap_or(Path::new(""))
}
