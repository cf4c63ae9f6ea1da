//! What each probe's payment must be, under the terms of the challenge that it is bound to.

use super::{Offer, probe};
use crate::label::{Labelled, Mismatch, unreadable_terms};
use crate::rail::{Defect, Terms};

/// The defect of each probe's payment. Every other probe makes a sound one.
pub const DEFECTS: &[(&str, Defect)] = &[
    (probe::CORRUPTED, Defect::BadSignature),
    (probe::HALF, Defect::Underpaid),
    (probe::EXPIRED, Defect::Expired),
    (probe::OTHER_RECIPIENT, Defect::WrongRecipient),
    (probe::OTHER_ASSET, Defect::WrongAsset),
    (probe::EXCESS, Defect::Overpaid),
];

pub(crate) fn matches_label(it: Labelled<'_>) -> Result<(), Mismatch> {
    let offer = offer(it).ok_or_else(unreadable_terms)?;
    let shared = it.terms()?;
    let terms = Terms {
        asset: offer.token,
        pay_to: offer.pay_to,
        amount: offer.price,
        deadline: it.deadline(offer.terms.window_ledgers()),
        // These two come from a helper account that holds one price.
        funded: (shared.funded).filter(|_| !probe::OVERDRAWN.contains(&it.label())),
        ..shared
    };
    it.meets(&terms, it.misfits(&offer.terms))
}

fn offer(it: Labelled<'_>) -> Option<Offer> {
    it.evidence
        .x402_offer(
            &it.challenge().ok()?.response.as_ref()?.headers,
            it.evidence.rail()?,
        )
        .ok()
}
