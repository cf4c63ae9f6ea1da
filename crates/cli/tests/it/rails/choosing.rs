//! Which of a seller's options is paid.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{EVM, SOLANA};
use crate::support::{World, serve};

const STELLAR: &str = "stellar:testnet";

/// The first option of a fixture's challenge.
fn option_of(world: &World, fixture: &str) -> Value {
    let answer = world
        .runtime
        .block_on(reqwest::get(world.url(fixture)))
        .unwrap();
    let challenge = BASE64_STANDARD
        .decode(&answer.headers()["payment-required"])
        .unwrap();
    serde_json::from_slice::<Value>(&challenge).unwrap()["accepts"][0].clone()
}

/// A seller that offers these options, and takes none.
fn offering(options: &[Value]) -> String {
    let challenge =
        json!({"x402Version": 2, "resource": {"url": "http://127.0.0.1/"}, "accepts": options});
    let headers = [(
        "payment-required",
        BASE64_STANDARD.encode(challenge.to_string()),
    )];
    serve(Router::new().fallback(get(async || (StatusCode::PAYMENT_REQUIRED, headers))))
}

#[test]
#[ignore = "needs anvil and litesvm"]
fn a_seller_is_tested_on_the_network_named_or_else_on_each_that_has_a_key() {
    let mut world = World::on_every_rail();
    let url = offering(&["x402", "evm-x402", "solana-x402"].map(|it| option_of(&world, it)));
    let paid_on = |world: &World, flags: &[&str]| -> Vec<String> {
        let json = world
            .test("test", &url, &[&["--only", "X402-06"], flags].concat())
            .exits(1)
            .json();
        let runs = json["runs"]
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![json]);
        let records = runs
            .iter()
            .map(|it| world.read_json(it["record"].as_str().unwrap()));
        let paid = records.filter(|it| !it["payments"].as_array().unwrap().is_empty());
        paid.map(|it| it["run"]["network"].as_str().unwrap().to_owned())
            .collect()
    };

    assert_eq!(paid_on(&world, &[]), [STELLAR, EVM, SOLANA]);
    assert_eq!(paid_on(&world, &["--network", SOLANA]), [SOLANA]);
    world
        .set("STELLAR_PRIVATE_KEY", "")
        .set("SVM_PRIVATE_KEY", "");
    assert_eq!(paid_on(&world, &[]), [EVM]);
}

#[test]
#[ignore = "needs anvil and litesvm"]
fn a_mainnet_option_is_never_paid_whatever_the_rpc_claims_to_be() {
    let world = World::on_every_rail();
    for (fixture, mainnet, claim) in [
        ("evm-x402", "eip155:8453", "0x2105"),
        (
            "solana-x402",
            "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp",
            "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d",
        ),
    ] {
        let mut option = option_of(&world, fixture);
        option["network"] = json!(mainnet);
        let url = offering(&[option]);
        let answer = axum::Json(json!({"jsonrpc": "2.0", "id": 1, "result": claim}));
        let rpc = serve(Router::new().fallback(post(async || answer)));

        for flags in [&["--network", mainnet, "--rpc-url", &rpc][..], &[]] {
            let json = world.test("test", &url, flags).json();
            let record = json["record"].as_str().map(|it| world.read_json(it));
            assert!(
                record.is_none_or(|it| it["payments"] == json!([])),
                "{json:#}"
            );
            let rows = json["results"].as_array().unwrap();
            assert!(
                !rows
                    .iter()
                    .any(|it| it["id"] == "X402-06" && it["status"] == "PASS")
            );
        }
    }
}
