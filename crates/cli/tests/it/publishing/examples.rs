//! The committed records in `evidence/`, and their pages.

use crate::support::{Desk, Output, repository};

#[test]
fn the_examples_verify_offline_and_their_pages_are_current() {
    let script = repository().join("scripts/evidence");
    let mut desk = Desk::new();
    desk.set("COUNTERFOIL_BIN", env!("CARGO_BIN_EXE_counterfoil"));
    let checked = Output::of(desk.program("bash").arg(script).arg("--check"));
    checked.exits(0).says("3 verified");
}
