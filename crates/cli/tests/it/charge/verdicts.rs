//! Sellers that are easy to judge wrongly, and the right verdict on each.

use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use counterfoil_network::Rpc;
use counterfoil_wire::mpp::{self, ProblemCode, Receipt};
use counterfoil_wire::stellar::Network;
use serde_json::json;
use stellar_xdr::{BumpSequenceOp, Operation, OperationBody, SequenceNumber};

use super::{
    ONLY_PURCHASE, PRICE, answering, challenge, charge, earned, payer, refuse, refusing, signed,
};
use crate::support::proxy::{Message, Proxy};
use crate::support::{World, undecided};

#[test]
fn a_seller_that_refuses_everything_passes_no_refusal_check() {
    let world = World::new();
    let target = refusing(challenge(&world, "mpp-charge-unsponsored", |_| {}));
    let run = charge(&world, &target.url, &[]).exits(1);
    let mut run = run.judges("MPP-01", "FAIL", "valid payment got 402");
    for id in 26..=38 {
        run = run.judges(&format!("MPP-{id}"), "SKIP", "");
    }
    assert_eq!(signed(&world, &run), 1);
    world.verifies(&run);
}

#[test]
fn a_2xx_with_the_receipt_of_a_real_but_earlier_payment_is_no_settlement() {
    let world = World::new();
    let earlier = charge(&world, "mpp-charge", &ONLY_PURCHASE).exits(0);
    let hash = earlier.row("MPP-01")["reference"].clone();
    let receipt = Receipt::success(hash.as_str().unwrap(), chrono::Utc::now()).to_header();
    let target = answering(challenge(&world, "mpp-charge", |_| {}), move |_| {
        let headers = [(mpp::RECEIPT_HEADER, receipt.clone())];
        (StatusCode::NO_CONTENT, headers).into_response()
    });
    charge(&world, &target.url, &["--only", "MPP-01,MPP-34"])
        .exits(1)
        .judges("MPP-01", "FAIL", "served, but never settled")
        .judges("MPP-34", "FAIL", "accepted (204)");
}

#[test]
fn a_seller_that_cannot_reach_the_chain_is_not_accused() {
    let world = World::new();
    let challenge = challenge(&world, "mpp-charge", |_| {});
    for code in [
        ProblemCode::SettlementFailed,
        ProblemCode::InternalPaymentError,
    ] {
        let target = answering(challenge.clone(), move |it| refuse(it, code));
        let run = charge(&world, &target.url, &ONLY_PURCHASE);
        undecided(run, "MPP-01", "unreachable", "the buyer was not charged");
    }
}

#[test]
fn a_request_that_the_handler_rejects_after_payment_is_the_testers_mistake() {
    let world = World::new();
    let push_only = challenge(&world, "mpp-charge-push", |_| {});
    let target = answering(push_only, |_| {
        StatusCode::UNPROCESSABLE_ENTITY.into_response()
    });
    let run = charge(&world, &target.url, &ONLY_PURCHASE);
    let run = undecided(run, "MPP-01", "configuration", "check your request");
    assert_eq!(signed(&world, &run), 1);
}

#[test]
fn a_sponsor_is_not_blamed_for_refusing_its_own_key() {
    let world = World::new();
    let target = refusing(challenge(&world, "mpp-charge", |terms| {
        terms["recipient"] = json!(payer(&world).address());
    }));
    let run = charge(&world, &target.url, &ONLY_PURCHASE);
    undecided(run, "MPP-01", "configuration", "use another key");
}

#[test]
fn a_missed_should_warns_and_fails_only_when_strict() {
    let world = World::new();
    for (fixture, id, cause) in [
        ("mpp-charge-no-expires", "MPP-20", "no expires"),
        ("mpp-charge-no-problem", "MPP-25", "no problem type"),
    ] {
        let only = format!("MPP-01,{id}");
        let run = charge(&world, fixture, &["--only", &only]).exits(0);
        run.judges(id, "WARN", cause).judges("MPP-01", "PASS", "");
        charge(&world, fixture, &["--only", id, "--strict"]).exits(1);
    }
}

#[test]
fn a_payment_that_is_turned_away_once_is_sent_again_and_not_signed_again() {
    let (world, fixture) = (World::new(), "mpp-charge");
    let refused = AtomicBool::new(false);
    let proxy = Proxy::start(&world.url(fixture), move |call| {
        let paid = call.request.header("authorization").is_some();
        match paid && !refused.swap(true, Ordering::SeqCst) {
            true => Message::response(402, "").to_bytes(),
            false => call.forward().to_bytes(),
        }
    });
    let run = charge(&world, &proxy.url, &ONLY_PURCHASE).exits(0);
    let run = run.judges("MPP-01", "PASS", "was served when sent again");
    assert_eq!((signed(&world, &run), earned(&world, fixture)), (1, PRICE));
    world.verifies(&run);
}

#[test]
fn a_sequence_number_that_something_else_took_is_not_the_sellers_fault() {
    let world = World::new();
    let (key, runtime) = (payer(&world), world.runtime.handle().clone());
    let rpc = Rpc::new(world.sandbox.rpc_url()).unwrap();
    let proxy = Proxy::start(&world.url("mpp-charge-unsponsored"), move |call| {
        if call.request.header("authorization").is_some() {
            let bump_to = SequenceNumber(0);
            let operation = Operation {
                source_account: None,
                body: OperationBody::BumpSequence(BumpSequenceOp { bump_to }),
            };
            let bump = rpc.submit_operations(&key, vec![operation], Network::Testnet);
            runtime.block_on(bump).unwrap();
        }
        call.forward().to_bytes()
    });
    let run = charge(&world, &proxy.url, &ONLY_PURCHASE);
    undecided(run, "MPP-01", "setup", "sequence number");
}
