//! Finding routes, and writing them down.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use axum::response::IntoResponse;
use counterfoil_wire::x402::encode_header;
use serde_json::json;

use super::run;
use crate::support::{Desk, World, closed_port, serve};

#[test]
fn each_protocol_is_found_and_a_file_is_only_added_to() {
    let world = World::new();
    world.write(".gitignore", "target");
    let init = |fixture| {
        world
            .run(&["init", "--json", "--url", &world.url(fixture)])
            .exits(0)
            .json()["added"]
            .clone()
    };
    let x402 = init("x402");
    assert_eq!(
        (&x402[0]["suite"], &x402[0]["asset"]),
        (&json!("x402"), &json!(world.sandbox.usdc()))
    );
    let edited = world.read("counterfoil.toml").replace('\n', "\r\n") + "# mine, with no line end";
    world.write("counterfoil.toml", &edited);
    assert_eq!(init("x402"), json!([]));
    assert!(
        init("mpp-charge")[0]["payTo"]
            .as_str()
            .unwrap()
            .starts_with('G')
    );
    assert_eq!(init("mpp-channel")[0]["suite"], "mpp-channel");
    let config = world.read("counterfoil.toml");
    assert!(
        config.starts_with(&edited)
            && config.contains(&world.fixtures.channel("mpp-channel").unwrap())
    );
    assert_eq!(world.read(".gitignore"), "target\n.env\n");
    assert_eq!(
        run(&world, &["--dry-run"]).exits(0).json()["endpoints"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn only_routes_that_are_safe_or_marked_are_asked_and_their_words_stay_text() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let url = serve(Router::new().fallback(async move |method: Method, uri: Uri| {
        log.lock().unwrap().push(format!("{method} {uri}"));
        let offer = json!({"scheme": "exact", "network": "stellar:testnet", "amount": "1\nstart = 'x'", "asset": "a", "payTo": "\"\nstart = 'x'"});
        let challenge = json!({"x402Version": 2, "accepts": [offer], "extensions": {"bazaar": {"info": {"input": {"body": {"q": "${HOME}", "n": null}}}}}});
        match (method.as_str(), uri.path()) {
            (_, "/.well-known/x402") => axum::Json(json!({"resources": ["https://shop.example/paid", "/forgotten"]})).into_response(),
            ("POST", "/paid") => (StatusCode::PAYMENT_REQUIRED, [("payment-required", encode_header(&challenge))]).into_response(),
            (_, "/forgotten" | "/free") => StatusCode::OK.into_response(),
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }));
    let desk = Desk::new();
    desk.run(&["init", "--url", &url])
        .exits(0)
        .says("paid: POST /paid")
        .says("Remove it if it is meant to be free")
        .says("not pinned");
    let config = desk.read("counterfoil.toml");
    assert!(
        config.contains("$${HOME}") && !config.contains("start = 'x'"),
        "{config}"
    );

    desk.write(
        "api.yaml",
        "paths:\n  /paid: {post: {}}\n  /free: {get: {}, delete: {}}\n",
    );
    let openapi = [
        "init",
        "--openapi",
        "api.yaml",
        "--url",
        &url,
        "--config",
        "b.toml",
    ];
    desk.run(&openapi)
        .exits(2)
        .says("2 routes that could change data were not asked");
    assert!(!desk.path("b.toml").exists());
    desk.run(&[&openapi[..], &["--yes"]].concat())
        .exits(0)
        .says("Added 1 to");
    assert!(
        !seen
            .lock()
            .unwrap()
            .iter()
            .any(|it| it.starts_with("DELETE"))
    );

    desk.run(&["init", "--url", closed_port()])
        .exits(2)
        .says("does not answer");
    desk.write("b.toml", "nonsense");
    desk.run(&openapi).exits(2).says("b.toml, line 1");
    assert_eq!(desk.read("b.toml"), "nonsense");
    assert!(desk.run(&["init", "--schema"]).exits(0).json()["properties"]["base_url"].is_object());
}
