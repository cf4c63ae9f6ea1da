//! Probes of an x402 seller.
//!
//! The order keeps probes from disturbing each other, since a facilitator with
//! one account can settle only one payment per ledger:
//! 1. The free probes, together.
//! 2. One valid payment, without which no refusal means anything.
//! 3. The bad payments, together. A correct seller submits none of them.
//! 4. The other valid payments, one at a time, while the bad ones expire.

mod buyer;
mod free;
mod refusals;
mod repeats;

use counterfoil_checks::WHOLE_RUN;
use counterfoil_checks::x402::{Offer, probe};
use counterfoil_wire::stellar::Keypair;

use crate::halt::{Halt, Step};
use crate::session::{Answer, Probe, Session};
pub(crate) use buyer::envelope_under;
use buyer::{Buyer, Purchase};
use counterfoil_checks::id;

pub(crate) async fn probe(session: &Session<'_>) {
    let opening = opening(session).await;
    let offer = offer_in(session, &opening);
    free::probe(session, &opening, offer.as_ref().ok()).await;
    let (true, Ok(offer)) = (session.awaits(id::X402_06), offer) else {
        return;
    };
    let Some(helpers) = session.attempt(WHOLE_RUN, prepare(session, &offer).await) else {
        return;
    };
    let mut buyer = Buyer::new(session, opening.request, &offer);
    session.stage("paying");
    let Some(purchase) = session
        .probe(id::X402_06, first_purchase(&mut buyer, &offer))
        .await
    else {
        return;
    };
    session.stage("sending bad payments");
    refusals::probe(&buyer, &purchase, &helpers.bystander).await;
    session.stage("repeating and racing payments");
    repeats::probe(&buyer, &helpers.poor).await;
}

/// The advertised price and asset.
pub(crate) async fn price(session: &Session<'_>) -> Step<Option<(i128, String)>> {
    let answer = session
        .fetch(Probe::new(id::X402_01, probe::UNPAID), session.request())
        .await;
    offer_in(session, &answer).map(|offer| Some((offer.price, offer.terms.asset)))
}

/// Each holds the reason it is missing, which stops only the probes that need it.
struct Helpers {
    /// Can receive the asset, so that paying it is wrong in one way only.
    bystander: Step<Keypair>,
    /// Holds exactly one price.
    poor: Step<Keypair>,
}

async fn opening(session: &Session<'_>) -> Answer {
    session
        .opening(Probe::new(id::X402_01, probe::UNPAID), session.request())
        .await
}

fn offer_in(session: &Session<'_>, answer: &Answer) -> Step<Offer> {
    let response = answer
        .response()
        .ok()
        .filter(|it| it.status == 402)
        .ok_or(Halt::Answered)?;
    Offer::read(&response.headers, session.network()).map_err(Halt::configuration)
}

async fn prepare(session: &Session<'_>, offer: &Offer) -> Step<Helpers> {
    session.admit(&offer.token, offer.price).await?;
    session.require_funds(&offer.token, offer.price).await?;
    let mut helpers = Helpers {
        bystander: Err(Halt::Answered),
        poor: Err(Halt::Answered),
    };
    if session.plans(id::X402_30) || session.plans(id::X402_31) {
        helpers.bystander = session.prepare_helper("bystander", &offer.token, 0).await;
    }
    if session.plans(id::X402_32) && offer.terms.asset != session.network().xlm() {
        // It must not take the payer's last price, which the first purchase needs.
        helpers.poor = match session
            .require_funds(&offer.token, offer.price.saturating_mul(2))
            .await
        {
            Ok(()) => {
                session
                    .prepare_helper("one-price", &offer.token, offer.price)
                    .await
            }
            Err(halt) => Err(halt),
        };
    }
    session.open_range().await?;
    Ok(helpers)
}

/// Pays with a short lifetime. If that payment dies unserved, the seller may
/// only be slow, so one more gets as long as the seller's own window allows.
async fn first_purchase(buyer: &mut Buyer<'_>, offer: &Offer) -> Step<Purchase> {
    let session = buyer.session;
    let first = buyer.buy(id::X402_06).await?;
    if first.answer.served() || first.answer.result.is_err() {
        return Ok(first);
    }
    let Some(longer) = session.longer_lifetime(offer.terms.window_ledgers(), buyer.lifetime) else {
        return Ok(first);
    };
    if session.resolve(&first.payment).await? {
        return Ok(first);
    }
    buyer.lifetime = longer;
    buyer.buy(id::X402_06).await
}
