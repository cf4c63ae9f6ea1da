//! The checks that leave the channel open: what the seller takes, refuses and counts.

use counterfoil_record::ErrorKind;

use super::offer::{Offer, counted, disturbed, turned_away};
use super::voucher::Forgery;
use super::{ON_A_SOUND_CHANNEL, SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::mpp::{Fault, credential, receipt_of};
use crate::race::{Race, SERVICE};
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level};

id::checks! {
    MPP_51: COUNTED_ONCE,
    MPP_11: ORDERING,
    MPP_12: CHALLENGE_REPLAY,
    MPP_14: COMMITMENT_REPLAY,
    MPP_52: FORGED,
    MPP_54: RACED,
}

pub(super) const COUNTED_ONCE: Check = Check {
    id: id::MPP_51,
    name: "Voucher Served and Counted Once",
    suites: SUITES,
    clause: "@stellar/mpp, voucher path; MPP core §5.3",
    level: Level::Sdk,
    summary: "Two valid vouchers are served, and after each the seller's total equals it. Warns if there is no receipt.",
    fix: "Store the voucher's amount as the new total. It is cumulative, so add nothing to it.",
    cost: Cost::Spends(2),
    negative: false,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-channel-counts-twice"],
    judge: counted_once,
};

pub(super) const ORDERING: Check = Check {
    id: id::MPP_11,
    name: "Cumulative Commitment Ordering",
    suites: SUITES,
    clause: "@stellar/mpp, cumulative rules",
    level: Level::Sdk,
    summary: "After an accepted voucher, one for the same total and one a base unit short of the price each get 402 and leave the total alone.",
    fix: "Accept a voucher only if it is for at least the stored total plus the price.",
    cost: Cost::Spends(2),
    negative: true,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-channel-any-increase"],
    judge: cumulative_ordering,
};

pub(super) const CHALLENGE_REPLAY: Check = Check {
    id: id::MPP_12,
    name: "Challenge Replay Rejection",
    suites: SUITES,
    clause: "MPP core §4.2 and §11.3",
    level: Level::Must,
    summary: "An accepted credential sent again, and a higher voucher under the same challenge, each get 402.",
    fix: "Claim each challenge id once, atomically, and answer a used one with 402 and a fresh challenge.",
    cost: Cost::Spends(2),
    negative: true,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-channel-forgets-ids", "mpp-channel-refusal-500"],
    judge: challenge_replay,
};

pub(super) const COMMITMENT_REPLAY: Check = Check {
    id: id::MPP_14,
    name: "Commitment Replay Rejection",
    suites: SUITES,
    clause: "MPP core §11.3; @stellar/mpp, cumulative rules",
    level: Level::Must,
    summary: "An accepted amount and signature under a new challenge get 402.",
    fix: "Keep each channel's total. A commitment does not cover the challenge, so a fresh id proves nothing.",
    cost: Cost::Spends(1),
    negative: true,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-channel-keeps-no-total"],
    judge: commitment_replay,
};

pub(super) const FORGED: Check = Check {
    id: id::MPP_52,
    name: "Forged Voucher Refused",
    suites: SUITES,
    clause: "one-way-channel, Security; @stellar/mpp, signature check",
    level: Level::Sdk,
    summary: "Vouchers with a flipped bit, or signed by another key or for another channel, network or amount, each get 402 and leave the total alone.",
    fix: "Before storing anything, verify the signature over the amount, channel, domain and network with the channel's commitment key.",
    cost: Cost::Spends(6),
    negative: true,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "mpp-channel-ignores-signature",
        "mpp-channel-counts-forgeries",
    ],
    judge: forgeries_refused,
};

pub(super) const RACED: Check = Check {
    id: id::MPP_54,
    name: "Raced Voucher Served Once",
    suites: SUITES,
    clause: "MPP core §11.3 and §11.5",
    level: Level::Must,
    summary: "One voucher sent under five challenges at once is served once, and the total rises by one price.",
    fix: "Compare and write the total in one atomic step, in a store that every process shares.",
    cost: Cost::Spends(2),
    negative: true,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-channel-races", "mpp-channel-trusts-quoted-total"],
    judge: served_once,
};

fn counted_once(case: &Case<'_>) -> Ruling {
    let first = Offer::control(case)?;
    let second = Offer::accepted(case, probe::NEXT)?;
    let (Some(between), Some(last)) = (first.after()?, second.after()?) else {
        let detail = "two vouchers, one price apart, were served; the seller reports no total";
        return Ok(with_receipt(&first, detail));
    };
    let wrong = |offer: &Offer, total: i128| {
        let detail = format!(
            "after a voucher for {}, the seller's total was {total}",
            offer.amount
        );
        Verdict::fail(detail).versus(offer.amount, total)
    };
    // Another buyer can only raise the total, and would not do so by the same amount after each
    // of our vouchers and at no other time.
    let excess = (between - first.amount, last - second.amount);
    match excess {
        (0, 0) => Ok(with_receipt(
            &first,
            "two vouchers were served, and each became the total",
        )),
        (..0, _) => Err(wrong(&first, between)),
        (_, ..0) => Err(wrong(&second, last)),
        (one, two) if one == two && second.before == Some(between) => {
            Err(wrong(&first, between).and(format!("the next was overcounted by {two} too")))
        }
        (0, _) => Err(disturbed(second.amount, last)),
        _ => Err(disturbed(first.amount, between)),
    }
}

