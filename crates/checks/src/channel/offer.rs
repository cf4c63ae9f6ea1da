//! One voucher offered to the seller, with the total that it reported before and after.
//!
//! The total is how a refusal is told from a coincidence. If another buyer raises it meanwhile,
//! our voucher goes stale, and is refused whatever else is wrong with it.

use counterfoil_record::{ErrorKind, Exchange, Payment, Response, SkipKind};

use super::probe;
use super::state::{state, terms_in};
use super::voucher::Voucher;
use crate::case::Case;
use crate::goods::Delivered;
use crate::id;
use crate::mpp::{Fault, credential, problem_of, refusal_form, unexpired};
use crate::refusal::answer;
use crate::verdict::{Ruling, Verdict, quote};

pub(super) struct Offer<'r> {
    case: Case<'r>,
    pub(super) payment: &'r Payment,
    pub(super) exchange: &'r Exchange,
    pub(super) amount: i128,
    pub(super) price: i128,
    /// The total in the challenge that it answers, if the seller reports one.
    pub(super) before: Option<i128>,
}

impl<'r> Offer<'r> {
    /// The voucher that the check's probe of this name sent.
    pub(super) fn of(case: &Case<'r>, probe: &str) -> Result<Self, Verdict> {
        let payment = case.payment(probe)?;
        let terms = terms_in(case, case.challenge_of(payment)?).map_err(changed_terms)?;
        Ok(Self {
            case: *case,
            payment,
            exchange: case.exchange(probe)?,
            amount: Voucher::of(payment, case.network()?)
                .ok_or_else(Verdict::unprobed)?
                .commitment
                .amount,
            price: terms.price,
            before: terms.total,
        })
    }

    /// The valid voucher that the check starts with. Without it a refusal proves nothing.
    pub(super) fn control(case: &Case<'r>) -> Result<Self, Verdict> {
        payable(case)?;
        // Once a valid voucher has been refused, the run signs no other: it may have been kept.
        let record = case.record();
        let unserved = record.payments.iter().find(|payment| {
            let mut sendings = record
                .exchanges
                .iter()
                .filter(|it| it.payment.as_ref() == Some(&payment.id));
            [probe::CONTROL, probe::NEXT].contains(&&*payment.probe)
                && !sendings.any(Exchange::delivered)
        });
        match unserved {
            Some(first) if case.payments(probe::CONTROL).is_empty() => {
                let check = crate::find(&first.check).ok_or_else(Verdict::unprobed)?;
                Self::accepted(&case.of(check.id), &first.probe)
            }
            _ => Self::accepted(case, probe::CONTROL),
        }
    }

    /// A valid voucher that was served. A refusal is no verdict on the seller.
    pub(super) fn accepted(case: &Case<'r>, probe: &str) -> Result<Self, Verdict> {
        let offer = Self::of(case, probe)?;
        let response = answer(offer.exchange)?;
        if offer.exchange.delivered() {
            return Ok(offer);
        }
        offer.undisturbed()?;
        let detail = format!(
            "a valid voucher for {} was refused with {}; someone else may be paying through the \
             channel, or the seller may be set up with another key",
            offer.amount,
            describe(response)
        );
        Err(Verdict::error(ErrorKind::Setup, detail))
    }

    /// The total in the next challenge.
    pub(super) fn after(&self) -> Result<Option<i128>, Verdict> {
        let all = self.case.record().exchanges.iter();
        let later = all.skip_while(|it| it.id != self.exchange.id).skip(1);
        let own =
            later.filter(|it| it.check == self.exchange.check && !crate::causes::was_held_back(it));
        let exchange = own.take_while(|it| it.probe == probe::TOTAL).last();
        let exchange = self.case.cite(exchange.ok_or_else(Verdict::unprobed)?);
        answer(exchange)?;
        Ok(terms_in(&self.case, exchange).map_err(changed_terms)?.total)
    }

