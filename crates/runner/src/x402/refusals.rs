//! Payments that are wrong in one way: X402-07 to -10, -30 and -31.

use counterfoil_checks::id;
use counterfoil_checks::rail::Defect;
use counterfoil_checks::x402::{Offer, probe, relays_outage};

use super::protocol::{X402, settlement_failed};
use crate::buyer::{Buyer, Protocol, Purchase, Quote};
use crate::halt::Step;
use crate::payer::Order;
use crate::session::Probe;

type Alter = fn(&mut Quote<Offer>, &mut Order);

pub(super) async fn probe(buyer: &Buyer<'_, X402>, purchase: &Purchase<Offer>) {
    let session = buyer.session;
    // First, while the replayed payment would still be valid if it had not been spent.
    session.probe(id::X402_08, replay(buyer, purchase)).await;

    let as_offered: Alter = |_, _| {};
    let mut probes = vec![
        (id::X402_07, probe::CORRUPTED, as_offered),
        (id::X402_09, probe::HALF, as_offered),
        (id::X402_10, probe::EXPIRED, as_offered),
        (id::X402_30, probe::OTHER_RECIPIENT, as_offered),
        (id::X402_30, probe::OTHER_ASSET, as_offered),
        (id::X402_30, probe::EXCESS, as_offered),
        (id::X402_31, probe::HALF, edit_terms),
        (id::X402_31, probe::OTHER_RECIPIENT, edit_terms),
    ];
    let can_halve = purchase.quote.offer.price > 1;
    probes
        .retain(|(check, label, _)| session.awaits(*check) && (can_halve || *label != probe::HALF));
    let names_token = session
        .rail()
        .is_ok_and(|it| it.can_have(Defect::WrongAsset, &purchase.quote.offer.terms));
    probes.retain(|(_, label, _)| names_token || *label != probe::OTHER_ASSET);
    let mut sends = Vec::new();
    for &(check, label, alter) in &probes {
        sends.push(buyer.tempt(Probe::new(check, label), alter));
    }
    let sent = session.together(sends).await;

    // One that got as far as settlement may only have lost its turn to another, and an internal
    // error may come from the load on the facilitator's RPC. Those go again alone.
    for ((check, ..), sent) in probes.into_iter().zip(sent) {
        if let Some((paying, answer)) = session.attempt(check, sent).flatten()
            && (settlement_failed(&answer)
                || answer.response().is_ok_and(|it| relays_outage(&it.headers)))
        {
            session.attempt(check, buyer.send(&paying).await);
        }
    }
}

/// The paid payment again. Its identifier, if it needs one, and its `{{unique}}` are new.
async fn replay(buyer: &Buyer<'_, X402>, purchase: &Purchase<Offer>) -> Step {
    let (session, mut quote) = (buyer.session, purchase.quote.clone());
    quote.answer.request = session.again(&quote.answer.request);
    let request = X402::request(session, &quote, &purchase.prepared)?;
    let probe = Probe::new(id::X402_08, probe::REPLAY);
    session
        .send(probe, request, &purchase.prepared.payment)
        .await
        .map(drop)
}

/// Makes the accepted terms agree with the transfer.
fn edit_terms(quote: &mut Quote<Offer>, order: &mut Order) {
    quote.offer.terms.amount = order.transfer.amount.to_string();
    quote.offer.terms.pay_to.clone_from(&order.transfer.to);
}
