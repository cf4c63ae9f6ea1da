//! `counterfoil mcp`: what it offers, and that its tools work.

pub(crate) mod client;
mod steering;

use std::sync::mpsc::channel;

use serde_json::{Value, json};

use self::client::Client;
use crate::support::{Desk, Output, World, repository, serve};

const CLOSE: &str = "mpp_channel_test_with_close";

#[test]
fn tools_say_what_they_spend_and_the_catalogue_is_a_resource() {
    let desk = Desk::new();
    let mut client = Client::start(&desk, &["--max-total", "3.5", "--allow-destructive"]);
    let tools = client.tools();
    assert_eq!(tools.len(), 6);
    for tool in tools {
        let (hints, about) = (&tool["annotations"], tool["description"].as_str().unwrap());
        let spends = tool["name"] != "verify_record";
        assert_eq!(hints["idempotentHint"], !spends);
        assert_eq!(hints["readOnlyHint"], !spends);
        assert_eq!(hints["destructiveHint"], tool["name"] == CLOSE);
        assert_eq!(about.contains("SPENDS") && about.contains("3.5"), spends);
        assert_eq!(tool["outputSchema"]["type"], "object");
    }

    let listed = client.ask("resources/list", json!({}));
    let catalogue = desk.run(&["checks", "--markdown"]).stdout;
    for uri in [
        &listed["result"]["resources"][0]["uri"],
        &json!("wasit://checks"),
    ] {
        let read = client.ask("resources/read", json!({"uri": uri}));
        assert_eq!(read["result"]["contents"][0]["text"], catalogue);
    }
    let other = client.ask("resources/read", json!({"uri": "file:///.env"}));
    assert!(other["error"].is_object(), "{other}");
}

#[test]
fn only_whoever_starts_the_server_can_offer_the_close_tool() {
    let offered = |desk: &Desk| {
        let mut client = Client::start(desk, &[]);
        let listed = client.tools().iter().any(|tool| tool["name"] == CLOSE);
        let called = client.ask("tools/call", json!({"name": CLOSE}));
        assert_eq!(called["error"].is_null(), listed, "{called}");
        listed
    };
    let mut desk = Desk::new();
    assert!(!offered(&desk));
    desk.write(".env", "WASIT_ALLOW_DESTRUCTIVE=1\n");
    assert!(!offered(&desk));
    desk.run(&["mcp"]).exits(0).says("not in .env");
    assert!(!offered(desk.set("WASIT_ALLOW_DESTRUCTIVE", "0")));
    assert!(offered(desk.set("WASIT_ALLOW_DESTRUCTIVE", "1")));
}

#[test]
fn a_missing_mpp_key_is_named_and_x402_runs_without_one() {
    let target = serve(axum::Router::new());
    let desk = Desk::new();
    std::fs::create_dir(desk.path("work")).unwrap();
    let mut client = Client::start(&desk, &["--dir", "work", "--rpc-url", &target]);
    let arguments = json!({"target": target, "network": null, "body": ""});
    client.refuses("mpp_charge_test", arguments.clone(), "MPP_PAYER_SECRET");
    client.refuses(
        "mpp_channel_test",
        arguments.clone(),
        "COMMITMENT_SECRET_HEX",
    );
    let result = client.call("x402_test", arguments);
    assert_eq!(result["narrowed"], json!(["no payer key"]));
    assert_eq!(result["results"][0]["status"], "FAIL");
    assert!(
        desk.path("work")
            .join(result["record"].as_str().unwrap())
            .is_file()
    );
}

