//! A server that answers as a test's closure says.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use counterfoil_network::{Patience, Rpc};
use serde_json::{Value, json};

/// Short pauses, and a timeout that a loaded machine does not reach.
pub(crate) const QUICK: Patience = Patience {
    timeout: Duration::from_secs(60),
    attempts: 3,
    pause: Duration::from_millis(1),
};

pub(crate) struct Server {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Server {
    /// `answer` gets each request and how many came before it. `None` never answers.
    pub(crate) async fn start(
        answer: impl Fn(&Value, usize) -> Option<Response> + Send + Sync + 'static,
    ) -> Self {
        let requests = Arc::<Mutex<Vec<Value>>>::default();
        let (log, answer) = (requests.clone(), Arc::new(answer));
        let handle = move |body: Bytes| {
            let request = serde_json::from_slice(&body).unwrap_or(Value::Null);
            let mut log = log.lock().unwrap();
            let response = answer(&request, log.len());
            log.push(request);
            async {
                match response {
                    Some(response) => response,
                    None => std::future::pending().await,
                }
            }
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(handle)).into_future());
        Self { url, requests }
    }

    pub(crate) fn rpc(&self) -> Rpc {
        Rpc::new(&self.url).unwrap().with_patience(QUICK)
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

pub(crate) fn reply(response: impl IntoResponse) -> Option<Response> {
    Some(response.into_response())
}

pub(crate) fn result(result: Value) -> Option<Response> {
    reply(Json(json!({"jsonrpc": "2.0", "id": 1, "result": result})))
}

pub(crate) fn refusal(code: i64, message: &str) -> Option<Response> {
    reply(Json(
        json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": message}}),
    ))
}

pub(crate) fn health(oldest: u32, latest: u32) -> Option<Response> {
    result(json!({"oldestLedger": oldest, "latestLedger": latest, "ledgerRetentionWindow": 9}))
}
