//! Sellers that change their story during a run. Their channels are real, and the tester's key fits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use counterfoil_wire::mpp::{self, Challenge};
use counterfoil_wire::stellar::Network;
use serde_json::{Value, json};

use super::{PRICE, address, test, vouchers};
use crate::support::{Target, World, undecided};

/// A seller whose `n`th answer, from 0, has `terms(n)`, and whose `n`th voucher gets `status(n)`.
fn seller(
    terms: impl Fn(usize) -> Value + Clone + Send + Sync + 'static,
    status: fn(usize) -> StatusCode,
) -> String {
    let (answers, paid) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let target = Target::new(move |is_paid| {
        let n = answers.fetch_add(1, Ordering::SeqCst);
        let challenge = Challenge {
            id: format!("c{n}"),
            realm: "shop.test".into(),
            method: mpp::METHOD.into(),
            intent: mpp::CHANNEL.into(),
            request: mpp::encode(&terms(n)),
            ..Challenge::default()
        };
        let status = match is_paid {
            true => status(paid.fetch_add(1, Ordering::SeqCst)),
            false => StatusCode::PAYMENT_REQUIRED,
        };
        (status, [(mpp::CHALLENGE_HEADER, challenge.to_header())]).into_response()
    });
    target.url
}

/// Terms on a fixture's channel, which its first request deploys.
fn terms_of(world: &World, fixture: &str) -> Value {
    test(world, fixture, "--only MPP-10").exits(0);
    json!({"amount": PRICE.to_string(), "channel": address(world, fixture)})
}

#[test]
fn terms_that_change_after_the_first_challenge_are_not_signed_for() {
    let world = World::new();
    let first = terms_of(&world, "mpp-channel-to-close");
    let named = first["channel"].as_str().unwrap();
    let flags = format!("--only MPP-13 --allow-destructive --destructive-channel {named}");
    let other = terms_of(&world, "mpp-channel")["channel"].clone();
    for (field, value, kind, cause) in [
        ("channel", other, "setup", "changed its channel"),
        (
            "amount",
            json!("10000001"),
            "configuration",
            "--max-payment",
        ),
        ("amount", json!("0.001"), "setup", "no usable channel terms"),
        (
            "methodDetails",
            json!({"network": "stellar:pubnet"}),
            "setup",
            "or network",
        ),
        (
            "methodDetails",
            json!({"cumulativeAmount": i128::MAX.to_string()}),
            "setup",
            "used up",
        ),
    ] {
        let (first, mut later) = (first.clone(), first.clone());
        later[field] = value;
        let terms = move |n| if n == 0 { first.clone() } else { later.clone() };
        let run = test(&world, &seller(terms, |_| StatusCode::OK), &flags);
        assert!(vouchers(&world, &undecided(run, "MPP-13", kind, cause)).is_empty());
    }
}

#[test]
fn a_voucher_with_no_clear_answer_is_never_followed_by_another() {
    let world = World::new();
    let terms = terms_of(&world, "mpp-channel");
    let url = seller(move |_| terms.clone(), |_| StatusCode::GATEWAY_TIMEOUT);
    let run = test(&world, &url, "--only MPP-11,MPP-14,MPP-51");
    assert_eq!(
        vouchers(&world, &undecided(run, "MPP-14", "unreachable", "504")),
        [PRICE]
    );
}

#[test]
fn a_seller_that_stops_selling_passes_no_later_check_by_refusing() {
    let world = World::new();
    let terms = terms_of(&world, "mpp-channel");
    let status = |n| {
        if n < 2 {
            StatusCode::OK
        } else {
            StatusCode::PAYMENT_REQUIRED
        }
    };
    let url = seller(move |_| terms.clone(), status);
    let run = test(
        &world,
        &url,
        "--only MPP-11,MPP-12,MPP-14,MPP-51,MPP-52,MPP-54",
    );
    assert_eq!(run.json()["errored"], 5);
    undecided(
        run,
        "MPP-52",
        "setup",
        "a valid voucher for 30000 was refused",
    );
}

#[test]
fn a_contract_that_is_no_channel_fails() {
    let world = World::new();
    let terms = |_| json!({"amount": "1", "channel": Network::Testnet.usdc()});
    let run = test(
        &world,
        &seller(terms, |_| StatusCode::OK),
        "--only MPP-10,MPP-51",
    );
    let run = run
        .exits(1)
        .judges("MPP-10", "FAIL", "not a one-way channel");
    assert!(vouchers(&world, &run).is_empty());
}
