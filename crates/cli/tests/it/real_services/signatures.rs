//! A claim that the seller has signed itself has the basis `seller`.

use serde_json::Value;

use super::shop::Shop;
use crate::support::{Output, World};

const ONLY: [&str; 2] = ["--only", "X402-06,X402-36,X402-37,X402-38"];

fn signed_by_seller(world: &World, run: &Output, flags: &[&str]) -> Vec<String> {
    let json = run.json();
    let args = [
        "verify",
        json["record"].as_str().unwrap(),
        "--json",
        "--rpc-url",
        world.sandbox.rpc_url(),
    ];
    let claims = world.run(&[&args, flags].concat()).exits(0).json()["claims"].take();
    let is_sellers = |it: &&Value| it["basis"] == "seller" && it["confirmed"] == true;
    let claims = claims.as_array().unwrap().iter().filter(is_sellers);
    claims
        .map(|it| it["check"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn only_a_signature_of_the_payee_on_this_purchase_counts() {
    let world = World::new();
    for (fixture, backed) in [
        (
            "x402-with-extensions",
            &["X402-06", "X402-37", "X402-38"][..],
        ),
        ("x402-signs-with-other-key", &[]),
        ("x402-signs-other-payer", &["X402-37"]),
        ("x402-signs-other-terms", &["X402-06", "X402-38"]),
    ] {
        let run = world.test("test", fixture, &ONLY);
        assert_eq!(signed_by_seller(&world, &run, &[]), backed, "{fixture}");
    }
    world
        .run(&[
            "verify",
            "evidence",
            "--offline",
            "--seller-key",
            "did:web:shop.example",
        ])
        .exits(2)
        .says("--seller-key: not a seller's key");
}

#[test]
#[ignore = "needs node and @x402/extensions"]
fn the_official_extension_is_read_in_each_of_its_formats() {
    let world = World::new();
    for format in ["EdDSA", "ES256", "eip712"] {
        let shop = Shop::start(&world, &["express", "--signs", format]);
        let url = format!("{}/signed", shop.app.url);
        let run = world.test("test", &url, &ONLY).exits(0);
        assert_eq!(run.json()["passed"], 4, "{}", run.stdout);
        assert_eq!(signed_by_seller(&world, &run, &[]), [""; 0]);
        let key = world.read("seller.key-id");
        assert_eq!(
            signed_by_seller(&world, &run, &["--seller-key", &key]),
            // Its receipts name no transaction, so they cannot back X402-06.
            ["X402-37", "X402-38"]
        );

        // Here the signed text holds the query, so it is withheld, and the run vouches for it.
        let run = world
            .test("test", &format!("{url}?key=Zq7Secret"), &ONLY)
            .exits(0);
        assert_eq!(run.json()["passed"], 4, "{}", run.stdout);
        assert_eq!(
            signed_by_seller(&world, &run, &["--seller-key", &key]),
            [""; 0]
        );
    }
}
