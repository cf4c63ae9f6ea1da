//! What a target answers, or why it does not.

use counterfoil_record::{Digest, Failure, FailureKind, Headers, Response};
use serde_json::Value;

use super::{FIRST_LEDGER, LAST_LEDGER};

/// Stands in a reply for the hash of the transaction that holds the request's payment, or would.
pub(crate) const HASH: &str = "{hash}";
/// The hash of no transaction in the run.
pub(crate) const OTHER_HASH: &str =
    "abababababababababababababababababababababababababababababababab";

/// Turns a protocol's message into a header's value.
type Encode = fn(&Value) -> String;

#[derive(Clone)]
pub(crate) struct Reply {
    /// `None` if no answer came.
    pub(crate) status: Option<u16>,
    pub(crate) failure: Option<FailureKind>,
    pub(crate) headers: Headers,
    pub(crate) body: String,
    /// The protocol's message, if not null. It goes in the `carrier` header, or else in the body.
    pub(crate) json: Value,
    pub(crate) carrier: Option<(&'static str, Encode)>,
    pub(crate) truncated: bool,
    /// Whether the record keeps the body, or only its digest.
    pub(crate) kept: bool,
    /// The ledger just after the answer to a payment.
    pub(crate) ledger: Option<u32>,
}

/// A timely answer with no headers and an empty body.
pub(crate) fn status(status: u16) -> Reply {
    Reply {
        status: Some(status),
        failure: None,
        headers: Headers::default(),
        body: String::new(),
        json: Value::Null,
        carrier: None,
        truncated: false,
        kept: true,
        ledger: Some(FIRST_LEDGER + 1),
    }
}

pub(crate) fn timeout() -> Reply {
    unanswered(Some(FailureKind::Timeout))
}

pub(crate) fn dropped() -> Reply {
    unanswered(Some(FailureKind::Dropped))
}

/// With no failure, the run ended while the request was in flight.
pub(crate) fn unanswered(failure: Option<FailureKind>) -> Reply {
    Reply {
        status: None,
        failure,
        ..status(0)
    }
}

impl Reply {
    pub(crate) fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.0.push((name.to_owned(), value.into()));
        self
    }

    pub(crate) fn body(self, body: &str) -> Self {
        let body = body.to_owned();
        Self { body, ..self }
    }

    pub(crate) fn json(self, json: Value) -> Self {
        Self { json, ..self }
    }

    pub(crate) fn in_header(self, name: &'static str, encode: Encode) -> Self {
        let carrier = Some((name, encode));
        Self { carrier, ..self }
    }

    /// It came when the payment had expired.
    pub(crate) fn late(mut self) -> Self {
        self.ledger = Some(LAST_LEDGER);
        self
    }

    pub(crate) fn truncated(mut self) -> Self {
        self.truncated = true;
        self
    }

    pub(super) fn response(&self, hash: &str) -> Option<Response> {
        let (mut headers, mut body) = (self.headers.clone(), self.body.clone());
        let json = self.json.to_string().replace(HASH, hash);
        match self.carrier {
            _ if self.json.is_null() => {}
            Some((name, encode)) => headers.set(name, encode(&json.parse().unwrap())),
            None => body = json,
        }
        Some(Response {
            status: self.status?,
            headers,
            body_sha256: Digest::of(&body).to_string(),
            body_length: body.len() as u32,
            body: self.kept.then_some(body),
            truncated: self.truncated,
        })
    }

    pub(super) fn failure(&self) -> Option<Failure> {
        let detail = "no answer".to_owned();
        self.failure.map(|kind| Failure { kind, detail })
    }
}
