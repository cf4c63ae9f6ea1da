//! The text of `counterfoil.toml`. What is there already is kept byte for byte, and routes go after it.

use std::collections::BTreeMap;

use counterfoil_record::{Suite, plain};
use counterfoil_runner::Config;
use counterfoil_wire::stellar::Network;
use serde_json::Value;
use url::Position;

use super::Candidate;
use super::asker::Terms;
use crate::service::config::{Written, literal};
use crate::service::plan::amount;

/// A route to add.
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) request: Candidate,
    pub(super) terms: Terms,
    /// What the user should look at.
    pub(super) remarks: Vec<String>,
}

/// What a new file begins with.
pub(super) struct Opening<'a> {
    pub(super) base_url: &'a str,
    pub(super) start: Option<&'a str>,
    pub(super) key: Option<&'a str>,
}

impl Opening<'_> {
    pub(super) fn text(&self) -> String {
        let line = |key, given: Option<&str>, example| {
            given.map_or(format!("# {key} = \"{example}\""), |it| {
                format!("{key} = {}", toml_edit::Value::from(it))
            })
        };
        format!(
            r#"# The paid routes of this service. `counterfoil run` tests them all.
# Keep secrets out of this file: write ${{NAME}} to use a variable, from the environment or .env.

base_url = {}

# Starts the service before the tests. It is stopped after them.
{}

# Signs the records. `counterfoil keygen --out signer` makes a key.
{}

# The most that one run may sign, in whole tokens.
# max_total = 25

# An endpoint may also have:
#   reject = {{ path = "/items/no-such-id" }}   a request that must be refused, and not charged for
#   known = {{ X402-09 = "fix planned" }}       a failure that is shown, but does not fail the gate
"#,
            string(self.base_url),
            line("start", self.start, "npm start"),
            line("key", self.key, "signer.key")
        )
    }
}

impl Entry {
    /// Terms that a run would refuse as a setting are left out, for the checks to find fault with.
    pub(super) fn new(
        request: Candidate,
        mut terms: Terms,
        mut remarks: Vec<String>,
        taken: &[String],
    ) -> Self {
        let mut config = Config::new(terms.suite.unwrap_or(Suite::X402), request.url.as_str());
        let mut keep = |value: &mut Option<String>, set: fn(&mut Config, String)| {
            let mut tried = config.clone();
            value.iter().for_each(|it| set(&mut tried, it.clone()));
            match tried.check() {
                Ok(()) => config = tried,
                Err(_) => {
                    *value = None;
                    remarks.push("Some of its terms are malformed, and are not pinned.".to_owned());
                }
            }
        };
        keep(&mut terms.network, |config, it| config.network = it);
        keep(&mut terms.pay_to, |config, it| config.pay_to = Some(it));
        keep(&mut terms.asset, |config, it| config.asset = Some(it));
        keep(&mut terms.channel, |config, it| {
            config.options.channel.contract = Some(it)
        });
        remarks.dedup();
        if request.is_made_up {
            remarks.push("Its parameters or body are made up: replace them with ones that the service accepts.".to_owned());
        }
        Self {
            name: name(&request, config.suite, taken),
            request,
            terms,
            remarks,
        }
    }

    pub(super) fn suite(&self) -> Suite {
        self.terms.suite.unwrap_or(Suite::X402)
    }

    pub(super) fn method(&self) -> &str {
        self.request.method.as_deref().unwrap_or("GET")
    }

    pub(super) fn price(&self) -> Option<String> {
        Some(amount(
            self.terms.amount.as_ref()?.parse().ok()?,
            self.terms.asset.as_deref().unwrap_or_default(),
        ))
    }

