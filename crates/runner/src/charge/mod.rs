//! Probes of an MPP charge seller.
//!
//! An account gets one transaction into a ledger, whether it is the seller's
//! sponsor or the tester's payer, so checks take turns:
//! 1. The free probes, while the helper accounts are prepared.
//! 2. One valid payment, and its replays while it would still be valid.
//! 3. The bad payments. A correct seller submits none of them. Those that it refuses go again.
//! 4. The other valid payments, while the bad ones expire.
//! 5. A payment under the first challenge, once that has expired.

mod challenges;
mod protocol;
mod push;
mod refusals;
mod repeats;
mod sponsor;

use counterfoil_checks::charge::{Flow, Offer};
use counterfoil_checks::mpp::time_left;
use counterfoil_checks::{WHOLE_RUN, id};
use counterfoil_wire::mpp::{ChargeTerms, last_ledger};

use self::protocol::{Charge, DEFAULT_EXPIRY};
use crate::buyer::{BYSTANDER, Buyer, Helpers, Quote};
use crate::gate;
use crate::halt::{Halt, Step};
use crate::mpp::{self, Challenges, presenting};
use crate::session::Session;

pub(crate) async fn probe(session: &Session<'_>) {
    let opening = mpp::opening(session).await;
    let challenges = Challenges::new(session, &opening);
    let preparation = async {
        let quote = Quote::read::<Charge>(session, opening.clone()).ok();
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
    let (protocol, offer) = (
        Charge {
            challenges: &challenges,
            refused: Default::default(),
        },
        &quote.offer,
    );
    let mut buyer = Buyer::new(session, protocol, offer, window(session, &quote), helpers);

    session.stage("paying");
    let Some(first) = session
        .probe(id::MPP_01, buyer.first_purchase(id::MPP_01))
        .await
    else {
        return;
    };
    session
        .probe(
            id::MPP_40,
            gate::after_sale(session, id::MPP_40, &first.quote.answer.request),
        )
        .await;

    session.stage("sending bad payments");
    session
        .probe(id::MPP_31, repeats::reused(&buyer, &first))
        .await;
    session
        .probe(id::MPP_26, challenges::altered(&buyer, offer))
        .await;
    refusals::probe(&buyer, offer.flow).await;
    session
        .probe(id::MPP_36, sponsor::probe(&mut buyer, &first))
        .await;

    refusals::insist(&buyer).await;
    session.stage("repeating and racing payments");
    push::probe(&buyer, &first).await;
    session.probe(id::MPP_29, buyer.buy(id::MPP_29)).await;
    session.probe(id::MPP_32, repeats::raced(&buyer)).await;
    session
        .probe(id::MPP_27, challenges::expired(&buyer, &opening))
        .await;
}

/// The advertised price and currency.
pub(crate) async fn price(session: &Session<'_>) -> Step<Option<(i128, String)>> {
    let answer = session.fetch(mpp::unpaid(), session.request()).await;
    let terms = Quote::read::<Charge>(session, answer)?.offer.terms;
    session
        .config
        .admit_terms(&terms.currency.to_string(), &terms.recipient.to_string())?;
    Ok(Some((terms.amount, terms.currency.to_string())))
}

/// How many ledgers a challenge lasts.
fn window(session: &Session<'_>, Quote { answer, offer }: &Quote<Offer>) -> u32 {
    let left = session.with_record(|record| {
        Some(time_left(
            record.exchange(&answer.id)?,
            offer.challenge.expires_at()?,
        ))
    });
    last_ledger(0, left.unwrap_or(DEFAULT_EXPIRY))
}

async fn prepare(session: &Session<'_>, quote: &Quote<Offer>) -> Step<Helpers> {
    let Offer {
        challenge,
        terms,
        flow,
    } = &quote.offer;
    let token = &terms.currency;
    presenting(&quote.answer, challenge, String::new())?;
    session
        .config
        .admit_terms(&token.to_string(), &terms.recipient.to_string())?;
    session.admit(token, terms.amount).await?;
    session.require_funds(token, terms.amount).await?;
    require_payable(session, terms).await?;

    let (mut helpers, mut wanted) = (Helpers::default(), Vec::new());
    let (pulls, pushes) = (*flow != Flow::Push, terms.details.push_type().is_some());
    if (pulls && session.plans(id::MPP_33)) || (pushes && session.plans(id::MPP_37)) {
        wanted.push((BYSTANDER, 0));
    }
    if pulls && session.plans(id::MPP_34) && token.to_string() != session.network().xlm() {
        wanted.push(("penniless", 0));
    }
    session.prepare_together(&token.to_string(), &wanted).await;
    for (role, balance) in wanted {
        let key = session.prepare_helper(role, token, balance).await;
        helpers.set(role, key.map(|it| it.address()));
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
