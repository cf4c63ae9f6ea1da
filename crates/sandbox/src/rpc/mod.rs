//! Stellar's JSON-RPC, with the field names, types and error codes of stellar-rpc.

mod control;
mod events;
mod ledgers;
mod params;
mod simulate;
mod transactions;

use serde_json::{Value, json};

use self::params::parse;
use crate::chain::Chain;
use crate::server::Urls;
use crate::settings::{PASSPHRASE, PROTOCOL};

/// How a client tells the sandbox from a real RPC.
pub(crate) const VERSION: &str = concat!("counterfoil-sandbox ", env!("CARGO_PKG_VERSION"));

type Answer = Result<Value, RpcError>;

struct RpcError {
    code: i32,
    message: String,
}

impl RpcError {
    /// Also what stellar-rpc says of a ledger outside its window.
    fn invalid_request(message: impl Into<String>) -> Self {
        Self {
            code: -32600,
            message: message.into(),
        }
    }

    fn invalid_params(message: impl ToString) -> Self {
        Self {
            code: -32602,
            message: message.to_string(),
        }
    }
}

/// Answers a request or a batch. Notifications get no answer.
pub(crate) fn answer(chain: &mut Chain, urls: &Urls, request: Value) -> Option<Value> {
    match request {
        Value::Array(batch) if !batch.is_empty() => {
            let answers = batch.iter().filter_map(|it| answer_one(chain, urls, it));
            let answers: Vec<_> = answers.collect();
            (!answers.is_empty()).then_some(Value::Array(answers))
        }
        single => answer_one(chain, urls, &single),
    }
}

fn answer_one(chain: &mut Chain, urls: &Urls, request: &Value) -> Option<Value> {
    let outcome = match request["method"].as_str() {
        Some(method) if request["jsonrpc"] == "2.0" => {
            let outcome = call(chain, urls, method, &request["params"]);
            request.get("id")?;
            outcome
        }
        _ => Err(RpcError::invalid_request("not a JSON-RPC 2.0 request")),
    };
    let mut response = json!({"jsonrpc": "2.0", "id": request["id"]});
    match outcome {
        Ok(result) => response["result"] = result,
        Err(error) => response["error"] = json!({"code": error.code, "message": error.message}),
    }
    Some(response)
}

fn call(chain: &mut Chain, urls: &Urls, method: &str, params: &Value) -> Answer {
    match method {
        "getHealth" => Ok(ledgers::health(chain)),
        "getNetwork" => Ok(json!({
            "friendbotUrl": urls.friendbot,
            "passphrase": PASSPHRASE,
            "protocolVersion": PROTOCOL,
        })),
        "getVersionInfo" => Ok(json!({
            "version": VERSION,
            "commitHash": "",
            "buildTimestamp": "",
            "captiveCoreVersion": "",
            "protocolVersion": PROTOCOL,
        })),
        "getLatestLedger" => Ok(ledgers::latest(chain)),
        "getLedgerEntries" => ledgers::entries(chain, parse(params)?),
        "getLedgers" => ledgers::page(chain, parse(params)?),
        "getEvents" => events::page(chain, parse(params)?),
        "getTransaction" => transactions::get(chain, parse(params)?),
        "sendTransaction" => transactions::send(chain, parse(params)?),
        "simulateTransaction" => Ok(simulate::simulate(chain, parse(params)?)),
        "sandbox_info" => Ok(control::info(chain, urls)),
        "sandbox_hold" => Ok(control::hold(chain, parse(params)?)),
        "sandbox_release" => Ok(control::release(chain, parse(params)?)),
        "sandbox_advance" => control::advance(chain, parse(params)?),
        "sandbox_mint" => control::mint(chain, parse(params)?),
        _ => Err(RpcError {
            code: -32601,
            message: "method not found".to_owned(),
        }),
    }
}

/// `base` with the fields of `more`. Large values are moved, where `json!` would copy them.
fn merged(mut base: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (base.as_object_mut(), more) {
        fields.extend(more);
    }
    base
}

/// The retention window, as `getTransaction` and `getEvents` report it.
fn window(chain: &Chain) -> Value {
    let (oldest, latest) = (chain.history.oldest(), chain.history.latest());
    json!({
        "latestLedger": latest.sequence(),
        "latestLedgerCloseTime": latest.close_time().to_string(),
        "oldestLedger": oldest.sequence(),
        "oldestLedgerCloseTime": oldest.close_time().to_string(),
    })
}
