//! Faults aimed where they would do most harm, each with the verdict that is right.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use counterfoil_record::{Status, Suite};
use rustix::process::Signal;

use super::fault::Fault;
use super::fault::When::{After, Before};
use super::promises::{Calm, PATIENT};
use super::trial::{Case, PAID, Trial, UNPAID, Via, Weather};
use crate::support::World;
use crate::support::proxy::Proxy;

fn x402(fixture: &'static str, only: &[&'static str]) -> Case {
    Case {
        suite: Suite::X402,
        fixture,
        only: only.to_vec(),
        via: Via::Stellar,
    }
}

fn once(kind: &'static str, nth: usize, fault: Fault) -> impl Weather {
    move |its_kind: &str, its_nth| (its_kind == kind && its_nth == nth).then_some(fault)
}

/// Asserts that every promise held, and the verdict on the case's last check.
#[track_caller]
fn expect(trial: &Trial, calm: &Calm, status: Status, detail: &str) {
    assert!(!trial.seen.struck.is_empty());
    assert_eq!(trial.broken_promises(calm), [""; 0]);
    let check = trial.record.checks.last().unwrap();
    assert!(
        check.status == status && check.detail.contains(detail),
        "{check:#?}"
    );
}

#[test]
fn a_leak_is_not_overlooked_because_the_purchase_to_compare_it_with_was_lost() {
    let channel = Case {
        suite: Suite::MppChannel,
        ..x402("mpp-channel-encoded-slash", &["MPP-51", "MPP-39"])
    };
    for case in [
        x402("x402-open-head-redirect", &["X402-06", "X402-24"]),
        channel,
    ] {
        let trial = case.run(World::new(), PATIENT, once(PAID, 0, Fault::Drop(Before)));
        assert_eq!(trial.broken_promises(&Calm::of(&case)), [""; 0]);
        let variants = trial.record.check(case.only[1]).unwrap();
        assert_eq!(variants.status, Status::Error, "{variants:#?}");
    }
}

#[test]
fn a_refusal_after_a_lost_answer_is_no_pass() {
    // It serves the forged payment once, and would refuse it the second time as a replay.
    let case = x402("x402-ignores-signature", &["X402-07"]);
    let calm = Calm::of(&case);
    for fault in [Fault::Drop(After), Fault::Status(503, After)] {
        let trial = case.run(World::new(), PATIENT, once(PAID, 1, fault));
        expect(&trial, &calm, Status::Error, "the target");
    }
    let trial = case.run(World::new(), PATIENT, once(PAID, 1, Fault::RateLimit));
    expect(&trial, &calm, Status::Fail, "was accepted");
}

#[test]
fn a_paid_answer_that_a_gateway_lost_accuses_nobody() {
    let case = x402("x402", &["X402-06"]);
    let calm = Calm::of(&case);
    for fault in [
        Fault::Status(504, After),
        Fault::Status(524, After),
        Fault::CutHead,
    ] {
        let trial = case.run(World::new(), PATIENT, once(PAID, 0, fault));
        expect(&trial, &calm, Status::Error, "the payment settled in");
        assert_eq!(trial.record.payments.len(), 1);
    }
}

#[test]
fn a_fault_that_passes_changes_no_verdict() {
    let case = x402("x402", &["X402-22", "X402-30"]);
    let weather = |kind: &str, nth| match (kind, nth) {
        (UNPAID, 0) => Some(Fault::Status(500, Before)),
        (UNPAID, 1) => Some(Fault::CutBody),
        ("getLedgerEntries", 0) | ("getLedgers", 1) => Some(Fault::EmptyPage),
        ("getLedgers", 0) => Some(Fault::HalfJson),
        // The sandbox has taken a hold that the run never hears of, and misses its release.
        ("sandbox_hold", 0) => Some(Fault::Drop(After)),
        ("sandbox_release", 0) => Some(Fault::Drop(Before)),
        _ => None,
    };
    let trial = case.run(World::new(), PATIENT, weather);
    expect(&trial, &Calm::of(&case), Status::Pass, "was refused");
    assert_eq!(trial.status.code(), Some(0));
}

#[test]
fn an_empty_page_is_not_a_missing_channel() {
    let case = Case {
        suite: Suite::MppChannel,
        fixture: "mpp-channel",
        only: vec!["MPP-10"],
        via: Via::Stellar,
    };
    let trial = case.run(
        World::new(),
        PATIENT,
        once("getLedgerEntries", 0, Fault::EmptyPage),
    );
    expect(&trial, &Calm::of(&case), Status::Error, "the tester's RPC");
}

