//! When endpoints are tested side by side, and when they take turns.

use counterfoil_sandbox::Config;

use super::{configure, run};
use crate::support::World;

/// The first and last ledger of two endpoints' records. Each must wait for a payment to expire.
fn ranges(world: &World) -> [[u64; 2]; 2] {
    let checks = r#"only = ["X402-06", "X402-09"]"#;
    configure(world, "", &[("a", "x402", checks), ("b", "x402", checks)]);
    run(world, &["--out", "o"]);
    ["o/a.json", "o/b.json"].map(|name| {
        let range = &world.read_json(name)["run"]["ledgers"];
        ["first", "last"].map(|end| range[end].as_u64().unwrap())
    })
}

#[test]
fn on_an_instant_sandbox_no_endpoint_closes_ledgers_under_another() {
    let [a, b] = ranges(&World::new());
    assert!(a[1] <= b[0], "{a:?} and {b:?}");
}

#[test]
fn where_ledgers_keep_a_pace_endpoints_share_them() {
    let [a, b] = ranges(&World::with(Config {
        ledger_ms: Some(300),
        ..Config::default()
    }));
    assert!(b[0] < a[1] && a[0] < b[1], "{a:?} and {b:?}");
}
