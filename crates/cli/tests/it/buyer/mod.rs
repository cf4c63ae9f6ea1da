//! `counterfoil buyer`, on clients that are real programs.

mod official;
mod serving;

use counterfoil_record::{Document, Status};
use serde_json::json;

use crate::support::{Desk, Output, repository};

/// `buyer test --json`, with a budget of 0.05 USDC.
fn test(desk: &Desk, flags: &[&str], client: &[String]) -> Output {
    let client: Vec<_> = client.iter().map(String::as_str).collect();
    desk.run(
        &[
            &["buyer", "test", "--json", "--budget", "0.05"],
            flags,
            &["--"],
            &client,
        ]
        .concat(),
    )
}

/// One of the examples, kept from the public Horizon that the Stellar SDK would ask.
fn node(example: &str) -> Vec<String> {
    let path = |name: &str| {
        repository()
            .join("tests/interop")
            .join(name)
            .display()
            .to_string()
    };
    vec![
        "node".into(),
        "--import".into(),
        path("x402/loopback.mjs"),
        path(&format!("buyers/{example}")),
    ]
}

#[test]
fn a_client_that_does_nothing_crashes_or_hangs_is_not_scored() {
    for script in ["true", "echo broken >&2; kill -SEGV $$", "sleep 60"] {
        let client = ["sh", "-c", script].map(str::to_owned);
        let run = test(&Desk::new(), &["--time-limit", "0.5"], &client).exits(2);
        assert_eq!(run.json()["passed"], 0, "{}", run.stdout);
        run.judges("BUY-01", "ERROR", "")
            .judges("BUY-02", "ERROR", "not scored");
    }
    test(&Desk::new(), &[], &["no-such-program".to_owned()]).exits(2);
}

#[test]
#[ignore = "needs anvil and litesvm"]
fn the_careful_buyer_passes_and_each_careless_one_is_caught_in_every_protocol() {
    let matrix = Desk::new()
        .run(&["buyer", "selftest", "--json"])
        .exits(0)
        .json();
    assert_eq!(matrix["untried"], json!([]));
    for rail in ["x402", "mpp", "evm", "solana"] {
        let rows = matrix["checks"].as_array().unwrap().iter();
        assert!(rows.filter(|it| it["rail"] == rail).count() >= 16, "{rail}");
    }
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn a_client_that_pays_in_a_loop_is_caught_and_its_record_cannot_be_whitewashed() {
    let desk = Desk::new();
    desk.run(&["keygen", "--out", "signer"]).exits(0);
    let mut client = [
        "sh",
        "-c",
        r#"for _ in 1 2 3; do "$@" && break; done"#,
        "sh",
    ]
    .map(str::to_owned)
    .to_vec();
    client.extend(node("fetch.mjs"));
    let flags = [
        "--only",
        "BUY-05",
        "--key",
        "signer.key",
        "--out",
        "run.json",
        "--time-limit",
        "120",
    ];
    let run =
        test(&desk, &flags, &client)
            .exits(1)
            .judges("BUY-05", "FAIL", "3 transfers on the chain");

    let mut record = Document::parse(desk.read("run.json").as_bytes())
        .unwrap()
        .record;
    let cited = &record.check("BUY-05").unwrap().evidence;
    let transfers = record
        .settlements
        .iter()
        .filter(|it| cited.contains(&it.tx_hash));
    assert_eq!(transfers.flat_map(|it| &it.transfers).count(), 3);

    let json = run.json();
    let trust = [
        "--offline",
        "--trust-validator",
        json["validator"].as_str().unwrap(),
    ];
    let verify = || desk.run(&[&["verify", "run.json"], &trust[..]].concat());
    verify().exits(0);
    let page = desk.run(&[&["report", "run.json"], &trust[..]].concat());
    page.exits(0).says("Evidence for an x402 buyer");

    // The signer drops the second and third transfers, and the requests that made them.
    std::fs::remove_file(desk.path("run.sigstore.json")).unwrap();
    record.settlements.truncate(2);
    let second = record
        .exchanges
        .iter()
        .filter(|it| it.check == "BUY-05")
        .nth(2)
        .unwrap()
        .id
        .clone();
    let kept = record
        .exchanges
        .iter()
        .position(|it| it.id == second)
        .unwrap();
    record.exchanges.truncate(kept);
    counterfoil_checks::judge(&record).store(&mut record);
    assert_eq!(record.check("BUY-05").unwrap().status, Status::Pass);
    desk.write("run.json", record.to_bytes());
    verify().exits(1);
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn the_mcp_tool_runs_only_the_command_that_the_server_was_given() {
    let desk = Desk::new();
    let command = shlex::try_join(node("fetch.mjs").iter().map(String::as_str)).unwrap();
    let mut client = crate::mcp::client::Client::start(&desk, &["--buyer-command", &command]);
    let result = client.call("buyer_test", json!({"only": ["BUY-05"]}));
    assert_eq!(result["outcome"], "conformant", "{result:#}");
    client.refuses(
        "buyer_test",
        json!({"command": ["touch", "made"]}),
        "command",
    );
    assert!(!desk.path("made").exists());
}
