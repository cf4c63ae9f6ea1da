//! What a run refuses to pay, and that it never pays twice.

use axum::response::{IntoResponse, Redirect};
use serde_json::json;

use super::{KEY, ONLY_PURCHASE, PRICE, answering, challenge, charge, earned, refusing, signed};
use crate::support::{World, undecided};

#[test]
fn nothing_is_signed_for_pubnet_whoever_asks() {
    let mut world = World::new();
    let target = refusing(challenge(&world, "mpp-charge", |terms| {
        terms["methodDetails"]["network"] = json!("stellar:pubnet");
    }));
    let steered = charge(&world, &target.url, &ONLY_PURCHASE);
    let cause = "asks to be paid on stellar:pubnet";
    let steered = undecided(steered, "MPP-01", "configuration", cause);
    assert_eq!(signed(&world, &steered), 0);

    world.set("WASIT_RPC_URL", "");
    world.set("MPP_STELLAR_NETWORK", "stellar:pubnet");
    let asked = charge(&world, &target.url, &ONLY_PURCHASE);
    let asked = undecided(asked, "MPP-01", "configuration", "never on pubnet");
    assert_eq!(signed(&world, &asked), 0);

    let read = charge(&world, &target.url, &["--read-only"]).exits(0);
    read.judges("MPP-22", "PASS", "");
}

#[test]
fn a_402_after_settlement_is_not_answered_with_another_payment() {
    let (world, fixture) = (World::new(), "mpp-charge-stops-waiting");
    let run = charge(&world, fixture, &[]).exits(1);
    let run = run.judges("MPP-01", "FAIL", "charged, not served").judges(
        "MPP-30",
        "FAIL",
        "invites the buyer to pay again",
    );
    assert_eq!((signed(&world, &run), earned(&world, fixture)), (1, PRICE));
}

#[test]
fn a_payment_is_not_sent_on_to_another_origin() {
    let world = World::new();
    let challenge = challenge(&world, "mpp-charge", |_| {});
    let other = refusing(challenge.clone());
    let away = Redirect::temporary(&other.url);
    let target = answering(challenge, move |_| away.clone().into_response());
    let run = charge(&world, &target.url, &ONLY_PURCHASE);
    undecided(run, "MPP-01", "configuration", "a payment never follows");
    assert_eq!(other.requests.lock().unwrap().len(), 0);
}

#[test]
fn a_price_or_a_plan_above_the_cap_signs_nothing() {
    let world = World::new();
    let dear = refusing(challenge(&world, "mpp-charge", |terms| {
        terms["amount"] = json!("10000001");
    }));
    for (target, flags, flag) in [
        (dear.url.as_str(), &ONLY_PURCHASE, "--max-payment"),
        ("mpp-charge", &["--max-total", "0.24"], "--max-total"),
    ] {
        let run = undecided(
            charge(&world, target, flags),
            "MPP-01",
            "configuration",
            flag,
        );
        assert_eq!(signed(&world, &run), 0);
    }
}

#[test]
fn a_dry_runs_worst_case_is_a_cap_that_the_run_fits_in() {
    let mut world = World::new();
    let key = world.fixtures.env()[KEY].clone();
    world.set(KEY, "");
    let dry = charge(&world, "mpp-charge", &["--dry-run"]).exits(0).json();
    assert_eq!(dry["worstCaseSpend"], (25 * PRICE).to_string());

    world.set(KEY, key);
    let cap = ["--max-payment", "0.01", "--max-total", "0.25"];
    let run = charge(&world, "mpp-charge", &cap).exits(0);
    run.judges("MPP-33", "PASS", "not tried, as it is above --max-payment");
}

#[test]
fn without_a_key_the_free_checks_still_run() {
    let mut world = World::new();
    world.set(KEY, "");
    let run = charge(&world, "mpp-charge", &[]).judges("MPP-01", "SKIP", KEY);
    assert_eq!(
        (&run.json()["passed"], signed(&world, &run)),
        (&json!(8), 0)
    );
}
