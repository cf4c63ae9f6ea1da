//! MPP-37 and -38: the tester submits a transfer itself, and presents its hash.

use counterfoil_checks::charge::{Flow, probe};
use counterfoil_wire::mpp::PushType;
use counterfoil_wire::stellar::{Keypair, random_bytes};

use super::buyer::{Buyer, Order, Prepared};
use super::delivery::Purchase;
use crate::halt::{Halt, Step};
use crate::session::{Answer, Outgoing, Probe};
use counterfoil_checks::CheckId;
use counterfoil_checks::id;

pub(super) async fn probe(buyer: &Buyer<'_>, first: &Purchase, bystander: &Step<Keypair>) {
    let session = buyer.session;
    let Some(pushed) = session.probe(id::MPP_37, control(buyer)).await else {
        return;
    };
    let reuses = reused(buyer, &pushed.prepared, &first.prepared);
    session.probe(id::MPP_38, reuses).await;
    session.probe(id::MPP_37, unpaid(buyer, bystander)).await;
}

/// A valid push. A stranger tries its hash first, while nothing but the signature is wrong with that.
async fn control(buyer: &Buyer<'_>) -> Step<Purchase> {
    let prepared = buyer.sign(order(buyer, probe::VALID).await?).await?;
    buyer.submit_if_pushed(&prepared).await?;
    if prepared.order.quote.push_type()? == PushType::SignedHash {
        let (hash, stranger) = (prepared.hash(), Keypair::random());
        let answer = claim(buyer, probe::OTHER_SIGNER, &hash, &stranger).await?;
        if answer.served() {
            return Err(Halt::Answered);
        }
    }
    buyer.deliver(prepared).await
}

/// Hashes that paid nothing, too little or someone else.
async fn unpaid(buyer: &Buyer<'_>, bystander: &Step<Keypair>) -> Step {
    let unknown = hex::encode(random_bytes::<32>());
    claim(buyer, probe::UNKNOWN_HASH, &unknown, buyer.session.payer()?).await?;
    if buyer.offer.terms.amount > 1 {
        let mut order = order(buyer, probe::ONE_UNIT).await?;
        order.transfer.amount = 1;
        buyer.send_bad(&buyer.sign(order).await?).await?;
    }
    let bystander = bystander.clone()?;
    let mut order = order(buyer, probe::OTHER_RECIPIENT).await?;
    order.transfer.to = bystander.sc_address();
    buyer.send_bad(&buyer.sign(order).await?).await
}

async fn reused(buyer: &Buyer<'_>, pushed: &Prepared, first: &Prepared) -> Step {
    let mut hashes = vec![
        (probe::USED_PAYMENT, pushed, pushed.hash()),
        (probe::UPPER_CASE, pushed, pushed.hash().to_uppercase()),
    ];
    if first.order.flow == Flow::Unsponsored {
        hashes.push((probe::PULLED_HASH, first, first.hash()));
    }
    for (label, prepared, hash) in hashes {
        let request = presenting(buyer, id::MPP_38, &hash, &prepared.order.signer).await?;
        let (probe, payment) = (Probe::new(id::MPP_38, label), &prepared.payment);
        buyer.session.send(probe, request, payment).await?;
    }
    Ok(())
}

async fn order(buyer: &Buyer<'_>, label: &'static str) -> Step<Order> {
    let mut order = buyer.order(id::MPP_37, label).await?;
    order.quote.push_type()?;
    order.flow = Flow::Push;
    Ok(order)
}

/// Presents a hash that proves no payment by `signer`.
async fn claim(
    buyer: &Buyer<'_>,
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
    buyer: &Buyer<'_>,
    check: CheckId,
    hash: &str,
    signer: &Keypair,
) -> Step<Outgoing> {
    let quote = buyer.quote(check).await?;
    let proof = quote.push_proof(quote.push_type()?, hash, signer);
    quote.answered(&proof, &buyer.session.payer()?.sc_address())
}
