//! What `findings` counts, leaves out and names.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{holds, publish, signed_run};
use crate::support::{World, serve};

const FINDINGS: [&str; 5] = ["findings", "runs", "--out", "out", "--json"];

/// Every piece of a JSON value that looks like a host, port, address, hash, id or time.
fn identifiers(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|it| identifiers(it, found)),
        Value::Object(fields) => fields.values().for_each(|it| identifiers(it, found)),
        Value::String(text) => {
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !".:-".contains(c));
            let has_digits = |word: &&str| word.bytes().filter(u8::is_ascii_digit).count() > 5;
            // The start of each, so that a shortened hash or a bare date is caught too.
            let starts = words.filter(has_digits).map(|word| format!("{word:.10}"));
            found.extend(starts.filter(|start| start.len() > 7));
        }
        _ => {}
    }
}

#[test]
fn no_output_holds_any_identifier_of_an_unnamed_service() {
    let world = World::new();
    let flags = ["--only", "X402-06,X402-09", "--authorized-by", "Zanzibar"];
    signed_run(&world, "x402-any-amount", "runs/quokka.json", &flags);
    let retry = ["retry", "proof", "--out", "runs/client.json"];
    let rpc = ["--rpc-url", world.sandbox.rpc_url()];
    world.run(&[&retry[..], &rpc].concat()).exits(0);
    world.attest("runs/client.json");

    let url = world.url("x402-any-amount");
    let port = &format!(":{}", url.split([':', '/']).nth(4).unwrap());
    let words = [
        "127.0.0.1",
        port,
        "any-amount",
        "quokka",
        "Zanzibar",
        "built-in",
    ];
    let mut secrets = BTreeSet::from(words.map(str::to_owned));
    for record in ["runs/quokka.json", "runs/client.json"] {
        let content = world.read_json(record);
        identifiers(
            &json!([content["run"], content["settlements"]]),
            &mut secrets,
        );
        identifiers(
            &json!([content["exchanges"], content["payments"]]),
            &mut secrets,
        );
        // The digest and the signer's fingerprint.
        let verified = world.verify_live(record).exits(0).json();
        let signer = verified["signer"].as_str().unwrap().rsplit(':').next();
        identifiers(&json!([verified["digest"], signer]), &mut secrets);
    }
    assert!(secrets.len() > 50, "{secrets:?}");

    let leaks = |flags: &[&str]| {
        let json = publish(&world, &[&FINDINGS[..], flags].concat()).exits(0);
        assert_eq!(json.json()["counted"], 2);
        let text = publish(&world, &[&FINDINGS[..4], flags].concat()).exits(0);
        let mut all = format!("{json:?}{text:?}");
        for file in std::fs::read_dir(world.path("out")).unwrap() {
            all += &std::fs::read_to_string(file.unwrap().path()).unwrap();
        }
        holds(&all, &["X402-09", "RETRY-01"]);
        let leaked = secrets.iter().filter(|secret| all.contains(*secret));
        leaked.cloned().collect::<Vec<_>>()
    };
    assert_eq!(leaks(&[]), [""; 0]);

    // The search does find them once they may be shown.
    let named = json!({"services": [{"name": "T", "target": url, "permission": "Ana"}]});
    world.write("named.json", named.to_string());
    assert!(leaks(&["--disclosure", "named.json"]).len() >= 4);
}

#[test]
fn a_service_counts_once_and_what_is_left_out_has_its_reason() {
    let world = World::new();
    let free = ["--only", "X402-01"];
    for (fixture, record) in [
        ("x402-answers-401", "runs/1.json"),
        ("x402-answers-401", "runs/2.json"),
        ("x402", "runs/3.json"),
        ("x402", "runs/edited.json"),
        ("x402", "runs/stranger.json"),
    ] {
        signed_run(&world, fixture, record, &free);
    }
    let edited = world.read("runs/edited.json").replace("/resource", "/");
    world.write("runs/edited.json", edited);
    world.run(&["keygen", "--out", "stranger"]).exits(0);
    let key = ["--force", "--key", "stranger.key"];
    let resign = [&["attest", "runs/stranger.json"][..], &key].concat();
    world.run(&resign).exits(0);
    world.write("runs/unsigned.json", world.read("runs/1.json"));
    world.write("runs/copy.json", world.read("runs/1.json"));
    world.attest("runs/copy.json");
    world.write("runs/package.json", "{}");
    world.write("runs/cut.json", &world.read("runs/1.json")[..100]);

    let findings = publish(&world, &FINDINGS).exits(0).json();
    assert_eq!(findings, world.read_json("out/findings.json"));
    assert_eq!(findings["counted"], 3);
    let reasons = [
        "unreadable",
        "refuted",
        "unsigned",
        "unknown-signer",
        "duplicate",
    ];
    let left_out = reasons.map(|reason| json!({"reason": reason, "records": 1}));
    assert_eq!(findings["leftOut"], json!(left_out));
    let chain = &findings["chains"][0];
    let services = json!({"tested": 2, "conformant": 0, "failing": 1, "partlyTested": 1,
        "conformantTo": []});
    assert_eq!(chain["services"], services);
    let defect = json!({"check": "X402-01", "name": "402 Response Status",
        "judged": 2, "failing": 1, "warned": 0});
    assert_eq!(chain["defects"], json!([defect]));

    let trusting_nobody = world.run(&[&FINDINGS[..], &["--offline"]].concat());
    trusting_nobody.exits(2).says("--key");
}

#[test]
fn a_named_service_shows_its_history_and_chains_stay_apart() {
    let mut world = World::new();
    let fixed = Arc::new(AtomicBool::new(false));
    let is_fixed = fixed.clone();
    let seller = serve(Router::new().fallback(
        async move || match is_fixed.load(Ordering::SeqCst) {
            true => StatusCode::PAYMENT_REQUIRED,
            false => StatusCode::UNAUTHORIZED,
        },
    ));
    let free = ["--read-only", "--only", "X402-01"];
    signed_run(&world, &seller, "runs/sandbox.json", &free);
    // With no RPC named, a read-only run asks none, and is filed under the network it names.
    world
        .set("WASIT_RPC_URL", "")
        .set("COUNTERFOIL_RPC_URL", "");
    signed_run(&world, &seller, "runs/z-before.json", &free);
    fixed.store(true, Ordering::SeqCst);
    signed_run(&world, &seller, "runs/a-after.json", &free);

    let entry = |name, target| json!({"name": name, "target": target, "permission": "Ana"});
    let services = [entry("Tides", &*seller), entry("Slip", "tides.example/v1")];
    world.write("runs/named.json", json!({"services": services}).to_string());
    let flags = [&FINDINGS[..], &["--disclosure", "runs/named.json"]].concat();
    let findings = publish(&world, &flags).exits(0);
    let findings = findings
        .says("example/v1, so it is not named; a service's URL")
        .json();
    assert_eq!(findings["leftOut"], json!([]));

    let [testnet, sandbox] = [0, 1].map(|place| &findings["chains"][place]);
    assert_eq!(
        [&testnet["chain"], &sandbox["chain"]],
        ["testnet", "sandbox"]
    );
    let named = &testnet["named"][0];
    let outcomes = [0, 1].map(|run| &named["history"][run]["outcome"]);
    assert_eq!(outcomes, ["non-conformant", "conformant"]);
    assert!(named["defects"][0]["secondsToFix"].is_u64(), "{named}");
    assert_eq!(sandbox["named"][0]["standing"], "failing");
    let page = world.read("out/findings.md");
    holds(&page, &["Tides: partly tested", "not fixed yet"]);
}
