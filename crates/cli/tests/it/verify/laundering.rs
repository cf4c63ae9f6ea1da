//! A service took a payment that it should have refused, and the chain shows it. Its operator
//! tries every way to get a conformant record out of that run.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use counterfoil_checks::CHALLENGE;
use counterfoil_record::{Instrument, Record, Status};
use counterfoil_verify::Conclusion::{Inconclusive, Refuted, Verified};
use counterfoil_verify::Step;
use counterfoil_wire::authorization::Transfer;
use counterfoil_wire::x402::{PAYMENT_RESPONSE, SETTLEMENT_PENDING};
use serde_json::json;

use super::forger::*;
use super::framing::{carry, signed, transfer_of};
use super::{Evidence, X402, verify_command};
use crate::support::{Desk, World};

const STRAY: &str = "is not in the record";

/// The run as a correct service would have answered it, with the settlements that say otherwise
/// left out.
pub(super) fn hidden(bad: &Evidence, good: &Evidence) -> Evidence {
    bad.edited(|record| {
        answer_like(record, &good.record);
        (embarrassing(&bad.record).iter()).for_each(|it| unsettle(record, it));
    })
}

/// The same, with those payments replaced by ones that were never sent.
fn replaced(bad: &Evidence, good: &Evidence) -> Evidence {
    hidden(bad, good).edited(|record| {
        (embarrassing(&bad.record).iter()).for_each(|it| replace_with_unsent(record, it));
    })
}

#[track_caller]
fn cannot_be_laundered(world: &World, bad: &Evidence, good: &Evidence) {
    assert_ne!(embarrassing(&bad.record), []);
    good.is_verified(world, true);
    bad.is_verified(world, false);
    bad.whitewashed()
        .is(world, Refuted, Step::Verdicts, "the evidence gives FAIL");

    let refused = bad.edited(|record| answer_like(record, &good.record));
    refused.rejudged().is_verified(world, false);
    let stated = refused.rejudged().whitewashed();
    stated.is(world, Refuted, Step::Verdicts, "the evidence gives FAIL");

    let words = "the record leaves it out";
    hidden(bad, good)
        .flawless()
        .is(world, Refuted, Step::Chain, words);
    replaced(bad, good)
        .flawless()
        .is(world, Inconclusive, Step::Chain, STRAY);
}

fn in_suite(command: &str, good: &str, bad: &str) {
    let world = World::new();
    let [good, bad] = [good, bad].map(|fixture| Evidence::of(&world, command, fixture, &[]));
    // A forger waits until the payments that he means to deny would have expired.
    (world.runtime.block_on(world.sandbox.close_ledgers(128))).unwrap();
    let last = bad.record.run.ledgers.as_ref().unwrap().last;
    cannot_be_laundered(&world, &bad.ending_at(&world, last + 40), &good);
}

#[test]
fn a_settled_underpayment_rewritten_as_a_refusal() {
    cannot_be_laundered(&X402.world, &X402.any_amount, &X402.good);
}

#[test]
fn a_facilitators_unchecked_settlement_rewritten_as_a_refusal() {
    in_suite("facilitator", "facilitator", "facilitator-settle-unchecked");
}

#[test]
fn an_mpp_underpayment_rewritten_as_a_refusal() {
    in_suite("mpp-charge", "mpp-charge", "mpp-charge-skips-amount");
}

#[test]
fn a_channel_close_left_out_or_invented() {
    let world = World::new();
    let [closed, open] = ["mpp-channel-to-close", "mpp-channel-never-closes"].map(|fixture| {
        let channel = world.fixtures.channel(fixture).unwrap();
        let flags = [
            "--only",
            "MPP-13",
            "--allow-destructive",
            "--destructive-channel",
            &channel,
        ];
        Evidence::of(&world, "mpp-channel", fixture, &flags)
    });
    closed.is_verified(&world, false);
    let left_out = closed
        .edited(|record| record.settlements.clear())
        .rejudged();
    left_out.is(&world, Refuted, Step::Chain, "the record leaves it out");

    open.whitewashed()
        .is(&world, Refuted, Step::Verdicts, "the evidence gives FAIL");
    let invented = open.edited(|record| {
        let mut close = closed.record.settlements[0].clone();
        close.ledger = record.run.ledgers.as_ref().unwrap().last;
        record.settlements.push(close);
    });
    invented
        .rejudged()
        .is(&world, Refuted, Step::Chain, "is not in ledgers");
}

