//! What each probe's payment must be, under the terms of the challenge that it is bound to.

use counterfoil_wire::mpp::last_ledger;

use super::binding::soonest_to_expire;
use super::offer::{Flow, Offer};
use super::probe;
use crate::id;
use crate::label::{Labelled, Mismatch, contradiction, doubt, unreadable_terms};
use crate::mpp::{credential, echo_defect, time_left};
use crate::rail::{Defect, Fate, Moment, Rail, Terms};

/// The defect of each probe's payment. Every other probe makes a sound one.
pub const DEFECTS: &[(&str, Defect)] = &[
    (probe::LOWER_AMOUNT, Defect::Underpaid),
    (probe::LATER_EXPIRES, Defect::AlteredChallenge),
    (probe::INVENTED_ID, Defect::AlteredChallenge),
    (probe::STALE, Defect::ExpiredChallenge),
    (probe::USED_CHALLENGE, Defect::UsedChallenge),
    (probe::HALF, Defect::Underpaid),
    (probe::ONE_UNIT, Defect::Underpaid),
    (probe::EXCESS, Defect::Overpaid),
    (probe::OTHER_RECIPIENT, Defect::WrongRecipient),
    (probe::OTHER_TOKEN, Defect::WrongAsset),
    (probe::TWO_OPERATIONS, Defect::ExtraOperation),
    (probe::CORRUPTED, Defect::BadSignature),
    (probe::OTHER_NETWORK, Defect::WrongNetwork),
    (probe::EXPIRED, Defect::Expired),
    (probe::NO_BALANCE, Defect::NoBalance),
    (probe::TOO_LATE, Defect::OutlivesWindow),
    (probe::UNBOUNDED, Defect::Unbounded),
    (probe::SPONSOR_PAYS, Defect::SponsorPays),
    (probe::SPONSOR_IN_AUTH, Defect::SponsorInEntry),
    (probe::SOURCE_CREDENTIALS, Defect::SourceCredentials),
    (probe::SUB_INVOCATION, Defect::SubInvocation),
    (probe::NO_AUTH, Defect::NoAuthorization),
    (probe::OWN_SOURCE, Defect::OwnSource),
];

pub(crate) fn matches_label(it: Labelled<'_>) -> Result<(), Mismatch> {
    let offer = offer(it).ok_or_else(unreadable_terms)?;
    let sponsored = offer.flow == Flow::Sponsored;
    if it.payment.check == id::MPP_36 && !sponsored {
        return Err(doubt("answers a challenge that no longer sponsors fees"));
    }
    let mut terms = Terms {
        asset: offer.terms.currency.to_string(),
        pay_to: offer.terms.recipient.to_string(),
        amount: offer.terms.amount,
        sponsored,
        sponsors: match it.intended() {
            Some(Defect::SponsorPays | Defect::SponsorInEntry) => sponsors(it)?,
            _ => Vec::new(),
        },
        ..it.terms()?
    };
    let mut in_message = echo_defect(it, &offer.challenge)?;
    match offer.challenge.expires_at() {
        Some(expires) if it.label() == probe::STALE => {
            let is_late = it.sendings()?.iter().all(|it| it.sent_at > expires);
            in_message = is_late.then_some(Defect::ExpiredChallenge);
        }
        Some(expires) => {
            // The two clocks may differ, and a payment that ends with its challenge is sound by either.
            terms.now.time = terms.now.time.min(Some(expires.timestamp()));
            terms.deadline = match sponsored {
                true => it.deadline(last_ledger(0, time_left(it.challenge()?, expires))),
                false => Moment {
                    height: None,
                    time: Some(expires.timestamp()),
                },
            };
        }
        None => {}
    }
    it.meets(&terms, in_message)?;
    // The echo is the signer's word, but the challenge behind it is in the nonce.
    if in_message == Some(Defect::UsedChallenge)
        && (it.sendings()?.into_iter().filter_map(credential))
            .any(|sent| sent.challenge.id != offer.challenge.id)
    {
        return Err(contradiction(
            "is bound to another challenge than the used one",
        ));
    }
    Ok(())
}

fn offer(it: Labelled<'_>) -> Option<Offer> {
    let network = it.evidence.rail().and_then(Rail::stellar)?;
    let headers = &it.challenge().ok()?.response.as_ref()?.headers;
    match it.label() {
        probe::STALE => Some(soonest_to_expire(headers, network)?.0),
        _ => Offer::read(headers, network).ok(),
    }
}

/// The accounts from which the seller submitted the run's first purchase.
fn sponsors(Labelled { evidence, .. }: Labelled<'_>) -> Result<Vec<String>, Mismatch> {
    let purchases = (evidence.record.payments.iter()).filter(|it| it.check == id::MPP_01);
    let sponsors: Vec<_> = purchases
        .filter_map(|payment| match evidence.fate(payment) {
            Fate::Spent(settlement) => evidence.settled(settlement)?.source(),
            Fate::Dead | Fate::Open => None,
        })
        .collect();
    match sponsors.is_empty() {
        true => Err(doubt("names a sponsor that no settled purchase shows")),
        false => Ok(sponsors),
    }
}
