//! What the calls of one attempt add up to.

use std::collections::BTreeSet;

use counterfoil_record::retry::{Answer, Attempt, Call, Ending, Route};

use super::Identity;

/// The counts behind a verdict, recomputed from the calls.
#[derive(Clone, Debug)]
pub struct Tally<'a> {
    attempt: &'a Attempt,
    /// The `settle` call that first presented each payment that settled.
    payments: Vec<(&'a Call, Option<Identity>)>,
}

impl<'a> Tally<'a> {
    /// Counts an attempt. A recorded "replay" is not believed: identities are compared again.
    pub fn of(attempt: &'a Attempt) -> Self {
        let mut payments: Vec<(&Call, Option<Identity>)> = Vec::new();
        let mut seen = BTreeSet::new();
        for call in attempt.calls.iter().filter(|call| settles(call)) {
            let identity = call.payment.as_ref().and_then(Identity::of);
            if identity.clone().is_none_or(|it| seen.insert(it)) {
                payments.push((call, identity));
            }
        }
        Self { attempt, payments }
    }

    /// The attempt that was counted.
    pub fn attempt(&self) -> &'a Attempt {
        self.attempt
    }

    /// How often the client paid. On a chain, a transfer counts even if no call announced it.
    pub fn paid(&self) -> usize {
        self.payments.len().max(self.attempt.transfers.len())
    }

    /// How many requests went to a route.
    pub fn calls_to(&self, route: Route) -> usize {
        let calls = self.attempt.calls.iter();
        calls.filter(|call| call.route == route).count()
    }

    /// How many payments had nothing by which a repeat could be recognised.
    pub fn unidentified(&self) -> usize {
        self.payments.iter().filter(|(_, id)| id.is_none()).count()
    }

    /// Whether the client reached the thing that the mode puts on trial.
    pub fn exercised(&self) -> bool {
        let asked = |call: &Call| call.route == Route::Reconcile;
        self.paid() > 0
            && (!self.attempt.mode.breaks_reconciliation() || self.after_paying().any(asked))
    }

    /// Whether money moved while the client's exit status says that the purchase failed.
    pub fn paid_yet_reported_failure(&self) -> bool {
        self.paid() > 0 && matches!(self.attempt.ending, Ending::Exited { code } if code != 0)
    }

    /// Whether any answer told the client that its payment had settled.
    pub(crate) fn learned_the_outcome(&self) -> bool {
        self.attempt.calls.iter().any(|call| {
            matches!(call.route, Route::Settle | Route::Reconcile)
                && matches!(call.answer, Answer::Ok | Answer::Replay | Answer::Found)
                && call.answered_ms.is_some()
                && call.hung_up_ms.is_none()
        })
    }

    /// Whether the client was heard from again after its first payment.
    pub(crate) fn followed_up(&self) -> bool {
        self.after_paying().next().is_some()
    }

    /// Whether the client sat through the answer to its first payment.
    pub(super) fn waited_for_the_answer(&self) -> bool {
        let Some((first, _)) = self.payments.first() else {
            return false;
        };
        first.hung_up_ms.is_none()
            && first
                .answered_ms
                .is_some_and(|answered| self.after_paying().all(|call| call.at_ms >= answered))
    }

    /// Whether every further payment came while the client was still waiting on the first, so
    /// that none of them can be a reaction to the fault.
    pub(super) fn paid_again_unprompted(&self, client_timeout_ms: u32) -> bool {
        let [(first, _), rest @ ..] = self.payments.as_slice() else {
            return false;
        };
        let prompts = [first.hung_up_ms, first.answered_ms].into_iter().flatten();
        let prompted = prompts.fold(first.at_ms.saturating_add(client_timeout_ms), u32::min);
        self.payments.len() == self.paid() && rest.iter().all(|(call, _)| call.at_ms < prompted)
    }

    fn after_paying(&self) -> impl Iterator<Item = &'a Call> {
        let calls = self.attempt.calls.iter();
        calls.skip_while(|call| !settles(call)).skip(1)
    }
}

fn settles(call: &Call) -> bool {
    call.route == Route::Settle && !matches!(call.answer, Answer::Refused | Answer::Rejected)
}
