//! `wasit.config.json`, read as the `counterfoil.toml` that would mean the same.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use counterfoil_network::http::is_loopback;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::file;
use crate::environment::variable_names;

/// `WASIT_HEADER_X_KEY` holds the value of the header `x-key`.
const HEADER_PREFIX: &str = "WASIT_HEADER_";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct File {
    #[serde(rename = "$schema")]
    _schema: Option<IgnoredAny>,
    version: u32,
    #[serde(default)]
    service: Service,
    default_environment: Option<String>,
    environments: BTreeMap<String, Environment>,
    endpoints: Vec<Endpoint>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Service {
    start: Option<String>,
    ready: Option<Ready>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Ready {
    url: String,
    timeout_seconds: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Environment {
    base_url: String,
    network: Option<String>,
    #[serde(default)]
    operated_by_me: bool,
    pinned: Option<Pin>,
    rpc_url: Option<String>,
    max_run_usd: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Pin {
    pay_to: String,
    asset: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Endpoint {
    name: String,
    protocol: file::Suite,
    path: String,
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<Value>,
    reject: Option<Reject>,
    channel: Option<String>,
    #[serde(default)]
    expect: Expect,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reject {
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<Value>,
    #[serde(rename = "note")]
    _note: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Expect {
    token: Option<String>,
    from: Option<String>,
    to: Option<String>,
    refund_waiting_period: Option<u32>,
}

impl File {
    pub(super) fn convert(self) -> anyhow::Result<file::File> {
        ensure!(self.version == 1, "`version` must be 1");
        let first = self
            .environments
            .keys()
            .next()
            .context("`environments` is empty")?;
        let only = (self.environments.len() == 1).then(|| first.clone());
        let headers = variable_names().into_iter().filter_map(|name| {
            let header = name
                .strip_prefix(HEADER_PREFIX)?
                .to_lowercase()
                .replace('_', "-");
            Some((header, format!("${{{name}}}")))
        });
        let environments = self
            .environments
            .into_iter()
            .map(|(name, it)| (name, it.convert(&self.service)));
        Ok(file::File {
            default_env: self.default_environment.or(only),
            headers: headers.collect(),
            env: environments.collect(),
            endpoint: self.endpoints.into_iter().map(Endpoint::convert).collect(),
            ..Default::default()
        })
    }
}

impl Environment {
    fn convert(self, service: &Service) -> file::Environment {
        let is_local = self.base_url.parse().is_ok_and(|url| is_loopback(&url));
        let (pay_to, asset) = self.pinned.map(|it| (it.pay_to, it.asset)).unzip();
        file::Environment {
            forbids_paying: !self.operated_by_me,
            base_url: Some(self.base_url),
            start: service.start.clone().filter(|_| is_local),
            ready_url: service.ready.as_ref().map(|it| it.url.clone()),
            ready_timeout: service.ready.as_ref().and_then(|it| it.timeout_seconds),
            rpc_url: self.rpc_url,
            max_total: self.max_run_usd.map(file::Amount::Number),
            network: self.network,
            pay_to,
            asset,
            ..Default::default()
        }
    }
}

impl Endpoint {
    fn convert(self) -> file::Endpoint {
        // Wasit takes a `reject` on any protocol, and tries it on x402 alone.
        let reject = self
            .reject
            .filter(|_| matches!(self.protocol, file::Suite::X402));
        file::Endpoint {
            name: self.name,
            suite: Some(self.protocol),
            path: Some(super::literal(&self.path)),
            method: self.method,
            headers: headers(self.headers),
            body: self.body.map(body),
            reject: reject.map(|it| file::Reject {
                method: it.method,
                headers: headers(it.headers),
                body: it.body.map(body),
                ..Default::default()
            }),
            channel: self.channel,
            expect_token: self.expect.token,
            expect_from: self.expect.from,
            expect_to: self.expect.to,
            expect_refund_period: self.expect.refund_waiting_period,
            ..Default::default()
        }
    }
}

/// Wasit expands no variable, here or in a body.
fn headers(given: BTreeMap<String, String>) -> BTreeMap<String, String> {
    given
        .into_iter()
        .map(|(name, value)| (name, super::literal(&value)))
        .collect()
}

fn body(given: Value) -> Value {
    super::literal(&crate::runs::body_text(given)).into()
}
