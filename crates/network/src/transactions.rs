//! Sending and looking up transactions.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use counterfoil_ledger::{Applied, Sha256Hash};
use counterfoil_wire::authorization::transaction_hash;
use counterfoil_wire::stellar::{Network, encode_xdr};
use serde::Deserialize;

use serde_json::json;
use stellar_xdr::{TransactionEnvelope, TransactionResult, TransactionResultResult};
use tokio::time::{Instant, sleep};

use crate::rpc::integer;
use crate::{Fault, Rpc, RpcError};

/// A server's first answer to a transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sent {
    /// Queued for a ledger.
    Pending,
    /// Queued already.
    Duplicate,
    /// Not queued, for now.
    TryAgainLater,
    /// Not queued, because it is invalid.
    Rejected(TransactionResult),
}

/// A transaction in a ledger, successful or failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Included {
    /// The ledger that holds it, on the server's word.
    pub ledger: u32,
    /// That ledger's close time, in seconds since the Unix epoch.
    pub close_time: Option<u64>,
    /// The transaction, with its meta.
    pub applied: Applied,
}

/// How a submission ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Submitted {
    /// It is in a ledger. Ask [`Applied::succeeded`] whether it took effect.
    Included(Box<Included>),
    /// It was refused as invalid.
    Rejected(TransactionResult),
}

impl Rpc {
    /// `sendTransaction`. After an error the transaction may have been queued all the same.
    pub async fn send(&self, envelope: &TransactionEnvelope) -> Result<Sent, RpcError> {
        Ok(self.send_until_answered(envelope).await?.0)
    }

    /// The answer, and whether an earlier request, whose answer was lost, may have been queued.
    async fn send_until_answered(
        &self,
        envelope: &TransactionEnvelope,
    ) -> Result<(Sent, bool), RpcError> {
        let lost = AtomicBool::new(false);
        let retry = |fault: &Fault| {
            lost.fetch_or(*fault != Fault::RateLimited, Ordering::Relaxed);
            fault.is_transient()
        };
        let params = json!({"transaction": encode_xdr(envelope)});
        let reply: SendReply = self.call_retrying("sendTransaction", params, retry).await?;
        let sent = match reply.status {
            SendStatus::Pending => Sent::Pending,
            SendStatus::Duplicate => Sent::Duplicate,
            SendStatus::TryAgainLater => Sent::TryAgainLater,
            SendStatus::Error => {
                Sent::Rejected(self.decode("errorResultXdr", &reply.error_result_xdr)?)
            }
        };
        Ok((sent, lost.into_inner()))
    }

    /// `getTransaction`, by the outer or the inner hash, which is recomputed from the envelope.
    ///
    /// `None` says only that this server does not have it: it may be pending, dropped or older
    /// than the server remembers. To show that something never happened, read the
    /// [`ledgers`](Self::ledgers).
    pub async fn transaction(
        &self,
        hash: &Sha256Hash,
        network: Network,
    ) -> Result<Option<Included>, RpcError> {
        let reply: LookupReply = self
            .call("getTransaction", json!({"hash": hex::encode(hash)}))
            .await?;
        if reply.status == LookupStatus::NotFound {
            return Ok(None);
        }
        let applied = Applied::new(
            self.decode("envelopeXdr", &reply.envelope_xdr)?,
            self.decode("resultXdr", &reply.result_xdr)?,
            Some(self.decode("resultMetaXdr", &reply.result_meta_xdr)?),
            network,
        );
        if !applied.is_named(hash) {
            return Err(self.malformed(format!(
                "getTransaction returned a transaction that has another hash on {}",
                network.caip2()
            )));
        }
        if applied.succeeded() != (reply.status == LookupStatus::Success) {
            return Err(self.malformed("getTransaction has a status that its result contradicts"));
        }
        let ledger = reply
            .ledger
            .ok_or_else(|| self.malformed("getTransaction has no ledger"))?;
        Ok(Some(Included {
            ledger,
            close_time: reply.created_at,
            applied,
        }))
    }

    /// Sends a transaction and waits for a ledger to hold it, for three times the client's
    /// timeout: a minute by default. After an error it may still be applied.
    pub async fn submit_and_wait(
        &self,
        envelope: &TransactionEnvelope,
        network: Network,
    ) -> Result<Submitted, RpcError> {
        let hash = transaction_hash(envelope, network);
        let allowed = self.endpoint.patience.timeout * 3;
        let deadline = Instant::now() + allowed;
        let mut pause = Duration::from_millis(5);
        let (mut queued, mut in_doubt) = (false, false);
        loop {
            let mut rejection = None;
            if !queued {
                let (sent, lost) = self.send_until_answered(envelope).await?;
                in_doubt |= lost;
                match sent {
                    Sent::Pending | Sent::Duplicate => queued = true,
                    Sent::TryAgainLater => {}
                    // The request whose answer was lost may have used the sequence number, and a
                    // lagging node does not show that yet. A caller told otherwise would pay again.
                    Sent::Rejected(result) if in_doubt && is_bad_sequence(&result) => queued = true,
                    Sent::Rejected(result) if is_bad_sequence(&result) => rejection = Some(result),
                    Sent::Rejected(result) => return Ok(Submitted::Rejected(result)),
                }
            }
            // A sequence number that is "bad" may have been used by this very transaction.
            if let Some(included) = self.transaction(&hash, network).await? {
                self.wrote_in(included.ledger);
                return Ok(Submitted::Included(Box::new(included)));
            }
            if let Some(result) = rejection {
                return Ok(Submitted::Rejected(result));
            }
            if Instant::now() >= deadline {
                return Err(self.endpoint.error(Fault::NotIncluded(allowed)));
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }
}

pub(crate) fn is_bad_sequence(result: &TransactionResult) -> bool {
    match &result.result {
        TransactionResultResult::TxFeeBumpInnerFailed(inner) => {
            inner.result.result == stellar_xdr::InnerTransactionResultResult::TxBadSeq
        }
        outer => *outer == TransactionResultResult::TxBadSeq,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SendReply {
    status: SendStatus,
    #[serde(default)]
    error_result_xdr: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum SendStatus {
    Pending,
    Duplicate,
    TryAgainLater,
    Error,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LookupReply {
    status: LookupStatus,
    ledger: Option<u32>,
    #[serde(default, deserialize_with = "integer")]
    created_at: Option<u64>,
    #[serde(default)]
    envelope_xdr: String,
    #[serde(default)]
    result_xdr: String,
    #[serde(default)]
    result_meta_xdr: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum LookupStatus {
    Success,
    Failed,
    NotFound,
}
