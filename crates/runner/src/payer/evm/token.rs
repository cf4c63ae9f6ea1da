//! Reading a token.

use counterfoil_checks::rail::Transfer;
use counterfoil_checks::x402::{Offer, Simulation};
use counterfoil_network::evm::Tag;
use counterfoil_network::{Fault, RpcError};
use counterfoil_wire::evm::{Address, B256, Method, SolCall, U256, abi};

use super::{address, read, rpc};
use crate::halt::{Halt, Step};
use crate::payer::{Payer, cannot_spend};
use crate::session::Session;

pub(in crate::payer) async fn decimals(session: &Session<'_>, asset: &str) -> Step<u32> {
    let decimals = ask(session, address(asset)?, &abi::decimalsCall {}).await?;
    decimals.map(u32::from).map_err(|_| {
        Halt::configuration(
            "the token does not give its decimals, so the spend cap cannot be applied",
        )
    })
}

/// An address with no token at it holds nothing for anyone.
pub(in crate::payer) async fn balance(
    session: &Session<'_>,
    asset: &str,
    owner: &str,
) -> Step<i128> {
    let held = ask(
        session,
        address(asset)?,
        &abi::balanceOfCall {
            owner: address(owner)?,
        },
    )
    .await?;
    Ok(held.map_or(0, |it| it.saturating_to()))
}

/// The name and version under which a token checks signatures.
pub(crate) async fn domain(session: &Session<'_>, asset: &str) -> Step<Option<(String, String)>> {
    let token = address(asset)?;
    let name = ask(session, token, &abi::nameCall {}).await?;
    Ok(name
        .ok()
        .zip(ask(session, token, &abi::versionCall {}).await?.ok()))
}

/// Permit2 may have no approval for the other token. A target that takes the payment is at fault all the same.
pub(in crate::payer) async fn can_pay_in(
    session: &Session<'_>,
    asset: &str,
    transfer: &Transfer,
) -> Step<bool> {
    Ok(
        balance(session, asset, &transfer.from).await? >= transfer.amount
            && decimals(session, asset).await? >= decimals(session, &transfer.asset).await?,
    )
}

pub(in crate::payer) async fn simulate(session: &Session<'_>, offer: &Offer) -> Step<Simulation> {
    let (rpc, terms) = (rpc(session)?, read(&offer.terms)?);
    let token = terms.domain.token;
    if !rpc.has_code(token).await? {
        return Ok(Simulation::NoToken);
    }
    if terms.method == Method::Eip3009 {
        let state = abi::authorizationStateCall {
            authorizer: terms.pay_to,
            nonce: B256::ZERO,
        };
        if let Err(error) = ask(session, token, &state).await? {
            return Ok(Simulation::Fails(format!(
                "the token does not seem to have EIP-3009: {error}"
            )));
        }
        if ask(session, token, &abi::DOMAIN_SEPARATORCall {})
            .await?
            .is_ok_and(|own| own != terms.domain.separator())
        {
            let own = domain(session, &offer.token).await?;
            return Ok(Simulation::OtherDomain(
                own.map_or("not published".to_owned(), |(name, version)| {
                    format!("{name:.60}, version {version:.20}")
                }),
            ));
        }
    }
    let Ok(payer) = Payer::Evm.address(session) else {
        return Ok(Simulation::Receivable);
    };
    Payer::Evm
        .require_funds(session, &offer.token, offer.price)
        .await?;
    let (from, value) = (address(&payer)?, U256::from(offer.price.unsigned_abs()));
    let pay = async |to| {
        unless_reverted(
            rpc.simulate(
                from,
                token,
                abi::transferCall { to, value }.abi_encode().into(),
                Tag::Latest,
            )
            .await,
        )
    };
    // Paying oneself shows up whatever is wrong on the payer's side.
    pay(from)
        .await?
        .map_err(|failure| cannot_spend(&payer, failure))?;
    Ok(pay(terms.pay_to)
        .await?
        .map_or_else(Simulation::Fails, |_| Simulation::Succeeds))
}

pub(super) async fn ask<C: SolCall>(
    session: &Session<'_>,
    contract: Address,
    call: &C,
) -> Step<Result<C::Return, String>> {
    unless_reverted(rpc(session)?.call(contract, call, Tag::Latest).await)
}

/// Tells a contract's refusal from the RPC's own failure.
pub(super) fn unless_reverted<T>(result: Result<T, RpcError>) -> Step<Result<T, String>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(RpcError {
            fault: Fault::Refused { code, message, .. },
            ..
        }) if matches!(code, 0 | 3) || message.contains("revert") => Ok(Err(message)),
        Err(error) => Err(error.into()),
    }
}
