//! `counterfoil test`. That each check passes and fails where it should is `selftest`'s to show.

mod bad_input;
mod output;
mod safety;
mod verdicts;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;

use crate::support::{Output, World, serve};

const PAYMENT: &str = "payment-signature";

/// The correct seller's challenge.
fn challenge(world: &World) -> Value {
    let response = world.runtime.block_on(reqwest::get(world.url("x402")));
    let header = response.unwrap().headers()["payment-required"].clone();
    serde_json::from_slice(&BASE64_STANDARD.decode(header).unwrap()).unwrap()
}

fn ask(challenge: &Value) -> Response {
    let header = BASE64_STANDARD.encode(challenge.to_string());
    (StatusCode::PAYMENT_REQUIRED, [("payment-required", header)]).into_response()
}

/// A target that answers as a test says, and keeps the headers it was sent.
struct Target {
    url: String,
    requests: Arc<Mutex<Vec<axum::http::HeaderMap>>>,
}

impl Target {
    /// `answer` is told whether the request carries a payment.
    fn new(answer: impl Fn(bool) -> Response + Clone + Send + Sync + 'static) -> Self {
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = Arc::clone(&requests);
        let url = serve(Router::new().fallback(move |request: Request| {
            seen.lock().unwrap().push(request.headers().clone());
            std::future::ready(answer(request.headers().contains_key(PAYMENT)))
        }));
        Self { url, requests }
    }

    fn asking(challenge: Value) -> Self {
        Self::new(move |_| ask(&challenge))
    }
}

/// The record that a run wrote.
fn record(world: &World, run: &Output) -> Value {
    world.read_json(run.json()["record"].as_str().unwrap())
}

/// Asserts that a run ended with no verdict, accusing nobody.
#[track_caller]
fn undecided(run: Output, id: &str, kind: &str, cause: &str) -> Output {
    let run = run.exits(2).judges(id, "ERROR", cause);
    assert_eq!(run.row(id)["errorKind"], kind);
    assert_eq!(run.json()["failed"], 0, "{}", run.stdout);
    assert_eq!(run.json()["outcome"], "no-verdict");
    run
}

#[test]
fn a_correct_seller_is_conformant_and_its_record_verifies() {
    let world = World::new();
    let run = world.test("test", "x402", &[]).exits(0);
    assert_eq!(run.json()["outcome"], "conformant");
    assert_eq!(run.json().get("narrowed"), None);
    let settled = record(&world, &run)["settlements"][0].clone();
    assert_eq!(run.row("X402-06")["reference"], settled["txHash"]);
    assert_eq!(settled["transfers"][0]["contract"], world.sandbox.usdc());
    world.verifies(&run);
}

#[test]
fn a_fixed_cadence_gives_the_same_verdicts() {
    let statuses = |world: World, flags: &[&str]| {
        let run = world.test("test", "x402", flags).exits(0).json();
        let rows = run["results"].as_array().unwrap().iter();
        rows.map(|it| it["status"].clone()).collect::<Vec<_>>()
    };
    let paced = World::with(counterfoil_sandbox::Config {
        ledger_ms: Some(500),
        ..Default::default()
    });
    let only = ["--only", "X402-06,X402-07,X402-08,X402-10"];
    let paced = statuses(paced, &[&only[..], &["--lifetime", "12"]].concat());
    assert_eq!(paced, statuses(World::new(), &only));
}
