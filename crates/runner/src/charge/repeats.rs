//! MPP-31 and -32: a challenge or a payment, used again or at once.

use counterfoil_checks::charge::{Flow, Offer, probe};
use counterfoil_checks::id;

use super::protocol::{Charge, submit_if_pushed};
use crate::buyer::{Buyer, Paying, Protocol, Purchase};
use crate::halt::Step;
use crate::session::Probe;

pub(super) async fn reused(buyer: &Buyer<'_, Charge<'_>>, first: &Purchase<Offer>) -> Step {
    let (session, prepared) = (buyer.session, &first.prepared);
    let probe = |label| Probe::new(id::MPP_31, label);
    let replay = first.answer.request.clone();
    let moved = Charge::request(session, &buyer.quote(id::MPP_31).await?, prepared)?;
    for (label, request) in [(probe::REPLAY, replay), (probe::USED_PAYMENT, moved)] {
        session
            .send(probe(label), request, &prepared.payment)
            .await?;
    }
    if prepared.order.flow == Flow::Push {
        return Ok(());
    }
    let order = buyer.order(probe(probe::USED_CHALLENGE), &first.quote)?;
    Charge::tempt(buyer, &buyer.sign(first.quote.clone(), order).await?)
        .await
        .map(drop)
}

pub(super) async fn raced(buyer: &Buyer<'_, Charge<'_>>) -> Step {
    race(buyer, probe::ONE_CREDENTIAL).await?;
    race(buyer, probe::ONE_PAYMENT).await
}

async fn race(buyer: &Buyer<'_, Charge<'_>>, label: &'static str) -> Step {
    let (session, probe) = (buyer.session, Probe::new(id::MPP_32, label));
    // The payment answers the first challenge, so it outlives none of the later ones.
    let mut quotes = vec![buyer.quote(id::MPP_32).await?; session.race_width()];
    if label == probe::ONE_PAYMENT {
        for quote in &mut quotes[1..] {
            *quote = buyer.quote(id::MPP_32).await?;
        }
    }
    let order = buyer.order(probe, &quotes[0])?;
    let Paying { prepared, .. } = buyer.sign(quotes[0].clone(), order).await?;
    submit_if_pushed(session, &prepared).await?;
    let mut entries = Vec::new();
    for quote in &quotes {
        entries.push((
            probe,
            Charge::request(session, quote, &prepared)?,
            &prepared.payment,
        ));
    }
    session.race(entries).await?;
    session.let_land(&prepared.payment).await.map(drop)
}
