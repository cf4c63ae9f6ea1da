//! MPP-26 and -27: sound payments under a challenge that is altered or has expired.

use chrono::{TimeDelta, Utc};
use counterfoil_checks::charge::{EXPIRY_GRACE, probe, soonest_to_expire};
use counterfoil_checks::mpp::time_left;
use futures::FutureExt as _;
use tokio::time::sleep;

use super::buyer::{Buyer, DEFAULT_EXPIRY, Order, Prepared, Quote};
use crate::halt::{Halt, Step};
use crate::mpp::alter;
use crate::session::{Answer, Probe};
use counterfoil_checks::id;

/// The furthest that the seller's clock may be ahead before waiting for it is given up.
const MAX_SKEW: TimeDelta = TimeDelta::minutes(1);

pub(super) async fn altered(buyer: &Buyer<'_>) -> Step {
    let challenge = &buyer.offer.challenge;
    let mut payments = vec![
        under(buyer, probe::LOWER_AMOUNT, lower_amount).boxed(),
        under(buyer, probe::INVENTED_ID, invented_id).boxed(),
    ];
    if challenge.expires_at().is_some() {
        payments.push(under(buyer, probe::LATER_EXPIRES, later_expires).boxed());
    }
    if challenge.digest.is_some() {
        payments.push(under(buyer, probe::OTHER_BODY, other_body).boxed());
    }
    buyer.send_all(payments).await
}

/// Waits until the opening's challenge has expired by both clocks, then pays it.
pub(super) async fn expired(buyer: &Buyer<'_>, opening: &Answer) -> Step {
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
    let answer = opening.clone();
    let mut order = buyer.order_under(
        Probe::new(id::MPP_27, probe::STALE),
        Quote { answer, offer },
    )?;
    order.max_time = Some(Utc::now() + DEFAULT_EXPIRY);
    buyer.send_bad(&buyer.sign(order).await?).await
}

async fn under(
    buyer: &Buyer<'_>,
    label: &'static str,
    change: fn(&mut Order),
) -> Step<Option<Prepared>> {
    let mut order = buyer.order(id::MPP_26, label).await?;
    change(&mut order);
    buyer.sign(order).await.map(Some)
}

fn lower_amount(order: &mut Order) {
    order.transfer.amount /= 2;
    alter::set_amount(&mut order.quote.offer.challenge, order.transfer.amount);
}

fn invented_id(order: &mut Order) {
    alter::invent_id(&mut order.quote.offer.challenge);
}

fn later_expires(order: &mut Order) {
    alter::put_off(&mut order.quote.offer.challenge);
}

fn other_body(order: &mut Order) {
    alter::other_body(&mut order.quote.answer.request);
}
