//! Every command that pays, on a network that misbehaves as the public one does.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use counterfoil_sandbox::Config;
use serde_json::json;

use crate::support::proxy::{Message, Proxy};
use crate::support::{Output, World};

/// `ROUGH_SEED` chooses another seed.
fn rough(seed: u64) -> World {
    let world = World::new();
    world
        .sandbox
        .roughen(std::env::var("ROUGH_SEED").map_or(seed, |it| it.parse().unwrap()));
    world
}

/// The run is conformant and whole, and its record can be sealed from the mirrors and verified.
fn conforms(command: &str, fixture: &str, seed: u64) {
    let world = rough(seed);
    world.test(command, fixture, &["--out", "r.json"]).exits(0);
    let record = world.read_json("r.json");
    assert!(
        record["summary"]["narrowed"]
            .as_array()
            .is_none_or(Vec::is_empty),
        "{:#}",
        record["summary"]
    );
    world.attest("r.json");
    let (rpc, validator) = (world.sandbox.rpc_url(), world.sandbox.validator());
    world
        .run(&[
            "seal",
            "r.json",
            "--rpc-url",
            rpc,
            "--trust-validator",
            validator,
        ])
        .exits(0);
    for verified in [world.verify_live("r.json"), world.verify_offline("r.json")] {
        assert_eq!(verified.exits(0).json()["conformant"], true);
    }
}

#[test]
fn an_x402_seller_conforms() {
    conforms("test", "x402", 1);
}

#[test]
fn a_facilitator_conforms() {
    conforms("facilitator", "facilitator", 2);
}

#[test]
fn a_charge_seller_conforms() {
    conforms("mpp-charge", "mpp-charge-unsponsored", 3);
}

#[test]
fn a_channel_seller_conforms() {
    conforms("mpp-channel", "mpp-channel", 4);
}

#[test]
fn retry_proof_asks_friendbot_for_one_account() {
    let world = rough(5);
    let proof = world.run(&[
        "retry",
        "proof",
        "--json",
        "--out",
        "r.json",
        "--rpc-url",
        world.sandbox.rpc_url(),
    ]);
    assert_eq!(proof.exits(0).json()["summary"]["verdict"], "PASS");
}

#[test]
fn a_new_wallet_is_funded_and_topped_up() {
    let mut world = rough(6);
    world.set("STELLAR_PRIVATE_KEY", "");
    let wallet = |words: &str| {
        world
            .run(&Vec::from_iter(
                ["wallet"].into_iter().chain(words.split(' ')),
            ))
            .exits(0)
    };
    wallet("create --role x402 --save");
    let balances = &wallet("fund --role x402 --asset usdc --json").json()["status"]["balances"];
    assert_eq!(balances[1]["balance"], "50.0000000");
    assert_ne!(balances[0]["balance"], "10000.0000000");
    let topped_up = wallet("fund --role x402 --json").json();
    assert_eq!(
        topped_up["status"]["balances"][0]["balance"],
        "10000.0000000"
    );
}

#[test]
fn a_seal_needs_one_mirror_that_has_the_signatures() {
    let world = World::new();
    world
        .test("test", "x402", &["--only", "X402-06", "--out", "r.json"])
        .exits(0);
    world
        .runtime
        .block_on(world.sandbox.close_ledgers(128))
        .unwrap();
    world.sandbox.roughen(7);
    let seal = |mirrors: &[String]| {
        let mut args = vec![
            "seal",
            "r.json",
            "--trust-validator",
            world.sandbox.validator(),
        ];
        args.extend(mirrors.iter().flat_map(|it| ["--archive", it]));
        world.run(&args)
    };
    let mirrors = world.sandbox.archive_mirrors();
    seal(&mirrors[..1]).exits(2).says("has no scp/");
    seal(mirrors).exits(0);
}

/// A run whose RPC gives this error to the first simulation of each transaction.
fn stumbling(error: &'static str, command: &str, fixture: &str, only: &str) -> Output {
    let (world, seen) = (World::new(), Mutex::new(HashSet::new()));
    let rpc = Proxy::start(world.sandbox.rpc_url(), move |call| {
        let request = call.request.json();
        let mut reply = call.forward().json();
        if request["method"] == "simulateTransaction"
            && seen.lock().unwrap().insert(request["params"].to_string())
        {
            reply["result"] =
                json!({"error": error, "latestLedger": reply["result"]["latestLedger"]});
        }
        Message::response(200, reply).to_bytes()
    });
    world.test(command, fixture, &["--only", only, "--rpc-url", &rpc.url])
}

#[test]
fn an_overloaded_simulation_drops_no_probe() {
    stumbling("preflight queue full", "test", "x402-any-asset", "X402-30").judges(
        "X402-30",
        "FAIL",
        "another token",
    );
}

#[test]
fn one_failed_read_accuses_nobody() {
    let error = "HostError: Error(Storage, MissingValue)";
    stumbling(error, "test", "x402", "X402-22").judges("X402-22", "PASS", "");
    stumbling(error, "mpp-channel", "mpp-channel", "MPP-10").judges("MPP-10", "PASS", "");
}

/// `OUTAGE_SECONDS` chooses a longer one.
#[test]
fn an_answer_just_before_an_outage_is_not_taken_for_a_late_one() {
    let seconds = std::env::var("OUTAGE_SECONDS").map_or(7, |it| it.parse().unwrap());
    let world = World::with(Config {
        ledger_ms: Some(250),
        ..Config::default()
    });
    static REFUSED: AtomicBool = AtomicBool::new(false);
    let seller = Proxy::start(&world.url("x402"), |call| {
        let answer = call.forward();
        REFUSED.fetch_or(
            call.request.header("payment-signature").is_some() && answer.first_line.contains("402"),
            Ordering::SeqCst,
        );
        answer.to_bytes()
    });
    let began = OnceLock::new();
    let rpc = Proxy::start(world.sandbox.rpc_url(), move |call| {
        match REFUSED.load(Ordering::SeqCst)
            && began.get_or_init(Instant::now).elapsed() < Duration::from_secs(seconds)
        {
            true => Message::response(502, "").to_bytes(),
            false => call.forward().to_bytes(),
        }
    });
    // The payment lives for 6 s, so the first ledger that the RPC shows again is past its expiry.
    let run = world.test(
        "test",
        &seller.url,
        &[
            "--only",
            "X402-09",
            "--lifetime",
            "24",
            "--rpc-url",
            &rpc.url,
        ],
    );
    run.exits(0).judges("X402-09", "PASS", "refused");
}
