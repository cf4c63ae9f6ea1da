//! The published form of an answer: the headers and the parts of a body that are on a list.

use counterfoil_checks::delivers;
use counterfoil_record::{Digest, Headers, REDACTED, Response, Suite};
use serde_json::Value;
use url::Url;

use super::redaction::Redaction;

/// The headers that a judge reads.
const JUDGED: &[&str] = &[
    "access-control-allow-credentials",
    "access-control-allow-headers",
    "access-control-allow-origin",
    "access-control-expose-headers",
    "cache-control",
    "date",
];
/// The headers that help a reader.
const SHOWN: &[&str] = &[
    "access-control-allow-methods",
    "age",
    "allow",
    "cf-cache-status",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "keep-alive",
    "retry-after",
    "server",
    "transfer-encoding",
    "vary",
    "via",
    "x-cache",
    "x-powered-by",
];
/// The fields of a JSON error that say what went wrong.
const EXPLANATIONS: &[&str] = &[
    "code", "detail", "error", "errors", "hint", "message", "reason", "status", "title", "type",
];
/// How much of any other error is kept, in characters.
const EXCERPT: usize = 300;

/// Why a request was sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    AskingForTerms,
    Paying,
    Probing,
}

impl Redaction {
    pub(super) fn response(
        &mut self,
        url: &Url,
        purpose: Purpose,
        response: &Response,
    ) -> Response {
        let is_paid =
            purpose == Purpose::Paying && delivers(response) && self.suite != Suite::Facilitator;
        let location = response
            .headers
            .get("location")
            .and_then(|it| url.join(it).ok());
        // The digest of a body that repeats a short secret would give that away. Cookies are left out
        // of this, so that a body keeps its digest for the whole run.
        let digest = match &response.body {
            Some(body) if self.repeats_a_secret(body) => self.salted(body).to_string(),
            _ => response.body_sha256.clone(),
        };
        for cookie in response.headers.all("set-cookie") {
            let value = cookie.split(';').next().and_then(|it| it.split_once('='));
            self.redactor
                .hide(value.map_or("", |it| it.1).trim_matches('"'));
        }
        if is_paid {
            self.goods.insert(digest.clone());
            let place = location.as_ref().and_then(|it| self.place(it));
            self.goods.extend(place);
        } else if purpose == Purpose::AskingForTerms
            && response.status == 402
            && self.goods.is_empty()
        {
            self.refusals.insert(digest.clone());
        }

        let header = |(name, value): &(String, String)| {
            let public = match (name.as_str(), &location) {
                ("location", Some(to)) => self.location(to, purpose),
                ("payment-required" | "x-payment" | "payment-response" | "payment-receipt", _) => {
                    self.encoded(value).unwrap_or_else(|| self.withheld(value))
                }
                ("www-authenticate", _) => self.challenges(value),
                ("set-cookie", _) => REDACTED.to_owned(),
                (name, _) if JUDGED.contains(&name) => value.clone(),
                (name, _) if SHOWN.contains(&name) => self.text(value),
                _ => self.withheld(value),
            };
            (name.clone(), public)
        };
        let is_goods = self.goods.contains(&digest) && !self.refusals.contains(&digest);
        let body = response
            .body
            .as_deref()
            .filter(|_| !is_goods)
            .and_then(|it| self.body(response.status, it));
        Response {
            status: response.status,
            headers: Headers(response.headers.0.iter().map(header).collect()),
            body_sha256: body
                .as_ref()
                .map_or(digest, |it| Digest::of(it).to_string()),
            body_length: body
                .as_ref()
                .map_or(response.body_length, |it| it.len() as u32),
            body,
            truncated: response.truncated,
        }
    }

    pub(super) fn was_paid_for(&self, url: &Url) -> bool {
        self.place(url).is_some_and(|it| self.goods.contains(&it))
    }

    /// The tester needs to know where the target sent it. Any other place may be the goods.
    fn location(&self, to: &Url, purpose: Purpose) -> String {
        match self.place(to) {
            Some(place) if purpose != Purpose::AskingForTerms || self.goods.contains(&place) => {
                place
            }
            _ => self.url(to),
        }
    }

    /// Stands for where a redirect leads. The values in its query are left out, since a signed link
    /// has new ones each time. `None` for the home page and the target, which are no goods.
    fn place(&self, to: &Url) -> Option<String> {
        let path = to.path().trim_end_matches('/');
        let is_known = to.origin() == self.target.origin()
            && (path.is_empty() || path == self.target.path().trim_end_matches('/'));
        if is_known && (to.query().is_none() || to.query() == self.target.query()) {
            return None;
        }
        let mut names: Vec<_> = to.query_pairs().map(|it| it.0).collect();
        names.sort();
        Some(self.withheld(&format!(
            "{}{path}?{}",
            to.origin().ascii_serialization(),
            names.join("&")
        )))
    }

    fn body(&self, status: u16, body: &str) -> Option<String> {
        let json = serde_json::from_str::<Value>(body).ok();
        let is_facilitator = self.suite == Suite::Facilitator;
        // A seller's 2xx is what it sells, and frameworks repeat the whole `Location` in a redirect.
        if status < 400 && !is_facilitator {
            return None;
        }
        let public = match &json {
            Some(json)
                if is_facilitator || json.get("x402Version").or(json.get("accepts")).is_some() =>
            {
                self.message(json)
            }
            Some(Value::Object(fields)) => {
                let mut kept = fields.clone();
                kept.retain(|name, _| EXPLANATIONS.contains(&name.as_str()));
                self.message(&kept.into())
            }
            // A paywall's page can hold what it sells, under a veil.
            _ if status == 402 && !is_facilitator && body.trim_start().starts_with('<') => {
                return Some(REDACTED.to_owned());
            }
            Some(_) => return Some(REDACTED.to_owned()),
            None => return Some(self.text(body).chars().take(EXCERPT).collect()),
        };
        Some(if json.as_ref() == Some(&public) {
            body.to_owned()
        } else {
            public.to_string()
        })
    }
}
