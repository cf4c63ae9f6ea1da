//! The transactions that the tester sends itself. A payment needs no ETH, but these do.

use counterfoil_checks::rail::evm::Paid;
use counterfoil_wire::evm::{Address, Bytes, Key, Method, PERMIT2, SolCall as _, Terms, U256, abi};
use counterfoil_wire::x402::Requirements;

use super::token::{ask, balance};
use super::{read, rpc};
use crate::halt::{Halt, Step};
use crate::payer::{no_key, role_of};
use crate::session::Session;

/// How many prices Permit2 is approved for at a time: a few runs' worth, and never everything.
const PRICES_APPROVED: u64 = 100;
/// The gas of a helper's own transactions, with room for the price to rise.
const HELPER_GAS: u64 = 500_000;
/// The least that a helper is given, in wei. A rollup charges for its data beside the gas.
const LEAST_GIFT: u64 = 20_000_000_000_000;

pub(in crate::payer) async fn enrol(session: &Session<'_>, terms: &Requirements) -> Step {
    approve(session, payer(session)?, &read(terms)?, &mut Vec::new())
        .await
        .map_err(|halt| match halt {
            Halt::Obstacle(_, cause) => Halt::setup(format!(
                "the payer has not approved Permit2 for this token, and could not: {cause}"
            )),
            Halt::Answered => halt,
        })
}

/// A helper's address, and the transactions that readied it.
pub(in crate::payer) async fn helper(
    session: &Session<'_>,
    role: &str,
    requirements: &Requirements,
    wanted: i128,
) -> Step<(String, Vec<String>)> {
    let (payer, terms, mut done) = (payer(session)?, read(requirements)?, Vec::new());
    let key = payer.derive(role);
    let held = balance(session, &requirements.asset, &key.address().to_string()).await?;
    if held != wanted {
        let (from, to) = if held < wanted {
            (payer, &key)
        } else {
            (&key, payer)
        };
        let transfer = abi::transferCall {
            to: to.address(),
            value: U256::from(held.abs_diff(wanted)),
        };
        let sent = send(
            session,
            from,
            terms.domain.token,
            transfer.abi_encode().into(),
            &mut done,
        )
        .await;
        // A helper that is only paid can keep what it has until the payer has ETH.
        if wanted > 0 {
            sent?;
        }
    }
    if wanted > 0 {
        approve(session, &key, &terms, &mut done).await?;
    }
    Ok((key.address().to_string(), done))
}

/// Anyone may send a signed EIP-3009 cancellation, but only its owner can cancel a permit.
pub(super) async fn cancel(session: &Session<'_>, paid: &Paid) -> Step {
    let authorization = &paid.signed.authorization;
    let owner = key_of(session, &authorization.from.to_string())?;
    let (to, call) = authorization.cancellation(&owner, &paid.domain);
    let sender = if authorization.permit.is_some() {
        &owner
    } else {
        payer(session)?
    };
    send(session, sender, to, call, &mut Vec::new()).await
}

pub(super) fn key_of(session: &Session<'_>, address: &str) -> Step<Key> {
    let payer = payer(session)?;
    Ok(role_of(session, address)?.map_or_else(|| payer.clone(), |role| payer.derive(&role)))
}

fn payer<'s>(session: &'s Session<'_>) -> Step<&'s Key> {
    session.refuse_real_money()?;
    (session
        .config
        .keys
        .evm
        .as_ref()
        .filter(|_| !session.config.options.read_only))
    .ok_or_else(no_key)
}

async fn approve(
    session: &Session<'_>,
    owner: &Key,
    terms: &Terms,
    done: &mut Vec<String>,
) -> Step {
    if terms.method != Method::Permit2 {
        return Ok(());
    }
    let (token, value) = (
        terms.domain.token,
        terms.amount.saturating_mul(U256::from(PRICES_APPROVED)),
    );
    let allowed = ask(
        session,
        token,
        &abi::allowanceCall {
            owner: owner.address(),
            spender: PERMIT2,
        },
    )
    .await?;
    match allowed.map_err(Halt::setup)? >= value >> 1 {
        true => Ok(()),
        false => {
            send(
                session,
                owner,
                token,
                abi::approveCall {
                    spender: PERMIT2,
                    value,
                }
                .abi_encode()
                .into(),
                done,
            )
            .await
        }
    }
}

/// Sends a call and waits for it. A helper is first given the ETH for it.
async fn send(
    session: &Session<'_>,
    sender: &Key,
    to: Address,
    call: Bytes,
    done: &mut Vec<String>,
) -> Step {
    let (rpc, payer) = (rpc(session)?, payer(session)?);
    if rpc.gas_balance(payer.address()).await?.is_zero() {
        return Err(Halt::setup(format!(
            "the payer {} has no ETH for gas",
            payer.address()
        )));
    }
    let mut steps = vec![(sender, to, U256::ZERO, call)];
    if sender.address() != payer.address() {
        let price: U256 = rpc
            .rpc()
            .call("eth_gasPrice", serde_json::json!([]))
            .await?;
        let gift = price
            .saturating_mul(U256::from(HELPER_GAS))
            .max(U256::from(LEAST_GIFT));
        if rpc.gas_balance(sender.address()).await? < gift >> 1 {
            steps.insert(0, (payer, sender.address(), gift, Bytes::new()));
        }
    }
    for (key, to, value, data) in steps {
        let receipt = rpc.submit(key, to, value, data).await?;
        if !receipt.succeeded {
            return Err(Halt::setup(format!(
                "transaction {} failed",
                receipt.transaction
            )));
        }
        done.push(receipt.transaction.to_string());
    }
    Ok(())
}