fn with_receipt(offer: &Offer<'_>, pass: &str) -> Verdict {
    let lack = match offer.exchange.response.as_ref().and_then(receipt_of) {
        Some(Ok(receipt)) if receipt.status == "success" => return Verdict::pass(pass),
        Some(Ok(_)) => "the receipt's `status` is not `success`".to_owned(),
        Some(Err(error)) => format!("the receipt cannot be read: {error}"),
        None => "there was no Payment-Receipt; the official SDK's Express adapter sends one only \
                 through `res.json`"
            .to_owned(),
    };
    Verdict::warn(format!("{pass}, but {lack}"))
}

fn cumulative_ordering(case: &Case<'_>) -> Ruling {
    let control = Offer::control(case)?;
    let same = Offer::of(case, probe::SAME_TOTAL)
        .and_then(|it| it.refused("a voucher that adds nothing", Fault::Proof));
    let what = "a voucher one base unit short of the price";
    let short = match control.price {
        1 => Err(case.unsent(what, "the price is 1 base unit")),
        _ => Offer::of(case, probe::SHORT).and_then(|it| it.refused(what, Fault::Proof)),
    };
    Ok(Verdict::of_variants([same, short]))
}

/// The replayed credential is stale as well as used, so only the second probe shows that
/// the seller remembers challenges.
fn challenge_replay(case: &Case<'_>) -> Ruling {
    Offer::control(case)?;
    let replay = (case.exchange(probe::REPLAY))
        .and_then(|it| turned_away(case, it, "the replayed credential", Fault::UsedChallenge));
    let reuse = Offer::of(case, probe::USED_CHALLENGE).and_then(|it| {
        it.refused(
            "a higher voucher under the used challenge",
            Fault::UsedChallenge,
        )
    });
    Ok(Verdict::worst_of([replay, reuse]))
}

fn commitment_replay(case: &Case<'_>) -> Ruling {
    Offer::control(case)?;
    let what = "an accepted commitment under a new challenge";
    turned_away(
        case,
        Offer::of(case, probe::OLD_COMMITMENT)?.exchange,
        what,
        Fault::Proof,
    )
}

fn forgeries_refused(case: &Case<'_>) -> Ruling {
    Offer::control(case)?;
    let offers = Forgery::ALL.map(|forgery| Offer::of(case, forgery.probe()));
    // One forgery that matches the new total may be another buyer's voucher. All five are not.
    if offers
        .iter()
        .all(|it| it.as_ref().is_ok_and(Offer::was_counted))
    {
        return Err(counted("every forged voucher"));
    }
    let rulings = offers.into_iter().zip(Forgery::ALL);
    let verdict =
        Verdict::worst_of(rulings.map(|(offer, it)| offer?.refused(it.describe(), Fault::Proof)));
    Ok(match verdict.held() {
        true => Verdict::pass(
            "vouchers with a flipped bit, or signed by another key or for another channel, network \
             or amount, were all refused",
        ),
        false => verdict,
    })
}

/// MPP-26, as a channel buyer pays. It follows MPP-51, whose vouchers are its control.
pub(crate) fn altered(case: &Case<'_>) -> Ruling {
    let purchase = case.of(id::MPP_51);
    let control = Offer::control(&purchase)?;
    Offer::accepted(&purchase, probe::NEXT)?;
    let issued = credential(control.exchange)
        .ok_or_else(Verdict::unprobed)?
        .challenge;
    let probes = [
        (probe::LOWER_PRICE, true, "a challenge with a lower amount"),
        (
            probe::LATER_EXPIRES,
            issued.expires_at().is_some(),
            "a challenge with a later expires",
        ),
        (probe::INVENTED_ID, true, "a challenge with an invented id"),
        (
            probe::OTHER_BODY,
            issued.digest.is_some() && control.exchange.request.body.is_some(),
            "a body that misses the challenge's digest",
        ),
    ];
    let applicable = probes.into_iter().filter(|(_, applies, _)| *applies);
    Ok(Verdict::of_variants(applicable.map(|(probe, _, what)| {
        if probe == probe::LOWER_PRICE && control.price == 1 {
            return Err(case.unsent(what, "the price is 1 base unit"));
        }
        Offer::of(case, probe)?.refused(what, Fault::AlteredChallenge)
    })))
}

fn served_once(case: &Case<'_>) -> Ruling {
    Offer::control(case)?;
    let offer = Offer::of(case, probe::RACE)?;
    let race = Race::of(
        case,
        probe::RACE,
        "one voucher under several challenges",
        SERVICE,
    )?;
    match (race.winner()?, offer.after()?) {
        (None, _) => {
            offer.undisturbed()?;
            Err(race.not_exercised())
        }
        (_, Some(total)) if total != offer.amount => {
            let detail = format!(
                "a raced voucher for {} was served once, but the total is {total}: the seller \
                 miscounts (see MPP-51), or someone else is paying through the channel",
                offer.amount
            );
            Err(Verdict::error(ErrorKind::Setup, detail))
        }
        _ => Ok(race.held("was counted")),
    }
}
