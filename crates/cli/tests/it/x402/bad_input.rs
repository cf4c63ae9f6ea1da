//! Targets, RPCs, accounts and flags that cannot work. None of them is the target's failure.

use std::convert::Infallible;
use std::future::pending;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use axum::{Json, Router};
use counterfoil_wire::stellar::{Keypair, Network};
use serde_json::{Value, json};

use super::{Target, ask, challenge, record, undecided};
use crate::support::{World, closed_port, serve};

#[test]
fn a_target_that_is_down() {
    let run = World::new().test("test", closed_port(), &[]);
    undecided(
        run,
        "X402-01",
        "unreachable",
        "the target cannot be reached",
    );
}

#[test]
fn a_target_that_hangs() {
    let url = serve(Router::new().fallback(pending::<()>));
    let run = World::new().test("test", &url, &["--timeout", "1"]);
    undecided(run, "X402-01", "unreachable", "did not answer in time");
}

#[test]
fn a_target_that_redirects_in_a_loop() {
    let target = Target::new(|_| Redirect::temporary("/again").into_response());
    let run = World::new().test("test", &target.url, &[]);
    undecided(run, "X402-01", "configuration", "redirect");
    assert!(target.requests.lock().unwrap().len() <= 6);
}

#[test]
fn a_target_with_an_endless_body_is_judged_on_its_headers() {
    let world = World::new();
    let challenge = challenge(&world);
    let target = Target::new(move |_| {
        let chunk = Ok::<_, Infallible>(Bytes::from(vec![b'x'; 1 << 16]));
        ask(&challenge).map(|_| Body::from_stream(futures::stream::repeat(chunk)))
    });
    let run = world.test("test", &target.url, &["--only", "X402-04"]);
    let run = run.exits(0).judges("X402-04", "PASS", "");
    let response = &record(&world, &run)["exchanges"][0]["response"];
    assert_eq!(response["truncated"], true);
    assert_eq!(response.get("body"), None);
}

#[test]
fn a_gateway_error_is_not_the_services_answer() {
    let target = Target::new(|_| StatusCode::BAD_GATEWAY.into_response());
    let run = World::new().test("test", &target.url, &[]);
    undecided(run, "X402-01", "unreachable", "502");
}

#[test]
fn an_rpc_that_is_down() {
    let run = World::new().test("test", "x402", &["--rpc-url", closed_port()]);
    undecided(run, "X402-06", "harness", "the tester's RPC").judges("X402-05", "PASS", "");
}

#[test]
fn an_rpc_on_another_network() {
    let rpc = serve(Router::new().fallback(async |Json(call): Json<Value>| {
        let result = json!({"passphrase": Network::Pubnet.passphrase(), "protocolVersion": 30});
        Json(json!({"jsonrpc": "2.0", "id": call["id"], "result": result}))
    }));
    let world = World::new();
    let run = world.test("test", "x402", &["--rpc-url", &rpc]);
    let run = undecided(run, "X402-06", "configuration", "the tester's RPC");
    assert_eq!(record(&world, &run)["payments"], json!([]));
}

#[test]
fn a_payer_without_an_account_a_trustline_or_a_balance() {
    let (mut world, payer) = (World::new(), Keypair::random());
    world.set("STELLAR_PRIVATE_KEY", payer.expose_secret());
    let (sandbox, address) = (&world.sandbox, payer.address());
    let stops = || {
        let run = world.test("test", "x402", &["--only", "X402-06"]);
        undecided(run, "X402-06", "setup", "wallet fund");
    };
    stops();
    let created = sandbox.create_account(&address, 100);
    world.runtime.block_on(created).unwrap();
    stops();
    let nearly_empty = sandbox.set_balance(&address, sandbox.usdc(), 1);
    world.runtime.block_on(nearly_empty).unwrap();
    stops();
}

#[test]
fn settings_that_cannot_work_are_one_preflight_error() {
    let mut world = World::new();
    let cases: [(&str, &[&str], &str); 8] = [
        ("x402", &["--jobs", "18446744073709551615"], "jobs must be"),
        ("ftp://127.0.0.1/", &[], "not an http"),
        ("x402", &["--network", "testnet"], "not CAIP-2"),
        ("x402", &["--only", "X402-99"], "not a check"),
        ("x402", &["--header", "Bearer hunter2"], "needs a colon"),
        ("x402", &["--header-env", "Key: hunter2"], "is not set"),
        ("x402", &["--body", "{}"], "cannot have a body"),
        ("x402", &["--payer-key", "hunter2"], "STELLAR_PRIVATE_KEY"),
    ];
    for (target, flags, cause) in cases {
        let run = world.test("test", target, flags);
        let run = undecided(run, "PREFLIGHT", "configuration", cause);
        assert!(!format!("{run:?}").contains("hunter2"));
    }
    world.set("STELLAR_PRIVATE_KEY", "hunter2");
    let run = world.test("test", "x402", &[]);
    let run = undecided(run, "PREFLIGHT", "configuration", "STELLAR_PRIVATE_KEY");
    assert!(!format!("{run:?}").contains("hunter2"));
    assert!(!world.path("evidence").exists());
    world.run(&["test"]).exits(2).says("--target");
}

#[test]
fn evidence_is_never_overwritten() {
    let world = World::new();
    for (taken, out) in [("a.json", "a.json"), ("b.sigstore.json", "b.json")] {
        world.write(taken, "kept");
        let run = world.test("test", "x402", &["--out", out]);
        undecided(run, "PREFLIGHT", "configuration", "exists already");
        assert_eq!(world.read(taken), "kept");
    }
}
