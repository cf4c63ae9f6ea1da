//! Unpaid requests, and what their answers say about a route.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use counterfoil_network::http::{client_for, root_cause};
use counterfoil_record::Suite;
use counterfoil_runner::Config;
use counterfoil_wire::stellar::Network;
use counterfoil_wire::x402::{self, PAYMENT_REQUIRED, X_PAYMENT};
use counterfoil_wire::{evm, mpp, solana};
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};
use serde_json::{Value, json};
use url::Url;

use super::{Candidate, documents};
use crate::runs::body_text;

pub(super) const MAX_DOCUMENT_BYTES: usize = 16 << 20;
/// Where services describe themselves.
const DISCOVERY: [&str; 4] = [
    "/.well-known/x402",
    "/.well-known/x402.json",
    "/openapi.json",
    "/openapi.yaml",
];

/// Sends the requests.
pub(super) struct Asker {
    pub(super) headers: HeaderMap,
}

/// What a paywall asks for.
#[derive(Clone, Default)]
pub(super) struct Terms {
    pub(super) suite: Option<Suite>,
    pub(super) network: Option<String>,
    pub(super) pay_to: Option<String>,
    pub(super) asset: Option<String>,
    pub(super) amount: Option<String>,
    pub(super) channel: Option<String>,
}

/// A route that was asked.
pub(super) struct Route {
    pub(super) request: Candidate,
    pub(super) status: u16,
    /// One for each protocol that it speaks.
    pub(super) terms: Vec<Terms>,
    /// The body, if it is JSON or YAML.
    pub(super) document: Option<Value>,
}

impl Asker {
    /// A route with no method is asked with GET, and then with POST if it has no GET.
    pub(super) async fn ask(&self, candidate: Candidate) -> anyhow::Result<Route> {
        let route = self
            .send(
                candidate.clone(),
                candidate.method.as_deref().unwrap_or("GET"),
            )
            .await?;
        if candidate.method.is_none()
            && matches!(route.status, 404 | 405)
            && candidate.url.path() != "/"
        {
            let posted = self.send(candidate, "POST").await?;
            if posted.status == 402 {
                return Ok(posted);
            }
        }
        Ok(route)
    }

    /// The routes that a service lists for itself, from every document that it has.
    pub(super) async fn discover(&self, base: &Url) -> anyhow::Result<Vec<Candidate>> {
        let mut found: Vec<Candidate> = Vec::new();
        // OpenAPI first, since it has the examples.
        for path in DISCOVERY.iter().rev() {
            let answer = self.send(Candidate::at(base.join(path)?), "GET").await?;
            let routes = answer
                .document
                .and_then(|it| documents::routes(&it, &base.join("/").ok()?));
            for route in routes.unwrap_or_default() {
                let is_same = |it: &&mut Candidate| {
                    it.url.path() == route.url.path()
                        && (route.method.is_none() || it.method == route.method)
                };
                match found.iter_mut().find(is_same) {
                    Some(known) => known.is_listed_as_paid |= route.is_listed_as_paid,
                    None => found.push(route),
                }
            }
        }
        Ok(found)
    }

