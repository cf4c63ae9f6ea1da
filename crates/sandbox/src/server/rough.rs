//! The troubles of a public network, drawn from a seed. `docs/sandbox.md` lists them.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Json, Response};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stellar_xdr::{
    AccountId, LedgerEntryData, OperationBody, TransactionResult, TransactionResultResult,
};

use crate::encoding::{from_base64, to_base64};
use crate::tx::Tx;

const OUTAGE: Duration = Duration::from_secs(5);
/// The RPC goes out at one simulation in so many, the first time within a tenth of them.
const SIMULATIONS_BETWEEN_OUTAGES: u64 = 200;
/// How long some nodes lack a new account.
const LAG: Duration = Duration::from_secs(3);
const FRIENDBOT_GAP: Duration = Duration::from_secs(1);
const FAILED_READ: &str = "HostError: Error(Storage, MissingValue)";

/// `None` on a steady network.
#[derive(Clone, Default)]
pub(crate) struct Roughness(Arc<Mutex<Option<Rough>>>);

#[derive(Default)]
pub(super) struct Rough {
    seed: u64,
    /// How often each kind of thing has happened.
    counts: HashMap<String, u64>,
    /// The requests that failed last time. They get through next time.
    struck: HashSet<[u8; 32]>,
    out_until: Option<Instant>,
    /// When each new account was first asked for, if it has been.
    newcomers: HashMap<AccountId, Option<Instant>>,
    last_funding: Option<Instant>,
}

impl Roughness {
    pub(crate) fn start(&self, seed: u64) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Rough {
            seed,
            ..Rough::default()
        });
    }

    pub(super) fn with<T>(&self, act: impl FnOnce(&mut Rough) -> T) -> Option<T> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .as_mut()
            .map(act)
    }
}

impl Rough {
    /// What a request gets in place of its answer, if anything.
    pub(super) fn trouble(&mut self, request: &Value, latest: u32) -> Option<Response> {
        let method = request["method"].as_str()?;
        let simulates = method == "simulateTransaction";
        if self.out_until.is_some_and(|end| Instant::now() < end) || (simulates && self.goes_out())
        {
            return Some(StatusCode::BAD_GATEWAY.into_response());
        }
        let identity = Sha256::digest(format!("{method}{}", request["params"])).into();
        if method.starts_with("sandbox_") || self.struck.remove(&identity) {
            return None;
        }

        let reply = |field: &str, value| {
            Json(json!({"jsonrpc": "2.0", "id": request["id"], field: value})).into_response()
        };
        let failed = |error| reply("result", json!({"error": error, "latestLedger": latest}));
        let trouble = match self.roll(method, 30) {
            0 => StatusCode::BAD_GATEWAY.into_response(),
            1 => reply(
                "error",
                json!({"code": -32098, "message": "context canceled"}),
            ),
            2..5 if simulates => failed("preflight queue full"),
            5..8 if simulates => failed(FAILED_READ),
            _ if method == "sendTransaction" => {
                reply("result", self.lacks_source(request, latest)?)
            }
            _ => return None,
        };
        self.struck.insert(identity);
        Some(trouble)
    }

    /// Makes an answer that lists a new account the answer of a node that does not have it yet.
    pub(super) fn lag(&mut self, answer: &mut Value) {
        let Some(Value::Array(entries)) = answer.pointer_mut("/result/entries") else {
            return;
        };
        let created =
            entries
                .iter()
                .find_map(|entry| match from_base64(entry["xdr"].as_str()?).ok()? {
                    // An account's sequence numbers start at the ledger that created it.
                    LedgerEntryData::Account(it) if self.lacks(&it.account_id) => {
                        u64::try_from(it.seq_num.0 >> 32).ok()
                    }
                    _ => None,
                });
        if let Some(created) = created {
            entries.retain(|entry| entry["lastModifiedLedgerSeq"].as_u64() < Some(created));
            answer["result"]["latestLedger"] = created.saturating_sub(1).into();
        }
    }

    /// Whether Friendbot turns this call away.
    pub(super) fn limits_friendbot(&mut self) -> bool {
        let limited = self
            .last_funding
            .is_some_and(|last| last.elapsed() < FRIENDBOT_GAP)
            || self.roll("friendbot", 4) == 0;
        if !limited {
            self.last_funding = Some(Instant::now());
        }
        limited
    }

    pub(super) fn creates(&mut self, account: AccountId) {
        self.newcomers.entry(account).or_default();
    }

    /// Notes the accounts that a transaction creates, and rejects it if this node lacks its source.
    fn lacks_source(&mut self, request: &Value, latest: u32) -> Option<Value> {
        let tx = Tx::new(from_base64(request["params"]["transaction"].as_str()?).ok()?);
        for operation in tx.inner.operations.iter() {
            if let OperationBody::CreateAccount(it) = &operation.body {
                self.creates(it.destination.clone());
            }
        }
        let result = TransactionResult {
            result: TransactionResultResult::TxNoAccount,
            ..Default::default()
        };
        self.lacks(&tx.inner.source_account.clone().account_id()).then(|| json!({
            "status": "ERROR", "errorResultXdr": to_base64(&result), "hash": tx.hash.to_string(), "latestLedger": latest,
        }))
    }

    /// The first request for a new account meets a node that lacks it, and then one in three does.
    fn lacks(&mut self, account: &AccountId) -> bool {
        match self.newcomers.get_mut(account) {
            Some(asked @ None) => {
                *asked = Some(Instant::now());
                true
            }
            Some(Some(asked)) => asked.elapsed() < LAG && self.roll("lag", 3) == 0,
            None => false,
        }
    }

    fn goes_out(&mut self) -> bool {
        let due = self.draw("outage", 0) % (SIMULATIONS_BETWEEN_OUTAGES / 10);
        let goes_out = self.count("outage") % SIMULATIONS_BETWEEN_OUTAGES == due;
        if goes_out {
            self.out_until = Some(Instant::now() + OUTAGE);
        }
        goes_out
    }

    /// The seed fixes the result for the first, second and every later thing of a kind.
    fn roll(&mut self, kind: &str, sides: u64) -> u64 {
        let nth = self.count(kind);
        self.draw(kind, nth) % sides
    }

    fn count(&mut self, kind: &str) -> u64 {
        let count = self.counts.entry(kind.to_owned()).or_default();
        std::mem::replace(count, *count + 1)
    }

    fn draw(&self, kind: &str, nth: u64) -> u64 {
        let digest = Sha256::digest(format!("{} {kind} {nth}", self.seed));
        u64::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
    }
}
