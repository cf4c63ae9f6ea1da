//! MPP-26 and -27: sound payments under a challenge that is altered or has expired.

use chrono::{TimeDelta, Utc};
use counterfoil_checks::charge::{EXPIRY_GRACE, Offer, probe, soonest_to_expire};
use counterfoil_checks::mpp::time_left;

use tokio::time::sleep;

use super::protocol::{Charge, DEFAULT_EXPIRY};
use super::refusals::{Bad, send_all};
use crate::buyer::{Buyer, Protocol, Quote};
use crate::halt::{Halt, Step};
use crate::mpp::alter;
use crate::session::{Answer, Probe};
use counterfoil_checks::id;

/// The furthest that the seller's clock may be ahead before waiting for it is given up.
const MAX_SKEW: TimeDelta = TimeDelta::minutes(1);

pub(super) async fn altered(buyer: &Buyer<'_, Charge<'_>>, first: &Offer) -> Step {
    let mut probes: Vec<Bad> = vec![
        (probe::LOWER_AMOUNT, |quote, order| {
            alter::set_amount(&mut quote.offer.challenge, order.transfer.amount)
        }),
        (probe::INVENTED_ID, |quote, _| {
            alter::invent_id(&mut quote.offer.challenge)
        }),
    ];
    if first.challenge.expires_at().is_some() {
        probes.push((probe::LATER_EXPIRES, |quote, _| {
            alter::put_off(&mut quote.offer.challenge)
        }));
    }
    if first.challenge.digest.is_some() {
        probes.push((probe::OTHER_BODY, |quote, _| {
            alter::other_body(&mut quote.answer.request)
        }));
    }
    send_all(buyer, id::MPP_26, first.flow, probes).await
}

/// Waits until the opening's challenge has expired by both clocks, then pays it.
pub(super) async fn expired(buyer: &Buyer<'_, Charge<'_>>, opening: &Answer) -> Step {
    let session = buyer.session;
    let (offer, expires) =
        soonest_to_expire(&opening.response()?.headers, session.network()).ok_or(Halt::Answered)?;
    let first = session.with_record(|record| record.exchange(&opening.id).cloned());
    let first = first.ok_or(Halt::Answered)?;
    let by_seller = first.sent_at + time_left(&first, expires);
    if expires - by_seller > MAX_SKEW {
        return Err(Halt::harness(
            "the seller's clock is more than a minute ahead of this machine's",
        ));
    }
    let due = expires.max(by_seller) + EXPIRY_GRACE;
    session.stage("waiting for a challenge to expire");
    while let Ok(left) = (due - Utc::now()).to_std() {
        sleep(left).await;
    }
    let quote = Quote {
        answer: opening.clone(),
        offer,
    };
    let mut order = buyer.order(Probe::new(id::MPP_27, probe::STALE), &quote)?;
    order.max_time = Some(Utc::now() + DEFAULT_EXPIRY);
    Charge::tempt(buyer, &buyer.sign(quote, order).await?)
        .await
        .map(drop)
}
