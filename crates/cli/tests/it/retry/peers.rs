//! Other people's programs: hostile-facilitator as a second opinion, and the official x402 SDK.

use serde_json::Value;

use super::column;
use crate::support::{Desk, Output, repository};

fn script(name: &str) -> String {
    let path = repository().join("tests/interop/retry").join(name);
    path.to_string_lossy().into_owned()
}

/// A tool's exit code and result for one Python client, once its verdicts are the expected ones.
///
/// The client has a real timeout, so a stall of over a second changes what it does under either
/// tool. A fault of the tool shows every time; only a stall goes away on another round.
fn result_of(tool: &[&str], kind: &str, verdicts: &str) -> (i32, Value) {
    let mut last = Value::Null;
    for _ in 0..10 {
        let mut desk = Desk::new();
        let mut command = desk.set("EXTRA_PATIENCE", "0.95").program(tool[0]);
        command.args(&tool[1..]);
        command.args(["test", "--client-timeout", "0.3", "--json", "result.json"]);
        let output = Output::of(command.args(["--", "python3", &script("client.py"), kind]));
        last = desk.read_json("result.json");
        if column(&last["results"], "verdict") == verdicts {
            return (output.code, last);
        }
    }
    panic!("{tool:?} on {kind}: expected {verdicts}, not {last:#}");
}

/// Runs one client through both tools, and compares what they make of it.
fn agree_on(kind: &str, verdicts: &str) {
    let counterfoil = [env!("CARGO_BIN_EXE_counterfoil"), "retry"];
    let (our_code, ours) = result_of(&counterfoil, kind, verdicts);
    let (their_code, theirs) = result_of(&["hostile-facilitator"], kind, verdicts);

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
fn both_tools_agree_on_four_kinds_of_client() {
    // They mostly wait, so they run side by side.
    std::thread::scope(|scope| {
        for (kind, lost_answer, broken_reconcile) in [
            ("safe", "pass ", "pass "),
            ("naive", "fail ", "fail "),
            ("gives_up", "pass ", "not_exercised "),
            ("soft404", "pass ", "fail "),
        ] {
            let (lost, broken) = (lost_answer.repeat(3), broken_reconcile.repeat(4));
            scope.spawn(move || agree_on(kind, &format!("{lost}pass {broken}pass pass")));
        }
    });
}

/// The modes whose outcome does not turn on a timer, of those that lose the answer.
const UNTIMED_FAULTS: [usize; 6] = [1, 2, 4, 5, 6, 7];

/// Puts a client through `retry proof`, and verifies the sealed record. The client never times
/// out, so a busy machine cannot change what it does.
fn prove(command: &[&str], code: i32, transfers: usize) -> Value {
    let desk = Desk::new();
    let flags = "retry proof --client-timeout 0.01 --time-limit 600 --jobs 1 --json --out r.json \
                 -- env HOSTILE_CLIENT_TIMEOUT=600 NODE_COMPILE_CACHE=node-cache";
    let flags: Vec<_> = flags.split(' ').collect();
    let result = desk.run(&[&flags, command].concat()).exits(code).json();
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
    let summary = prove(&["node", &script("purchase.mjs")], 0, 1);
    assert_eq!(summary["verdict"], "INCOMPLETE");
    let undelivered = summary["paid_yet_reported_failure_modes"].as_array();
    assert!(undelivered.unwrap().len() >= UNTIMED_FAULTS.len());
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn an_application_retry_around_the_official_sdk_pays_twice() {
    let command = ["node", &script("purchase.mjs"), "--retry"];
    assert_eq!(prove(&command, 1, 2)["verdict"], "FAIL");
}

#[test]
#[ignore = "needs the Python stellar-sdk"]
fn a_second_payment_sent_around_the_facilitator_is_counted() {
    let summary = prove(&["python3", &script("around.py")], 1, 2);
    let doubled = summary["double_paying_modes"].as_array().unwrap();
    assert_eq!(doubled.len(), UNTIMED_FAULTS.len());
}
