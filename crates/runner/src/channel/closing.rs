//! The probes that can end a channel. Each runs only if its judge, which holds the guard, asks.

use std::time::Duration;

use counterfoil_checks::channel::{PATIENCE_LEDGERS, probe};
use counterfoil_network::{ChannelError, ChannelState};
use counterfoil_wire::authorization::{invocation, invoke_transaction};
use counterfoil_wire::channel::{Action, call};
use counterfoil_wire::mpp::LEDGER_SECONDS;
use counterfoil_wire::stellar::Keypair;
use stellar_xdr::{SorobanAuthorizationEntry, SorobanCredentials};
use tokio::time::{Instant, sleep};

use super::buyer::{Buyer, Order};
use super::totals::two_vouchers;
use crate::halt::{Halt, Step};
use crate::session::{Identity, Probe};
use counterfoil_checks::CheckId;
use counterfoil_checks::id;

/// The real time that a seller gets to close in the background before a sandbox is advanced.
const GRACE: Duration = Duration::from_secs(3);
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

pub(super) async fn probe(buyer: &mut Buyer<'_>, opening: &ChannelState) {
    let session = buyer.session;
    session
        .probe(id::MPP_55, stale_close(buyer, id::MPP_55))
        .await;
    session.probe(id::MPP_53, overdraw(buyer, id::MPP_53)).await;
    session.probe(id::MPP_13, close(buyer, id::MPP_13)).await;
    if session.awaits(id::MPP_57) {
        let funder = session.payer().ok().map(Keypair::address);
        session.record_reading(Probe::new(id::MPP_57, probe::FUNDER), &Identity(funder));
    }
    let abandoned = session.probe(id::MPP_57, abandon(buyer, id::MPP_57, opening));
    if abandoned.await.is_some() {
        session
            .probe(id::MPP_56, after_close(buyer, id::MPP_56))
            .await;
    }
}

async fn stale_close(buyer: &mut Buyer<'_>, check: CheckId) -> Step {
    let amount = two_vouchers(buyer, check).await?.order.amount;
    let order = buyer.order(check, probe::STALE_CLOSE).await?;
    buyer
        .tempt(Order {
            action: Action::Close,
            amount,
            ..order
        })
        .await?;
    if buyer
        .read_state(check)
        .await?
        .storage
        .close_ledger
        .is_none()
    {
        buyer.buy(check, probe::AFTERWARDS).await?;
    }
    Ok(())
}

async fn overdraw(buyer: &mut Buyer<'_>, check: CheckId) -> Step {
    buyer.buy(check, probe::CONTROL).await?;
    let beyond = buyer.read_state(check).await?.deposited().saturating_add(1);
    let order = buyer.order(check, probe::OVERDRAWN).await?;
    buyer
        .tempt(Order {
            amount: order.amount.max(beyond),
            ..order
        })
        .await?;
    buyer.read_state(check).await.map(drop)
}

async fn close(buyer: &mut Buyer<'_>, check: CheckId) -> Step {
    let session = buyer.session;
    buyer.buy(check, probe::CONTROL).await?;
    let order = buyer.order(check, probe::CLOSE).await?;
    let (_, answer) = buyer
        .pay(&Order {
            action: Action::Close,
            ..order
        })
        .await?;

    let refused = matches!(answer.status(), Some(400..=499));
    let grace_ends = Instant::now() + if refused { Duration::ZERO } else { GRACE };
    let mut latest = session.follow().await?;
    let deadline = latest + PATIENCE_LEDGERS;
    loop {
        let (storage, read_at) = session.rpc()?.channel_storage(&buyer.channel).await?;
        if storage.close_ledger.is_some() || latest >= deadline {
            // The range must reach the state that was read, or the close could lie outside it.
            session.wait_for_ledger(read_at).await?;
            return buyer.read_state(check).await.map(drop);
        }
        if session.is_instant() && Instant::now() < grace_ends {
            sleep(WATCH_INTERVAL).await;
        } else {
            session.wait_for_ledger(latest + 1).await?;
        }
        latest = session.follow().await?;
    }
}

/// Earns a voucher, starts a close as the funder, and waits until it takes effect.
async fn abandon(buyer: &mut Buyer<'_>, check: CheckId, opening: &ChannelState) -> Step {
    let (session, wait) = (buyer.session, opening.refund_waiting_period);
    let earned = buyer.buy(check, probe::CONTROL).await?.order.amount;

    // The seller named this contract, so it is authorized for this call and nothing beneath it.
    let (funder, start) = (session.payer()?, call(&buyer.channel, "close_start"));
    let auth = SorobanAuthorizationEntry {
        credentials: SorobanCredentials::SourceAccount,
        root_invocation: invocation(start.clone()),
    };
    let transaction = invoke_transaction(funder.muxed_account(), 1, start, vec![auth]);
    let started = session.submit(funder, transaction).await?.ledger;

    session.stage(&format!("waiting {wait} ledgers for the funder's close"));
    // A sandbox's ledgers can outrun any seller, so it gets the time that real ones would take.
    if session.with_record(|record| record.run.sandbox) {
        let ends = Instant::now() + Duration::from_secs(LEDGER_SECONDS.into()) * wait;
        let rpc = session.rpc()?;
        while Instant::now() < ends
            && rpc.channel_amount(&buyer.channel, "withdrawn").await? < earned
        {
            sleep(WATCH_INTERVAL).await;
        }
    }
    session.wait_for_ledger(started + wait).await
}

async fn after_close(buyer: &mut Buyer<'_>, check: CheckId) -> Step {
    buyer.read_state(check).await?;
    let order = buyer.order(check, probe::AFTERWARDS).await?;
    buyer.tempt(order).await
}

impl From<ChannelError> for Halt {
    fn from(error: ChannelError) -> Self {
        match error {
            ChannelError::Rpc(error) => error.into(),
            other => Self::harness(format!("the channel could not be read again: {other}")),
        }
    }
}
