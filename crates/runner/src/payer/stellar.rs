//! Payments on Stellar. Each is as close to valid as its defect allows: whatever can pass a
//! simulation does, so that a target has nothing but the defect to refuse it for.
//!
//! Every payment holds a signed authorization entry, even where the payer is the transaction's
//! source and would need none. Its nonce ties the payment to the run, and its expiry ends the
//! payment long before the terms do.

use chrono::{TimeDelta, Utc};
use counterfoil_checks::charge::Flow;
use counterfoil_checks::rail::{self, Defect};
use counterfoil_checks::x402::{Offer, Simulation};
use counterfoil_wire::authorization::{
    BASE_FEE, Transfer, address_credentials_mut, envelope, invoke_transaction, sign_entry,
    sign_envelope, sponsored_transaction, valid_until,
};
use counterfoil_wire::stellar::{Keypair, Network, encode_xdr, parse_address};
use counterfoil_wire::x402::Object;
use stellar_xdr::{
    AccountEntry, BumpSequenceOp, Operation, OperationBody, ScAddress, ScVal, SequenceNumber,
    SorobanAuthorizationEntry, SorobanCredentials, Transaction,
};
use stellar_xdr::{ContractDataDurability, LedgerKey, LedgerKeyContractData};

use super::tamper::{EXPIRED_BY, flip_entry_signature, flip_envelope_signature};
use super::{Order, Prepared};
use crate::halt::{Halt, Step};
use crate::session::{Draft, INCLUSION_FEE, Session};

/// How many ledgers past its window an authorization that outlives it is valid.
const TOO_LATE_BY: u32 = 100;
/// What each entry of an account locks up, in stroops.
const BASE_RESERVE: i64 = 5_000_000;

pub(super) async fn prepare(session: &Session<'_>, mut order: Order) -> Step<Prepared> {
    let key = session.key_of(&address(&order.transfer.from)?)?;
    adjust(&mut order)?;
    let (defect, sponsored) = (order.defect, order.flow == Flow::Sponsored);
    // These can never settle. One flipped bit can be repaired by trial, so that one is not here.
    let is_inert = matches!(
        defect,
        Some(Defect::WrongNetwork | Defect::Expired | Defect::NoBalance | Defect::SponsorPays)
    );
    let risks_nothing = is_inert || defect == Some(Defect::NoAuthorization);
    let at_risk = order.at_risk.unwrap_or(if risks_nothing {
        0
    } else {
        order.transfer.amount
    });
    let draft = session
        .draft(order.probe, &order.challenge, at_risk)
        .await?;
    // A contract's address holds on one network only, so this is worth nothing on pubnet either.
    let network = match defect {
        Some(Defect::WrongNetwork) => Network::Pubnet,
        _ => session.network(),
    };

    let transfer = call(&order.transfer)?;
    let entries = entries(&order, &transfer, &key, &draft, network)?;
    let source = match sponsored {
        true => None,
        false => Some(source(session, &key).await?),
    };
    let mut transaction = match &source {
        None => sponsored_transaction(transfer.to_call(), entries),
        Some(account) => invoke_transaction(
            key.muxed_account(),
            account.seq_num.0.saturating_add(1),
            transfer.to_call(),
            entries,
        ),
    };
    if let Some(max_time) = order.max_time {
        transaction = valid_until(transaction, max_time.timestamp());
    }
    transaction = match is_inert || (sponsored && defect == Some(Defect::BadSignature)) {
        true => session.priced_alike(transaction, &draft)?,
        false => session.priced(transaction).await?,
    };
    if let Some(account) = &source {
        bid(&mut transaction, account)?;
    }
    if defect == Some(Defect::ExtraOperation) {
        add_operation(&mut transaction);
    }

    let mut sent = envelope(transaction);
    if !sponsored {
        sent = sign_envelope(sent, &key, network);
        // The flow rests on this signature, and only submitting shows it up.
        if defect == Some(Defect::BadSignature) {
            flip_envelope_signature(&mut sent);
        }
    }
    Ok(Prepared {
        expiry: draft.ledger.saturating_add(order.lifetime),
        payload: Object::from_iter([("transaction".to_owned(), encode_xdr(&sent).into())]),
        payment: session.commit(draft, &sent),
        order,
    })
}

/// XLM, which every account holds and can receive, unless that is the token asked for.
pub(super) async fn other_asset(
    session: &Session<'_>,
    transfer: &rail::Transfer,
) -> Step<Option<String>> {
    let network = session.network();
    let asset = if transfer.asset == network.xlm() {
        network.usdc()
    } else {
        network.xlm()
    };
    let other = rail::Transfer {
        asset: asset.to_owned(),
        ..transfer.clone()
    };
    let possible = session.config.cap.allows_payment(other.amount)
        && session.query(call(&other)?.to_call()).await?.is_ok();
    Ok(possible.then_some(other.asset))
}

