//! A contract call's events, checked against the hash in its result.

use stellar_xdr::{
    ContractEvent, ContractEventBody, ContractEventType, InvokeHostFunctionSuccessPreImage,
    ScAddress, ScVal, TransactionMeta, TransactionResult,
};

use crate::applied::success_hash;
use crate::hash::hash_of;

/// A token's `transfer` event (SEP-41).
///
/// Any contract can emit one and name any asset in it, so compare `contract`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransferEvent {
    /// The contract that emitted the event.
    pub contract: ScAddress,
    /// Who paid.
    pub from: ScAddress,
    /// Who was paid. For a muxed recipient this is the base address.
    pub to: ScAddress,
    /// In the token's base units.
    pub amount: i128,
    /// The id of a muxed recipient.
    pub to_muxed_id: Option<u64>,
}

/// Why a call's events cannot be relied on.
///
/// Neither case shows forgery when the meta came from a server: some rewrite old events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EventsError {
    /// The call succeeded, yet the meta has no contract part.
    #[error("the meta holds no events for a contract call that succeeded")]
    Missing,
    /// The events are not the ones that the result commits to.
    #[error("the events do not match the hash in the transaction's result")]
    HashMismatch,
}

/// The `transfer` events of a successful contract call, in order.
///
/// A failed transaction has none. Nor has a classic operation: no hash covers its events.
pub fn transfers(
    result: &TransactionResult,
    meta: &TransactionMeta,
) -> Result<Vec<TransferEvent>, EventsError> {
    Ok(events(result, meta)?
        .iter()
        .filter_map(TransferEvent::from_event)
        .collect())
}

/// Every event of a successful contract call, once they are shown to match its result.
pub fn events<'a>(
    result: &TransactionResult,
    meta: &'a TransactionMeta,
) -> Result<&'a [ContractEvent], EventsError> {
    let Some(expected) = success_hash(result) else {
        return Ok(&[]);
    };
    let (return_value, events) = match meta {
        TransactionMeta::V3(meta) => meta
            .soroban_meta
            .as_ref()
            .map(|call| (&call.return_value, &call.events)),
        TransactionMeta::V4(meta) => meta
            .soroban_meta
            .as_ref()
            .and_then(|call| call.return_value.as_ref())
            .zip(meta.operations.first().map(|operation| &operation.events)),
        TransactionMeta::V0(_) | TransactionMeta::V1(_) | TransactionMeta::V2(_) => None,
    }
    .ok_or(EventsError::Missing)?;

    let preimage = InvokeHostFunctionSuccessPreImage {
        return_value: return_value.clone(),
        events: events.clone(),
    };
    if hash_of(&preimage) != expected {
        return Err(EventsError::HashMismatch);
    }
    Ok(events)
}

impl TransferEvent {
    /// Reads a `transfer` event; any other event gives `None`.
    pub(crate) fn from_event(event: &ContractEvent) -> Option<Self> {
        let ContractEventBody::V0(body) = &event.body;
        let [
            ScVal::Symbol(name),
            ScVal::Address(from),
            ScVal::Address(to),
            ..,
        ] = body.topics.as_slice()
        else {
            return None;
        };
        if event.type_ != ContractEventType::Contract || name.as_slice() != b"transfer" {
            return None;
        }
        let ScVal::I128(amount) = field(&body.data, "amount").unwrap_or(&body.data) else {
            return None;
        };
        Some(Self {
            contract: ScAddress::Contract(event.contract_id.clone()?),
            from: from.clone(),
            to: to.clone(),
            amount: amount.into(),
            to_muxed_id: match field(&body.data, "to_muxed_id") {
                Some(ScVal::U64(id)) => Some(*id),
                _ => None,
            },
        })
    }
}

fn field<'a>(data: &'a ScVal, name: &str) -> Option<&'a ScVal> {
    let ScVal::Map(Some(map)) = data else {
        return None;
    };
    map.iter()
        .find(|entry| matches!(&entry.key, ScVal::Symbol(key) if key.as_slice() == name.as_bytes()))
        .map(|entry| &entry.val)
}
