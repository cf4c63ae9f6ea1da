//! The methods that only Counterfoil's own sandbox has.

use serde::Deserialize;
use serde_json::json;

use crate::rpc::VersionInfo;
use crate::{Fault, Rpc, RpcError};

/// How a sandbox is set up.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SandboxInfo {
    /// Whether it closes ledgers on demand rather than on a clock.
    pub instant: bool,
    /// The time between its ledgers, unless it is instant.
    pub ledger_ms: Option<u64>,
    /// Its history archive.
    pub archive_url: String,
    /// The same archive in several places, of which some may lack files.
    #[serde(default)]
    pub archive_mirrors: Vec<String>,
    /// The key that it signs its ledgers with.
    pub validator: String,
}

impl VersionInfo {
    /// Whether the server says that it is a sandbox.
    fn is_sandbox(&self) -> bool {
        self.version.starts_with("counterfoil-sandbox")
    }
}

impl Rpc {
    /// `None` if the server is not a sandbox. Such a server is sent no sandbox method.
    pub async fn sandbox_info(&self) -> Result<Option<SandboxInfo>, RpcError> {
        const METHOD_NOT_FOUND: i64 = -32601;
        match self.version_info().await {
            Ok(version) if version.is_sandbox() => {
                self.call("sandbox_info", json!({})).await.map(Some)
            }
            Ok(_)
            | Err(RpcError {
                fault:
                    Fault::Refused {
                        code: METHOD_NOT_FOUND,
                        ..
                    },
                ..
            }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Asks a sandbox to close empty ledgers up to `ledger`, and returns its latest ledger. It
    /// declines while a run has payments in flight, so the caller polls.
    pub async fn sandbox_advance(&self, ledger: u32) -> Result<u32, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            latest_ledger: u32,
        }
        let reply: Reply = self
            .call("sandbox_advance", json!({"toLedger": ledger}))
            .await?;
        Ok(reply.latest_ledger)
    }
}