pub(super) async fn simulate(session: &Session<'_>, offer: &Offer) -> Step<Simulation> {
    let (token, pay_to) = (address(&offer.token)?, address(&offer.pay_to)?);
    // The rest of an error is an event log.
    let fails = |error: String| Simulation::Fails(error.chars().take(200).collect());
    if let Err(failure) = session.balance(&token, &pay_to).await? {
        let instance = LedgerKey::ContractData(LedgerKeyContractData {
            contract: token,
            key: ScVal::LedgerKeyContractInstance,
            durability: ContractDataDurability::Persistent,
        });
        let found = session.rpc()?.ledger_entries(&[instance]).await?;
        return Ok(if found.entries.is_empty() {
            Simulation::NoToken
        } else {
            fails(failure.error)
        });
    }
    let Ok(payer) = session.payer() else {
        return Ok(Simulation::Receivable);
    };
    // Paying oneself shows up whatever is wrong on the payer's side.
    session.require_funds(&token, offer.price).await?;
    let transfer = call(&offer.owed_by(&payer.address()))?;
    let to_self = Transfer {
        to: payer.sc_address(),
        ..transfer.clone()
    };
    (session.query(to_self.to_call()).await?)
        .map_err(|failure| super::cannot_spend(&payer.address(), failure))?;
    Ok(session
        .query(transfer.to_call())
        .await?
        .map_or_else(|it| fails(it.error), |_| Simulation::Succeeds))
}

/// The defects that lie in an order's own fields.
fn adjust(order: &mut Order) -> Step {
    match order.defect {
        Some(Defect::Expired) if order.terms.is_none() => {
            order.max_time = Some(Utc::now() - TimeDelta::minutes(1))
        }
        Some(Defect::OutlivesWindow) if order.flow == Flow::Sponsored => {
            order.lifetime = order.window.saturating_add(TOO_LATE_BY)
        }
        Some(Defect::OutlivesWindow) => {
            order.max_time = order.max_time.map(|it| it + TimeDelta::hours(1))
        }
        Some(Defect::Unbounded) => order.max_time = None,
        Some(Defect::OwnSource) => order.flow = Flow::Unsponsored,
        Some(Defect::SponsorPays) => {
            order.transfer.from = order.sponsor.clone().ok_or(Halt::Answered)?
        }
        _ => {}
    }
    Ok(())
}

fn entries(
    order: &Order,
    transfer: &Transfer,
    key: &Keypair,
    draft: &Draft,
    network: Network,
) -> Step<Vec<SorobanAuthorizationEntry>> {
    let expiry = match order.defect {
        Some(Defect::Expired) => draft.ledger.saturating_sub(EXPIRED_BY),
        _ => draft.ledger.saturating_add(order.lifetime),
    };
    let mut invocation = transfer.invocation();
    if order.defect == Some(Defect::SubInvocation) {
        // The call beneath the transfer moves nothing, and the token never makes it.
        let nothing = Transfer {
            amount: 0,
            ..transfer.clone()
        };
        invocation.sub_invocations = [nothing.invocation()].try_into().expect("one call fits");
    }
    let mut own = sign_entry(invocation, key, draft.nonce, expiry, network);
    let by_source = SorobanAuthorizationEntry {
        credentials: SorobanCredentials::SourceAccount,
        root_invocation: transfer.invocation(),
    };
    Ok(match order.defect {
        Some(Defect::BadSignature) if order.flow == Flow::Sponsored => {
            flip_entry_signature(&mut own);
            vec![own]
        }
        // With no entry, a simulation records what would be needed, and succeeds.
        Some(Defect::NoAuthorization) => Vec::new(),
        // The sponsor's signature on its own transaction would be all the authority this needs.
        Some(Defect::SponsorPays) => vec![by_source],
        Some(Defect::SourceCredentials) => vec![own, by_source],
        Some(Defect::SponsorInEntry) => {
            let mut extra = own.clone();
            let credentials = address_credentials_mut(&mut extra).expect("it was just signed");
            credentials.address = address(order.sponsor.as_deref().ok_or(Halt::Answered)?)?;
            credentials.nonce = credentials.nonce.wrapping_add(1);
            credentials.signature = ScVal::Void;
            vec![own, extra]
        }
        _ => vec![own],
    })
}

/// The second operation does nothing, whichever account it runs on.
fn add_operation(transaction: &mut Transaction) {
    let body = OperationBody::BumpSequence(BumpSequenceOp {
        bump_to: SequenceNumber(0),
    });
    let operations = [
        transaction.operations[0].clone(),
        Operation {
            source_account: None,
            body,
        },
    ];
    transaction.operations = operations.try_into().expect("two operations fit");
    transaction.fee = transaction.fee.saturating_add(BASE_FEE);
}

async fn source(session: &Session<'_>, key: &Keypair) -> Step<AccountEntry> {
    let address = key.address();
    let account = session.rpc()?.account(&address).await?;
    account.ok_or_else(|| Halt::setup(format!("the account {address} does not exist")))
}

/// Bids for inclusion where the tester pays the fee. A seller's refusal of a transaction whose
/// source cannot afford it must not be taken for its fault.
fn bid(transaction: &mut Transaction, source: &AccountEntry) -> Step {
    transaction.fee = transaction.fee.saturating_add(INCLUSION_FEE);
    let spare = source.balance - (2 + i64::from(source.num_sub_entries)) * BASE_RESERVE;
    match spare < transaction.fee.into() {
        true => Err(Halt::setup(format!(
            "the seller sponsors no fees, and {} has too little XLM above its reserve to pay them; see `counterfoil wallet fund`",
            source.account_id
        ))),
        false => Ok(()),
    }
}

pub(crate) fn call(transfer: &rail::Transfer) -> Step<Transfer> {
    Ok(Transfer {
        token: address(&transfer.asset)?,
        from: address(&transfer.from)?,
        to: address(&transfer.to)?,
        amount: transfer.amount,
    })
}

pub(super) fn address(text: &str) -> Step<ScAddress> {
    parse_address(text).map_err(Halt::configuration)
}
