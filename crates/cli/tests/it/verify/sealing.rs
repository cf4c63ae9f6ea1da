//! `counterfoil seal`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use counterfoil_ledger::archive::{Category, checkpoint_of};
use counterfoil_wire::stellar::Keypair;

use super::X402;
use crate::support::{Desk, Output, World};

fn seal(desk: &Desk, archive: &str, validator: &str) -> Output {
    desk.run(&[
        "seal",
        "run.json",
        "--archive",
        archive,
        "--trust-validator",
        validator,
    ])
}

/// A desk with a true record as `run.json`, and no seal.
fn unsealed() -> Desk {
    let desk = Desk::new();
    desk.write("run.json", X402.short.record.to_bytes());
    desk
}

#[test]
fn an_unpublished_checkpoint_is_waited_for_or_given_a_time() {
    let world = World::new();
    let flags = ["--only", "X402-06", "--out", "run.json"];
    world.test("test", "x402", &flags).exits(0);
    // Nobody asks the public network to hurry, so this must look like a run on it.
    world.write(
        "run.json",
        world
            .read("run.json")
            .replace("\"sandbox\":true", "\"sandbox\":false"),
    );
    let (archive, validator) = (world.sandbox.archive_url(), world.sandbox.validator());

    let early = seal(&world, archive, validator).exits(2);
    early
        .says("the seal needs 1087; come back after ")
        .says(" UTC, or add --wait");
    assert!(!world.path("run.seal").exists());

    let args = [
        "seal",
        "run.json",
        "--wait",
        "--archive",
        archive,
        "--trust-validator",
        validator,
    ];
    let mut command = world.command(&args);
    let mut waiting = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut notes = BufReader::new(waiting.stderr.take().unwrap()).lines();
    let note = notes.next().unwrap().unwrap();
    assert!(note.starts_with("waiting: "), "{note}");
    (world.runtime.block_on(world.sandbox.close_ledgers(64))).unwrap();
    assert!(waiting.wait().unwrap().success());
    assert!(world.path("run.seal").exists());
}

#[test]
fn the_command_that_it_prints_verifies_after_the_sandbox_has_stopped() {
    let world = World::new();
    let flags = ["--only", "X402-06", "--out", "my run.json"];
    world.test("test", "x402", &flags).exits(0);
    let printed = world.seal("my run.json").stdout;
    world.runtime.block_on(world.sandbox.stop());
    let words = shlex::split(printed.lines().last().unwrap()).unwrap();
    let args: Vec<_> = words[1..].iter().map(String::as_str).collect();
    world.run(&args).exits(0).says("read from the seal");
}

#[test]
fn a_copy_of_the_archive_gives_the_same_seal_unless_it_is_damaged() {
    let (desk, sandbox) = (unsealed(), &X402.world.sandbox);
    let range = X402.short.record.run.ledgers.as_ref().unwrap();
    let client = counterfoil_network::http::client_for(&sandbox.archive_url().parse().unwrap());
    let client = client.build().unwrap();
    for checkpoint in [range.first, range.last + 1].map(checkpoint_of) {
        for kind in [
            Category::Ledger,
            Category::Transactions,
            Category::Results,
            Category::Scp,
        ] {
            let path = kind.path(checkpoint);
            let url = format!("{}/{path}", sandbox.archive_url());
            let fetch = async { client.get(url).send().await?.bytes().await };
            let copy = desk.path("copy").join(path);
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            std::fs::write(copy, X402.world.runtime.block_on(fetch).unwrap()).unwrap();
        }
    }
    seal(&desk, "copy", sandbox.validator()).exits(0);
    assert_eq!(
        std::fs::read(desk.path("run.seal")).unwrap(),
        X402.short.seal
    );

    std::fs::remove_file(desk.path("run.seal")).unwrap();
    let results = format!(
        "copy/{}",
        Category::Results.path(checkpoint_of(range.first))
    );
    desk.write(&results, "<html>");
    seal(&desk, "copy", sandbox.validator())
        .exits(2)
        .says("the results file cannot be read");
    std::fs::remove_file(desk.path(&results)).unwrap();
    seal(&desk, "copy", sandbox.validator())
        .exits(2)
        .says("the archive has no results/");
    assert!(!desk.path("run.seal").exists());
}

#[test]
fn nothing_is_written_for_another_chain_or_other_validators() {
    let (desk, sandbox) = (unsealed(), &X402.world.sandbox);
    let stranger = Keypair::from_seed([1; 32]).address();
    seal(&desk, sandbox.archive_url(), &stranger)
        .exits(2)
        .says("check --trust-validator");

    let reset = World::new();
    let (archive, validator) = (reset.sandbox.archive_url(), reset.sandbox.validator());
    seal(&desk, archive, validator)
        .exits(2)
        .says("as after a reset");
    let last = X402.short.record.run.ledgers.as_ref().unwrap().last;
    (reset
        .runtime
        .block_on(reset.sandbox.close_ledgers(last - 900)))
    .unwrap();
    seal(&desk, archive, validator)
        .exits(2)
        .says("as after a reset");
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 1);
}

#[test]
fn an_existing_seal_is_checked_and_never_overwritten() {
    let (desk, sandbox) = (unsealed(), &X402.world.sandbox);
    let again = || seal(&desk, sandbox.archive_url(), sandbox.validator());
    desk.write("run.seal", &X402.short.seal);
    again().exits(0);
    desk.write("run.seal", &X402.good.seal);
    again()
        .exits(2)
        .says("exists and does not seal this record");
    assert_eq!(
        std::fs::read(desk.path("run.seal")).unwrap(),
        X402.good.seal
    );
}
