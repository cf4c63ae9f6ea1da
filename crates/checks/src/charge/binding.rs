//! MPP-26 and -27: a sound payment is refused when its challenge is altered or has expired.

use chrono::{DateTime, TimeDelta, Utc};
use counterfoil_record::{ErrorKind, Exchange, Headers, Suite};
use counterfoil_wire::stellar::Network;

use super::offer::{AFTER_PURCHASE, Offer, not_applicable, not_overtaken, pull_purchase, refused};
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::mpp::{Fault, dated, offered, opening, refusal_form, time_left};
use crate::refusal::response;
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level};

id::checks! {
    MPP_27: EXPIRED,
}

/// How long after `expires` a seller may still honour a challenge, since no two clocks agree.
pub const EXPIRY_GRACE: TimeDelta = TimeDelta::seconds(5);

/// The longest that a challenge is held without `--slow`, and with it.
const QUICK_WAIT: TimeDelta = TimeDelta::seconds(30);
const SLOW_WAIT: TimeDelta = TimeDelta::hours(1);

/// The payable challenge of a response that expires first, and when.
pub fn soonest_to_expire(headers: &Headers, network: Network) -> Option<(Offer, DateTime<Utc>)> {
    let paid = Offer::read(headers, network).ok()?;
    let challenges = offered(headers, Suite::MppCharge, network).into_iter();
    challenges
        .filter_map(|it| Some((it.expires_at()?, Offer::of(it, network).ok()?)))
        // On other terms, the valid payment would be no control for it.
        .filter(|(_, offer)| offer.terms == paid.terms)
        .min_by_key(|(expires, _)| *expires)
        .map(|(expires, offer)| (offer, expires))
}

/// The charge half of MPP-26.
pub(crate) fn altered(case: &Case<'_>) -> Ruling {
    let (control, offer) = pull_purchase(case)?;
    let probes = [
        (probe::LOWER_AMOUNT, "a challenge with a lower amount", true),
        (
            probe::LATER_EXPIRES,
            "a challenge with a later expires",
            offer.challenge.expires_at().is_some(),
        ),
        (probe::INVENTED_ID, "an invented id", true),
        (
            probe::OTHER_BODY,
            "a body that the challenge's digest does not cover",
            offer.challenge.digest.is_some(),
        ),
    ];
    let applicable = probes.into_iter().filter(|(_, _, applies)| *applies);
    Ok(Verdict::worst_of(applicable.map(|(label, what, _)| {
        refused(case, label, what, control, Fault::AlteredChallenge)
    })))
}

pub(super) const EXPIRED: Check = Check {
    id: id::MPP_27,
    name: "Expired Challenge Refused",
    suites: SUITES,
    clause: "Payment scheme §4.2; charge intent §7.1; Stellar charge §11.2.1",
    level: Level::Must,
    summary: "A payment that the chain would accept is refused 5 seconds after its challenge expired. Waiting longer than 30 seconds for that needs --slow.",
    fix: "Compare the echoed expires with the clock before verifying anything else.",
    cost: Cost::IfFaulty(1),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-charge-ignores-expires"],
    judge: expired,
};

fn expired(case: &Case<'_>) -> Ruling {
    let (control, _) = pull_purchase(case)?;
    let first = opening(case)?;
    let (_, expires) = soonest_to_expire(&response(first)?.headers, case.network()?)
        .ok_or_else(|| not_applicable("the challenge names no time at which it expires"))?;
    let lifetime = time_left(first, expires);
    if lifetime > SLOW_WAIT {
        return Err(not_applicable("the challenge lasts more than an hour"));
    }
    if lifetime > QUICK_WAIT && !case.options().slow {
        let minutes = (lifetime.num_seconds() + 30) / 60;
        let reason = format!("the challenge lasts about {minutes} min; pass --slow to wait for it");
        return Err(not_applicable(&reason));
    }
    let payment = case.payment(probe::STALE)?;
    if !case
        .sendings(payment)
        .into_iter()
        .all(|it| is_past(expires, it))
    {
        let detail = "the challenge had not expired by both clocks when the payment was sent";
        return Err(Verdict::error(ErrorKind::Harness, detail));
    }
    let what = "a payment under an expired challenge";
    let exchange = case.refused(probe::STALE, what, control)?;
    not_overtaken(case, payment)?;
    refusal_form(case, what, exchange, Fault::ExpiredChallenge)
}

fn is_past(expires: DateTime<Utc>, exchange: &Exchange) -> bool {
    exchange.sent_at - expires >= EXPIRY_GRACE && dated(exchange).is_none_or(|now| now > expires)
}
