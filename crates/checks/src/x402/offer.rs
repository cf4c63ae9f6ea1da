//! Reading what a seller offers and what it says about a payment.

use counterfoil_record::{ErrorKind, Exchange, Headers, SkipKind};
use counterfoil_wire::authorization::Transfer;
use counterfoil_wire::stellar::{Network, parse_address, parse_amount};
use counterfoil_wire::x402::{
    self, Challenge, InvalidHeader, Object, PAYMENT_REQUIRED, PAYMENT_RESPONSE, Requirements,
    X_PAYMENT,
};
use serde_json::Value;
use stellar_xdr::ScAddress;

use super::probe;
use crate::Need;
use crate::case::Case;
use crate::id;
use crate::rail;
use crate::refusal::{Control, response};
use crate::verdict::Verdict;

/// What every paying check builds on: a sound challenge, and a valid payment to compare with.
pub(super) const AFTER_PURCHASE: &[Need] = &[
    Need::Passed(id::X402_02),
    Need::Passed(id::X402_05),
    Need::Probed(id::X402_06),
];

/// The option of a challenge that Counterfoil pays.
#[derive(Clone, Debug)]
pub struct Offer {
    /// The whole challenge, for echoing.
    pub challenge: Challenge,
    /// The option as advertised.
    pub terms: Requirements,
    /// The token contract.
    pub token: ScAddress,
    /// The recipient.
    pub pay_to: ScAddress,
    /// The price, in base units.
    pub price: i128,
}

/// Why a response holds nothing to pay.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoOffer {
    /// It has no readable version 2 challenge.
    #[error("the target sent no x402 v2 challenge, and exact on Stellar exists only in v2")]
    NoChallenge,
    /// No option is `exact` on Stellar.
    #[error("the challenge offers no exact payment on Stellar")]
    NotStellar,
    /// Its Stellar options are for the other network.
    #[error(
        "the target asks to be paid on {offered}, but this run is on {wanted}; paying on pubnet is always refused"
    )]
    OtherNetwork {
        /// The network it names.
        offered: Network,
        /// The run's network.
        wanted: Network,
    },
    /// The asset, recipient or amount cannot be read.
    #[error("the Stellar terms are malformed (see X402-20)")]
    Malformed,
}

impl Offer {
    /// Picks an option on `network`, preferring USDC.
    pub fn read(headers: &Headers, network: Network) -> Result<Self, NoOffer> {
        let challenge = challenge_header(headers)
            .and_then(|text| decode(text).ok())
            .and_then(|object| serde_json::from_value::<Challenge>(object.into()).ok())
            .filter(|challenge| challenge.x402_version == x402::VERSION)
            .ok_or(NoOffer::NoChallenge)?;
        let (ours, others): (Vec<_>, Vec<_>) = challenge
            .stellar_options()
            .partition(|(on, _)| *on == network);
        if ours.is_empty() {
            return Err(others.first().map_or(NoOffer::NotStellar, |(offered, _)| {
                NoOffer::OtherNetwork {
                    offered: *offered,
                    wanted: network,
                }
            }));
        }
        ours.into_iter()
            .filter_map(|(_, terms)| Self::of(&challenge, terms))
            .min_by_key(|offer| offer.terms.asset != network.usdc())
            .ok_or(NoOffer::Malformed)
    }

    /// Whether the seller declares that it takes payment before it runs the request.
    pub(super) fn is_paid_first(&self) -> bool {
        self.terms
            .extra("paymentFlow")
            .is_some_and(|flow| flow == "upfront" || flow == "escrow")
    }

    /// The transfer that pays it.
    pub fn transfer_from(&self, payer: ScAddress) -> Transfer {
        Transfer {
            token: self.token.clone(),
            from: payer,
            to: self.pay_to.clone(),
            amount: self.price,
        }
    }

    /// What must move on chain once `payer` has paid it.
    pub(super) fn owed_by(&self, payer: &str) -> rail::Transfer {
        rail::Transfer {
            asset: self.token.to_string(),
            from: payer.to_owned(),
            to: self.pay_to.to_string(),
            amount: self.price,
        }
    }

    fn of(challenge: &Challenge, terms: Requirements) -> Option<Self> {
        Some(Self {
            token: parse_address(&terms.asset)
                .ok()
                .filter(|it| matches!(it, ScAddress::Contract(_)))?,
            pay_to: parse_address(&terms.pay_to).ok()?,
            price: parse_amount(&terms.amount)
                .ok()
                .filter(|price| *price > 0)?,
            challenge: challenge.clone(),
            terms,
        })
    }
}

