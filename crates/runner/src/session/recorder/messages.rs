//! The published form of x402 and MPP messages. Names and protocol fields stay whole, and so does
//! the encoding, right or wrong, since judges rule on it.

use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};
use counterfoil_record::{REDACTED, Redactor};
use counterfoil_wire::mpp::{self, Credential};
use counterfoil_wire::x402::offer_receipt::{self, Statement};
use counterfoil_wire::x402::payment_identifier;
use regex::{Captures, Regex};
use serde_json::{Value, json};
use url::Url;

use super::redaction::Redaction;

/// Fields that are kept whole.
const FIELDS: &[&str] = &[
    "amount",
    "areFeesSponsored",
    "asset",
    "assetTransferMethod",
    "channel",
    "credentialTypes",
    "cumulativeAmount",
    "currency",
    "expires",
    "feePayer",
    "isValid",
    "issuedAt",
    "maxAmountRequired",
    "maxTimeoutSeconds",
    "memo",
    "method",
    "mimeType",
    "name",
    "network",
    "payTo",
    "payer",
    "payload",
    "paymentFlow",
    "recipient",
    "reference",
    "scheme",
    "serviceName",
    "signers",
    "status",
    "success",
    "tags",
    "timestamp",
    "transaction",
    "validUntil",
    "version",
    "x402Version",
];
/// Fields that hold other fields.
const PARTS: &[&str] = &[
    "accepted",
    "accepts",
    "extra",
    "kinds",
    "methodDetails",
    "paymentPayload",
    "paymentRequirements",
    "resource",
];
/// Fields that hold text for a reader.
const TEXTS: &[&str] = &[
    "code",
    "description",
    "detail",
    "error",
    "errorMessage",
    "errorReason",
    "errors",
    "hint",
    "invalidMessage",
    "invalidReason",
    "message",
    "reason",
    "title",
    "type",
];

/// The texts that a judge does read.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(settlement_pending|unexpected_(verify|settle)_error|https://paymentauth\.org/problems/[a-z-]+)$",
    )
});
/// One parameter of a `WWW-Authenticate` header, even if its closing quote is missing.
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"([\w!#$%&'*+.^`|~-]+)(\s*=\s*)(?:"((?:[^"\\]|\\.)*)("?)|([^\s,"=][^\s,"]*))"#)
});

impl Redaction {
    /// A message, with each value that is on no list withheld.
    pub(super) fn message(&self, message: &Value) -> Value {
        match message {
            Value::Array(items) => items.iter().map(|it| self.message(it)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(name, it)| (name.clone(), self.field(name, it)))
                .collect(),
            Value::String(text) => self.link(text).into(),
            other => hidden(other),
        }
    }

    /// A header that holds a message in base64, or as raw JSON. `None` if it holds none.
    pub(super) fn encoded(&self, header: &str) -> Option<String> {
        let rewrite = |text: &str| {
            let message = serde_json::from_str(text).ok()?;
            let public = self.message(&message);
            Some(if public == message {
                text.to_owned()
            } else {
                public.to_string()
            })
        };
        Redactor::rewrite_encoded(header, rewrite).or_else(|| rewrite(header))
    }

