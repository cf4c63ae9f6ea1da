//! `report` and `findings`, on records of real runs.

mod examples;
mod findings;
mod hostile_text;
mod report;

use crate::support::{Output, World};

/// Runs `report` or `findings`, trusting `signer.pub` and the sandbox's RPC.
fn publish(world: &World, args: &[&str]) -> Output {
    let trust = ["--key", "signer.pub", "--rpc-url", world.sandbox.rpc_url()];
    world.run(&[args, &trust].concat())
}

/// Tests an x402 seller and signs the record.
fn signed_run(world: &World, target: &str, record: &str, flags: &[&str]) {
    world.test("test", target, &[flags, &["--out", record]].concat());
    world.attest(record);
}

#[track_caller]
fn holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
