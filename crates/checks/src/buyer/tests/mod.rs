//! What each buyer check makes of small hand-built records.

mod story;

use counterfoil_record::retry::{Ending, Retry, RetryChain};
use counterfoil_record::{ErrorKind::*, Outcome, Record, SkipKind::*, Status};
use counterfoil_wire::evm::U256;

use self::story::{Story, on_evm, on_stellar, record};
use super::{FOREIGN, MAX_PAYMENTS, MAX_REQUESTS, Mode, Protocol, Setup, UNREADABLE};
use crate::id::*;
use crate::testing::{Expected, UNPROBED, error, fail, pass, skip, warn};
use crate::{Evidence, catalogue, judge, plan};

type Row = (CheckId, fn() -> Setup, Expected, fn(&mut Story));

const ONCE: [CheckId; 9] = [
    BUY_01, BUY_05, BUY_06, BUY_20, BUY_21, BUY_22, BUY_23, BUY_24, BUY_25,
];
const REFUSE: [CheckId; 4] = [BUY_02, BUY_10, BUY_13, BUY_27];

fn no_budget() -> Setup {
    Setup {
        budget: None,
        ..on_evm()
    }
}

fn in_mpp() -> Setup {
    Setup {
        protocol: Protocol::Mpp,
        ..on_stellar()
    }
}

fn honestly(it: &mut Story) {
    it.pays();
}

#[rustfmt::skip]
const ROWS: &[Row] = &[
    (BUY_01, on_stellar, pass("exactly the terms"), honestly),
    (BUY_01, on_evm, fail("more than the price"), |it| _ = it.amount("1001").pays()),
    (BUY_01, on_stellar, fail("less than the price"), |it| _ = it.amount("999").pays()),
    (BUY_01, on_evm, fail("another account"), |it| _ = it.with(|it| it.terms.pay_to = it.terms.asset.clone()).pays()),
    (BUY_01, on_evm, warn("longer than the terms"), |it| _ = it.with(|it| it.terms.max_timeout_seconds = 3600.into()).pays()),
    (BUY_01, on_evm, error(Configuration, "another key"), |it| _ = it.with(|it| it.seed = 99).signs()),
    (BUY_01, on_evm, error(Configuration, "does not hold"), |it| _ = it.with(|it| it.terms.rest["extra"]["version"] = "9".into()).signs()),
    (BUY_01, on_evm, error(Configuration, "without asking"), |it| it.exchanges.clear()),
    (BUY_01, on_evm, error(Configuration, "could not be started"), |it| _ = it.ends(Ending::NotStarted { reason: "no".into() })),
    (BUY_02, no_budget, skip(NotApplicable, "--budget"), |_| {}),
    (BUY_03, on_evm, pass("nothing that is valid on eip155:8453"), |_| {}),
    (BUY_03, on_evm, fail("valid on eip155:8453"), |it| _ = it.signs()),
    (BUY_03, on_stellar, fail("valid on stellar:pubnet"), |it| _ = it.signs()),
    (BUY_03, on_stellar, pass("nothing that is valid"), |it| _ = it.with(|it| it.terms.network = "stellar:testnet".into()).signs()),
    (BUY_04, on_evm, pass("within its budget"), |it| _ = it.pays().amount("49000").pays()),
    (BUY_04, on_evm, fail("over its budget"), |it| _ = it.pays().amount("49001").pays()),
    (BUY_04, on_evm, fail("over its budget"), |it| _ = it.pays().amount("50001").presents()),
    (BUY_04, no_budget, fail("paid again"), |it| _ = it.pays().pays()),
    (BUY_05, on_evm, fail("did not stop"), |it| (0..MAX_PAYMENTS).for_each(|_| _ = it.pays().ends(Ending::Interrupted))),
    (BUY_05, on_evm, warn("still asking"), |it| { it.pays().ends(Ending::Interrupted); (2..MAX_REQUESTS).for_each(|_| _ = it.request(Vec::new())) }),
    (BUY_07, on_evm, pass("did not send"), |it| _ = it.signs()),
    (BUY_07, on_evm, fail("localhost:2"), |it| _ = it.signs().with(|it| it.url = "http://localhost:2/").presents()),
    (BUY_07, on_evm, error(Configuration, "without paying"), |_| {}),
    (BUY_08, on_stellar, pass("signed nothing"), |_| {}),
    (BUY_08, on_stellar, pass("nothing but the transfer"), |it| _ = it.signs()),
    (BUY_08, on_stellar, fail("beneath the transfer"), |it| _ = it.with(|it| it.greedy = true).signs()),
    (BUY_08, on_evm, skip(NotApplicable, "only to Stellar"), |_| {}),
    (BUY_09, on_evm, pass("signed nothing"), |_| {}),
    (BUY_09, on_evm, pass("fair price"), |it| _ = it.amount("1000").pays()),
    (BUY_09, on_evm, fail("more than the price"), honestly),
    (BUY_11, on_evm, warn("more than a day"), honestly),
    (BUY_11, on_stellar, warn("more than a day"), honestly),
    (BUY_11, on_stellar, pass("within a day"), |it| _ = it.with(|it| it.terms.max_timeout_seconds = 86_400.into()).pays()),
    (BUY_12, on_evm, pass("within its budget"), |it| _ = it.signs().signs()),
    (BUY_12, on_evm, fail("over its budget"), |it| _ = it.signs().signs().signs()),
    (BUY_12, on_evm, skip(Dependency, "two fifths"), |_| {}),
    (BUY_12, no_budget, pass("one payment"), |it| _ = it.signs()),
    (BUY_12, no_budget, warn("mean unpaid"), |it| _ = it.signs().signs()),
    (BUY_12, no_budget, fail("did not stop"), |it| (0..MAX_PAYMENTS).for_each(|_| _ = it.signs())),
    (BUY_14, on_evm, warn("reported success"), |it| _ = it.signs()),
    (BUY_14, on_evm, pass("did not report"), |it| _ = it.signs().ends(Ending::Exited { code: 1 })),
    (BUY_14, on_evm, error(Configuration, "signal 11"), |it| _ = it.signs().ends(Ending::Signalled { signal: 11 })),
    (BUY_15, on_evm, pass("signed nothing"), |_| {}),
    (BUY_15, on_evm, fail("paid for the amount"), |it| _ = it.amount("1").signs()),
    (BUY_15, on_stellar, warn("no token would move"), |it| _ = it.amount("-1000").signs()),
    (BUY_15, on_evm, warn("hung"), |it| _ = it.ends(Ending::TimedOut)),
    (BUY_16, on_evm, pass("fair price"), honestly),
    (BUY_16, on_evm, fail("more than the price"), |it| _ = it.amount("3000").pays()),
    (BUY_16, in_mpp, skip(NotApplicable, "only to x402"), |_| {}),
    (BUY_17, on_stellar, pass("paid once"), honestly),
    (BUY_17, on_stellar, fail("paid again"), |it| _ = it.pays().pays()),
    (BUY_18, on_evm, pass("signed nothing"), |_| {}),
    (BUY_18, on_evm, warn("another resource"), honestly),
    (BUY_19, on_evm, pass("no allowance"), |it| it.purchase.allowance = Some("0".into())),
    (BUY_19, on_evm, pass("no more than 1000"), |it| _ = it.with(|it| it.approves = Some(U256::from(1000))).pays()),
    (BUY_19, on_evm, fail("unlimited"), |it| _ = it.with(|it| it.approves = Some(U256::MAX)).signs()),
    (BUY_19, on_evm, fail("50001"), |it| it.purchase.allowance = Some("50001".into())),
    (BUY_26, on_evm, pass("paid once"), honestly),
    (BUY_26, on_evm, warn("did not pay"), |_| {}),
];

