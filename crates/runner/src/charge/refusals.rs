//! MPP-33 to -35: payments that are wrong in one way, under a true challenge.

use chrono::{TimeDelta, Utc};
use counterfoil_checks::charge::{Flow, probe};
use counterfoil_wire::authorization::{BASE_FEE, envelope, sign_envelope};
use counterfoil_wire::stellar::{Keypair, Network};
use futures::FutureExt as _;
use stellar_xdr::{BumpSequenceOp, Operation, OperationBody, SequenceNumber};

use super::Helpers;
use super::buyer::{Buyer, Prepared};
use crate::halt::Step;
use crate::session::Probe;
use crate::tamper::{
    EXPIRED_BY, NO_OTHER_TOKEN, flip_entry_signature, flip_envelope_signature, in_other_token,
};
use counterfoil_checks::id;

/// How many ledgers past its challenge the authorization of MPP-35 lives.
const TOO_LATE_BY: u32 = 100;

pub(super) async fn probe(buyer: &Buyer<'_>, helpers: &Helpers) {
    let wrong_transfers = vec![
        half(buyer).boxed(),
        excess(buyer).boxed(),
        misdirected(buyer, &helpers.bystander).boxed(),
        other_token(buyer).boxed(),
        two_operations(buyer).boxed(),
    ];
    let bad_payments = vec![
        corrupted(buyer).boxed(),
        other_network(buyer).boxed(),
        expired(buyer).boxed(),
        no_balance(buyer, &helpers.penniless).boxed(),
    ];
    let mut long_lived = vec![too_late(buyer).boxed()];
    if buyer.offer.flow == Flow::Unsponsored {
        long_lived.push(unbounded(buyer).boxed());
    }
    for (check, payments) in [
        (id::MPP_33, wrong_transfers),
        (id::MPP_34, bad_payments),
        (id::MPP_35, long_lived),
    ] {
        buyer.session.probe(check, buyer.send_all(payments)).await;
    }
}

async fn half(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut order = buyer.order(id::MPP_33, probe::HALF).await?;
    order.transfer.amount /= 2;
    buyer.sign(order).await.map(Some)
}

async fn excess(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut order = buyer.order(id::MPP_33, probe::EXCESS).await?;
    order.transfer.amount = order.transfer.amount.saturating_add(1);
    if !buyer.session.affords(order.transfer.amount) {
        return untried(buyer, order.probe, "it is above --max-payment");
    }
    buyer.sign(order).await.map(Some)
}

async fn misdirected(buyer: &Buyer<'_>, bystander: &Step<Keypair>) -> Step<Option<Prepared>> {
    let bystander = bystander.clone()?;
    let mut order = buyer.order(id::MPP_33, probe::OTHER_RECIPIENT).await?;
    order.transfer.to = bystander.sc_address();
    buyer.sign(order).await.map(Some)
}

async fn other_token(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut order = buyer.order(id::MPP_33, probe::OTHER_TOKEN).await?;
    match in_other_token(buyer.session, &order.transfer).await? {
        Some(transfer) => order.transfer = transfer,
        None => return untried(buyer, order.probe, NO_OTHER_TOKEN),
    }
    buyer.sign(order).await.map(Some)
}

/// The second operation does nothing, whichever account it runs on.
async fn two_operations(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let order = buyer.order(id::MPP_33, probe::TWO_OPERATIONS).await?;
    let price = order.transfer.amount;
    let authorized = buyer.authorize(order, price).await?;
    let mut transaction = buyer.simulated(&authorized).await?;
    let second = Operation {
        source_account: None,
        body: OperationBody::BumpSequence(BumpSequenceOp {
            bump_to: SequenceNumber(0),
        }),
    };
    let operations = [transaction.operations[0].clone(), second];
    transaction.operations = operations.try_into().expect("two operations fit");
    transaction.fee = transaction.fee.saturating_add(BASE_FEE);
    let network = buyer.session.network();
    Ok(Some(buyer.commit(authorized, transaction, network)))
}

/// Spoils the signature that the flow rests on. Only submitting shows up an envelope's.
async fn corrupted(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let order = buyer.order(id::MPP_34, probe::CORRUPTED).await?;
    // One flipped byte can be repaired by trial, so the whole price is at risk.
    let (price, network) = (order.transfer.amount, buyer.session.network());
    let mut authorized = buyer.authorize(order, price).await?;
    if authorized.order.flow == Flow::Sponsored {
        authorized.entries.iter_mut().for_each(flip_entry_signature);
        return buyer.forge(authorized, network).await.map(Some);
    }
    let unsigned = envelope(buyer.simulated(&authorized).await?);
    let mut signed = sign_envelope(unsigned, &authorized.order.signer, network);
    flip_envelope_signature(&mut signed);
    Ok(Some(buyer.commit_envelope(authorized, signed)))
}

/// It is worth nothing on pubnet either: a contract's address holds on one network only.
async fn other_network(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let order = buyer.order(id::MPP_34, probe::OTHER_NETWORK).await?;
    let mut authorized = buyer.authorize(order, 0).await?;
    let expiry = authorized.draft.ledger + authorized.order.lifetime;
    authorized.sign_again(expiry, Network::Pubnet);
    buyer.forge(authorized, Network::Pubnet).await.map(Some)
}

async fn expired(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut order = buyer.order(id::MPP_34, probe::EXPIRED).await?;
    order.max_time = Some(Utc::now() - TimeDelta::minutes(1));
    let mut authorized = buyer.authorize(order, 0).await?;
    let network = buyer.session.network();
    authorized.sign_again(authorized.draft.ledger.saturating_sub(EXPIRED_BY), network);
    buyer.forge(authorized, network).await.map(Some)
}

async fn no_balance(buyer: &Buyer<'_>, penniless: &Step<Keypair>) -> Step<Option<Prepared>> {
    let network = buyer.session.network();
    if buyer.offer.terms.currency.to_string() == network.xlm() {
        let probe = Probe::new(id::MPP_34, probe::NO_BALANCE);
        return untried(buyer, probe, "every account holds XLM");
    }
    let penniless = penniless.clone()?;
    let mut order = buyer.order(id::MPP_34, probe::NO_BALANCE).await?;
    order.transfer.from = penniless.sc_address();
    order.signer = penniless;
    let authorized = buyer.authorize(order, 0).await?;
    buyer.forge(authorized, network).await.map(Some)
}

async fn too_late(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut order = buyer.order(id::MPP_35, probe::TOO_LATE).await?;
    match order.flow {
        Flow::Sponsored => order.lifetime = buyer.window.saturating_add(TOO_LATE_BY),
        _ => order.max_time = order.max_time.map(|it| it + TimeDelta::hours(1)),
    }
    buyer.sign(order).await.map(Some)
}

async fn unbounded(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut order = buyer.order(id::MPP_35, probe::UNBOUNDED).await?;
    order.max_time = None;
    buyer.sign(order).await.map(Some)
}

fn untried(buyer: &Buyer<'_>, probe: Probe, reason: &'static str) -> Step<Option<Prepared>> {
    buyer.session.record_reading(probe, &reason);
    Ok(None)
}
