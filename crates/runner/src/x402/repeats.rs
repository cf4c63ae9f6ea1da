//! Further valid payments, one at a time: X402-11, -26, -28, -29 and -32.

use counterfoil_checks::x402::probe;
use counterfoil_checks::{Unsent, id};

use super::protocol::{X402, deliver_in, identified, new_identifier};
use crate::buyer::{Buyer, Paying, Protocol};
use crate::halt::Step;
use crate::session::Probe;

/// Those that leave a payment unspent go first, so that it expires while the rest run.
pub(super) async fn probe(buyer: &Buyer<'_, X402>, held: i128) {
    let session = buyer.session;
    session.probe(id::X402_11, rejected(buyer)).await;
    session.probe(id::X402_32, overdrawn(buyer, held)).await;
    session.probe(id::X402_28, idempotent(buyer)).await;
    session.probe(id::X402_26, buyer.buy(id::X402_26)).await;
    session.probe(id::X402_29, raced(buyer)).await;
}

async fn rejected(buyer: &Buyer<'_, X402>) -> Step {
    let request = buyer
        .session
        .rejected_request(&buyer.protocol.request.url)?;
    let quote = buyer.quote_in(buyer.session.challenge(id::X402_11, request).await?)?;
    let order = buyer.order(Probe::new(id::X402_11, probe::VALID), &quote)?;
    X402::deliver(buyer, buyer.sign(quote, order).await?)
        .await
        .map(drop)
}

/// Two payments at once from an account that holds `held`: enough for either, and not for both.
async fn overdrawn(buyer: &Buyer<'_, X402>, held: i128) -> Step {
    let (session, poor) = (buyer.session, buyer.helpers.poor.clone()?);
    let mut quote = buyer.quote(id::X402_32).await?;
    let price = quote.offer.price;
    if price > held || price.saturating_mul(2) <= held {
        let reason = "the price moved too far from the one that its account was funded for";
        session.record_reading(
            Probe::new(id::X402_32, probe::OVERDRAWN[0]),
            &Unsent::because(reason),
        );
        return Ok(());
    }
    let mut pair = Vec::new();
    for label in probe::OVERDRAWN {
        let mut order = buyer.order(Probe::new(id::X402_32, label), &quote)?;
        order.transfer.from.clone_from(&poor);
        // Only one of the two can settle.
        order.at_risk = Some(if pair.is_empty() { price } else { 0 });
        pair.push(buyer.sign(quote.clone(), order).await?);
        quote.answer.request = session.again(&quote.answer.request);
    }
    let mut entries = Vec::new();
    for Paying { quote, prepared } in &pair {
        entries.push((
            prepared.order.probe,
            X402::request(session, quote, prepared)?,
            &prepared.payment,
        ));
    }
    session.race(entries).await.map(drop)
}

async fn idempotent(buyer: &Buyer<'_, X402>) -> Step {
    let (session, identifier) = (buyer.session, new_identifier());
    let probe = |label| Probe::new(id::X402_28, label);
    let paying = buyer.valid(probe(probe::VALID)).await?;
    let request = identified(&paying.quote, &paying.prepared, Some(&identifier));
    let first = deliver_in(session, paying, request).await?;
    if first.answer.served() {
        session
            .send(
                probe(probe::REPLAY),
                first.answer.request,
                &first.prepared.payment,
            )
            .await?;
        let Paying { quote, prepared } = buyer.valid(probe(probe::SAME_ID)).await?;
        let request = identified(&quote, &prepared, Some(&identifier));
        session
            .send(probe(probe::SAME_ID), request, &prepared.payment)
            .await?;
    }
    Ok(())
}

async fn raced(buyer: &Buyer<'_, X402>) -> Step {
    let (session, probe) = (buyer.session, Probe::new(id::X402_29, probe::VALID));
    let Paying {
        mut quote,
        prepared,
    } = buyer.valid(probe).await?;
    let mut entries = Vec::new();
    for _ in 0..session.race_width() {
        entries.push((
            probe,
            X402::request(session, &quote, &prepared)?,
            &prepared.payment,
        ));
        // A handler that refuses a repeated request would hide a payment that is taken twice.
        quote.answer.request = session.again(&quote.answer.request);
    }
    session.race(entries).await.map(drop)
}
