//! Comparing a committed file with what the code makes. The binary's own tests use this too.

use std::path::Path;

/// With `REGENERATE` set, it writes the file first.
#[track_caller]
pub(crate) fn is_current(name: &str, content: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(name);
    if std::env::var_os("REGENERATE").is_some() {
        std::fs::write(&path, content).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(
        committed == content,
        "{name} is stale; run `REGENERATE=1 cargo test generated`"
    );
}

#[track_caller]
pub(crate) fn schema_is_current(name: &str, schema: schemars::Schema) {
    let text = format!("{:#}\n", schema.as_value());
    is_current(&format!("schemas/{name}.schema.json"), &text);
}
