//! Probes of an MPP charge seller.
//!
//! An account gets one transaction into a ledger, whether it is the seller's
//! sponsor or the tester's payer, so checks take turns:
//! 1. The free probes, while the helper accounts are prepared.
//! 2. One valid payment, and its replays while it would still be valid.
//! 3. The bad payments. A correct seller submits none of them.
//! 4. The other valid payments, while the bad ones expire.
//! 5. A payment under the first challenge, once that has expired.

mod buyer;
mod challenges;
mod delivery;
mod push;
mod refusals;
mod repeats;
mod sponsor;

use counterfoil_checks::WHOLE_RUN;
use counterfoil_checks::charge::{Flow, Offer};
use counterfoil_wire::mpp::ChargeTerms;
use counterfoil_wire::stellar::Keypair;

use crate::halt::{Halt, Step};
use crate::mpp::{self, Challenges};
use crate::session::Session;
use buyer::{Buyer, Quote};
use counterfoil_checks::id;
use delivery::Purchase;

pub(crate) async fn probe(session: &Session<'_>) {
    let opening = mpp::opening(session).await;
    let challenges = Challenges::new(session, &opening);
    let preparation = async {
        let quote = Quote::read(session, opening.clone()).ok();
        let quote = quote.filter(|_| session.awaits(id::MPP_01))?;
        let helpers = session.attempt(WHOLE_RUN, prepare(session, &quote).await)?;
        Some((quote, helpers))
    };
    session.stage("probing the paywall");
    let ((), prepared) = tokio::join!(mpp::free_probes(&challenges, &opening), preparation);
    let Some((quote, helpers)) = prepared else {
        return;
    };
    if session
        .attempt(WHOLE_RUN, session.open_range().await)
        .is_none()
    {
        return;
    }
    let mut buyer = Buyer::new(session, &challenges, &quote);
    session.stage("paying");
    let Some(first) = session.probe(id::MPP_01, first_purchase(&mut buyer)).await else {
        return;
    };
    let buyer = &buyer;
    session.stage("sending bad payments");
    session
        .probe(id::MPP_31, repeats::reused(buyer, &first))
        .await;
    session.probe(id::MPP_26, challenges::altered(buyer)).await;
    refusals::probe(buyer, &helpers).await;
    session
        .probe(id::MPP_36, sponsor::probe(buyer, &first))
        .await;
    session.stage("repeating and racing payments");
    push::probe(buyer, &first, &helpers.bystander).await;
    session.probe(id::MPP_29, buyer.buy(id::MPP_29)).await;
    session.probe(id::MPP_32, repeats::raced(buyer)).await;
    session
        .probe(id::MPP_27, challenges::expired(buyer, &opening))
        .await;
}

/// The advertised price and currency.
pub(crate) async fn price(session: &Session<'_>) -> Step<Option<(i128, String)>> {
    let answer = session.fetch(mpp::unpaid(), session.request()).await;
    let terms = Quote::read(session, answer)?.offer.terms;
    Ok(Some((terms.amount, terms.currency.to_string())))
}

/// Each holds the reason it is missing, which stops only the probes that need it.
struct Helpers {
    /// Can receive the token, so that paying it is wrong in one way only.
    bystander: Step<Keypair>,
    /// Can hold the token, and is never sent any.
    penniless: Step<Keypair>,
}

async fn prepare(session: &Session<'_>, quote: &Quote) -> Step<Helpers> {
    let Offer { terms, flow, .. } = &quote.offer;
    let token = &terms.currency;
    quote.has_room_for_a_credential()?;
    session.admit(token, terms.amount).await?;
    session.require_funds(token, terms.amount).await?;
    require_payable(session, terms).await?;
    let mut helpers = Helpers {
        bystander: Err(Halt::Answered),
        penniless: Err(Halt::Answered),
    };
    let (pulls, pushes) = (*flow != Flow::Push, terms.details.push_type().is_some());
    if (pulls && session.plans(id::MPP_33)) || (pushes && session.plans(id::MPP_37)) {
        helpers.bystander = session.prepare_helper("bystander", token, 0).await;
    }
    if pulls && session.plans(id::MPP_34) && token.to_string() != session.network().xlm() {
        helpers.penniless = session.prepare_helper("penniless", token, 0).await;
    }
    Ok(helpers)
}

async fn require_payable(session: &Session<'_>, terms: &ChargeTerms) -> Step {
    let held = session.balance(&terms.currency, &terms.recipient).await?;
    held.map(drop).map_err(|_| {
        Halt::configuration(format!(
            "the recipient {} cannot be paid: it does not exist, or has no trustline to {}",
            terms.recipient, terms.currency
        ))
    })
}

/// Pays with a short lifetime. If that payment dies unserved, the seller may
/// only be slow, so one more gets as long as the challenge allows.
async fn first_purchase(buyer: &mut Buyer<'_>) -> Step<Purchase> {
    let session = buyer.session;
    let first = buyer.buy(id::MPP_01).await?;
    if first.answer.served() || first.answer.result.is_err() {
        return Ok(first);
    }
    match session.longer_lifetime(buyer.window, buyer.lifetime) {
        Some(longer) if !session.resolve(&first.prepared.payment).await? => {
            buyer.lifetime = longer;
            buyer.buy(id::MPP_01).await
        }
        _ => Ok(first),
    }
}
