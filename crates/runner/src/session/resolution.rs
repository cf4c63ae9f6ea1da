//! Waiting until payments are spent or can no longer be.

use std::time::Duration;

use counterfoil_checks::{Fate, WHOLE_RUN, address_entries, envelope_of, fate, open_payments};
use counterfoil_record::{Payment, Record};
use counterfoil_wire::authorization::{
    Transfer, inner_transaction, invoke_transaction, sign_entry,
};
use counterfoil_wire::stellar::{Keypair, parse_address};
use stellar_xdr::{BumpSequenceOp, Operation, OperationBody, ScAddress, SequenceNumber};

use super::{Session, Signed};
use crate::halt::{Halt, Step};

/// On an instant sandbox, the real time a seller gets to settle in the background
/// before the ledger is advanced past a payment: after refusing it, and otherwise.
const GRACE_IF_REFUSED: Duration = Duration::from_millis(200);
const GRACE: Duration = Duration::from_secs(3);

impl Session<'_> {
    /// Whether a payment has been spent, as of the latest ledger.
    pub(crate) async fn is_spent(&self, payment: &Signed) -> Step<bool> {
        self.follow().await?;
        Ok(self.with_record(|record| {
            matches!(
                fate(record, &record.payments[payment.index]),
                Fate::Spent(_)
            )
        }))
    }

    /// Waits until a payment is spent, which gives true, or dead. Like
    /// [`Self::wait_for_ledger`], it needs the run's other payments at rest.
    pub(crate) async fn resolve(&self, payment: &Signed) -> Step<bool> {
        self.wait_out(|it| it.id == payment.id).await?;
        self.is_spent(payment).await
    }

    /// Gives a served payment two ledgers to land, without advancing a sandbox.
    /// A seller that settles in the background then has it behind it before the next probe.
    pub(crate) async fn let_land(&self, payment: &Signed) -> Step<bool> {
        let (start, wait) = (
            tokio::time::Instant::now(),
            (self.ledger_time() * 2).max(GRACE / 3),
        );
        while !self.is_spent(payment).await? {
            if start.elapsed() > wait {
                return Ok(false);
            }
            self.pause().await;
        }
        Ok(true)
    }

    /// Ends the range: every payment is spent, expired or retired within it.
    pub(crate) async fn settle_accounts(&self) {
        if self.with_record(|record| record.run.ledgers.is_some()) {
            self.attempt(WHOLE_RUN, self.wait_out(|_| true).await);
            self.show_verdicts();
        }
    }

    /// When the target has had its time to settle these payments in the background.
    pub(super) fn grace_ends(&self, open: &[Payment]) -> tokio::time::Instant {
        let state = self.state();
        let all_refused = open
            .iter()
            .all(|it| was_refused(state.recorder.record(), it));
        state.last_answer + if all_refused { GRACE_IF_REFUSED } else { GRACE }
    }

    /// Those of the chosen payments that could still be spent.
    pub(super) fn open(&self, chosen: impl Fn(&Payment) -> bool) -> Vec<Payment> {
        self.with_record(|record| {
            (open_payments(record).into_iter().filter(|it| chosen(it)))
                .cloned()
                .collect()
        })
    }

    async fn wait_out(&self, chosen: impl Fn(&Payment) -> bool) -> Step {
        if let Some(history) = self.history() {
            return self.outwait(history, chosen).await;
        }
        let mut retired = Vec::new();
        loop {
            let latest = self.follow().await?;
            let open = self.open(&chosen);
            let lifetime = self.state().lifetime;
            let end = |it: &Payment| expiry(it).min(it.signed_ledger + lifetime);
            let Some(deadline) = open.iter().map(end).max() else {
                return Ok(());
            };
            // One retirement lands in each ledger, so they begin in time to end with the others.
            let lasting: Vec<_> = open.iter().filter(|it| expiry(it) > deadline).collect();
            let early = lasting.first().filter(|it| {
                let waited = latest.saturating_sub(it.signed_ledger);
                !self.is_instant()
                    && latest + lasting.len() as u32 >= deadline
                    && waited * 2 >= lifetime
            });
            if let Some(payment) = early
                .copied()
                .or(open.first().filter(|_| latest >= deadline))
            {
                if retired.contains(&payment.id) {
                    return Err(Halt::harness(format!(
                        "payment {} could not be retired",
                        payment.id
                    )));
                }
                self.stage("retiring a long-lived payment");
                let outcome = self.retire(payment).await;
                // Retiring fails if the target has just spent the payment, which settles it too.
                self.follow().await?;
                if self.with_record(|record| fate(record, payment) == Fate::Open) {
                    outcome?;
                }
                retired.push(payment.id.clone());
            } else if self.is_instant() && tokio::time::Instant::now() < self.grace_ends(&open) {
                self.pause().await;
            } else {
                self.stage(&format!(
                    "waiting {} ledgers for unspent payments to expire",
                    deadline - latest
                ));
                self.wait_for_ledger(if self.is_instant() {
                    deadline
                } else {
                    latest + 1
                })
                .await?;
            }
        }
    }

    /// Uses up a payment's nonce on a transfer of nothing, or else its sequence number.
    async fn retire(&self, payment: &Payment) -> Step {
        let envelope = envelope_of(payment).ok_or(Halt::Answered)?;
        let (rpc, network) = (self.rpc()?, self.network());
        let entries: Vec<_> = address_entries(&envelope)
            .map(|(_, it)| it.clone())
            .collect();
        for entry in &entries {
            let key = self.key_of(&entry.address)?;
            let token = parse_address(network.xlm()).expect("the native asset has a valid address");
            let nothing = Transfer {
                token,
                from: key.sc_address(),
                to: key.sc_address(),
                amount: 0,
            };
            let expiry = entry
                .signature_expiration_ledger
                .max(self.latest_ledger().await? + 10);
            let auth = sign_entry(nothing.invocation(), &key, entry.nonce, expiry, network);
            let transaction = invoke_transaction(
                self.payer()?.muxed_account(),
                1,
                nothing.to_call(),
                vec![auth],
            );
            self.submit(self.payer()?, transaction).await?;
        }
        if let Some(transaction) = inner_transaction(&envelope).filter(|_| entries.is_empty()) {
            let key = self.key_of(&ScAddress::Account(
                transaction.source_account.clone().account_id(),
            ))?;
            let body = OperationBody::BumpSequence(BumpSequenceOp {
                bump_to: SequenceNumber(0),
            });
            rpc.submit_operations(
                &key,
                vec![Operation {
                    source_account: None,
                    body,
                }],
                network,
            )
            .await?;
        }
        Ok(())
    }

    /// The key of the payer, or of one of its helpers.
    pub(crate) fn key_of(&self, address: &ScAddress) -> Step<Keypair> {
        let state = self.state();
        let mut keys = self.config.keys.payer.iter().chain(&state.helpers);
        let key = keys.find(|key| key.sc_address() == *address).cloned();
        key.ok_or_else(|| Halt::harness("a payment names an account that is not the tester's"))
    }
}

/// The ledger that ends a payment. None does if it has no authorization entry.
fn expiry(payment: &Payment) -> u32 {
    let soonest = |envelope| {
        address_entries(&envelope)
            .map(|(_, it)| it.signature_expiration_ledger)
            .min()
    };
    envelope_of(payment).and_then(soonest).unwrap_or(u32::MAX)
}

fn was_refused(record: &Record, payment: &Payment) -> bool {
    let mut sendings = record
        .exchanges
        .iter()
        .filter(|it| it.payment.as_ref() == Some(&payment.id));
    sendings.all(|it| matches!(it.status(), Some(400..=499)))
}
