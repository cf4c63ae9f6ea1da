//! A service's config: finding and reading the file, and turning it into the settings of runs.

mod endpoint;
pub(crate) mod file;
mod source;
mod wasit;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use counterfoil_runner::wallet::MAX_THROWAWAYS;
use counterfoil_runner::{Config, SpendCap};
use url::Url;

use self::file::{Amount, Environment, File};
use self::source::{Source, suggest};
use super::process::Start;
use crate::environment::variable;
use crate::files;
use crate::runs::settings::tokens;
use crate::secrets::holds_own_key;

/// The file that is read unless another is named.
pub(crate) const FILE: &str = "counterfoil.toml";
pub(crate) const MAX_BYTES: usize = 1 << 20;
const WASIT_FILE: &str = "wasit.config.json";
const CONCURRENCY: usize = 10;
/// How long a started service has to become ready, unless the file says.
pub(crate) const READY_TIME: Duration = Duration::from_secs(60);

/// A file that has been read. Its variables are expanded later, and only where they are needed.
#[derive(Clone)]
pub(crate) struct Written {
    pub(crate) file: File,
    source: Source,
}

/// The settings of one `run`.
#[derive(Clone)]
pub(crate) struct Service {
    pub(crate) endpoints: Vec<Endpoint>,
    /// Every endpoint in the file, chosen or not.
    pub(crate) names: Vec<String>,
    pub(crate) start: Option<Start>,
    /// The RPC of the endpoints on Stellar.
    pub(crate) rpc_url: Option<String>,
    pub(crate) max_payment: i128,
    pub(crate) max_total: i128,
    pub(crate) concurrency: usize,
    pub(crate) key: Option<PathBuf>,
    pub(crate) seal: bool,
    /// Wasit's `operatedByMe` is not true.
    pub(crate) forbids_paying: bool,
}

/// One route, ready to test.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) name: String,
    pub(crate) config: Config,
    /// The reason for each known failure, by check.
    pub(crate) known: BTreeMap<String, String>,
}

impl Written {
    /// Reads the file named, or else the usual one.
    pub(crate) fn load(named: Option<&Path>) -> anyhow::Result<Self> {
        let path = named.or_else(|| {
            [FILE, WASIT_FILE]
                .map(Path::new)
                .into_iter()
                .find(|it| it.exists())
        });
        let path = path.with_context(|| format!("there is no {FILE} here; make one with `counterfoil init --url URL`, or name one with --config"))?;
        Self::parse(path, &files::read_text(path, MAX_BYTES)?)
    }

    pub(crate) fn parse(path: &Path, text: &str) -> anyhow::Result<Self> {
        let source = Source::new(path, text);
        let written = Self {
            file: source.parse()?,
            source,
        };
        written.check_endpoints()?;
        Ok(written)
    }

    /// The service in an environment, with the endpoints named, or else all of them.
    pub(crate) fn service(&self, env: Option<&str>, chosen: &[String]) -> anyhow::Result<Service> {
        let (file, place) = (&self.file, self.place(env)?);
        let names: Vec<_> = file.endpoint.iter().map(|it| it.name.clone()).collect();
        if names.is_empty() {
            return Err(self.source.at(
                &[],
                "it has no [[endpoint]]; add one with `counterfoil init --url URL`",
            ));
        }
        require_all(chosen, &names)?;
        let places =
            (0..names.len()).filter(|it| chosen.is_empty() || chosen.contains(&names[*it]));
        let endpoints = places
            .map(|it| self.endpoint(it, &place))
            .collect::<anyhow::Result<Vec<_>>>()?;
        let (settings, default) = (&place.settings, SpendCap::default());
        let amount = |key, given: &Option<Amount>| {
            self.within(&place, key, given.as_ref().map(Amount::read).transpose())
        };
        let concurrency = settings.concurrency.unwrap_or(CONCURRENCY);
        self.within(
            &place,
            "concurrency",
            (concurrency > 0)
                .then_some(())
                .context("it must be at least 1"),
        )?;
        Ok(Service {
            start: self.start(&place, &endpoints[0].config.target)?,
            rpc_url: match crate::runs::rpc_url(variable) {
                None => self.within(&place, "rpc_url", expand_some(&settings.rpc_url))?,
                named => named,
            },
            max_payment: amount("max_payment", &settings.max_payment)?
                .unwrap_or(default.per_payment()),
            max_total: amount("max_total", &settings.max_total)?.unwrap_or(default.total()),
            key: self
                .within(&place, "key", expand_some(&file.key))?
                .map(|it| self.folder().join(it)),
            seal: file.seal.unwrap_or(false),
            forbids_paying: settings.forbids_paying,
            concurrency,
            endpoints,
            names,
        })
    }