#[test]
fn calls_take_turns_under_one_cap_and_no_secret_comes_back() {
    let world = World::new();
    let target = world.url("x402");
    let plan = world.test("test", "x402", &["--only", "X402-06", "--dry-run"]);
    let prices = plan.json()["worstCasePrices"].as_f64().unwrap();
    let cap = (prices / 100.0).to_string();
    let mut client = Client::start(&world, &["--max-total", &cap]);

    let arguments = json!({"target": target, "only": ["X402-06"]});
    let calls = [(); 2].map(|()| client.begin("x402_test", arguments.clone()));
    let mut results = calls.map(|id| (id, client.result(id)));
    results.sort_by_key(|(_, result)| result["errored"].as_u64());
    let [(id, paid), (_, refused)] = results;
    assert_eq!(paid["results"][0]["status"], "PASS", "{paid:#}");
    assert_eq!(paid["rpc"]["source"], "start-up");
    assert_eq!(paid["spend"]["signed"], "0.01");
    let detail = refused["results"][0]["detail"].as_str().unwrap();
    assert!(detail.contains("above the total cap"), "{refused:#}");
    let spend = json!({"signed": "0", "processSigned": "0.01", "processCap": cap});
    assert_eq!(refused["spend"], spend);

    let before = client.received.iter().take_while(|it| it["id"] != id);
    let news = before.map(|it| &it["params"]);
    let news: Vec<_> = news.filter(|it| it["progressToken"] == id).collect();
    assert!(news.is_sorted_by(|a, b| a["progress"].as_f64() < b["progress"].as_f64()));
    assert!(news.iter().any(|it| it["message"] == "paying"), "{news:?}");

    let verified = client.call("verify_record", json!({"record": paid["record"]}));
    assert_eq!(verified["result"], "verified", "{verified:#}");
    assert_eq!(verified["conformant"], false, "one check is not the suite");
    let everything = json!(client.received).to_string();
    for (name, value) in world.fixtures.env() {
        let is_secret = name.contains("SECRET") || name.contains("PRIVATE");
        assert!(!(is_secret && everything.contains(&value)), "{name}");
    }
}

#[test]
fn cancelling_or_hanging_up_ends_a_run_and_keeps_its_record() {
    let (arrived, arrivals) = channel();
    let silent = serve(axum::Router::new().fallback(move || {
        arrived.send(()).unwrap();
        std::future::pending::<()>()
    }));
    let desk = Desk::new();
    let mut client = Client::start(&desk, &[]);
    let stuck = json!({"target": silent, "readOnly": true});
    let id = client.begin("x402_test", stuck.clone());
    arrivals.recv().unwrap();
    client.notify("notifications/cancelled", json!({"requestId": id}));
    let prompt = json!({"target": serve(axum::Router::new()), "readOnly": true});
    assert_eq!(client.call("x402_test", prompt)["failed"], 1);
    assert!(client.received.iter().all(|message| message["id"] != id));

    while arrivals.try_recv().is_ok() {}
    client.begin("x402_test", stuck);
    arrivals.recv().unwrap();
    drop(client.server.stdin.take());
    assert!(client.server.wait().unwrap().success());
    let records = std::fs::read_dir(desk.path("evidence")).unwrap();
    let records = records.map(|it| desk.read_json(it.unwrap().path().to_str().unwrap()));
    // A record has the request only if it was written again after the run began.
    let closed = |it: &Value| it["run"]["incomplete"] == true && it["exchanges"][0].is_object();
    assert_eq!(records.filter(closed).count(), 2);
}

#[test]
#[ignore = "needs node and tests/interop/node_modules"]
fn the_official_sdk_drives_every_tool() {
    let world = World::new();
    let script = repository().join("tests/interop/mcp/drive.mjs");
    let setting = json!({
        "command": env!("CARGO_BIN_EXE_counterfoil"),
        "x402": world.url("x402"),
        "facilitator": world.url("facilitator"),
        "charge": world.url("mpp-charge"),
        "channel": world.url("mpp-channel"),
        "contract": world.fixtures.channel("mpp-channel"),
    });
    let mut node = world.program("node");
    let output = Output::of(node.arg(script).arg(setting.to_string()));
    assert_eq!(output.exits(0).says("the channel is closed").stderr, "");
}
