//! Payments on EVM chains, by EIP-3009 or Permit2.

mod accounts;
mod token;

use chrono::Utc;
use counterfoil_checks::rail::{self, Defect, Rail, evm::Paid};
use counterfoil_network::evm::{EvmRpc, Tag};
use counterfoil_wire::evm::{Address, B256, Network, Signed, Terms, U256};
use counterfoil_wire::x402::{Object, Requirements};

pub(super) use accounts::{enrol, helper};
pub(crate) use token::domain;
pub(super) use token::{balance, can_pay_in, decimals, simulate};

use super::{Order, Prepared, unsent};
use crate::halt::{Halt, Step};
use crate::session::Session;

/// How many seconds a payment lives if its terms allow. A refusal is final only at expiry, so this is
/// most of a run's duration. On a local chain nothing waits for it.
const LIFETIME: u64 = 60;
const LOCAL_LIFETIME: u64 = 120;
/// How many seconds before the run an expired payment expired.
const EXPIRED_BY: i64 = 60;

pub(super) async fn prepare(session: &Session<'_>, order: Order) -> Step<Prepared> {
    let (rpc, key) = (
        rpc(session)?,
        accounts::key_of(session, &order.transfer.from)?,
    );
    let mut terms = read(order.terms()?)?;
    terms.domain.token = address(&order.transfer.asset)?;
    terms.pay_to = address(&order.transfer.to)?;
    terms.amount = U256::from(order.transfer.amount.unsigned_abs());
    if order.defect == Some(Defect::NoBalance)
        && balance(session, &order.transfer.asset, &order.transfer.from).await?
            >= order.transfer.amount
    {
        return Err(Halt::setup(
            "the helper account that should be empty still holds an earlier run's payment; give the payer ETH, with which it takes that back",
        ));
    }
    let draft = session
        .draft(order.probe, &order.challenge, order.cost())
        .await?;
    let valid_before = expiry(session, &order, rpc.block(Tag::Latest).await?.timestamp)?;
    let mut authorization = terms.authorization(key.address(), draft.binding.into(), valid_before);
    let mut domain = terms.domain.clone();
    match (order.defect, &mut authorization.permit) {
        (Some(Defect::NeverValid), _) => {
            authorization.valid_after = U256::from(valid_before + 3600)
        }
        // The payer itself, so that the permit is of no use to anyone else.
        (Some(Defect::WrongSpender), Some(permit)) => permit.spender = key.address(),
        (Some(Defect::WrongNetwork), _) => domain.chain_id = other_network(session).chain_id(),
        _ => {}
    }
    let mut signed = authorization.sign(&key, &domain);
    if order.defect == Some(Defect::BadSignature) {
        let mut bytes = signed.signature.to_vec();
        // The last bit of `s`: the signature stays well formed, and recovers to another address.
        bytes[63] ^= 1;
        signed.signature = bytes.into();
    }
    if matches!(
        order.defect,
        None | Some(Defect::Underpaid | Defect::Overpaid | Defect::WrongRecipient)
    ) {
        let (to, call) = signed.settlement(terms.domain.token);
        token::unless_reverted(rpc.simulate(key.address(), to, call, Tag::Latest).await)?
            .map_err(unsent)?;
    }
    let paid = Paid {
        signed,
        domain: terms.domain,
    };
    Ok(order.commit(session, draft, paid.text(), paid.signed.payload(), u32::MAX))
}

/// Cancels payments on chain. One that cannot be cancelled still expires, so failure is ignored.
pub(crate) async fn cancel(session: &Session<'_>, payments: &[rail::Paid]) {
    for paid in payments {
        if let rail::Paid::Evm(paid) = paid {
            _ = accounts::cancel(session, paid).await;
        }
    }
}

/// A signature that is for another chain is for a test network too, so that it is never worth anything.
pub(super) fn other_network(session: &Session<'_>) -> Network {
    match session.config.rail() {
        Some(Rail::Evm(Network::Sepolia)) => Network::BaseSepolia,
        _ => Network::Sepolia,
    }
}

pub(super) fn junk(terms: &Requirements) -> Object {
    let Ok(terms) = Terms::read(terms) else {
        return Object::new();
    };
    let authorization = terms.authorization(
        terms.pay_to,
        B256::ZERO,
        Utc::now().timestamp().unsigned_abs() + LIFETIME,
    );
    Signed {
        authorization,
        signature: "not a signature".into(),
    }
    .payload()
}

/// A facilitator goes by its own clock and the token by the chain's, so both are allowed for.
fn expiry(session: &Session<'_>, order: &Order, chain_time: u64) -> Step<u64> {
    if order.defect == Some(Defect::Expired) {
        let started = session.with_record(|it| it.run.started_at.timestamp());
        return Ok((started - EXPIRED_BY).unsigned_abs().min(chain_time));
    }
    let usual = if session.is_instant() {
        LOCAL_LIFETIME
    } else {
        LIFETIME
    };
    let block = session.ledger_time().as_secs().max(2);
    let wanted = session
        .config
        .lifetime
        .map_or(usual, |blocks| u64::from(blocks) * block);
    let allowed = order
        .terms()?
        .max_timeout_seconds
        .as_f64()
        .unwrap_or_default() as u64;
    Ok(Utc::now().timestamp().unsigned_abs().max(chain_time) + wanted.min(allowed))
}

fn rpc(session: &Session<'_>) -> Step<EvmRpc> {
    Ok(session.rpc()?.clone().into())
}

fn read(terms: &Requirements) -> Step<Terms> {
    Terms::read(terms).map_err(Halt::configuration)
}

fn address(text: &str) -> Step<Address> {
    counterfoil_wire::evm::parse_address(text).map_err(Halt::configuration)
}
