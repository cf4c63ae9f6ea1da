//! What stands between a seller and the tester's money: the destructive guard and the spend cap.

use std::sync::{Arc, Mutex};

use counterfoil_wire::authorization::{inner_transaction, single_call};
use counterfoil_wire::stellar::decode_xdr;

use super::{PRICE, address, destroy, errs, on_chain, test, vouchers};
use crate::support::World;
use crate::support::proxy::Proxy;

const SELLER: &str = "mpp-channel-to-close";

#[test]
fn either_half_of_the_destructive_guard_alone_closes_nothing() {
    let mut world = World::new();
    let (own, other) = (address(&world, SELLER), address(&world, "mpp-channel"));
    let attempts = [
        (
            String::new(),
            "",
            "needs --allow-destructive and --destructive-channel",
        ),
        (
            "--allow-destructive".to_owned(),
            "",
            "needs --destructive-channel",
        ),
        (
            format!("--destructive-channel {own}"),
            "",
            "needs --allow-destructive",
        ),
        (String::new(), &own, "needs --allow-destructive"),
        (
            format!("--allow-destructive --destructive-channel {other}"),
            &own,
            "but the seller advertises",
        ),
        (
            "--allow-destructive".to_owned(),
            &other,
            "but the seller advertises",
        ),
    ];
    // The MCP server's opt-in is not the command's.
    world.set("WASIT_ALLOW_DESTRUCTIVE", "1");
    for (flags, variable, missing) in attempts {
        world.set("CHANNEL_CONTRACT_DISPOSABLE", variable);
        for only in ["MPP-13,MPP-53,MPP-55", "MPP-56,MPP-57"] {
            let run = test(&world, SELLER, &format!("{flags} --only {only}")).exits(2);
            assert!(vouchers(&world, &run).is_empty());
            only.split(',')
                .fold(run, |run, id| run.judges(id, "SKIP", missing));
        }
    }
    let read_only = destroy(&world, SELLER, "--read-only --only MPP-13");
    read_only.judges("MPP-13", "SKIP", "read-only");
    let state = on_chain(&world, SELLER);
    assert_eq!((state.storage.close_ledger, state.withdrawn), (None, 0));
}

#[test]
fn a_plan_above_the_cap_signs_nothing() {
    let world = World::new();
    for (cap, advice) in [
        ("--max-payment 0.0009", "--max-payment"),
        ("--max-total 0.0019", "--max-total"),
    ] {
        let run = test(&world, SELLER, &format!("--only MPP-51 {cap}")).exits(2);
        errs(&run, "MPP-51", "configuration", advice);
        assert!(vouchers(&world, &run).is_empty());
    }
    let run = test(
        &world,
        SELLER,
        "--only MPP-51 --max-payment 0.001 --max-total 0.002",
    )
    .exits(0);
    assert_eq!(vouchers(&world, &run), [PRICE, 2 * PRICE]);
}

#[test]
fn a_total_that_the_seller_only_claims_counts_against_the_cap() {
    let world = World::new();
    let run = test(
        &world,
        "mpp-channel-inflated-total",
        "--only MPP-51 --max-total 4",
    )
    .exits(2);
    errs(&run, "MPP-51", "configuration", "4.001");
    assert!(vouchers(&world, &run).is_empty());
}

#[test]
fn the_voucher_above_the_deposit_counts_in_full() {
    let world = World::new();
    let run = destroy(&world, SELLER, "--only MPP-53 --max-total 5").exits(2);
    errs(&run, "MPP-53", "configuration", "--max-total");
    assert_eq!(vouchers(&world, &run), [PRICE]);
}

#[test]
fn a_dry_run_gives_the_worst_case_without_a_key() {
    let mut world = World::new();
    world.set("COMMITMENT_SECRET_HEX", "");
    let plan = test(&world, SELLER, "--dry-run").exits(0).json();
    assert_eq!(plan["worstCaseSpend"], (19 * PRICE).to_string());
    assert!(plan["note"].as_str().unwrap().contains("deposit"));
    assert!(!world.path("evidence").exists());
}

/// Wasit signed whatever bytes its RPC said that `prepare_commitment` returned.
#[test]
fn the_rpc_is_never_asked_what_to_sign() {
    let world = World::new();
    let called = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&called);
    let rpc = Proxy::start(world.sandbox.rpc_url(), move |call| {
        if let Some(xdr) = call.request.json()["params"]["transaction"].as_str() {
            let envelope = decode_xdr(xdr).unwrap();
            let (made, _) = inner_transaction(&envelope).and_then(single_call).unwrap();
            log.lock()
                .unwrap()
                .push(made.function_name.to_utf8_string_lossy());
        }
        call.forward().to_bytes()
    });
    test(
        &world,
        SELLER,
        &format!("--only MPP-51 --rpc-url {}", rpc.url),
    )
    .exits(0);
    let mut called = called.lock().unwrap().clone();
    called.sort();
    assert_eq!(
        called,
        [
            "balance",
            "from",
            "refund_waiting_period",
            "to",
            "token",
            "withdrawn"
        ]
    );
}

#[test]
fn nothing_is_signed_on_pubnet() {
    let world = World::new();
    let run = test(
        &world,
        "mpp-channel-pubnet",
        "--only MPP-10,MPP-51 --network stellar:pubnet",
    )
    .exits(2);
    errs(&run, "MPP-10", "configuration", "RPC");
    assert!(vouchers(&world, &run).is_empty());
}
