//! `counterfoil test`. That each check passes and fails where it should is `selftest`'s to show.

mod bad_input;
mod outage;
mod output;
mod safety;
mod verdicts;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;

use crate::support::{Target, World, record, undecided};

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

impl Target {
    fn asking(challenge: Value) -> Self {
        Self::new(move |_| ask(&challenge))
    }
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
