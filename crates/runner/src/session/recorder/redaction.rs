//! The published form of what a run sends and receives.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use counterfoil_checks::channel::Found;
use counterfoil_checks::charge::Overtaken;
use counterfoil_checks::x402::Simulation;
use counterfoil_record::{
    Digest, Headers, Options, REDACTED, Redactor, Request, RequestShape, Response, Suite,
};
use serde::Serialize;
use serde_json::Value;
use url::Url;

use crate::Config;
use crate::session::Outgoing;

/// What a reading can hold. Its free text is redacted. The rest is chain state, which is public,
/// and which a judge needs whole even if the tester's request names the same address.
pub(crate) trait Observation: Serialize + Clone {
    /// The part that may repeat what the target or the RPC said.
    fn free_text(&mut self) -> Option<&mut String>;
}

/// An address or a public key, if there is one.
#[derive(Clone, Serialize)]
pub(crate) struct Identity(pub(crate) Option<String>);

/// Implements [`Observation`] for readings that hold no text from outside.
macro_rules! without_free_text {
    ($($reading:ty),+) => {$(
        impl Observation for $reading {
            fn free_text(&mut self) -> Option<&mut String> {
                None
            }
        }
    )+};
}

without_free_text!(Identity, Overtaken, &'static str);

impl Observation for Simulation {
    fn free_text(&mut self) -> Option<&mut String> {
        match self {
            Self::Fails(error) => Some(error),
            Self::Succeeds | Self::Receivable | Self::NoToken => None,
        }
    }
}

impl Observation for Found {
    fn free_text(&mut self) -> Option<&mut String> {
        match self {
            Self::NoChannel(cause) => Some(cause),
            Self::Channel(_) => None,
        }
    }
}

/// What the tester supplied and has not declared public.
pub(super) struct Redaction {
    redactor: Redactor,
    headers: Vec<(String, String)>,
    bodies: Vec<String>,
    suite: Suite,
}

impl Redaction {
    pub(super) fn new(config: &Config, target: &Url) -> Self {
        let is_public = |name: &str| config.public.iter().any(|it| it.eq_ignore_ascii_case(name));
        let shapes = || config.options.request.iter().chain(&config.options.reject);
        let mut headers: Vec<_> = shapes().flat_map(|it| it.headers.0.clone()).collect();
        headers.retain(|(name, _)| !is_public(name));
        let mut bodies: Vec<_> = shapes().filter_map(|it| it.body.clone()).collect();
        bodies.retain(|_| !is_public("body"));

        let mut redactor = Redactor::default();
        redactor.hide_url(target, &config.public);
        headers
            .iter()
            .for_each(|(_, value)| redactor.hide_header(value));
        for body in &bodies {
            redactor.hide_body(body);
            // An MPP challenge repeats the body's digest, from which a short one could be guessed.
            redactor.hide(&STANDARD.encode(Digest::of(body).0));
        }
        // None of these is ever sent to the target, but its operator may be the tester.
        let keys = &config.keys;
        let secrets = [
            keys.payer.as_ref().map(|key| key.expose_secret()),
            keys.commitment.as_ref().map(|key| key.expose_hex()),
        ];
        secrets
            .iter()
            .flatten()
            .for_each(|secret| redactor.hide(secret));
        if let Some(rpc) = config.rpc_url.as_deref().and_then(|it| Url::parse(it).ok()) {
            redactor.hide_url(&rpc, &[]);
            let segments = rpc.path_segments().into_iter().flatten();
            segments
                .filter(|it| it.len() >= 16)
                .for_each(|token| redactor.hide(token));
            redactor.hide(&rpc[..url::Position::BeforeQuery]);
        }
        Self {
            redactor,
            headers,
            bodies,
            suite: config.suite,
        }
    }

    pub(super) fn text(&self, text: &str) -> String {
        self.redactor.text(text)
    }

    pub(super) fn url(&self, url: &Url) -> String {
        self.redactor.url(url)
    }

    pub(super) fn options(&self, options: &Options) -> Options {
        let shape = |shape: &RequestShape| RequestShape {
            method: shape.method.clone(),
            headers: self.sent_headers(&shape.headers),
            body: self.sent_body(&shape.body),
        };
        Options {
            request: options.request.as_ref().map(shape),
            reject: options.reject.as_ref().map(shape),
            ..options.clone()
        }
    }

    pub(super) fn request(&self, request: &Outgoing) -> Request {
        Request {
            method: request.method.clone(),
            url: self.url(&request.url),
            headers: self.sent_headers(&request.headers),
            body: self.sent_body(&request.body),
        }
    }

    pub(super) fn response(&self, response: &Response) -> Response {
        let headers = response
            .headers
            .0
            .iter()
            .map(|(name, value)| match name.as_str() {
                "set-cookie" => (name.clone(), REDACTED.to_owned()),
                "location" => (name.clone(), self.text(&without_query(value))),
                _ => (self.text(name), self.text(value)),
            });
        let mut public = Response {
            headers: Headers(headers.collect()),
            ..response.clone()
        };
        public.body = public
            .body
            .and_then(|body| self.received_body(response.status, &body));
        if let Some(body) = &public.body {
            // The digest follows the redaction, or a short secret could be guessed from it.
            public.body_sha256 = Digest::of(body).to_string();
            public.body_length = body.len() as u32;
        }
        public
    }

    pub(super) fn reading(&self, value: &impl Observation) -> Value {
        let mut public = value.clone();
        if let Some(text) = public.free_text() {
            *text = self.text(text);
        }
        serde_json::to_value(public).expect("a reading has a JSON form")
    }

    fn received_body(&self, status: u16, body: &str) -> Option<String> {
        match status {
            // A facilitator's answers are protocol messages. A seller's 2xx is what it sells.
            ..300 if self.suite != Suite::Facilitator => None,
            // Frameworks repeat the whole `Location` in a redirect's body.
            300..400 if !body.is_empty() => Some(REDACTED.to_owned()),
            _ => Some(self.text(body)),
        }
    }

    fn sent_headers(&self, headers: &Headers) -> Headers {
        let public = headers
            .0
            .iter()
            .map(|header| match self.headers.contains(header) {
                true => (header.0.clone(), REDACTED.to_owned()),
                false => (header.0.clone(), self.text(&header.1)),
            });
        Headers(public.collect())
    }

    fn sent_body(&self, body: &Option<String>) -> Option<String> {
        // MPP-26 sends the body with a space added.
        let is_secret = |body: &str| self.bodies.iter().any(|it| it.trim() == body.trim());
        body.as_ref().map(|body| match is_secret(body) {
            true => REDACTED.to_owned(),
            false => self.text(body),
        })
    }
}

/// A redirect to paid content often carries a signed, reusable query.
fn without_query(location: &str) -> String {
    match location.split_once('?') {
        Some((path, _)) => format!("{path}?{REDACTED}"),
        None => location.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reading_loses_secrets_in_its_free_text_alone() {
        let target = "http://127.0.0.1/?key=hunter2-hunter2";
        let config = Config::new(Suite::X402, target);
        let redaction = Redaction::new(&config, &target.parse().unwrap());
        let secret = || "hunter2-hunter2".to_owned();
        for reading in [
            redaction.reading(&Simulation::Fails(secret())),
            redaction.reading(&Found::NoChannel(secret())),
        ] {
            let text = reading.to_string();
            assert!(
                text.contains(REDACTED) && !text.contains("hunter2"),
                "{text}"
            );
        }
        assert_eq!(
            redaction.reading(&Identity(Some(secret()))),
            json!(secret())
        );
    }
}
