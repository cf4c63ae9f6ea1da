//! MPP-37 and -38: the tester submits a transfer itself, and presents its hash.

use counterfoil_checks::charge::{Flow, Offer, probe};
use counterfoil_checks::{CheckId, id};
use counterfoil_wire::mpp::PushType;
use counterfoil_wire::stellar::{Keypair, random_bytes};

use super::protocol::{Charge, hash, present, submit_if_pushed};
use crate::buyer::{Buyer, Purchase};
use crate::halt::{Halt, Step};
use crate::payer::Prepared;
use crate::session::{Answer, Outgoing, Probe};

pub(super) async fn probe(buyer: &Buyer<'_, Charge<'_>>, first: &Purchase<Offer>) {
    let session = buyer.session;
    let Some(pushed) = session.probe(id::MPP_37, control(buyer)).await else {
        return;
    };
    session
        .probe(id::MPP_38, reused(buyer, &pushed.prepared, &first.prepared))
        .await;
    session
        .probe(id::MPP_37, unpaid(buyer, &first.quote.offer))
        .await;
}

/// A valid push. A stranger tries its hash first, while nothing but the signature is wrong with that.
async fn control(buyer: &Buyer<'_, Charge<'_>>) -> Step<Purchase<Offer>> {
    let quote = buyer.quote(id::MPP_37).await?;
    let (kind, mut order) = (
        quote.push_type()?,
        buyer.order(Probe::new(id::MPP_37, probe::VALID), &quote)?,
    );
    order.flow = Flow::Push;
    let paying = buyer.sign(quote, order).await?;
    submit_if_pushed(buyer.session, &paying.prepared).await?;
    if kind == PushType::SignedHash {
        let (hash, stranger) = (
            hash(&paying.prepared, buyer.session.network()),
            Keypair::random(),
        );
        if claim(buyer, probe::OTHER_SIGNER, &hash, &stranger)
            .await?
            .served()
        {
            return Err(Halt::Answered);
        }
    }
    present(buyer, paying).await
}

/// Hashes that paid nothing, too little or someone else.
async fn unpaid(buyer: &Buyer<'_, Charge<'_>>, first: &Offer) -> Step {
    let unknown = hex::encode(random_bytes::<32>());
    claim(buyer, probe::UNKNOWN_HASH, &unknown, buyer.session.payer()?).await?;
    if first.terms.amount > 1 {
        let probe = Probe::new(id::MPP_37, probe::ONE_UNIT);
        buyer
            .tempt(probe, |_, order| {
                (order.flow, order.transfer.amount) = (Flow::Push, 1)
            })
            .await?;
    }
    let probe = Probe::new(id::MPP_37, probe::OTHER_RECIPIENT);
    buyer
        .tempt(probe, |_, order| order.flow = Flow::Push)
        .await
        .map(drop)
}

async fn reused(buyer: &Buyer<'_, Charge<'_>>, pushed: &Prepared, first: &Prepared) -> Step {
    let (session, network) = (buyer.session, buyer.session.network());
    let mut hashes = vec![
        (probe::USED_PAYMENT, pushed, hash(pushed, network)),
        (
            probe::UPPER_CASE,
            pushed,
            hash(pushed, network).to_uppercase(),
        ),
    ];
    if first.order.flow == Flow::Unsponsored {
        hashes.push((probe::PULLED_HASH, first, hash(first, network)));
    }
    for (label, prepared, hash) in hashes {
        let request = presenting(buyer, id::MPP_38, &hash, session.payer()?).await?;
        session
            .send(Probe::new(id::MPP_38, label), request, &prepared.payment)
            .await?;
    }
    Ok(())
}

/// Presents a hash that proves no payment by `signer`.
async fn claim(
    buyer: &Buyer<'_, Charge<'_>>,
    label: &'static str,
    hash: &str,
    signer: &Keypair,
) -> Step<Answer> {
    let request = presenting(buyer, id::MPP_37, hash, signer).await?;
    Ok(buyer
        .session
        .claim(Probe::new(id::MPP_37, label), request)
        .await)
}

/// A request that presents a hash in the payer's name, under a new challenge.
async fn presenting(
    buyer: &Buyer<'_, Charge<'_>>,
    check: CheckId,
    hash: &str,
    signer: &Keypair,
) -> Step<Outgoing> {
    let quote = buyer.quote(check).await?;
    let proof = quote.push_proof(quote.push_type()?, hash, signer);
    quote.answered(&proof, &buyer.session.payer()?.address())
}
