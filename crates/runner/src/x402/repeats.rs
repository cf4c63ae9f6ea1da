//! Further valid payments, one at a time: X402-11, -26, -28, -29 and -32.

use counterfoil_checks::x402::probe;
use counterfoil_wire::stellar::Keypair;

use super::buyer::{Buyer, Prepared, new_identifier};
use crate::halt::{Halt, Step};
use crate::session::{Outgoing, Probe, Signed};
use counterfoil_checks::id;

/// Those that leave a payment unspent go first, so that it expires while the rest run.
pub(super) async fn probe(buyer: &Buyer<'_>, poor: &Step<Keypair>) {
    let session = buyer.session;
    session.probe(id::X402_11, rejected(buyer)).await;
    session.probe(id::X402_32, overdrawn(buyer, poor)).await;
    session.probe(id::X402_28, idempotent(buyer)).await;
    session.probe(id::X402_26, buyer.buy(id::X402_26)).await;
    session.probe(id::X402_29, raced(buyer)).await;
}

async fn rejected(buyer: &Buyer<'_>) -> Step {
    let shape = buyer
        .session
        .config
        .options
        .reject
        .clone()
        .ok_or(Halt::Answered)?;
    let request = Outgoing::new(&buyer.request.url, shape);
    let order = buyer
        .order_for(Probe::new(id::X402_11, probe::VALID), request)
        .await?;
    buyer.deliver(buyer.sign(order).await?).await.map(drop)
}

async fn overdrawn(buyer: &Buyer<'_>, poor: &Step<Keypair>) -> Step {
    let poor = poor.clone()?;
    let mut pair = Vec::new();
    for label in probe::OVERDRAWN {
        let mut order = buyer.order(id::X402_32, label).await?;
        order.transfer.from = poor.sc_address();
        order.signer = poor.clone();
        // The account holds one price, so the second payment risks nothing more.
        let draft = buyer
            .draft(
                &order,
                if pair.is_empty() {
                    order.offer.price
                } else {
                    0
                },
            )
            .await?;
        let transaction = buyer.transaction(&order, &draft).await?;
        pair.push(buyer.wrap(order, draft, transaction));
    }
    buyer
        .session
        .race(pair.iter().map(entry).collect())
        .await
        .map(drop)
}

async fn idempotent(buyer: &Buyer<'_>) -> Step {
    let identifier = new_identifier();
    let identified = async |label| {
        let mut order = buyer.order(id::X402_28, label).await?;
        order.identifier = Some(identifier.clone());
        buyer.sign(order).await
    };
    let first = buyer.deliver(identified(probe::VALID).await?).await?;
    if first.answer.served() {
        let resend = Probe::new(id::X402_28, probe::REPLAY);
        buyer
            .session
            .send(resend, first.answer.request, &first.payment)
            .await?;
        let Prepared {
            probe,
            payment,
            request,
        } = identified(probe::SAME_ID).await?;
        buyer.session.send(probe, request, &payment).await?;
    }
    Ok(())
}

async fn raced(buyer: &Buyer<'_>) -> Step {
    let prepared = buyer
        .sign(buyer.order(id::X402_29, probe::VALID).await?)
        .await?;
    let copies = vec![entry(&prepared); buyer.session.race_width()];
    buyer.session.race(copies).await.map(drop)
}

fn entry(prepared: &Prepared) -> (Probe, Outgoing, &Signed) {
    (prepared.probe, prepared.request.clone(), &prepared.payment)
}