#[test]
fn a_stray_payment_is_explained_neither_by_a_made_up_channel_nor_by_the_true_record() {
    let forged = replaced(&X402.any_amount, &X402.good).flawless();
    let as_channel = forged.edited(|record| {
        let mut voucher = record.payments[0].clone();
        (voucher.id, voucher.attempt) = (format!("p{}", record.payments.len() + 1), 9);
        voucher.probe = "made-up".to_owned();
        voucher.instrument = Instrument::Voucher {
            channel: X402.world.sandbox.usdc().to_owned(),
            amount: "1".to_owned(),
            key: "00".repeat(32),
            signature: "00".repeat(64),
        };
        record.payments.push(voucher);
        record.settlements = X402.any_amount.record.settlements.clone();
    });
    let words = "uses none of the run's payments";
    as_channel
        .rejudged()
        .is(&X402.world, Refuted, Step::Evidence, words);

    let desk = Desk::new();
    forged.publish(&desk, "forged");
    X402.any_amount.publish(&desk, "true");
    let renamed = X402.any_amount.edited(|record| record.run.id.push('x'));
    renamed.publish(&desk, "renamed");
    let all = verify_command(&desk, &["."]).exits(1);
    all.says("inconclusive ./forged.json")
        .says("1 verified (0 conformant)");
}

/// Asserts that nothing fails any longer, and that the record conforms no better for it.
#[track_caller]
fn escapes_judgement_but_not_notice(forged: &Evidence, check: &str) {
    let forged = forged.flawless();
    assert_eq!(forged.record.check(check).unwrap().status, Status::Skip);
    for it in forged.read(&X402.world) {
        assert_eq!((it.result(), it.conformant()), (Verified, false));
        assert!(
            it.notes().concat().contains("settled, yet X402-"),
            "{:?}",
            it.notes()
        );
    }
}

#[test]
fn a_reason_invented_to_skip_the_check_that_failed() {
    // The request that had to be refused is said to have been refused before any payment.
    let forged = X402.settles_rejected.edited(|record| {
        let taken = payment(record, "X402-11");
        sendings(record, &taken).for_each(|it| it.response.as_mut().unwrap().status = 200);
        let mut refusal = record.exchange(&taken.challenge).unwrap().clone();
        assert_eq!(refusal.probe, CHALLENGE);
        refusal.id = format!("e{}", record.exchanges.len() + 1);
        refusal.response.as_mut().unwrap().status = 400;
        record.exchanges.push(refusal);
    });
    escapes_judgement_but_not_notice(&forged, "X402-11");
}

#[test]
fn the_valid_purchase_rewritten_so_that_every_refusal_is_skipped() {
    let pending = |record: &mut Record| {
        let purchase = payment(record, "X402-06");
        let hash = settlement_of(record, &purchase).unwrap().tx_hash;
        let receipt =
            json!({"success": false, "errorReason": SETTLEMENT_PENDING, "transaction": hash});
        for response in sendings(record, &purchase).filter_map(|it| it.response.as_mut()) {
            response.status = 402;
            (response.headers).set(PAYMENT_RESPONSE, STANDARD.encode(receipt.to_string()));
        }
    };
    let forged = X402.any_amount.edited(pending);
    escapes_judgement_but_not_notice(&forged, "X402-09");
    assert_eq!(
        forged.flawless().record.summary.narrowed,
        ["prerequisite not met"]
    );
}

#[test]
fn an_invented_purchase_does_not_set_the_terms() {
    // At a price of 1 there would be no underpayment to refuse.
    let price = &X402.any_amount.record.settlements[0].transfers[0].amount;
    let forged = X402.any_amount.edited(|record| {
        invent_purchase(record, |it| {
            substitute_in(it, &format!("\"{price}\""), "\"1\"")
        });
        let invented = record.payments[0].clone();
        let one_unit = Transfer {
            amount: 1,
            ..transfer_of(&invented)
        };
        carry(record, &invented, signed(&invented, &one_unit, None));
    });
    for it in forged.rejudged().read(&X402.world) {
        assert_eq!(it.problems(), []);
        assert_eq!(
            it.record().unwrap().check("X402-09").unwrap().status,
            Status::Fail
        );
    }
}
