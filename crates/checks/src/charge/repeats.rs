//! MPP-31 and -32: one challenge takes one payment, and one payment buys one answer.

use super::offer::{AFTER_PURCHASE, Flow, not_applicable, purchase, refused};
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::mpp::{Fault, refusal_form, unexpired};
use crate::refusal::answer;
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level};

id::checks! {
    MPP_31: SINGLE_USE,
    MPP_32: RACED,
}

pub(super) const SINGLE_USE: Check = Check {
    id: id::MPP_31,
    name: "Challenge Is Single Use",
    suites: SUITES,
    clause: "charge intent §6.2, §8.3; Stellar charge §11.2.1",
    level: Level::Must,
    summary: "The credential of MPP-01 again, a new payment under its challenge, and its payment under a new challenge are each refused, and nothing more is transferred.",
    fix: "Claim each challenge id atomically before settling, and never remember a credential as paid.",
    cost: Cost::IfFaulty(1),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[],
    fixtures: &["mpp-charge-caches-paid", "mpp-charge-forgets-ids"],
    judge: single_use,
};

fn single_use(case: &Case<'_>) -> Ruling {
    let (control, offer) = purchase(case)?;
    let repeated = |label, what, fault| {
        let verdict = reused(case, label, what, fault)?;
        if verdict.held() && offer.flow != Flow::Push {
            case.answered_before_expiry(control.payment, case.exchange(label)?)?;
        }
        Ok(verdict)
    };
    let replay = repeated(probe::REPLAY, "a replayed credential", Fault::UsedChallenge);
    let replay = replay.and_then(|verdict: Verdict| {
        if verdict.held() {
            unexpired(&offer.challenge, case.exchange(probe::REPLAY)?)?;
        }
        Ok(verdict)
    });
    let moved = "a used payment under a new challenge";
    let mut parts = vec![replay, repeated(probe::USED_PAYMENT, moved, Fault::Proof)];
    if offer.flow != Flow::Push {
        let what = "a second payment under a used challenge";
        parts.push(refused(
            case,
            probe::USED_CHALLENGE,
            what,
            control,
            Fault::UsedChallenge,
        ));
    }
    Ok(Verdict::worst_of(parts))
}

/// The verdict on a request whose payment had already bought an answer.
pub(super) fn reused(case: &Case<'_>, label: &str, what: &str, fault: Fault) -> Ruling {
    let exchange = case.exchange(label)?;
    let verdict = refusal_form(what, exchange, fault)?;
    Ok(match exchange.served() {
        true => verdict.and("one payment was served twice"),
        false => verdict,
    })
}

pub(super) const RACED: Check = Check {
    id: id::MPP_32,
    name: "Raced Credential Is Served Once",
    suites: SUITES,
    clause: "Payment scheme §11.3, §11.5",
    level: Level::Must,
    summary: "One credential on 5 connections at once, and then one payment under 5 challenges, each earn exactly one 2xx and one transfer.",
    fix: "Claim the challenge id and the payment atomically, in a store that all instances share, before submitting. Treat a duplicate submission as a failure.",
    cost: Cost::Spends(2),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[],
    fixtures: &["mpp-charge-claims-late", "mpp-charge-duplicate-is-success"],
    judge: raced,
};

fn raced(case: &Case<'_>) -> Ruling {
    purchase(case)?;
    let rounds = [
        round(
            case,
            probe::ONE_CREDENTIAL,
            "one credential on several connections",
        ),
        round(
            case,
            probe::ONE_PAYMENT,
            "one payment under several challenges",
        ),
    ];
    // Half a race is no pass.
    let unexercised = rounds.iter().any(|it| matches!(it, Ok(None)));
    let verdict = Verdict::worst_of(
        rounds
            .into_iter()
            .filter_map(Result::transpose)
            .chain([Err(not_applicable("no request of either race was served"))]),
    );
    if unexercised && verdict.held() {
        let reason = "no request of one race was served, so it was not exercised";
        return Err(not_applicable(reason));
    }
    Ok(verdict)
}

/// `None` if nothing was served, which shows nothing either way.
fn round(case: &Case<'_>, label: &str, what: &str) -> Result<Option<Verdict>, Verdict> {
    let payment = case.payment(label)?;
    let sendings = case.sendings(payment);
    let served = sendings.iter().filter(|it| it.served()).count();
    if served > 1 {
        return Err(Verdict::fail(format!("{what} was served {served} times")).versus(1, served));
    }
    // A request that was lost or turned away at the door took no part in the race.
    sendings.iter().try_for_each(|it| answer(it).map(drop))?;
    if sendings.len() < 2 {
        return Err(case.unprobed());
    }
    match (served, case.spender(payment)?) {
        (0, _) => Ok(None),
        (_, None) => Err(Verdict::fail(format!(
            "{what} was served, but never settled"
        ))),
        (_, Some(_)) => Ok(Some(Verdict::pass(format!(
            "{what} was served once and settled once"
        )))),
    }
}
