//! Finding the records among files and folders.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use counterfoil_record::MAX_RECORD_BYTES;
use counterfoil_verify::{bundle_path, find_records, seal_path};
use serde_json::Value;

use crate::exit::Exit;
use crate::verifying::records_in;
use crate::{files, terminal};

/// How every record begins, as it was written.
const OPENING: &[u8] = br#"{"checks":["#;
/// Any two of these make a file a record, whatever became of its `schema`.
const FIELDS: [&str; 5] = ["checks", "exchanges", "payments", "run", "tool"];

/// What a search found.
pub(crate) struct Listing {
    pub(crate) records: Vec<PathBuf>,
    /// How many JSON files in the folders are something else.
    pub(crate) passed_over: usize,
}

impl Listing {
    /// A file that is named is always listed. Finding none is an error, never a success.
    pub(crate) fn of(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut records = find_records(paths)?;
        let found = records.len();
        records.retain(|it| !is_something_else(it) || paths.contains(it));
        let listing = Self {
            passed_over: found - records.len(),
            records,
        };
        let names: Vec<_> = paths.iter().map(|it| it.display().to_string()).collect();
        ensure!(
            !listing.records.is_empty(),
            "there is no .json record in {}{}",
            names.join(", "),
            listing
                .remark()
                .map(|it| format!("; {it}"))
                .unwrap_or_default()
        );
        Ok(listing)
    }

    /// What to tell the user, if files were passed over.
    pub(crate) fn remark(&self) -> Option<String> {
        match self.passed_over {
            0 => None,
            1 => Some("passed over 1 JSON file that is not a record".to_owned()),
            count => Some(format!(
                "passed over {count} JSON files that are not records"
            )),
        }
    }
}

/// Whether a command was given one record, or a folder or several.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layout {
    One,
    Several,
}

impl Layout {
    pub(crate) fn print_json(self, value: &Value) {
        match self {
            Self::One => terminal::print_json(value),
            Self::Several => terminal::print_json_line(value),
        }
    }
}

/// Does the work for each record. Among several, one that fails does not stop the rest.
pub(crate) async fn each_record<F: Future<Output = anyhow::Result<Exit>>>(
    paths: &[PathBuf],
    work: impl Fn(PathBuf, Layout) -> F,
) -> anyhow::Result<Exit> {
    if let [only] = paths
        && !only.is_dir()
    {
        return work(only.clone(), Layout::One).await;
    }
    let mut exit = Exit::Success;
    for record in records_in(paths)? {
        let name = terminal::quoted_path(&record);
        exit = exit.max(work(record, Layout::Several).await.unwrap_or_else(|error| {
            terminal::note(format!("error: {name}: {error:#}"));
            Exit::NoVerdict
        }));
    }
    Ok(exit)
}

/// True only of a file that can be read, and shows no sign of ever having been a record.
fn is_something_else(path: &Path) -> bool {
    if path
        .extension()
        .is_none_or(|it| !it.eq_ignore_ascii_case("json"))
        || !path.is_file()
    {
        return false;
    }
    let mut start = [0; OPENING.len()];
    let opens_as_record = File::open(path)
        .and_then(|mut it| it.read_exact(&mut start))
        .is_ok()
        && start == OPENING;
    if opens_as_record || bundle_path(path).exists() || seal_path(path).exists() {
        return false;
    }
    files::read_text(path, MAX_RECORD_BYTES).is_ok_and(|text| is_other_json(&text))
}

fn is_other_json(text: &str) -> bool {
    let few = |has: &dyn Fn(&str) -> bool| FIELDS.iter().filter(|it| has(it)).count() < 2;
    match serde_json::from_str::<Value>(text) {
        Ok(json) => {
            !json["schema"]
                .as_str()
                .is_some_and(|it| it.starts_with("counterfoil.record"))
                && few(&|name| json.get(name).is_some())
        }
        // Such as tsconfig.json. No damage puts a comment in a record.
        Err(_) => {
            text.lines()
                .any(|it| it.trim_start().starts_with("//") || it.trim_start().starts_with("/*"))
                && few(&|name| text.contains(&format!("\"{name}\"")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_other_json;

    #[test]
    fn only_what_was_never_a_record_is_passed_over() {
        for other in [
            r#"{"name": "shop", "run": "x"}"#,
            "[]",
            "{\n// strict\n\"a\": 1}",
            r#"{"schema": "counterfoil.findings/v1"}"#,
        ] {
            assert!(is_other_json(other), "{other}");
        }
        for damaged in [
            "",
            "{\n  \"checks\": [",
            r#"{"schema": "counterfoil.record/v9"}"#,
            r#"{"run": {}, "tool": {}}"#,
            "// x\n{\"run\": 1, \"checks\": 2}",
        ] {
            assert!(!is_other_json(damaged), "{damaged}");
        }
    }
}
