//! MPP-37 and -38: a pushed hash buys an answer only if it paid for one, and only once.

use counterfoil_record::ErrorKind;
use counterfoil_wire::mpp::PushType;

use super::offer::{AFTER_PURCHASE, Flow, Offer, not_applicable, otherwise_sound, purchase};
use super::purchase::bought;
use super::repeats::reused;
use super::{SUITES, probe};
use crate::case::Case;
use crate::goods::Delivered;
use crate::id;
use crate::mpp::{Fault, refusal_form};
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level, Need};

id::checks! {
    MPP_37: CHECKED,
    MPP_38: SINGLE_USE,
}

pub(super) const CHECKED: Check = Check {
    id: id::MPP_37,
    name: "Push Proof Is Checked",
    suites: SUITES,
    clause: "Stellar charge §8.2, items 3 and 4",
    level: Level::Must,
    summary: "A valid pushed payment is served. An unknown hash, a real transfer of 1 base unit, a real transfer to someone else and a signedHash by another key are refused.",
    fix: "Fetch the transaction, require success and one transfer on the challenge's terms, and use nothing up until then. Answer 5xx when the lookup itself fails.",
    cost: Cost::Spends(3),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "mpp-charge-any-successful-hash",
        "mpp-charge-skips-push-signature",
        "mpp-charge-locks-out",
        "mpp-charge-never-looks-up",
    ],
    judge: checked,
};

fn checked(case: &Case<'_>) -> Ruling {
    let (offer, push) = push_offer(case)?;
    let forged = |label, what| refusal_form(case, what, case.exchange(label)?, Fault::Proof);
    if push == PushType::SignedHash
        && (case.exchanges(probe::OTHER_SIGNER).iter()).any(|it| it.delivered())
    {
        // That used the control's hash up, so its refusal would be no second fault.
        return forged(probe::OTHER_SIGNER, "a hash signed by another key");
    }
    let control = Verdict::of(bought(case));
    if case.control(probe::VALID).is_err() {
        return Ok(control);
    }
    let mut parts = vec![
        Ok(control),
        forged(probe::UNKNOWN_HASH, "an unknown hash"),
        underpaid(case, probe::OTHER_RECIPIENT, "a transfer to someone else"),
    ];
    let one_unit = "a transfer of 1 base unit";
    parts.push(match offer.terms.amount > 1 {
        true => underpaid(case, probe::ONE_UNIT, one_unit),
        false => Err(case.unsent(one_unit, "that is the price")),
    });
    if push == PushType::SignedHash {
        parts.push(forged(probe::OTHER_SIGNER, "a hash signed by another key"));
        parts.push(Ok(Verdict::pass(
            "the seller asks for signedHash, as the official SDK does, where the specification has hash",
        )));
    }
    Ok(Verdict::of_variants(parts))
}

/// The verdict on a real transfer that does not meet the terms.
fn underpaid(case: &Case<'_>, label: &str, what: &str) -> Ruling {
    let (payment, exchange) = (case.payment(label)?, case.exchange(label)?);
    if !exchange.delivered() {
        otherwise_sound(case, payment, exchange)?;
        if case.spender(payment)?.is_none() {
            let detail = format!("{what} never reached the chain, so its refusal proves nothing");
            return Err(Verdict::error(ErrorKind::Harness, detail));
        }
    }
    refusal_form(case, what, exchange, Fault::Proof)
}

pub(super) const SINGLE_USE: Check = Check {
    id: id::MPP_38,
    name: "Push Hash Is Single Use",
    suites: SUITES,
    clause: "Stellar charge §8.2 item 2, §11.2.2; Payment scheme §11.3",
    level: Level::Must,
    summary: "Under new challenges, the hash that MPP-37 used, the same in upper case, and the hash of the payment that the seller submitted for MPP-01 are each refused.",
    fix: "Keep one set of consumed hashes, in lower case, and add to it the payments that you submit yourself.",
    cost: Cost::Shared,
    negative: true,
    needs: &[
        Need::Passed(id::MPP_20),
        Need::Passed(id::MPP_22),
        Need::Probed(id::MPP_37),
    ],
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "mpp-charge-forgets-hashes",
        "mpp-charge-case-sensitive-hashes",
        "mpp-charge-forgets-pulls",
        "mpp-charge-never-looks-up",
    ],
    judge: single_use,
};

fn single_use(case: &Case<'_>) -> Ruling {
    let (offer, _) = push_offer(case)?;
    case.of(id::MPP_37).control(probe::VALID)?;
    let refused = |label, what| reused(case, label, what, Fault::Proof);
    let mut parts = vec![
        refused(probe::USED_PAYMENT, "a used hash"),
        refused(probe::UPPER_CASE, "a used hash in upper case"),
    ];
    // The hash of a payment that never landed is refused for that alone.
    if offer.flow == Flow::Unsponsored {
        let what = "the hash of a pulled payment";
        parts.push(match case.spender(purchase(case)?.0.payment)? {
            Some(_) => refused(probe::PULLED_HASH, what),
            None => Err(case.unsent(what, "that payment never settled")),
        });
    }
    Ok(Verdict::of_variants(parts))
}

fn push_offer(case: &Case<'_>) -> Result<(Offer, PushType), Verdict> {
    let (_, offer) = purchase(case)?;
    let push = offer.terms.details.push_type();
    let push = push.ok_or_else(|| not_applicable("the seller takes no pushed payments"))?;
    Ok((offer, push))
}
