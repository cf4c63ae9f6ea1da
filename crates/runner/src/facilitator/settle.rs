//! Probes of `/settle`: FAC-03, -11 and -12.
//!
//! They go one at a time, since a facilitator with one account settles one payment a ledger.

use counterfoil_checks::facilitator::{Endpoint, probe, refused_to_settle};
use counterfoil_wire::authorization::Transfer;

use super::post;
use super::trader::{Prepared, Trader, recorded};
use crate::halt::Step;
use crate::session::{Probe, Session};
use counterfoil_checks::id;

/// How often one valid payment is sent while `/settle` refuses it.
const TRIES: usize = 3;

pub(super) async fn probe(trader: &mut Trader<'_>) {
    let session = trader.session;
    session.stage("settling a valid payment");
    let Some(tries) = session.probe(id::FAC_03, first_settlement(trader)).await else {
        return;
    };
    session.stage("settling bad payments");
    // A refusal can be chance, so each goes once more than the valid payment had to.
    session
        .probe(id::FAC_11, unverified(trader, tries + 1))
        .await;
    session.stage("racing a payment");
    session.probe(id::FAC_12, raced(trader)).await;
}

/// Settles a payment with a short lifetime. If that one dies, the facilitator may only be slow,
/// so one more gets as long as the terms allow. Returns how often the last was sent.
async fn first_settlement(trader: &mut Trader<'_>) -> Step<usize> {
    let (session, probe) = (trader.session, Probe::new(id::FAC_03, probe::VALID));
    let first = trader.valid(probe).await?;
    let (tries, landed) = deliver(session, &first).await?;
    if landed {
        return Ok(tries);
    }
    match session.longer_lifetime(trader.terms.window_ledgers(), trader.lifetime) {
        Some(longer) if !session.resolve(&first.payment).await? => {
            trader.lifetime = longer;
            Ok(deliver(session, &trader.valid(probe).await?).await?.0)
        }
        _ => Ok(tries),
    }
}

/// Sends a valid payment, and the same one again if it is refused, which cannot cost more
/// than it already might. Returns how often it was sent, and whether it has landed.
async fn deliver(session: &Session<'_>, valid: &Prepared) -> Step<(usize, bool)> {
    let request = post(session, Endpoint::Settle, &valid.message);
    let mut tries = 1;
    loop {
        let answer = session
            .send(valid.probe, request.clone(), &valid.payment)
            .await?;
        answer.response()?;
        let landed = session.let_land(&valid.payment).await?;
        if landed || !recorded(session, &answer, refused_to_settle) || tries == TRIES {
            return Ok((tries, landed));
        }
        tries += 1;
    }
}

async fn unverified(trader: &mut Trader<'_>, tries: usize) -> Step {
    let probe = |label| Probe::new(id::FAC_11, label);
    let price = trader.transfer.amount;

    let half = Transfer {
        amount: price / 2,
        ..trader.transfer.clone()
    };
    let half = trader.sound(probe(probe::HALF), &half).await?;
    insist(trader, &half, tries).await?;

    // The payload stays as it was verified, so that a cache keyed on it would be hit.
    let mut repriced = trader.valid(probe(probe::REPRICED)).await?;
    trader.offer(Endpoint::Verify, &repriced).await?;
    repriced.message.payment_requirements.amount = price.saturating_mul(2).to_string();
    insist(trader, &repriced, tries).await?;

    let astray = Transfer {
        to: trader.bystander.clone()?.sc_address(),
        ..trader.transfer.clone()
    };
    let astray = trader.sound(probe(probe::OTHER_RECIPIENT), &astray).await?;
    insist(trader, &astray, tries).await
}

async fn insist(trader: &mut Trader<'_>, bad: &Prepared, tries: usize) -> Step {
    let mut answer = trader.offer(Endpoint::Settle, bad).await?;
    for _ in 1..tries {
        if recorded(trader.session, &answer, refused_to_settle) {
            answer = trader.offer(Endpoint::Settle, bad).await?;
        }
    }
    trader.rule_out_outage(Endpoint::Settle, bad, &answer).await
}

async fn raced(trader: &Trader<'_>) -> Step {
    let session = trader.session;
    let valid = trader.valid(Probe::new(id::FAC_12, probe::VALID)).await?;
    let request = post(session, Endpoint::Settle, &valid.message);
    let entry = (valid.probe, request, &valid.payment);
    session.race(vec![entry; session.race_width()]).await?;
    session.let_land(&valid.payment).await?;
    let again = Prepared {
        probe: Probe::new(id::FAC_12, probe::AGAIN),
        ..valid
    };
    trader.offer(Endpoint::Settle, &again).await.map(drop)
}
