//! MPP-31 and -32: a challenge or a payment, used again or at once.

use counterfoil_checks::charge::{Flow, probe};

use super::buyer::Buyer;
use super::delivery::Purchase;
use crate::halt::Step;
use crate::session::Probe;
use counterfoil_checks::id;

pub(super) async fn reused(buyer: &Buyer<'_>, first: &Purchase) -> Step {
    let (session, prepared) = (buyer.session, &first.prepared);
    let probe = |label| Probe::new(id::MPP_31, label);
    let replay = first.answer.request.clone();
    let moved = prepared.under(&buyer.quote(id::MPP_31).await?)?;
    for (label, request) in [(probe::REPLAY, replay), (probe::USED_PAYMENT, moved)] {
        let payment = &prepared.payment;
        session.send(probe(label), request, payment).await?;
    }
    if prepared.order.flow == Flow::Push {
        return Ok(());
    }
    let order = buyer.order_under(probe(probe::USED_CHALLENGE), first.quote.clone())?;
    buyer.send_bad(&buyer.sign(order).await?).await
}

pub(super) async fn raced(buyer: &Buyer<'_>) -> Step {
    race(buyer, probe::ONE_CREDENTIAL).await?;
    race(buyer, probe::ONE_PAYMENT).await
}

async fn race(buyer: &Buyer<'_>, label: &'static str) -> Step {
    let session = buyer.session;
    // The payment answers the first challenge, so it outlives none of the later ones.
    let order = buyer.order(id::MPP_32, label).await?;
    let mut quotes = vec![order.quote.clone(); session.race_width()];
    if label == probe::ONE_PAYMENT {
        for quote in &mut quotes[1..] {
            *quote = buyer.quote(id::MPP_32).await?;
        }
    }
    let prepared = buyer.sign(order).await?;
    buyer.submit_if_pushed(&prepared).await?;
    let entries = quotes.iter().map(|quote| {
        let request = prepared.under(quote)?;
        Ok((prepared.order.probe, request, &prepared.payment))
    });
    session.race(entries.collect::<Step<_>>()?).await?;
    session.let_land(&prepared.payment).await.map(drop)
}
