//! Reports about MPP channel sellers.

use crate::channel::test;
use crate::support::World;

/// stellar-mpp-sdk issue 82. Wasit before 0.5 called this a double spend.
#[test]
fn refused_vouchers_answered_with_500() {
    let world = World::new();
    let mut run = test(&world, "mpp-channel-refusal-500", "--only MPP-12,MPP-14").exits(1);
    for id in ["MPP-12", "MPP-14"] {
        run = run
            .judges(id, "FAIL", "was refused and no money was lost")
            .judges(id, "FAIL", "mppx 0.10 or newer");
        assert_eq!(
            [&run.row(id)["expected"], &run.row(id)["actual"]],
            ["402", "500"]
        );
    }
}

/// stellar-mpp-sdk issue 66.
#[test]
fn every_channel_refusal_looks_alike() {
    let world = World::new();
    test(
        &world,
        "mpp-channel-uniform-refusals",
        "--only MPP-12,MPP-52",
    )
    .exits(0)
    .judges("MPP-12", "PASS", "like the official SDK")
    .judges("MPP-52", "PASS", "all refused");
}