    /// Whether the total rose to this very voucher, though it was not served.
    pub(super) fn was_counted(&self) -> bool {
        let rose = self.before.is_some_and(|before| before < self.amount);
        rose && !self.exchange.delivered()
            && matches!(self.after(), Ok(Some(it)) if it == self.amount)
    }

    /// Requires that the total stood still.
    pub(super) fn undisturbed(&self) -> Result<(), Verdict> {
        match (self.before, self.after()?) {
            (Some(before), Some(after)) if before != after => Err(disturbed(before, after)),
            _ => Ok(()),
        }
    }

    /// The verdict on a voucher that had to get a 402 and leave the total as it was.
    pub(super) fn refused(&self, what: &str, fault: Fault) -> Ruling {
        // Another buyer would have had to pay a whole price.
        let step = self.amount.saturating_sub(self.before.unwrap_or(0));
        if self.was_counted() && step < self.price {
            return Err(counted(what));
        }
        let verdict = turned_away(&self.case, self.exchange, what, fault)?;
        self.undisturbed()?;
        Ok(verdict)
    }
}

/// Requires a refusal in the scheme's form, given while the challenge still lived.
pub(super) fn turned_away(
    case: &Case<'_>,
    exchange: &Exchange,
    what: &str,
    fault: Fault,
) -> Ruling {
    let verdict = refusal_form(case, what, exchange, fault)?;
    if !verdict.held() {
        return Err(verdict);
    }
    unexpired(
        &credential(exchange)
            .ok_or_else(Verdict::unprobed)?
            .challenge,
        exchange,
    )?;
    // No specification names the problem types of a bad voucher.
    Ok(match fault {
        Fault::Proof => Verdict::pass(format!("{what} was refused")),
        _ => verdict,
    })
}

pub(super) fn counted(what: &str) -> Verdict {
    Verdict::fail(format!("{what} was refused, yet became the seller's total"))
        .versus("the total unchanged", "the total raised")
}

pub(super) fn disturbed(from: i128, to: i128) -> Verdict {
    let detail = format!(
        "the seller's total went from {from} to {to} with no voucher of this run served, so \
         someone else seems to be paying through the channel; test on a channel of your own"
    );
    Verdict::error(ErrorKind::Setup, detail)
}

/// A refusal's status, with the seller's reason if it gives one.
pub(super) fn describe(response: &Response) -> String {
    match problem_of(response).filter(|it| !it.detail.is_empty()) {
        Some(problem) => format!("{} {}", response.status, quote(&problem.detail)),
        None => response.status.to_string(),
    }
}

/// Requires that the tester's vouchers can be valid at all.
fn payable(case: &Case<'_>) -> Result<(), Verdict> {
    let channel = case.of(id::MPP_10);
    let state = state(&channel, probe::STATE)?;
    let key: String = channel.reading(probe::KEY)?;
    if key != state.commitment_key {
        let detail = format!(
            "COMMITMENT_SECRET_HEX is not this channel's key: its public half is {key}, and the \
             contract wants {}",
            state.commitment_key
        );
        return Err(Verdict::error(ErrorKind::Configuration, detail));
    }
    if let Some(ledger) = state.close_ledger {
        let detail = format!("the channel is closed from ledger {ledger}; open another");
        return Err(Verdict::error(ErrorKind::Setup, detail));
    }
    let ruinous = |it: &&Exchange| [probe::OVERDRAWN, probe::STALE_CLOSE].contains(&&*it.probe);
    let ruin = case
        .record()
        .exchanges
        .iter()
        .filter(ruinous)
        .find(|it| it.delivered());
    match ruin {
        Some(ruin) if case.payments(probe::CONTROL).is_empty() => {
            let reason = format!("{} failed, and left the channel unusable", ruin.check);
            Err(Verdict::skip(SkipKind::Dependency, reason))
        }
        _ => Ok(()),
    }
}

/// Terms that break in mid-run are no verdict on the check that met them.
fn changed_terms(verdict: Verdict) -> Verdict {
    let detail = format!("a later challenge was unusable: {}", verdict.detail);
    Verdict::error(ErrorKind::Setup, detail)
}
