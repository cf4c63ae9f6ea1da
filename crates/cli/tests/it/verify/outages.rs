//! A true record is never refuted for what is wrong with the reader's RPC.

use std::net::TcpListener;
use std::time::Duration;

use axum::Router;
use counterfoil_network::{Patience, Rpc};
use counterfoil_sandbox::Config;
use counterfoil_verify::{Basis, Conclusion, Source, Step, Via};
use counterfoil_wire::stellar::Network;
use serde_json::{Value, json};

use super::{Evidence, X402, concludes, live, verify};
use crate::support::proxy::{Message, Proxy};
use crate::support::{Desk, World, serve};

/// Stands before the RPC, and changes each answer, given the request.
pub(super) fn tampering(change: impl Fn(&Value, &mut Value) + Send + Sync + 'static) -> Proxy {
    Proxy::start(X402.world.sandbox.rpc_url(), move |call| {
        let mut answer = call.forward().json();
        change(&call.request.json(), &mut answer);
        Message::response(200, answer).to_bytes()
    })
}

/// Without its seal the record is inconclusive, for a reason that includes `words`. With it, it
/// is verified.
#[track_caller]
fn only_the_seal_helps(world: &World, evidence: &Evidence, rpc: Rpc, words: &str) {
    let desk = Desk::new();
    let path = evidence.publish(&desk, "run");
    let mut policy = live(world);
    policy.source = Source::Rpc(rpc);

    let sealed = verify(world, policy.clone(), &path);
    assert_eq!(sealed.problems(), []);
    assert_eq!(sealed.chain().via(), Some(Via::Seal));
    assert!(
        sealed.notes().concat().contains(words),
        "{:?}",
        sealed.notes()
    );

    std::fs::remove_file(desk.path("run.seal")).unwrap();
    let unsealed = verify(world, policy, &path);
    concludes(&unsealed, Conclusion::Inconclusive, Step::Chain, words);
    let mut claims = unsealed.claims().iter();
    assert!(claims.clone().any(|it| it.basis == Basis::Chain));
    assert!(claims.all(|it| !it.confirmed));
}

fn hasty(url: &str) -> Rpc {
    Rpc::new(url).unwrap().with_patience(Patience {
        pause: Duration::from_millis(1),
        ..Patience::default()
    })
}

#[track_caller]
fn through(change: fn(&Value, &mut Value), words: &str) {
    let rpc = tampering(change);
    only_the_seal_helps(&X402.world, &X402.short, hasty(&rpc.url), words);
}

#[test]
fn an_rpc_that_is_down() {
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", hangs_up.local_addr().unwrap());
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    only_the_seal_helps(&X402.world, &X402.short, hasty(&url), "cannot be reached");

    let failing = serve(Router::new().fallback(axum::http::StatusCode::BAD_GATEWAY));
    only_the_seal_helps(
        &X402.world,
        &X402.short,
        hasty(&failing),
        "answered HTTP 502",
    );

    let desk = Desk::new();
    X402.short.publish(&desk, "run");
    std::fs::remove_file(desk.path("run.seal")).unwrap();
    let output = desk
        .run(&["verify", "run.json", "--rpc-url", &url])
        .exits(2);
    let output = output.says(&format!("the RPC at {url} cannot be reached"));
    output
        .says("there is no seal at run.seal")
        .says("unconfirmed");
}

#[test]
fn an_rpc_that_has_stalled() {
    let silent = serve(Router::new().fallback(std::future::pending::<()>));
    let rpc = Rpc::new(&silent).unwrap().with_patience(Patience {
        timeout: Duration::from_millis(100),
        ..Patience::default()
    });
    only_the_seal_helps(&X402.world, &X402.short, rpc, "did not answer within");
}

#[test]
fn an_rpc_of_another_network() {
    let pubnet = |request: &Value, answer: &mut Value| {
        if request["method"] == "getNetwork" {
            answer["result"]["passphrase"] = Network::Pubnet.passphrase().into();
        }
    };
    through(pubnet, "serves the network \"Public Global Stellar Network");
}

#[test]
fn an_rpc_that_lags_just_short_of_the_settlement() {
    let lagging = |request: &Value, answer: &mut Value| {
        let tip = X402.short.record.settlements[0].ledger - 1;
        if let Some(ledgers) = answer.pointer_mut("/result/ledgers") {
            let ledgers = ledgers.as_array_mut().unwrap();
            ledgers.retain(|it| it["sequence"].as_u64().unwrap() <= tip.into());
        } else if request["method"] == "getHealth" {
            answer["result"]["latestLedger"] = tip.into();
        }
    };
    through(lagging, "so it lags or the network was reset");
}

#[test]
fn an_rpc_that_leaves_ledgers_out() {
    let without_the_settlement = |_: &Value, answer: &mut Value| {
        let ledger = X402.short.record.settlements[0].ledger;
        if let Some(Value::Array(ledgers)) = answer.pointer_mut("/result/ledgers") {
            ledgers.retain(|it| it["sequence"] != ledger);
        }
    };
    through(without_the_settlement, "sent ledgers that do not add up");
    let empty = |_: &Value, answer: &mut Value| {
        if let Some(ledgers) = answer.pointer_mut("/result/ledgers") {
            *ledgers = json!([]);
        }
    };
    through(empty, "has nothing from ledger");
}

#[test]
fn an_rpc_past_its_retention() {
    let world = World::with(Config {
        retention_ledgers: 100,
        ..Config::default()
    });
    let evidence = Evidence::of(&world, "test", "x402", &["--only", "X402-06"]);
    evidence.is_verified(&world, false);
    (world.runtime.block_on(world.sandbox.close_ledgers(100))).unwrap();
    let rpc = hasty(world.sandbox.rpc_url());
    only_the_seal_helps(&world, &evidence, rpc, "no longer has ledger");
}

#[test]
fn an_rpc_after_a_reset() {
    let reset = World::new();
    let rpc = || hasty(reset.sandbox.rpc_url());
    only_the_seal_helps(&X402.world, &X402.short, rpc(), "the network was reset");

    // The new chain grows to the same height.
    let last = X402.short.record.run.ledgers.as_ref().unwrap().last;
    (reset
        .runtime
        .block_on(reset.sandbox.close_ledgers(last - 1000)))
    .unwrap();
    only_the_seal_helps(
        &X402.world,
        &X402.short,
        rpc(),
        "another chain, as after a reset",
    );
}

#[test]
fn a_sandbox_record_is_never_taken_to_a_public_rpc() {
    let desk = Desk::new();
    X402.short.publish(&desk, "run");
    let output = desk.run(&["verify", "run.json"]).exits(2);
    output
        .says("no public RPC knows")
        .says("name it with --trust-validator");
}
