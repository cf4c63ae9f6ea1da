//! MPP-36: payments that would cost a sponsoring seller more than the fee of a sale.

use counterfoil_checks::charge::{Flow, probe, sponsor_of};
use counterfoil_wire::authorization::{Transfer, address_credentials_mut};
use counterfoil_wire::mpp::PushType;
use futures::FutureExt as _;
use stellar_xdr::{ScAddress, ScVal, SorobanAuthorizationEntry, SorobanCredentials};

use super::buyer::{Authorized, Buyer, Prepared};
use super::delivery::Purchase;
use crate::halt::{Halt, Step};
use crate::session::Probe;
use counterfoil_checks::CheckId;
use counterfoil_checks::id;

const CHECK: CheckId = id::MPP_36;

pub(super) async fn probe(buyer: &Buyer<'_>, first: &Purchase) -> Step {
    let (sponsor, hash) = buyer
        .session
        .with_record(|record| {
            let mut payments = record.payments.iter();
            sponsor_of(
                record,
                payments.find(|it| it.id == first.prepared.payment.id)?,
            )
        })
        .ok_or(Halt::Answered)?;
    let sponsor = ScAddress::Account(sponsor);
    let payments = vec![
        sponsor_pays(buyer, &sponsor).boxed(),
        sponsor_in_auth(buyer, &sponsor).boxed(),
        source_credentials(buyer).boxed(),
        sub_invocation(buyer).boxed(),
        no_auth(buyer).boxed(),
        own_source(buyer).boxed(),
    ];
    buyer.send_all(payments).await?;
    let payer = buyer.session.payer()?;
    let kinds = [PushType::Hash, PushType::SignedHash];
    for (label, kind) in probe::PUSHED.into_iter().zip(kinds) {
        let quote = buyer.quote(CHECK).await?;
        let request = quote.answered(&quote.push_proof(kind, &hash, payer), &payer.sc_address())?;
        buyer.session.claim(Probe::new(CHECK, label), request).await;
    }
    Ok(())
}

/// The sponsor's signature on its own transaction would be all the authority this needs.
async fn sponsor_pays(buyer: &Buyer<'_>, sponsor: &ScAddress) -> Step<Option<Prepared>> {
    let mut order = buyer.order(CHECK, probe::SPONSOR_PAYS).await?;
    order.transfer.from = sponsor.clone();
    let mut authorized = buyer.authorize(order, 0).await?;
    authorized.entries = vec![by_source(&authorized.order.transfer)];
    let network = buyer.session.network();
    buyer.forge(authorized, network).await.map(Some)
}

async fn sponsor_in_auth(buyer: &Buyer<'_>, sponsor: &ScAddress) -> Step<Option<Prepared>> {
    let mut authorized = valid(buyer, probe::SPONSOR_IN_AUTH).await?;
    let mut entry = authorized.entries[0].clone();
    if let Some(credentials) = address_credentials_mut(&mut entry) {
        credentials.address = sponsor.clone();
        credentials.nonce = credentials.nonce.wrapping_add(1);
        credentials.signature = ScVal::Void;
    }
    authorized.entries.push(entry);
    buyer.complete(authorized).await.map(Some)
}

async fn source_credentials(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut authorized = valid(buyer, probe::SOURCE_CREDENTIALS).await?;
    let entry = by_source(&authorized.order.transfer);
    authorized.entries.push(entry);
    buyer.complete(authorized).await.map(Some)
}

/// The call beneath the transfer moves nothing, and the token never makes it.
async fn sub_invocation(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut authorized = valid(buyer, probe::SUB_INVOCATION).await?;
    let Authorized { order, draft, .. } = &authorized;
    let nothing = Transfer {
        amount: 0,
        ..order.transfer.clone()
    };
    let mut invocation = order.transfer.invocation();
    invocation.sub_invocations = [nothing.invocation()].try_into().expect("one call fits");
    authorized.entries = vec![draft.sign(&order.signer, invocation, order.lifetime)];
    buyer.complete(authorized).await.map(Some)
}

/// With no entry, a simulation records what would be needed, and succeeds.
async fn no_auth(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let order = buyer.order(CHECK, probe::NO_AUTH).await?;
    let mut authorized = buyer.authorize(order, 0).await?;
    authorized.entries.clear();
    buyer.complete(authorized).await.map(Some)
}

async fn own_source(buyer: &Buyer<'_>) -> Step<Option<Prepared>> {
    let mut authorized = valid(buyer, probe::OWN_SOURCE).await?;
    authorized.order.flow = Flow::Unsponsored;
    buyer.complete(authorized).await.map(Some)
}

async fn valid(buyer: &Buyer<'_>, label: &'static str) -> Step<Authorized> {
    let order = buyer.order(CHECK, label).await?;
    let price = order.transfer.amount;
    buyer.authorize(order, price).await
}

fn by_source(transfer: &Transfer) -> SorobanAuthorizationEntry {
    SorobanAuthorizationEntry {
        credentials: SorobanCredentials::SourceAccount,
        root_invocation: transfer.invocation(),
    }
}
