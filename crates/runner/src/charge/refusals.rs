//! MPP-33 to -35: payments that are wrong in one way, under a true challenge.

use counterfoil_checks::charge::{Flow, Offer, probe};
use counterfoil_checks::{CheckId, id};

use super::protocol::Charge;
use crate::buyer::{Buyer, Quote};
use crate::halt::{Halt, Step};
use crate::payer::Order;
use crate::session::Probe;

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
    // An obstacle is kept in preference to an answer, which is in the record already.
    let halts = outcomes.into_iter().filter_map(Result::err);
    halts
        .min_by_key(|it| matches!(it, Halt::Answered))
        .map_or(Ok(()), Err)
}
