//! `counterfoil mpp-channel`. That each check passes and fails as it should is `selftest`'s to show.

mod evidence;
mod guards;
mod scripted;
mod sellers;
mod wasit;

use counterfoil_network::{ChannelState, Rpc};
use counterfoil_wire::channel::parse_channel;
use serde_json::Value;

use crate::support::{Output, World, record};

/// The price at every channel fixture, in base units.
const PRICE: i128 = 10_000;

/// Runs the suite against a fixture or URL, with flags separated by spaces.
pub(crate) fn test(world: &World, target: &str, flags: &str) -> Output {
    let flags: Vec<_> = flags.split_whitespace().collect();
    world.test("mpp-channel", target, &flags)
}

/// Like [`test`], with both halves of the destructive guard.
fn destroy(world: &World, fixture: &str, flags: &str) -> Output {
    let guard = format!(
        "--allow-destructive --destructive-channel {}",
        address(world, fixture)
    );
    test(world, fixture, &format!("{guard} {flags}"))
}

fn address(world: &World, fixture: &str) -> String {
    world.fixtures.channel(fixture).unwrap()
}

/// A fixture's channel as the chain has it.
fn on_chain(world: &World, fixture: &str) -> ChannelState {
    let rpc = Rpc::new(world.sandbox.rpc_url()).unwrap();
    let channel = parse_channel(&address(world, fixture)).unwrap();
    world.runtime.block_on(rpc.channel_state(&channel)).unwrap()
}

fn record_path(run: &Output) -> String {
    run.json()["record"].as_str().unwrap().to_owned()
}

/// The total of each voucher that a run signed.
fn vouchers(world: &World, run: &Output) -> Vec<i128> {
    let record = record(world, run);
    let payments = record["payments"].as_array().into_iter().flatten();
    let amount = |payment: &Value| payment["amount"].as_str().unwrap().parse().unwrap();
    payments.map(amount).collect()
}

/// Asserts that a check has no verdict, and of which kind.
#[track_caller]
fn errs(run: &Output, id: &str, kind: &str, detail: &str) {
    let row = run.row(id);
    assert_eq!(
        (&row["status"], &row["errorKind"]),
        (&"ERROR".into(), &kind.into()),
        "{row:#}"
    );
    assert!(row["detail"].as_str().unwrap().contains(detail), "{row:#}");
}
