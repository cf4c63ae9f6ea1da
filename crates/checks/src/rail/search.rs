//! Payments on the rails that have no seal. Their blocks are too large to read whole, so an RPC is
//! searched for the run's accounts.
//!
//! A run records exactly the transactions that [`Search::concern`] selects from what that finds,
//! and a verifier selects again from what its own RPC finds.

use std::collections::{BTreeSet, HashMap};

use counterfoil_record::{LedgerRange, Record, Settlement, Subject};

use super::stellar::envelope_text;
use super::{Authorization, Moment, Rail, Settled, Transfer, evm, solana};
use crate::Concern;

/// What to look for in a record's range.
#[derive(Clone, Debug)]
pub struct Search {
    /// The rail.
    pub rail: Rail,
    /// The accounts that may have paid.
    pub accounts: Vec<String>,
    /// The tokens that they may have paid in.
    pub tokens: Vec<String>,
    first: u32,
    /// One for each of the record's payments, in order. `None` cannot be read.
    pub(super) payments: Vec<Option<Paid>>,
    /// The first payment under each memo, and whether it is the only one.
    memos: HashMap<String, (usize, bool)>,
}

/// A payment, decoded.
#[derive(Clone, Debug)]
pub enum Paid {
    /// On an EVM chain.
    Evm(Box<evm::Paid>),
    /// On Solana.
    Solana(solana::Paid),
}

/// What a transaction did to a payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// It carried out something else that the payer signed under the same nonce.
    Misstated,
    /// It carried the payment out.
    Spent,
    /// It cancelled the payment, or failed and so used it up.
    Ended,
}

/// A transaction, and what it means to a record.
pub(crate) struct Found<'r> {
    pub(crate) settled: Settled<'r>,
    /// By each payment's place in the record.
    pub(crate) effects: Vec<(usize, Effect)>,
}

enum Transaction {
    Evm(evm::Mined),
    Solana(solana::Confirmed),
}

impl Search {
    /// The search for a record's payments. `None` unless its rail is one that is searched.
    pub fn new(record: &Record) -> Option<Self> {
        let rail = Rail::of(&record.run.network).filter(|it| !it.has_seals())?;
        let read = |payment| Paid::read(rail, envelope_text(payment)?);
        let payments: Vec<_> = record.payments.iter().map(read).collect();
        let mut accounts: BTreeSet<_> = (record.run.accounts.iter())
            .filter_map(|it| rail.address(&it.address))
            .collect();
        let mut tokens = BTreeSet::from([rail.usdc()]);
        let mut memos = HashMap::new();
        for (place, paid) in payments.iter().enumerate() {
            if let Some(Paid::Solana(paid)) = paid
                && let Some(memo) = paid.memo()
            {
                memos
                    .entry(memo.to_owned())
                    .and_modify(|it: &mut (_, _)| it.1 = false)
                    .or_insert((place, true));
            }
            let transfer = paid.as_ref().and_then(Paid::transfer);
            let Some(Transfer { asset, from, .. }) = transfer else {
                continue;
            };
            tokens.insert(asset);
            // No nonce fixes the accounts of a client under test, so a forger could leave one out.
            accounts.extend((record.run.suite.subject() == Subject::Client).then_some(from));
        }
        Some(Self {
            rail,
            accounts: accounts.into_iter().collect(),
            tokens: tokens.into_iter().collect(),
            first: record.run.ledgers.as_ref().map_or(0, |range| range.first),
            payments,
            memos,
        })
    }

    /// One of the record's payments, by its place.
    pub fn payment(&self, place: usize) -> Option<&Paid> {
        self.payments.get(place)?.as_ref()
    }

    /// The memo that tells a payment from every other, if it has one.
    pub fn memo_of(&self, place: usize) -> Option<String> {
        self.memos
            .iter()
            .find(|(_, it)| **it == (place, true))
            .map(|(memo, _)| memo.clone())
    }

    /// What a transaction means to the record. The first block was made before the run began, so
    /// nothing in it does.
    pub fn concern(&self, transaction: &Settlement) -> Concern {
        let Some(found) = self
            .read(transaction)
            .filter(|_| transaction.ledger > self.first)
        else {
            return Concern::Unrelated;
        };
        let moved = found.settled.moved().unwrap_or_default();

        match found.effects.is_empty() {
            false => Concern::Settlement,
            true if moved.iter().any(|it| self.pays_a_recipient(it)) => Concern::Unexplained,
            true => Concern::Unrelated,
        }
    }

    /// The places of the payments that a transaction spent or ended.
    pub fn used_by(&self, transaction: &Settlement) -> Vec<usize> {
        let effects = self.read(transaction).into_iter().flat_map(|it| it.effects);
        effects.map(|(place, _)| place).collect()
    }

    /// The places of the payments that a transaction spent.
    pub fn spent_by(&self, transaction: &Settlement) -> Vec<usize> {
        let effects = self.read(transaction).into_iter().flat_map(|it| it.effects);
        effects
            .filter(|(_, it)| *it != Effect::Ended)
            .map(|(place, _)| place)
            .collect()
    }

    /// A transaction in the form that a record stores, with the transfers that it made from the run's accounts.
    pub fn settlement(&self, transaction: Settlement) -> Settlement {
        let moved = self
            .read(&transaction)
            .and_then(|it| it.settled.moved().ok());
        Settlement {
            transfers: moved.iter().flatten().map(stored).collect(),
            ..transaction
        }
    }

