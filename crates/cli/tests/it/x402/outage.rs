//! A seller that relays an internal error of its facilitator's.

use crate::support::World;

#[test]
fn a_refusal_during_an_outage_is_no_pass() {
    let flags = ["--only", "X402-07,X402-08,X402-09,X402-10,X402-30"];
    let mut run = World::new()
        .test("test", "x402-rpc-outage", &flags)
        .exits(2);
    for id in flags[1].split(',') {
        run = run.judges(id, "ERROR", "may have been down");
    }
}

#[test]
fn an_internal_error_is_a_refusal_if_a_later_payment_is_served() {
    World::new()
        .test(
            "test",
            "x402-throws-on-forgery",
            &["--only", "X402-07,X402-26"],
        )
        .exits(0)
        .judges("X402-07", "PASS", "refused (402)");
}