    pub(super) async fn send(&self, mut request: Candidate, method: &str) -> anyhow::Result<Route> {
        let origin = request.url.origin().ascii_serialization();
        let failed = |error| {
            anyhow!(
                "{origin} does not answer ({}); start the service, or give its command with --start",
                root_cause(error)
            )
        };
        let client = client_for(&request.url)
            .timeout(Duration::from_secs(Config::TIMEOUT_SECONDS))
            .build()?;
        let mut outgoing = client.request(method.parse()?, request.url.clone());
        let takes_body = matches!(method, "POST" | "PUT" | "PATCH");
        let had_body = request.body.is_some();
        request.body = request.body.or(Some(json!({}))).filter(|_| takes_body);
        request.method = Some(method.to_owned());
        if let Some(body) = request.body.clone() {
            outgoing = outgoing
                .header("content-type", "application/json")
                .body(body_text(body));
        }
        let mut response = outgoing
            .headers(self.headers.clone())
            .send()
            .await
            .map_err(failed)?;
        let (status, headers, mut body) = (
            response.status().as_u16(),
            response.headers().clone(),
            Vec::new(),
        );
        // A free route may be a download or a stream, and only a description is worth reading.
        let kind = headers
            .get("content-type")
            .and_then(|it| it.to_str().ok())
            .unwrap_or_default();
        let may_describe = status == 402
            || kind.contains("json")
            || kind.contains("yaml")
            || DISCOVERY.contains(&request.url.path())
            || request.url.path().ends_with("ml");
        while may_describe && let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend(chunk);
            ensure!(
                body.len() <= MAX_DOCUMENT_BYTES,
                "an answer from {origin} is larger than the limit of {} MiB",
                MAX_DOCUMENT_BYTES >> 20
            );
        }
        let document = documents::parse(&encoding_rs::UTF_8.decode(&body).0)
            .ok()
            .filter(Value::is_object);
        let challenge = x402_challenge(&headers).or(document
            .clone()
            .filter(|it| status == 402 && it["accepts"].is_array()));
        if takes_body && !had_body {
            let input = challenge
                .as_ref()
                .and_then(|it| it["extensions"]["bazaar"]["info"]["input"].get("body"));
            request.is_made_up |= input.is_none();
            request.body = input.cloned().or(request.body);
        }
        let terms = challenge
            .iter()
            .map(x402_terms)
            .chain(mpp_terms(&headers))
            .collect();
        Ok(Route {
            request,
            status,
            terms,
            document: document.filter(|_| status == 200),
        })
    }
}

fn x402_challenge(headers: &HeaderMap) -> Option<Value> {
    let text = headers
        .get(PAYMENT_REQUIRED)
        .or(headers.get(X_PAYMENT))?
        .to_str()
        .ok()?;
    Some(x402::decode_header(text).map_or(Value::Null, Value::Object))
}

/// The option that a run would pay: on a test network, Stellar's first, and in USDC if it can be.
fn x402_terms(challenge: &Value) -> Terms {
    let rank = |option: &&Value| {
        let network = option["network"].as_str().unwrap_or_default();
        let is_for_tests =
            network.parse::<evm::Network>().is_ok() || network.parse::<solana::Network>().is_ok();
        (
            option["scheme"] != "exact",
            network != Network::Testnet.caip2(),
            !is_for_tests,
            option["asset"] != Network::Testnet.usdc(),
        )
    };
    let option = challenge["accepts"]
        .as_array()
        .into_iter()
        .flatten()
        .min_by_key(rank)
        .unwrap_or(&Value::Null);
    Terms {
        suite: Some(Suite::X402),
        network: text(&option["network"]),
        pay_to: text(&option["payTo"]),
        asset: text(&option["asset"]),
        amount: text(&option["amount"]),
        channel: None,
    }
}

fn mpp_terms(headers: &HeaderMap) -> Vec<Terms> {
    let lines = headers
        .get_all(WWW_AUTHENTICATE)
        .into_iter()
        .filter_map(|it| it.to_str().ok());
    let challenges: Vec<_> = mpp::Challenge::parse_all(lines)
        .into_iter()
        .flatten()
        .collect();
    let of = |(intent, suite)| {
        let request: Value = challenges
            .iter()
            .find(|it| it.is_stellar(intent))?
            .terms()
            .unwrap_or_default();
        let charged = |name: &str| text(&request[name]).filter(|_| suite == Suite::MppCharge);
        Some(Terms {
            suite: Some(suite),
            network: text(&request["methodDetails"]["network"]),
            pay_to: charged("recipient"),
            asset: charged("currency"),
            amount: text(&request["amount"]),
            channel: text(&request["channel"]),
        })
    };
    [("charge", Suite::MppCharge), ("channel", Suite::MppChannel)]
        .into_iter()
        .filter_map(of)
        .collect()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