/// The readable `exact` options of a 402, on any network, in the seller's order.
pub fn options_of(headers: &Headers) -> Vec<Requirements> {
    let mut challenge = challenge_header(headers)
        .and_then(|text| decode(text).ok())
        .unwrap_or_default();
    let accepts: Vec<Value> = challenge
        .remove("accepts")
        .and_then(|it| serde_json::from_value(it).ok())
        .unwrap_or_default();
    let options = accepts
        .into_iter()
        .filter_map(|it| serde_json::from_value(it).ok());
    options
        .filter(|it: &Requirements| it.scheme == x402::EXACT)
        .collect()
}

/// Whether a response reports that settlement was tried and failed, as opposed
/// to the payment being turned down at verification.
pub fn failed_at_settlement(headers: &Headers) -> bool {
    receipt(headers).is_some_and(|it| it.is_ok_and(|it| it["success"] == false && !is_pending(&it)))
}

/// Whether a seller relays an error inside its facilitator, which any payment may get while the
/// facilitator's RPC is down.
pub fn relays_outage(headers: &Headers) -> bool {
    reason(headers).as_deref().is_some_and(is_internal_error)
}

/// Whether a reason is one of the two that the specification keeps for a facilitator's own faults.
pub(crate) fn is_internal_error(reason: &str) -> bool {
    matches!(
        reason,
        "unexpected_verify_error" | "unexpected_settle_error"
    )
}

/// Why a seller says that it refused a payment.
pub(super) fn reason(headers: &Headers) -> Option<String> {
    let in_receipt = receipt(headers)
        .and_then(Result::ok)
        .map(|it| it["errorReason"].clone());
    let in_challenge = || decode(challenge_header(headers)?).ok()?.remove("error");
    Some(in_receipt.or_else(in_challenge)?.as_str()?.to_owned())
}

pub(super) fn is_pending(receipt: &Value) -> bool {
    receipt["errorReason"] == x402::SETTLEMENT_PENDING
}

pub(super) fn receipt(headers: &Headers) -> Option<Result<Value, InvalidHeader>> {
    headers
        .get(PAYMENT_RESPONSE)
        .map(|text| decode(text).map(Value::Object))
}

pub(super) fn challenge_header(headers: &Headers) -> Option<&str> {
    headers.get(PAYMENT_REQUIRED).or(headers.get(X_PAYMENT))
}

/// Decodes a header as the official clients do, which is with or without its padding.
pub(super) fn decode(text: &str) -> Result<Object, InvalidHeader> {
    match x402::decode_header(text) {
        Err(InvalidHeader::Unpadded) => x402::decode_header(&format!(
            "{text:=<width$}",
            width = text.len().next_multiple_of(4)
        )),
        decoded => decoded,
    }
}

/// The offer in an exchange's response.
pub(super) fn offer_in(case: &Case<'_>, exchange: &Exchange) -> Result<Offer, Verdict> {
    Offer::read(&response(exchange)?.headers, case.network()?).map_err(|why| match why {
        NoOffer::NoChallenge | NoOffer::NotStellar => Verdict::skip(SkipKind::Unsupported, why),
        NoOffer::Malformed => Verdict::skip(SkipKind::Dependency, why),
        NoOffer::OtherNetwork { .. } => Verdict::error(ErrorKind::Configuration, why),
    })
}

/// The offer in the run's first answer.
pub(super) fn opening_offer(case: &Case<'_>) -> Result<Offer, Verdict> {
    offer_in(case, case.of(id::X402_01).exchange(probe::UNPAID)?)
}

/// The valid payment that the seller accepted, and the offer it answered.
pub(super) fn purchase<'r>(case: &Case<'r>) -> Result<(Control<'r>, Offer), Verdict> {
    let control = case.of(id::X402_06).control(probe::VALID)?;
    Ok((
        control,
        offer_in(case, case.challenge_of(control.payment)?)?,
    ))
}

/// The challenge in a 402's header, as JSON.
pub fn challenge_in(headers: &Headers) -> Option<Value> {
    decode(challenge_header(headers)?).ok().map(Value::Object)
}

/// Whether an answer has a receipt that does not report a failure.
pub(crate) fn has_settled(headers: &Headers) -> bool {
    receipt(headers).is_some() && !failed_at_settlement(headers)
}
