//! Records that are older or newer than the verifier.

use counterfoil_attest::{Predicate, sign};
use counterfoil_checks::{CATALOGUE_REVISION, not_covered};
use counterfoil_record::{Digest, Document, canonical};
use serde_json::{Value, json};

use super::{KEY, X402, verify_command};
use crate::support::{Desk, Output};

/// The committed examples are of catalogue 1.
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../evidence");

fn on_old_record(desk: &Desk, command: &str, flags: &[&str]) -> Output {
    let [record, key, validator] = ["official-seller.json", "signer.pub", "validator.txt"]
        .map(|it| format!("{EXAMPLES}/{it}"));
    let validator = std::fs::read_to_string(validator).unwrap();
    let trust = ["--key", &key, "--trust-validator", validator.trim()];
    desk.run(&[&[command, &record, "--offline"], &trust[..], flags].concat())
}

#[test]
fn every_rendering_names_the_catalogue() {
    let desk = Desk::new();
    let file = std::fs::read(format!("{EXAMPLES}/official-seller.json")).unwrap();
    let newer = not_covered(&Document::parse(&file).unwrap().record);
    let newer: Vec<_> = newer.iter().map(|it| it.id.to_string()).collect();
    let report = on_old_record(&desk, "verify", &["--json"]).exits(0).json();
    assert_eq!(report["catalogue"], 1);
    assert_eq!(report["notCovered"], json!(newer));

    let words = "conformant to catalogue 1";
    on_old_record(&desk, "verify", &[]).exits(0).says(words);
    for format in ["md", "html", "junit", "badge"] {
        let rendering = on_old_record(&desk, "report", &["--format", format]);
        let rendering = rendering.exits(0).says(words).stdout;
        assert_eq!(rendering.contains("not covered"), !newer.is_empty());
    }
    on_old_record(&desk, "findings", &["--out", "site"]).exits(0);
    assert!(desk.read("site/findings.md").contains(words));
    assert_eq!(
        desk.read_json("site/findings.json")["chains"][0]["services"]["conformantTo"],
        json!([{"catalogue": 1, "notCovered": newer, "count": 1}])
    );
}

#[test]
fn the_reader_can_ask_for_a_newer_catalogue() {
    let desk = Desk::new();
    on_old_record(&desk, "verify", &["--min-catalogue", "1"]).exits(0);
    let too_old = on_old_record(&desk, "verify", &["--min-catalogue", "2"]).exits(2);
    too_old.says("it was tested to catalogue 1, and --min-catalogue asks for 2");
    let page = on_old_record(&desk, "report", &["--min-catalogue", "2", "--format", "md"]);
    assert!(!page.exits(2).stdout.contains("conformant to"));

    X402.short.publish(&desk, "run");
    let today = CATALOGUE_REVISION.to_string();
    verify_command(&desk, &["run.json", "--min-catalogue", &today]).exits(0);
}

#[test]
fn a_newer_record_asks_for_an_upgrade_unless_its_signature_is_broken() {
    let later = json!(CATALOGUE_REVISION + 1);
    let cases: [&[(&str, Value)]; 6] = [
        &[("/tool/catalogue", later.clone())],
        &[
            ("/tool/catalogue", later.clone()),
            ("/settlements", json!([])),
        ],
        &[("/tool/catalogue", later), ("/payments", json!("reshaped"))],
        &[("/run/suite", json!("escrow"))],
        &[("/run/network", json!("sui:testnet"))],
        &[("/schema", json!("counterfoil.record/v2"))],
    ];
    for edits in cases {
        let desk = Desk::new();
        X402.short.publish(&desk, "run");
        let mut record = desk.read_json("run.json");
        for (pointer, value) in edits {
            *record.pointer_mut(pointer).unwrap() = value.clone();
        }
        desk.write("run.json", canonical(&record));
        // Another format may have another digest.
        if edits[0].0 != "/schema" {
            let stale = verify_command(&desk, &["run.json"]);
            stale.exits(1).says("signs another record");
        }

        let predicate = Predicate::of(&X402.short.record);
        let bundle = sign(&Digest::of(canonical(&record)).0, &predicate, &KEY);
        desk.write("run.sigstore.json", bundle.to_json());
        let report = verify_command(&desk, &["run.json", "--json"])
            .exits(2)
            .json();
        let [problem] = &report["problems"].as_array().unwrap()[..] else {
            panic!("{edits:?}: {report:#}");
        };
        let detail = problem["detail"].as_str().unwrap();
        assert!(detail.ends_with("upgrade Counterfoil"), "{detail}");
        assert_eq!(report["claims"], json!([]));
        assert_ne!(report["summary"]["outcome"], "conformant");
    }
}
