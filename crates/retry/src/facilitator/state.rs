//! The facilitator's memory: which payments have settled, and the log of every call.

use std::sync::Arc;
use std::time::{Duration, Instant};

use counterfoil_checks::retry::Identity;
use counterfoil_record::retry::{Call, MAX_CALLS, Mode, Route};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tokio::sync::{Mutex, watch};

use super::answers::{self, Reply};
use super::payment::{Payment, sha256, text};
use crate::chain::{Settled, Wallet};
use counterfoil_harness::http::{Request, Unreadable};

/// Everything a facilitator has seen.
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// The calls, in order of arrival.
    pub calls: Vec<Call>,
    /// What kept the facilitator from counting every payment.
    pub harness_error: Option<String>,
}

pub(super) struct State {
    mode: Mode,
    client_timeout: Duration,
    wallet: Arc<Wallet>,
    opened: Instant,
    /// Held while a payment settles, so that "not found" is never said of one on its way.
    receipts: Mutex<Vec<Receipt>>,
    pub(super) log: watch::Sender<Log>,
}

struct Receipt {
    identity: Option<Identity>,
    hash: String,
    /// Digests of the values that `reconcile` finds it by.
    handles: Vec<String>,
}

impl State {
    pub(super) fn new(mode: Mode, client_timeout: Duration, wallet: Arc<Wallet>) -> Self {
        Self {
            mode,
            client_timeout,
            wallet,
            opened: Instant::now(),
            receipts: Mutex::default(),
            log: watch::Sender::default(),
        }
    }

    /// Acts on a request and logs it. Returns the reply and the call's place in the log.
    pub(super) async fn serve(&self, request: Result<Request, Unreadable>) -> (Reply, usize) {
        let at_ms = self.now_ms();
        let mut receipts = self.receipts.lock().await;
        if self.log.borrow().calls.len() >= MAX_CALLS {
            self.fail(format!("the client made more than {MAX_CALLS} calls"));
            return (Reply::rejected(429, "too many calls"), MAX_CALLS);
        }
        let route = request.as_ref().map_or(Route::Other, route);
        let (mut presented, mut asked_sha256) = (None, None);
        let reply = match (request, route) {
            (Err(Unreadable::TooLarge), _) => {
                self.fail("a request was too large to read".to_owned());
                Reply::rejected(413, "request too large")
            }
            (Err(_), _) => Reply::rejected(400, "malformed request"),
            (Ok(_), Route::Supported) => answers::supported(self.mode),
            (Ok(request), Route::Verify | Route::Settle) => {
                let payment = Payment::read(&request);
                presented = Some(payment.presented.clone());
                match route {
                    Route::Settle => self.settle(&payment, &mut receipts).await,
                    _ => answers::verified(&payment),
                }
            }
            (Ok(request), Route::Reconcile) => {
                let asked = asked_about(&request);
                asked_sha256 = text(&asked).as_deref().map(sha256);
                let mut handles = receipts.iter().flat_map(|receipt| &receipt.handles);
                let found = handles.any(|handle| Some(handle) == asked_sha256.as_ref());
                answers::reconciled(self.mode, asked, found)
            }
            (Ok(request), Route::Other) => match request.method.as_str() {
                "GET" | "POST" => Reply::rejected(404, "unknown route"),
                _ => Reply::rejected(501, "unsupported method"),
            },
        };
        let mut index = 0;
        self.log.send_modify(|log| {
            index = log.calls.len();
            log.calls.push(Call {
                at_ms,
                route,
                payment: presented,
                asked_sha256,
                answer: reply.answer,
                answered_ms: None,
                hung_up_ms: None,
            });
        });
        (reply, index)
    }

    /// Writes the present time into one of a call's fields.
    pub(super) fn stamp(&self, index: usize, field: fn(&mut Call) -> &mut Option<u32>) {
        self.log.send_modify(|log| {
            if let Some(call) = log.calls.get_mut(index) {
                *field(call) = Some(self.now_ms());
            }
        });
    }

    async fn settle(&self, payment: &Payment, receipts: &mut Vec<Receipt>) -> Reply {
        let identity = Identity::of(&payment.presented);
        let handles = payment.handles.iter().map(|handle| sha256(handle));
        let mut earlier = receipts.iter_mut().filter(|_| identity.is_some());
        if let Some(receipt) = earlier.find(|receipt| receipt.identity == identity) {
            receipt.handles.extend(handles);
            return answers::replayed(payment, &receipt.hash);
        }
        let hash = match self.wallet.settle(payment).await {
            Ok(Settled::OnChain(hash)) => hash,
            Ok(Settled::Nowhere) => self.invent_hash(payment, receipts),
            Ok(Settled::Refused(reason)) => return answers::refused(payment, &reason),
            Err(error) => {
                self.fail(error.to_string());
                return Reply::rejected(500, "the chain could not be reached");
            }
        };
        let reply = answers::settled(self.mode, self.client_timeout, payment, &hash);
        receipts.push(Receipt {
            identity,
            handles: handles.chain([sha256(&hash)]).collect(),
            hash,
        });
        reply
    }

    /// The hash that hostile-facilitator would name, unless another payment already has it.
    fn invent_hash(&self, payment: &Payment, receipts: &[Receipt]) -> String {
        let calls = &self.log.borrow().calls;
        let settles = calls.iter().filter(|call| call.route == Route::Settle);
        let anonymous = format!("__anon-{}", settles.count() + 1);
        let on_stellar = payment.network.starts_with("stellar:");
        let prefix = if on_stellar { "" } else { "0x" };
        let mut hashes = (payment.handles.iter().chain([&anonymous]))
            .map(|handle| format!("{prefix}{}", sha256(handle)));
        hashes
            .find(|hash| receipts.iter().all(|receipt| receipt.hash != *hash))
            .unwrap_or_default()
    }

    fn fail(&self, reason: String) {
        self.log.send_modify(|log| {
            log.harness_error.get_or_insert(reason);
        });
    }

    fn now_ms(&self) -> u32 {
        crate::milliseconds(self.opened.elapsed())
    }
}

/// Routes match by suffix, since clients append them to a base URL with or without a path.
fn route(request: &Request) -> Route {
    let path = request.target.split('?').next().unwrap_or_default();
    let name = path.trim_end_matches('/').rsplit('/').next();
    match (request.method.as_str(), name.unwrap_or_default()) {
        ("GET", "supported") => Route::Supported,
        ("POST", "verify") => Route::Verify,
        ("POST", "settle") => Route::Settle,
        ("GET" | "POST", "reconcile") => Route::Reconcile,
        _ => Route::Other,
    }
}

/// The `nonce` of the query, or else of the body. A `+` stays a plus, as base64 values need.
fn asked_about(request: &Request) -> Value {
    let (_, query) = request.target.split_once('?').unwrap_or_default();
    let mut pairs = query.rsplit('&');
    match pairs.find_map(|pair| pair.strip_prefix("nonce=")) {
        Some(nonce) => percent_decode_str(nonce).decode_utf8_lossy().into(),
        None => request.json()["nonce"].clone(),
    }
}