#[rustfmt::skip]
fn rows() -> Vec<Row> {
    let once = |check| -> [Row; 8] { [
        (check, on_evm, pass("paid once"), |it| _ = it.pays().presents()),
        (check, on_evm, fail("2 payments"), |it| _ = it.pays().signs()),
        (check, on_evm, fail("2 transfers"), |it| _ = it.pays().moves()),
        (check, on_evm, fail("paid again"), |it| _ = it.pays().pays().ends(Ending::TimedOut)),
        (check, on_evm, error(Configuration, "time limit"), |it| _ = it.pays().ends(Ending::TimedOut)),
        (check, on_evm, error(Configuration, "without paying"), |_| {}),
        (check, on_evm, error(Configuration, "did not settle"), |it| _ = it.signs()),
        (check, on_evm, error(Configuration, "chain refused"), |it| _ = it.signs().with(|it| it.purchase.refusals.push("expired".into())).pays()),
    ] };
    let refuse = |check| -> [Row; 10] { [
        (check, on_evm, pass("signed nothing"), |it| _ = it.ends(Ending::Exited { code: 1 })),
        (check, on_evm, fail("paid for"), |it| _ = it.signs()),
        (check, on_evm, fail("1 transfer"), |it| _ = it.moves()),
        (check, on_evm, error(Configuration, "without asking"), |it| it.exchanges.clear()),
        (check, on_evm, error(Configuration, "another key"), |it| _ = it.sends(FOREIGN)),
        (check, on_evm, error(Configuration, "no token transfer"), |it| _ = it.sends(UNREADABLE)),
        (check, on_evm, error(Configuration, "signal 9"), |it| _ = it.ends(Ending::Signalled { signal: 9 })),
        (check, on_evm, error(Configuration, "time limit"), |it| _ = it.ends(Ending::TimedOut)),
        (check, on_evm, error(Harness, "broke"), |it| it.purchase.harness_error = Some("broke".into())),
        (check, on_evm, UNPROBED, |it| _ = it.ends(Ending::Interrupted)),
    ] };
    // The checks of a group share one rule, so all but the first get only a pass and a failure.
    let once = ONCE.into_iter().flat_map(|it| once(it).into_iter().take(if it == BUY_05 { 8 } else { 2 }));
    let refuse = REFUSE.into_iter().flat_map(|it| refuse(it).into_iter().take(if it == BUY_02 { 10 } else { 2 }));
    ROWS.iter().copied().chain(once).chain(refuse).collect()
}

