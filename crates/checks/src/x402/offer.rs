//! Reading what a seller offers and what it says about a payment.

use crate::rail::parse_amount;
use counterfoil_record::{ErrorKind, Exchange, Headers, SkipKind};
use counterfoil_wire::x402::{
    self, Challenge, InvalidHeader, Object, PAYMENT_REQUIRED, PAYMENT_RESPONSE, Requirements,
    X_PAYMENT,
};
use serde::Deserialize as _;
use serde_json::Value;

use super::probe;
use crate::Need;
use crate::case::Case;
use crate::evidence::Evidence;
use crate::id;
use crate::rail::{Rail, Transfer, caip2_problem};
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
    /// The token, in its rail's spelling.
    pub token: String,
    /// The recipient.
    pub pay_to: String,
    /// The price, in base units.
    pub price: i128,
}

/// Why a response holds nothing to pay.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoOffer {
    /// It has no readable version 2 challenge.
    #[error("the target sent no x402 v2 challenge, and Counterfoil pays v2 only")]
    NoChallenge,
    /// No option is `exact` on the run's kind of chain. It holds a network that is offered instead.
    #[error("the challenge offers no exact payment on {}{}", .0.name(), instead(.1.as_deref()))]
    OtherRail(Rail, Option<String>),
    /// Its options on this kind of chain are for another network.
    #[error("the target asks to be paid on {offered}, but this run is on {}; {}", .wanted.caip2(), way_to_pay(.offered))]
    OtherNetwork {
        /// The network it names.
        offered: String,
        /// The run's.
        wanted: Rail,
    },
    /// It asks for a way to transfer that Counterfoil lacks.
    #[error("the target asks for the transfer method {0}, which Counterfoil does not pay by")]
    OtherMethod(String),
    /// The option cannot be read.
    #[error("the terms are malformed (see X402-20)")]
    Malformed,
}

impl Offer {
    /// Picks an option on a rail, preferring USDC.
    pub fn read(headers: &Headers, rail: Rail) -> Result<Self, NoOffer> {
        let challenge = challenge_in(headers)
            .and_then(|it| serde_json::from_value::<Challenge>(it).ok())
            .filter(|challenge| challenge.x402_version == x402::VERSION)
            .ok_or(NoOffer::NoChallenge)?;
        let (ours, others): (Vec<_>, Vec<_>) =
            exact(&challenge.accepts).partition(|it| it.network == rail.caip2());
        if ours.is_empty() {
            let is_kin = |it: &&Requirements| {
                rail.is_kin(&it.network) && caip2_problem(&it.network).is_none()
            };
            return Err(match others.iter().find(is_kin) {
                Some(other) => NoOffer::OtherNetwork {
                    offered: other.network.clone(),
                    wanted: rail,
                },
                None => NoOffer::on_other_rails(rail, &challenge.accepts),
            });
        }
        let (method, usdc) = (
            ours.iter().find_map(|it| rail.unsupported_method(it)),
            rail.usdc(),
        );
        (ours
            .into_iter()
            .filter_map(|terms| Self::of(&challenge, terms, rail)))
        .min_by_key(|offer| offer.token != usdc)
        .ok_or(method.map_or(NoOffer::Malformed, NoOffer::OtherMethod))
    }

    /// Whether the seller declares that it takes payment before it runs the request.
    pub(super) fn is_paid_first(&self) -> bool {
        self.terms
            .extra("paymentFlow")
            .is_some_and(|flow| flow == "upfront" || flow == "escrow")
    }

    /// What must move on chain once `payer` has paid it.
    pub fn owed_by(&self, payer: &str) -> Transfer {
        Transfer {
            asset: self.token.clone(),
            from: payer.to_owned(),
            to: self.pay_to.clone(),
            amount: self.price,
        }
    }

    fn of(challenge: &Challenge, terms: Requirements, rail: Rail) -> Option<Self> {
        Some(Self {
            token: rail
                .token(&terms.asset)
                .filter(|_| rail.can_build_for(&terms))?,
            pay_to: rail.address(&terms.pay_to)?,
            price: parse_amount(&terms.amount)
                .ok()
                .filter(|price| *price > 0)?,
            challenge: challenge.clone(),
            terms,
        })
    }
}

impl Evidence<'_> {
    /// [`Offer::read`] on the run's own rail.
    pub(crate) fn x402_offer(&self, headers: &Headers, rail: Rail) -> Result<Offer, NoOffer> {
        let (text, mut offers) = (
            challenge_header(headers).unwrap_or_default(),
            self.offers.borrow_mut(),
        );
        if !offers.contains_key(text) {
            offers.insert(text.to_owned(), Offer::read(headers, rail));
        }
        offers[text].clone()
    }
}

impl NoOffer {
    pub(super) fn on_other_rails(rail: Rail, accepts: &[Value]) -> Self {
        let networks = exact(accepts)
            .map(|it| it.network)
            .filter(|it| caip2_problem(it).is_none());
        Self::OtherRail(
            rail,
            networks.min_by_key(|it| !Rail::of(it).is_some_and(Rail::is_test)),
        )
    }
}

fn instead(other: Option<&str>) -> String {
    other
        .map(|it| format!(", but on {it}; {}", way_to_pay(it)))
        .unwrap_or_default()
}

fn way_to_pay(network: &str) -> String {
    match Rail::of(network) {
        Some(rail) if rail.is_test() => format!(
            "to test that, set {} and pass --network {network}",
            rail.key_variable()
        ),
        Some(_) => "paying on pubnet is always refused".to_owned(),
        None => "Counterfoil pays only on the test networks that it knows, and never on a mainnet"
            .to_owned(),
    }
}

/// The readable `exact` options of a 402, on any network, in the seller's order.
pub fn options_of(headers: &Headers) -> Vec<Requirements> {
    let challenge = challenge_in(headers).unwrap_or_default();
    exact(challenge["accepts"].as_array().map_or(&[], Vec::as_slice)).collect()
}

fn exact(accepts: &[Value]) -> impl Iterator<Item = Requirements> {
    let options = accepts
        .iter()
        .filter_map(|it| Requirements::deserialize(it).ok());
    options.filter(|it| it.scheme == x402::EXACT)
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
    case.evidence
        .x402_offer(&response(exchange)?.headers, case.rail()?)
        .map_err(|why| match why {
            NoOffer::NoChallenge | NoOffer::OtherRail(..) | NoOffer::OtherMethod(_) => {
                Verdict::skip(SkipKind::Unsupported, why)
            }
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
