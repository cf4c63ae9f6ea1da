//! `getHealth`, `getLatestLedger`, `getLedgers` and `getLedgerEntries`.

use serde::Deserialize;
use serde_json::{Value, json};
use stellar_xdr::LedgerKey;

use super::params::{Pagination, decode, require_retained};
use super::{Answer, RpcError, merged, window};
use crate::chain::Chain;
use crate::encoding::to_base64;
use crate::settings::PROTOCOL;

const DEFAULT_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 200;
const MOST_KEYS: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageRequest {
    start_ledger: Option<u32>,
    pagination: Option<Pagination>,
}

#[derive(Deserialize)]
pub(super) struct EntriesRequest {
    keys: Vec<String>,
}

/// Healthy however old the tip is: an idle sandbox closes no ledgers.
pub(super) fn health(chain: &Chain) -> Value {
    let retention = chain.config.retention_ledgers;
    let health = json!({"status": "healthy", "ledgerRetentionWindow": retention});
    merged(window(chain), health)
}

pub(super) fn latest(chain: &Chain) -> Value {
    let ledger = chain.history.latest();
    json!({
        "id": ledger.hash().to_string(),
        "protocolVersion": PROTOCOL,
        "sequence": ledger.sequence(),
        "closeTime": ledger.close_time().to_string(),
        "headerXdr": to_base64(ledger.header()),
        "metadataXdr": to_base64(&ledger.close_meta()),
    })
}

pub(super) fn page(chain: &Chain, request: PageRequest) -> Answer {
    let pagination = request.pagination.unwrap_or_default();
    let limit = pagination.limit(DEFAULT_PAGE, LARGEST_PAGE);
    let limit = limit.map_err(RpcError::invalid_request)?;
    let start = match (request.start_ledger.unwrap_or(0), pagination.cursor()) {
        (start, None) => start,
        (0, Some(cursor)) => {
            let last_seen: u32 = cursor.parse().map_err(RpcError::invalid_params)?;
            let next = last_seen.saturating_add(1);
            require_retained(chain, next).map_err(|it| RpcError::invalid_params(it.message))?;
            next
        }
        (_, Some(_)) => {
            let complaint = "startLedger and cursor cannot both be set";
            return Err(RpcError::invalid_request(complaint));
        }
    };
    require_retained(chain, start)?;

    let (oldest, latest) = (chain.history.oldest(), chain.history.latest());
    let last = latest.sequence().min(start + limit - 1);
    let mut page = json!({
        "latestLedger": latest.sequence(),
        "latestLedgerCloseTime": latest.close_time(),
        "oldestLedger": oldest.sequence(),
        "oldestLedgerCloseTime": oldest.close_time(),
        "cursor": last.to_string(),
    });
    let ledgers = chain.history.range(start..=last).iter().map(|ledger| {
        json!({
            "hash": ledger.hash().to_string(),
            "sequence": ledger.sequence(),
            "ledgerCloseTime": ledger.close_time().to_string(),
            "headerXdr": to_base64(&ledger.meta.ledger_header),
            "metadataXdr": to_base64(&ledger.close_meta()),
        })
    });
    page["ledgers"] = ledgers.collect();
    Ok(page)
}

pub(super) fn entries(chain: &Chain, request: EntriesRequest) -> Answer {
    if request.keys.len() > MOST_KEYS {
        return Err(RpcError::invalid_params(format!(
            "key count ({}) exceeds maximum supported ({MOST_KEYS})",
            request.keys.len(),
        )));
    }
    let latest = chain.history.latest().sequence();
    let mut entries = Vec::new();
    for text in &request.keys {
        let key: LedgerKey = decode("a key", text)?;
        if let LedgerKey::Ttl(_) = key {
            let complaint = "ledger ttl entries cannot be queried directly";
            return Err(RpcError::invalid_params(complaint));
        }
        let Some((entry, live_until)) = chain.state.get(&key) else {
            continue;
        };
        let mut found = json!({
            "key": text,
            "xdr": to_base64(&entry.data),
            "extXdr": to_base64(&entry.ext),
            "lastModifiedLedgerSeq": entry.last_modified_ledger_seq,
        });
        match live_until {
            Some(last) if last >= latest => found["liveUntilLedgerSeq"] = last.into(),
            // An archived entry is reported with a lifetime of 0; a temporary one is gone.
            Some(_) if crate::tx::is_persistent(&key) => found["liveUntilLedgerSeq"] = 0.into(),
            Some(_) => continue,
            None => {}
        }
        entries.push(found);
    }
    Ok(json!({"entries": entries, "latestLedger": latest}))
}
