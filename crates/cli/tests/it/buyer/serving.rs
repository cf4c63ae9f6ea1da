//! `buyer serve`, and `serve` with Wasit's flags.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::node;
use crate::support::{Desk, Output};

/// Serves until `visit` returns. Gives the exit code, and each line printed after the first.
fn serving(args: &[&str], visit: impl FnOnce(&Value)) -> (Option<i32>, Vec<Value>) {
    let desk = Desk::new();
    let mut command = desk.command(&[args, &["--port", "0", "--json"]].concat());
    let mut server = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut lines = lines.map(|it| serde_json::from_str::<Value>(&it.unwrap()).unwrap());
    let visited = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        visit(&lines.next().unwrap())
    }));
    kill_process(Pid::from_child(&server), Signal::INT).unwrap();
    let rest = lines.collect();
    let code = server.wait().unwrap().code();
    visited.unwrap();
    (code, rest)
}

#[test]
fn each_of_wasits_modes_is_served_under_its_name() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for mode in [
        "no-settle",
        "wrong-settlement",
        "wrong-network",
        "overprice",
        "v1-challenge",
        "malformed-header",
    ] {
        let (_, lines) = serving(&["serve", "--mode", mode], |ready| {
            let answer = runtime.block_on(reqwest::get(ready["url"].as_str().unwrap()));
            assert_eq!(answer.unwrap().status(), 402, "{mode}");
        });
        assert_eq!(lines[0]["answer"], 402);
        assert_eq!(lines.last().unwrap()["mode"], mode);
    }
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn each_payment_gets_a_verdict_as_it_arrives() {
    let args = ["buyer", "serve", "--mode", "endless-402", "--sandbox"];
    let (code, lines) = serving(&args, |ready| {
        let (mut desk, client) = (Desk::new(), node("fetch.mjs"));
        for (name, value) in ready["env"].as_object().unwrap() {
            desk.set(name, value.as_str().unwrap());
        }
        desk.set("TARGET_URL", ready["url"].as_str().unwrap());
        for _ in 0..2 {
            Output::of(desk.program(&client[0]).args(&client[1..])).exits(1);
        }
    });
    let verdicts: Vec<_> = lines
        .iter()
        .filter_map(|it| it["status"].as_str())
        .collect();
    assert_eq!((code, verdicts), (Some(1), vec!["PASS", "FAIL", "FAIL"]));
}
