//! Probes of an x402 seller.
//!
//! The order keeps probes from disturbing each other, since a facilitator with
//! one account can settle only one payment per ledger:
//! 1. The free probes, together.
//! 2. One valid payment, without which no refusal means anything.
//! 3. The bad payments, together. A correct seller submits none of them.
//! 4. The other valid payments, one at a time, while the bad ones expire.

mod extensions;
mod free;
mod protocol;
mod refusals;
mod repeats;

use counterfoil_checks::x402::{Offer, options_of, probe};
use counterfoil_checks::{WHOLE_RUN, id};

use self::protocol::X402;
pub(crate) use self::protocol::{envelope_under, max_time};
use crate::buyer::{BYSTANDER, Buyer, Helpers, Quote};
use crate::gate;
use crate::halt::Step;
use crate::payer::Payer;
use crate::session::{Probe, Session};

pub(crate) async fn probe(session: &Session<'_>) {
    let opening = session.opening(unpaid(), session.request()).await;
    let offer = Quote::read::<X402>(session, opening.clone()).map(|it| it.offer);
    free::probe(session, &opening, offer.as_ref().ok()).await;
    let (true, Ok(offer)) = (session.awaits(id::X402_06), offer) else {
        return;
    };
    let Some(helpers) = session.attempt(WHOLE_RUN, prepare(session, &offer).await) else {
        return;
    };
    let protocol = X402 {
        request: opening.request.clone(),
    };
    let mut buyer = Buyer::new(
        session,
        protocol,
        &offer,
        offer.terms.window_ledgers(),
        helpers,
    );

    session.stage("paying");
    let Some(purchase) = session
        .probe(id::X402_06, buyer.first_purchase(id::X402_06))
        .await
    else {
        return;
    };
    session
        .probe(
            id::X402_33,
            gate::after_sale(session, id::X402_33, &purchase.quote.answer.request),
        )
        .await;
    session
        .probe(id::X402_38, async {
            extensions::receipt(session, &purchase.answer)
        })
        .await;
    session.stage("sending bad payments");
    refusals::probe(&buyer, &purchase).await;
    session.stage("repeating and racing payments");
    repeats::probe(&buyer, short_of_two(offer.price)).await;
}

/// The advertised price and asset.
pub(crate) async fn price(session: &Session<'_>) -> Step<Option<(i128, String)>> {
    let answer = session.fetch(unpaid(), session.request()).await;
    let offer = Quote::read::<X402>(session, answer)?.offer;
    session
        .config
        .admit_terms(&offer.terms.asset, &offer.terms.pay_to)?;
    Ok(Some((offer.price, offer.terms.asset)))
}

/// The networks on which the seller offers an exact payment.
pub(crate) async fn networks(session: &Session<'_>) -> Vec<String> {
    let answer = session.fetch(unpaid(), session.request()).await;
    let options = answer
        .response()
        .map(|it| options_of(&it.headers))
        .unwrap_or_default();
    options.into_iter().map(|it| it.network).collect()
}

fn unpaid() -> Probe {
    Probe::new(id::X402_01, probe::UNPAID)
}

/// What X402-32's account holds. The slack above one price is for a price that moves.
fn short_of_two(price: i128) -> i128 {
    price.saturating_add(price / 10 * 8)
}

async fn prepare(session: &Session<'_>, offer: &Offer) -> Step<Helpers> {
    session
        .config
        .admit_terms(&offer.terms.asset, &offer.terms.pay_to)?;
    let payer = Payer::of(session);
    payer.admit(session, &offer.token, offer.price).await?;
    payer
        .require_funds(session, &offer.token, offer.price)
        .await?;
    payer.enrol(session, &offer.terms).await?;
    let (mut helpers, mut wanted) = (Helpers::default(), Vec::new());
    if session.plans(id::X402_30) || session.plans(id::X402_31) {
        wanted.push((BYSTANDER, 0));
    }
    if session.plans(id::X402_32) && !payer.is_native(session, &offer.token) {
        // It must not take the payer's last price, which the first purchase needs.
        let held = short_of_two(offer.price);
        match payer
            .require_funds(session, &offer.token, held.saturating_add(offer.price))
            .await
        {
            Ok(()) => wanted.push(("one-price", held)),
            Err(halt) => helpers.poor = Err(halt),
        }
    }
    session.prepare_together(&offer.token, &wanted).await;
    for (role, balance) in wanted {
        helpers.set(
            role,
            payer.helper(session, role, &offer.terms, balance).await,
        );
    }
    session.open_range().await?;
    Ok(helpers)
}
