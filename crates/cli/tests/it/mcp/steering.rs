//! What an agent that has been talked into it can do with the arguments: nothing beyond the limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use counterfoil_wire::stellar::Keypair;
use serde_json::json;

use super::CLOSE;
use super::client::Client;
use crate::support::{Desk, serve};

/// A server that only counts its requests.
fn counter() -> (String, impl Fn() -> u32) {
    let count = Arc::new(AtomicU32::new(0));
    let shared = count.clone();
    let routes = axum::Router::new().fallback(async move || {
        shared.fetch_add(1, Ordering::SeqCst);
    });
    (serve(routes), move || count.load(Ordering::SeqCst))
}

#[test]
fn a_refused_call_sends_nothing_and_repeats_no_secret() {
    let ((allowed, allowed_requests), (other, other_requests)) = (counter(), counter());
    let (key, commitment) = (Keypair::random().expose_secret(), "5e".repeat(32));
    let mut desk = Desk::new();
    desk.set("STELLAR_PRIVATE_KEY", &key)
        .set("MPP_PAYER_SECRET", &key[..55])
        .set("CHANNEL_FUNDER_SECRET", &key)
        .set("COMMITMENT_SECRET_HEX", &commitment)
        .set("CHANNEL_CONTRACT_DISPOSABLE", "CDISPOSABLE");
    desk.write(
        ".env",
        format!("WASIT_RPC_URL={allowed}/token-in-the-path\n"),
    );
    let mut client = Client::start(&desk, &["--allow-target", &allowed, "--allow-destructive"]);
    let x402 = "x402_test";
    for (tool, name, value, because) in [
        (x402, "maxTotal", json!(1000), "no argument \"maxTotal\""),
        (x402, "out", json!("../x.json"), "no argument \"out\""),
        (x402, "payerKey", json!(key), "no tool takes one"),
        (
            x402,
            "body",
            json!(format!("a\n{key}")),
            "no tool takes one",
        ),
        (
            x402,
            "headers",
            json!({"A": commitment}),
            "no tool takes one",
        ),
        (x402, "target", json!(other), "--allow-target"),
        (x402, "target", json!(null), "target is required"),
        (
            x402,
            "rpcUrl",
            json!(other),
            "fixed when the server started",
        ),
        (x402, "method", json!("CONNECT"), "method must be one of"),
        (x402, "headers", json!({"HOST": "a"}), "cannot set host"),
        (x402, "headers", json!({"A": "1\r\nB: 2"}), "line break"),
        (x402, "readOnly", json!("yes"), "readOnly: invalid type"),
        (x402, "only", json!(["MPP-01"]), "not a check of the x402"),
        (x402, "body", json!("x".repeat(129 << 10)), "128 KiB"),
        ("mpp_charge_test", "only", json!([]), "MPP_PAYER_SECRET"),
        (
            "mpp_channel_test",
            "destructiveChannel",
            json!("CDISPOSABLE"),
            "no argument",
        ),
        (CLOSE, "only", json!([]), "destructiveChannel is required"),
        (CLOSE, "destructiveChannel", json!("COTHER"), "the only one"),
    ] {
        let mut arguments = json!({"target": allowed});
        arguments[name] = value;
        let text = client.refuses(tool, arguments, because);
        for secret in [&key[..55], &commitment, "token-in-the-path"] {
            assert!(!text.contains(secret), "{text}");
        }
    }
    assert_eq!((allowed_requests(), other_requests()), (0, 0));
    assert!(!desk.path("evidence").exists());

    let result = client.call(x402, json!({"target": allowed, "readOnly": true}));
    assert_eq!(result["rpc"]["origin"], allowed);
    assert!(!result.to_string().contains("token-in-the-path"));
}

#[test]
fn verify_record_reads_only_its_folders_and_does_not_say_what_exists() {
    let desk = Desk::new();
    for folder in ["evidence", "evidence-old", "published"] {
        std::fs::create_dir(desk.path(folder)).unwrap();
        desk.write(&format!("{folder}/a.json"), "{}");
    }
    desk.write("private.json", r#"{"schema": "private text"}"#);
    std::os::unix::fs::symlink("../private.json", desk.path("evidence/link.json")).unwrap();
    let mut client = Client::start(&desk, &["--offline", "--allow-read", "published"]);
    let mut refusal =
        |path: &str| client.refuses("verify_record", json!({"record": path}), "--allow-read");
    let absent = refusal("absent.json");
    for path in [
        "private.json",
        desk.path("private.json").to_str().unwrap(),
        "evidence/../private.json",
        "evidence/link.json",
        "evidence-old/a.json",
        "evidence-old/../evidence/a.json",
        "evidence",
    ] {
        assert_eq!(refusal(path), absent);
    }
    for path in [desk.path("evidence/a.json"), "./published/a.json".into()] {
        let result = client.call("verify_record", json!({"record": path}));
        assert_eq!(result["result"], "inconclusive");
    }
    let flags = ["mcp", "--allow-read", "absent"];
    desk.run(&flags).exits(2).says("--allow-read absent");
}

#[test]
fn a_dotenv_pays_but_does_not_choose_whom_verification_trusts() {
    let world = crate::support::World::new();
    let desk = Desk::new();
    let variables = world.fixtures.env().into_iter();
    let mut dotenv: String = variables
        .map(|(name, it)| format!("{name}={it}\r\n"))
        .collect();
    dotenv += &format!("COUNTERFOIL_RPC_URL={}\r\n", world.sandbox.rpc_url());
    desk.write(".env", format!("\u{feff}{dotenv}"));
    let mut client = Client::start(&desk, &[]);
    let run = client.call(
        "x402_test",
        json!({"target": world.url("x402"), "only": ["X402-06"]}),
    );
    assert_eq!(run["passed"], 1, "{run:#}");
    // With no anchor named, a sandbox's record is put to no RPC at all.
    let verification = client.call("verify_record", json!({"record": run["record"]}));
    assert_eq!(verification["result"], "inconclusive");
    assert_eq!(verification["chain"], "unconfirmed");
}
