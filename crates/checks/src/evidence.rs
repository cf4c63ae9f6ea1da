//! A record with its XDR decoded once, for the audit and all the judges.

use std::cell::OnceCell;
use std::collections::HashMap;

use counterfoil_record::{Payment, Record, Settlement};
use counterfoil_wire::stellar::InvalidXdr;
use stellar_xdr::TransactionEnvelope;

use crate::chain::{Settled, network};
use crate::envelope::{envelope_of, envelope_text};
use crate::limits::{self, Oversized};

/// A record, ready to be audited and judged.
pub struct Evidence<'r> {
    pub(crate) record: &'r Record,
    pub(crate) settled: Vec<Settled<'r>>,
    /// Judges never see these. The audit reports them.
    pub(crate) unreadable: Vec<(&'r Settlement, InvalidXdr)>,
    /// By their text, since a forged record can repeat an id.
    envelopes: HashMap<&'r str, OnceCell<Option<TransactionEnvelope>>>,
}

impl<'r> Evidence<'r> {
    /// A stranger's record, if it is small enough to judge.
    pub fn within_limits(record: &'r Record) -> Result<Self, Oversized> {
        limits::check_sizes(record)?;
        let evidence = Self::new(record);
        limits::check_entries(&evidence)?;
        Ok(evidence)
    }

    pub(crate) fn new(record: &'r Record) -> Self {
        let (mut settled, mut unreadable) = (Vec::new(), Vec::new());
        for stored in &record.settlements {
            match Settled::read(stored, network(record)) {
                Ok(read) => settled.push(read),
                Err(error) => unreadable.push((stored, error)),
            }
        }
        let texts = record.payments.iter().filter_map(envelope_text);
        Self {
            record,
            settled,
            unreadable,
            envelopes: texts.map(|text| (text, OnceCell::new())).collect(),
        }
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
