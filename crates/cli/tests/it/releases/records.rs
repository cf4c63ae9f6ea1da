//! Released records, bundles, seals and keys give the results that they gave then.

use std::path::{Path, PathBuf};

use counterfoil_record::Document;
use counterfoil_verify::{bundle_path, find_records, seal_path};
use serde_json::{Value, json};

use super::{assert_none, frozen, items, read_json, shared};
use crate::support::{Desk, Output, repository};

/// Runs `verify` or `report` offline, trusting the key beside the record.
fn offline(command: &[&str], record: &Path, validator: &str) -> Output {
    let key = record.with_file_name("signer.pub");
    let files = [record.to_str().unwrap(), "--key", key.to_str().unwrap()];
    let trust = ["--offline", "--trust-validator", validator];
    Desk::new().run(&[command, &files, &trust].concat())
}

/// How a record departs from its entry in an `expected.json`.
fn departures(folder: &Path, expected: &Value) -> Vec<String> {
    let path = folder.join(expected["record"].as_str().unwrap());
    let validator = expected["validator"].as_str().unwrap();
    let output = offline(&["verify", "--json"], &path, validator);
    let (found, record) = (output.json(), read_json(&path));
    let mut broken = Vec::new();
    let mut compare = |what: &str, now: &Value, then: &Value| {
        if now != then {
            let (path, problems, notes) = (path.display(), &found["problems"], &found["notes"]);
            broken.push(format!(
                "{path}: {what} is {now}, and was {then}\n  {problems}\n  {notes}"
            ));
        }
    };
    compare("result", &found["result"], &expected["result"]);
    compare("conformant", &found["conformant"], &expected["conformant"]);
    if expected["result"] == "verified" {
        compare("the exit code", &json!(output.code), &json!(0));
        let signed = json!(bundle_path(&path).exists());
        compare("signerTrusted", &found["signerTrusted"], &signed);
        if seal_path(&path).exists() {
            compare("via", &found["via"], &json!("seal"));
        }
        let report = offline(&["report", "--format", "md"], &path, validator);
        compare("report's exit code", &json!(report.code), &json!(0));
        let opened = Document::parse(&std::fs::read(&path).unwrap()).unwrap();
        let whole = json!(opened.record) == record;
        compare("whether it opens whole", &json!(whole), &json!(true));
    }
    broken
}

fn assert_as_released(releases: Vec<PathBuf>) {
    let mut broken = Vec::new();
    for release in releases {
        let expected = read_json(&release.join("expected.json"));
        assert!(!items(&expected).is_empty());
        let signed = find_records(&[&release]).unwrap().into_iter();
        for path in signed.filter(|path| bundle_path(path).exists()) {
            let listed = |it: &Value| path.ends_with(it["record"].as_str().unwrap());
            assert!(items(&expected).iter().any(listed), "{path:?} is unlisted");
        }
        for entry in items(&expected) {
            broken.extend(departures(&release, entry));
        }
    }
    assert_none(&broken);
}

#[test]
fn the_frozen_records_give_their_results() {
    assert_as_released(frozen());
}

#[test]
#[ignore = "needs ../shared/releases"]
fn every_released_record_gives_its_result() {
    assert_as_released(shared());
}

#[test]
fn the_published_examples_give_their_results() {
    let folder = repository().join("evidence");
    // Each sandbox has its own validator, so records that were made again cannot pass.
    let validator = "GBIT6JATQGYKOYGBO3JMWKWL6QRHZI4QDGGHEXGA5DJ4L7TID5R57CZZ";
    for (name, conformant) in [("seller", true), ("facilitator", true), ("buyer", false)] {
        let expected = json!({
            "record": format!("official-{name}.json"), "validator": validator,
            "result": "verified", "conformant": conformant,
        });
        assert_none(&departures(&folder, &expected));
    }
}
