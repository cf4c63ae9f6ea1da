//! Faults reported in MPP charge sellers.

use crate::support::{World, record};

/// stellar/stellar-mpp-sdk#60
#[test]
fn a_pushed_payment_that_is_locked_out_is_presented_again_and_not_paid_again() {
    let world = World::new();
    let flags = ["--only", "MPP-37"];
    let run = world.test("mpp-charge", "mpp-charge-locks-out", &flags);
    let run = (run.exits(1).judges("MPP-37", "FAIL", "paid, not served"))
        .judges(
            "MPP-37",
            "FAIL",
            "the same hash was served under a new challenge",
        )
        .judges("MPP-37", "FAIL", "owes a 5xx");
    let record = record(&world, &run);
    let payments = record["payments"].as_array().unwrap().iter();
    assert_eq!(payments.filter(|it| it["check"] == "MPP-37").count(), 1);
}

/// stellar/stellar-mpp-sdk#89
#[test]
fn a_muxed_recipient_that_can_never_be_paid_is_one_failure() {
    let run = World::new().test("mpp-charge", "mpp-charge-muxed-unreadable", &[]);
    let run = run.exits(1).judges("MPP-22", "PASS", "");
    let mut run = run.judges("MPP-01", "FAIL", "muxed recipient");
    assert_eq!(run.json()["failed"], 1);
    for id in [26, 27, 31, 32, 33, 34, 35, 36, 37, 38] {
        run = run.judges(&format!("MPP-{id}"), "SKIP", "no valid payment");
    }
}

/// PHASE-STELLAR/Phase#30
#[test]
fn a_hash_that_is_never_looked_up_buys_many_times() {
    let flags = ["--only", "MPP-37,MPP-38"];
    World::new()
        .test("mpp-charge", "mpp-charge-never-looks-up", &flags)
        .exits(1)
        .judges("MPP-38", "FAIL", "a used hash was accepted")
        .judges("MPP-37", "FAIL", "an unknown hash was accepted");
}