    pub(crate) fn read<'r>(&self, stored: &'r Settlement) -> Option<Found<'r>> {
        let transaction = Transaction::read(self.rail, stored)?;
        let effect = |(place, paid): (_, &Option<Paid>)| {
            Some((place, transaction.effect_on(paid.as_ref()?)?))
        };
        let mut effects: Vec<_> = self
            .payments
            .iter()
            .enumerate()
            .filter_map(effect)
            .collect();
        if let (Transaction::Solana(confirmed), []) = (&transaction, &effects[..]) {
            let unique = self
                .memos
                .values()
                .filter(|(_, is_alone)| *is_alone)
                .map(|it| it.0);
            let replaced = unique.filter(|it| matches!(self.payment(*it), Some(Paid::Solana(paid)) if confirmed.stands_in_for(paid)));
            effects.extend(replaced.map(|place| (place, Effect::Misstated)));
        }
        // A bundler may settle strangers' payments in the same transaction.
        let mut moved = transaction.transfers();
        moved.retain(|it| self.accounts.contains(&it.from));
        let spent = effects.iter().filter(|(_, it)| *it != Effect::Ended);
        let payers = spent.filter_map(|(place, _)| Some(self.payment(*place)?.transfer()?.from));
        let sender = Some(transaction.sender());
        let settled = Settled {
            stored,
            moved: Ok(moved),
            payers: payers.collect(),
            ids: vec![stored.tx_hash.clone()],
            source: sender.clone(),
            fee_payer: sender,
        };
        Some(Found { settled, effects })
    }

    /// A forger can rewrite the recipient of a misdirected payment, but not the run's accounts.
    fn pays_a_recipient(&self, transfer: &Transfer) -> bool {
        let is_paid = |paid: &Paid| match paid {
            Paid::Evm(paid) => paid.transfer().to == transfer.to,
            Paid::Solana(paid) => paid
                .transfer(&Vec::from_iter(transfer.to.parse()))
                .is_some_and(|it| it.to == transfer.to),
        };
        transfer.from != transfer.to
            && (self.accounts.contains(&transfer.to) || self.payments.iter().flatten().any(is_paid))
    }
}

impl Paid {
    pub(super) fn read(rail: Rail, text: &str) -> Option<Self> {
        match rail {
            Rail::Stellar(_) => None,
            Rail::Evm(network) => evm::Paid::read(text, network).map(|it| Self::Evm(it.into())),
            Rail::Solana(_) => solana::Paid::read(text).map(Self::Solana),
        }
    }

    /// What it allows. A token account is named by its owner if that is one of `owners`.
    pub(super) fn authorization(&self, owners: &[String]) -> Authorization {
        match self {
            Self::Evm(paid) => paid.authorization(),
            Self::Solana(paid) => paid.authorization(&Vec::from_iter(
                owners.iter().filter_map(|it| it.parse().ok()),
            )),
        }
    }

    /// The last moment at which it is sure to be valid.
    pub(super) fn expiry(&self) -> Moment {
        match self {
            Self::Evm(paid) => paid.expiry(),
            Self::Solana(paid) => paid.expiry(),
        }
    }

    /// Whether it had expired by the end of a range. On Solana that needs as many blocks as slots,
    /// which a verifier checks.
    pub fn expired_within(&self, range: &LedgerRange) -> bool {
        let Moment { height, time } = self.expiry();
        // A validator still takes a blockhash one block after its last valid height.
        height.is_some_and(|it| it + 1 < range.last.into())
            || time.is_some_and(|it| it < range.last_closed_at.timestamp())
    }

    /// The text by which it shows in a request.
    pub(crate) fn mark(&self) -> String {
        match self {
            Self::Evm(paid) => paid.signed.signature.to_string(),
            Self::Solana(paid) => paid.transaction.encode(),
        }
    }

    /// Whether it carries this hash of the run.
    pub(crate) fn is_bound_by(&self, binding: &[u8; 32]) -> bool {
        match self {
            Self::Evm(paid) => paid.signed.authorization.nonce == binding,
            Self::Solana(paid) => paid.memo() == Some(&hex::encode(binding)),
        }
    }

    fn transfer(&self) -> Option<Transfer> {
        match self {
            Self::Evm(paid) => Some(paid.transfer()),
            Self::Solana(paid) => paid.transfer(&[]),
        }
    }
}

impl Transaction {
    fn read(rail: Rail, stored: &Settlement) -> Option<Self> {
        match rail {
            Rail::Stellar(_) => None,
            Rail::Evm(_) => evm::Mined::read(stored).map(Self::Evm),
            Rail::Solana(_) => solana::Confirmed::read(stored).map(Self::Solana),
        }
    }

    fn effect_on(&self, paid: &Paid) -> Option<Effect> {
        match (self, paid) {
            (Self::Evm(mined), Paid::Evm(paid)) => mined.effect_on(paid),
            (Self::Solana(confirmed), Paid::Solana(paid)) => confirmed.effect_on(paid),
            _ => None,
        }
    }

    fn transfers(&self) -> Vec<Transfer> {
        match self {
            Self::Evm(mined) => mined.transfers(),
            Self::Solana(confirmed) => confirmed.transfers(),
        }
    }

    fn sender(&self) -> String {
        match self {
            Self::Evm(mined) => mined.sender(),
            Self::Solana(confirmed) => confirmed.sender(),
        }
    }
}

/// Every transfer that a transaction made, whoever paid.
pub(super) fn transfers(rail: Rail, stored: &Settlement) -> Result<Vec<Transfer>, String> {
    let transaction = Transaction::read(rail, stored)
        .ok_or_else(|| format!("it is no transaction on {}", rail.name()))?;
    Ok(transaction.transfers())
}

pub(crate) fn stored(transfer: &Transfer) -> counterfoil_record::Transfer {
    counterfoil_record::Transfer {
        contract: transfer.asset.clone(),
        from: transfer.from.clone(),
        to: transfer.to.clone(),
        to_muxed_id: None,
        amount: transfer.amount.to_string(),
    }
}
