//! Reading ledger entries.

use std::time::Duration;

use counterfoil_wire::stellar::encode_xdr;
use serde::Deserialize;
use serde_json::json;
use stellar_xdr::{AccountEntry, LedgerEntryData, LedgerKey, LedgerKeyAccount};
use tokio::time::{Instant, sleep};

use crate::{Fault, Rpc, RpcError};

/// The entries that exist among those asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entries {
    /// The ledger that they were read at.
    pub latest_ledger: u32,
    /// In no promised order. A key with no entry is absent.
    pub entries: Vec<Entry>,
}

/// One ledger entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// What was asked for.
    pub key: LedgerKey,
    /// Its content.
    pub data: LedgerEntryData,
    /// The ledger that last changed it.
    pub last_modified_ledger: u32,
    /// For contract data and code, the last ledger in which it is live.
    pub live_until_ledger: Option<u32>,
}

impl Rpc {
    /// `getLedgerEntries`, for at most 200 keys.
    pub async fn ledger_entries(&self, keys: &[LedgerKey]) -> Result<Entries, RpcError> {
        let keys: Vec<_> = keys.iter().map(encode_xdr).collect();
        let check = |reply: &Reply| self.require_own_writes(reply.latest_ledger);
        let reply = self
            .call_checked(
                "getLedgerEntries",
                json!({"keys": keys}),
                Fault::is_transient,
                check,
            )
            .await?;
        let entries = reply.entries.unwrap_or_default().into_iter().map(|entry| {
            if !keys.contains(&entry.key) {
                return Err(self.malformed("getLedgerEntries has an entry that was not asked for"));
            }
            Ok(Entry {
                key: self.decode("key", &entry.key)?,
                data: self.decode("xdr", &entry.xdr)?,
                last_modified_ledger: entry.last_modified_ledger_seq,
                live_until_ledger: entry.live_until_ledger_seq,
            })
        });
        Ok(Entries {
            latest_ledger: reply.latest_ledger,
            entries: entries.collect::<Result<_, _>>()?,
        })
    }

    /// Like [`Self::account`], for one that should exist and may be too new for some of the server's nodes.
    pub async fn expected_account(
        &self,
        address: &str,
        wait: Duration,
    ) -> Result<Option<AccountEntry>, RpcError> {
        let deadline = Instant::now() + wait;
        loop {
            let account = self.account(address).await?;
            if account.is_some() || Instant::now() >= deadline {
                return Ok(account);
            }
            sleep(self.endpoint.patience.pause).await;
        }
    }

    /// The account with this `G...` address, or `None` if it does not exist.
    pub async fn account(&self, address: &str) -> Result<Option<AccountEntry>, RpcError> {
        let account_id = address.parse().map_err(|_| {
            self.endpoint.error(Fault::InvalidRequest(
                "an account's address starts with G".into(),
            ))
        })?;
        let key = LedgerKey::Account(LedgerKeyAccount { account_id });
        match self.ledger_entries(&[key]).await?.entries.pop() {
            None => Ok(None),
            Some(Entry {
                data: LedgerEntryData::Account(account),
                last_modified_ledger,
                ..
            }) => {
                // What is built on this account must not meet a node that lacks it.
                self.wrote_in(last_modified_ledger);
                Ok(Some(account))
            }
            Some(_) => {
                Err(self.malformed("getLedgerEntries has no account under an account's key"))
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    latest_ledger: u32,
    entries: Option<Vec<RawEntry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawEntry {
    key: String,
    xdr: String,
    last_modified_ledger_seq: u32,
    live_until_ledger_seq: Option<u32>,
}
