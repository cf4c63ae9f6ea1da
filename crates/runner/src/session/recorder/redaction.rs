//! The published form of what a run sends. [`super::answers`] has that of what it receives.
//!
//! A search for secrets cannot win, so what is kept is chosen by name: the protocols' own fields,
//! whole, and the few texts that a reader needs. Only those texts are searched. A judge reads none
//! of them, so no secret can change a verdict.

use std::collections::HashSet;
use std::sync::LazyLock;

use counterfoil_checks::WITHHELD;
use counterfoil_record::{
    Digest, Headers, Options, REDACTED, Redactor, Request, RequestShape, Suite,
};
use counterfoil_wire::mpp::Credential;
use counterfoil_wire::stellar::random_bytes;
use counterfoil_wire::x402::PAYMENT_SIGNATURE;
use regex::Regex;
use url::Url;

use crate::Config;
use crate::session::Outgoing;
use crate::session::http::UNIQUE;

static QUERY_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([?&](?:amp;)?[\w.%\[\]-]+=)[^\s&#"'<>]+"#).expect("a valid pattern")
});

pub(crate) struct Redaction {
    /// What the tester supplied and has not declared public, and the cookies that the target set.
    pub(super) redactor: Redactor,
    /// The same without the cookies.
    supplied: Redactor,
    public: Vec<String>,
    private_headers: Vec<String>,
    pub(super) suite: Suite,
    pub(super) target: Url,
    /// Goes into each digest, so that a short value cannot be guessed from one. It is never kept.
    salt: [u8; 32],
    /// The digests of the bodies that were paid for, and of the places that paid answers led to.
    pub(super) goods: HashSet<String>,
    /// The digests of the bodies that came with a plain 402.
    pub(super) refusals: HashSet<String>,
}

impl Redaction {
    pub(super) fn new(config: &Config, target: &Url) -> Self {
        let mut it = Self {
            redactor: Redactor::default(),
            supplied: Redactor::default(),
            public: config.public.clone(),
            private_headers: Vec::new(),
            suite: config.suite,
            target: target.clone(),
            salt: random_bytes(),
            goods: HashSet::new(),
            refusals: HashSet::new(),
        };
        let reject = config
            .reject_url
            .as_deref()
            .and_then(|it| Url::parse(it).ok());
        for url in reject.iter().chain([target]) {
            it.redactor.hide_url(url, &config.public);
        }
        for shape in config.options.request.iter().chain(&config.options.reject) {
            for (name, value) in &shape.headers.0 {
                if !it.is_public(name) {
                    it.private_headers.push(name.to_lowercase());
                    for part in value.split(UNIQUE[0]) {
                        it.redactor.hide_header(part);
                    }
                }
            }
            if let Some(body) = shape.body.as_ref().filter(|_| !it.is_public("body")) {
                it.redactor.hide_body(body);
            }
        }
        // None of these is ever sent to the target, but its operator may be the tester.
        let keys = &config.keys;
        let secrets = [
            keys.payer.as_ref().map(|key| key.expose_secret()),
            keys.commitment.as_ref().map(|key| key.expose_hex()),
            keys.evm
                .as_ref()
                .map(|key| key.expose_secret().split_off("0x".len())),
            keys.solana.as_ref().map(|key| key.expose_secret()),
            config.expect_body.clone(),
        ];
        secrets
            .iter()
            .flatten()
            .for_each(|secret| it.redactor.hide(secret));
        if let Some(rpc) = config.rpc_url.as_deref().and_then(|it| Url::parse(it).ok()) {
            it.redactor.hide_url(&rpc, &[]);
            let segments = rpc.path_segments().into_iter().flatten();
            segments
                .filter(|it| it.len() >= 16)
                .for_each(|token| it.redactor.hide(token));
            it.redactor.hide(&rpc[..url::Position::BeforeQuery]);
        }
        it.supplied = it.redactor.clone();
        it
    }

    pub(super) fn repeats_a_secret(&self, text: &str) -> bool {
        self.supplied.text(text) != text
    }

    /// Free text, without the known secrets or the query of any URL in it.
    pub(super) fn text(&self, text: &str) -> String {
        let text = self.redactor.text(text);
        QUERY_VALUE
            .replace_all(&text, format!("${{1}}{REDACTED}"))
            .into_owned()
    }

    /// A URL without its login, its fragment and every query value that is not declared public.
    pub(super) fn url(&self, url: &Url) -> String {
        let login = if url.authority().contains('@') {
            "redacted@"
        } else {
            ""
        };
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        // A judge tells a facilitator's endpoints apart by the last segment.
        let own = url
            .path()
            .rfind('/')
            .filter(|_| self.suite == Suite::Facilitator);
        let (path, endpoint) = url.path().split_at(own.unwrap_or(url.path().len()));
        let pair = |pair: &str| match pair.split_once('=') {
            Some((name, _)) if self.is_public(name) => pair.to_owned(),
            Some((name, value)) if !value.is_empty() => format!("{name}={REDACTED}"),
            // `?token` alone: the name is the value.
            _ => REDACTED.to_owned(),
        };
        let query = url
            .query()
            .map(|it| format!("?{}", it.split('&').map(pair).collect::<Vec<_>>().join("&")));
        format!(
            "{}://{login}{host}{}{endpoint}{}",
            url.scheme(),
            self.redactor.text(path),
            query.unwrap_or_default()
        )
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

    /// Stands for a value. Within one record, equal values have equal stand-ins.
    pub(super) fn withheld(&self, value: &str) -> String {
        format!("{WITHHELD}{:.16}]", self.salted(value))
    }

    pub(super) fn salted(&self, value: &str) -> Digest {
        Digest::of([&self.salt, value.as_bytes()].concat())
    }

    pub(super) fn is_public(&self, name: &str) -> bool {
        self.public.iter().any(|it| it.eq_ignore_ascii_case(name))
    }

    fn sent_headers(&self, headers: &Headers) -> Headers {
        let public = |name: &str, value: &str| {
            if Credential::from_header(value).is_ok() {
                self.credential(value)
            } else if name.eq_ignore_ascii_case(PAYMENT_SIGNATURE) {
                self.encoded(value).unwrap_or_else(|| self.text(value))
            } else if self.private_headers.contains(&name.to_lowercase()) {
                REDACTED.to_owned()
            } else {
                value.to_owned()
            }
        };
        Headers(
            headers
                .0
                .iter()
                .map(|(name, value)| (name.clone(), public(name, value)))
                .collect(),
        )
    }

    /// What a facilitator is sent is the run's own message. What a seller is sent is the tester's.
    fn sent_body(&self, body: &Option<String>) -> Option<String> {
        body.as_ref().map(|body| match serde_json::from_str(body) {
            Ok(message) if self.suite == Suite::Facilitator => self.message(&message).to_string(),
            _ if self.is_public("body") => body.clone(),
            _ => REDACTED.to_owned(),
        })
    }
}
