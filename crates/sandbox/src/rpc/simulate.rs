//! `simulateTransaction`. A failure is an `error` in the result, not a JSON-RPC error.

use serde::Deserialize;
use serde_json::{Value, json};
use soroban_env_host::e2e_invoke::RecordingInvocationAuthMode as AuthMode;
use soroban_simulation::simulation::{
    LedgerEntryDiff, SimulationAdjustmentConfig, simulate_extend_ttl_op,
    simulate_invoke_host_function_op, simulate_restore_op,
};
use stellar_xdr::{
    AccountId, InvokeHostFunctionOp, Memo, OperationBody, SorobanTransactionData, TransactionExt,
};

use super::merged;
use crate::chain::Chain;
use crate::encoding::{all_to_base64, from_base64, random_bytes, to_base64};
use crate::settings::SOROBAN;
use crate::tx::Tx;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    transaction: String,
    resource_config: Option<ResourceConfig>,
    auth_mode: Option<String>,
    use_upgraded_auth: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResourceConfig {
    instruction_leeway: Option<u32>,
}

pub(super) fn simulate(chain: &Chain, request: Request) -> Value {
    let outcome = run(chain, &request).unwrap_or_else(|error| json!({"error": error}));
    merged(outcome, json!({"latestLedger": chain.now().sequence}))
}

fn run(chain: &Chain, request: &Request) -> Result<Value, String> {
    let envelope = from_base64(&request.transaction);
    let tx = Tx::new(envelope.map_err(|_| "Could not unmarshal transaction")?);
    let [operation] = tx.inner.operations.as_slice() else {
        return Err("Transaction contains more than one operation".to_owned());
    };
    let mut adjustment = SimulationAdjustmentConfig::default_adjustment();
    let config = request.resource_config.as_ref();
    if let Some(leeway) = config.and_then(|it| it.instruction_leeway) {
        let margin = &mut adjustment.instructions.additive_factor;
        *margin = leeway.max(*margin);
    }
    let footprint = || match &tx.inner.ext {
        TransactionExt::V1(data) => Ok(&data.resources.footprint),
        TransactionExt::V0 => Err("To extend or restore, the transaction needs Soroban data"),
    };
    let (state, ledger) = (chain.state.snapshot(), chain.now().ledger_info());
    let data = match &operation.body {
        OperationBody::InvokeHostFunction(_) if tx.inner.memo != Memo::None => {
            return Err("Soroban transactions do not support memos".to_owned());
        }
        OperationBody::InvokeHostFunction(op) => {
            return invoke(chain, request, &adjustment, op, &tx.source_of(operation));
        }
        OperationBody::ExtendFootprintTtl(op) => {
            let keys = &footprint()?.read_only;
            simulate_extend_ttl_op(&*state, &SOROBAN, &adjustment, &ledger, keys, op.extend_to)
                .map(|result| result.transaction_data)
        }
        OperationBody::RestoreFootprint(_) => {
            let keys = &footprint()?.read_write;
            simulate_restore_op(&*state, &SOROBAN, &adjustment, &ledger, keys)
                .map(|result| result.transaction_data)
        }
        other => {
            let kind = other.name();
            return Err(format!(
                "Transaction contains unsupported operation type: {kind}"
            ));
        }
    };
    Ok(resources(&data.map_err(|error| format!("{error:#}"))?))
}

fn invoke(
    chain: &Chain,
    request: &Request,
    adjustment: &SimulationAdjustmentConfig,
    op: &InvokeHostFunctionOp,
    source: &AccountId,
) -> Result<Value, String> {
    let simulated = simulate_invoke_host_function_op(
        chain.state.snapshot(),
        &SOROBAN,
        adjustment,
        &chain.now().ledger_info(),
        op.host_function.clone(),
        auth_mode(request, op)?,
        source,
        // Recorded nonces come from the seed: a fixed one would make every payment a replay.
        random_bytes(),
        true,
    )
    .map_err(|error| format!("{error:#}"))?;
    let events = json!({"events": all_to_base64(&simulated.diagnostic_events)});
    let returned = match simulated.invoke_result {
        Ok(returned) => returned,
        Err(error) => return Ok(merged(events, json!({"error": format!("{error:?}")}))),
    };
    let data = simulated
        .transaction_data
        .ok_or("no resources were recorded")?;
    let changes = simulated.modified_entries.iter().filter_map(state_change);
    let results = json!({
        "results": [{"auth": all_to_base64(&simulated.auth), "xdr": to_base64(&returned)}],
        "stateChanges": changes.collect::<Vec<_>>(),
    });
    Ok(merged(merged(resources(&data), events), results))
}

/// Unless told otherwise, entries that are present are enforced and absent ones recorded.
fn auth_mode(request: &Request, op: &InvokeHostFunctionOp) -> Result<AuthMode, String> {
    let upgraded = request.use_upgraded_auth.unwrap_or(false);
    let mode = request.auth_mode.as_deref().unwrap_or_default();
    match (mode, op.auth.is_empty()) {
        ("enforce", _) | ("", false) => Ok(AuthMode::Enforcing(op.auth.to_vec())),
        ("" | "record", true) => Ok(AuthMode::recording(true, upgraded)),
        ("record_allow_nonroot", true) => Ok(AuthMode::recording(false, upgraded)),
        ("record" | "record_allow_nonroot", false) => Err(format!(
            "cannot set authMode to '{mode}' with an auth footprint"
        )),
        _ => Err("authMode must be one of enforce, record, record_allow_nonroot".to_owned()),
    }
}

fn resources(data: &SorobanTransactionData) -> Value {
    json!({
        "transactionData": to_base64(data),
        "minResourceFee": data.resource_fee.to_string(),
    })
}

fn state_change(diff: &LedgerEntryDiff) -> Option<Value> {
    let (before, after) = (diff.state_before.as_ref(), diff.state_after.as_ref());
    let (kind, entry) = match (before, after) {
        (None, Some(entry)) => ("created", entry),
        (Some(entry), Some(_)) => ("updated", entry),
        (Some(entry), None) => ("deleted", entry),
        (None, None) => return None,
    };
    Some(json!({
        "type": kind,
        "key": to_base64(&entry.to_key()),
        "before": before.map(to_base64),
        "after": after.map(to_base64),
    }))
}
