//! The methods that only the sandbox has, so that a run never waits for real time.

use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};

use super::params::Integer;
use super::{Answer, RpcError};
use crate::Error;
use crate::assets::USDC;
use crate::chain::Chain;
use crate::handle::holding;
use crate::server::Urls;
use crate::settings::MAX_TTL;

/// One call closes no more, so that it answers in seconds. The caller asks again.
const LEDGERS_PER_CALL: u32 = 10_000;
/// The last second of the year 9999, past which a close time cannot be written as a date.
const LATEST_TIME: u64 = 253_402_300_799;

#[derive(Deserialize)]
pub(super) struct HoldRequest {
    hold: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct ReleaseRequest {
    hold: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AdvanceRequest {
    to_ledger: Option<Integer<u32>>,
    to_time: Option<Integer<u64>>,
}

#[derive(Deserialize)]
pub(super) struct MintRequest {
    address: String,
    amount: Integer<u64>,
}

pub(super) fn info(chain: &Chain, urls: &Urls) -> Value {
    json!({
        "instant": chain.is_instant(),
        "ledgerMs": chain.config.ledger_ms,
        "archiveUrl": urls.archive,
        "archiveMirrors": urls.archive_mirrors,
        "validator": chain.validator.id().to_string(),
    })
}

pub(super) fn hold(chain: &mut Chain, request: HoldRequest) -> Value {
    // Against a tip dated in the future, this run's payments would look expired from birth.
    if chain.is_instant() && chain.tip_is_in_the_future() {
        chain.close();
    }
    json!({"hold": chain.holds.take(request.hold, Instant::now())})
}

pub(super) fn release(chain: &mut Chain, request: ReleaseRequest) -> Value {
    chain.holds.release(&request.hold);
    json!({})
}

pub(super) fn advance(chain: &mut Chain, request: AdvanceRequest) -> Answer {
    let start = chain.history.latest().sequence();
    let to_ledger = request.to_ledger.map_or(start, |it| it.0);
    let to_time = request.to_time.map_or(0, |it| it.0);
    if to_ledger.saturating_sub(start) > MAX_TTL || to_time > LATEST_TIME {
        return Err(RpcError::invalid_params(format!(
            "toLedger may be at most {MAX_TTL} ledgers ahead, and toTime is in Unix seconds"
        )));
    }
    if chain.is_instant() && !chain.holds.any_live(Instant::now()) {
        let reached = to_ledger.min(start + LEDGERS_PER_CALL);
        (start..reached).for_each(|_| chain.close());
        if reached == to_ledger && chain.history.latest().close_time() < to_time {
            chain.close_in_the_future(to_time);
        }
    }
    let latest = chain.history.latest();
    Ok(json!({"latestLedger": latest.sequence(), "closeTime": latest.close_time()}))
}

pub(super) fn mint(chain: &mut Chain, request: MintRequest) -> Answer {
    let mut credit = || -> Result<i128, Error> {
        let (holder, usdc) = holding(&request.address, &USDC.address)?;
        let held = chain.balance(&holder, usdc)?;
        let balance = held.checked_add(request.amount.0.into());
        let balance = balance.ok_or(Error::Amount)?;
        chain.set_balance(&holder, usdc, balance)?;
        Ok(balance)
    };
    let balance = credit().map_err(RpcError::invalid_params)?;
    Ok(json!({"balance": balance.to_string()}))
}
