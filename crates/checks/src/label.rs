//! Whether a payment is what its probe's label says.
//!
//! A negative check claims that a payment was wrong in exactly one way. The label is the signer's
//! word for that, so the payment is decoded and compared with the terms that it answered.

use std::collections::BTreeSet;

use counterfoil_record::{Exchange, Payment, Suite};

use counterfoil_wire::x402::Requirements;

use crate::evidence::Evidence;
use crate::rail::stellar::envelope_text;
use crate::rail::{Authorization, Defect, Fate, Moment, Rail, Signed, Terms, defects};
use crate::{channel, charge, facilitator, x402};

/// Why a payment cannot stand for its label. Each holds words to follow "the payment".
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Mismatch {
    /// No honest run could have made it.
    Contradiction(String),
    /// An honest run could have, but it proves nothing.
    Doubt(String),
}

/// The one thing that is wrong with the payment of a probe. `None` means that it is sound.
pub fn intended_defect(suite: Suite, label: &str) -> Option<Defect> {
    let table = match suite {
        Suite::X402 => x402::DEFECTS,
        Suite::Facilitator => return facilitator::intended_defect(label),
        Suite::MppCharge => charge::DEFECTS,
        Suite::MppChannel => channel::DEFECTS,
        Suite::Retry => &[],
    };
    table.iter().find(|it| it.0 == label).map(|it| it.1)
}

/// Compares a payment with its label. [`Evidence::matches_label`] remembers the answer.
pub(crate) fn compare(evidence: &Evidence<'_>, payment: &Payment) -> Result<(), Mismatch> {
    let probe = Labelled { evidence, payment };
    match evidence.record.run.suite {
        Suite::X402 => x402::matches_label(probe),
        Suite::Facilitator => facilitator::matches_label(probe),
        Suite::MppCharge => charge::matches_label(probe),
        Suite::MppChannel => channel::matches_label(probe),
        // The client under test makes these payments, and no label describes them.
        Suite::Retry => Ok(()),
    }
}

/// A payment, and the record around it.
#[derive(Clone, Copy)]
pub(crate) struct Labelled<'r> {
    pub(crate) evidence: &'r Evidence<'r>,
    pub(crate) payment: &'r Payment,
}

