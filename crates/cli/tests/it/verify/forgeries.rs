//! True x402 records, edited and signed again with a key that the reader trusts. Each is tried
//! live and offline, and `docs/trust.md` names the step that catches it.

use counterfoil_checks::envelope_of;
use counterfoil_ledger::events;
use counterfoil_record::{Record, SkipKind, Status};
use counterfoil_verify::Conclusion::{Inconclusive, Refuted, Verified};
use counterfoil_verify::{Chain, Step};
use counterfoil_wire::stellar::{Keypair, decode_xdr, encode_xdr};
use stellar_xdr::{InvokeHostFunctionSuccessPreImage, ScVal, TransactionMeta, TransactionResult};

use super::forger::*;
use super::{Evidence, X402, concludes, live, offline, verify};
use crate::support::{Desk, World};

const UNBOUND: &str = "was not derived from this run";
const NOT_OURS: &str = "uses none of the run's payments";
const LEFT_OUT: &str = "the record leaves it out";

#[track_caller]
fn refuted(forged: &Evidence, step: Step, words: &str) {
    forged.is(&X402.world, Refuted, step, words);
}

/// An edit to something that nonces cover, by three forgers: one stops there, one derives the
/// payments again, and one rewrites the settlements too.
#[track_caller]
fn is_bound(true_record: &Evidence, edit: impl FnOnce(&mut Record)) {
    let forged = true_record.edited(edit);
    refuted(&forged.rejudged(), Step::Evidence, UNBOUND);
    let rebound = forged.edited(|record| drop(rebind(record)));
    refuted(&rebound.rejudged(), Step::Evidence, NOT_OURS);
    let resettled = forged.edited(rebind_settlements).rejudged();
    refuted(&resettled, Step::Chain, "is not in ledgers");
}

#[test]
fn true_records_are_verified_and_only_the_whole_passing_one_conforms() {
    let runs = &*X402;
    runs.good.is_verified(&runs.world, true);
    for other in [
        &runs.short,
        &runs.any_amount,
        &runs.never_settles,
        &runs.settles_rejected,
    ] {
        other.is_verified(&runs.world, false);
    }
}

#[test]
fn verdict_flipped() {
    let words = "X402-06 is stated as PASS, but the evidence gives FAIL";
    refuted(&X402.never_settles.whitewashed(), Step::Verdicts, words);
    let excused = X402.any_amount.edited(|record| {
        for check in record
            .checks
            .iter_mut()
            .filter(|it| it.status == Status::Fail)
        {
            (check.status, check.skip_kind) = (Status::Skip, Some(SkipKind::NotApplicable));
        }
        sum(record);
    });
    refuted(&excused, Step::Verdicts, "X402-09 is stated as SKIP");
    let summary = X402.good.record.summary.clone();
    let summed = X402.any_amount.edited(|record| record.summary = summary);
    refuted(&summed, Step::Verdicts, "its summary is not the sum");
}

#[test]
fn failing_check_dropped() {
    let dropped = X402.any_amount.edited(|record| {
        record.checks.retain(|it| it.status != Status::Fail);
        sum(record);
    });
    refuted(&dropped, Step::Verdicts, "X402-09 is left out");
}

#[test]
fn suite_narrowed_afterwards() {
    let checks = X402.any_amount.record.checks.iter();
    let passed = checks.filter(|it| it.status == Status::Pass);
    let passed = passed.map(|it| it.id.clone()).collect();
    is_bound(&X402.any_amount, |record| record.run.options.only = passed);
    // And the other way: a narrow run passed off as a whole one.
    is_bound(&X402.short, |record| record.run.options.only.clear());

    // With every trace of payment gone, it is the true record of a read-only run, and shows as one.
    let read_only = X402.any_amount.edited(|record| {
        let paid = record.exchanges.iter().position(|it| it.check == "X402-06");
        record.exchanges.truncate(paid.unwrap());
        (record.payments, record.settlements) = (Vec::new(), Vec::new());
        record.run.options.read_only = true;
    });
    for it in read_only.flawless().read(&X402.world) {
        assert_eq!((it.result(), it.conformant()), (Verified, false));
        assert_eq!(it.record().unwrap().summary.narrowed, ["read-only"]);
    }
}

#[test]
fn old_or_new_rule_revision_claimed() {
    let with_revision = |revision| {
        let forged = X402.any_amount.whitewashed();
        forged.edited(|record| (record.checks.iter_mut()).for_each(|it| it.revision = revision))
    };
    for revision in [0, 99] {
        with_revision(revision).is(&X402.world, Refuted, Step::Verdicts, "X402-09");
    }
    for catalogue in [0, 1] {
        is_bound(&X402.any_amount, |record| record.tool.catalogue = catalogue);
    }
    let newer = X402.any_amount.edited(|record| record.tool.catalogue = 99);
    newer.is(&X402.world, Inconclusive, Step::File, "upgrade Counterfoil");
}

