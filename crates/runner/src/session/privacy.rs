//! The published form of what a run sends and receives.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use counterfoil_record::{
    Digest, Headers, Options, REDACTED, Redactor, Request, RequestShape, Response,
};
use url::Url;

use super::Outgoing;
use crate::Config;

/// What the tester supplied and has not declared public.
pub(super) struct Privacy {
    redactor: Redactor,
    headers: Vec<(String, String)>,
    bodies: Vec<String>,
}

impl Privacy {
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
        if let Some(body) = &mut public.body {
            // The digest follows the redaction, or a short secret could be guessed from it.
            *body = self.text(body);
            public.body_sha256 = Digest::of(&*body).to_string();
            public.body_length = body.len() as u32;
        }
        public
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
