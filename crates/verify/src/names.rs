//! What the files beside a record are called.

use std::path::{Path, PathBuf};

const BUNDLE_ENDING: &str = ".sigstore.json";
const SEAL_ENDING: &str = ".seal";

/// The attestation of `NAME.json`: `NAME.sigstore.json`.
pub fn bundle_path(record: &Path) -> PathBuf {
    beside(record, BUNDLE_ENDING)
}

/// The seal of `NAME.json`: `NAME.seal`.
pub fn seal_path(record: &Path) -> PathBuf {
    beside(record, SEAL_ENDING)
}

/// The record that a file would lie beside, if it is named like an attestation or a seal.
pub(crate) fn record_beside(path: &Path) -> Option<String> {
    let name = path.to_str()?;
    let stem = name
        .strip_suffix(BUNDLE_ENDING)
        .or(name.strip_suffix(SEAL_ENDING))?;
    Some(format!("{stem}.json"))
}

fn beside(record: &Path, ending: &str) -> PathBuf {
    let stem = if is_json(record) {
        record.with_extension("")
    } else {
        record.to_owned()
    };
    let mut name = stem.into_os_string();
    name.push(ending);
    name.into()
}

fn is_json(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// Whether a file in a folder or an archive is taken for a record.
pub(crate) fn is_record(path: &Path) -> bool {
    is_json(path) && !path.to_string_lossy().ends_with(BUNDLE_ENDING)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn side_files_keep_every_dot_but_the_extension() {
        assert_eq!(
            seal_path(Path::new("a/api.example.org.json")),
            Path::new("a/api.example.org.seal")
        );
        assert_eq!(
            bundle_path(Path::new("run.v2")),
            Path::new("run.v2.sigstore.json")
        );
    }
}
