//! Committed files that are made from the code. `REGENERATE=1 cargo test generated` writes them.

use counterfoil_record::Record;
use counterfoil_report::{Disclosure, Findings};

use crate::support::Desk;
use crate::support::generated::{is_current, schema_is_current};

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
    schema_is_current(
        "buyer-setup",
        schemars::schema_for!(counterfoil_checks::buyer::Setup),
    );
    schema_is_current(
        "buyer-purchase",
        schemars::schema_for!(counterfoil_checks::buyer::Purchase),
    );
    schema_is_current(
        "retry-result",
        schemars::schema_for!(counterfoil_retry::ResultFile),
    );
}
