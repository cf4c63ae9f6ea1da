//! Payments that are wrong in one way: X402-07 to -10, -30 and -31.

use counterfoil_checks::x402::{probe, relays_outage};
use counterfoil_wire::authorization::{sign_entry, sponsored_transaction};
use counterfoil_wire::stellar::Keypair;
use futures::FutureExt as _;
use futures::future::{BoxFuture, join_all};

use super::buyer::{Buyer, Prepared, Purchase, settlement_failed};
use crate::halt::Step;
use crate::session::{Answer, Probe};
use crate::tamper::{EXPIRED_BY, NO_OTHER_TOKEN, flip_entry_signature, in_other_token};
use counterfoil_checks::CheckId;
use counterfoil_checks::id;

pub(super) async fn probe(buyer: &Buyer<'_>, purchase: &Purchase, bystander: &Step<Keypair>) {
    let session = buyer.session;
    // First, while the replayed payment would still be valid if it had not been spent.
    let replay = session.send(
        Probe::new(id::X402_08, probe::REPLAY),
        purchase.answer.request.clone(),
        &purchase.payment,
    );
    session.probe(id::X402_08, replay).await;

    let mut builders: Vec<(CheckId, BoxFuture<Step<Option<Prepared>>>)> = vec![
        (id::X402_07, corrupted(buyer).boxed()),
        (id::X402_09, underpaid(buyer, id::X402_09, false).boxed()),
        (id::X402_10, expired(buyer).boxed()),
        (
            id::X402_30,
            misdirected(buyer, id::X402_30, bystander, false).boxed(),
        ),
        (id::X402_30, other_asset(buyer).boxed()),
        (id::X402_30, excess(buyer).boxed()),
        (id::X402_31, underpaid(buyer, id::X402_31, true).boxed()),
        (
            id::X402_31,
            misdirected(buyer, id::X402_31, bystander, true).boxed(),
        ),
    ];
    builders.retain(|(check, _)| session.awaits(*check));
    let built = builders
        .into_iter()
        .map(|(check, build)| build.map(move |step| session.attempt(check, step).flatten()));
    let prepared: Vec<Prepared> = join_all(built).await.into_iter().flatten().collect();

    let send = async |it: &Prepared| {
        let answer = session
            .send(it.probe, it.request.clone(), &it.payment)
            .await;
        session.attempt(it.probe.check, answer)
    };
    let answers = join_all(prepared.iter().map(&send)).await;
    // One that got as far as settlement may only have lost its turn to another, and an internal
    // error may come from the load on the facilitator's RPC. Those go again alone.
    for (payment, answer) in prepared.iter().zip(answers) {
        let outage = |it: &Answer| it.response().is_ok_and(|it| relays_outage(&it.headers));
        if answer.is_some_and(|it| settlement_failed(&it) || outage(&it)) {
            send(payment).await;
        }
    }
}

async fn corrupted(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let order = buyer.order(id::X402_07, probe::CORRUPTED).await?;
    // One flipped byte can be repaired by trial, so the whole price is at risk.
    let draft = buyer.draft(&order, order.offer.price).await?;
    let mut entry = draft.sign(&order.signer, order.transfer.invocation(), buyer.lifetime);
    flip_entry_signature(&mut entry);
    let transaction = buyer.session.priced_alike(
        sponsored_transaction(order.transfer.to_call(), vec![entry]),
        &draft,
    )?;
    Ok(Some(buyer.wrap(order, draft, transaction)))
}

async fn expired(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let order = buyer.order(id::X402_10, probe::EXPIRED).await?;
    let draft = buyer.draft(&order, 0).await?;
    let expiry = draft.ledger.saturating_sub(EXPIRED_BY);
    let entry = sign_entry(
        order.transfer.invocation(),
        &order.signer,
        draft.nonce,
        expiry,
        buyer.session.network(),
    );
    let transaction = buyer.session.priced_alike(
        sponsored_transaction(order.transfer.to_call(), vec![entry]),
        &draft,
    )?;
    Ok(Some(buyer.wrap(order, draft, transaction)))
}

async fn underpaid(buyer: &Buyer<'_>, check: CheckId, edit_terms: bool) -> Step<Option<Prepared>> {
    let mut order = buyer.order(check, probe::HALF).await?;
    order.transfer.amount /= 2;
    if order.transfer.amount == 0 {
        return Ok(None);
    }
    if edit_terms {
        order.accepted.amount = order.transfer.amount.to_string();
    }
    buyer.sign(order).await.map(Some)
}

async fn misdirected(
    buyer: &Buyer<'_>,
    check: CheckId,
    bystander: &Step<Keypair>,
    edit_terms: bool,
) -> Step<Option<Prepared>> {
    let bystander = bystander.clone()?;
    let mut order = buyer.order(check, probe::OTHER_RECIPIENT).await?;
    order.transfer.to = bystander.sc_address();
    if edit_terms {
        order.accepted.pay_to = bystander.address();
    }
    buyer.sign(order).await.map(Some)
}

async fn other_asset(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut order = buyer.order(id::X402_30, probe::OTHER_ASSET).await?;
    let Some(transfer) = in_other_token(buyer.session, &order.transfer).await? else {
        buyer.session.record_reading(order.probe, &NO_OTHER_TOKEN);
        return Ok(None);
    };
    order.transfer = transfer;
    buyer.sign(order).await.map(Some)
}

async fn excess(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut order = buyer.order(id::X402_30, probe::EXCESS).await?;
    order.transfer.amount = order.transfer.amount.saturating_add(1);
    if !buyer.session.affords(order.transfer.amount) {
        buyer
            .session
            .record_reading(order.probe, &"it is above --max-payment");
        return Ok(None);
    }
    buyer.sign(order).await.map(Some)
}
