//! Comparing a record with the ledgers of its range, one ledger at a time.
//!
//! A live RPC and a seal both feed this, so they give the same answers.

use std::collections::HashMap;

use counterfoil_checks::{Concern, Watchlist};
use counterfoil_ledger::{Applied, Ledger};
use counterfoil_record::{LedgerRange, Record, Settlement};
use counterfoil_wire::stellar::encode_xdr;

/// More than any honest range has, and a bound on what a dishonest one can make us keep.
const MAX_KEPT: usize = 10_000;

pub(crate) struct Comparison<'r> {
    record: &'r Record,
    range: &'r LedgerRange,
    watchlist: &'r Watchlist,
    /// The position in `settlements` of each one that the chain has not shown yet.
    awaited: HashMap<&'r str, usize>,
    latest_position: usize,
    findings: Findings,
    /// A ledger with another hash than the record gives it.
    stranger: Option<u32>,
    reached_last: bool,
}

/// What the chain says about a record whose ledgers it holds.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) contradictions: Vec<String>,
    /// What it could neither confirm nor refute.
    pub(crate) doubts: Vec<String>,
    /// Transfers by the run's accounts that it does not account for, by ledger and hash.
    pub(crate) strays: Vec<(u32, String)>,
    /// Whether there were too many of those to keep.
    pub(crate) more_strays: bool,
}

impl<'r> Comparison<'r> {
    pub(crate) fn new(
        record: &'r Record,
        range: &'r LedgerRange,
        watchlist: &'r Watchlist,
    ) -> Self {
        let hashes = record
            .settlements
            .iter()
            .map(|settlement| settlement.tx_hash.as_str());
        Self {
            record,
            range,
            watchlist,
            awaited: hashes.zip(0..).collect(),
            latest_position: 0,
            findings: Findings::default(),
            stranger: None,
            reached_last: false,
        }
    }

    /// Takes the next of a chain of linked ledgers. Returns whether more are of any use.
    pub(crate) fn see(&mut self, ledger: &Ledger) -> bool {
        let LedgerRange { first, last, .. } = *self.range;
        if self.stranger.is_some() || !(first..=last).contains(&ledger.sequence) {
            return self.stranger.is_none();
        }
        let hash = hex::encode(ledger.hash);
        if (ledger.sequence == first && hash != self.range.first_hash)
            || (ledger.sequence == last && hash != self.range.last_hash)
        {
            self.stranger = Some(ledger.sequence);
            return false;
        }
        for applied in &ledger.transactions {
            match self.watchlist.concern(ledger.sequence, applied) {
                Concern::Unrelated => {}
                Concern::Settlement => self.compare(applied, ledger.sequence, &hash),
                Concern::Unexplained if self.findings.strays.len() < MAX_KEPT => {
                    self.findings
                        .strays
                        .push((ledger.sequence, hex::encode(applied.hash)));
                }
                Concern::Unexplained => self.findings.more_strays = true,
            }
        }
        if ledger.sequence == last {
            self.reached_last = true;
            let stated = self.range.last_closed_at;
            if u64::try_from(stated.timestamp()) != Ok(ledger.close_time) {
                self.contradict(format!("ledger {last} did not close at {stated}"));
            }
        }
        true
    }

    /// The findings, if the ledgers seen were the record's from `seen_from` to its last.
    /// Otherwise they say nothing about it, and the error tells why.
    pub(crate) fn finish(mut self, seen_from: u32) -> Result<Findings, String> {
        let LedgerRange { first, last, .. } = *self.range;
        if let Some(sequence) = self.stranger {
            return Err(format!(
                "has another ledger {sequence} than the record names, so it is of another chain, \
                 as after a reset"
            ));
        }
        if seen_from > first || !self.reached_last {
            return Err(format!("does not hold all of ledgers {first} to {last}"));
        }
        for Settlement { tx_hash, .. } in &self.record.settlements {
            if self.awaited.contains_key(tx_hash.as_str()) {
                self.contradict(format!(
                    "transaction {tx_hash:.64} is not in ledgers {first} to {last}"
                ));
            }
        }
        Ok(self.findings)
    }

    fn compare(&mut self, applied: &Applied, ledger: u32, ledger_hash: &str) {
        let hash = hex::encode(applied.hash);
        let Some(position) = self.awaited.remove(hash.as_str()) else {
            let verb = if applied.succeeded() {
                "uses"
            } else {
                "tries to use"
            };
            return self.contradict(format!(
                "transaction {hash} in ledger {ledger} {verb} one of the run's payments, and the \
                 record leaves it out"
            ));
        };
        let stated = &self.record.settlements[position];
        let differences = [
            (
                stated.ledger != ledger || stated.ledger_hash != ledger_hash,
                "ledger",
            ),
            (
                stated.envelope_xdr != encode_xdr(&applied.envelope),
                "envelope",
            ),
            (stated.result_xdr != encode_xdr(&applied.result), "result"),
            (
                position < self.latest_position,
                "place among the settlements",
            ),
        ];
        self.latest_position = position;
        for (_, part) in differences.into_iter().filter(|(differs, _)| *differs) {
            self.contradict(format!(
                "on the chain, transaction {hash} has another {part}"
            ));
        }
    }

    fn contradict(&mut self, detail: String) {
        if self.findings.contradictions.len() < MAX_KEPT {
            self.findings.contradictions.push(detail);
        }
    }
}
