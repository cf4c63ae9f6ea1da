//! The JSON-RPC client, and the methods that describe a server.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use counterfoil_ledger::Sha256Hash;
use counterfoil_wire::stellar::{Network, decode_xdr};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use stellar_xdr::ReadXdr;

use crate::endpoint::Endpoint;
use crate::outage::Outage;
use crate::{Fault, Patience, RpcError};

/// Thirty times a busy pubnet ledger.
const MAX_RESPONSE: usize = 48 << 20;

/// A Stellar RPC server. Clones share their connections.
#[derive(Clone)]
pub struct Rpc {
    pub(crate) endpoint: Endpoint,
    /// The newest ledger that is known to hold a change of this client's.
    written: Arc<AtomicU32>,
}

/// The ledgers that a server holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    /// The newest.
    pub latest_ledger: u32,
    /// The oldest.
    pub oldest_ledger: u32,
    /// How many it keeps before it forgets.
    pub ledger_retention_window: u32,
}

/// The network that a server is part of.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NetworkInfo {
    /// The passphrase that transactions are signed for.
    pub passphrase: String,
    /// The protocol in force.
    pub protocol_version: u32,
    /// Where to get test funds, if anywhere.
    pub friendbot_url: Option<String>,
}

/// The software that a server runs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct VersionInfo {
    /// In the server's own words.
    pub(crate) version: String,
}

/// The newest ledger that a server has, on its word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LatestLedger {
    /// Its height.
    pub sequence: u32,
    /// Its hash.
    #[serde(rename = "id", deserialize_with = "hash")]
    pub hash: Sha256Hash,
    /// The protocol in force.
    pub protocol_version: u32,
    /// Seconds since the Unix epoch. Older servers do not say.
    #[serde(default, deserialize_with = "integer")]
    pub close_time: Option<u64>,
}

impl Rpc {
    /// A client for the server at `url`. Nothing is sent yet.
    pub fn new(url: &str) -> Result<Self, RpcError> {
        Ok(Self {
            endpoint: Endpoint::new("the RPC", url)?,
            written: Arc::default(),
        })
    }

    /// The same client, giving up sooner or later than by default.
    #[must_use]
    pub fn with_patience(mut self, patience: Patience) -> Self {
        self.endpoint.patience = patience;
        self
    }

    /// The same client, waiting this long for a server that is out. Its calls share that time, so a
    /// server that stays out is waited for once.
    #[must_use]
    pub fn riding_out(mut self, outage: Duration) -> Self {
        self.endpoint.outage = Outage::of_at_most(outage);
        self
    }

    /// The scheme, host and port: all of the URL that is safe to show.
    pub fn origin(&self) -> String {
        self.endpoint.origin()
    }

    /// An error that names this server.
    pub fn error(&self, fault: Fault) -> RpcError {
        self.endpoint.error(fault)
    }

    /// `getHealth`. A real server refuses it when its newest ledger is stale.
    pub async fn health(&self) -> Result<Health, RpcError> {
        self.call("getHealth", Value::Null).await
    }

    /// `getNetwork`.
    pub async fn network(&self) -> Result<NetworkInfo, RpcError> {
        self.call("getNetwork", Value::Null).await
    }

    /// `getNetwork`, failing unless the server is on `network`.
    pub async fn require_network(&self, network: Network) -> Result<NetworkInfo, RpcError> {
        let info = self.network().await?;
        if info.passphrase != network.passphrase() {
            return Err(self.endpoint.error(Fault::WrongNetwork {
                expected: network.passphrase().to_owned(),
                found: self.endpoint.quote(&info.passphrase),
            }));
        }
        Ok(info)
    }

    /// `getVersionInfo`.
    pub(crate) async fn version_info(&self) -> Result<VersionInfo, RpcError> {
        self.call("getVersionInfo", Value::Null).await
    }

    /// `getLatestLedger`.
    pub async fn latest_ledger(&self) -> Result<LatestLedger, RpcError> {
        self.call("getLatestLedger", Value::Null).await
    }

