//! Other people's programs: hostile-facilitator as a second opinion, and the official x402 SDK.

use serde_json::Value;

use super::column;
use crate::support::{Desk, Output, repository};

fn script(name: &str) -> String {
    let path = repository().join("tests/interop/retry").join(name);
    path.to_string_lossy().into_owned()
}

/// Runs one Python client through both tools, and compares what they make of it.
///
/// The client has a real timeout, so a stall of over a second changes what it does under either
/// tool. A fault of ours would show every time; only a stall goes away on another round.
fn agree_on(kind: &str, verdicts: &str) {
    let client = script("client.py");
    let args = ["test", "--client-timeout", "0.3", "--json", "result.json"];
    let args = [&args[..], &["--", "python3", &client, kind]].concat();
    let mut desk = Desk::new();
    desk.set("EXTRA_PATIENCE", "0.95");
    let settled_run = |run: &dyn Fn() -> Output| {
        let mut last = (0, Value::Null);
        for _ in 0..5 {
            last = (run().code, desk.read_json("result.json"));
            std::fs::remove_file(desk.path("result.json")).unwrap();
            if column(&last.1["results"], "verdict") == verdicts {
                return last;
            }
        }
        panic!("expected {verdicts}, not {last:#?}");
    };
    let (our_code, ours) = settled_run(&|| desk.run(&[&["retry"], &args[..]].concat()));
    let peer = || Output::of(desk.program("hostile-facilitator").args(&args));
    let (their_code, theirs) = settled_run(&peer);

    assert_eq!(theirs["version"], "0.2.2");
    assert_eq!(our_code, their_code);
    for field in ["mode", "verdict", "exercised", "unidentified"] {
        let column = |result: &Value| column(&result["results"], field);
        assert_eq!(column(&ours), column(&theirs), "{field}");
    }
    for pointer in ["", "/results/0"] {
        let fields = |result: &Value| {
            result
                .pointer(pointer)
                .unwrap()
                .as_object()
                .unwrap()
                .clone()
        };
        assert!(
            fields(&theirs)
                .keys()
                .all(|it| fields(&ours).contains_key(it))
        );
    }
    for field in ["schema", "target", "battery", "harness"] {
        assert_eq!(ours[field], theirs[field]);
    }
    for (field, value) in theirs["summary"].as_object().unwrap() {
        assert_eq!(ours["summary"][field], *value, "{field}");
    }
}

#[test]
#[ignore = "needs hostile-facilitator"]
fn both_tools_agree_on_a_safe_client() {
    agree_on("safe", "pass pass pass pass pass pass pass pass pass pass");
}

#[test]
#[ignore = "needs hostile-facilitator"]
fn both_tools_agree_on_a_naive_client() {
    agree_on("naive", "fail fail fail pass fail fail fail fail pass pass");
}

#[test]
#[ignore = "needs hostile-facilitator"]
fn both_tools_agree_on_a_client_that_gives_up() {
    let unexercised = "not_exercised ".repeat(4);
    agree_on(
        "gives_up",
        &format!("pass pass pass pass {unexercised}pass pass"),
    );
}

#[test]
#[ignore = "needs hostile-facilitator"]
fn both_tools_agree_on_a_client_misled_by_a_soft_404() {
    agree_on(
        "soft404",
        "pass pass pass pass fail fail fail fail pass pass",
    );
}

/// The modes whose outcome does not turn on a timer, of those that lose the answer.
const UNTIMED_FAULTS: [usize; 6] = [1, 2, 4, 5, 6, 7];

/// Puts the official buyer and seller through `retry proof`, and verifies the sealed record.
fn official_sdk(arguments: &[&str], code: i32, transfers: usize) -> Value {
    let desk = Desk::new();
    let purchase = script("purchase.mjs");
    let limits = [
        "--client-timeout",
        "10",
        "--time-limit",
        "600",
        "--jobs",
        "3",
    ];
    let files = ["--json", "--out", "r.json", "--", "node", &purchase];
    let output = desk.run(&[&["retry", "proof"], &limits[..], &files, arguments].concat());
    let result = output.exits(code).json();
    for mode in UNTIMED_FAULTS {
        let row = &result["results"][mode];
        assert_eq!(
            row["transfers"].as_array().unwrap().len(),
            transfers,
            "{row}"
        );
    }
    let validator = result["validator"].as_str().unwrap();
    let verify = [
        "verify",
        "r.json",
        "--offline",
        "--trust-validator",
        validator,
    ];
    desk.run(&verify).exits(0);
    result["summary"].clone()
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn the_official_sdk_pays_once_and_reports_failure() {
    let summary = official_sdk(&[], 0, 1);
    assert_eq!(summary["verdict"], "INCOMPLETE");
    let undelivered = summary["paid_yet_reported_failure_modes"].as_array();
    assert!(undelivered.unwrap().len() >= UNTIMED_FAULTS.len());
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn an_application_retry_around_the_official_sdk_pays_twice() {
    assert_eq!(official_sdk(&["--retry"], 1, 2)["verdict"], "FAIL");
}
