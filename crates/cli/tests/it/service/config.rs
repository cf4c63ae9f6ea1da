//! The config as people write it.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, Method, Uri};
use serde_json::json;

use super::run;
use crate::support::{Desk, World, closed_port, serve};

/// A server that keeps a line for each request.
fn listener() -> (String, Arc<Mutex<Vec<String>>>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let keep = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
        let key = headers.get("x-key").map_or("-", |it| it.to_str().unwrap());
        log.lock()
            .unwrap()
            .push(format!("{method} {uri} {key} {body}"));
    };
    (serve(Router::new().fallback(keep)), seen)
}

#[test]
fn an_error_names_the_line_and_what_was_meant() {
    let mut desk = Desk::new();
    let key = counterfoil_wire::stellar::Keypair::random().expose_secret();
    desk.set("STELLAR_PRIVATE_KEY", &key);
    desk.run(&["run"]).exits(2).says("counterfoil init");
    for (line, message) in [
        (
            "metod = 'GET'",
            "line 5: there is no key `metod` here; did you mean `method`?",
        ),
        ("payTo = 'G'", "did you mean `pay_to`?"),
        (
            "start = 'npm start'",
            "line 5: `start` is not a key of an endpoint; move it above",
        ),
        (
            "suite = 'mpp_charge'",
            "line 5: there is no suite `mpp_charge` here; did you mean `mpp-charge`?",
        ),
        (
            "known = { X402-7 = 'a' }",
            "line 5: `known` of endpoint a: `X402-7` is not a check",
        ),
        (
            "headers = { A = '${UNSET}' }",
            "line 5: `headers` of endpoint a: the variable UNSET is not set",
        ),
        (
            "headers = { A = '${STELLAR_PRIVATE_KEY}' }",
            "holds a payer's key",
        ),
        (&format!("asset = '{key}'"), "line 5: this is a secret key"),
        (
            "timeout = 'hunter2'",
            "line 5: invalid type: a string, expected",
        ),
        (
            "body = 'a'",
            "line 2: endpoint a: a GET request cannot have a body; set `method`",
        ),
        (
            "reject = {}",
            "line 5: `reject` of endpoint a: it must differ",
        ),
        ("price = 5", "only for the suite facilitator"),
        (
            "[[endpoint]]\nname = 'A'",
            "line 6: two endpoints are named `A`",
        ),
        ("[[endpoint]]\nname = '../b'", "line 6: `name` names a file"),
        ("method = GET", "line 5: "),
    ] {
        desk.write(
            "counterfoil.toml",
            format!(
                "base_url = '{}'\n[[endpoint]]\nname = 'a'\npath = '/a'\n{line}\n",
                closed_port()
            ),
        );
        let refused = desk.run(&["run", "--dry-run"]).exits(2).says(message);
        assert!(!refused.stderr.contains(&key) && !refused.stderr.contains("hunter2"));
    }
}

#[test]
fn environments_variables_and_bodies_reach_the_service_however_the_file_was_saved() {
    let (desk, (url, seen)) = (Desk::new(), listener());
    desk.write(".env", format!("STAGING={url}/v1/\nKEY='se\"cret'\n"));
    desk.write("body.json", "\u{feff}{\"b\": 1}");
    let config = r#"start = "exit 1"
base_url = "${NEVER_SET}"
headers = { X-Key = "${KEY}" }
concurrency = 1
[env.staging]
base_url = "${STAGING}"
[[endpoint]]
name = "a"
path = "/a?q=1"
method = "post"
body = { key = "${KEY}", plain = "$${KEY}" }
[[endpoint]]
name = "b"
path = "b"
method = "PUT"
headers = { x-key = "own" }
body_file = "body.json"
"#;
    let utf16: Vec<_> = format!("\u{feff}{config}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        config.into(),
        format!("\u{feff}{}", config.replace('\n', "\r\n")).into_bytes(),
        utf16,
    ] {
        desk.write("counterfoil.toml", saved);
        desk.run(&["run", "--dry-run", "--env", "staging"])
            .exits(2)
            .says("would not be paid");
        let sent = std::mem::take(&mut *seen.lock().unwrap());
        assert_eq!(
            sent,
            [
                r#"POST /v1/a?q=1 se"cret {"key":"se\"cret","plain":"${KEY}"}"#,
                r#"PUT /v1/b own {"b": 1}"#
            ]
        );
    }
    desk.run(&["run", "--env", "stagin"])
        .exits(2)
        .says("did you mean `staging`?");
    desk.run(&["run", "--env", "staging", "--endpoint", "z"])
        .exits(2)
        .says("the choices are a, b");
}

#[test]
fn wasits_config_works_unchanged() {
    let (mut world, (elsewhere, seen)) = (World::new(), listener());
    world.set("WASIT_HEADER_X_KEY", "hunter2");
    let target = url::Url::parse(&world.url("x402")).unwrap();
    let mut config = json!({
        "$schema": "./schema.json", "version": 1, "defaultEnvironment": "local",
        "environments": {
            "local": {"baseUrl": target.origin().ascii_serialization(), "network": "stellar:testnet", "operatedByMe": true, "maxRunUsd": 1},
            "theirs": {"baseUrl": elsewhere}},
        "endpoints": [{"name": "index", "protocol": "x402", "path": target.path(), "method": "POST", "body": {"a": "${B}"}, "reject": {"headers": {"X-Reject": "1"}, "note": "refused"}}]});
    world.write("wasit.config.json", format!("{config:#}"));
    let result = run(&world, &["--out", "o"]).exits(0).json();
    let rows = result["endpoints"][0]["results"].as_array().unwrap();
    assert_eq!(
        rows.iter().find(|it| it["id"] == "X402-11").unwrap()["status"],
        "PASS"
    );
    assert!(
        world.read("o/index.html").contains("_index.html")
            && !world.read("o/index.json").contains("hunter2")
    );
    run(&world, &["--env", "theirs"])
        .exits(2)
        .says("operatedByMe");
    run(&world, &["--env", "theirs", "--read-only"]).exits(1);
    assert!(seen.lock().unwrap()[0].ends_with(r#"hunter2 {"a":"${B}"}"#));
    config["endpoints"][0]["protocl"] = "x402".into();
    world.write("wasit.config.json", format!("{config:#}"));
    run(&world, &[])
        .exits(2)
        .says("wasit.config.json, line ")
        .says("did you mean `protocol`?");
}
