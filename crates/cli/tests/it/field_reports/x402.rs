//! Faults reported in x402 sellers and facilitators.

use crate::support::{Output, World};

fn seller(fixture: &str, flags: &[&str]) -> Output {
    World::new().test("test", &format!("x402-{fixture}"), flags)
}

fn facilitator(fixture: &str, flags: &[&str]) -> Output {
    World::new().test("facilitator", &format!("facilitator-{fixture}"), flags)
}

/// x402-foundation/x402#3168
#[test]
fn a_facilitator_whose_rpc_lags_is_not_blamed() {
    seller("lagging-rpc", &["--only", "X402-06"])
        .exits(0)
        .judges("X402-06", "PASS", "reached");
    // Nor can the tester provoke the refusal by asking for the whole window.
    seller("lagging-rpc", &["--only", "X402-06", "--lifetime", "12"]).exits(0);
    facilitator("lagging-rpc", &["--only", "FAC-03,FAC-08"]).exits(0);
}

/// x402-foundation/x402#3491
#[test]
fn a_settlement_that_is_never_included_fails_once_it_has_expired() {
    let world = World::new();
    // A fixture is built on its first request, which must not count against the short timeout.
    world
        .test("facilitator", "facilitator-hangs", &["--read-only"])
        .exits(0);
    let flags = ["--only", "FAC-03", "--timeout", "5"];
    let run = world.test("facilitator", "facilitator-hangs", &flags);
    let run = run
        .exits(1)
        .judges("FAC-03", "FAIL", "not settled, buyer not charged");
    let record = run.json()["record"].as_str().unwrap().to_owned();
    world.attest(&record);
    world
        .verify_live(&record)
        .exits(0)
        .says("never settled and no longer can");
}

/// Vellar-Wallet/vellar-facilitator#41
#[test]
fn settlement_that_fails_at_random_warns_and_proves_no_refusal() {
    facilitator("flaky", &["--only", "FAC-03,FAC-11"])
        .exits(0)
        .judges("FAC-03", "WARN", "settlement is flaky")
        .judges("FAC-11", "PASS", "refused and never settled");
    // This one refuses every first attempt too, and checks nothing.
    facilitator("flaky-unchecked", &["--only", "FAC-11"])
        .exits(1)
        .judges("FAC-11", "FAIL", "half the price settled in");
    seller("flaky", &["--only", "X402-06"])
        .exits(0)
        .judges("X402-06", "WARN", "sent again");
}

/// tael-protocol/tael#69
#[test]
fn a_recipient_without_a_trustline_fails_without_spending() {
    let world = World::new();
    let mut run = world.test("test", "x402-no-trustline", &["--out", "run.json"]);
    for id in ["X402-01", "X402-02", "X402-03", "X402-04", "X402-05"] {
        run = run.judges(id, "PASS", "");
    }
    let run = run
        .exits(1)
        .judges("X402-22", "FAIL", "trustline")
        .judges("X402-06", "SKIP", "X402-22")
        .judges("X402-07", "SKIP", "");
    assert_eq!(run.json()["failed"], 1);
    let payments = &world.read_json("run.json")["payments"];
    assert!(payments.as_array().is_none_or(Vec::is_empty));
}

/// safetrustcr/backend-SafeTrust#580
#[test]
fn serving_before_settling_gives_two_for_the_price_of_one() {
    seller(
        "settles-in-background",
        &["--only", "X402-06,X402-25,X402-32"],
    )
    .exits(1)
    .judges("X402-06", "FAIL", "no PAYMENT-RESPONSE")
    .judges("X402-25", "FAIL", "no PAYMENT-RESPONSE")
    .judges("X402-32", "FAIL", "failed to settle was served");
}

/// wasit-dev/Wasit, docs/findings/conformance-findings.md
#[test]
fn version_1_on_stellar_is_read_from_the_body_and_not_paid() {
    let run = seller("v1", &[])
        .exits(1)
        .judges("X402-02", "FAIL", "no PAYMENT-REQUIRED")
        .judges("X402-03", "PASS", "")
        .judges("X402-04", "PASS", "")
        .judges("X402-05", "FAIL", "stellar-testnet")
        .judges("X402-06", "SKIP", "");
    assert_eq!(run.json()["failed"], 2);
}

/// SlumperSan/agent-governed-vaults#279
#[test]
fn a_header_of_raw_json_is_one_finding() {
    let run = seller("raw-json", &[])
        .exits(1)
        .judges("X402-03", "FAIL", "raw JSON")
        .judges("X402-04", "SKIP", "")
        .judges("X402-06", "SKIP", "");
    assert_eq!(run.json()["failed"], 1);
}

/// azep-ninja/x402-gateway-template#5
#[test]
fn the_body_does_not_make_up_for_the_header() {
    seller("resource-in-body", &["--read-only"])
        .exits(1)
        .judges("X402-04", "PASS", "")
        .judges("X402-21", "FAIL", "resource");
}

/// Merit-Systems/x402scan#1169
#[test]
fn junk_that_crashes_the_seller_fails() {
    seller("crashes-on-junk", &["--read-only"]).exits(1).judges(
        "X402-23",
        "FAIL",
        "empty-object: got 500",
    );
}

/// aws-samples/sample-agentcore-cloudfront-x402-payments#40
#[test]
fn a_402_for_a_settled_payment_is_never_paid_again() {
    let world = World::new();
    world
        .test("test", "x402-settles-then-402", &["--out", "run.json"])
        .exits(1)
        .judges("X402-06", "FAIL", "charged, not served")
        .judges("X402-27", "FAIL", "charged, not served");
    let payments = &world.read_json("run.json")["payments"];
    assert_eq!(payments.as_array().unwrap().len(), 1);
}

/// x402-foundation/x402#2801
#[test]
fn concurrent_settlements_that_all_succeed_fail_though_each_hash_is_true() {
    facilitator("duplicate-success", &["--only", "FAC-03,FAC-12"])
        .exits(1)
        .judges("FAC-03", "PASS", "")
        .judges("FAC-12", "FAIL", "success 6 times in 6 requests");
    seller("duplicate-success", &["--only", "X402-06,X402-29"])
        .exits(1)
        .judges("X402-06", "PASS", "")
        .judges("X402-29", "FAIL", "served 5 times");
}

/// x402-foundation/x402#1805
#[test]
fn one_hash_for_several_purchases_fails() {
    seller("batch-receipt", &["--only", "X402-06,X402-26"])
        .exits(1)
        .judges("X402-06", "FAIL", "the receipt names")
        .judges("X402-26", "FAIL", "the receipt names");
}

/// x402-rs/x402-rs#119
#[test]
fn a_failed_settlement_must_name_its_network() {
    facilitator("empty-network", &["--read-only"])
        .exits(1)
        .judges("FAC-13", "FAIL", "whose network \"\"");
}

/// cardotrejos/x402#51
#[test]
fn a_doubled_slash_that_passes_the_gate_fails() {
    seller("raw-path-gate", &["--only", "X402-06,X402-24"])
        .exits(1)
        .judges("X402-24", "FAIL", "doubled-slash: got the paid content");
}

/// x402-foundation/x402#2418
#[test]
fn an_html_paywall_without_the_header_passes_with_a_note() {
    seller("html-paywall", &["--read-only"]).exits(0).judges(
        "X402-24",
        "PASS",
        "older official SDKs",
    );
}

/// x402-foundation/x402#3515
#[test]
fn a_ceiling_on_sponsored_fees_is_allowed() {
    facilitator("fee-ceiling", &["--only", "FAC-02,FAC-03", "--strict"]).exits(0);
}
