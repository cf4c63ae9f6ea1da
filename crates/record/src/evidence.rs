//! What probes observed. Nothing here is a verdict.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ErrorKind, is_default};

/// One HTTP request to the target, and what came of it.
///
/// With neither `response` nor `failure`, the run ended while it was in flight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    /// `e1`, `e2` and so on.
    pub id: String,
    /// The check whose probe sent it.
    pub check: String,
    /// Which of that check's probes it is.
    pub probe: String,
    /// The id of the payment it carries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payment: Option<String>,
    /// What was sent.
    pub request: Request,
    /// The answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<Response>,
    /// Why there was no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// When it was sent, by the tester's clock.
    pub sent_at: DateTime<Utc>,
    /// For a payment: the latest ledger just after the answer came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered_ledger: Option<u32>,
}

impl Exchange {
    /// The answer's status code.
    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    /// Whether the connection broke, or a gateway said that its own did.
    pub fn broke(&self) -> bool {
        let failure = self.failure.as_ref();
        failure.is_some_and(|it| it.kind == FailureKind::Dropped) || self.status() == Some(502)
    }

    /// Whether the answer was a 2xx.
    pub fn served(&self) -> bool {
        matches!(self.status(), Some(200..=299))
    }
}

/// An HTTP request, after redaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// The method.
    pub method: String,
    /// The URL.
    pub url: String,
    /// The headers that the tester chose.
    pub headers: Headers,
    /// The body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

/// An HTTP response, after redaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers, as received.
    pub headers: Headers,
    /// SHA-256, in hex, of `body` if that is kept, else of the bytes received.
    pub body_sha256: String,
    /// The length in bytes of what `bodySha256` covers.
    pub body_length: u32,
    /// The body, unless it is paid content, binary or large.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// The body broke off, stalled or passed the size limit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub truncated: bool,
}

impl Response {
    /// Whether the status is one that a proxy or CDN sends in the service's place. The service may
    /// have acted on the request all the same.
    pub fn is_from_gateway(&self) -> bool {
        matches!(self.status, 408 | 502..=504 | 520..=530)
    }
}

/// HTTP headers as `[name, value]` pairs, so that repeats survive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    /// The first value under this name, in any letter case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// Every value under this name, in any letter case.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// Gives this name exactly one value.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
        self.0.push((name.to_owned(), value.into()));
    }
}

/// Why a request got no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// How far the request got.
    pub kind: FailureKind,
    /// The cause, in words.
    pub detail: String,
}

/// How far an unanswered request got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// No connection was made.
    Connect,
    /// No answer came within the time limit.
    Timeout,
    /// The connection ended, or the answer was not HTTP.
    Dropped,
}

/// Something the run signed, valid or deliberately not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    /// `p1`, `p2` and so on.
    pub id: String,
    /// The check it was made for.
    pub check: String,
    /// Which of that check's probes it was made for.
    pub probe: String,
    /// Counts this check's payments, from 1.
    pub attempt: u32,
    /// The id of the exchange whose terms it answers.
    pub challenge: String,
    /// The latest ledger when it was signed.
    pub signed_ledger: u32,
    /// The signed thing itself.
    #[serde(flatten)]
    pub instrument: Instrument,
}

/// A form of payment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    tag = "kind",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Instrument {
    /// A Stellar transaction. Its payer, nonce and expiry are in the XDR.
    Transaction {
        /// The `TransactionEnvelope` as sent, in base64.
        envelope_xdr: String,
    },
    /// A commitment on a payment channel.
    Voucher {
        /// The channel contract.
        channel: String,
        /// The cumulative amount, in base units.
        amount: String,
        /// The channel's commitment key, in hex.
        key: String,
        /// The signature as sent, in hex.
        signature: String,
    },
}

/// Chain state as the tester's RPC reported it. Only the signer vouches for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reading {
    /// `r1`, `r2` and so on.
    pub id: String,
    /// The check whose probe made it.
    pub check: String,
    /// Which of that check's probes it is.
    pub probe: String,
    /// What was read. Its shape depends on the probe.
    pub value: serde_json::Value,
}

/// A transaction as the chain applied it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settlement {
    /// Its hash in hex; the outer one for a fee bump.
    pub tx_hash: String,
    /// The ledger that holds it.
    pub ledger: u32,
    /// That ledger's hash, in hex.
    pub ledger_hash: String,
    /// The `TransactionEnvelope`, in base64.
    pub envelope_xdr: String,
    /// The `TransactionResult`, in base64.
    pub result_xdr: String,
    /// The `TransactionMeta`, in base64.
    pub result_meta_xdr: String,
    /// Its `transfer` events. Empty if the events do not match the result's hash.
    pub transfers: Vec<Transfer>,
}

/// A token contract's `transfer` event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Transfer {
    /// The token contract that emitted it.
    pub contract: String,
    /// The sender.
    pub from: String,
    /// The recipient; the base account if it is muxed.
    pub to: String,
    /// The id of a muxed recipient.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_muxed_id: Option<String>,
    /// The amount, in base units.
    pub amount: String,
}

/// Something on the tester's side that stopped a probe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Obstacle {
    /// The check it stopped.
    pub check: String,
    /// What sort of problem it is.
    pub kind: ErrorKind,
    /// The cause, and whose it is.
    pub detail: String,
}
