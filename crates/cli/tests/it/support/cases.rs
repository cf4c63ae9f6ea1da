//! Keeps every verification that the tests make, forgeries and all, in the folder that `COUNTERFOIL_TEST_CASES` names. `scripts/install-check` puts each to `verify.html`.
//!
//! A case is a folder of evidence, and `case.txt`: the arguments of `verify`, as JSON.

use std::path::{Path, PathBuf};

use counterfoil_verify::{MAX_ARCHIVE_BYTES, Policy, bundle_path, find_records, seal_path};
use serde_json::json;

/// The flags that the page has a field for. It has no RPC, so a case is always offline.
const VALUES: [&str; 6] = [
    "--identity",
    "--issuer",
    "--trust-validator",
    "--seller-key",
    "--max-ledgers",
    "--min-catalogue",
];
const FILES: [&str; 2] = ["--key", "--trusted-root"];

/// Keeps what `counterfoil ARGS`, run in `folder`, would verify.
pub(crate) fn keep_command(folder: &Path, args: &[&str]) {
    let Some(args) = args.strip_prefix(&["verify"]) else {
        return;
    };
    let Some(mut case) = Case::new() else {
        return;
    };
    let mut words = args
        .iter()
        .flat_map(|it| it.splitn(if it.starts_with("--") { 2 } else { 1 }, '='));
    while let Some(word) = words.next() {
        match word {
            "--rpc-url" => drop(words.next()),
            "--require-log" => case.args.push(word.to_owned()),
            _ if VALUES.contains(&word) => case.flag(word, words.next().unwrap_or_default()),
            _ if FILES.contains(&word) => {
                let name = format!(
                    "{}.{}",
                    case.args.len(),
                    if word == "--key" { "pub" } else { "root" }
                );
                case.copy(&folder.join(words.next().unwrap_or_default()), &name);
                case.flag(word, &name);
            }
            _ if word.starts_with('-') => {}
            _ => case.records(&folder.join(word)),
        }
    }
    case.finish();
}

/// Keeps what a `Verifier` with this policy would verify.
pub(crate) fn keep_policy(record: &Path, policy: &Policy) {
    let Some(mut case) = Case::new() else {
        return;
    };
    for (index, key) in policy.signers.keys.iter().enumerate() {
        let name = format!("{index}.pub");
        std::fs::write(case.folder.path().join(&name), key.to_pem()).unwrap();
        case.flag("--key", &name);
    }
    for validator in policy.validators.iter().flat_map(|it| it.addresses()) {
        case.flag("--trust-validator", &validator);
    }
    case.flag("--max-ledgers", &policy.max_ledgers.to_string());
    case.records(record);
    case.finish();
}

struct Case {
    folder: tempfile::TempDir,
    args: Vec<String>,
    records: Vec<String>,
    /// Whether every file could be copied as it is. A pipe or an endless file cannot.
    whole: bool,
}

impl Case {
    fn new() -> Option<Self> {
        let parent = PathBuf::from(std::env::var_os("COUNTERFOIL_TEST_CASES")?);
        let test = std::thread::current()
            .name()
            .unwrap_or("test")
            .replace("::", ".");
        let folder = tempfile::TempDir::with_prefix_in(test + "-", parent).unwrap();
        Some(Self {
            folder,
            args: Vec::new(),
            records: Vec::new(),
            whole: true,
        })
    }

    fn flag(&mut self, flag: &str, value: &str) {
        self.args.extend([flag, value].map(str::to_owned));
    }

    fn records(&mut self, path: &Path) {
        let is_zip = path.extension().is_some_and(|it| it == "zip");
        for record in if is_zip {
            vec![path.to_owned()]
        } else {
            find_records(&[path]).unwrap_or_default()
        } {
            let name = format!(
                "{:03}.{}",
                self.records.len(),
                if is_zip { "zip" } else { "json" }
            );
            self.copy(&record, &name);
            for beside in [bundle_path, seal_path]
                .into_iter()
                .filter(|it| it(&record).exists())
            {
                self.copy(&beside(&record), &beside(name.as_ref()).to_string_lossy());
            }
            self.records.push(name);
        }
    }

    fn copy(&mut self, from: &Path, name: &str) {
        self.whole &= from
            .metadata()
            .is_ok_and(|it| it.is_file() && it.len() <= MAX_ARCHIVE_BYTES as u64)
            && std::fs::copy(from, self.folder.path().join(name)).is_ok();
    }

    fn finish(self) {
        if self.whole && !self.records.is_empty() {
            let args = json!([self.records, self.args].concat());
            std::fs::write(self.folder.keep().join("case.txt"), args.to_string()).unwrap();
        }
    }
}
