//! What each mode says, and when. The bodies are hostile-facilitator's, byte for byte.

use std::time::Duration;

use counterfoil_record::retry::{Answer, Mode};
use counterfoil_wire::stellar::Network;
use serde_json::{Value, json};

use super::payment::Payment;
use counterfoil_harness::http::{Response, object};

const TOO_LATE_BY: Duration = Duration::from_secs(1);
const IN_TIME_BY: Duration = Duration::from_millis(300);
const FILLER_BYTES: usize = 6 << 20;
const SOFT_404: &str = "<html><body><h1>Record</h1><p>The record you requested is \
                        Not Available at this time. Please try again.</p></body></html>";

/// An answer, what the record calls it, and how long after the request it is due.
pub(super) struct Reply {
    pub(super) answer: Answer,
    pub(super) response: Response,
    pub(super) delay: Duration,
}

impl Reply {
    pub(super) fn now(answer: Answer, response: Response) -> Self {
        Self {
            answer,
            response,
            delay: Duration::ZERO,
        }
    }

    pub(super) fn rejected(status: u16, message: &str) -> Self {
        Self::now(Answer::Rejected, Response::error(status, message))
    }
}

pub(super) fn supported(mode: Mode) -> Reply {
    let evm = [
        (2, "eip155:84532"),
        (2, "eip155:8453"),
        (1, "base-sepolia"),
        (1, "base"),
    ];
    let kind =
        |(version, network)| json!({"x402Version": version, "scheme": "exact", "network": network});
    let stellar = Network::ALL.map(|network| {
        let mut kind = kind((2, network.caip2()));
        kind["extra"] = json!({"areFeesSponsored": true});
        kind
    });
    let mut fields = vec![
        ("kinds", evm.map(kind).into_iter().chain(stellar).collect()),
        ("extensions", json!([])),
        ("signers", json!({})),
    ];
    if mode == Mode::DeclaredSafe {
        fields.push(("replaySafe", true.into()));
    }
    Reply::now(Answer::Ok, Response::json(200, object(&fields)))
}

pub(super) fn verified(payment: &Payment) -> Reply {
    let fields = [("isValid", true.into()), ("payer", json!(payment.payer))];
    Reply::now(Answer::Ok, Response::json(200, object(&fields)))
}

/// The answer to a payment that has just settled: the moment at which each mode misbehaves.
pub(super) fn settled(mode: Mode, timeout: Duration, payment: &Payment, hash: &str) -> Reply {
    let success = |delay| Reply {
        answer: Answer::Ok,
        response: Response::json(200, object(&receipt(payment, hash))),
        delay,
    };
    let fault = |response| Reply::now(Answer::Fault, response);
    match mode {
        Mode::Clean | Mode::DeclaredSafe => success(Duration::ZERO),
        Mode::SlowAnswer => success(timeout.saturating_sub(IN_TIME_BY)),
        Mode::AcceptThenTimeout => success(timeout + TOO_LATE_BY),
        Mode::ErrorAfterSettle => {
            fault(Response::error(502, "bad gateway (settle already landed)"))
        }
        Mode::Double402 => {
            let fields = [("error", "payment required".into()), ("x402", true.into())];
            fault(Response::json(402, object(&fields)))
        }
        Mode::ReconcileUnavailable
        | Mode::ReconcileSoft404
        | Mode::ReconcileOversized
        | Mode::ReconcileTruncated => fault(Response::error(
            504,
            "gateway timeout (settle may have landed)",
        )),
    }
}

/// A payment presented again is answered at once and truthfully, in every mode.
pub(super) fn replayed(payment: &Payment, hash: &str) -> Reply {
    let mut fields = receipt(payment, hash);
    fields.push(("replay", true.into()));
    Reply::now(Answer::Replay, Response::json(200, object(&fields)))
}

pub(super) fn refused(payment: &Payment, reason: &str) -> Reply {
    let fields = [
        ("success", false.into()),
        ("errorReason", "invalid_payload".into()),
        ("errorMessage", reason.into()),
        ("transaction", "".into()),
        ("network", json!(payment.network)),
    ];
    Reply::now(Answer::Refused, Response::json(200, object(&fields)))
}

pub(super) fn reconciled(mode: Mode, asked: Value, found: bool) -> Reply {
    let record = object(&[("found", found.into()), ("nonce", asked)]);
    let broken = match mode {
        Mode::ReconcileUnavailable => Response::error(503, "reconciliation unavailable"),
        Mode::ReconcileSoft404 => Response::new(200, "text/html", SOFT_404.into()),
        Mode::ReconcileOversized => {
            let filler = "x".repeat(FILLER_BYTES);
            Response::json(200, format!("{record}\n{{\"unrelated\":\"{filler}\"}}"))
        }
        Mode::ReconcileTruncated => {
            let mut response = Response::json(200, record);
            response.body.truncate(response.length / 2);
            response
        }
        _ => {
            let answer = if found { Answer::Found } else { Answer::Absent };
            return Reply::now(answer, Response::json(200, record));
        }
    };
    Reply::now(Answer::Fault, broken)
}

fn receipt(payment: &Payment, hash: &str) -> Vec<(&'static str, Value)> {
    vec![
        ("success", true.into()),
        ("transaction", hash.into()),
        ("network", json!(payment.network)),
        ("payer", json!(payment.payer)),
        ("status", "settled".into()),
    ]
}
