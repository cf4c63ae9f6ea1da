//! The other commands, given a folder of records or a config.

use serde_json::json;

use super::{QUICK, configure, run};
use crate::mcp::client::Client;
use crate::support::{World, closed_port};

#[test]
fn a_folder_is_signed_sealed_verified_and_reported_whatever_else_it_holds() {
    let mut world = World::new();
    let validator = world.sandbox.validator().to_owned();
    world.set("COUNTERFOIL_TRUST_VALIDATOR", validator);
    configure(&world, "", &[("a", "x402", QUICK), ("b", "x402", QUICK)]);
    run(&world, &["--out", "o"]).exits(0);
    world.write("o/package.json", r#"{"name": "shop"}"#);
    world.write("o/findings.json", r#"{"records": 2}"#);
    assert_eq!(world.attest("o").stdout.matches("Signed").count(), 2);
    let sealed = world.run(&[
        "seal",
        "o/a.json",
        "o/b.json",
        "--json",
        "--wait",
        "--archive",
        world.sandbox.archive_url(),
    ]);
    assert_eq!(sealed.exits(0).stdout.lines().count(), 2);
    let check =
        |words: &[&str]| world.run(&[words, &["--offline", "--key", "signer.pub"]].concat());
    check(&["verify", "o"])
        .exits(0)
        .says("passed over 2 JSON files")
        .says("2 verified");
    check(&["verify", "o/package.json"]).exits(2);
    check(&["report", "o", "--out", "all.xml"]).exits(0);
    assert!(
        world
            .read("all.xml")
            .contains(r#"classname="counterfoil.x402.b""#)
    );
    check(&["report", "o", "--site", "--out", "site"]).exits(0);
    assert!(
        world
            .read("site/badge.svg")
            .contains("2 endpoints: partly tested")
    );
    world.write("o/damaged.json", &world.read("o/a.json")[..500]);
    check(&["verify", "o"]).exits(2).says("damaged.json");
    world
        .run(&["attest", "o", "--key", "signer.key"])
        .exits(2)
        .says("damaged.json")
        .says("o/b.json");
}

#[test]
fn a_body_comes_from_a_file_and_the_refused_request_may_be_another_url() {
    let world = World::new();
    world.write("body.json", r#"{"city": "Oslo"}"#);
    let flags = [
        "--method",
        "POST",
        "--body-file",
        "body.json",
        "--public",
        "body",
        "--reject-url",
        "?id=0",
        "--reject-header",
        "X-Reject: 1",
        "--only",
        "X402-11",
        "--out",
        "r.json",
    ];
    world
        .test("test", "x402", &flags)
        .exits(0)
        .judges("X402-11", "PASS", "");
    assert!(world.read("r.json").contains("Oslo") && world.read("r.json").contains("?id="));
    world
        .test("test", "x402", &["--reject-url", closed_port()])
        .exits(2)
        .says("origin");
}

#[test]
fn an_agent_runs_the_configured_service_and_nothing_else() {
    let world = World::new();
    configure(&world, "", &[("a", "x402", QUICK), ("b", "x402", QUICK)]);
    let mut client = Client::start(&world, &["--config", "counterfoil.toml"]);
    world.write("counterfoil.toml", "start = 'touch ran'");
    let plan = client.call("service_run", json!({"dryRun": true}));
    assert_eq!(
        (
            &plan["dryRun"]["endpoints"][1]["name"],
            &plan["spend"]["signed"]
        ),
        (&json!("b"), &json!("0"))
    );
    let first = client.call("service_run", json!({}));
    assert_eq!(
        (&first["gate"]["passed"], &first["spend"]["signed"]),
        (&json!(true), &json!("0.02")),
        "{first:#}"
    );
    let baseline = first["site"]
        .as_str()
        .unwrap()
        .trim_end_matches("/index.html");
    let second = client.call(
        "service_run",
        json!({"endpoints": ["a"], "readOnly": true, "baseline": baseline}),
    );
    assert_eq!(second["gate"]["passed"], true, "{second:#}");
    assert!(!world.path("ran").exists());
    client.refuses(
        "service_run",
        json!({"baseline": "."}),
        "baseline is not a folder under evidence/",
    );
    client.refuses(
        "x402_test",
        json!({"target": closed_port()}),
        "not among them",
    );

    let mut call = json!({"target": world.url("x402"), "method": "POST", "jsonBody": {"a": 1}, "rejectHeaders": {"X-Reject": "1"}, "only": ["X402-11"]});
    assert_eq!(
        client.call("x402_test", call.clone())["results"][0]["status"],
        "PASS"
    );
    call["dryRun"] = true.into();
    let dry = client.call("x402_test", call);
    assert_eq!(
        (&dry["dryRun"]["price"], dry.get("record")),
        (&json!("100000"), None)
    );
}
