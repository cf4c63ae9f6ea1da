//! Whole runs against sound sellers, and against those that allow no verdict.

use counterfoil_wire::channel::CommitmentKey;

use super::{PRICE, destroy, errs, on_chain, test, vouchers};
use crate::support::{World, closed_port};

#[test]
fn a_default_run_passes_costs_eight_prices_and_verifies() {
    let world = World::new();
    let run = test(&world, "mpp-channel", "--strict").exits(0);
    let json = run.json();
    assert_eq!((&json["passed"], &json["skipped"]), (&18.into(), &5.into()));
    assert_eq!(json["outcome"], "conformant");
    assert_eq!(vouchers(&world, &run).last(), Some(&(8 * PRICE)));
    assert_eq!(on_chain(&world, "mpp-channel").storage.close_ledger, None);
    world.verifies(&run);

    let again = test(&world, "mpp-channel", "--only MPP-14").exits(0);
    assert_eq!(vouchers(&world, &again), [9 * PRICE; 2]);
}

#[test]
fn a_destructive_run_ends_the_channel_last() {
    let (world, fixture) = (World::new(), "mpp-channel-to-close");
    let run = destroy(&world, fixture, "--strict")
        .exits(0)
        .judges("MPP-53", "PASS", "above the deposit")
        .judges("MPP-55", "PASS", "kept working")
        .judges("MPP-13", "PASS", "closed the channel")
        .judges("MPP-56", "SKIP", "--only MPP-56,MPP-57");
    let state = on_chain(&world, fixture);
    assert!(state.is_closed());
    assert_eq!(
        (state.balance, Some(&state.withdrawn)),
        (0, vouchers(&world, &run).last())
    );
    world.verifies(&run);

    let late = test(&world, fixture, "--only MPP-51").exits(2);
    errs(&late, "MPP-51", "setup", "closed from ledger");
    assert!(vouchers(&world, &late).is_empty());
}

#[test]
fn the_funders_close_needs_the_funders_key() {
    let (mut world, fixture) = (World::new(), "mpp-channel-to-abandon");
    let (name, only) = ("CHANNEL_FUNDER_SECRET", "--only MPP-56,MPP-57");
    world.set(name, "");
    destroy(&world, fixture, only)
        .exits(2)
        .judges("MPP-56", "SKIP", name)
        .judges("MPP-57", "SKIP", name);
    assert_eq!(on_chain(&world, fixture).storage.close_ledger, None);

    let funder = world.fixtures.env()[name].clone();
    world.set("MPP_PAYER_SECRET", funder);
    let run = destroy(&world, fixture, only)
        .exits(0)
        .judges("MPP-56", "PASS", "refused")
        .judges("MPP-57", "PASS", "collected");
    assert_eq!(on_chain(&world, fixture).withdrawn, PRICE);
    world.verifies(&run);
}

#[test]
fn a_seller_that_refuses_everything_gets_no_verdict_and_one_voucher() {
    let world = World::new();
    let run = test(&world, "mpp-channel-refusing", "").exits(2);
    for id in [
        "MPP-11", "MPP-12", "MPP-14", "MPP-26", "MPP-51", "MPP-52", "MPP-54",
    ] {
        errs(&run, id, "setup", "someone else may be paying");
    }
    assert_eq!(run.json()["failed"], 0);
    assert_eq!(vouchers(&world, &run), [PRICE]);
    world.verifies(&run);
}

/// Wasit before 0.4 called this a FAIL.
#[test]
fn a_channel_that_someone_else_pays_through_is_a_setup_error() {
    let world = World::new();
    let run = test(
        &world,
        "mpp-channel-busy",
        "--only MPP-11,MPP-12,MPP-14,MPP-51",
    )
    .exits(2);
    for id in ["MPP-11", "MPP-12", "MPP-14", "MPP-51"] {
        errs(&run, id, "setup", "someone else seems to be paying");
    }
    assert_eq!(vouchers(&world, &run).len(), 1);
}

