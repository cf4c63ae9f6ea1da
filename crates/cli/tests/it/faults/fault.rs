//! What can happen to one request on its way.

use std::time::Duration;

use counterfoil_wire::mpp::{Problem, ProblemCode};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::proxy::{Call, Message};

/// Whether the server gets the request before the fault strikes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum When {
    Before,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// The connection closes with no answer.
    Drop(When),
    /// A gateway answers in the server's place.
    Status(u16, When),
    /// 429 with `Retry-After: 1`.
    RateLimit,
    /// Silence for so many seconds, or until the client gives up. Then the connection closes.
    Stall(u64, When),
    /// The answer breaks off in its headers.
    CutHead,
    /// The answer breaks off in its body.
    CutBody,
    /// Half of an RPC's JSON, as a whole HTTP message.
    HalfJson,
    /// An RPC lists no ledgers or entries.
    EmptyPage,
    /// An RPC node answers that is so many ledgers behind.
    Lag(u64),
    /// An MPP seller's own RPC is down, and it refuses the credential for this reason, as the official
    /// SDK does. Any other request goes through.
    SellerRpcDown(&'static str),
    /// The run gets a signal so many milliseconds after the request. With 0, the server gets the
    /// request only once the run has gone.
    Signal(Signal, u64),
}

impl Fault {
    /// The bytes that the client gets. `earlier` is an older answer to the very same request.
    pub(super) fn strike(self, call: &Call, earlier: Option<Message>) -> Vec<u8> {
        let reach = |when| (when == When::After).then(|| call.forward());
        match self {
            Self::Signal(_, delay) => {
                if delay == 0 {
                    call.stall(Duration::from_secs(120));
                }
                call.forward().to_bytes()
            }
            Self::SellerRpcDown(reason) => {
                let mut unpaid = call.request.clone();
                unpaid.headers.retain(|(name, _)| name != "authorization");
                let mut answer = call.forward_as(&unpaid);
                if unpaid.headers.len() < call.request.headers.len() {
                    let problem = Problem::new(ProblemCode::VerificationFailed, reason);
                    answer.body = serde_json::to_vec(&problem).unwrap();
                }
                answer.to_bytes()
            }
            Self::Drop(when) => {
                reach(when);
                Vec::new()
            }
            Self::Status(status, when) => {
                reach(when);
                Message::response(status, "<h1>Gateway trouble</h1>").to_bytes()
            }
            Self::RateLimit => {
                (Message::response(429, "").with_header("retry-after", "1")).to_bytes()
            }
            Self::Stall(seconds, when) => {
                reach(when);
                call.stall(Duration::from_secs(seconds));
                Vec::new()
            }
            Self::CutHead | Self::CutBody => {
                let answer = call.forward();
                let mut bytes = answer.to_bytes();
                bytes.truncate(match self {
                    Self::CutHead => (bytes.len() - answer.body.len()) / 2,
                    _ => bytes.len() - answer.body.len().div_ceil(2),
                });
                bytes
            }
            Self::HalfJson => {
                let mut answer = call.forward();
                answer.body.truncate(answer.body.len() / 2);
                answer.to_bytes()
            }
            Self::EmptyPage => rewrite(call, |_, reply| {
                for list in ["/result/ledgers", "/result/entries", "/result/events"] {
                    reply
                        .pointer_mut(list)
                        .map(|list| std::mem::replace(list, json!([])));
                }
            }),
            Self::Lag(ledgers) => match (call.request.json()["method"].as_str(), earlier) {
                (
                    Some(
                        "getLedgerEntries"
                        | "getLatestLedger"
                        | "simulateTransaction"
                        | "eth_getBlockByNumber"
                        | "getSlot",
                    ),
                    Some(stale),
                ) => stale.to_bytes(),
                _ => rewrite(call, |method, reply| lag(method, reply, ledgers)),
            },
        }
    }
}

fn rewrite(call: &Call, edit: impl Fn(&str, &mut Value)) -> Vec<u8> {
    let mut reply = call.forward().json();
    edit(call.request.json()["method"].as_str().unwrap(), &mut reply);
    Message::response(200, reply).to_bytes()
}

/// Takes the newest ledgers out of a reply, as stellar-rpc answers before it has them.
fn lag(method: &str, reply: &mut Value, ledgers: u64) {
    let result = &mut reply["result"];
    let (Some(oldest), Some(latest)) = (
        result["oldestLedger"].as_u64(),
        result["latestLedger"].as_u64(),
    ) else {
        return;
    };
    let latest = latest.saturating_sub(ledgers).max(oldest);
    result["latestLedger"] = latest.into();
    if method == "getTransaction" && result["ledger"].as_u64() > Some(latest) {
        *result = json!({"status": "NOT_FOUND", "latestLedger": latest, "oldestLedger": oldest});
    }
    if let Some(Value::Array(page)) = result.get_mut("ledgers") {
        page.retain(|it| it["sequence"].as_u64() <= Some(latest));
        if page.is_empty() {
            let error = json!({"code": -32600, "message": "start ledger is out of range"});
            *reply = json!({"jsonrpc": "2.0", "id": 1, "error": error});
        }
    }
}
