//! What the parameters of several methods have in common.

use std::str::FromStr;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use stellar_xdr::ReadXdr;

use super::RpcError;
use crate::chain::Chain;
use crate::encoding::from_base64;

/// Parameters are named. Like stellar-rpc, this ignores names that it does not know.
pub(super) fn parse<T: DeserializeOwned>(params: &Value) -> Result<T, RpcError> {
    let named = match params {
        Value::Null => &json!({}),
        Value::Object(_) => params,
        _ => return Err(RpcError::invalid_params("parameters must be named")),
    };
    let format = named["xdrFormat"].as_str().unwrap_or_default();
    if !["", "base64"].contains(&format) {
        return Err(RpcError::invalid_params(
            "the sandbox supports only xdrFormat base64",
        ));
    }
    T::deserialize(named).map_err(RpcError::invalid_params)
}

pub(super) fn decode<T: ReadXdr>(what: &str, base64: &str) -> Result<T, RpcError> {
    from_base64(base64)
        .map_err(|error| RpcError::invalid_params(format!("cannot decode {what}: {error}")))
}

/// An integer written as a JSON number or as a string.
pub(super) struct Integer<T>(pub(super) T);

impl<'de, T: FromStr> Deserialize<'de> for Integer<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(deserializer)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        let parsed = text.parse().map(Self);
        parsed.map_err(|_| D::Error::custom("expected an integer in range"))
    }
}

#[derive(Default, Deserialize)]
pub(super) struct Pagination {
    cursor: Option<String>,
    limit: Option<u32>,
}

impl Pagination {
    pub(super) fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref().filter(|cursor| !cursor.is_empty())
    }

    /// Zero means the default, as it does to a Go server.
    pub(super) fn limit(&self, default: u32, most: u32) -> Result<u32, String> {
        match self.limit {
            None | Some(0) => Ok(default),
            Some(limit) if limit <= most => Ok(limit),
            Some(_) => Err(format!("limit must not exceed {most}")),
        }
    }
}

pub(super) fn require_retained(chain: &Chain, start: u32) -> Result<(), RpcError> {
    let window = chain.history.retained();
    if window.contains(&start) {
        return Ok(());
    }
    Err(RpcError::invalid_request(format!(
        "start ledger ({start}) must be between the oldest ledger: {} and the latest ledger: {} \
         for this rpc instance",
        window.start(),
        window.end(),
    )))
}
