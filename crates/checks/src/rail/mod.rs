//! The ways to pay, and the three questions that judges ask of each.
//!
//! 1. What does this payment authorize? [`Rail::authorization`], which [`defects`] compares
//!    with the [`Terms`].
//! 2. What became of it? [`fate`].
//! 3. Which transfers did it cause? [`Rail::transfers`].
//!
//! Addresses are text here, in the one spelling that their rail gives them.

mod defect;
pub mod evm;
mod network;
mod scheme;
pub(crate) mod search;
mod settled;
pub mod solana;
pub mod stellar;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use counterfoil_record::{Exchange, Instrument, Payment, Record, Settlement};
use counterfoil_wire::stellar::{Network, decode_xdr};
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
/// Base units are written alike on every rail.
pub(crate) use counterfoil_wire::stellar::parse_amount;
pub use defect::Defect;
pub use network::no_seal;
pub(crate) use network::{caip2_problem, stands_for_the_sponsor};
use search::Effect;
pub use search::{Paid, Search};
pub(crate) use settled::Settled;
pub use terms::{Moment, Terms, defects};

/// One way to pay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rail {
    /// A token transfer under a Soroban authorization entry.
    Stellar(Network),
    /// An EIP-3009 authorization or a Permit2 permit.
    Evm(counterfoil_wire::evm::Network),
    /// A token transfer in a transaction that a fee payer completes.
    Solana(counterfoil_wire::solana::Network),
}

/// The label of the readings that hold an [`AnsweredAt`].
pub const ANSWERED_AT: &str = "answered-at";

/// When a payment that expires by the clock was answered: by the tester's clock or the chain's,
/// whichever was later.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnsweredAt {
    /// The exchange's id.
    pub exchange: String,
    /// Seconds since 1970.
    pub time: i64,
}

/// A facilitator may refuse a payment that would expire before its block. The official one allows 6 seconds.
const SECONDS_TO_SETTLE: i64 = 6;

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
    /// The program under which the transfer's recipient is a token account, and not its owner.
    pub token_program: Option<String>,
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
    /// What a payment authorizes, given the text of [`Self::instrument`]. `None` if that is no payment.
    pub fn authorization(self, payment: &str) -> Option<Authorization> {
        match self {
            Self::Stellar(network) => {
                Some(stellar::authorization(&decode_xdr(payment).ok()?, network))
            }
            Self::Evm(_) | Self::Solana(_) => Some(Paid::read(self, payment)?.authorization(&[])),
        }
    }

    /// The transfer that a payment names, whether or not its signature holds.
    pub fn named_transfer(self, payment: &str) -> Option<Transfer> {
        match self {
            Self::Stellar(_) => stellar::first_transfer(&decode_xdr(payment).ok()?),
            Self::Evm(_) | Self::Solana(_) => self.authorization(payment)?.transfer,
        }
    }

    /// The transfers that a recorded transaction made, or why they cannot be proved.
    pub fn transfers(self, settlement: &Settlement) -> Result<Vec<Transfer>, String> {
        match self {
            Self::Stellar(network) => (stellar::Settled::read(settlement, network))
                .map_err(|error| error.to_string())?
                .moved(),
            Self::Evm(_) | Self::Solana(_) => search::transfers(self, settlement),
        }
    }
}

impl Authorization {
    /// Whether every signature that it rests on holds.
    pub fn signature_holds(&self) -> bool {
        self.signature == Signature::Holds
    }

    /// Whether its transfer goes to this owner.
    pub fn pays(&self, owner: &str) -> bool {
        self.transfer.as_ref().is_some_and(|it| {
            let is_token_account =
                |program: &String| solana::is_token_account(&it.to, owner, &it.asset, program);
            it.to == owner || self.token_program.as_ref().is_some_and(is_token_account)
        })
    }

    /// One that allows nothing, and that whoever is paid would submit.
    fn sponsored() -> Self {
        Self {
            transfer: None,
            token_program: None,
            nonce: None,
            expiry: Moment::default(),
            signature: Signature::Missing,
            source: None,
            is_complete: false,
            operation_source: None,
            cosigners: Vec::new(),
            form: BTreeSet::new(),
        }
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
            Some(Rail::Evm(_) | Rail::Solana(_)) => match (
                self.effect_on(payment),
                self.paid(payment),
                &self.record.run.ledgers,
            ) {
                (Some((Effect::Spent | Effect::Misstated, stored)), ..) => Fate::Spent(stored),
                (Some((Effect::Ended, _)), ..) => Fate::Dead,
                (None, Some(paid), Some(range)) if paid.expired_within(range) => Fate::Dead,
                (None, ..) => Fate::Open,
            },
            None => Fate::Open,
        }
    }

    /// What one of the record's payments authorizes. The chain's copy outranks the record's.
    pub(crate) fn signed(&self, payment: &Payment) -> Option<Signed> {
        match self.rail()? {
            Rail::Stellar(network) => stellar::signed(self, payment, network),
            Rail::Evm(_) | Rail::Solana(_) => {
                let recorded = self
                    .paid(payment)?
                    .authorization(&self.search.as_ref()?.accounts);
                Some(match self.effect_on(payment) {
                    Some((Effect::Misstated, _)) => Signed::Misstated,
                    // The chain would not have run it on a signature that does not hold.
                    Some((Effect::Spent, _)) if !recorded.signature_holds() => {
                        Signed::OnChain(Authorization {
                            signature: Signature::Holds,
                            ..recorded
                        })
                    }
                    _ => Signed::AsRecorded(recorded),
                })
            }
        }
    }

    /// The moment from which a target may refuse a payment for its age, by the clock of [`Self::answered_at`].
    pub(crate) fn expiration(&self, payment: &Payment) -> Option<i64> {
        if let Some(paid) = self.paid(payment) {
            let Moment { height, time } = paid.expiry();
            return height
                .map(|it| it as i64)
                .or(time.map(|it| it - SECONDS_TO_SETTLE));
        }
        let entries = stellar::address_entries(self.envelope(payment)?);
        entries
            .map(|(_, it)| it.signature_expiration_ledger.into())
            .min()
    }

    /// When a payment was answered, by the clock that the rail's payments expire by.
    pub(crate) fn answered_at(&self, exchange: &Exchange) -> Option<i64> {
        if !self.rail()?.expires_by_time() {
            return exchange.answered_ledger.map(i64::from);
        }
        let readings = self
            .record
            .readings
            .iter()
            .filter(|it| it.probe == ANSWERED_AT && it.value["exchange"] == exchange.id);
        let time = readings
            .filter_map(|it| AnsweredAt::deserialize(&it.value).ok())
            .map(|it| it.time)
            .max()?;
        Some(time.max(exchange.sent_at.timestamp()))
    }

    /// One of the record's payments on a rail that is searched.
    pub(crate) fn paid(&self, payment: &Payment) -> Option<&Paid> {
        self.search.as_ref()?.payment(self.place(payment)?)
    }

    /// The worst that a recorded transaction did to such a payment.
    pub(crate) fn effect_on(&self, payment: &Payment) -> Option<(Effect, &'r Settlement)> {
        let place = self.place(payment)?;
        let effects = self.found.iter().flat_map(|found| {
            (found.effects.iter().filter(move |it| it.0 == place))
                .map(|it| (it.1, found.settled.stored))
        });
        effects.min_by_key(|it| it.0)
    }

    fn place(&self, payment: &Payment) -> Option<usize> {
        self.record
            .payments
            .iter()
            .position(|it| it.instrument == payment.instrument)
    }
}