    /// Whether a file has this request already, whatever its query.
    pub(super) fn is_in(&self, written: &Written) -> bool {
        let base = written.base_url().unwrap_or_default();
        written.file.endpoint.iter().any(|it| {
            let url = it.url.clone().or_else(|| {
                Some(format!(
                    "{}/{}",
                    base.trim_end_matches('/'),
                    it.path.as_ref()?.trim_start_matches('/')
                ))
            });
            let url = url.and_then(|it| url::Url::parse(&it).ok());
            url.is_some_and(|url| {
                url[..Position::AfterPath] == self.request.url[..Position::AfterPath]
            }) && it
                .method
                .as_deref()
                .unwrap_or("GET")
                .eq_ignore_ascii_case(self.method())
                && it.suite.map_or(Suite::X402, Suite::from) == self.suite()
        })
    }

    /// `headers` are written as given, so that a `${VARIABLE}` among them stays one.
    pub(super) fn text(
        &self,
        base_url: Option<&str>,
        headers: &BTreeMap<String, String>,
    ) -> String {
        let url = &self.request.url[..Position::AfterQuery];
        let path = base_url
            .and_then(|it| url.strip_prefix(it.trim_end_matches('/')))
            .filter(|it| it.starts_with('/'));
        let mut lines = vec![String::new()];
        lines.extend(self.price().map(|it| format!("# It asked for {it}.")));
        lines.extend(self.remarks.iter().map(|it| format!("# {}", plain(it))));
        lines.push("[[endpoint]]".to_owned());
        let terms = &self.terms;
        let keys = [
            ("name", Some(&*self.name)),
            ("path", path),
            ("url", path.is_none().then_some(url)),
            ("suite", Some(self.suite().as_str())),
            ("method", Some(self.method())),
            (
                "network",
                terms
                    .network
                    .as_deref()
                    .filter(|it| *it != Network::Testnet.caip2()),
            ),
            ("pay_to", terms.pay_to.as_deref()),
            ("asset", terms.asset.as_deref()),
            ("channel", terms.channel.as_deref()),
        ];
        lines.extend(
            keys.into_iter()
                .filter_map(|(key, value)| Some(format!("{key} = {}", string(value?)))),
        );
        lines.extend(self.request.body.as_ref().map(|it| {
            format!(
                "body = {}",
                toml(it).unwrap_or_else(|| string(&it.to_string()))
            )
        }));
        if !headers.is_empty() {
            lines.push(format!(
                "headers = {}",
                headers.iter().collect::<toml_edit::Value>()
            ));
        }
        lines.join("\n") + "\n"
    }
}

/// From the path, with the method, the suite or a number where that is taken.
fn name(request: &Candidate, suite: Suite, taken: &[String]) -> String {
    let words = request
        .url
        .path()
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|it| !it.is_empty());
    let mut stem = words.collect::<Vec<_>>().join("-").to_lowercase();
    stem.truncate(48);
    let stem = if stem.is_empty() { "root" } else { &stem };
    let method = request
        .method
        .iter()
        .map(|it| it.to_lowercase())
        .filter(|it| it != "get" && it.len() < 8 && it.chars().all(|c| c.is_ascii_alphabetic()));
    let endings = method
        .chain((suite != Suite::X402).then(|| suite.to_string()))
        .chain((2..).map(|it: u32| it.to_string()));
    let mut names = [stem.to_owned()]
        .into_iter()
        .chain(endings.map(|it| format!("{stem}-{it}")));
    names
        .find(|name| !taken.iter().any(|it| it.eq_ignore_ascii_case(name)))
        .expect("the numbers never end")
}

/// A string that stays as it is, whatever the service put in it.
fn string(text: &str) -> toml_edit::Value {
    literal(text).into()
}

/// `None` if TOML cannot say it, as with a null.
fn toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(it) => (*it).into(),
        Value::Number(it) if it.is_f64() => it.as_f64()?.into(),
        Value::Number(it) => it.as_i64()?.into(),
        Value::String(it) => string(it),
        Value::Array(items) => items.iter().map(toml).collect::<Option<_>>()?,
        Value::Object(fields) => fields
            .iter()
            .map(|(name, it)| Some((name, toml(it)?)))
            .collect::<Option<_>>()?,
    })
}
