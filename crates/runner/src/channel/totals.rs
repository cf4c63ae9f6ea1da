//! The probes that leave the channel open.

use counterfoil_checks::channel::{Forgery, probe};

use super::buyer::{Buyer, Order, Purchase};
use crate::halt::Step;
use crate::mpp::alter::{invent_id, other_body, put_off, set_amount};
use crate::session::{Answer, Probe};
use counterfoil_checks::CheckId;
use counterfoil_checks::id;

pub(super) async fn probe(buyer: &mut Buyer<'_>) {
    let session = buyer.session;
    if let Some(first) = session
        .probe(id::MPP_51, two_vouchers(buyer, id::MPP_51))
        .await
    {
        session
            .probe(id::MPP_26, altered(buyer, id::MPP_26, &first.order))
            .await;
    }
    session
        .probe(id::MPP_11, out_of_order(buyer, id::MPP_11))
        .await;
    session
        .probe(id::MPP_12, used_challenge(buyer, id::MPP_12))
        .await;
    session
        .probe(id::MPP_14, old_commitment(buyer, id::MPP_14))
        .await;
    session
        .probe(id::MPP_52, forgeries(buyer, id::MPP_52))
        .await;
    session.probe(id::MPP_54, race(buyer, id::MPP_54)).await;
}

/// Returns the first.
pub(super) async fn two_vouchers(buyer: &mut Buyer<'_>, check: CheckId) -> Step<Purchase> {
    let first = buyer.buy(check, probe::CONTROL).await?;
    buyer.buy(check, probe::NEXT).await?;
    Ok(first)
}

async fn out_of_order(buyer: &mut Buyer<'_>, check: CheckId) -> Step {
    let control = buyer.buy(check, probe::CONTROL).await?.order;
    let order = buyer.order(check, probe::SAME_TOTAL).await?;
    buyer
        .tempt(Order {
            amount: order.amount - order.price,
            ..order
        })
        .await?;
    if control.price > 1 {
        let order = buyer.order(check, probe::SHORT).await?;
        buyer
            .tempt(Order {
                amount: order.amount - 1,
                ..order
            })
            .await?;
    }
    Ok(())
}

async fn used_challenge(buyer: &mut Buyer<'_>, check: CheckId) -> Step {
    let Purchase { order, voucher } = buyer.buy(check, probe::CONTROL).await?;
    let replay = Probe::new(check, probe::REPLAY);
    buyer
        .session
        .send(replay, order.carrying(&voucher)?, &voucher.payment)
        .await?;
    // A fresh challenge says what would be accepted now, and the used one is echoed in its place.
    let fresh = buyer.order(check, probe::USED_CHALLENGE).await?;
    buyer
        .tempt(Order {
            challenge: order.challenge,
            ..fresh
        })
        .await
}

async fn old_commitment(buyer: &mut Buyer<'_>, check: CheckId) -> Step {
    let amount = buyer.buy(check, probe::CONTROL).await?.order.amount;
    let fresh = buyer.order(check, probe::OLD_COMMITMENT).await?;
    // Ed25519 is deterministic, so this is the very signature that was accepted.
    buyer.tempt(Order { amount, ..fresh }).await
}

async fn forgeries(buyer: &mut Buyer<'_>, check: CheckId) -> Step {
    buyer.buy(check, probe::CONTROL).await?;
    for forgery in Forgery::ALL {
        let order = buyer.order(check, forgery.probe()).await?;
        buyer
            .tempt(Order {
                forgery: Some(forgery),
                ..order
            })
            .await?;
    }
    Ok(())
}

async fn altered(buyer: &mut Buyer<'_>, check: CheckId, issued: &Order) -> Step {
    if issued.price > 1 {
        let mut order = buyer.order(check, probe::LOWER_PRICE).await?;
        let lower = (order.price / 2).max(1);
        set_amount(&mut order.challenge, lower);
        order.amount -= order.price - lower;
        buyer.tempt(order).await?;
    }
    if issued.challenge.expires_at().is_some() {
        let mut order = buyer.order(check, probe::LATER_EXPIRES).await?;
        put_off(&mut order.challenge);
        buyer.tempt(order).await?;
    }
    let mut order = buyer.order(check, probe::INVENTED_ID).await?;
    invent_id(&mut order.challenge);
    buyer.tempt(order).await?;
    if issued.challenge.digest.is_some() && issued.answer.request.body.is_some() {
        let mut order = buyer.order(check, probe::OTHER_BODY).await?;
        other_body(&mut order.answer.request);
        buyer.tempt(order).await?;
    }
    Ok(())
}

async fn race(buyer: &mut Buyer<'_>, check: CheckId) -> Step {
    buyer.buy(check, probe::CONTROL).await?;
    let mut orders = Vec::new();
    for _ in 0..buyer.session.race_width() {
        orders.push(buyer.order(check, probe::RACE).await?);
    }
    let voucher = buyer.sign(&orders[0]).await?;
    let entries = orders
        .iter()
        .map(|order| Ok((order.probe, order.carrying(&voucher)?, &voucher.payment)));
    let answers = buyer.session.race(entries.collect::<Step<_>>()?).await?;
    buyer
        .conclude(&orders[0], answers.iter().any(Answer::served))
        .await;
    Ok(())
}
