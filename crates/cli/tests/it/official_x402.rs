//! A seller, facilitator and buyer on the official x402 SDK, from `tests/interop/x402`.
//!
//! `docs/sdk-departures.md` explains each note and failure that is pinned here.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

use crate::support::{Output, Peer, World, repository};

/// The official facilitator's reasons, and the probes that get each. `invalid_payload` is our
/// script's answer where the SDK throws.
const REASONS: [&str; 18] = [
    "event_not_transfer: burn",
    "facilitator_in_auth: signer-in-entry",
    "facilitator_is_payer: signer-as-payer",
    "has_subinvocations: sub-invocation",
    "invalid_payload: required-scheme version-1",
    "malformed: junk-transaction",
    "network_mismatch: accepted-network",
    "no_auth_entries: no-entries",
    "signature_expiration_too_far: long-lived",
    "simulation_failed: corrupted expired no-balance other-network unsigned",
    "unsafe_tx_or_op_source: signer-as-operation-source signer-as-source",
    "unsupported_credential_type: source-credentials",
    "unsupported_scheme: accepted-scheme",
    "wrong_amount: high-bits-short one-over one-short",
    "wrong_asset: other-asset",
    "wrong_function_name: fourth-argument other-function",
    "wrong_operation: classic-payment other-host-function two-operations",
    "wrong_recipient: other-recipient",
];

fn node(world: &World, script: &str) -> Command {
    let mut command = world.program("node");
    command
        .arg(repository().join("tests/interop/x402").join(script))
        .env("STELLAR_RPC_URL", world.sandbox.steady_rpc_url());
    command
}

/// The SDK prints a stack trace for every payment that it refuses.
pub(crate) fn logged(world: &World, script: &str) -> Command {
    let mut command = node(world, script);
    command.stderr(std::fs::File::create(world.path(script).with_extension("log")).unwrap());
    command
}

pub(crate) fn facilitator(world: &World, flags: &[&str]) -> Peer {
    Peer::start(logged(world, "facilitator.mjs").args(flags))
}

fn seller(world: &World, facilitator: &str, pay_to: &str) -> Peer {
    let settings = [("FACILITATOR_URL", facilitator), ("PAY_TO", pay_to)];
    Peer::start(logged(world, "seller.mjs").envs(settings))
}

pub(crate) fn recipient(world: &World) -> counterfoil_wire::stellar::Keypair {
    let context = world.fixtures.context("official");
    world.runtime.block_on(context.account("shop")).unwrap()
}

/// Every check whose verdict is not a plain PASS, with its status.
pub(crate) fn exceptions(run: &Output) -> Vec<String> {
    let json = run.json();
    let rows = json["results"].as_array().unwrap().iter();
    rows.filter(|row| row["status"] != "PASS" || row.get("warning").is_some())
        .map(|row| format!("{} {}", row["id"], row["status"]).replace('"', ""))
        .collect()
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn the_official_seller_is_paid_and_the_record_verifies() {
    let world = World::new();
    let (facilitator, shop) = (facilitator(&world, &[]), recipient(&world).address());
    let seller = seller(&world, &facilitator.url, &shop);
    let run = world
        .test("test", &seller.url, &["--reject-header", "X-Reject: 1"])
        .exits(0)
        .judges("X402-06", "PASS", &format!("reached {shop}"))
        .judges("X402-23", "PASS", "as with the official SDK")
        .judges("X402-28", "SKIP", "does not advertise payment-identifier");
    let mut exceptions = exceptions(&run);
    // On a very busy machine, one of its two payments can settle before the other is verified.
    exceptions.retain(|it| it != "X402-32 SKIP");
    assert_eq!(
        exceptions,
        ["X402-28", "X402-36", "X402-37", "X402-38"].map(|it| format!("{it} SKIP")),
        "{}",
        run.stdout
    );
    world.verifies(&run);
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn the_official_facilitator_refuses_each_payment_for_its_one_flaw() {
    let world = World::new();
    let facilitator = facilitator(&world, &[]);
    let flags = ["--out", "run.json"];
    let run = world.test("facilitator", &facilitator.url, &flags).exits(0);
    assert_eq!(exceptions(&run), [""; 0], "{}", run.stdout);
    world.verifies(&run);

    // No judge reads a reason. Here they show that no probe trips over something unintended.
    let record = world.read_json("run.json");
    let mut refused = BTreeMap::<_, Vec<_>>::new();
    for exchange in record["exchanges"].as_array().unwrap() {
        let body: Value = exchange["response"]["body"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        if let Some(reason) = body["invalidReason"].as_str() {
            let reason = reason.trim_start_matches("invalid_exact_stellar_");
            let probes = refused.entry(reason.trim_start_matches("payload_").to_owned());
            probes
                .or_default()
                .push(exchange["probe"].as_str().unwrap());
        }
    }
    let refused = refused.into_iter().map(|(reason, mut probes)| {
        probes.sort_unstable();
        probes.dedup();
        format!("{reason}: {}", probes.join(" "))
    });
    assert_eq!(refused.collect::<Vec<_>>(), REASONS);
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn the_official_facilitator_does_not_screen_its_fee_bump_account() {
    let world = World::new();
    let facilitator = facilitator(&world, &["--fee-bump"]);
    let flags = ["--only", "FAC-03,FAC-09"];
    let run = world
        .test("facilitator", &facilitator.url, &flags)
        .exits(1)
        .judges("FAC-03", "PASS", "at no fee to the buyer")
        .judges("FAC-09", "FAIL", "fee-bump account");
    world.verifies(&run);
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn the_official_seller_cannot_be_paid_at_a_muxed_address() {
    let world = World::new();
    let muxed = stellar_xdr::MuxedEd25519Account {
        id: 402,
        ed25519: recipient(&world).public_key().into(),
    };
    let facilitator = facilitator(&world, &[]);
    let seller = seller(&world, &facilitator.url, &muxed.to_string());
    world
        .test("test", &seller.url, &["--only", "X402-06,X402-22"])
        .exits(1)
        .judges("X402-22", "PASS", "")
        .judges("X402-06", "FAIL", "event_wrong_to")
        .says("muxed payTo");
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn the_official_client_pays_our_seller_and_the_official_seller_uses_our_facilitator() {
    let world = World::new();
    world.write("ca.pem", world.sandbox.ca_pem());
    let shop = recipient(&world).address();
    let official = seller(
        &world,
        world.url("facilitator").trim_end_matches('/'),
        &shop,
    );
    for url in [world.url("x402"), official.url.clone()] {
        let mut buyer = node(&world, "buyer.mjs");
        buyer
            .arg(url)
            .env("STELLAR_RPC_URL", world.sandbox.rpc_tls_url())
            .env("NODE_EXTRA_CA_CERTS", world.path("ca.pem"));
        let bought = Output::of(&mut buyer).exits(0).json();
        let hash = bought["receipt"]["transaction"].as_str().unwrap();
        let rpc = world.sandbox.rpc_url();
        let settled = world.run(&["settlement", hash, "--json", "--rpc-url", rpc]);
        let transfer = &settled.exits(0).json()["transfers"][0];
        assert_eq!(transfer["amount"], "100000");
        assert_eq!(transfer["from"], bought["receipt"]["payer"]);
    }
}
