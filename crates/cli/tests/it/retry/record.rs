//! A retry run as evidence: what its record holds, and what editing it gains.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use super::{TEST, client, interrupt, test};
use crate::support::{Desk, Output};

/// Signs an edited copy of `r.json` as its author could, and verifies it.
pub(super) fn launder(desk: &Desk, flags: &[&str], edit: impl Fn(&mut Value)) -> Output {
    let mut record = desk.read_json("r.json");
    edit(&mut record);
    desk.write("forged.json", record.to_string());
    sign_anything(desk, "forged");
    desk.run(
        &[
            &["verify", "forged.json", "--key", "k.pub", "--json"],
            flags,
        ]
        .concat(),
    )
}

/// `attest` refuses a record that it can refute, so a liar would sign with something else.
fn sign_anything(desk: &Desk, name: &str) {
    use counterfoil_attest::{Predicate, PrivateKey, sign};
    let bytes = desk.read(&format!("{name}.json"));
    let document = counterfoil_record::Document::parse(bytes.as_bytes()).unwrap();
    let key = PrivateKey::from_pem(desk.read("k.key").as_bytes()).unwrap();
    let bundle = sign(&document.digest.0, &Predicate::of(&document.record), &key);
    desk.write(&format!("{name}.sigstore.json"), bundle.to_json());
}

fn rows(record: &mut Value) -> &mut Vec<Value> {
    record["checks"].as_array_mut().unwrap()
}

fn claim_a_pass(record: &mut Value) {
    let passed = rows(record).len();
    record["summary"] = json!({
        "outcome": "conformant", "passed": passed, "failed": 0, "warned": 0, "errored": 0,
        "skipped": 0,
    });
}

#[test]
fn a_failing_record_verifies_and_no_edit_to_its_verdicts_does() {
    let desk = Desk::new();
    test(&desk, &["--out", "r.json"], "naive").exits(1);
    desk.run(&["keygen", "--out", "k"]).exits(0);
    desk.run(&["attest", "r.json", "--key", "k.key"]).exits(0);
    let honest = desk.run(&["verify", "r.json", "--key", "k.pub", "--json"]);
    let honest = honest.exits(0).json();
    assert_eq!(honest["result"], "verified");
    assert_eq!(honest["conformant"], false);
    assert_eq!(launder(&desk, &[], |_| {}).json()["result"], "verified");

    let rewritten = |record: &mut Value| {
        let pass = rows(record)[9].clone();
        for row in rows(record) {
            let (id, name) = (row["id"].take(), row["name"].take());
            *row = pass.clone();
            (row["id"], row["name"]) = (id, name);
        }
    };
    let deleted = |record: &mut Value| rows(record).retain(|row| row["status"] == "PASS");
    let flipped = |record: &mut Value| {
        (rows(record).iter_mut()).for_each(|row| row["status"] = json!("PASS"));
    };
    let edits: [fn(&mut Value); 3] = [rewritten, deleted, flipped];
    for edit in edits {
        let forged = launder(&desk, &[], |record| {
            edit(record);
            claim_a_pass(record);
        });
        assert_eq!(forged.exits(1).json()["result"], "refuted");
    }
}

#[test]
fn an_unsigned_record_with_no_chain_proves_nothing() {
    let desk = Desk::new();
    test(&desk, &["--out", "r.json"], "safe").exits(0);
    let verdict = desk.run(&["verify", "r.json", "--json"]).exits(2).json();
    assert_eq!(verdict["result"], "inconclusive");
}

#[test]
fn the_command_and_its_output_enter_the_record_only_on_request() {
    let desk = Desk::new();
    let script = "WORD=hunter; echo ${WORD}2; echo ${WORD}3 >&2";
    for (flag, kept) in [
        ("--strict", [false, false, false]),
        ("--record-command", [true, false, false]),
        ("--record-output", [false, true, true]),
    ] {
        let result = test(&desk, &[flag, "--json"], script).json();
        let record = desk.read(result["record"].as_str().unwrap());
        let secrets = ["WORD=hunter", "hunter2", "hunter3"];
        assert_eq!(secrets.map(|secret| record.contains(secret)), kept);
    }
}

#[test]
fn an_interrupted_run_leaves_an_incomplete_record() {
    let desk = Desk::new();
    let script = client("safe; [ $RUN = 1 ] || { touch hanging; sleep 600; }");
    let args = [TEST, &["--out", "r.json", "--", "bash", "-c", &script]].concat();
    let mut run = desk.command(&args).stdout(Stdio::null()).spawn().unwrap();
    while !desk.path("hanging").exists() && run.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    interrupt(&run);
    assert_eq!(run.wait().unwrap().code(), Some(2));
    let record = desk.read_json("r.json");
    assert_eq!(record["run"]["incomplete"], true);
    assert_eq!(record["summary"]["outcome"], "no-verdict");
    assert_eq!(
        record["retry"]["attempts"][1]["ending"]["how"],
        "interrupted"
    );
}