impl<'r> Labelled<'r> {
    pub(crate) fn label(self) -> &'r str {
        &self.payment.probe
    }

    pub(crate) fn intended(self) -> Option<Defect> {
        intended_defect(self.evidence.record.run.suite, self.label())
    }

    /// The exchange that the payment's nonce is bound to.
    pub(crate) fn challenge(self) -> Result<&'r Exchange, Mismatch> {
        let exchange = self.evidence.record.exchange(&self.payment.challenge);
        exchange.ok_or_else(unreadable_terms)
    }

    /// The requests by which the payment's own check sent it. A run can end before it sends one,
    /// but then the payment cannot have settled.
    pub(crate) fn sendings(self) -> Result<Vec<&'r Exchange>, Mismatch> {
        let Payment { id, check, .. } = self.payment;
        let all = self.evidence.record.exchanges.iter();
        let own: Vec<_> = all
            .filter(|it| it.check == *check && it.payment.as_ref() == Some(id))
            .collect();
        match (own.is_empty(), self.evidence.fate(self.payment)) {
            (true, Fate::Spent(_)) => Err(doubt("settled, but no request carries it")),
            _ => Ok(own),
        }
    }

    /// What every suite's terms share: the run's payer, and the moment of signing. A transaction
    /// that settled was signed no later than that, whatever the record says.
    pub(crate) fn terms(self) -> Result<Terms, Mismatch> {
        let signed = self.payment.signed_ledger;
        let height = match self.evidence.fate(self.payment) {
            Fate::Spent(settlement) => signed.min(settlement.ledger),
            Fate::Dead | Fate::Open => signed,
        };
        let payer = self.evidence.record.run.accounts.first();
        Ok(Terms {
            now: Moment {
                height: Some(height.into()),
                time: Some(self.challenge()?.sent_at.timestamp()),
            },
            sponsored: true,
            funded: payer.map(|it| it.address.clone()),
            ..Terms::default()
        })
    }

    /// The end of a window of so many ledgers, which opens when the payment is signed. Only Stellar's scheme has one.
    pub(crate) fn deadline(self, window: u32) -> Moment {
        // A service must allow for an RPC that is a little ahead of its own.
        const LEEWAY: u64 = 2;
        let signed = self.payment.signed_ledger;
        let opens = match (self.intended(), self.evidence.fate(self.payment)) {
            // One that was held up on its way may have fitted the window when it arrived.
            (Some(Defect::OutlivesWindow), Fate::Spent(settlement)) => {
                signed.max(settlement.ledger)
            }
            _ => signed,
        };
        Moment {
            height: (self.evidence.search.is_none())
                .then(|| u64::from(opens) + u64::from(window) + LEEWAY),
            time: None,
        }
    }

    /// Where the payment departs from the parts of an x402 option that are its rail's own.
    pub(crate) fn misfits(self, option: &Requirements) -> Vec<Defect> {
        let known = self.evidence.rail().zip(envelope_text(self.payment));
        known
            .map(|(rail, text)| rail.misfits(text, option))
            .unwrap_or_default()
    }

    /// What the payment authorizes.
    pub(crate) fn authorization(self) -> Result<Authorization, Mismatch> {
        match self.evidence.signed(self.payment) {
            Some(Signed::AsRecorded(authorization)) => Ok(authorization),
            // Anyone can find one flipped bit by trial.
            Some(Signed::OnChain(real))
                if self.intended() == Some(Defect::BadSignature) && real.signature_holds() =>
            {
                Err(doubt(
                    "is on the chain with a signature that holds, so it was repaired or never corrupted",
                ))
            }
            Some(Signed::OnChain(real)) => Ok(real),
            Some(Signed::Misstated) => Err(contradiction(
                "is not the one that the chain shows under its nonce",
            )),
            None => Err(contradiction("cannot be read as a payment on this network")),
        }
    }

    /// Requires a transfer to be wrong in its label's way alone. `in_message` is what is wrong with
    /// the request around it.
    pub(crate) fn meets(
        self,
        terms: &Terms,
        in_message: impl IntoIterator<Item = Defect>,
    ) -> Result<(), Mismatch> {
        let authorization = self.authorization()?;
        let mut found = defects(&authorization, terms);
        found.extend(in_message);
        let intended = self.intended();
        // Where the clock is all that a payment expires by, one that is meant to have expired has run out of time.
        if intended == Some(Defect::Expired)
            && found.contains(&Defect::TimedOut)
            && self.evidence.rail().is_some_and(Rail::expires_by_time)
        {
            found.insert(Defect::Expired);
        }
        if let Some(cause) = self.thwarted(terms) {
            return exactly(intended, &found).map_err(|_| doubt(cause));
        }
        exactly(intended, &found)?;
        // A larger excess may be refused for the payer's balance.
        let paid = authorization.transfer.map(|it| it.amount);
        match intended == Some(Defect::Overpaid) && paid != terms.amount.checked_add(1) {
            true => Err(contradiction("is more than 1 base unit above the price")),
            false => Ok(()),
        }
    }

    /// How a service's own terms can take a probe's defect away, or give it another.
    fn thwarted(self, terms: &Terms) -> Option<&'static str> {
        let run = &self.evidence.record.run;
        let is_ours = |address: &String| run.accounts.iter().any(|it| it.address == *address);
        let sets_terms = run.suite == Suite::Facilitator;
        match self.intended() {
            Some(Defect::Underpaid) if terms.amount == 1 => {
                Some("cannot be underpaid at a price of 1 base unit")
            }
            Some(Defect::WrongRecipient) if !sets_terms && is_ours(&terms.pay_to) => {
                Some("answers terms that pay one of the run's own accounts")
            }
            _ if terms.sponsors.iter().any(is_ours) => {
                Some("is made from one of the service's own accounts; use another key")
            }
            _ => None,
        }
    }
}

/// Requires that what was found is the intended defect, with nothing but what that implies.
pub(crate) fn exactly(intended: Option<Defect>, found: &BTreeSet<Defect>) -> Result<(), Mismatch> {
    let is_meant =
        |it: &Defect| intended.is_some_and(|one| one == *it || one.implies().contains(it));
    let lacking = intended.filter(|it| !found.contains(it));
    let lacking = lacking.map(|it| (it, format!("is filed as one that {it}, which is not so")));
    let others = found.iter().filter(|it| !is_meant(it));
    let others = others.map(|it| (*it, format!("{it}, which its probe does not ask for")));
    let worst = (lacking.into_iter().chain(others)).min_by_key(|it| it.0.is_a_matter_of_timing());
    match worst {
        None => Ok(()),
        Some((defect, words)) if defect.is_a_matter_of_timing() => Err(Mismatch::Doubt(words)),
        Some((_, words)) => Err(Mismatch::Contradiction(words)),
    }
}

pub(crate) fn unreadable_terms() -> Mismatch {
    doubt("answers terms that cannot be read")
}

pub(crate) fn doubt(words: &str) -> Mismatch {
    Mismatch::Doubt(words.to_owned())
}

pub(crate) fn contradiction(words: &str) -> Mismatch {
    Mismatch::Contradiction(words.to_owned())
}
