//! Signing a payment: under the cap, with the run's nonce, and on disk before it leaves.

use std::time::Duration;

use counterfoil_checks::{Watchlist, binding};
use counterfoil_record::Instrument;
use counterfoil_wire::authorization::{BASE_FEE, envelope, nonce_key, sign_entry, with_resources};
use counterfoil_wire::stellar::{Keypair, Network, encode_xdr};
use stellar_xdr::{
    LedgerKey, ScVal, SorobanAuthorizationEntry, SorobanAuthorizedInvocation, Transaction,
    TransactionEnvelope,
};

use super::{Answer, Probe, Session};
use crate::halt::{Halt, Step};
use crate::spend::in_cap_units;

/// How long a payment lives if the target's window allows. A refusal is final
/// only at expiry, so this is most of a run's duration.
const LIFETIME: Duration = Duration::from_secs(30);

/// The most ledgers that a payment lives, however fast they close.
const MAX_LIFETIME: u32 = 30;

/// Permission to sign one payment.
pub(crate) struct Draft {
    pub(super) probe: Probe,
    pub(super) attempt: u32,
    pub(super) challenge: String,
    network: Network,
    /// The nonce of its first authorization entry. Later ones count up from it.
    pub(crate) nonce: i64,
    /// The whole hash, of which that is the start.
    pub(crate) binding: [u8; 32],
    /// The latest ledger.
    pub(crate) ledger: u32,
}

/// A payment that is in the record, and so may be sent.
#[derive(Clone)]
pub(crate) struct Signed {
    pub(crate) id: String,
    pub(super) index: usize,
}

impl Draft {
    /// An authorization with this payment's nonce, valid for so many more ledgers.
    pub(crate) fn sign(
        &self,
        key: &Keypair,
        invocation: SorobanAuthorizedInvocation,
        lifetime: u32,
    ) -> SorobanAuthorizationEntry {
        sign_entry(
            invocation,
            key,
            self.nonce,
            self.ledger + lifetime,
            self.network,
        )
    }
}

impl Session<'_> {
    /// How many ledgers a payment should live, given the target's window. Never
    /// more than half of it: the target's RPC may be behind the tester's.
    pub(crate) fn lifetime(&self, window: u32) -> u32 {
        let short = LIFETIME
            .as_millis()
            .div_ceil(self.ledger_time().as_millis().max(1));
        let short = short.clamp(2, MAX_LIFETIME.into()) as u32;
        self.use_lifetime(self.config.lifetime.unwrap_or(short).min(half(window)))
    }

    /// The lifetime to fall back on for a target that is too slow for the first.
    pub(crate) fn longer_lifetime(&self, window: u32, first: u32) -> Option<u32> {
        let longer = half(window).min(MAX_LIFETIME);
        // Only Stellar counts a payment's life in ledgers of the payer's choosing.
        (longer > first && self.config.lifetime.is_none() && self.history().is_none())
            .then(|| self.use_lifetime(longer))
    }

    /// Whether one payment of this many base units is within the cap.
    pub(crate) fn affords(&self, amount: i128) -> bool {
        self.config
            .cap
            .allows_payment(in_cap_units(amount, self.state().decimals))
    }

    /// Counts a voucher against the cap: its price as one payment, and what it adds to earlier
    /// vouchers towards the total.
    pub(crate) fn charge_voucher(&self, price: i128, rise: i128) -> Step {
        let decimals = self.state().decimals;
        let (price, rise) = (in_cap_units(price, decimals), in_cap_units(rise, decimals));
        self.config.cap.charge_apart(price, rise)
    }

    /// Starts a payment that answers `challenge`, counting what it puts at risk against the cap.
    pub(crate) async fn draft(
        &self,
        probe: Probe,
        challenge: &Answer,
        at_risk: i128,
    ) -> Step<Draft> {
        let (ledger, held) = tokio::join!(self.newest_ledger(), self.hold());
        let (ledger, ()) = (ledger?, held?);
        let state = &mut *self.state();
        let attempt = state.attempts.entry(probe.check).or_default();
        *attempt += 1;
        let binding = binding(
            state.recorder.record(),
            &probe.check,
            probe.label,
            *attempt,
            &challenge.id,
        )
        .ok_or(Halt::Answered)?;
        self.config
            .cap
            .charge(in_cap_units(at_risk, state.decimals))?;
        Ok(Draft {
            probe,
            attempt: *attempt,
            challenge: challenge.id.clone(),
            network: self.network(),
            nonce: i64::from_be_bytes(binding.as_chunks().0[0]),
            binding,
            ledger,
        })
    }

    /// Attaches resources from a simulation, which also shows that the chain would take the payment.
    pub(crate) async fn priced(&self, transaction: Transaction) -> Step<Transaction> {
        let simulated = self.rpc()?.simulate(&envelope(transaction.clone())).await?;
        let simulated = simulated.map_err(|failure| {
            Halt::setup(format!(
                "the tester's own payment fails in simulation, so it was not sent: {failure}"
            ))
        })?;
        let data = simulated.transaction_data;
        self.state().resources.get_or_insert_with(|| data.clone());
        Ok(with_resources(transaction, data, BASE_FEE))
    }

    /// Attaches the resources of the run's first valid payment to one that the
    /// chain would not take, so that its only fault is the intended one.
    pub(crate) fn priced_alike(
        &self,
        transaction: Transaction,
        draft: &Draft,
    ) -> Step<Transaction> {
        let mut data = self.state().resources.clone().ok_or(Halt::Answered)?;
        for key in data.resources.footprint.read_write.iter_mut() {
            if let LedgerKey::ContractData(entry) = key
                && matches!(entry.key, ScVal::LedgerKeyNonce(_))
            {
                *key = nonce_key(&entry.contract, draft.nonce);
            }
        }
        Ok(with_resources(transaction, data, BASE_FEE))
    }

    /// Puts a transaction in the record as a payment.
    pub(crate) fn commit(&self, draft: Draft, envelope: &TransactionEnvelope) -> Signed {
        self.commit_instrument(
            draft,
            Instrument::Transaction {
                envelope_xdr: encode_xdr(envelope),
            },
        )
    }

    /// Puts a payment in the record.
    pub(crate) fn commit_instrument(&self, draft: Draft, instrument: Instrument) -> Signed {
        let state = &mut *self.state();
        let signed = state.recorder.payment(draft, instrument);
        state.unsaved_payment = true;
        if self.history().is_some() {
            return signed;
        }
        let watchlist = Watchlist::new(state.recorder.record());
        if !watchlist.continues(&state.watchlist) {
            let (range, settlements) = state.recorder.chain();
            range.clone_from(&state.empty_range);
            settlements.clear();
        }
        state.watchlist = watchlist;
        signed
    }

    /// Stores the record if it has new payments. Sending does this; call it
    /// yourself before submitting a payment to the chain.
    pub(crate) fn store_payments(&self) -> Step {
        if self.state().unsaved_payment {
            self.save().map_err(|error| {
                Halt::harness(format!(
                    "the record cannot be written, so the payment was not sent: {}",
                    error.kind()
                ))
            })?;
        }
        Ok(())
    }

    fn use_lifetime(&self, lifetime: u32) -> u32 {
        let longest = &mut self.state().lifetime;
        *longest = lifetime.max(*longest);
        lifetime
    }
}

/// Half a window, but enough to be answered before expiry where the window allows.
fn half(window: u32) -> u32 {
    (window / 2).max(window.clamp(1, 2))
}
