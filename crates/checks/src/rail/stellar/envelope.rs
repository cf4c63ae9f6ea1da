//! The parts of a transaction envelope that identify a payment.

use counterfoil_record::{Instrument, Payment};
use counterfoil_wire::authorization::{address_credentials, inner_transaction};
use counterfoil_wire::stellar::decode_xdr;
use stellar_xdr::{
    AccountId, InvokeHostFunctionOp, OperationBody, Preconditions, SorobanAddressCredentials,
    SorobanAuthorizationEntry, TransactionEnvelope,
};

/// A payment's transaction, unless it is a voucher.
pub fn envelope_of(payment: &Payment) -> Option<TransactionEnvelope> {
    decode_xdr(envelope_text(payment)?).ok()
}

pub(crate) fn envelope_text(payment: &Payment) -> Option<&str> {
    match &payment.instrument {
        Instrument::Transaction { envelope_xdr } => Some(envelope_xdr),
        Instrument::Voucher { .. } => None,
    }
}

pub(crate) fn host_calls(
    envelope: &TransactionEnvelope,
) -> impl Iterator<Item = &InvokeHostFunctionOp> {
    let operations = inner_transaction(envelope)
        .into_iter()
        .flat_map(|tx| tx.operations.iter());
    operations.filter_map(|operation| match &operation.body {
        OperationBody::InvokeHostFunction(call) => Some(call),
        _ => None,
    })
}

/// The authorization entries that have a nonce.
pub fn address_entries(
    envelope: &TransactionEnvelope,
) -> impl Iterator<Item = (&SorobanAuthorizationEntry, &SorobanAddressCredentials)> {
    let entries = host_calls(envelope).flat_map(|call| call.auth.iter());
    entries.filter_map(|entry| Some((entry, address_credentials(entry)?)))
}

pub(crate) fn is_signed(envelope: &TransactionEnvelope) -> bool {
    !matches!(envelope, TransactionEnvelope::Tx(signed) if signed.signatures.is_empty())
}

pub(crate) fn same_calls(one: &TransactionEnvelope, other: &TransactionEnvelope) -> bool {
    host_calls(one).next().is_some() && host_calls(one).eq(host_calls(other))
}

/// The source account and sequence number, which only one transaction can use.
pub(crate) fn sequence_of(envelope: &TransactionEnvelope) -> Option<(AccountId, i64)> {
    inner_transaction(envelope).map(|tx| (tx.source_account.clone().account_id(), tx.seq_num.0))
}

pub(crate) fn max_time(envelope: &TransactionEnvelope) -> Option<u64> {
    let bounds = match &inner_transaction(envelope)?.cond {
        Preconditions::None => None,
        Preconditions::Time(bounds) => Some(bounds),
        Preconditions::V2(conditions) => conditions.time_bounds.as_ref(),
    };
    bounds.map(|it| it.max_time.0).filter(|max| *max != 0)
}
