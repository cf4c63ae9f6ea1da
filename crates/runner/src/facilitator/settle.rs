//! Probes of `/settle`: FAC-03, -11 and -12.
//!
//! They go one at a time, since a facilitator with one account settles one payment a ledger.

use counterfoil_checks::facilitator::{Endpoint, probe, refused_to_settle};
use counterfoil_checks::rail::Transfer;

use super::parties::{Parties, Prepared, recorded};
use super::post;
use crate::halt::Step;
use crate::session::{Probe, Session};
use counterfoil_checks::id;

/// How often one valid payment is sent while `/settle` refuses it.
const TRIES: usize = 3;

pub(super) async fn probe(parties: &mut Parties<'_>) {
    let session = parties.session;
    session.stage("settling a valid payment");
    let Some(tries) = session.probe(id::FAC_03, first_settlement(parties)).await else {
        return;
    };
    session.stage("settling bad payments");
    // A refusal can be chance, so each goes once more than the valid payment had to.
    let usual = parties.lifetime;
    parties.lifetime -= u32::from(can_end_with_the_control(parties));
    session
        .probe(id::FAC_11, unverified(parties, tries + 1))
        .await;
    parties.lifetime = usual;
    session.stage("racing a payment");
    session.probe(id::FAC_12, raced(parties)).await;
}

/// Whether a payment signed now can live a ledger less, and still as long as the one that settled. The
/// run then has no ledger more to wait for.
fn can_end_with_the_control(parties: &Parties<'_>) -> bool {
    let session = parties.session;
    let has_moved_on = session.with_record(|record| {
        let control = record.payments.iter().rfind(|it| it.check == id::FAC_03);
        control
            .zip(record.run.ledgers.as_ref())
            .is_some_and(|(it, range)| it.signed_ledger < range.last)
    });
    has_moved_on && parties.lifetime > 5 && session.config.lifetime.is_none()
}

/// Settles a payment with a short lifetime. If that one dies, the facilitator may only be slow,
/// so one more gets as long as the terms allow. Returns how often the last was sent.
async fn first_settlement(parties: &mut Parties<'_>) -> Step<usize> {
    let (session, probe) = (parties.session, Probe::new(id::FAC_03, probe::VALID));
    let first = parties.valid(probe).await?;
    let (tries, landed) = deliver(session, &first).await?;
    if landed {
        return Ok(tries);
    }
    match session.longer_lifetime(parties.terms.window_ledgers(), parties.lifetime) {
        Some(longer) if !session.resolve(&first.payment).await? => {
            parties.lifetime = longer;
            Ok(deliver(session, &parties.valid(probe).await?).await?.0)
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

async fn unverified(parties: &mut Parties<'_>, tries: usize) -> Step {
    let probe = |label| Probe::new(id::FAC_11, label);
    let price = parties.transfer.amount;

    let half = Transfer {
        amount: price / 2,
        ..parties.transfer.clone()
    };
    let half = parties.sound(probe(probe::HALF), &half).await?;
    insist(parties, &half, tries).await?;

    // The payload stays as it was verified, so that a cache keyed on it would be hit.
    let mut repriced = parties.valid(probe(probe::REPRICED)).await?;
    parties.offer(Endpoint::Verify, &repriced).await?;
    repriced.message.payment_requirements.amount = price.saturating_mul(2).to_string();
    insist(parties, &repriced, tries).await?;

    let astray = Transfer {
        to: parties.bystander.clone()?,
        ..parties.transfer.clone()
    };
    let astray = parties
        .sound(probe(probe::OTHER_RECIPIENT), &astray)
        .await?;
    insist(parties, &astray, tries).await
}

async fn insist(parties: &mut Parties<'_>, bad: &Prepared, tries: usize) -> Step {
    let mut answer = parties.offer(Endpoint::Settle, bad).await?;
    for _ in 1..tries {
        if recorded(parties.session, &answer, refused_to_settle) {
            answer = parties.offer(Endpoint::Settle, bad).await?;
        }
    }
    parties
        .rule_out_outage(Endpoint::Settle, bad, &answer)
        .await
}

async fn raced(parties: &Parties<'_>) -> Step {
    let session = parties.session;
    let valid = parties.valid(Probe::new(id::FAC_12, probe::VALID)).await?;
    let request = post(session, Endpoint::Settle, &valid.message);
    let entry = (valid.probe, request, &valid.payment);
    session.race(vec![entry; session.race_width()]).await?;
    session.let_land(&valid.payment).await?;
    let again = Prepared {
        probe: Probe::new(id::FAC_12, probe::AGAIN),
        ..valid
    };
    parties.offer(Endpoint::Settle, &again).await.map(drop)
}
