//! MPP-36: payments that would cost a sponsoring seller more than the fee of a sale.

use counterfoil_checks::charge::{Flow, Offer, probe, sponsor_of};
use counterfoil_checks::id;
use counterfoil_wire::mpp::PushType;

use super::protocol::Charge;
use super::refusals::{as_offered, send_all};
use crate::buyer::{Buyer, Purchase};
use crate::halt::{Halt, Step};
use crate::session::Probe;

pub(super) async fn probe(buyer: &mut Buyer<'_, Charge<'_>>, first: &Purchase<Offer>) -> Step {
    let found = buyer.session.with_record(|record| {
        sponsor_of(
            record,
            record
                .payments
                .iter()
                .find(|it| it.id == first.prepared.payment.id)?,
        )
    });
    let (sponsor, hash) = found.ok_or(Halt::Answered)?;
    buyer.sponsor = Some(sponsor.to_string());
    let labels = [
        probe::SPONSOR_PAYS,
        probe::SPONSOR_IN_AUTH,
        probe::SOURCE_CREDENTIALS,
        probe::SUB_INVOCATION,
        probe::NO_AUTH,
        probe::OWN_SOURCE,
    ];
    send_all(buyer, id::MPP_36, Flow::Sponsored, as_offered(&labels)).await?;

    let payer = buyer.session.payer()?;
    for (label, kind) in probe::PUSHED
        .into_iter()
        .zip([PushType::Hash, PushType::SignedHash])
    {
        let quote = buyer.quote(id::MPP_36).await?;
        let request = quote.answered(&quote.push_proof(kind, &hash, payer), &payer.address())?;
        buyer
            .session
            .claim(Probe::new(id::MPP_36, label), request)
            .await;
    }
    Ok(())
}
