//! `pack`, and zip files as input.

use std::io::{Cursor, Write};

use serde_json::json;
use zip::write::SimpleFileOptions;

use super::Reader;

impl Reader {
    /// Zips files of the desk, as a person would.
    pub(super) fn zip(&self, archive: &str, files: &[&str]) {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for name in files {
            zip.start_file(*name, SimpleFileOptions::default()).unwrap();
            zip.write_all(&std::fs::read(self.path(name)).unwrap())
                .unwrap();
        }
        self.write(archive, zip.finish().unwrap().into_inner());
    }
}

#[test]
fn a_packed_record_gives_what_its_files_give() {
    let reader = Reader::new();
    reader
        .run(&["pack", "runs/x402.json", "--out", "out/a.zip"])
        .exits(0)
        .says("x402.json, x402.seal, x402.sigstore.json");
    let mut loose = reader
        .trusting(&["verify", "runs/x402.json", "--json"])
        .exits(0)
        .json();
    loose["record"] = json!("out/a.zip/x402.json");
    for path in ["out/a.zip", "out", "out/a.zip/x402.json"] {
        assert_eq!(
            reader.trusting(&["verify", path, "--json"]).exits(0).json(),
            loose
        );
    }
    reader
        .trusting(&["report", "out/a.zip"])
        .exits(0)
        .says("Verified record");
    reader
        .trusting(&["findings", "out/a.zip", "--out", "found"])
        .exits(0)
        .says("1  Counted");

    reader
        .run(&["pack", "out/a.zip", "--out", "b.zip"])
        .exits(0);
    let [first, second] = ["out/a.zip", "b.zip"].map(|it| std::fs::read(reader.path(it)).unwrap());
    assert!(first == second);
}

#[test]
fn a_key_inside_an_archive_is_never_trusted() {
    let reader = Reader::new();
    reader.zip(
        "a.zip",
        &[
            "runs/facilitator.json",
            "runs/facilitator.sigstore.json",
            "signer.pub",
        ],
    );
    let report = reader
        .run(&["verify", "a.zip", "--offline", "--json"])
        .exits(2)
        .json();
    assert_eq!(report["signerTrusted"], false);
    assert!(
        report["signer"]
            .as_str()
            .unwrap()
            .contains("an unknown key")
    );
}

#[test]
fn an_archive_of_several_records_is_read_like_a_folder() {
    let reader = Reader::new();
    let files = ["x402", "mpp-charge"]
        .map(|it| [".json", ".sigstore.json", ".seal"].map(|ending| format!("runs/{it}{ending}")));
    reader.zip(
        "all.zip",
        &files
            .iter()
            .flatten()
            .map(String::as_str)
            .collect::<Vec<_>>(),
    );
    reader
        .trusting(&["verify", "all.zip"])
        .exits(0)
        .says("2 records: 2 verified");
    reader
        .trusting(&["report", "all.zip", "--out", "site"])
        .exits(0);
    reader
        .trusting(&["verify", "site"])
        .exits(0)
        .says("2 records: 2 verified");
    reader
        .run(&["pack", "all.zip", "--out", "one.zip"])
        .exits(2)
        .says("2 records; name one");
}

#[test]
fn a_folder_passes_over_no_damaged_archive_and_counts_no_record_twice() {
    let reader = Reader::new();
    reader
        .run(&["pack", "runs/x402.json"])
        .exits(0)
        .says("runs/x402.zip");
    reader.zip("runs/other.zip", &["signer.pub"]);
    reader
        .trusting(&["verify", "runs"])
        .exits(0)
        .says("5 records: 5 verified");
    reader
        .trusting(&["verify", "runs/other.zip"])
        .exits(2)
        .says("holds no .json record");

    let whole = std::fs::read(reader.path("runs/x402.zip")).unwrap();
    reader.write("runs/cut.zip", &whole[..whole.len() / 2]);
    reader
        .trusting(&["verify", "runs"])
        .exits(2)
        .says("not a sound zip file");
}

#[test]
fn no_slip_costs_a_file() {
    let reader = Reader::new();
    reader.write("kept.zip", "something else");
    for (args, words) in [
        (["pack", "runs/x402.json", "--out", "kept.zip"], "--force"),
        (
            ["pack", "runs/x402.json", "--out", "runs/x402.seal"],
            "must end in .zip",
        ),
        (
            ["pack", "runs/x402.sigstore.json", "--out", "a.zip"],
            "not its bundle",
        ),
        (["pack", "signer.pub", "--out", "a.zip"], "not JSON"),
        (
            ["pack", "absent.json", "--out", "a.zip"],
            "cannot pack absent.json",
        ),
        (
            ["page", "--json", "--out", "runs/x402.json"],
            "must end in .html",
        ),
    ] {
        reader.run(&args).exits(2).says(words);
    }
    assert_eq!(reader.read("kept.zip"), "something else");
    assert!(!reader.path("a.zip").exists());
    reader.trusting(&["verify", "runs/x402.json"]).exits(0);
    reader
        .run(&[
            "pack",
            "runs/facilitator.json",
            "--out",
            "kept.zip",
            "--force",
        ])
        .exits(0)
        .says("no seal");
}
