//! Searching an EVM chain by its logs.

use std::ops::RangeInclusive;

use counterfoil_record::Settlement;
use counterfoil_wire::evm::{Address, B256, Bytes, Log, PERMIT2, U256};
use serde::Deserialize;
use serde_json::json;

use super::{Block, MAX_TRANSACTIONS, Query, Sighting, lacks, too_many};
use crate::{Fault, Rpc, RpcError};

/// The blocks of one query. Most public RPCs allow this many, and the page shrinks for the rest.
const PAGE: u32 = 500;

pub(super) async fn network(rpc: &Rpc) -> Result<String, RpcError> {
    let id: U256 = rpc.call("eth_chainId", json!([])).await?;
    Ok(format!("eip155:{id}"))
}

pub(super) async fn head(rpc: &Rpc, tag: &str) -> Result<Block, RpcError> {
    block(rpc, tag)
        .await?
        .ok_or_else(|| lacks(rpc, &format!("a {tag} block")))
}

pub(super) async fn block(rpc: &Rpc, tag: &str) -> Result<Option<Block>, RpcError> {
    #[derive(Deserialize)]
    struct Header {
        number: U256,
        timestamp: U256,
        hash: B256,
    }
    let header: Option<Header> = rpc
        .call("eth_getBlockByNumber", json!([tag, false]))
        .await?;
    let Some(header) = header else {
        return Ok(None);
    };
    let height = height(rpc, header.number)?;
    Ok(Some(Block {
        height,
        ancestors: height.into(),
        hash: header.hash.to_string(),
        time: header.timestamp.saturating_to(),
    }))
}

/// A transfer, a used or cancelled authorization and a cancelled permit each name the payer first.
pub(super) async fn sightings(
    rpc: &Rpc,
    query: Query<'_>,
    range: RangeInclusive<u32>,
) -> Result<Vec<Sighting>, RpcError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Emitted {
        block_number: U256,
        transaction_hash: B256,
    }
    let addresses = |texts: &[String]| -> Vec<Address> {
        texts.iter().filter_map(|it| it.parse().ok()).collect()
    };
    let contracts = [addresses(query.tokens), vec![PERMIT2]].concat();
    let payers: Vec<_> = addresses(query.accounts)
        .iter()
        .map(Address::into_word)
        .collect();
    let (mut found, mut from, mut page) = (Vec::new(), *range.start(), PAGE);
    // An empty list of topics would match everyone.
    while !payers.is_empty() {
        let to = from.saturating_add(page - 1).min(*range.end());
        let filter = json!([{"address": contracts, "topics": [null, payers], "fromBlock": format!("{from:#x}"), "toBlock": format!("{to:#x}")}]);
        let logs: Vec<Emitted> = match rpc.call("eth_getLogs", filter).await {
            Err(error) if to > from && may_be_too_wide(&error.fault) => {
                page = (to - from).div_ceil(2);
                continue;
            }
            other => other?,
        };
        for log in logs {
            found.push((
                height(rpc, log.block_number)?,
                log.transaction_hash.to_string(),
            ));
        }
        found.dedup();
        if found.len() > MAX_TRANSACTIONS {
            return Err(rpc.error(too_many()));
        } else if to == *range.end() {
            break;
        }
        from = to + 1;
    }
    Ok(found)
}

pub(super) async fn transaction(rpc: &Rpc, hash: &str) -> Result<Settlement, RpcError> {
    #[derive(Deserialize)]
    struct Sent {
        from: Address,
        to: Option<Address>,
        input: Bytes,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Receipt {
        block_number: U256,
        block_hash: B256,
        logs: Vec<Log>,
    }
    let (sent, receipt): (Option<Sent>, Option<Receipt>) = tokio::try_join!(
        rpc.call("eth_getTransactionByHash", json!([hash])),
        rpc.call("eth_getTransactionReceipt", json!([hash])),
    )?;
    let (sent, receipt) = sent
        .zip(receipt)
        .ok_or_else(|| lacks(rpc, &format!("transaction {hash}")))?;
    let block = head(rpc, &format!("{:#x}", height(rpc, receipt.block_number)?)).await?;
    Ok(Settlement {
        tx_hash: hash.to_owned(),
        ledger: block.height,
        ledger_hash: receipt.block_hash.to_string(),
        envelope_xdr: json!({"from": sent.from, "input": sent.input, "to": sent.to}).to_string(),
        result_xdr: json!({"logs": receipt.logs, "time": block.time}).to_string(),
        result_meta_xdr: String::new(),
        transfers: Vec::new(),
    })
}

/// Providers agree on no code or status for a range that is too wide.
fn may_be_too_wide(fault: &Fault) -> bool {
    matches!(
        fault,
        Fault::Refused { .. } | Fault::Status(400 | 413) | Fault::TooLarge(_)
    )
}

fn height(rpc: &Rpc, number: U256) -> Result<u32, RpcError> {
    number
        .try_into()
        .map_err(|_| rpc.malformed("a block number is beyond 32 bits"))
}
