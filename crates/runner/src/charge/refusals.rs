//! MPP-33 to -35: payments that are wrong in one way, under a true challenge.

use counterfoil_checks::charge::{Flow, Offer, probe};
use counterfoil_checks::{CheckId, blames_its_rpc, id};
use tokio::time::sleep;

use super::protocol::Charge;
use crate::buyer::{Buyer, Paying, Protocol, Quote};
use crate::halt::{Halt, Step};
use crate::payer::Order;
use crate::session::{Answer, Probe};

/// How often one bad payment is sent while the answers to it differ.
const MAX_SENDINGS: usize = 4;

/// A probe's label, and its change to the quote.
pub(super) type Bad = (&'static str, fn(&mut Quote<Offer>, &mut Order));

pub(super) async fn probe(buyer: &Buyer<'_, Charge<'_>>, flow: Flow) {
    let long_lived = match flow {
        Flow::Unsponsored => &[probe::TOO_LATE, probe::UNBOUNDED][..],
        _ => &[probe::TOO_LATE],
    };
    for (check, labels) in [
        (
            id::MPP_33,
            &[
                probe::HALF,
                probe::EXCESS,
                probe::OTHER_RECIPIENT,
                probe::OTHER_TOKEN,
                probe::TWO_OPERATIONS,
            ][..],
        ),
        (
            id::MPP_34,
            &[
                probe::CORRUPTED,
                probe::OTHER_NETWORK,
                probe::EXPIRED,
                probe::NO_BALANCE,
            ],
        ),
        (id::MPP_35, long_lived),
    ] {
        buyer
            .session
            .probe(check, send_all(buyer, check, flow, as_offered(labels)))
            .await;
    }
}

/// Probes that leave the quote as it is.
pub(super) fn as_offered(labels: &[&'static str]) -> Vec<Bad> {
    labels
        .iter()
        .map(|label| -> Bad { (label, |_, _| {}) })
        .collect()
}

/// Sends one check's bad payments. They go together if they are sponsored: one can cost another its
/// turn only by being submitted, which is the fault they look for. Otherwise each needs the
/// payer's next sequence number.
pub(super) async fn send_all(
    buyer: &Buyer<'_, Charge<'_>>,
    check: CheckId,
    flow: Flow,
    probes: Vec<Bad>,
) -> Step {
    let (mut sends, mut outcomes) = (Vec::new(), Vec::new());
    for (label, alter) in probes {
        sends.push(buyer.tempt(Probe::new(check, label), alter));
    }
    if flow == Flow::Sponsored {
        outcomes = buyer.session.together(sends).await;
    } else {
        for send in sends {
            outcomes.push(send.await);
        }
    }
    let mut halts = Vec::new();
    for outcome in outcomes {
        match outcome {
            // An altered challenge is refused before any RPC is asked.
            Ok(Some(sent)) if check != id::MPP_26 => buyer
                .protocol
                .refused
                .lock()
                .expect("no holder panics")
                .push(sent),
            Ok(_) => {}
            Err(halt) => halts.push(halt),
        }
    }
    // An obstacle is kept in preference to an answer, which is in the record already.
    halts
        .into_iter()
        .min_by_key(|it| matches!(it, Halt::Answered))
        .map_or(Ok(()), Err)
}

/// Sends each refused payment again under a new challenge, a little later. A seller whose RPC fails
/// for a moment can answer just as it does to a bad payment, so one refusal is not enough.
pub(super) async fn insist(buyer: &Buyer<'_, Charge<'_>>) {
    let session = buyer.session;
    let mut pending =
        std::mem::take(&mut *buyer.protocol.refused.lock().expect("no holder panics"));
    for _ in 1..MAX_SENDINGS {
        pending.retain(|(_, answer)| matches!(answer.status(), Some(402 | 500)));
        if pending.is_empty() {
            break;
        }
        sleep(session.ledger_time() / 4).await;
        let sends = pending.into_iter().map(async |(paying, earlier)| {
            let check = paying.prepared.order.probe.check;
            session
                .attempt(check, again(buyer, paying, &earlier).await)
                .flatten()
        });
        pending = session
            .together(sends.collect())
            .await
            .into_iter()
            .flatten()
            .collect();
    }
    session.show_verdicts();
}

/// The payment and its new answer, unless that confirms the earlier one or it could not be sent.
async fn again(
    buyer: &Buyer<'_, Charge<'_>>,
    mut paying: Paying<Offer>,
    earlier: &Answer,
) -> Step<Option<(Paying<Offer>, Answer)>> {
    let (session, prepared) = (buyer.session, &paying.prepared);
    if session.is_spent(&prepared.payment).await?
        || session.latest_ledger().await? + 2 >= prepared.expiry
    {
        return Ok(None);
    }
    let quote = buyer.quote(prepared.order.probe.check).await?;
    if quote.offer.terms != paying.quote.offer.terms {
        return Ok(None);
    }
    paying.quote = quote;
    let answer = Charge::tempt(buyer, &paying).await?;
    let is_steady =
        answer.status() == earlier.status() && !answer.response().is_ok_and(blames_its_rpc);
    Ok((!is_steady).then_some((paying, answer)))
}
