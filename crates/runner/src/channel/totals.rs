//! The probes that leave the channel open.

use counterfoil_checks::channel::{Forgery, probe};

use super::funder::{Funder, Order, Purchase};
use crate::halt::Step;
use crate::mpp::alter::{invent_id, other_body, put_off, set_amount};
use crate::session::{Answer, Probe};
use counterfoil_checks::CheckId;
use counterfoil_checks::id;

pub(super) async fn probe(funder: &mut Funder<'_>) {
    let session = funder.session;
    if let Some(first) = session
        .probe(id::MPP_51, two_vouchers(funder, id::MPP_51))
        .await
    {
        session
            .probe(
                id::MPP_40,
                crate::gate::after_sale(session, id::MPP_40, &first.order.answer.request),
            )
            .await;
        session
            .probe(id::MPP_26, altered(funder, id::MPP_26, &first.order))
            .await;
    }
    session
        .probe(id::MPP_11, out_of_order(funder, id::MPP_11))
        .await;
    session
        .probe(id::MPP_12, used_challenge(funder, id::MPP_12))
        .await;
    session
        .probe(id::MPP_14, old_commitment(funder, id::MPP_14))
        .await;
    session
        .probe(id::MPP_52, forgeries(funder, id::MPP_52))
        .await;
    session.probe(id::MPP_54, race(funder, id::MPP_54)).await;
}

/// Returns the first.
pub(super) async fn two_vouchers(funder: &mut Funder<'_>, check: CheckId) -> Step<Purchase> {
    let first = funder.buy(check, probe::CONTROL).await?;
    funder.buy(check, probe::NEXT).await?;
    Ok(first)
}

async fn out_of_order(funder: &mut Funder<'_>, check: CheckId) -> Step {
    let control = funder.buy(check, probe::CONTROL).await?.order;
    let order = funder.order(check, probe::SAME_TOTAL).await?;
    funder
        .tempt(Order {
            amount: order.amount - order.price,
            ..order
        })
        .await?;
    if control.price > 1 {
        let order = funder.order(check, probe::SHORT).await?;
        funder
            .tempt(Order {
                amount: order.amount - 1,
                ..order
            })
            .await?;
    }
    Ok(())
}

async fn used_challenge(funder: &mut Funder<'_>, check: CheckId) -> Step {
    let Purchase { order, voucher } = funder.buy(check, probe::CONTROL).await?;
    let replay = Probe::new(check, probe::REPLAY);
    funder
        .session
        .send(replay, order.carrying(&voucher)?, &voucher.payment)
        .await?;
    // A fresh challenge says what would be accepted now, and the used one is echoed in its place.
    let fresh = funder.order(check, probe::USED_CHALLENGE).await?;
    funder
        .tempt(Order {
            challenge: order.challenge,
            ..fresh
        })
        .await
}

async fn old_commitment(funder: &mut Funder<'_>, check: CheckId) -> Step {
    let amount = funder.buy(check, probe::CONTROL).await?.order.amount;
    let fresh = funder.order(check, probe::OLD_COMMITMENT).await?;
    // Ed25519 is deterministic, so this is the very signature that was accepted.
    funder.tempt(Order { amount, ..fresh }).await
}

async fn forgeries(funder: &mut Funder<'_>, check: CheckId) -> Step {
    funder.buy(check, probe::CONTROL).await?;
    for forgery in Forgery::ALL {
        let order = funder.order(check, forgery.probe()).await?;
        funder
            .tempt(Order {
                forgery: Some(forgery),
                ..order
            })
            .await?;
    }
    Ok(())
}

async fn altered(funder: &mut Funder<'_>, check: CheckId, issued: &Order) -> Step {
    if issued.price > 1 {
        let mut order = funder.order(check, probe::LOWER_PRICE).await?;
        let lower = (order.price / 2).max(1);
        set_amount(&mut order.challenge, lower);
        order.amount -= order.price - lower;
        funder.tempt(order).await?;
    }
    if issued.challenge.expires_at().is_some() {
        let mut order = funder.order(check, probe::LATER_EXPIRES).await?;
        put_off(&mut order.challenge);
        funder.tempt(order).await?;
    }
    let mut order = funder.order(check, probe::INVENTED_ID).await?;
    invent_id(&mut order.challenge);
    funder.tempt(order).await?;
    if issued.challenge.digest.is_some() && issued.answer.request.body.is_some() {
        let mut order = funder.order(check, probe::OTHER_BODY).await?;
        other_body(&mut order.answer.request);
        funder.tempt(order).await?;
    }
    Ok(())
}

async fn race(funder: &mut Funder<'_>, check: CheckId) -> Step {
    funder.buy(check, probe::CONTROL).await?;
    let mut orders = Vec::new();
    for _ in 0..funder.session.race_width() {
        orders.push(funder.order(check, probe::RACE).await?);
    }
    let voucher = funder.sign(&orders[0]).await?;
    let entries = orders
        .iter()
        .map(|order| Ok((order.probe, order.carrying(&voucher)?, &voucher.payment)));
    let answers = funder.session.race(entries.collect::<Step<_>>()?).await?;
    funder
        .conclude(&orders[0], answers.iter().any(Answer::served))
        .await;
    Ok(())
}
