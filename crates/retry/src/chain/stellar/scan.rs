//! Reading the run's ledgers: what the chain says was paid, whatever the facilitator believes.

use std::collections::BTreeSet;

use counterfoil_checks::retry::check_of;
use counterfoil_checks::{Concern, Watchlist, settlement};
use counterfoil_harness::stellar::cover;
use counterfoil_ledger::{Applied, Ledger};
use counterfoil_record::retry::{Attempt, ChainTransfer, Retry};
use counterfoil_record::{Account, Instrument, Payment, Record, Settlement};
use counterfoil_wire::authorization::inner_transaction;
use counterfoil_wire::stellar::encode_xdr;
use futures::TryStreamExt;
use stellar_xdr::TransactionEnvelope;

use super::{NETWORK, SettledPayment, Stellar};
use crate::Error;

/// An attempt, and the label under which the record lists its payments.
type Purchase<'a> = (String, &'a mut Attempt);

impl Stellar {
    /// Adds the range, payments and settlements to the record and the transfers to the attempts,
    /// or on failure changes neither.
    ///
    /// Only payments that settled are listed. One that did not may still be good for money.
    pub(in crate::chain) async fn count(
        &self,
        retry: &mut Retry,
        record: &mut Record,
    ) -> Result<(), Error> {
        record.run.network = NETWORK.caip2().to_owned();
        record.run.sandbox = self.sandbox.is_some();
        let (mut counted, mut filled) = (retry.clone(), record.clone());
        let client = counted.attempts.iter_mut().enumerate();
        let client = client.map(|(index, it)| (format!("attempts[{index}]"), it));
        let control = counted.control.iter_mut().enumerate();
        let control = control.map(|(index, it)| (format!("control[{index}]"), it));
        let mut purchases: Vec<Purchase> = client.chain(control).collect();
        self.scan(&mut purchases, &mut filled).await?;
        (*retry, *record) = (counted, filled);
        Ok(())
    }

    async fn scan(&self, purchases: &mut [Purchase<'_>], record: &mut Record) -> Result<(), Error> {
        let settled = self.settled().clone();
        record.run.accounts = accounts(purchases, &settled);
        for payment in &settled {
            if let Some(purchase) = paid_by(purchases, &payment.payer) {
                list(record, purchase, &payment.presented, payment.signed_ledger);
            }
        }
        let range = self.first.sequence..=self.rpc.latest_ledger().await?.sequence;
        let mut ledgers = self.rpc.ledgers(range, NETWORK);
        let mut watchlist = None;
        while let Some(ledger) = ledgers.try_next().await? {
            cover(record, &ledger);
            let watchlist = watchlist.get_or_insert_with(|| Watchlist::new(record));
            for applied in &ledger.transactions {
                let concern = watchlist.concern(ledger.sequence, applied);
                if concern != Concern::Unrelated {
                    enter(record, purchases, &settled, &ledger, applied, concern)?;
                }
            }
        }
        Ok(())
    }
}

/// Enters one transaction in the record, and its transfers in the purchase that it belongs to.
fn enter(
    record: &mut Record,
    purchases: &mut [Purchase],
    settled: &[SettledPayment],
    ledger: &Ledger,
    applied: &Applied,
    concern: Concern,
) -> Result<(), Error> {
    let settlement = settlement(applied, ledger.sequence, ledger.hash)
        .ok_or_else(|| Error::Chain("the RPC gave a transaction without its events".to_owned()))?;
    let payer = match settled.iter().find(|it| it.hash == applied.hash) {
        Some(payment) => payment.payer.clone(),
        None => payer(&settlement, applied),
    };
    let purchase = paid_by(purchases, &payer);
    if concern == Concern::Unexplained {
        // The client paid around the facilitator, or else its own key is in use elsewhere.
        let Some(purchase) = &purchase else {
            return Ok(());
        };
        list(record, purchase, &applied.envelope, ledger.sequence);
    }
    if let Some((_, attempt)) = purchase {
        let hash = &settlement.tx_hash;
        if applied.succeeded() && settlement.transfers.is_empty() {
            let problem =
                format!("the client paid in {hash}, which has no transfer event to count");
            attempt.harness_error = Some(problem);
        }
        let transfers = settlement.transfers.iter().map(|it| ChainTransfer {
            tx_hash: hash.clone(),
            from: it.from.clone(),
            to: it.to.clone(),
            amount: it.amount.clone(),
        });
        attempt.transfers.extend(transfers);
    }
    record.settlements.push(settlement);
    Ok(())
}

/// Who paid in a transaction that the facilitator did not submit.
fn payer(settlement: &Settlement, applied: &Applied) -> String {
    let source = inner_transaction(&applied.envelope).map(|it| it.source_account.clone());
    match settlement.transfers.first() {
        Some(transfer) => transfer.from.clone(),
        None => source.map_or_else(String::new, |it| it.account_id().to_string()),
    }
}

fn paid_by<'a, 'b>(purchases: &'a mut [Purchase<'b>], payer: &str) -> Option<&'a mut Purchase<'b>> {
    let mut purchases = purchases.iter_mut();
    purchases.find(|(_, attempt)| attempt.payer.as_deref() == Some(payer))
}

fn accounts(purchases: &[Purchase], settled: &[SettledPayment]) -> Vec<Account> {
    let given = purchases.iter().filter_map(|(_, it)| it.payer.clone());
    let used = settled.iter().map(|payment| payment.from.to_string());
    let mut seen = BTreeSet::new();
    let addresses = given.chain(used).filter(|it| seen.insert(it.clone()));
    let account = |address| Account {
        address,
        role: "payer".to_owned(),
        setup: Vec::new(),
    };
    addresses.map(account).collect()
}

fn list(record: &mut Record, purchase: &Purchase, envelope: &TransactionEnvelope, ledger: u32) {
    let (probe, attempt) = purchase;
    let check = check_of(attempt.mode).id;
    let earlier = record.payments.iter().filter(|it| it.check == check);
    record.payments.push(Payment {
        id: format!("p{}", record.payments.len() + 1),
        check: check.to_string(),
        probe: probe.clone(),
        attempt: earlier.count() as u32 + 1,
        challenge: String::new(),
        signed_ledger: ledger,
        instrument: Instrument::Transaction {
            envelope_xdr: encode_xdr(envelope),
        },
    });
}
