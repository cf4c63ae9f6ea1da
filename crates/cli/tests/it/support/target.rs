//! A seller that a test scripts, and what to expect of a run against one.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::Response;
use serde_json::Value;

use super::{Output, World, serve};

/// A target that answers as a test says, and keeps the headers it was sent.
pub(crate) struct Target {
    pub(crate) url: String,
    pub(crate) requests: Arc<Mutex<Vec<HeaderMap>>>,
}

impl Target {
    /// `answer` is told whether the request carries a payment, of either protocol.
    pub(crate) fn new(answer: impl Fn(bool) -> Response + Clone + Send + Sync + 'static) -> Self {
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = Arc::clone(&requests);
        let url = serve(Router::new().fallback(move |request: Request| {
            let headers = request.headers();
            seen.lock().unwrap().push(headers.clone());
            let credential = headers.get("authorization");
            let paid = headers.contains_key("payment-signature")
                || credential.is_some_and(|it| it.as_bytes().starts_with(b"Payment "));
            std::future::ready(answer(paid))
        }));
        Self { url, requests }
    }
}

/// The record that a run wrote.
pub(crate) fn record(world: &World, run: &Output) -> Value {
    world.read_json(run.json()["record"].as_str().unwrap())
}

/// Asserts that a run ended with no verdict, accusing nobody.
#[track_caller]
pub(crate) fn undecided(run: Output, id: &str, kind: &str, cause: &str) -> Output {
    let run = run.exits(2).judges(id, "ERROR", cause);
    assert_eq!(run.row(id)["errorKind"], kind);
    assert_eq!(run.json()["failed"], 0, "{}", run.stdout);
    assert_eq!(run.json()["outcome"], "no-verdict");
    run
}
