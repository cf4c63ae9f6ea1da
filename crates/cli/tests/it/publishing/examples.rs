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

#[test]
fn the_script_makes_new_records_only_in_a_new_folder() {
    let script = repository().join("scripts/evidence");
    let desk = Desk::new();
    std::fs::create_dir(desk.path("evidence")).unwrap();
    let run = |args: &[&str]| Output::of(desk.program("bash").arg(&script).args(args)).exits(2);
    run(&[]).says("usage");
    run(&["--new", "evidence"]).says("never overwritten");
}