    /// The base URL of the default environment, if it has one.
    pub(crate) fn base_url(&self) -> Option<String> {
        expand(&self.place(None).ok()?.settings.base_url?).ok()
    }

    fn folder(&self) -> &Path {
        self.source.path.parent().unwrap_or(Path::new(""))
    }

    fn check_endpoints(&self) -> anyhow::Result<()> {
        let all = &self.file.endpoint;
        if all.len() > MAX_THROWAWAYS {
            return Err(self.source.at(
                &[],
                format!("it has more than the limit of {MAX_THROWAWAYS} endpoints"),
            ));
        }
        for (index, endpoint) in all.iter().enumerate() {
            let name = &endpoint.name;
            let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.len() <= 64
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
            let problem = if !is_plain || name.ends_with(".sigstore") {
                "`name` names a file, so it must be up to 64 letters, digits, dots, hyphens and underscores, and not end in .sigstore".to_owned()
            } else if all[..index]
                .iter()
                .any(|it| it.name.eq_ignore_ascii_case(name))
            {
                format!("two endpoints are named `{name}`")
            } else {
                continue;
            };
            return Err(self
                .source
                .at(&["endpoint", &index.to_string(), "name"], problem));
        }
        Ok(())
    }

    /// The file's own settings, with the environment's over them.
    fn place(&self, env: Option<&str>) -> anyhow::Result<Place> {
        let file = self.file.clone();
        let name = env.map(str::to_owned).or(file.default_env);
        let choices = || file.env.keys().map(String::as_str);
        let mut own = match &name {
            Some(name) => file.env.get(name).cloned().with_context(|| {
                format!(
                    "there is no environment `{name}`; {}",
                    suggest(name, choices())
                )
            })?,
            None => {
                let needs_base =
                    file.base_url.is_none() && file.endpoint.iter().any(|it| it.path.is_some());
                ensure!(
                    file.env.is_empty() || !needs_base,
                    "choose an environment with --env; {}",
                    suggest("", choices())
                );
                Environment::default()
            }
        };
        macro_rules! inherit { ($($key:ident),*) => { $(own.$key = own.$key.or(file.$key);)* }; }
        if own.base_url.is_none() {
            inherit!(base_url, start, ready_url);
        }
        inherit!(
            ready_timeout,
            rpc_url,
            max_payment,
            max_total,
            concurrency,
            rate,
            authorized_by
        );
        inherit!(
            network, pay_to, asset, public, slow, timeout, max_wait, jobs, lifetime
        );
        Ok(Place {
            name,
            outer_headers: file.headers,
            settings: own,
        })
    }

    fn start(&self, place: &Place, first_target: &str) -> anyhow::Result<Option<Start>> {
        let settings = &place.settings;
        let Some(command) = settings.start.clone() else {
            return Ok(None);
        };
        let given = expand_some(&settings.ready_url.clone().or(settings.base_url.clone()));
        let ready_url = given.and_then(|it| match it {
            Some(url) => web_url(&url),
            None => Ok(web_url(first_target)?.join("/")?),
        });
        Ok(Some(Start {
            command,
            folder: Path::new(".").join(self.folder()),
            ready_url: self.within(place, "ready_url", ready_url)?,
            patience: self.within(
                place,
                "ready_timeout",
                settings.ready_timeout.map_or(Ok(READY_TIME), seconds),
            )?,
        }))
    }

