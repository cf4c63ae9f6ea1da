//! MPP-31 and -32: one challenge takes one payment, and one payment buys one answer.

use super::offer::{AFTER_PURCHASE, Flow, purchase, refused};
use super::{SUITES, probe};
use crate::case::Case;
use crate::goods::Delivered;
use crate::id;
use crate::mpp::{Fault, refusal_form, unexpired};
use crate::race::{Race, SERVICE};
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
    revised_in: &[2],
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
    let verdict = refusal_form(case, what, exchange, fault)?;
    Ok(match exchange.delivered() {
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
    revised_in: &[2],
    fixtures: &["mpp-charge-claims-late", "mpp-charge-duplicate-is-success"],
    judge: raced,
};

fn raced(case: &Case<'_>) -> Ruling {
    purchase(case)?;
    let rounds = [
        (
            probe::ONE_CREDENTIAL,
            "one credential on several connections",
        ),
        (probe::ONE_PAYMENT, "one payment under several challenges"),
    ];
    let rounds = rounds.map(|(label, what)| Race::of(case, label, what, SERVICE)?.settled_once());
    let verdict = Verdict::worst_of(rounds.clone());
    // Half a race is no pass.
    match rounds.into_iter().find_map(Result::err) {
        Some(unexercised) if verdict.held() => Err(unexercised),
        _ => Ok(verdict),
    }
}
