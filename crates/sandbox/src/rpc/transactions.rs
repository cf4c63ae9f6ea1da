//! `sendTransaction` and `getTransaction`.

use serde::Deserialize;
use serde_json::json;
use stellar_xdr::{Hash, TransactionEnvelope, TransactionResult, TransactionResultExt};

use super::params::decode;
use super::{Answer, RpcError, merged, window};
use crate::chain::{Admission, Chain};
use crate::encoding::{all_to_base64, to_base64};
use crate::tx::{Tx, diagnostic};

#[derive(Deserialize)]
pub(super) struct SendRequest {
    transaction: String,
}

#[derive(Deserialize)]
pub(super) struct GetRequest {
    hash: String,
}

pub(super) fn send(chain: &mut Chain, request: SendRequest) -> Answer {
    let tx = Tx::new(decode("the transaction", &request.transaction)?);
    let latest = chain.history.latest();
    let answer = json!({
        "hash": tx.hash.to_string(),
        "latestLedger": latest.sequence(),
        "latestLedgerCloseTime": latest.close_time().to_string(),
    });
    let fee_charged = tx.fee_up_front();
    let status = match chain.submit(tx) {
        Admission::Pending => json!({"status": "PENDING"}),
        Admission::Duplicate => json!({"status": "DUPLICATE"}),
        Admission::TryAgainLater => json!({"status": "TRY_AGAIN_LATER"}),
        Admission::Refused(refusal) => {
            let result = TransactionResult {
                // What it would have cost. Nothing is taken.
                fee_charged,
                result: refusal.code,
                ext: TransactionResultExt::V0,
            };
            let mut status = json!({"status": "ERROR", "errorResultXdr": to_base64(&result)});
            if let Some(reason) = refusal.reason {
                status["diagnosticEventsXdr"] = json!([to_base64(&diagnostic(reason))]);
            }
            status
        }
    };
    Ok(merged(answer, status))
}

pub(super) fn get(chain: &Chain, request: GetRequest) -> Answer {
    let hash: Hash = (request.hash.parse())
        .map_err(|_| RpcError::invalid_params("the hash must be 64 hexadecimal digits"))?;
    let answer = merged(window(chain), json!({"txHash": request.hash}));
    let Some(tx) = chain.history.transaction(&hash) else {
        // The zero values that a Go server leaves in its answer.
        let absent = json!({
            "status": "NOT_FOUND",
            "applicationOrder": 0,
            "feeBump": false,
            "events": {},
            "ledger": 0,
            "createdAt": "0",
        });
        return Ok(merged(answer, absent));
    };
    let meta = tx.meta();
    let by_operation = meta.operations.iter().map(|it| all_to_base64(&it.events));
    let found = json!({
        "status": if tx.succeeded() { "SUCCESS" } else { "FAILED" },
        "applicationOrder": tx.order,
        "feeBump": matches!(tx.envelope, TransactionEnvelope::TxFeeBump(_)),
        "envelopeXdr": to_base64(tx.envelope),
        "resultXdr": to_base64(&tx.applied.result.result),
        "resultMetaXdr": to_base64(&tx.applied.tx_apply_processing),
        "diagnosticEventsXdr": all_to_base64(&meta.diagnostic_events),
        "events": {
            "transactionEventsXdr": all_to_base64(&meta.events),
            "contractEventsXdr": by_operation.collect::<Vec<_>>(),
        },
        "ledger": tx.ledger.sequence(),
        "createdAt": tx.ledger.close_time().to_string(),
    });
    Ok(merged(answer, found))
}
