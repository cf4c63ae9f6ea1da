//! A probe that was not sent earns no pass: the verdict names it, and the run is narrowed.

use counterfoil_wire::authorization::{inner_transaction, single_call};
use counterfoil_wire::stellar::{Keypair, decode_xdr, encode_xdr};
use serde_json::json;
use stellar_xdr::{ScVal, TransactionEnvelope};

use crate::support::proxy::{Message, Proxy};
use crate::support::{Output, World};

#[track_caller]
fn left_out(run: &Output, checks: &[&str]) {
    let narrowed = run.json()["narrowed"].clone();
    let mut reasons: Vec<String> = serde_json::from_value(narrowed).expect("the run is narrowed");
    reasons.retain(|it| it != "selected checks only");
    let expected = checks.iter().map(|id| format!("{id} left out a probe"));
    assert_eq!(reasons, expected.collect::<Vec<_>>());
}

#[test]
fn a_price_at_the_cap_leaves_out_the_excess() {
    let world = World::new();
    for (command, fixture, check) in [
        ("test", "x402", "X402-30"),
        ("mpp-charge", "mpp-charge", "MPP-33"),
    ] {
        let run = world.test(command, fixture, &["--max-payment", "0.01"]);
        let run = (run.exits(0))
            .judges(check, "PASS", "to another account")
            .judges(
                check,
                "PASS",
                "price plus 1 was not tried, as it is above --max-payment",
            );
        left_out(&run, &[check]);
        world.verifies(&run);
    }
}

#[test]
fn a_price_in_xlm_leaves_out_what_xlm_cannot_show() {
    let world = World::new();
    let run = world.test("test", "x402-priced-in-xlm", &[]).exits(0);
    left_out(
        &run.judges("X402-32", "SKIP", "the chain's own coin"),
        &["X402-32"],
    );

    let run = world.test(
        "mpp-charge",
        "mpp-charge-priced-in-xlm",
        &["--only", "MPP-34"],
    );
    left_out(
        &run.judges("MPP-34", "PASS", "no balance was not tried"),
        &["MPP-34"],
    );

    let flags = ["--only", "FAC-10", "--asset", world.sandbox.xlm()];
    let run = world.test("facilitator", "facilitator", &flags);
    left_out(
        &run.judges("FAC-10", "PASS", "not tried, as the asset has no issuer"),
        &["FAC-10"],
    );
}

/// The sandbox's RPC, except that every token says it has 18 decimals.
fn with_18_decimals(world: &World) -> Proxy {
    Proxy::start(world.sandbox.rpc_url(), |call| {
        let asked = call.request.json();
        let envelope: Option<TransactionEnvelope> =
            (asked["params"]["transaction"].as_str()).and_then(|it| decode_xdr(it).ok());
        let called = (envelope.as_ref()).and_then(|it| single_call(inner_transaction(it)?));
        let answer = call.forward();
        if called.is_none_or(|it| it.0.function_name.0.as_slice() != b"decimals") {
            return answer.to_bytes();
        }
        let mut body = answer.json();
        body["result"]["results"][0]["xdr"] = json!(encode_xdr(&ScVal::U32(18)));
        Message::response(200, body).to_bytes()
    })
}

#[test]
fn a_price_with_18_decimals_leaves_out_the_other_token() {
    let mut world = World::new();
    let payer = Keypair::from_secret(&world.fixtures.env()["STELLAR_PRIVATE_KEY"]).unwrap();
    let (payer, asset) = (payer.address(), world.sandbox.other_asset());
    let funded = world.sandbox.set_balance(&payer, asset, 10i128.pow(18));
    world.runtime.block_on(funded).unwrap();
    let rpc = with_18_decimals(&world);
    world.set("WASIT_RPC_URL", &rpc.url);
    let run = world.test("test", "x402-large-price", &["--only", "X402-30"]);
    let run = (run.exits(0))
        .judges("X402-30", "PASS", "price plus 1 was refused")
        .judges("X402-30", "PASS", "another token was not tried");
    left_out(&run, &["X402-30"]);
}

#[test]
fn a_payment_identifier_does_not_excuse_a_replay() {
    let world = World::new();
    for (fixture, status, detail) in [
        ("x402-idempotent", "PASS", "was refused"),
        ("x402-requires-id", "PASS", "was refused"),
        ("x402-offers-id-caches-paid", "FAIL", "served twice"),
        ("x402-requires-id-caches-paid", "FAIL", "served twice"),
    ] {
        let run = world.test("test", fixture, &["--only", "X402-08"]);
        left_out(&run.judges("X402-08", status, detail), &[]);
    }
}
