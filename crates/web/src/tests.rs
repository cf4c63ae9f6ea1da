//! A reader's files, however they arrive.

use std::path::Path;

use serde_json::{Value, json};

use super::*;

const ENDINGS: [&str; 3] = [".json", ".sigstore.json", ".seal"];

fn frozen(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/frozen/8b6a188");
    std::fs::read(folder.join(name)).unwrap()
}

fn validator() -> Value {
    let expected: Value = serde_json::from_slice(&frozen("expected.json")).unwrap();
    let entry = expected
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["record"] == "x402.json");
    json!({"validators": [entry.unwrap()["validator"]]})
}

/// The view of frozen files, each given under another name.
fn view(files: &[(&str, &str)], choices: &Value) -> Value {
    let mut reader = Reader::empty();
    for (name, source) in files {
        reader.add(name, frozen(source));
    }
    serde_json::from_str(&reader.view(&choices.to_string()).unwrap()).unwrap()
}

#[track_caller]
fn says(part: &Value, words: &str) {
    assert!(
        part.to_string().contains(words),
        "{words:?} is not in {part:#}"
    );
}

#[test]
fn each_missing_thing_is_asked_for_until_none_is() {
    let files = ["x402.json", "x402.seal", "x402.sigstore.json", "signer.pub"].map(|it| (it, it));
    let record = |count, choices: &Value| view(&files[..count], choices)["records"][0].clone();
    says(&record(1, &json!({}))["advice"], "Add the seal, x402.seal");
    says(&record(2, &json!({}))["advice"], "name its validator");
    says(
        &record(2, &validator())["advice"],
        "Add the bundle, x402.sigstore.json",
    );
    says(&record(3, &validator())["advice"], "name their key");

    let whole = record(4, &validator());
    assert_eq!(whole["advice"], json!([]));
    assert_eq!(whole["report"]["result"], "verified");
    for words in [
        "taking their word",
        "could have made them up",
        "“Not verified: inconclusive",
    ] {
        says(&whole["effects"], words);
    }
}

#[test]
fn a_second_download_is_matched_and_another_records_bundle_is_not() {
    let numbered = [
        ("a (1).json", "x402.json"),
        ("a.sigstore (2).json", "x402.sigstore.json"),
        ("a(1).seal", "x402.seal"),
    ];
    let report = &view(&numbered, &validator())["records"][0]["report"];
    assert_eq!(
        (&report["result"], &report["missing"]),
        (&json!("verified"), &json!([]))
    );

    let mixed = ["x402.json", "x402.seal", "mpp-charge.sigstore.json"].map(|it| (it, it));
    let mixed = view(&mixed, &validator());
    assert_eq!(mixed["records"][0]["report"]["signer"], "unsigned");
    says(&mixed["files"][0], "not used yet");

    let two = [
        ("a.json", "x402.json"),
        ("a (1).json", "mpp-charge.json"),
        ("a.sigstore.json", "x402.sigstore.json"),
    ];
    assert_eq!(
        view(&two, &json!({}))["records"][0]["report"]["signer"],
        "unsigned"
    );
}

#[test]
fn a_seal_can_be_added_to_an_archive_that_lacks_one() {
    let [record, bundle, seal] = ENDINGS.map(|it| frozen(&format!("x402{it}")));
    let mut input = Input::new("run.json", &record);
    input.bundle = Some(&bundle);
    let mut reader = Reader::empty();
    reader.add("evidence.ZIP", input.to_zip().unwrap());
    let result = |reader: &Reader| reader.reports(&validator().to_string()).unwrap();
    assert!(result(&reader).contains(r#"{"result":"inconclusive""#));
    reader.add("run.seal", seal);
    assert!(result(&reader).starts_with(r#"[{"result":"verified""#));
}

#[test]
fn a_slip_is_named_and_never_passed_over() {
    for (choices, words) in [
        (json!({"key": "misspelt"}), "unknown field `key`"),
        (json!({"keys": ["text"]}), "no complete PEM key"),
        (json!({"identity": "ana@example.com"}), "needs its issuer"),
        (
            json!({"issuer": "https://example.com"}),
            "needs the identity",
        ),
        (json!({"validators": ["GABC"]}), "The validator"),
        (json!({"trustedRoot": "{"}), "trusted root"),
    ] {
        says(
            &json!(Reader::empty().view(&choices.to_string()).unwrap_err()),
            words,
        );
    }
    for (name, words) in [
        ("a.zip", "not a sound zip"),
        ("a.pub", "no complete PEM key"),
    ] {
        let mut reader = Reader::empty();
        reader.add(name, b"text".to_vec());
        says(&json!(reader.reports("{}").unwrap_err()), words);
    }
}
