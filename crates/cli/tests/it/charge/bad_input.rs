//! Odd challenges and wrong settings: a verdict where there is one, else an ERROR with the cause.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use counterfoil_wire::stellar::Keypair;
use serde_json::json;

use super::{KEY, ONLY_PURCHASE, PRICE, challenge, charge, earned, payer, refusing, signed};
use crate::support::{Target, World, undecided};

/// Its one header line holds other schemes, another method and another network, beside an x402 offer.
#[test]
fn the_payable_challenge_is_found_in_a_crowd_and_paid_once() {
    let world = World::new();
    let flags = [
        "--only",
        "MPP-01,MPP-20,MPP-21,MPP-22,MPP-25",
        "--header",
        "Authorization: Bearer hunter2hunter2",
        "--strict",
    ];
    let run = charge(&world, "mpp-charge-crowded", &flags).exits(0);
    assert_eq!(run.json()["passed"], 5);
    assert_eq!(earned(&world, "mpp-charge-crowded"), PRICE);
    world.verifies(&run);
}

#[test]
fn a_seller_of_another_kind_is_pointed_to_its_command() {
    let world = World::new();
    let x402 = charge(&world, "x402", &[]).exits(1);
    let x402 = x402.judges("MPP-20", "FAIL", "run `counterfoil test`");
    assert_eq!(
        (&x402.json()["failed"], signed(&world, &x402)),
        (&json!(1), 0)
    );

    let channel = charge(&world, "mpp-channel", &[]);
    undecided(
        channel,
        "MPP-22",
        "configuration",
        "run `counterfoil mpp-channel`",
    );
}

#[test]
fn a_challenge_that_cannot_be_read_is_one_finding() {
    let world = World::new();
    let sound = challenge(&world, "mpp-charge", |_| {}).to_header();
    let in_tokens = challenge(&world, "mpp-charge", |it| it["amount"] = json!("0.01"));
    for (header, id, cause) in [
        (
            "Bearer realm=\"x\"".to_owned(),
            "MPP-20",
            "no Payment challenge",
        ),
        (format!("{sound}, id=\"2\""), "MPP-20", "appears twice"),
        (
            sound.replace("realm=", "kingdom="),
            "MPP-20",
            "`realm` is missing",
        ),
        (in_tokens.to_header(), "MPP-22", "`amount`"),
    ] {
        let headers = [("www-authenticate", header)];
        let target =
            Target::new(move |_| (StatusCode::PAYMENT_REQUIRED, headers.clone()).into_response());
        let run = charge(&world, &target.url, &["--only", "MPP-01,MPP-20,MPP-22"]);
        let run = run.exits(1).judges(id, "FAIL", cause);
        assert_eq!(run.json()["failed"], 1);
        assert_eq!(signed(&world, &run.judges("MPP-01", "SKIP", id)), 0);
    }
}

#[test]
fn terms_that_cannot_be_paid_name_the_cause_and_sign_nothing() {
    let world = World::new();
    let nobody = Keypair::random().address();
    let pubnet_usdc = counterfoil_wire::stellar::Network::Pubnet.usdc();
    for (field, value, cause) in [
        ("recipient", nobody.as_str(), "cannot be paid"),
        ("currency", pubnet_usdc, "does not give its decimals"),
    ] {
        let target = refusing(challenge(&world, "mpp-charge", |it| {
            it[field] = json!(value)
        }));
        let run = charge(&world, &target.url, &ONLY_PURCHASE);
        let run = undecided(run, "MPP-01", "configuration", cause);
        assert_eq!(signed(&world, &run), 0);
    }
}

#[test]
fn a_header_in_the_credentials_place_is_an_error() {
    let world = World::new();
    let flags = ["--header", "Authorization: Bearer hunter2"];
    let run = charge(&world, "mpp-charge", &flags);
    let run = undecided(
        run,
        "MPP-01",
        "configuration",
        "where the credential must go",
    );
    assert_eq!(signed(&world, &run), 0);
}

#[test]
fn a_malformed_key_is_named_and_never_repeated() {
    let mut world = World::new();
    let secret = payer(&world).expose_secret();
    for key in [&secret[..55], &payer(&world).address(), "hunter2"] {
        world.set(KEY, key);
        let run = charge(&world, "mpp-charge", &[]);
        let run = undecided(run, "PREFLIGHT", "configuration", KEY);
        assert!(!format!("{run:?}").contains(key));
    }
    let run = charge(&world, "mpp-charge", &["--payer-key", &secret]);
    let run = undecided(run, "PREFLIGHT", "configuration", KEY);
    assert!(!format!("{run:?}").contains(&secret));
}

#[test]
fn a_payer_without_tokens_or_fees_is_not_the_sellers_fault() {
    let mut world = World::new();
    let (poor, sandbox) = (Keypair::random(), world.sandbox.clone());
    world.set(KEY, poor.expose_secret());
    let run = charge(&world, "mpp-charge", &ONLY_PURCHASE);
    undecided(run, "MPP-01", "setup", "is not funded");

    let address = poor.address();
    let funding = async {
        sandbox.create_account(&address, 2).await?;
        sandbox.set_balance(&address, sandbox.usdc(), PRICE).await?;
        // Exactly the reserve of an account with one trustline.
        sandbox
            .set_balance(&address, sandbox.xlm(), 15_000_000)
            .await
    };
    world.runtime.block_on(funding).unwrap();
    let run = charge(&world, "mpp-charge-unsponsored", &ONLY_PURCHASE);
    undecided(run, "MPP-01", "setup", "too little XLM");
    charge(&world, "mpp-charge", &ONLY_PURCHASE).exits(0);
}
