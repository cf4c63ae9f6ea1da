//! Sellers and facilitators on the official `@x402/evm` and `@x402/svm`, unmodified.
//!
//! `docs/sdk-departures.md` explains each note and failure that is pinned here.

use super::{EVM, SOLANA, verifies};
use crate::official_x402::{exceptions, logged};
use crate::support::{Peer, World};

/// A funded account's address and secret.
fn account(world: &World, network: &str, label: &str) -> (String, String) {
    let context = world.fixtures.context("official");
    if network == EVM {
        let key = world
            .runtime
            .block_on(context.evm_account(label, 0))
            .unwrap();
        return (key.address().to_string(), key.expose_secret());
    }
    let key = world
        .runtime
        .block_on(context.solana_account(label, 0))
        .unwrap();
    (key.address().to_string(), key.expose_secret())
}

fn facilitator(world: &World, network: &str) -> Peer {
    let (_, key) = account(world, network, "facilitator");
    Peer::start(
        logged(world, "rails-facilitator.mjs")
            .arg(network)
            .env("FACILITATOR_KEY", key),
    )
}

#[track_caller]
fn seller_gives(network: &str, flags: &[&str], expected: &[&str]) {
    let world = World::on_every_rail();
    let (facilitator, (shop, _)) = (
        facilitator(&world, network),
        account(&world, network, "shop"),
    );
    let settings = [("FACILITATOR_URL", &facilitator.url), ("PAY_TO", &shop)];
    let seller = Peer::start(
        logged(&world, "rails-seller.mjs")
            .arg(network)
            .args(flags)
            .envs(settings),
    );

    let run = world.test("test", &seller.url, &["--reject-header", "X-Reject: 1"]);
    let mut found = exceptions(&run);
    // On a very busy machine, one of its two payments can settle before the other is verified.
    found.retain(|it| it != "X402-32 SKIP");
    assert_eq!(found, expected, "{}", run.stdout);
    assert_eq!(run.json()["network"], network);
    verifies(
        &world,
        &run.judges("X402-06", "PASS", &format!("reached {shop}")),
    );
}

#[track_caller]
fn facilitator_gives(network: &str, flags: &[&str], expected: &[&str]) {
    let world = World::on_every_rail();
    let facilitator = facilitator(&world, network);
    let run = world.test("facilitator", &facilitator.url, flags);
    assert_eq!(exceptions(&run), expected, "{}", run.stdout);
    verifies(&world, &run);
}

/// The checks of extensions that the seller does not advertise.
const NO_EXTENSIONS: [&str; 4] = [
    "X402-28 SKIP",
    "X402-36 SKIP",
    "X402-37 SKIP",
    "X402-38 SKIP",
];

#[test]
#[ignore = "needs anvil, litesvm and @x402/evm"]
fn the_official_seller_by_eip3009() {
    seller_gives(EVM, &[], &NO_EXTENSIONS);
}

#[test]
#[ignore = "needs anvil, litesvm and @x402/evm"]
fn the_official_seller_by_permit2() {
    seller_gives(EVM, &["--permit2"], &NO_EXTENSIONS);
}

#[test]
#[ignore = "needs anvil, litesvm and @x402/svm"]
fn the_official_seller_on_solana() {
    seller_gives(SOLANA, &[], &NO_EXTENSIONS);
}

#[test]
#[ignore = "needs anvil, litesvm and @x402/evm"]
fn the_official_facilitator_by_eip3009() {
    facilitator_gives(EVM, &[], &["FAC-05 SKIP", "FAC-09 SKIP"]);
}

#[test]
#[ignore = "needs anvil, litesvm and @x402/evm"]
fn the_official_facilitator_by_permit2() {
    facilitator_gives(EVM, &["--permit2"], &["FAC-05 SKIP", "FAC-09 SKIP"]);
}

#[test]
#[ignore = "needs anvil, litesvm and @x402/svm"]
fn the_official_facilitator_on_solana() {
    facilitator_gives(SOLANA, &[], &["FAC-09 FAIL"]);
}