    /// Places an error at a key of the environment, or of the file if the environment inherits it.
    fn within<T>(&self, place: &Place, key: &str, result: anyhow::Result<T>) -> anyhow::Result<T> {
        result.map_err(|error| {
            self.source
                .at(&self.steps_to(place, key), format!("`{key}`: {error:#}"))
        })
    }

    fn steps_to<'a>(&self, place: &'a Place, key: &'a str) -> Vec<&'a str> {
        let own = place.name.as_deref().map(|name| vec!["env", name, key]);
        own.filter(|steps| self.source.has(steps))
            .unwrap_or(vec![key])
    }
}

impl Service {
    /// Keeps only these endpoints, if any are named.
    pub(crate) fn choose(&mut self, chosen: &[String]) -> anyhow::Result<()> {
        require_all(chosen, &self.names)?;
        self.endpoints
            .retain(|it| chosen.is_empty() || chosen.contains(&it.name));
        Ok(())
    }
}

fn require_all(chosen: &[String], names: &[String]) -> anyhow::Result<()> {
    match chosen.iter().find(|it| !names.contains(it)) {
        Some(unknown) => bail!(
            "there is no endpoint `{unknown}`; {}",
            suggest(unknown, names.iter().map(String::as_str))
        ),
        None => Ok(()),
    }
}

/// Where the service is, in one run.
struct Place {
    name: Option<String>,
    outer_headers: BTreeMap<String, String>,
    settings: Environment,
}

impl Amount {
    fn read(&self) -> anyhow::Result<i128> {
        let text = match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => expand(text)?,
        };
        tokens(&text).map_err(anyhow::Error::msg)
    }
}

/// Whether a file is read as Wasit's.
pub(crate) fn is_wasit(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("json"))
}

/// Text that [`expand`] gives back unchanged.
pub(crate) fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// Replaces each `${NAME}` with that variable. `$${` is a plain `${`.
fn expand(text: &str) -> anyhow::Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let is_name = |it: &(&str, &str)| {
            !it.0.is_empty() && it.0.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let (name, after) = after
            .split_once('}')
            .filter(is_name)
            .context("write a variable as ${NAME}, and a plain ${ as $${")?;
        let value = variable(name).with_context(|| {
            format!("the variable {name} is not set, in the environment or in .env")
        })?;
        ensure!(
            !holds_own_key(&value),
            "the variable {name} holds a payer's key, which is never sent anywhere"
        );
        expanded += &value;
        rest = after;
    }
    Ok(expanded + rest)
}

fn expand_some(text: &Option<String>) -> anyhow::Result<Option<String>> {
    text.as_deref()
        .map(|it| Ok(expand(it)?.trim().to_owned()))
        .transpose()
}

/// An http:// or https:// URL.
pub(crate) fn web_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|it| matches!(it.scheme(), "http" | "https"));
    url.context("it is not an http:// or https:// URL")
}

fn seconds(given: u64) -> anyhow::Result<Duration> {
    ensure!(
        (1..=3600).contains(&given),
        "it must be from 1 to 3600 seconds"
    );
    Ok(Duration::from_secs(given))
}

fn is_top_level(key: &str) -> bool {
    file::schema().as_value()["properties"].get(key).is_some()
}

#[cfg(test)]
mod tests {
    use super::{expand, literal};

    #[test]
    fn literal_text_is_never_expanded() {
        for text in ["${PATH}", "$${PATH}", "$$${A} $ ${", "a$b{c}"] {
            assert_eq!(expand(&literal(text)).unwrap(), text);
        }
        assert_eq!(
            expand("<${PATH}>").unwrap(),
            format!("<{}>", std::env::var("PATH").unwrap())
        );
    }
}
