//! What `attest` signs, refuses and warns of.

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use counterfoil_record::{Document, Record, Status, Summary};

use super::{statement, with_record};
use crate::support::{Desk, Output, World, serve};

fn attest(desk: &Desk, flags: &[&str]) -> Output {
    desk.run(&[&["attest", "run.json", "--key", "signer.key"], flags].concat())
}

#[test]
fn a_failing_run_is_signed_as_failing() {
    let world = with_record("x402-answers-401");
    let signed = attest(&world, &["--json"]).exits(0).json();
    assert_eq!(signed["outcome"], "non-conformant");

    let statement = statement(&world);
    let subject = &statement["subject"][0];
    assert_eq!(subject["digest"]["sha256"], signed["digest"]);
    assert_eq!(statement["predicate"]["outcome"], "non-conformant");
    assert_eq!(statement["predicate"]["narrowed"][0], "read-only");
    assert!(!statement.to_string().contains("127.0.0.1"), "{statement}");

    let verified = world.verify_live("run.json").exits(0).json();
    assert_eq!(verified["conformant"], false);
}

#[test]
fn a_failure_edited_away_is_not_signed() {
    let world = with_record("x402-answers-401");
    let mut record: Record = serde_json::from_str(&world.read("run.json")).unwrap();
    record.checks[0].status = Status::Pass;
    record.summary = Summary::of(&record.checks, &record.run);
    world.write("run.json", record.to_bytes());
    attest(&world, &[]).exits(1).says("X402-01");

    // Nor does it help to blame older rules.
    record.checks[0].revision = 0;
    world.write("run.json", record.to_bytes());
    attest(&world, &[]).exits(1).says("X402-01");

    world.write("run.json", "{}");
    attest(&world, &[]).exits(2).says("run.json");
    assert!(!world.path("run.sigstore.json").exists());
}

#[test]
fn only_a_payment_that_can_still_be_redeemed_is_warned_of() {
    let world = World::new();
    let free = ["--only", "X402-02", "--out", "challenge.json"];
    world.test("test", "x402", &free).exits(0);
    let seen = Document::parse(world.read("challenge.json").as_bytes()).unwrap();
    let headers = &seen.record.exchanges[0].response.as_ref().unwrap().headers;
    let challenge = headers.get("payment-required").unwrap().to_owned();

    // The record at the moment a payment arrives is what a run that is killed then leaves.
    let (live, killed) = (world.path("whole.json"), world.path("run.json"));
    let seller = serve(Router::new().fallback(async move |headers: HeaderMap| {
        if headers.contains_key("payment-signature") && !killed.exists() {
            std::fs::copy(&live, &killed).unwrap();
        }
        let challenge = [("payment-required", challenge.clone())];
        (StatusCode::PAYMENT_REQUIRED, challenge)
    }));
    let paid = ["--only", "X402-06", "--out", "whole.json"];
    world.test("test", &seller, &paid);

    assert_eq!(world.attest("whole.json").stderr, "");
    let warned = attest(&world, &["--json"]).exits(0);
    let warned = warned.says("warning: payment p1 (X402-06)").json();
    assert_eq!(warned["redeemable"].as_array().unwrap().len(), 1);
    assert_eq!(warned["outcome"], "no-verdict");
}

#[test]
fn another_signers_bundle_is_replaced_only_on_request() {
    let world = with_record("x402");
    attest(&world, &[]).exits(0);
    let first = world.read("run.sigstore.json");
    attest(&world, &[]).exits(0);

    world.run(&["keygen", "--out", "other"]).exits(0);
    let other = ["attest", "run.json", "--key", "other.key"];
    world.run(&other).exits(2).says("--force");
    assert_eq!(world.read("run.sigstore.json"), first);
    world.run(&[&other[..], &["--force"]].concat()).exits(0);
    let unknown = world.verify_live("run.json").exits(2);
    unknown.says("signed by an unknown key");
}

#[test]
fn a_resaved_record_is_signed_with_a_warning_about_cosign() {
    let world = with_record("x402");
    let original = world.read("run.json");
    let pretty = format!("\u{feff}{:#}", world.read_json("run.json"));
    world.write("run.json", pretty.replace('\n', "\r\n"));
    attest(&world, &[]).exits(0).says("cosign");
    world.write("run.json", original);
    world.verify_live("run.json").exits(0);
}

#[test]
fn a_key_in_the_wrong_place_is_named_and_never_shown() {
    let world = with_record("x402");
    let key = world.read("signer.key");
    let secret = key.lines().nth(1).unwrap();
    let pasted = format!("--key={key}");
    for (command, flags, cause) in [
        ("attest", &["--key=signer.pub"][..], "give the .key file"),
        ("verify", &["--key=signer.key"], "give the .pub file"),
        ("attest", &[&pasted], "never the key itself"),
        ("attest", &["--key", &key], "never the key itself"),
        ("verify", &["--key", &key], "never the key itself"),
    ] {
        let refused = world.run(&[&[command, "run.json"], flags].concat());
        let refused = refused.exits(2).says(cause);
        assert!(!refused.stderr.contains(secret), "{}", refused.stderr);
    }
}

#[test]
fn a_log_that_fails_is_named_after_the_warning_and_nothing_is_written() {
    let world = with_record("x402");
    let answering = |status, body| serve(Router::new().fallback(async move || (status, body)));
    for (log, cause) in [
        (answering(StatusCode::BAD_GATEWAY, "down"), "HTTP 502: down"),
        (answering(StatusCode::OK, "<html>"), "not a Rekor v1 entry"),
        (answering(StatusCode::CONFLICT, ""), "HTTP 409"),
    ] {
        let failed = attest(&world, &["--anchor", "rekor", "--rekor-url", &log]);
        let warning = format!("the log at {log} is public and permanent");
        failed.exits(2).says(&warning).says(cause);
        assert!(!world.path("run.sigstore.json").exists());
    }
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_terminal_is_asked_before_anything_is_uploaded() {
    let mut world = with_record("x402");
    let log = serve(Router::new().fallback(async || (StatusCode::BAD_GATEWAY, "reached")));
    world.set("PROGRAM", env!("CARGO_BIN_EXE_counterfoil"));
    let flags = format!("--key signer.key --anchor rekor --rekor-url {log}");
    let attest = format!("\"$PROGRAM\" attest run.json {flags}");
    for (answer, ending) in [("\n", "nothing was uploaded"), ("y\n", "502: reached")] {
        world.write("answer", answer);
        let mut script = world.program("script");
        script.stdin(std::fs::File::open(world.path("answer")).unwrap());
        let asked = Output::of(script.args(["-qec", &attest, "/dev/null"])).exits(2);
        asked.says("Upload? [y/N]").says(ending);
    }
}
