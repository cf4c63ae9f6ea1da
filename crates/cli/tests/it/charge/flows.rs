//! Every way of paying, end to end.

use serde_json::{Value, json};

use super::{ONLY_PURCHASE, PRICE, charge, earned, payer};
use crate::support::{Output, World, record};

fn skipped(run: &Output) -> Vec<String> {
    let json = run.json();
    let rows = json["results"].as_array().unwrap().iter();
    let rows = rows.filter(|it| it["status"] == "SKIP");
    rows.map(|it| it["id"].as_str().unwrap()[4..].to_owned())
        .collect()
}

/// The transfers of the transaction that MPP-01 names.
fn first_transfers(world: &World, run: &Output) -> Value {
    let record = record(world, run);
    let mut settlements = record["settlements"].as_array().unwrap().iter();
    let first = settlements.find(|it| it["txHash"] == run.row("MPP-01")["reference"]);
    first.unwrap()["transfers"].clone()
}

#[test]
fn each_flow_is_conformant_costs_what_the_manual_says_and_verifies() {
    for (fixture, skips, cost) in [
        ("mpp-charge", &["27", "37", "38"][..], 4 * PRICE),
        ("mpp-charge-unsponsored", &["27", "36"], 5 * PRICE + 1),
        (
            "mpp-charge-push",
            &["26", "27", "30", "33", "34", "35", "36"],
            5 * PRICE + 1,
        ),
    ] {
        let world = World::new();
        let run = charge(&world, fixture, &["--strict"]).exits(0);
        assert_eq!(run.json()["outcome"], "conformant");
        assert_eq!(skipped(&run), skips, "{fixture}");
        assert_eq!(earned(&world, fixture), cost, "{fixture}");
        let transfer = json!({
            "contract": world.sandbox.usdc(),
            "from": payer(&world).address(),
            "to": world.fixtures.context(fixture).key("recipient").address(),
            "amount": PRICE.to_string(),
        });
        assert_eq!(first_transfers(&world, &run), json!([transfer]));
        world.verifies(&run);
    }
}

#[test]
fn a_muxed_recipient_is_paid_at_its_id() {
    let world = World::new();
    let run = charge(&world, "mpp-charge-muxed", &ONLY_PURCHASE).exits(0);
    assert_eq!(first_transfers(&world, &run)[0]["toMuxedId"], "402");
    assert_eq!(earned(&world, "mpp-charge-muxed"), PRICE);
    world.verifies(&run);
}

#[test]
fn the_method_body_and_headers_go_with_the_payment_and_stay_out_of_the_record() {
    let body = r#"{"pin":7,"city":"Ouagadougou"}"#;
    let request = ["--method", "POST", "--body", body];
    let flags = [
        "--header",
        "X-Key: hunter2hunter2",
        "--only",
        "MPP-01,MPP-26",
    ];
    let flags = [&request[..], &flags].concat();
    let world = World::new();
    let run = charge(&world, "mpp-charge", &flags).exits(0);
    let run = run.judges("MPP-26", "PASS", "digest does not cover was refused");
    let record = record(&world, &run);
    for exchange in record["exchanges"].as_array().unwrap() {
        let request = &exchange["request"];
        assert_eq!(request["method"], "POST");
        assert_eq!(request["body"], "[redacted]");
        assert_eq!(request["headers"][0], json!(["X-Key", "[redacted]"]));
    }
    let digest = counterfoil_wire::mpp::body_digest(body.as_bytes());
    for secret in ["Ouagadougou", "hunter2", &digest[9..40]] {
        assert!(!record.to_string().contains(secret), "{secret}");
    }
    world.verifies(&run);

    let careless = charge(&world, "mpp-charge-ignores-digest", &flags).exits(1);
    careless.judges("MPP-26", "FAIL", "digest does not cover was accepted");
}

#[test]
fn ledgers_that_take_their_time_are_waited_for() {
    let world = World::with(counterfoil_sandbox::Config {
        ledger_ms: Some(1000),
        ..Default::default()
    });
    for fixture in ["mpp-charge-unsponsored", "mpp-charge-push"] {
        charge(&world, fixture, &ONLY_PURCHASE).exits(0);
        assert_eq!(earned(&world, fixture), PRICE);
    }
}

#[test]
fn records_of_broken_sellers_verify_live_and_sealed() {
    for (fixture, id) in [
        ("mpp-charge-never-settles", "MPP-01"),
        ("mpp-charge-signs-anything", "MPP-36"),
        ("mpp-charge-skips-recipient", "MPP-33"),
    ] {
        let world = World::new();
        let run = charge(&world, fixture, &["--only", id]).exits(1);
        world.verifies(&run.judges(id, "FAIL", ""));
    }
}
