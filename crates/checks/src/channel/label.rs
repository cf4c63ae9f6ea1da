//! What each probe's voucher must be for. [`super::voucher`] audits the signatures.

use std::collections::BTreeSet;

use counterfoil_wire::channel::Terms;
use serde::Deserialize;

use super::probe;
use super::state::{Found, State};
use super::voucher::Voucher;
use crate::goods::Delivered;
use crate::label::{Labelled, Mismatch, doubt, exactly, unreadable_terms};
use crate::mpp::{chosen, echo_defect};
use crate::rail::{Defect, Rail};

/// The defect of each probe's voucher. Every other probe, a forgery's too, is for a sound amount.
pub const DEFECTS: &[(&str, Defect)] = &[
    (probe::SAME_TOTAL, Defect::Stale),
    (probe::OLD_COMMITMENT, Defect::Stale),
    (probe::STALE_CLOSE, Defect::Stale),
    (probe::SHORT, Defect::Underpaid),
    (probe::LOWER_PRICE, Defect::Underpaid),
    (probe::OVERDRAWN, Defect::Overdrawn),
    (probe::LATER_EXPIRES, Defect::AlteredChallenge),
    (probe::INVENTED_ID, Defect::AlteredChallenge),
    (probe::USED_CHALLENGE, Defect::UsedChallenge),
];

pub(crate) fn matches_label(it: Labelled<'_>) -> Result<(), Mismatch> {
    let record = it.evidence.record;
    let network = (it.evidence.rail().and_then(Rail::stellar)).ok_or_else(unreadable_terms)?;
    let amount = (Voucher::of(it.payment, network).map(|it| it.commitment.amount))
        .ok_or_else(|| doubt("is not a voucher"))?;
    let issued = (it.challenge()?.response.as_ref())
        .and_then(|response| chosen(&response.headers, record.run.suite, network))
        .ok_or_else(unreadable_terms)?;
    let terms = (issued.terms().ok())
        .and_then(|request| Terms::from_json(&request).ok())
        .ok_or_else(unreadable_terms)?;

    let states: Vec<State> = (record.readings.iter())
        .filter(|reading| reading.probe == probe::STATE)
        .filter_map(|reading| match Found::deserialize(&reading.value) {
            Ok(Found::Channel(state)) => Some(state),
            _ => None,
        })
        .collect();
    let opening = states.first().ok_or_else(unreadable_terms)?;
    // A top-up or a refund may come at any time, and the judge of an overdraft rules those out.
    let deposits = states.iter().map(State::deposited);
    let deposit = match it.intended() {
        Some(Defect::Overdrawn) => deposits.min(),
        _ => deposits.max(),
    };

    let served: BTreeSet<_> = (record.exchanges.iter().filter(|it| it.delivered()))
        .filter_map(|it| it.payment.as_ref())
        .collect();
    let accepted = (record.payments.iter())
        .take_while(|earlier| earlier.id != it.payment.id)
        .filter(|earlier| served.contains(&earlier.id))
        .filter_map(|earlier| Some(Voucher::of(earlier, network)?.commitment.amount))
        .fold(opening.withdrawn, i128::max);
    let total = terms.total.unwrap_or(0).max(accepted);

    let mut found = BTreeSet::from_iter(echo_defect(it, &issued)?);
    if amount <= total {
        found.insert(Defect::Stale);
    } else if amount < total.saturating_add(terms.price) {
        found.insert(Defect::Underpaid);
    }
    found.extend((Some(amount) > deposit).then_some(Defect::Overdrawn));
    exactly(it.intended(), &found).map_err(|mismatch| match mismatch {
        _ if it.intended() == Some(Defect::Underpaid) && terms.price == 1 => {
            doubt("cannot be underpaid at a price of 1 base unit")
        }
        // Without the seller's own total, a lost answer may hide a voucher that it took.
        Mismatch::Contradiction(words) if terms.total != Some(total) => Mismatch::Doubt(words),
        mismatch => mismatch,
    })
}
