//! Ten routes on the official SDK's Express middleware and facilitator.

use serde_json::Value;

use super::{changes, free_port, run, sweep};
use crate::official_x402::facilitator;
use crate::support::{World, repository};

#[test]
#[ignore = "needs node and @x402/stellar"]
fn ten_routes_go_from_init_to_a_signed_site_and_the_gate_holds() {
    let mut world = World::new();
    let (facilitator, port) = (facilitator(&world, &[]), free_port());
    let seller = world
        .run(&["wallet", "create", "--role", "seller", "--fund", "--json"])
        .exits(0)
        .json();
    let pay_to = seller["env"]["PAY_TO"].as_str().unwrap();
    world
        .set("STELLAR_PRIVATE_KEY", "")
        .set("PORT", port)
        .set("FACILITATOR_URL", &facilitator.url)
        .set("PAY_TO", pay_to)
        // A payment then lives for 6 ledgers, fewer than the other routes' settlements close.
        .set("MAX_TIMEOUT_SECONDS", 60)
        .set("REPLAYABLE", "/news");
    let script = repository().join("tests/interop/x402/service.mjs");
    let (url, start) = (
        format!("http://127.0.0.1:{port}"),
        format!("node '{}'", script.display()),
    );

    world
        .run(&["init", "--url", &url, "--start", &start, "--setup-keys"])
        .exits(0)
        .says("Added 10 to");
    let first = run(&world, &["--out", "site", "--seal"]).exits(1).json();

    let endpoints = first["endpoints"].as_array().unwrap();
    let failing: Vec<_> = endpoints
        .iter()
        .filter(|it| it["outcome"] != "conformant")
        .map(|it| &it["name"])
        .collect();
    assert_eq!(
        (endpoints.len(), failing),
        (10, vec![&"news".into()]),
        "{:#?}",
        troubles(&first)
    );
    assert_eq!(first["notes"], serde_json::json!([]));
    assert!(
        world
            .read("site/badge.svg")
            .contains("10 endpoints: 9 conformant to catalogue 2, 1 not conformant")
    );
    assert!(
        world
            .read("site/index.html")
            .contains(r#"<a href="translate.html">"#)
    );
    assert_eq!(
        world.read("site/junit.xml").matches("<testsuite ").count(),
        10
    );
    let mut payers = std::collections::BTreeSet::new();
    for record in endpoints.iter().map(|it| it["record"].as_str().unwrap()) {
        assert_eq!(
            world.verify_offline(record).exits(0).json()["result"],
            "verified"
        );
        payers.insert(world.read_json(record)["run"]["accounts"][0]["address"].to_string());
    }
    assert_eq!((payers.len(), sweep(&world)), (10, 0));

    let news = endpoints.iter().find(|it| it["name"] == "news").unwrap();
    let failed = news["results"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["status"] == "FAIL");
    let known: Vec<_> = failed
        .map(|it| format!("{} = \"next week\"", it["id"]))
        .collect();
    let config = world
        .read("counterfoil.toml")
        .replace(
            "name = \"news\"",
            &format!("name = \"news\"\nknown = {{ {} }}", known.join(", ")),
        )
        .replace(
            "name = \"items-7\"",
            "name = \"items-7\"\nreject = { path = \"/items/0\" }",
        );
    world.write("counterfoil.toml", config);
    let few = ["--endpoint", "items-7,news,translate"];
    let second = run(&world, &few).exits(0).json();
    assert_eq!(second["outcome"], "non-conformant");
    let rejected = second["endpoints"][0]["results"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["id"] == "X402-11");
    assert_eq!(rejected.unwrap()["status"], "PASS");

    world.set("UNGUARDED", "/translate");
    let third = run(&world, &[&few[..], &["--baseline", "site"]].concat()).exits(1);
    assert!(changes(&third).contains(&"new-failure translate X402-01".to_owned()));
    assert!(
        third.json()["gate"]["reasons"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it.as_str().unwrap().starts_with("translate"))
    );
}

/// Each check of a run that failed or has no verdict, and why.
fn troubles(run: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for endpoint in run["endpoints"].as_array().unwrap() {
        for row in endpoint["results"].as_array().unwrap() {
            if row["status"] == "FAIL" || row["status"] == "ERROR" {
                lines.push(format!(
                    "{} {} {}",
                    endpoint["name"], row["id"], row["detail"]
                ));
            }
        }
    }
    lines
}
