//! What a charge seller offers, and the rules that this suite's judges share.

use counterfoil_record::{ErrorKind, Exchange, Headers, Payment, SkipKind, Suite};
use counterfoil_wire::mpp::{Challenge, ChargeTerms};
use counterfoil_wire::stellar::Network;
use serde::{Deserialize, Serialize};

use super::probe;
use crate::Need;
use crate::case::Case;
use crate::id;
use crate::mpp::{Fault, chosen, chosen_in, refusal_form, unexpired};
use crate::refusal::Control;
use crate::verdict::{Ruling, Verdict};

/// What every paying check builds on: sound terms, and a valid payment to compare with.
pub(super) const AFTER_PURCHASE: &[Need] = &[
    Need::Passed(id::MPP_20),
    Need::Passed(id::MPP_22),
    Need::Probed(id::MPP_01),
];

/// The challenge that Counterfoil pays.
#[derive(Clone, Debug)]
pub struct Offer {
    /// As sent, for echoing.
    pub challenge: Challenge,
    /// What it asks for.
    pub terms: ChargeTerms,
    /// How it is paid.
    pub flow: Flow,
}

/// Who submits a payment, and who pays its fee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The buyer signs an authorization, and the seller submits it at its own cost.
    Sponsored,
    /// The buyer signs a whole transaction, and the seller submits it unchanged.
    Unsponsored,
    /// The buyer submits, and presents the hash.
    Push,
}

/// A reading: another transaction took the sequence number of a probe's payment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Overtaken {
    /// The ledger by which that had happened.
    pub ledger: u32,
}

impl Offer {
    /// The chosen challenge of a response, or why it cannot be paid on `network`.
    pub fn read(headers: &Headers, network: Network) -> Result<Self, String> {
        let challenge = chosen(headers, Suite::MppCharge, network)
            .ok_or("the target offers no stellar charge")?;
        Self::of(challenge, network).map_err(|verdict| verdict.detail)
    }

    pub(super) fn of(challenge: Challenge, network: Network) -> Result<Self, Verdict> {
        let terms = ChargeTerms::of(&challenge).map_err(|problem| {
            Verdict::skip(SkipKind::Dependency, format!("{problem} (see MPP-22)"))
        })?;
        if terms.network != network {
            let detail = format!(
                "the target asks to be paid on {}, but this run is on {network}; paying on pubnet is always refused",
                terms.network
            );
            return Err(Verdict::error(ErrorKind::Configuration, detail));
        }
        let unsupported = |reason| Err(Verdict::skip(SkipKind::Unsupported, reason));
        let details = &terms.details;
        let flow = match (details.takes_pull(), details.fee_payer) {
            _ if terms.amount == 0 => return unsupported("the price is zero"),
            (true, true) => Flow::Sponsored,
            (true, false) => Flow::Unsponsored,
            (false, _) if details.push_type().is_some() => Flow::Push,
            (false, _) => return unsupported("credentialTypes names no type that can be paid"),
        };
        Ok(Self {
            challenge,
            terms,
            flow,
        })
    }
}

/// The offer in an exchange's response.
pub(super) fn offer_in(case: &Case<'_>, exchange: &Exchange) -> Result<Offer, Verdict> {
    Offer::of(chosen_in(case, exchange)?, case.network()?)
}

/// The offer that a payment answers.
pub(super) fn offer_for(case: &Case<'_>, payment: &Payment) -> Result<Offer, Verdict> {
    offer_in(case, case.challenge_of(payment)?)
}

/// The valid payment that the seller accepted, and the offer it answered.
pub(super) fn purchase<'r>(case: &Case<'r>) -> Result<(Control<'r>, Offer), Verdict> {
    let control = case.of(id::MPP_01).control(probe::VALID)?;
    Ok((control, offer_for(case, control.payment)?))
}

/// [`purchase`], for a check that hands the seller a payment and expects it to stay unspent.
pub(super) fn pull_purchase<'r>(case: &Case<'r>) -> Result<(Control<'r>, Offer), Verdict> {
    match purchase(case)? {
        (_, offer) if offer.flow == Flow::Push => Err(not_applicable(
            "the seller takes only pushed payments, which are spent before it can refuse them",
        )),
        purchase => Ok(purchase),
    }
}

/// The verdict on a probe whose payment is wrong in one way.
pub(super) fn refused<'r>(
    case: &Case<'r>,
    label: &str,
    what: &str,
    control: Control<'r>,
    fault: Fault,
) -> Ruling {
    let exchange = case.refused(label, what, control)?;
    otherwise_sound(case, case.payment(label)?, exchange)?;
    refusal_form(case, what, exchange, fault)
}

/// Requires that nothing but its intended fault explains why a payment was refused.
pub(super) fn otherwise_sound(
    case: &Case<'_>,
    payment: &Payment,
    exchange: &Exchange,
) -> Result<(), Verdict> {
    let challenge = offer_for(case, payment)?.challenge;
    unexpired(&challenge, exchange)?;
    not_overtaken(case, payment)?;
    let mut earlier = (case.record().payments.iter()).take_while(|it| it.id != payment.id);
    let reissued = earlier.any(|other| {
        let issued = case.record().exchange(&other.challenge);
        other.challenge != payment.challenge
            && (issued.and_then(|it| chosen_in(case, it).ok()))
                .is_some_and(|it| it.id == challenge.id)
    });
    if reissued {
        let reason = "the seller issued a used id again (see MPP-24), so a refusal proves nothing";
        return Err(Verdict::skip(SkipKind::Dependency, reason));
    }
    Ok(())
}

pub(super) fn not_overtaken(case: &Case<'_>, payment: &Payment) -> Result<(), Verdict> {
    let mut readings = case.record().readings.iter();
    let overtaken = readings.any(|it| {
        (&it.check, &it.probe) == (&payment.check, &payment.probe)
            && Overtaken::deserialize(&it.value).is_ok()
    });
    if overtaken {
        let detail = "another transaction used the payment's sequence number first; give this run a key that nothing else is using";
        return Err(Verdict::error(ErrorKind::Setup, detail));
    }
    Ok(())
}

pub(super) fn not_applicable(reason: &str) -> Verdict {
    Verdict::skip(SkipKind::NotApplicable, reason)
}