    /// A `WWW-Authenticate` header.
    pub(super) fn challenges(&self, header: &str) -> String {
        let public = |found: &Captures<'_>| {
            let (name, equals) = (&found[1], &found[2]);
            let value = found.get(3).or(found.get(5)).map_or("", |it| it.as_str());
            let public = self.parameter(&name.to_lowercase(), value);
            match found.get(4) {
                _ if public == value => found[0].to_owned(),
                Some(closing) => format!("{name}{equals}\"{public}{}", closing.as_str()),
                None => format!("{name}{equals}\"{public}\""),
            }
        };
        PARAMETER.replace_all(header, public).into_owned()
    }

    /// A credential that the run made. Its proof stays whole, and its echo is as in the challenge.
    pub(super) fn credential(&self, header: &str) -> String {
        let Ok(mut credential) = Credential::from_header(header) else {
            return REDACTED.to_owned();
        };
        let it = &mut credential.challenge;
        it.request = self.parameter("request", &it.request);
        for (name, value) in [
            ("digest", &mut it.digest),
            ("description", &mut it.description),
            ("opaque", &mut it.opaque),
        ] {
            *value = value.as_deref().map(|it| self.parameter(name, it));
        }
        credential.to_header()
    }

    fn field(&self, name: &str, value: &Value) -> Value {
        match (name, value) {
            ("extensions", Value::Object(all)) => all
                .iter()
                .map(|(name, it)| (name.clone(), self.extension(name, it)))
                .collect(),
            ("extensions", Value::Array(_)) => self.texts(value),
            ("url" | "resourceUrl" | "iconUrl", _) => self.message(value),
            _ if FIELDS.contains(&name) => value.clone(),
            _ if PARTS.contains(&name) => self.message(value),
            _ if TEXTS.contains(&name) => self.texts(value),
            _ => hidden(value),
        }
    }

    fn extension(&self, name: &str, extension: &Value) -> Value {
        let mut public = hidden(extension);
        // A schema is long, and only its presence is judged from the record.
        if let Some(Value::Object(schema)) = public.get_mut("schema") {
            schema.clear();
        }
        let (info, Some(Value::Object(kept))) = (&extension["info"], public.get_mut("info")) else {
            return public;
        };
        if name == payment_identifier::NAME
            && let Some(id) = info["id"].as_str()
        {
            // With its identifier, a payment buys the stored response again.
            kept.insert("id".to_owned(), self.withheld(id).into());
        } else if name == offer_receipt::NAME {
            if let Some(offers) = info["offers"].as_array() {
                kept.insert(
                    "offers".to_owned(),
                    offers.iter().map(|it| self.signed(it)).collect(),
                );
            }
            if let Some(receipt) = info.get("receipt") {
                kept.insert("receipt".to_owned(), self.signed(receipt));
            }
        }
        public
    }

    /// A signature holds only over all of its text, so that is kept whole or not at all.
    fn signed(&self, artifact: &Value) -> Value {
        let payload = Statement::offer(artifact).payload;
        match payload.is_object() && self.message(&payload) == payload {
            true => ["format", "payload", "signature"]
                .into_iter()
                .filter_map(|name| Some((name, artifact.get(name)?.clone())))
                .collect(),
            false => REDACTED.into(),
        }
    }

    fn parameter(&self, name: &str, value: &str) -> String {
        match name {
            "id" | "realm" | "method" | "intent" | "expires" | "header" => value.to_owned(),
            _ if value.is_empty() => String::new(),
            "request" => reencoded(value, |it| self.message(it)),
            "opaque" => reencoded(value, hidden),
            "description" if self.text(value) == value => value.to_owned(),
            // A short body could be guessed from its digest.
            "digest" if self.is_public("body") => value.to_owned(),
            _ => REDACTED.to_owned(),
        }
    }

    fn texts(&self, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|it| self.texts(it)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(name, it)| (name.clone(), self.texts(it)))
                .collect(),
            Value::String(text) if !CODE.is_match(text) => self.text(text).into(),
            Value::Number(number) if self.repeats_a_secret(&number.to_string()) => json!(0),
            other => other.clone(),
        }
    }

    fn link(&self, text: &str) -> String {
        match Url::parse(text) {
            Ok(url) if url.has_host() && self.url(&url) != url.as_str() => self.url(&url),
            _ => self.redactor.text(text),
        }
    }
}

/// A value's shape, without its texts and numbers.
fn hidden(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(hidden).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, it)| (name.clone(), hidden(it)))
            .collect(),
        Value::String(text) if !text.is_empty() => REDACTED.into(),
        Value::Number(_) => json!(0),
        other => other.clone(),
    }
}

/// MPP's base64url JSON, rewritten. It is canonical, or padded, only if it was before.
fn reencoded(text: &str, rewrite: impl Fn(&Value) -> Value) -> String {
    let Ok(value) = mpp::decode::<Value>(text) else {
        return REDACTED.to_owned();
    };
    let public = rewrite(&value);
    match public == value {
        true => text.to_owned(),
        false if mpp::is_canonical(text) => mpp::encode(&public),
        false if !text.ends_with('=') => URL_SAFE_NO_PAD.encode(format!("{public} ")),
        false => {
            let json = public.to_string();
            URL_SAFE.encode(if json.len().is_multiple_of(3) {
                json + " "
            } else {
                json
            })
        }
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}