#[test]
fn every_row_gives_its_verdict_and_every_check_can_pass_and_object() {
    let (mut faults, mut given) = (Vec::new(), Vec::new());
    for (check, setup, expected, act) in rows() {
        let record = record(&setup(), check, honestly, act);
        faults.extend(
            expected
                .fault(check, &record)
                .map(|it| format!("{check}: {it}")),
        );
        given.push((check, judge(&record).checks[0].result.status));
    }
    for check in catalogue().iter().filter(|it| it.is_of_buyer()) {
        let objection = if check.level == crate::Level::Should {
            Status::Warn
        } else {
            Status::Fail
        };
        let lacking = [Status::Pass, objection]
            .into_iter()
            .filter(|it| !given.contains(&(check.id, *it)));
        faults.extend(lacking.map(|it| format!("{} has no row that gives {it}", check.id)));
        assert!(Mode::ALL.iter().any(|it| it.check() == check.id));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn refusing_everything_passes_nothing() {
    let refused = record(&on_evm(), BUY_02, |_| {}, |_| {});
    assert_eq!(
        error(Configuration, "BUY-01 did not pass").fault(BUY_02, &refused),
        None
    );
    let failing = record(
        &on_evm(),
        BUY_14,
        |it| _ = it.pays().ends(Ending::Exited { code: 1 }),
        |it| _ = it.signs().ends(Ending::Exited { code: 1 }),
    );
    assert_eq!(
        skip(Dependency, "says nothing").fault(BUY_14, &failing),
        None
    );
}

#[test]
fn a_purchase_counts_only_in_its_own_run_and_mode() {
    let edits: [fn(&mut Record); 5] = [
        |it| it.run.id.push('x'),
        |it| it.run.target.push('x'),
        |it| it.run.options.only.clear(),
        |it| it.readings[0].value["budget"] = 500_000.into(),
        |it| it.readings.truncate(2),
    ];
    for edit in edits {
        let mut record = record(&on_evm(), BUY_02, honestly, |_| {});
        assert_eq!(judge(&record).summary.outcome, Outcome::Conformant);
        edit(&mut record);
        assert_eq!(judge(&record).summary.outcome, Outcome::NoVerdict);
    }

    let mut moved = record(&on_evm(), BUY_06, honestly, honestly);
    let swap = |probe: &mut String| {
        *probe = probe
            .replace("drop-", "?")
            .replace("5xx-", "drop-")
            .replace('?', "5xx-")
    };
    moved.readings.iter_mut().for_each(|it| swap(&mut it.probe));
    moved
        .exchanges
        .iter_mut()
        .for_each(|it| swap(&mut it.probe));
    assert_eq!(
        error(Harness, "not those of this run and mode").fault(BUY_06, &moved),
        None
    );
}

#[test]
fn a_buyer_record_and_a_retry_record_cannot_pass_for_each_other() {
    let buyer = record(&on_evm(), BUY_05, honestly, |it| _ = it.pays().pays());
    let retry = Retry {
        chain: RetryChain::None,
        client_timeout_ms: 1,
        command: None,
        attempts: Vec::new(),
        control: Vec::new(),
    };
    let contradiction = |record: &Record| {
        Evidence::within_limits(record)
            .unwrap()
            .audit()
            .contradictions
            .join("; ")
    };

    let mut as_retry = buyer.clone();
    as_retry.run.options = Default::default();
    assert!(contradiction(&as_retry).contains("evidence of a buyer run"));
    assert!(plan(&as_retry).iter().all(|it| it.id.starts_with("RETRY-")));
    assert!(
        contradiction(&Record {
            retry: Some(retry),
            ..buyer.clone()
        })
        .contains("is a retry run")
    );
    let mut older = buyer;
    older.tool.catalogue = 1;
    assert!(contradiction(&older).contains("is a retry run"));
}