#[test]
fn challenge_price_recipient_or_target_rewritten() {
    let run = &X402.short.record.run;
    let paid = &X402.short.record.settlements[0].transfers[0];
    let (price, other) = (format!("\"{}\"", paid.amount), Keypair::from_seed([1; 32]));
    is_bound(&X402.short, |record| substitute(record, &price, "\"1\""));
    is_bound(&X402.short, |record| {
        substitute(record, &paid.to, &other.address())
    });
    is_bound(&X402.short, |record| {
        record.run.target = "https://famous.example/resource".to_owned();
        substitute(record, &run.target, "https://famous.example/resource");
    });
}

#[test]
fn transfer_edited_in_the_json_and_in_the_xdr() {
    let amount: i128 = X402.short.record.settlements[0].transfers[0]
        .amount
        .parse()
        .unwrap();
    let (old, new) = (amount.to_be_bytes(), (amount * 2).to_be_bytes());
    let in_json = X402.short.edited(|record| {
        record.settlements[0].transfers[0].amount = (amount * 2).to_string();
    });
    refuted(&in_json, Step::Evidence, "differ from its events");

    let in_meta = in_json.edited(|record| {
        let meta = &mut record.settlements[0].result_meta_xdr;
        *meta = replace_bytes(meta, &old, &new);
    });
    refuted(&in_meta.rejudged(), Step::Evidence, "do not match the hash");

    let in_result = in_meta.edited(|record| {
        let true_one = &X402.short.record.settlements[0];
        let result: TransactionResult = decode_xdr(&true_one.result_xdr).unwrap();
        let meta: TransactionMeta = decode_xdr(&true_one.result_meta_xdr).unwrap();
        let preimage = encode_xdr(&InvokeHostFunctionSuccessPreImage {
            return_value: ScVal::Void,
            events: events(&result, &meta).unwrap().try_into().unwrap(),
        });
        let [before, after] = [preimage.clone(), replace_bytes(&preimage, &old, &new)]
            .map(|it| xdr_hash(&decode_xdr::<InvokeHostFunctionSuccessPreImage>(&it).unwrap()));
        record.settlements[0].result_xdr = replace_bytes(&true_one.result_xdr, &before.0, &after.0);
    });
    refuted(&in_result.rejudged(), Step::Chain, "has another result");

    let in_envelope = in_result.edited(|record| {
        let envelope = replace_bytes(&record.settlements[0].envelope_xdr, &old, &new);
        resettle(record, 0, envelope);
    });
    refuted(&in_envelope.rejudged(), Step::Chain, "is not in ledgers");
}

/// A seller that never settles, with the transaction of `lender`'s first purchase put in.
fn borrowing_from(lender: &Record) -> [Evidence; 2] {
    let theirs = payment(lender, "X402-06");
    let with_settlement = X402.never_settles.edited(|record| {
        let mut settlement = settlement_of(lender, &theirs).unwrap();
        settlement.ledger = record.run.ledgers.as_ref().unwrap().last;
        record.settlements.push(settlement);
    });
    let with_payment_too = with_settlement.edited(|record| {
        let ours = encode_xdr(&envelope_of(&record.payments[0]).unwrap());
        substitute(record, &ours, &encode_xdr(&envelope_of(&theirs).unwrap()));
        record.payments[0].instrument = theirs.instrument;
    });
    [with_settlement, with_payment_too].map(|it| it.rejudged().whitewashed())
}

#[test]
fn transaction_borrowed_from_another_run_or_payer() {
    let elsewhere = World::new();
    let other_payer = Evidence::of(&elsewhere, "test", "x402", &["--only", "X402-06"]).record;
    assert_ne!(
        other_payer.run.accounts[0],
        X402.good.record.run.accounts[0]
    );
    for lender in [&X402.good.record, &other_payer] {
        let [settlement, payment_too] = borrowing_from(lender);
        refuted(&settlement, Step::Evidence, NOT_OURS);
        refuted(&payment_too, Step::Evidence, UNBOUND);
    }
    is_bound(&X402.short, |record| {
        record.run.accounts = other_payer.run.accounts
    });
    is_bound(&X402.short, |record| record.run.id = other_payer.run.id);
}

#[test]
fn transaction_borrowed_from_another_check() {
    is_bound(&X402.good, |record| {
        for it in record
            .payments
            .iter_mut()
            .filter(|it| it.check == "X402-29")
        {
            (it.check, it.attempt) = ("X402-26".to_owned(), 2);
        }
    });
}

