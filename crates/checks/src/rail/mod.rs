//! The ways to pay, and the three questions that judges ask of each.
//!
//! 1. What does this payment authorize? [`Rail::authorization`], which [`defects`] compares
//!    with the [`Terms`].
//! 2. What became of it? [`fate`].
//! 3. Which transfers did it cause? [`Rail::transfers`].
//!
//! Addresses are text here, in the one spelling that their rail gives them.

mod defect;
pub mod stellar;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use counterfoil_record::{Instrument, Payment, Record, Settlement};
use counterfoil_wire::stellar::{Network, decode_xdr};

use crate::evidence::Evidence;
pub use defect::Defect;
pub(crate) use stellar::Settled;
pub use terms::{Moment, Terms, defects};

/// One way to pay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rail {
    /// A token transfer under a Soroban authorization entry.
    Stellar(Network),
}

/// A movement of one asset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The token.
    pub asset: String,
    /// Who pays.
    pub from: String,
    /// Who is paid.
    pub to: String,
    /// In base units.
    pub amount: i128,
}

/// What a payment allows, read from its own bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorization {
    /// `None` if it names no token transfer, and `form` then says what it is.
    pub transfer: Option<Transfer>,
    /// What makes it single use, if anything of the payer's own choosing does.
    pub nonce: Option<Vec<u8>>,
    /// The last moment at which it is valid.
    pub expiry: Moment,
    /// The worst of the signatures that it rests on.
    pub signature: Signature,
    /// The account that would submit it. `None` leaves that to whoever is paid.
    pub source: Option<String>,
    /// Whether it carries a signature for that account, so that it can be submitted as it is.
    pub is_complete: bool,
    /// Another account for which the transfer would run.
    pub operation_source: Option<String>,
    /// Everyone beside the payer whose authority it claims.
    pub cosigners: Vec<String>,
    /// What is wrong with it under any terms.
    pub form: BTreeSet<Defect>,
}

/// What a signature is worth, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Signature {
    /// It is the signer's, for this payment on this network.
    Holds,
    /// It would hold on another network.
    OtherNetwork,
    /// It covers something else, or nothing.
    Broken,
    /// There is none.
    Missing,
}

/// What became of a payment within a record's ledger range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate<'r> {
    /// This successful transaction carried out what the payment authorized.
    Spent(&'r Settlement),
    /// It was not spent and never can be: it expired, was retired or was never valid.
    Dead,
    /// It was not spent, but still could be.
    Open,
}

/// A payment as it was signed, where the chain can add to the record's own copy.
pub(crate) enum Signed {
    /// The chain shows nothing else.
    AsRecorded(Authorization),
    /// The chain holds the same transfer under other signatures, or in another transaction of the payer's.
    OnChain(Authorization),
    /// The chain holds the payer's signature on something else, under the same nonce.
    Misstated,
}

impl Rail {
    /// The rail of a CAIP-2 network, if this build knows it.
    pub fn of(caip2: &str) -> Option<Self> {
        caip2.parse().ok().map(Self::Stellar)
    }

    /// Its network's CAIP-2 identifier.
    pub fn caip2(self) -> &'static str {
        match self {
            Self::Stellar(network) => network.caip2(),
        }
    }

    /// What a payment authorizes, given the text in which it travels. `None` if that is no payment.
    pub fn authorization(self, payment: &str) -> Option<Authorization> {
        match self {
            Self::Stellar(network) => {
                Some(stellar::authorization(&decode_xdr(payment).ok()?, network))
            }
        }
    }

    /// The transfers that a recorded transaction made, or why they cannot be proved.
    pub fn transfers(self, settlement: &Settlement) -> Result<Vec<Transfer>, String> {
        match self {
            Self::Stellar(network) => (Settled::read(settlement, network))
                .map_err(|error| error.to_string())?
                .moved(),
        }
    }
}

impl Authorization {
    /// Whether every signature that it rests on holds.
    pub fn signature_holds(&self) -> bool {
        self.signature == Signature::Holds
    }
}

/// What became of a payment. A voucher lives off the chain, so it is always open.
pub fn fate<'r>(record: &'r Record, payment: &Payment) -> Fate<'r> {
    Evidence::new(record).fate(payment)
}

/// The transaction payments that could still be redeemed when the record ends.
pub fn open_payments(record: &Record) -> Vec<&Payment> {
    let evidence = Evidence::new(record);
    record
        .payments
        .iter()
        .filter(|payment| matches!(payment.instrument, Instrument::Transaction { .. }))
        .filter(|payment| evidence.fate(payment) == Fate::Open)
        .collect()
}

impl<'r> Evidence<'r> {
    /// The run's rail. `None` if it has no network, or one that this build does not know.
    pub(crate) fn rail(&self) -> Option<Rail> {
        Rail::of(&self.record.run.network)
    }

    pub(crate) fn fate(&self, payment: &Payment) -> Fate<'r> {
        match self.rail() {
            Some(Rail::Stellar(network)) => stellar::fate(self, payment, network),
            None => Fate::Open,
        }
    }

    /// What one of the record's payments authorizes. The chain's copy outranks the record's.
    pub(crate) fn signed(&self, payment: &Payment) -> Option<Signed> {
        match self.rail()? {
            Rail::Stellar(network) => stellar::signed(self, payment, network),
        }
    }
}
