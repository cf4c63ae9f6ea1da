//! Files as people bring them, one at a time and by the folder.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::outages::tampering;
use super::{X402, verify_command};
use crate::support::{Desk, Output, World};

fn lines(output: &Output) -> Vec<Value> {
    let lines = output.stdout.lines();
    lines.map(|it| serde_json::from_str(it).unwrap()).collect()
}

#[test]
fn a_record_saved_by_an_editor_verifies_the_same_with_a_note_on_cosign() {
    let desk = Desk::new();
    X402.short.publish(&desk, "run");
    let mut clean = verify_command(&desk, &["run.json", "--json"])
        .exits(0)
        .json();
    assert_eq!(clean["notes"].take(), json!([]));

    // The type's own order of fields is not the canonical one.
    let pretty = serde_json::to_string_pretty(&X402.short.record).unwrap();
    let windows = format!("\u{feff}{}\r\n", pretty.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [pretty.into_bytes(), windows.into_bytes(), utf16] {
        desk.write("run.json", saved);
        let mut report = verify_command(&desk, &["run.json", "--json"])
            .exits(0)
            .json();
        assert!(report["notes"].take().to_string().contains("cosign"));
        assert_eq!(report, clean);
    }
}

#[test]
fn a_change_that_nobody_signed_is_refuted_even_in_a_witnessed_field() {
    let desk = Desk::new();
    X402.short.publish(&desk, "run");
    let changed = X402
        .short
        .edited(|record| record.run.finished_at = Default::default());
    desk.write("run.json", changed.record.to_bytes());
    verify_command(&desk, &["run.json"])
        .exits(1)
        .says("the signature does not hold");
}

#[test]
fn missing_neighbours_are_named() {
    let desk = Desk::new();
    X402.short.publish(&desk, "run");
    desk.write("renamed.json", desk.read("run.json"));
    let output = verify_command(&desk, &["renamed.json"]).exits(2);
    let output = output.says("it is unsigned: there is no renamed.sigstore.json");
    output.says("there is no seal at renamed.seal");

    let rpc = X402.world.sandbox.rpc_url();
    let live = desk.run(&["verify", "renamed.json", "--rpc-url", rpc, "--json"]);
    let report = live.exits(0).json();
    assert_eq!(
        report["missing"],
        json!(["renamed.sigstore.json", "renamed.seal"])
    );
    assert_eq!(report["signer"], "unsigned");
}

#[test]
fn a_file_that_is_no_record_is_inconclusive_and_says_what_it_is() {
    let desk = Desk::new();
    X402.short.publish(&desk, "run");
    let record = desk.read("run.json");
    desk.write("empty.json", "");
    desk.write("other.json", "{}");
    desk.write("page.json", "<!doctype html>");
    desk.write("cut.json", &record[..record.len() / 2]);
    desk.write("newer.json", record.replace("record/v1", "record/v2"));
    desk.write(
        "typed.json",
        record.replace("\"passed\":2", "\"passed\":\"2\""),
    );
    desk.write("twice.json", record.replacen('{', "{\"summary\":1,", 1));
    for (name, words) in [
        ("absent.json", "cannot read it"),
        ("empty.json", "not JSON"),
        ("page.json", "not JSON"),
        ("cut.json", "EOF while parsing"),
        ("newer.json", "unknown to this version"),
        ("typed.json", "summary.passed: invalid type"),
        ("twice.json", "duplicate key"),
        ("other.json", "not a Counterfoil record"),
        ("run.sigstore.json", "; name run.json"),
        ("run.seal", "not text, so not a record; name run.json"),
    ] {
        verify_command(&desk, &[name])
            .exits(2)
            .says("inconclusive")
            .says(words);
    }
    std::fs::create_dir(desk.path("nothing")).unwrap();
    verify_command(&desk, &["nothing"])
        .exits(2)
        .says("there is no .json record in nothing");
}

#[test]
fn only_a_signer_whom_the_reader_names_counts() {
    let desk = Desk::new();
    X402.short.publish(&desk, "run");
    desk.run(&["keygen", "--out", "other"]).exits(0);
    let live = [
        "verify",
        "run.json",
        "--rpc-url",
        X402.world.sandbox.rpc_url(),
    ];
    let with = |keys: &[&str]| desk.run(&[&live[..], keys].concat());
    with(&[])
        .exits(0)
        .says("signed by an unknown key")
        .says("could have invented");
    with(&["--key", "other.pub"])
        .exits(2)
        .says("not signed by a key or identity that you named");
    with(&["--key", "other.pub", "--key", "signer.pub"])
        .exits(0)
        .says("signed by a trusted key");
}

#[test]
fn a_record_with_nothing_on_chain_needs_a_trusted_signer() {
    let world = World::new();
    world
        .test("test", "x402", &["--read-only", "--out", "run.json"])
        .exits(0);
    world.attest("run.json");
    let anonymous = world.run(&["verify", "run.json", "--offline"]).exits(2);
    anonymous.says("nothing outside the file supports it");
    let trusted = world.verify_offline("run.json").exits(0).json();
    assert_eq!(trusted["conformant"], false);
    assert_eq!(trusted["summary"]["narrowed"], json!(["read-only"]));
}

#[test]
fn a_folder_gives_a_line_for_each_record_and_the_worst_exit_code() {
    let desk = Desk::new();
    X402.good.publish(&desk, "a");
    verify_command(&desk, &[".", "--require-pass"]).exits(0);
    X402.short.publish(&desk, "b");
    verify_command(&desk, &["."])
        .exits(0)
        .says("2 verified (1 conformant)");
    verify_command(&desk, &[".", "--require-pass"]).exits(1);
    desk.write("package.json", "{}");
    verify_command(&desk, &["."]).exits(0).says("passed over 1");
    desk.write("c.json", r#"{"checks":["#);
    verify_command(&desk, &["."]).exits(2);
    X402.any_amount.whitewashed().publish(&desk, "d");
    let output = verify_command(&desk, &[".", "--json"]).exits(1);
    let results: Value = lines(&output)
        .iter()
        .map(|it| it["result"].clone())
        .collect();
    assert_eq!(
        results,
        json!(["verified", "verified", "inconclusive", "refuted"])
    );
}

#[test]
fn records_of_the_same_ledgers_share_one_reading_of_them() {
    let served = Arc::new(AtomicUsize::new(0));
    let counter = served.clone();
    let rpc = tampering(move |_, answer| {
        let ledgers = answer["result"]["ledgers"].as_array().map_or(0, Vec::len);
        counter.fetch_add(ledgers, Ordering::Relaxed);
    });
    let desk = Desk::new();
    for copy in 0..12 {
        X402.short.publish(&desk, &format!("run-{copy}"));
    }
    let output = desk
        .run(&["verify", ".", "--rpc-url", &rpc.url, "--json"])
        .exits(0);
    assert_eq!(
        lines(&output)
            .iter()
            .filter(|it| it["via"] == "rpc")
            .count(),
        12
    );
    let range = X402.short.record.run.ledgers.as_ref().unwrap();
    assert_eq!(
        served.load(Ordering::Relaxed),
        (range.first..=range.last).count()
    );
}

#[test]
fn a_second_record_explains_the_payment_of_a_run_that_shared_the_key() {
    // The first run is held at its paid request while a second one buys from the same seller.
    let world = Arc::new(World::new());
    let (inner, seller) = (world.clone(), world.url("x402"));
    let gate = super::chains::before_seller(&seller, move || {
        let flags = ["--only", "X402-06", "--out", "second.json"];
        inner.test("test", "x402", &flags).exits(0);
    });
    let flags = [
        "--only",
        "X402-06",
        "--out",
        "first.json",
        "--timeout",
        "200",
    ];
    world.test("test", &gate.url, &flags).exits(0);

    let rpc = world.sandbox.rpc_url();
    let alone = world
        .run(&["verify", "first.json", "--rpc-url", rpc])
        .exits(2);
    alone.says("verify the two records together");
    let both = world.run(&[
        "verify",
        "first.json",
        "second.json",
        "--rpc-url",
        rpc,
        "--json",
    ]);
    both.exits(0)
        .says("other transfers in its range belong to second.json");

    world.seal("first.json");
    let [first, seal, second] = ["first.json", "first.seal", "second.json"]
        .map(|name| std::fs::read(world.path(name)).unwrap());
    let mut inputs = [("first.json", &first), ("second.json", &second)]
        .map(|(name, record)| counterfoil_verify::Input::new(name, record));
    inputs[0].seal = Some(&seal);
    let mut policy = super::offline(&world);
    policy.signers.keys.clear();
    assert_ne!(inputs[0].verify(&policy).problems(), []);
    let together = counterfoil_verify::Input::verify_all(&inputs, &policy);
    assert_eq!(together[0].problems(), []);
}