    /// Any method, with named `params` or `Value::Null`. It is sent again after a transient
    /// fault, so it must be safe to repeat.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, RpcError> {
        self.call_retrying(method, params, Fault::is_transient)
            .await
    }

    pub(crate) async fn call_retrying<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
        retry: impl Fn(&Fault) -> bool,
    ) -> Result<T, RpcError> {
        self.call_checked(method, params, retry, |_| Ok(())).await
    }

    /// Like [`Self::call_retrying`], where `check` may find the server's fault inside a result.
    pub(crate) async fn call_checked<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
        retry: impl Fn(&Fault) -> bool,
        check: impl Fn(&T) -> Result<(), Fault>,
    ) -> Result<T, RpcError> {
        let mut request = json!({"jsonrpc": "2.0", "id": 1, "method": method});
        if !params.is_null() {
            request["params"] = params;
        }
        let endpoint = &self.endpoint;
        let attempt = || async {
            let (status, body) = endpoint
                .exchange(
                    |client| client.post(endpoint.url.clone()).json(&request),
                    MAX_RESPONSE,
                )
                .await?;
            let fault = match serde_json::from_slice::<Reply<T>>(&body) {
                Ok(Reply {
                    error: Some(Refusal { code, message }),
                    ..
                }) => Fault::Refused {
                    method: method.to_owned(),
                    code,
                    message: endpoint.quote(&message),
                },
                _ if !status.is_success() => Fault::Status(status.as_u16()),
                Ok(Reply {
                    result: Some(result),
                    ..
                }) => match check(&result) {
                    Ok(()) => return Ok(result),
                    Err(fault) => fault,
                },
                Ok(_) => match null_result(&body) {
                    Some(result) => return Ok(result),
                    None => Fault::Malformed(format!("{method} has no result")),
                },
                Err(error) => Fault::Malformed(endpoint.quote(&format!("{method}: {error}"))),
            };
            Err(fault.into())
        };
        endpoint.persist(retry, attempt).await
    }

    /// Notes that this ledger holds a change of this client's.
    pub(crate) fn wrote_in(&self, ledger: u32) {
        self.written.fetch_max(ledger, Ordering::Relaxed);
    }

    /// Refuses state from before this client's own changes. Behind a load balancer, the node that
    /// answers a read may not have the ledger that another has just shown.
    pub(crate) fn require_own_writes(&self, latest: u32) -> Result<(), Fault> {
        match self.written.load(Ordering::Relaxed) {
            wanted if latest < wanted => Err(Fault::Behind { wanted, latest }),
            _ => Ok(()),
        }
    }

    /// Decodes the base64 XDR that the server sent as `field`.
    pub(crate) fn decode<T: ReadXdr>(&self, field: &str, base64: &str) -> Result<T, RpcError> {
        decode_xdr(base64).map_err(|error| {
            self.malformed(format!(
                "{field} is damaged or of a newer protocol ({error})"
            ))
        })
    }

    pub(crate) fn malformed(&self, problem: impl Into<String>) -> RpcError {
        self.endpoint.error(Fault::Malformed(problem.into()))
    }
}

impl fmt::Debug for Rpc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rpc").field(&self.origin()).finish()
    }
}

#[derive(Deserialize)]
struct Reply<T> {
    result: Option<T>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    code: i64,
    #[serde(default)]
    message: String,
}

/// A result that is there and `null`, if `T` has a value for that, as an `Option` has.
fn null_result<T: DeserializeOwned>(body: &[u8]) -> Option<T> {
    T::deserialize(serde_json::from_slice::<Value>(body).ok()?.get("result")?).ok()
}

/// Times and fees are strings in some methods and numbers in others.
pub(crate) fn integer<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    match Value::deserialize(input)? {
        Value::Null => Ok(None),
        Value::String(text) => text.parse().map(Some).map_err(D::Error::custom),
        other => u64::deserialize(other).map(Some).map_err(D::Error::custom),
    }
}

fn hash<'de, D: Deserializer<'de>>(input: D) -> Result<Sha256Hash, D::Error> {
    hex::FromHex::from_hex(String::deserialize(input)?).map_err(D::Error::custom)
}
