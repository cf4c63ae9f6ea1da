//! `retry test`: verdicts, exit codes, and clients that cannot run twice at once.

use serde_json::json;

use super::{TEST, column, test};
use crate::support::Desk;

#[test]
fn a_safe_client_passes_with_all_modes_running_at_once() {
    let desk = Desk::new();
    // No copy ends before the last has started, and none is run again.
    let script = "safe; [ $RUN = 1 ] || await run-10";
    let result = test(&desk, &["--strict", "--json"], script).exits(0).json();
    assert_eq!(
        column(&result["results"], "attempts"),
        "1 1 1 1 1 1 1 1 1 1"
    );
    assert_eq!(result["summary"]["verdict"], "PASS");
    assert_eq!(result["summary"]["safe"], 10);
    let record = desk.read_json(result["record"].as_str().unwrap());
    assert_eq!(record["summary"]["outcome"], "conformant");
}

#[test]
fn a_failing_row_shows_the_calls_the_stderr_and_the_fix() {
    let desk = Desk::new();
    let script = r"printf 'try \033[2J again\n' >&2; naive";
    let output = test(&desk, &["--json", "out/result.json"], script)
        .exits(1)
        .says("client: 4/10 safe")
        .says("[FAIL] 5xx_after_settle       2 distinct settlements for one purchase")
        .says("/settle nonce b: settled, then answered with an error")
        .says(r"stderr: try \u{1b}[2J again")
        .says("fix: A 402 in answer to a payment is not a new bill");
    assert!(!output.stdout.contains('\x1b'));
    let result = desk.read_json("out/result.json");
    assert_eq!(
        column(&result["results"], "distinct"),
        "1 2 2 1 2 2 2 2 1 1"
    );
    assert_eq!(
        result["summary"]["double_paying_modes"][0],
        "5xx_after_settle"
    );
}

#[test]
fn a_client_that_gives_up_is_incomplete_and_shown_to_have_paid_for_nothing() {
    let desk = Desk::new();
    test(
        &desk,
        &["--json", "result.json", "--out", "r.json"],
        "settle a",
    )
    .exits(0)
    .says("[----] reconcile_soft_404")
    .says("[PASS] double_402             exactly one settlement; paid, yet the client reported")
    .says("INCOMPLETE");
    assert_eq!(
        column(&desk.read_json("result.json")["results"], "passed"),
        "true true true true false false false false true true"
    );
    assert_eq!(desk.read_json("r.json")["summary"]["outcome"], "no-verdict");
    test(&desk, &["--strict"], "settle a").exits(2);
}

#[test]
fn refusing_where_replay_is_declared_safe_fails() {
    let script = r#"exec 3<>"/dev/tcp/127.0.0.1/${FACILITATOR_URL##*:}"
        printf 'GET /supported HTTP/1.0\r\n\r\n' >&3
        grep -q replaySafe <&3 || safe"#;
    test(&Desk::new(), &[], script)
        .exits(1)
        .says("9/10 safe")
        .says("[FAIL] declared_safe          no payment");
}

#[test]
fn nothing_is_scored_unless_the_clean_control_pays_once() {
    for (script, paid) in [("echo no key >&2", 0), ("settle a; settle b", 2)] {
        let desk = Desk::new();
        test(&desk, &["--json", "result.json"], script)
            .exits(2)
            .says(&format!(
                "HARNESS INVALID: the clean control made {paid} payments"
            ));
        let result = desk.read_json("result.json");
        let harness = json!({"valid": false, "clean_control_settlements": paid});
        assert_eq!(result["harness"], harness);
        assert_eq!(column(&result["results"], "mode"), "clean");
        assert!(!desk.path("run-2").exists());
    }
    let missing = Desk::new().run(&[TEST, &["--json", "--", "./no-such-client"]].concat());
    let row = &missing.exits(2).json()["results"][0];
    assert!(row["distinct"].is_null());
    assert!(row["error"].as_str().unwrap().contains("command not found"));
}

#[test]
fn a_client_that_hangs_is_ended() {
    let args = ["retry", "test", "--time-limit", "0.2", "sleep", "600"];
    Desk::new()
        .run(&args)
        .exits(2)
        .says("still running at --time-limit");
}

#[test]
fn the_client_gets_its_url_in_the_variable_named_and_the_timeout_as_a_float() {
    let script = r#"echo "[$FACILITATOR_URL] ${MINE%:*} $HOSTILE_CLIENT_TIMEOUT" >&2"#;
    let args = [
        "retry",
        "test",
        "--facilitator-env",
        "MINE",
        "--",
        "sh",
        "-c",
        script,
    ];
    Desk::new()
        .run(&args)
        .says("stderr: [] http://127.0.0.1 5.0");
}

const LOCK: &str = "mkdir lock || { touch bounced; exit 1; }; trap 'rmdir lock' EXIT";

#[test]
fn a_client_with_a_lock_is_run_again_alone() {
    let script = format!("{LOCK}; safe; [ $RUN != 2 ] || await bounced");
    let result = test(&Desk::new(), &["--json"], &script).exits(0).json();
    assert_eq!(result["summary"]["safe"], 10);
    assert_eq!(
        column(&result["results"], "attempts"),
        "2 1 1 2 1 1 1 1 1 1"
    );
}

#[test]
fn with_one_job_the_modes_run_in_turn() {
    let desk = Desk::new();
    let flags = ["--jobs", "1", "--strict"];
    test(&desk, &flags, &format!("{LOCK}; safe")).exits(0);
    assert!(!desk.path("bounced").exists() && !desk.path("run-11").exists());
}

#[test]
fn a_double_payment_seen_side_by_side_stays_a_failure() {
    let script = format!("{LOCK}; safe; [ $RUN != 2 ] || {{ settle b; await bounced; }}");
    let result = test(&Desk::new(), &["--json"], &script).exits(1).json();
    let summary = &result["summary"];
    assert_eq!(
        summary["double_paying_modes"],
        json!(["accept_then_timeout"])
    );
    assert_eq!(summary["safe"], 9);
}

#[test]
fn bad_usage_exits_2_before_the_client_runs() {
    let desk = Desk::new();
    desk.write("taken.json", "evidence");
    for (flags, message) in [
        (&["--client-timeout", "NaN"][..], "expected seconds"),
        (&["--time-limit", "1e30"], "expected seconds"),
        (&["--jobs", "0"], "--jobs"),
        (&["--facilitator-env", "A=b"], "name of a variable"),
        (&["--out", "taken.json"], "never overwritten"),
        (&["--out", "a.json", "--json", "./a.json"], "the same file"),
        (&["--no-such-flag"], "--no-such-flag"),
    ] {
        let args = [&["retry", "test"], flags, &["--", "touch", "ran"]].concat();
        desk.run(&args).exits(2).says(message);
    }
    desk.run(&["retry", "test"]).exits(2).says("<CMD>");
    assert!(!desk.path("ran").exists());
}
