//! A transaction in a block, and what it did to a payment.

use counterfoil_record::Settlement;
use counterfoil_wire::solana::{Address, Transaction};
use serde::Deserialize;

use super::Paid;
use crate::rail::Transfer;
use crate::rail::search::Effect;

/// A transaction has fewer accounts than this, and each owner costs an address derivation.
const MAX_OWNERS: usize = 64;

pub(in crate::rail) struct Confirmed {
    transaction: Transaction,
    outcome: Outcome,
}

#[derive(Deserialize)]
struct Outcome {
    succeeded: bool,
    /// Whose token accounts it names.
    owners: Vec<Address>,
}

impl Confirmed {
    pub(in crate::rail) fn read(stored: &Settlement) -> Option<Self> {
        let transaction = Transaction::decode(&stored.envelope_xdr).ok()?;
        let outcome: Outcome = serde_json::from_str(&stored.result_xdr).ok()?;
        (transaction.id().to_string() == stored.tx_hash && outcome.owners.len() <= MAX_OWNERS)
            .then_some(Self {
                transaction,
                outcome,
            })
    }

    pub(in crate::rail) fn sender(&self) -> String {
        self.transaction.fee_payer().to_string()
    }

    pub(in crate::rail) fn transfers(&self) -> Vec<Transfer> {
        let made = self
            .transaction
            .transfers()
            .into_iter()
            .filter(|_| self.outcome.succeeded);
        made.map(|it| super::transfer(&it, &self.outcome.owners))
            .collect()
    }

    /// A message runs once, whether or not it succeeds.
    pub(in crate::rail) fn effect_on(&self, paid: &Paid) -> Option<Effect> {
        let effect = if self.outcome.succeeded {
            Effect::Spent
        } else {
            Effect::Ended
        };
        (self.transaction.message() == paid.transaction.message()).then_some(effect)
    }

    /// Whether the payer signed this in place of the payment that is listed under the same memo.
    pub(in crate::rail) fn stands_in_for(&self, paid: &Paid) -> bool {
        let mut payers = paid.transaction.signers().iter().skip(1);
        self.outcome.succeeded
            && paid
                .memo()
                .is_some_and(|memo| self.transaction.memos().contains(&memo))
            && payers.any(|it| self.transaction.signers().contains(it))
    }
}
