//! Searching Solana by the signatures that name an account.

use std::ops::RangeInclusive;

use counterfoil_record::Settlement;
use counterfoil_wire::solana::{Address, Hash, Signature};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Block, Query, Sighting, lacks};
use crate::{Fault, Rpc, RpcError};

/// The most signatures that the RPC gives at once.
const PAGE: usize = 1000;
/// An account's history is listed from its newest transaction, so an old run lies many pages back.
const MAX_PAGES: usize = 200;

pub(super) async fn network(rpc: &Rpc) -> Result<String, RpcError> {
    let genesis: Hash = rpc.call("getGenesisHash", json!([])).await?;
    Ok(format!("solana:{:.32}", genesis.to_string()))
}

pub(super) async fn slot(rpc: &Rpc, commitment: &str) -> Result<u32, RpcError> {
    rpc.call("getSlot", json!([{"commitment": commitment}]))
        .await
}

pub(super) async fn head(rpc: &Rpc, commitment: &str) -> Result<Block, RpcError> {
    block_near(rpc, slot(rpc, commitment).await?).await
}

/// A slot can be empty, and behind a load balancer the node that is asked can be a few slots behind.
pub(super) async fn block_near(rpc: &Rpc, newest: u32) -> Result<Block, RpcError> {
    for slot in (0..=newest).rev().take(16) {
        if let Some(block) = block(rpc, slot).await? {
            return Ok(block);
        }
    }
    Err(lacks(rpc, &format!("a block near slot {newest}")))
}

pub(super) async fn block(rpc: &Rpc, slot: u32) -> Result<Option<Block>, RpcError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Header {
        blockhash: Hash,
        block_height: u64,
        block_time: Option<i64>,
    }
    let options = json!({"commitment": "confirmed", "transactionDetails": "none", "rewards": false, "maxSupportedTransactionVersion": 0});
    let header: Option<Header> = match rpc.call("getBlock", json!([slot, options])).await {
        // Not available yet, skipped, or missing from long-term storage.
        Err(RpcError {
            fault:
                Fault::Refused {
                    code: -32004 | -32007 | -32009,
                    ..
                },
            ..
        }) => None,
        other => other?,
    };
    Ok(header.map(|it| Block {
        height: slot,
        ancestors: it.block_height,
        hash: it.blockhash.to_string(),
        time: it.block_time.unwrap_or_default(),
    }))
}

pub(super) async fn sightings(
    rpc: &Rpc,
    query: Query<'_>,
    range: RangeInclusive<u32>,
) -> Result<Vec<Sighting>, RpcError> {
    let is_wanted = |it: &Listed| {
        let has = |memo: &String| it.memo.as_ref().is_some_and(|all| all.contains(memo));
        range.contains(&it.slot) && (query.memos.is_empty() || query.memos.iter().any(has))
    };
    let mut found = Vec::new();
    for account in query.accounts {
        let listed = since(rpc, account, &range)
            .await?
            .into_iter()
            .filter(is_wanted);
        found.extend(listed.map(|it| (it.slot, it.signature.to_string())));
    }
    Ok(found)
}

pub(super) async fn transaction(rpc: &Rpc, signature: &str) -> Result<Settlement, RpcError> {
    #[derive(Deserialize)]
    struct Confirmed {
        slot: u32,
        transaction: (String, String),
        meta: Meta,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Meta {
        err: Value,
        post_token_balances: Option<Vec<Balance>>,
    }
    #[derive(Deserialize)]
    struct Balance {
        owner: Option<Address>,
    }
    let options = json!({"commitment": "confirmed", "encoding": "base64", "maxSupportedTransactionVersion": 0});
    let confirmed: Option<Confirmed> = rpc
        .call("getTransaction", json!([signature, options]))
        .await?;
    let Confirmed {
        slot,
        transaction,
        meta,
    } = confirmed.ok_or_else(|| lacks(rpc, &format!("transaction {signature}")))?;
    let balances = meta.post_token_balances.into_iter().flatten();
    let mut owners: Vec<_> = balances
        .filter_map(|it| Some(it.owner?.to_string()))
        .collect();
    owners.sort();
    owners.dedup();
    Ok(Settlement {
        tx_hash: signature.to_owned(),
        ledger: slot,
        ledger_hash: String::new(),
        envelope_xdr: transaction.0,
        result_xdr: json!({"owners": owners, "succeeded": meta.err.is_null()}).to_string(),
        result_meta_xdr: String::new(),
        transfers: Vec::new(),
    })
}

#[derive(Deserialize)]
struct Listed {
    signature: Signature,
    slot: u32,
    memo: Option<String>,
}

/// An account's transactions, from its newest back to the start of the range.
async fn since(
    rpc: &Rpc,
    account: &str,
    range: &RangeInclusive<u32>,
) -> Result<Vec<Listed>, RpcError> {
    let mut all: Vec<Listed> = Vec::new();
    for _ in 0..MAX_PAGES {
        let mut options =
            json!({"commitment": "confirmed", "limit": PAGE, "minContextSlot": range.end()});
        if let Some(oldest) = all.last() {
            options["before"] = json!(oldest.signature);
        }
        let page: Vec<Listed> = rpc
            .call("getSignaturesForAddress", json!([account, options]))
            .await?;
        // A provider may give shorter pages than it is asked for.
        if page.last().is_none_or(|it| it.slot < *range.start()) {
            all.extend(page);
            return Ok(all);
        }
        all.extend(page);
    }
    let problem = format!(
        "an account has made more than {} transactions since the run",
        MAX_PAGES * PAGE
    );
    Err(rpc.error(Fault::InvalidRequest(problem)))
}
