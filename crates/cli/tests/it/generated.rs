//! Committed files that are made from the code. `REGENERATE=1 cargo test generated` writes them.

use counterfoil_record::Record;
use counterfoil_report::{Disclosure, Findings};

use crate::support::{Desk, repository};

#[track_caller]
fn is_current(name: &str, content: &str) {
    let path = repository().join(name);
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
fn schema_is_current(name: &str, schema: schemars::Schema) {
    let text = format!("{:#}\n", schema.as_value());
    is_current(&format!("schemas/{name}.schema.json"), &text);
}

#[test]
fn the_catalogue_page() {
    let page = Desk::new().run(&["checks", "--markdown"]).exits(0);
    is_current("docs/checks.md", &page.stdout);
}

#[test]
fn the_schemas() {
    schema_is_current("record", Record::json_schema());
    schema_is_current("verify", schemars::schema_for!(counterfoil_verify::Report));
    let predicate = schemars::schema_for!(counterfoil_attest::Predicate);
    schema_is_current("predicate", predicate);
    schema_is_current("findings", Findings::json_schema());
    schema_is_current("disclosure", Disclosure::json_schema());
}
