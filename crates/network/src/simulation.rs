//! Simulating a transaction, and telling its failure from the server's.

use std::time::Duration;

use counterfoil_wire::stellar::encode_xdr;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use stellar_xdr::{
    DiagnosticEvent, ReadXdr, ScVal, SorobanAuthorizationEntry, SorobanTransactionData,
    TransactionEnvelope,
};
use tokio::time::sleep;

use crate::rpc::integer;
use crate::{Fault, Rpc, RpcError};

/// The pauses before a simulation that failed is run again.
const PAUSES: [Duration; 2] = [Duration::from_millis(30), Duration::from_millis(120)];

/// Words in the errors that are about the transaction: the host's, and the server's about its form.
/// The server reports its own troubles in the same field.
const ABOUT_THE_TRANSACTION: [&str; 5] = [
    "HostError",
    "Transaction contains",
    "unmarshal",
    "memo",
    "authMode",
];

/// A contract call that would succeed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Simulated {
    /// The ledger that it was tried on.
    pub latest_ledger: u32,
    /// The footprint and resources to declare.
    pub transaction_data: SorobanTransactionData,
    /// The resource fee to add, in stroops.
    pub min_resource_fee: i64,
    /// The authorizations that it needs, or those it was given.
    pub auth: Vec<SorobanAuthorizationEntry>,
    /// What the call returns.
    pub return_value: ScVal,
    /// Diagnostic events, which include the contract's own.
    pub events: Vec<DiagnosticEvent>,
    /// Whether archived entries must be restored first.
    pub needs_restore: bool,
}

/// A contract call that would fail.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{error}")]
pub struct SimulationFailure {
    /// The ledger that it was tried on.
    pub latest_ledger: u32,
    /// The start of the host's message, such as `HostError: Error(Contract, #10) ...`.
    pub error: String,
}

impl Rpc {
    /// `simulateTransaction`. The outer error is the server's, the inner one the call's.
    ///
    /// A read that fails inside the server looks to the contract like a missing entry, so a failure
    /// counts only if it repeats.
    pub async fn simulate(
        &self,
        envelope: &TransactionEnvelope,
    ) -> Result<Result<Simulated, SimulationFailure>, RpcError> {
        for pause in PAUSES {
            if let Ok(simulated) = self.simulate_once(envelope).await? {
                return Ok(Ok(simulated));
            }
            sleep(pause).await;
        }
        self.simulate_once(envelope).await
    }

    /// Like [`Self::simulate`], believing the first failure.
    pub async fn simulate_once(
        &self,
        envelope: &TransactionEnvelope,
    ) -> Result<Result<Simulated, SimulationFailure>, RpcError> {
        let check = |reply: &SimulateReply| match &reply.error {
            Some(error) if !ABOUT_THE_TRANSACTION.iter().any(|it| error.contains(it)) => {
                Err(Fault::Overloaded(self.endpoint.quote(error)))
            }
            _ => self.require_own_writes(reply.latest_ledger),
        };
        let params = json!({"transaction": encode_xdr(envelope)});
        let reply = self
            .call_checked("simulateTransaction", params, Fault::is_transient, check)
            .await?;
        let latest_ledger = reply.latest_ledger;
        if let Some(error) = reply.error {
            return Ok(Err(SimulationFailure {
                latest_ledger,
                error: self.endpoint.quote(&error),
            }));
        }
        let call = reply.results.unwrap_or_default().pop();
        Ok(Ok(Simulated {
            latest_ledger,
            transaction_data: self.decode("transactionData", &reply.transaction_data)?,
            min_resource_fee: (reply.min_resource_fee.and_then(|fee| fee.try_into().ok()))
                .ok_or_else(|| self.malformed("simulateTransaction has no minResourceFee"))?,
            return_value: match &call {
                Some(call) => self.decode("results.xdr", &call.xdr)?,
                None => ScVal::Void,
            },
            auth: self.decode_all("results.auth", call.and_then(|call| call.auth))?,
            events: self.decode_all("events", reply.events)?,
            needs_restore: reply.restore_preamble.is_some(),
        }))
    }

    fn decode_all<T: ReadXdr>(
        &self,
        field: &str,
        values: Option<Vec<String>>,
    ) -> Result<Vec<T>, RpcError> {
        values
            .iter()
            .flatten()
            .map(|value| self.decode(field, value))
            .collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SimulateReply {
    #[serde(default)]
    latest_ledger: u32,
    error: Option<String>,
    #[serde(default)]
    transaction_data: String,
    #[serde(default, deserialize_with = "integer")]
    min_resource_fee: Option<u64>,
    results: Option<Vec<SimulatedCall>>,
    events: Option<Vec<String>>,
    restore_preamble: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct SimulatedCall {
    auth: Option<Vec<String>>,
    xdr: String,
}