#[test]
fn settlement_left_out_or_moved() {
    let last = X402.good.edited(|record| drop(record.settlements.pop()));
    refuted(&last.rejudged(), Step::Chain, LEFT_OUT);
    let moved = X402
        .short
        .edited(|record| record.settlements[0].ledger += 1);
    refuted(&moved.rejudged(), Step::Chain, "has another ledger");
}

#[test]
fn ledger_range_cut_short() {
    // It ends with the valid purchase, before the bad payments settled.
    let purchase = X402.any_amount.record.settlements[0].ledger;
    let cut = X402
        .any_amount
        .ending_at(&X402.world, purchase)
        .edited(|record| {
            answer_like(record, &X402.good.record);
            record.settlements.truncate(1);
        });
    let expire_early = |record: &mut Record, from: usize| {
        let last = record.run.ledgers.as_ref().unwrap().last;
        let is_live = |it: &counterfoil_record::Payment| it.probe != "expired";
        for payment in record
            .payments
            .iter_mut()
            .skip(from)
            .filter(|it| is_live(it))
        {
            payment.signed_ledger = last - 1;
        }
        for payment in record
            .payments
            .clone()
            .iter()
            .skip(from)
            .filter(|it| is_live(it))
        {
            reauthorize(record, &payment.id, |it, _| {
                it.signature_expiration_ledger = last
            });
            sendings(record, payment).for_each(|it| it.answered_ledger = Some(last - 1));
        }
    };
    let expired = cut.edited(|record| expire_early(record, 1));
    for (forged, why) in [(&cut, "could still settle"), (&expired, "expired sooner")] {
        for it in forged.rejudged().read(&X402.world) {
            assert_eq!((it.problems(), it.conformant()), (&[][..], false));
            let check = it.record().unwrap().check("X402-09").unwrap();
            assert!(
                check.status == Status::Error && check.detail.contains(why),
                "{check:?}"
            );
        }
        refuted(
            &forged.rejudged().whitewashed(),
            Step::Verdicts,
            "the evidence gives ERROR",
        );
    }
    let all_expired = cut.edited(|record| expire_early(record, 0));
    refuted(
        &all_expired.rejudged(),
        Step::Evidence,
        "signed with another expiry",
    );

    // An invented purchase, as short-lived as the probes, must not become their yardstick.
    let with_decoy = expired.edited(|record| {
        let decoy = invent_purchase(record, |_| {});
        let last = record.run.ledgers.as_ref().unwrap().last;
        reauthorize(record, &decoy, |it, _| {
            it.signature_expiration_ledger = last
        });
    });
    for it in with_decoy.rejudged().read(&X402.world) {
        let check = it.record().unwrap().check("X402-09").unwrap();
        assert!(check.detail.contains("expired sooner"), "{check:?}");
    }

    let late_start = X402.any_amount.edited(|record| {
        let (range, third) = (record.run.ledgers.as_mut().unwrap(), &record.settlements[2]);
        (range.first, range.first_hash) = (third.ledger, third.ledger_hash.clone());
    });
    refuted(
        &late_start.rejudged(),
        Step::Evidence,
        "before the ledger range",
    );
}

#[test]
fn sandbox_record_relabelled_as_testnet() {
    is_bound(&X402.short, |record| record.run.sandbox = false);

    // Even a record that was bound as a testnet one would need testnet's validators.
    let relabelled = X402.short.edited(|record| {
        record.run.sandbox = false;
        rebind_settlements(record);
    });
    let desk = Desk::new();
    let mut pinned = offline(&X402.world);
    pinned.validators = None;
    let it = verify(
        &X402.world,
        pinned,
        &relabelled.flawless().publish(&desk, "run"),
    );
    concludes(
        &it,
        Inconclusive,
        Step::Chain,
        "by 0 of the trusted validators",
    );
    assert_eq!(it.chain(), Chain::Unconfirmed);
}

#[test]
fn bundle_swapped() {
    let desk = Desk::new();
    X402.good.publish(&desk, "good");
    let bad = X402.any_amount.publish(&desk, "bad");
    desk.write("bad.sigstore.json", desk.read("good.sigstore.json"));
    for policy in [live(&X402.world), offline(&X402.world)] {
        concludes(
            &verify(&X402.world, policy, &bad),
            Refuted,
            Step::Signature,
            "",
        );
    }

    let digest = counterfoil_record::Digest::of(desk.read("bad.json"));
    let outcome = counterfoil_attest::Predicate::of(&X402.good.record);
    let bundle = counterfoil_attest::sign(&digest.0, &outcome, &super::KEY);
    desk.write("bad.sigstore.json", bundle.to_json());
    for policy in [live(&X402.world), offline(&X402.world)] {
        let it = verify(&X402.world, policy, &bad);
        concludes(&it, Refuted, Step::Signature, "another outcome");
    }
}
