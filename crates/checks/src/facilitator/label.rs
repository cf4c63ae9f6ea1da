//! What each probe's payment must be. The tester sets the terms here, so they are read from each
//! request that carries the payment.

use counterfoil_record::Exchange;
use counterfoil_wire::x402::{EXACT, FacilitatorRequest, VERSION};

use super::answer::Endpoint;
use super::supported::listing_in;
use super::{Flaw, probe};
use crate::label::{Labelled, Mismatch, contradiction, doubt, exactly, unreadable_terms};
use crate::rail::{Defect, Terms, defects, stands_for_the_sponsor};

pub(crate) fn intended_defect(label: &str) -> Option<Defect> {
    match label {
        probe::HALF | probe::REPRICED => Some(Defect::Underpaid),
        _ => flaw(label).map(Flaw::defect),
    }
}

pub(crate) fn matches_label(it: Labelled<'_>) -> Result<(), Mismatch> {
    let mut sendings = it.sendings()?;
    sendings.dedup_by_key(|exchange| &exchange.request);
    (sendings.into_iter()).try_for_each(|exchange| matches_in(it, exchange))
}

fn matches_in(it: Labelled<'_>, exchange: &Exchange) -> Result<(), Mismatch> {
    let body = exchange.request.body.as_deref().unwrap_or_default();
    let message: FacilitatorRequest = serde_json::from_str(body).map_err(|_| unreadable_terms())?;
    let (asked, flaw) = (&message.payment_requirements, flaw(it.label()));
    let terms = Terms {
        asset: asked.asset.clone(),
        pay_to: asked.pay_to.clone(),
        amount: asked.amount.parse().map_err(|_| unreadable_terms())?,
        deadline: it.deadline(asked.window_ledgers()),
        sponsors: match flaw.is_some_and(Flaw::names_signer) {
            true => signers(it)?,
            false => Vec::new(),
        },
        issuer: match flaw {
            Some(Flaw::Burn) => Some(issuer(it).ok_or_else(unreadable_terms)?),
            _ => None,
        },
        ..it.terms()?
    };
    let mut in_message = in_message(&message, &it.evidence.record.run.network);
    in_message.extend(it.misfits(asked));
    if it.label() == probe::REPRICED && Endpoint::of(exchange) == Some(Endpoint::Verify) {
        let mut found = defects(&it.authorization()?, &terms);
        found.extend(in_message);
        return exactly(None, &found);
    }
    it.meets(&terms, in_message)?;
    let shortfall = match flaw {
        Some(Flaw::OneShort) => 1,
        Some(Flaw::HighBitsShort) => 1 << 64,
        _ => return Ok(()),
    };
    let paid = it.authorization()?.transfer.map(|it| it.amount);
    match paid == terms.amount.checked_sub(shortfall) {
        true => Ok(()),
        false => Err(contradiction("is short by another amount than its probe's")),
    }
}

fn in_message(message: &FacilitatorRequest, network: &str) -> Vec<Defect> {
    let payment = &message.payment_payload;
    let mut found = Vec::new();
    if [message.x402_version, payment.x402_version] != [VERSION; 2] {
        found.push(Defect::WrongVersion);
    }
    for terms in [&message.payment_requirements, &payment.accepted] {
        found.extend((terms.scheme != EXACT).then_some(Defect::WrongScheme));
        found.extend((terms.network != network).then_some(Defect::AcceptsOtherNetwork));
    }
    found
}

fn flaw(label: &str) -> Option<Flaw> {
    Flaw::ALL.iter().copied().find(|it| it.label() == label)
}

fn signers(it: Labelled<'_>) -> Result<Vec<String>, Mismatch> {
    let listing = listing_in(it.evidence).ok_or_else(unreadable_terms)?;
    let signers = listing.signers;
    match signers.iter().any(|it| stands_for_the_sponsor(it)) {
        true => Err(doubt(
            "cannot name a signer, since the facilitator lists the zero account as one",
        )),
        false => Ok(signers),
    }
}

fn issuer(it: Labelled<'_>) -> Option<String> {
    let mut readings = it.evidence.record.readings.iter();
    let reading = readings.rfind(|it| it.probe == probe::ISSUER)?;
    reading.value.as_str().map(str::to_owned)
}
