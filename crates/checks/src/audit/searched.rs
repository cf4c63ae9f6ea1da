//! The part of the audit that is for the rails with no seal.

use counterfoil_record::{Payment, Subject};

use super::{Audit, name, not_derived};
use crate::binding::Nonces;
use crate::evidence::Evidence;
use crate::rail::Paid;
use crate::rail::search::{Effect, stored};
use crate::verdict::quote;
use crate::x402::options_of;

impl Audit {
    pub(super) fn binding(
        &mut self,
        evidence: &Evidence<'_>,
        payment: &Payment,
        paid: &Paid,
        nonces: &mut Nonces<'_>,
    ) {
        // A client under test signs the payments, with nonces of its own.
        if evidence.record.run.suite.subject() == Subject::Client {
            return;
        }
        if let Some((Effect::Misstated, settlement)) = evidence.effect_on(payment) {
            self.contradicts(format!(
                "{} shows that payment {} was signed otherwise",
                name(settlement),
                quote(&payment.id)
            ));
        }
        let binding = nonces.binding(
            &payment.check,
            &payment.probe,
            payment.attempt,
            &payment.challenge,
        );
        if binding.is_some_and(|it| paid.is_bound_by(&it)) {
            return;
        }
        let challenge = evidence
            .record
            .exchange(&payment.challenge)
            .and_then(|it| it.response.as_ref());
        let offered = challenge
            .map(|it| options_of(&it.headers))
            .unwrap_or_default();
        let rail = evidence.rail();
        match offered.iter().any(|it| {
            rail.is_some_and(|rail| it.network == rail.caip2() && rail.leaves_unbound(it))
        }) {
            true => self.unbound = true,
            false => self.contradicts(not_derived(payment)),
        }
    }

    /// Checks each settlement against its own contents.
    pub(super) fn found(&mut self, evidence: &Evidence<'_>) {
        let range = evidence.record.run.ledgers.as_ref();
        for settlement in &evidence.record.settlements {
            let found = evidence
                .found
                .iter()
                .find(|it| std::ptr::eq(it.settled.stored, settlement));
            let problem = match found {
                None => "is not the transaction that it names",
                Some(_)
                    if range.is_none_or(|it| {
                        settlement.ledger <= it.first || settlement.ledger > it.last
                    }) =>
                {
                    "lies outside the range"
                }
                Some(found) if found.effects.is_empty() => "uses none of the run's payments",
                Some(found)
                    if !found
                        .settled
                        .moved()
                        .iter()
                        .flatten()
                        .map(stored)
                        .eq(settlement.transfers.iter().cloned()) =>
                {
                    "lists other transfers than it made"
                }
                Some(_) => continue,
            };
            self.contradicts(format!("{} {problem}", name(settlement)));
        }
    }
}