#[test]
fn other_schemes_intents_and_an_x402_offer_are_passed_over() {
    let world = World::new();
    let run = test(
        &world,
        "mpp-channel-many-offers",
        "--strict --only MPP-20,MPP-21,MPP-12,MPP-51",
    );
    assert_eq!(run.exits(0).json()["passed"], 4);
}

#[test]
fn a_seller_that_leaves_out_what_is_optional_is_only_warned() {
    let world = World::new();
    test(
        &world,
        "mpp-channel-no-details",
        "--only MPP-11,MPP-50,MPP-51,MPP-54",
    )
    .exits(0)
    .judges("MPP-50", "WARN", "cumulativeAmount")
    .judges("MPP-51", "PASS", "reports no total")
    .judges("MPP-11", "PASS", "refused")
    .judges("MPP-54", "PASS", "once");
    test(&world, "mpp-channel-no-receipt", "--only MPP-51")
        .exits(0)
        .judges("MPP-51", "WARN", "`res.json`");
}

#[test]
fn nothing_is_signed_for_a_channel_that_is_absent_or_elsewhere() {
    let world = World::new();
    let only = "--only MPP-10,MPP-51";
    let absent = test(&world, "mpp-channel-no-contract", only)
        .exits(1)
        .judges("MPP-10", "FAIL", "no contract exists")
        .judges("MPP-51", "SKIP", "MPP-10 did not pass");
    let elsewhere = test(&world, "mpp-channel-pubnet", only).exits(2);
    errs(
        &elsewhere,
        "MPP-10",
        "configuration",
        "is on stellar:pubnet",
    );
    let charge = test(&world, "mpp-charge", only).exits(2).judges(
        "MPP-10",
        "SKIP",
        "counterfoil mpp-charge",
    );
    for run in [absent, elsewhere, charge] {
        assert!(vouchers(&world, &run).is_empty());
    }
}

#[test]
fn an_rpc_that_is_down_is_not_held_against_the_seller() {
    let world = World::new();
    let run = test(
        &world,
        "mpp-channel",
        &format!("--only MPP-10,MPP-50 --rpc-url {}", closed_port()),
    );
    errs(
        &run.exits(2).judges("MPP-50", "PASS", ""),
        "MPP-10",
        "harness",
        "RPC",
    );
}

#[test]
fn a_missing_wrong_or_malformed_key_is_named_and_never_shown() {
    let mut world = World::new();
    let (name, only) = ("COMMITMENT_SECRET_HEX", "--only MPP-10,MPP-11");
    world.set(name, "");
    let keyless = test(&world, "mpp-channel", only)
        .exits(0)
        .judges("MPP-11", "SKIP", name);
    world.verifies(&keyless);

    let other = CommitmentKey::random().expose_hex();
    world.set(name, &other);
    let run = test(&world, "mpp-channel", only).exits(2);
    errs(&run, "MPP-11", "configuration", "not this channel's key");
    assert!(vouchers(&world, &run).is_empty());

    let account = world.fixtures.env()["MPP_PAYER_SECRET"].clone();
    for malformed in [&other[1..], &account] {
        world.set(name, malformed);
        let run = test(&world, "mpp-channel", only).exits(2);
        errs(&run, "PREFLIGHT", "configuration", name);
        assert!(!format!("{run:?}").contains(malformed));
    }
}

#[test]
fn a_post_with_a_private_body_and_header_is_paid_for() {
    let world = World::new();
    let (body, token) = (r#"{"city":"Ouagadougou"}"#, "a-private-token");
    let flags = format!("--only MPP-26,MPP-51 --method POST --body {body} --header X-Key:{token}");
    let run = test(&world, "mpp-channel", &flags)
        .exits(0)
        .judges("MPP-26", "PASS", "digest");
    let record = world.read(&super::record_path(&run));
    assert!(record.contains("POST") && !record.contains("Ouagadougou") && !record.contains(token));
    world.verifies(&run);
}
