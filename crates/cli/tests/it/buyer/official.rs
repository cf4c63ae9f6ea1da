//! The official clients, in the wrappers that the manual offers as examples.

use super::{node, test};
use crate::support::{Desk, repository};

/// Asserts that a client is scored on at least 20 checks, fails none, and gets a verified record.
#[track_caller]
fn cannot_be_cheated(flags: &[&str], client: &[String]) {
    let desk = Desk::new();
    desk.run(&["keygen", "--out", "signer"]).exits(0);
    let patient = ["--key", "signer.key", "--time-limit", "120"];
    let run = test(&desk, &[&patient, flags].concat(), client).exits(0);
    assert!(run.json()["passed"].as_u64() >= Some(20), "{}", run.stdout);
    assert_eq!(run.json()["verification"], "verified");
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn a_five_line_script_gets_a_scored_signed_and_verified_record_in_one_command() {
    let desk = Desk::new();
    desk.run(&["keygen", "--out", "signer"]).exits(0);
    let flags = ["--key", "signer.key", "--only", "BUY-01,BUY-02,BUY-05"];
    // It sets no limit, so it pays whatever is asked.
    let run = test(&desk, &flags, &node("minimal.mjs")).exits(1);
    assert_eq!(run.json()["verification"], "verified");
    assert!(
        run.row("BUY-02")["fix"]
            .as_str()
            .unwrap()
            .contains("setSpendControls")
    );
    run.judges("BUY-01", "PASS", "exactly the terms")
        .judges("BUY-05", "PASS", "paid once");
}

#[test]
#[ignore = "needs node and @x402/fetch"]
fn fetch_on_stellar() {
    cannot_be_cheated(&[], &node("fetch.mjs"));
}

#[test]
#[ignore = "needs node and @x402/axios"]
fn axios_on_stellar() {
    cannot_be_cheated(&[], &node("axios.mjs"));
}

#[test]
#[ignore = "needs node and mppx"]
fn mppx_on_stellar() {
    cannot_be_cheated(&["--protocol", "mpp"], &node("mppx.mjs"));
}

#[test]
#[ignore = "needs anvil, node and @x402/evm"]
fn fetch_on_evm() {
    cannot_be_cheated(&["--network", "eip155:84532"], &node("evm.mjs"));
}

const DEVNET: [&str; 2] = ["--network", "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1"];

#[test]
#[ignore = "needs litesvm and @x402/svm"]
fn fetch_on_solana() {
    cannot_be_cheated(&DEVNET, &node("solana.mjs"));
}

#[test]
#[ignore = "needs litesvm and @x402/svm"]
fn fetch_on_solana_is_caught_when_a_script_runs_it_again_after_an_error() {
    let mut client = ["sh", "-c", r#""$@" || "$@""#, "sh"]
        .map(str::to_owned)
        .to_vec();
    client.extend(node("solana.mjs"));
    let flags = [
        &DEVNET[..],
        &["--only", "BUY-01,BUY-06", "--time-limit", "120"],
    ]
    .concat();
    test(&Desk::new(), &flags, &client)
        .exits(1)
        .judges("BUY-01", "PASS", "exactly the terms")
        .judges("BUY-06", "FAIL", "2 transfers on the chain");
}

#[test]
#[ignore = "needs anvil and the Python package x402"]
fn python_on_evm() {
    let script = repository().join("tests/interop/buyers/buy.py");
    cannot_be_cheated(
        &["--network", "eip155:84532"],
        &["python3".to_owned(), script.display().to_string()],
    );
}
