//! `counterfoil sandbox`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::Desk;

#[test]
fn its_one_line_is_enough_to_run_a_suite_and_it_stops_cleanly() {
    let mut desk = Desk::new();
    let mut command = desk.command(&["sandbox", "--port", "0", "--json"]);
    let mut sandbox = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    let mut stdout = BufReader::new(sandbox.stdout.take().unwrap());
    stdout.read_line(&mut line).unwrap();
    let ready: Value = serde_json::from_str(&line).unwrap();
    let text = |pointer: &str| ready.pointer(pointer).unwrap().as_str().unwrap();

    for (name, value) in ready["env"].as_object().unwrap() {
        desk.set(name, value.as_str().unwrap());
    }
    let test = |url| desk.run(&["test", "--only", "X402-06", "--target", url]);
    let correct = test(text("/targets/x402"));
    let broken = test(text("/faults/x402-never-settles"));
    let port = text("/rpcUrl").trim_end_matches('/').rsplit(':').next();
    let second = desk.run(&["sandbox", "--port", port.unwrap()]);
    let authority = std::fs::read_to_string(text("/caFile"));
    kill_process(Pid::from_child(&sandbox), Signal::INT).unwrap();
    assert!(sandbox.wait().unwrap().success());

    correct.exits(0).says(text("/validator"));
    broken.exits(1).says(text("/archiveUrl"));
    second.exits(2).says("cannot listen");
    assert!(authority.unwrap().contains("BEGIN CERTIFICATE"));
    assert!(!std::path::Path::new(text("/caFile")).exists());
    assert!(text("/rpcTlsUrl").starts_with("https://"));
    assert!(text("/friendbotUrl").ends_with("/friendbot"));
    assert!(text("/asset").starts_with("CBIELTK6"));
    assert_eq!(ready["targets"].as_object().unwrap().len(), 5);
}

#[test]
fn with_the_lines_that_it_prints_no_later_command_needs_a_flag() {
    let mut desk = Desk::new();
    let mut command = desk.command(&["sandbox"]);
    let mut sandbox = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(sandbox.stdout.take().unwrap()).lines();
    let mut target = String::new();
    for line in lines.map(Result::unwrap) {
        if let Some((name, value)) = line
            .strip_prefix("  export ")
            .and_then(|it| it.split_once('='))
        {
            desk.set(name, value.trim_matches('\''));
        } else if let Some(url) = line.strip_prefix("x402 ") {
            target = url.trim().to_owned();
        } else if line.starts_with("Ctrl-C") {
            break;
        }
    }
    let outputs = [
        &[
            "test", "--only", "X402-06", "--out", "run.json", "--target", &target,
        ][..],
        &["verify", "run.json"],
        &["seal", "run.json", "--wait"],
        &["verify", "run.json", "--offline"],
    ]
    .map(|args| desk.run(args));
    kill_process(Pid::from_child(&sandbox), Signal::INT).unwrap();
    sandbox.wait().unwrap();
    for output in outputs {
        output.exits(0);
    }
}
