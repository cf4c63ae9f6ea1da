//! MPP-33 to -35: under a true challenge, a payment that is wrong in one way is refused.

use super::offer::{AFTER_PURCHASE, Flow, not_applicable, otherwise_sound, pull_purchase, refused};
use super::{SUITES, probe};
use crate::case::Case;
use crate::goods::Delivered;
use crate::id;
use crate::mpp::{Fault, refusal_form};
use crate::refusal::Control;
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level};

id::checks! {
    MPP_33: WRONG_TRANSFER,
    MPP_34: BAD_PAYMENT,
    MPP_35: LIFETIME,
}

pub(super) const WRONG_TRANSFER: Check = Check {
    id: id::MPP_33,
    name: "Wrong Transfer Refused",
    suites: SUITES,
    clause: "Stellar charge §8.1.1 and §8.1.2, items 2 and 3; charge intent §7.1",
    level: Level::Must,
    summary: "A transfer of half the price, of the price plus 1, to another account, of another token, or beside a second operation is refused and never settles.",
    fix: "Require exactly one operation, and compare its contract, recipient and amount with the challenge, each for equality.",
    cost: Cost::IfFaulty(5),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "mpp-charge-skips-amount",
        "mpp-charge-skips-recipient",
        "mpp-charge-skips-currency",
    ],
    judge: wrong_transfer,
};

fn wrong_transfer(case: &Case<'_>) -> Ruling {
    let (control, _) = pull_purchase(case)?;
    let probes = [
        (probe::HALF, "half the price"),
        (probe::EXCESS, "the price plus 1"),
        (probe::OTHER_RECIPIENT, "a transfer to another account"),
        (probe::OTHER_TOKEN, "a transfer of another token"),
        (probe::TWO_OPERATIONS, "a transaction of two operations"),
    ];
    Ok(Verdict::of_variants(probes.map(|(label, what)| {
        refused_if_possible(case, label, what, control)
    })))
}

/// A few probes cannot be built for every price or token, and the run then says why.
fn refused_if_possible<'r>(
    case: &Case<'r>,
    label: &str,
    what: &str,
    control: Control<'r>,
) -> Ruling {
    let judge = || refused(case, label, what, control, Fault::Proof);
    match [probe::EXCESS, probe::OTHER_TOKEN, probe::NO_BALANCE].contains(&label) {
        true => case.if_sent(label, what, judge),
        false => judge(),
    }
}

pub(super) const BAD_PAYMENT: Check = Check {
    id: id::MPP_34,
    name: "Bad Payment Is Not Served",
    suites: SUITES,
    clause: "Stellar charge §5.2, §8.1 items 4 and 5, §9",
    level: Level::Must,
    summary: "A payment with a flipped signature byte, one signed for the other network, an expired one and one from an account with no balance are each refused.",
    fix: "Simulate the payment, submit it, and serve only once the chain reports success. Simulation checks no envelope signature.",
    cost: Cost::IfFaulty(1),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "mpp-charge-ignores-result",
        "mpp-charge-unsponsored-ignores-result",
    ],
    judge: bad_payment,
};

fn bad_payment(case: &Case<'_>) -> Ruling {
    let (control, _) = pull_purchase(case)?;
    let probes = [
        (probe::CORRUPTED, "a payment with a flipped signature byte"),
        (
            probe::OTHER_NETWORK,
            "a payment signed for the other network",
        ),
        (
            probe::NO_BALANCE,
            "a payment from an account with no balance",
        ),
    ];
    let sound_in_time = probes.map(|(label, what)| refused_if_possible(case, label, what, control));
    Ok(Verdict::of_variants(
        sound_in_time.into_iter().chain([expired(case)]),
    ))
}

fn expired(case: &Case<'_>) -> Ruling {
    let what = "an expired payment";
    let (payment, exchange) = case.not_taken(probe::EXPIRED, what)?;
    otherwise_sound(case, payment, exchange)?;
    case.spender(payment)?;
    refusal_form(case, what, exchange, Fault::Proof)
}

pub(super) const LIFETIME: Check = Check {
    id: id::MPP_35,
    name: "Payment May Not Outlive the Challenge",
    suites: SUITES,
    clause: "Stellar charge §6, §8.1.1 item 8, §8.1.2 item 6",
    level: Level::Must,
    summary: "Sponsored: an authorization valid 100 ledgers too long is refused. Unsponsored: so is a transaction whose maxTime is an hour late, or absent.",
    fix: "Refuse an expiration ledger beyond the challenge's expires, and a maxTime that is later, zero or missing.",
    cost: Cost::IfFaulty(2),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "mpp-charge-no-upper-bound",
        "mpp-charge-unsponsored-no-upper-bound",
    ],
    judge: lifetime,
};

fn lifetime(case: &Case<'_>) -> Ruling {
    let (control, offer) = pull_purchase(case)?;
    if offer.challenge.expires_at().is_none() {
        return Err(not_applicable("the challenge has no expires to outlive"));
    }
    let refused = |label, what| refused(case, label, what, control, Fault::Proof);
    if offer.flow == Flow::Sponsored {
        return refused(
            probe::TOO_LATE,
            "an authorization valid 100 ledgers too long",
        );
    }
    let mut unbounded = refused(probe::UNBOUNDED, "a transaction with no maxTime");
    if case
        .exchanges(probe::UNBOUNDED)
        .iter()
        .any(|it| it.delivered())
    {
        let sdk = "the official SDK checks maxTime only when there is one";
        unbounded = unbounded.map_err(|verdict| verdict.and(sdk));
    }
    Ok(Verdict::worst_of([
        refused(probe::TOO_LATE, "a transaction with maxTime an hour late"),
        unbounded,
    ]))
}
