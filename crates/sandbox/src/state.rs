//! The ledger entries, with a journal that yields meta and undoes a failure.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use soroban_env_host::HostError;
use soroban_env_host::storage::{EntryWithLiveUntil, SnapshotSource};
use stellar_xdr::{
    AccountEntry, AccountId, Asset, LedgerEntry, LedgerEntryChange, LedgerEntryChanges,
    LedgerEntryData, LedgerEntryExt, LedgerKey, LedgerKeyAccount, LedgerKeyTrustLine,
    SequenceNumber, Thresholds, TrustLineAsset, TrustLineEntry, TrustLineEntryExt, TrustLineFlags,
    TtlEntry,
};

use crate::encoding::{hash_of, list};
use crate::settings::BASE_RESERVE;

/// An entry and, for contract data and code, the last ledger it lives in.
pub(crate) type Stored = EntryWithLiveUntil;

#[derive(Default)]
struct Entries(RefCell<BTreeMap<LedgerKey, Stored>>);

impl SnapshotSource for Entries {
    fn get(&self, key: &Rc<LedgerKey>) -> Result<Option<Stored>, HostError> {
        Ok(self.0.borrow().get(key).cloned())
    }
}

#[derive(Default)]
pub(crate) struct State {
    entries: Rc<Entries>,
    /// Each write since [`State::begin`], with the value that it replaced.
    journal: Vec<(LedgerKey, Option<Stored>)>,
    /// Stamped on every entry written.
    sequence: u32,
}

/// A place in the journal.
#[derive(Clone, Copy)]
pub(crate) struct Mark(usize);

impl State {
    /// Makes all earlier writes final; later ones belong to ledger `sequence`.
    pub(crate) fn begin(&mut self, sequence: u32) {
        self.journal.clear();
        self.sequence = sequence;
    }

    pub(crate) fn snapshot(&self) -> Rc<impl SnapshotSource + 'static> {
        Rc::clone(&self.entries)
    }

    pub(crate) fn get(&self, key: &LedgerKey) -> Option<Stored> {
        self.entries.0.borrow().get(key).cloned()
    }

    pub(crate) fn account(&self, id: &AccountId) -> Option<AccountEntry> {
        let key = LedgerKeyAccount {
            account_id: id.clone(),
        };
        match &self.get(&key.into())?.0.data {
            LedgerEntryData::Account(account) => Some(account.clone()),
            _ => None,
        }
    }

    pub(crate) fn trustline(&self, id: &AccountId, asset: &Asset) -> Option<TrustLineEntry> {
        let key = LedgerKeyTrustLine {
            account_id: id.clone(),
            asset: trustline_asset(asset),
        };
        match &self.get(&key.into())?.0.data {
            LedgerEntryData::Trustline(line) => Some(line.clone()),
            _ => None,
        }
    }

    pub(crate) fn put_account(&mut self, account: AccountEntry) {
        self.put(LedgerEntryData::Account(account), None);
    }

    pub(crate) fn put_trustline(&mut self, line: TrustLineEntry) {
        self.put(LedgerEntryData::Trustline(line), None);
    }

    pub(crate) fn put(&mut self, data: LedgerEntryData, live_until: Option<u32>) {
        let entry = LedgerEntry {
            last_modified_ledger_seq: self.sequence,
            data,
            ext: LedgerEntryExt::V0,
        };
        self.write(entry.to_key(), Some((Rc::new(entry), live_until)));
    }

    /// Lengthens an entry's life. A shorter life is ignored.
    pub(crate) fn extend(&mut self, key: &LedgerKey, live_until: u32) {
        if let Some((entry, Some(current))) = self.get(key)
            && current < live_until
        {
            self.write(key.clone(), Some((entry, Some(live_until))));
        }
    }

    pub(crate) fn remove(&mut self, key: LedgerKey) {
        self.write(key, None);
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark(self.journal.len())
    }

    pub(crate) fn roll_back(&mut self, mark: Mark) {
        for (key, before) in self.journal.split_off(mark.0).into_iter().rev() {
            self.replace(key, before);
        }
    }

    /// The writes since `mark`, as transaction meta lists them.
    pub(crate) fn changes_since(&self, mark: Mark) -> LedgerEntryChanges {
        let mut seen = BTreeSet::new();
        let mut changes = Vec::new();
        for (key, before) in &self.journal[mark.0..] {
            if !seen.insert(key) {
                continue;
            }
            let after = self.get(key);
            let entry = |stored: &Stored| LedgerEntry::clone(&stored.0);
            let ttl = |stored: &Stored| Some(self.ttl_entry(key, stored.1?));
            changes.extend(difference(
                before.as_ref().map(entry),
                after.as_ref().map(entry),
            ));
            changes.extend(difference(
                before.as_ref().and_then(ttl),
                after.as_ref().and_then(ttl),
            ));
        }
        LedgerEntryChanges(list(changes))
    }

    /// On a real ledger an entry's lifetime is an entry of its own.
    fn ttl_entry(&self, key: &LedgerKey, live_until_ledger_seq: u32) -> LedgerEntry {
        LedgerEntry {
            last_modified_ledger_seq: self.sequence,
            data: LedgerEntryData::Ttl(TtlEntry {
                key_hash: hash_of(key),
                live_until_ledger_seq,
            }),
            ext: LedgerEntryExt::V0,
        }
    }

    fn write(&mut self, key: LedgerKey, value: Option<Stored>) {
        let before = self.replace(key.clone(), value);
        self.journal.push((key, before));
    }

    fn replace(&self, key: LedgerKey, value: Option<Stored>) -> Option<Stored> {
        let mut entries = self.entries.0.borrow_mut();
        match value {
            Some(stored) => entries.insert(key, stored),
            None => entries.remove(&key),
        }
    }
}

/// An account whose only signer is its own key.
pub(crate) fn new_account(account_id: AccountId, balance: i64, ledger: u32) -> AccountEntry {
    AccountEntry {
        account_id,
        balance,
        seq_num: SequenceNumber(i64::from(ledger) << 32),
        thresholds: Thresholds([1, 0, 0, 0]),
        ..AccountEntry::default()
    }
}

pub(crate) fn new_trustline(account_id: AccountId, asset: &Asset, limit: i64) -> TrustLineEntry {
    TrustLineEntry {
        account_id,
        asset: trustline_asset(asset),
        balance: 0,
        limit,
        flags: TrustLineFlags::AuthorizedFlag as u32,
        ext: TrustLineEntryExt::V0,
    }
}

/// The stroops that an account with this many subentries may not spend.
pub(crate) fn reserve(subentries: u32) -> i64 {
    (2 + i64::from(subentries)) * i64::from(BASE_RESERVE)
}

pub(crate) fn spendable(account: &AccountEntry) -> i64 {
    account.balance - reserve(account.num_sub_entries)
}

fn trustline_asset(asset: &Asset) -> TrustLineAsset {
    match asset.clone() {
        Asset::Native => TrustLineAsset::Native,
        Asset::CreditAlphanum4(credit) => TrustLineAsset::CreditAlphanum4(credit),
        Asset::CreditAlphanum12(credit) => TrustLineAsset::CreditAlphanum12(credit),
    }
}

fn difference(before: Option<LedgerEntry>, after: Option<LedgerEntry>) -> Vec<LedgerEntryChange> {
    use LedgerEntryChange::{Created, Removed, State, Updated};
    match (before, after) {
        (None, Some(after)) => vec![Created(after)],
        (Some(before), None) => vec![State(before.clone()), Removed(before.to_key())],
        (Some(before), Some(after)) if before != after => vec![State(before), Updated(after)],
        _ => Vec::new(),
    }
}
