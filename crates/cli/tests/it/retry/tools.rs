//! `retry selftest`, `retry controls` and `retry serve`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use super::{client, column, interrupt};
use crate::support::{Desk, Output};

#[test]
fn the_selftest_clears_the_safe_client_and_catches_the_naive_one() {
    let desk = Desk::new();
    desk.run(&["retry", "selftest"])
        .exits(0)
        .says("built-in naive client: 3/10 safe")
        .says("built-in safe client: 10/10 safe")
        .says("instrument valid: true");
    let result = desk.run(&["retry", "selftest", "--json"]).exits(0).json();
    assert_eq!(
        column(&result["reconcile_controls"], "passed"),
        "true false false"
    );
}

#[test]
fn a_checker_must_give_both_answers() {
    let fetch = r#"exec 3<>"/dev/tcp/127.0.0.1/${FACILITATOR_URL##*:}"
        printf 'GET /reconcile?nonce=%s HTTP/1.0\r\n\r\n' "$RECONCILE_NONCE" >&3
        answer=$(head -c 1000 <&3)"#;
    let careful = r#"case $answer in
        *'true, "nonce": "{nonce}"}') echo settled;; *'false, '*'}') echo not settled;;
        *) echo unknown;; esac"#;
    let careless = r#"[[ $answer == *'"found": true'* ]]"#;
    for (checker, passed, code, strict_code) in [
        (careful, "true true true true true true", 0, 0),
        (careless, "true true false false true true", 0, 1),
        ("echo settled", "true false true true true true", 1, 1),
        ("false", "false true false false false false", 1, 1),
    ] {
        let script = format!("{fetch}\n{checker}");
        let run = |flag| Desk::new().run(&["retry", "controls", flag, "--", "bash", "-c", &script]);
        let result = run("--json").exits(code).json();
        assert_eq!(column(&result["controls"], "passed"), passed);
        run("--strict").exits(strict_code);
    }
    let missing = Desk::new().run(&["retry", "controls", "--", "./no-such-checker"]);
    missing.exits(2).says("command not found");
}

#[test]
fn serve_judges_the_purchase_when_it_is_stopped() {
    for (script, code, verdict) in [
        ("safe", 0, "pass"),
        ("naive", 1, "fail"),
        ("true", 2, "not_exercised"),
    ] {
        let mut desk = Desk::new();
        let mut serve = desk.command(&["retry", "serve", "--mode", "double_402", "--json"]);
        let mut server = serve.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
        desk.set("FACILITATOR_URL", next()["url"].as_str().unwrap());
        Output::of(desk.program("bash").args(["-c", &client(script)]));
        interrupt(&server);
        assert_eq!(server.wait().unwrap().code(), Some(code));
        assert_eq!(next()["verdict"], verdict);
    }
}

#[test]
fn serve_names_a_port_that_is_taken() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let output = Desk::new().run(&["retry", "serve", "--port", &port]);
    output
        .exits(2)
        .says(&format!("cannot listen on 127.0.0.1:{port}"));
}
