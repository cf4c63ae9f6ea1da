//! What became of each payment, read from a record's settlements.

use counterfoil_record::{Payment, Record};
use counterfoil_wire::authorization::{self, entry_call, transaction_hash, verify_entry};
use counterfoil_wire::stellar::Network;
use stellar_xdr::{SorobanAuthorizationEntry, TransactionEnvelope};

use super::envelope::{address_entries, is_signed, max_time, same_calls, sequence_of};
use super::settled::Settled;
use crate::evidence::Evidence;
use crate::rail::Fate;

pub(crate) fn fate<'r>(evidence: &Evidence<'r>, payment: &Payment, network: Network) -> Fate<'r> {
    let (record, settled) = (evidence.record, &evidence.settled);
    let Some(envelope) = evidence.envelope(payment) else {
        return Fate::Open;
    };
    let last = record.run.ledgers.as_ref().map_or(0, |range| range.last);
    let fates: Vec<Fate> = address_entries(envelope)
        .map(|(entry, credentials)| {
            let used = settled.iter().find_map(|tx| {
                let mut twins = tx.twins_of(credentials).filter(|twin| tx.consumed(twin));
                // Anyone can write our nonce into an entry, but only we can sign it for another
                // call. Unless that call is a retirement, the record misstates what was signed.
                twins.find_map(|twin| match twin {
                    _ if twin.root_invocation == entry.root_invocation => {
                        Some(Fate::Spent(tx.stored))
                    }
                    _ if verify_entry(twin, network).is_err() => None,
                    _ if is_retirement(twin) => Some(Fate::Dead),
                    _ => Some(Fate::Spent(tx.stored)),
                })
            });
            let expired = credentials.signature_expiration_ledger <= last;
            used.unwrap_or(if expired { Fate::Dead } else { Fate::Open })
        })
        .collect();
    if fates.is_empty() {
        return fate_without_nonce(record, settled, envelope, network);
    }
    let spent = fates.iter().find(|fate| matches!(fate, Fate::Spent(_)));
    let open = fates.iter().find(|fate| **fate == Fate::Open);
    *spent.or(open).unwrap_or(&Fate::Dead)
}

/// Whether an entry uses up its nonce on a transfer from an account to itself.
pub(crate) fn is_retirement(entry: &SorobanAuthorizationEntry) -> bool {
    let transfer = entry_call(entry).and_then(|call| authorization::Transfer::try_from(call).ok());
    entry.root_invocation.sub_invocations.is_empty() && transfer.is_some_and(|it| it.from == it.to)
}

/// With no nonce, a signed envelope lives until its sequence number is used or
/// its time is up. An unsigned one authorizes nothing, though a careless sponsor
/// may still run its call.
fn fate_without_nonce<'r>(
    record: &Record,
    settled: &[Settled<'r>],
    envelope: &TransactionEnvelope,
    network: Network,
) -> Fate<'r> {
    let hash = transaction_hash(envelope, network);
    let is_it = |tx: &&Settled| match is_signed(envelope) {
        true => tx.applied.is_named(&hash),
        false => same_calls(&tx.applied.envelope, envelope),
    };
    if let Some(tx) = settled
        .iter()
        .filter(is_it)
        .find(|tx| tx.applied.succeeded())
    {
        return Fate::Spent(tx.stored);
    }
    let closed_at = record
        .run
        .ledgers
        .as_ref()
        .map(|it| it.last_closed_at.timestamp());
    let timed_out = max_time(envelope)
        .zip(closed_at)
        .is_some_and(|(max, now)| max < now.max(0) as u64);
    let replaced = settled
        .iter()
        .any(|tx| sequence_of(&tx.applied.envelope) == sequence_of(envelope));
    if !is_signed(envelope) || timed_out || replaced {
        Fate::Dead
    } else {
        Fate::Open
    }
}