#[test]
fn a_malformed_request_is_blamed_only_if_it_always_breaks_the_connection() {
    let case = x402("x402", &["X402-23"]);
    let calm = Calm::of(&case);
    // After the opening request, the four malformed ones get three tries each.
    let passing = |kind: &str, nth| {
        (kind == UNPAID && (1..=12).contains(&nth)).then_some(Fault::Drop(Before))
    };
    let trial = case.run(World::new(), PATIENT, passing);
    expect(
        &trial,
        &calm,
        Status::Pass,
        "every malformed payment was refused",
    );

    let world = World::new();
    let crashing = Proxy::start(&world.url("x402"), |call| {
        match call.request.header("payment-signature") {
            Some(_) => Vec::new(),
            None => call.forward().to_bytes(),
        }
    });
    (world.test("test", &crashing.url, &["--only", "X402-23"])).judges(
        "X402-23",
        "FAIL",
        "the connection dropped",
    );
}

#[test]
fn a_payment_timed_by_a_lagging_node_accuses_nobody() {
    let case = x402("x402", &["X402-06"]);
    let world = World::new();
    let (sandbox, runtime) = (world.sandbox.clone(), world.runtime.handle().clone());
    let lags = AtomicBool::new(false);
    // The chain passes the payment's expiry, while the RPC stays where it was.
    let weather = move |kind: &str, _| {
        if kind == PAID {
            runtime.block_on(sandbox.close_ledgers(40)).unwrap();
            // Close times are in whole seconds, and may run a second ahead.
            std::thread::sleep(Duration::from_secs(2));
            lags.store(true, Ordering::SeqCst);
        }
        (kind == "getHealth" && lags.swap(false, Ordering::SeqCst)).then_some(Fault::Lag(40))
    };
    let trial = case.run(world, PATIENT, weather);
    expect(&trial, &Calm::of(&case), Status::Error, "had expired");
}

#[test]
fn a_lagging_node_cannot_hide_an_expiry_in_the_second_of_the_answer() {
    let charge = Case {
        suite: Suite::MppCharge,
        ..x402("mpp-charge", &["MPP-01"])
    };
    for case in [x402("x402", &["X402-06"]), charge] {
        let world = World::with(counterfoil_sandbox::Config {
            ledger_ms: Some(150),
            ..Default::default()
        });
        let (sandbox, runtime) = (world.sandbox.clone(), world.runtime.handle().clone());
        let latest = move || runtime.block_on(sandbox.latest_ledger()).unwrap();
        let lags = AtomicBool::new(false);
        // A payment lives for 30 ledgers at most, and reaches the seller just after them.
        let weather = move |kind: &str, _| {
            if kind == PAID {
                let expiry = latest() + 30;
                while latest() <= expiry {
                    std::thread::sleep(Duration::from_millis(20));
                }
                lags.store(true, Ordering::SeqCst);
            }
            (kind == "getHealth" && lags.swap(false, Ordering::SeqCst)).then_some(Fault::Lag(10))
        };
        let trial = case.run(world, PATIENT, weather);
        expect(&trial, &Calm::of(&case), Status::Error, "had expired");
    }
}

#[test]
fn a_payment_that_lands_after_the_run_has_gone_is_in_its_record() {
    let case = x402("x402", &["X402-06"]);
    let calm = Calm::of(&case);
    for (signal, code) in [(Signal::INT, Some(2)), (Signal::KILL, None)] {
        let trial = case.run(
            World::new(),
            PATIENT,
            once(PAID, 0, Fault::Signal(signal, 0)),
        );
        expect(&trial, &calm, Status::Error, "the run ended");
        assert_eq!(trial.status.code(), code);
        assert!(trial.record.run.incomplete);
        assert_eq!(trial.record.payments.len(), 1);
    }
}

#[test]
fn a_seller_whose_own_rpc_fails_is_neither_cleared_nor_accused() {
    let charge = |fixture| Case {
        suite: Suite::MppCharge,
        fixture,
        only: vec!["MPP-33"],
        via: Via::Stellar,
    };
    let (correct, broken) = (charge("mpp-charge"), charge("mpp-charge-skips-amount"));
    let during = |paid: std::ops::Range<usize>, reason| {
        move |kind: &str, nth| {
            (kind == PAID && paid.contains(&nth)).then_some(Fault::SellerRpcDown(reason))
        }
    };
    let run = |case: &Case, weather| case.run(World::new(), PATIENT, weather);

    // The five bad payments follow the valid one, and nothing in their refusals shows the cause.
    let calm = Calm::of(&broken);
    expect(
        &run(&broken, during(1..6, "Payment verification failed.")),
        &calm,
        Status::Fail,
        "was accepted",
    );
    expect(
        &run(&broken, during(1..99, "connect ECONNREFUSED")),
        &calm,
        Status::Error,
        "own RPC",
    );
    let calm = Calm::of(&correct);
    expect(
        &run(&correct, during(0..1, "fetch failed")),
        &calm,
        Status::Pass,
        "was refused",
    );
    expect(
        &run(&correct, during(6..11, "fetch failed")),
        &calm,
        Status::Pass,
        "was refused",
    );
}
