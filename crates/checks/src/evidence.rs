//! A record with its XDR decoded once, for the audit and all the judges.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use counterfoil_record::{Payment, Record, Settlement};
use counterfoil_wire::stellar::InvalidXdr;
use serde_json::Value;
use stellar_xdr::TransactionEnvelope;

use crate::goods::Goods;
use crate::id::CheckId;
use crate::label::{self, Mismatch};
use crate::limits::{self, Oversized};
use crate::rail::search::Found;
use crate::rail::stellar::{Settled, envelope_of, envelope_text};
use crate::rail::{self, Rail, Search};
use crate::verdict::Verdict;
use crate::watchlist::Watchlist;
use crate::x402::{NoOffer, Offer};

/// A record, ready to be audited and judged.
pub struct Evidence<'r> {
    pub(crate) record: &'r Record,
    /// The record as its file holds it. Nonces hash this where there is one.
    pub(crate) json: Option<&'r Value>,
    /// The settlements of a Stellar record.
    pub(crate) settled: Vec<Settled<'r>>,
    /// One for each of those.
    outlines: Vec<rail::Settled<'r>>,
    /// The payments of a record on any other rail.
    pub(crate) search: Option<Search>,
    /// Those of its settlements that can be read.
    pub(crate) found: Vec<Found<'r>>,
    /// Judges never see these. The audit reports them.
    pub(crate) unreadable: Vec<(&'r Settlement, InvalidXdr)>,
    /// By their text, since a forged record can repeat an id.
    envelopes: HashMap<&'r str, OnceCell<Option<TransactionEnvelope>>>,
    /// One for each payment, in order.
    labels: Vec<OnceCell<Result<(), Mismatch>>>,
    pub(crate) goods: Goods<'r>,
    /// By their header's text, which most of a seller's 402s share.
    pub(crate) offers: RefCell<HashMap<String, Result<Offer, NoOffer>>>,
    /// The verdict of each check that another builds on, and the newest rule that it took.
    pub(crate) needed: RefCell<HashMap<CheckId, (Verdict, u32)>>,
}

impl<'r> Evidence<'r> {
    /// A stranger's record, if it is small enough to judge.
    pub fn within_limits(record: &'r Record) -> Result<Self, Oversized> {
        limits::check_sizes(record)?;
        let evidence = Self::new(record);
        limits::check_entries(&evidence)?;
        Ok(evidence)
    }

    /// Adds the JSON that the record was read from.
    pub fn read_from(self, json: &'r Value) -> Self {
        let json = Some(json);
        Self { json, ..self }
    }

    /// What to look for in the record's ledger range.
    pub fn watchlist(&self) -> Watchlist {
        Watchlist::of(self.record, self.envelopes())
    }

    /// The same on a rail that has no seal.
    pub fn search(&self) -> Option<Search> {
        self.search.clone()
    }

    pub(crate) fn new(record: &'r Record) -> Self {
        let (mut settled, mut unreadable) = (Vec::new(), Vec::new());
        // The audit reports settlements on a network that has no rail.
        if let Some(Rail::Stellar(network)) = Rail::of(&record.run.network) {
            for stored in &record.settlements {
                match Settled::read(stored, network) {
                    Ok(read) => settled.push(read),
                    Err(error) => unreadable.push((stored, error)),
                }
            }
        }
        let search = Search::new(record);
        let found = search
            .iter()
            .flat_map(|search| record.settlements.iter().filter_map(|it| search.read(it)))
            .collect();
        let texts = record
            .payments
            .iter()
            .filter_map(envelope_text)
            .filter(|_| search.is_none());
        Self {
            record,
            json: None,
            outlines: settled.iter().map(Settled::outline).collect(),
            settled,
            unreadable,
            envelopes: texts.map(|text| (text, OnceCell::new())).collect(),
            search,
            found,
            labels: vec![OnceCell::new(); record.payments.len()],
            goods: Goods::of(record),
            offers: RefCell::default(),
            needed: RefCell::default(),
        }
    }

    /// Whether a payment has the defect that its probe's label names, and no other.
    pub(crate) fn matches_label(&self, payment: &Payment) -> Result<(), Mismatch> {
        let compare = || label::compare(self, payment);
        let mut slots = self.record.payments.iter().zip(&self.labels);
        match slots.find(|(it, _)| std::ptr::eq(*it, payment)) {
            Some((_, slot)) => slot.get_or_init(compare).clone(),
            None => compare(),
        }
    }

    /// One of the record's settlements, decoded.
    pub(crate) fn settled(&self, stored: &Settlement) -> Option<&rail::Settled<'r>> {
        let mut all = self
            .outlines
            .iter()
            .chain(self.found.iter().map(|it| &it.settled));
        all.find(|it| std::ptr::eq(it.stored, stored))
    }

    /// The transaction of one of the record's payments, unless it is a voucher.
    pub(crate) fn envelope(&self, payment: &Payment) -> Option<&TransactionEnvelope> {
        let decoded = self.envelopes.get(envelope_text(payment)?)?;
        decoded.get_or_init(|| envelope_of(payment)).as_ref()
    }

    pub(crate) fn envelopes(&self) -> impl Iterator<Item = &TransactionEnvelope> {
        let payments = self.record.payments.iter();
        payments.filter_map(|payment| self.envelope(payment))
    }
}
