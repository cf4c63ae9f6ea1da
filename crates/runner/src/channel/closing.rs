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

use super::funder::{Funder, Order};
use super::totals::two_vouchers;
use crate::halt::{Halt, Step};
use crate::session::{Identity, Probe};
use counterfoil_checks::CheckId;
use counterfoil_checks::id;

/// The real time that a seller gets to close in the background before a sandbox is advanced.
const GRACE: Duration = Duration::from_secs(3);
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

pub(super) async fn probe(funder: &mut Funder<'_>, opening: &ChannelState) {
    let session = funder.session;
    session
        .probe(id::MPP_55, stale_close(funder, id::MPP_55))
        .await;
    session
        .probe(id::MPP_53, overdraw(funder, id::MPP_53))
        .await;
    session.probe(id::MPP_13, close(funder, id::MPP_13)).await;
    if session.awaits(id::MPP_57) {
        let address = session.payer().ok().map(Keypair::address);
        session.record_reading(Probe::new(id::MPP_57, probe::FUNDER), &Identity(address));
    }
    let abandoned = session.probe(id::MPP_57, abandon(funder, id::MPP_57, opening));
    if abandoned.await.is_some() {
        session
            .probe(id::MPP_56, after_close(funder, id::MPP_56))
            .await;
    }
}

async fn stale_close(funder: &mut Funder<'_>, check: CheckId) -> Step {
    let amount = two_vouchers(funder, check).await?.order.amount;
    let order = funder.order(check, probe::STALE_CLOSE).await?;
    let stale = Order {
        action: Action::Close,
        amount,
        ..order
    };
    let (_, answer) = funder.pay(&stale).await?;
    let is_open = funder
        .read_state(check)
        .await?
        .storage
        .close_ledger
        .is_none();
    // Without the seller's own answer there is no verdict for one more voucher to buy.
    if is_open && answer.response().is_ok_and(|it| !it.is_from_gateway()) {
        funder.buy(check, probe::AFTERWARDS).await?;
    }
    Ok(())
}

async fn overdraw(funder: &mut Funder<'_>, check: CheckId) -> Step {
    funder.buy(check, probe::CONTROL).await?;
    let beyond = funder
        .read_state(check)
        .await?
        .deposited()
        .saturating_add(1);
    let order = funder.order(check, probe::OVERDRAWN).await?;
    funder
        .tempt(Order {
            amount: order.amount.max(beyond),
            ..order
        })
        .await?;
    funder.read_state(check).await.map(drop)
}

async fn close(funder: &mut Funder<'_>, check: CheckId) -> Step {
    let session = funder.session;
    funder.buy(check, probe::CONTROL).await?;
    let order = funder.order(check, probe::CLOSE).await?;
    let (_, answer) = funder
        .pay(&Order {
            action: Action::Close,
            ..order
        })
        .await?;

    let refused = matches!(answer.status(), Some(400..=499));
    let grace_ends = Instant::now() + if refused { Duration::ZERO } else { GRACE };
    let mut latest = session.follow().await?;
    let first = latest;
    loop {
        // Later ledgers can show that the answer came after the one that the RPC had then.
        let answered = session.with_record(|it| it.exchange(&answer.id)?.answered_ledger);
        let deadline = first.max(answered.unwrap_or(0)) + PATIENCE_LEDGERS;
        let (storage, read_at) = session.rpc()?.channel_storage(&funder.channel).await?;
        if storage.close_ledger.is_some() || latest >= deadline {
            // The range must reach the state that was read, or the close could lie outside it.
            session.wait_for_ledger(read_at).await?;
            return funder.read_state(check).await.map(drop);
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
async fn abandon(funder: &mut Funder<'_>, check: CheckId, opening: &ChannelState) -> Step {
    let (session, wait) = (funder.session, opening.refund_waiting_period);
    let earned = funder.buy(check, probe::CONTROL).await?.order.amount;

    // The seller named this contract, so it is authorized for this call and nothing beneath it.
    let (key, start) = (session.payer()?, call(&funder.channel, "close_start"));
    let auth = SorobanAuthorizationEntry {
        credentials: SorobanCredentials::SourceAccount,
        root_invocation: invocation(start.clone()),
    };
    let transaction = invoke_transaction(key.muxed_account(), 1, start, vec![auth]);
    let started = session.submit(key, transaction).await?.ledger;

    session.stage(&format!("waiting {wait} ledgers for the funder's close"));
    // A sandbox's ledgers can outrun any seller, so it gets the time that real ones would take.
    if session.with_record(|record| record.run.sandbox) {
        let ends = Instant::now() + Duration::from_secs(LEDGER_SECONDS.into()) * wait;
        let rpc = session.rpc()?;
        while Instant::now() < ends
            && rpc.channel_amount(&funder.channel, "withdrawn").await? < earned
        {
            sleep(WATCH_INTERVAL).await;
        }
    }
    session.wait_for_ledger(started + wait).await
}

async fn after_close(funder: &mut Funder<'_>, check: CheckId) -> Step {
    funder.read_state(check).await?;
    let order = funder.order(check, probe::AFTERWARDS).await?;
    funder.tempt(order).await
}

impl From<ChannelError> for Halt {
    fn from(error: ChannelError) -> Self {
        match error {
            ChannelError::Rpc(error) => error.into(),
            other => Self::harness(format!("the channel could not be read again: {other}")),
        }
    }
}
