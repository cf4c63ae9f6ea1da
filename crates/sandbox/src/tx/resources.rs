//! What a Soroban transaction declares, and the part of its fee that this fixes.

use std::collections::BTreeSet;

use soroban_env_host::fees::{TransactionResources, compute_transaction_resource_fee};
use soroban_env_host::ledger_info::get_key_durability;
use stellar_xdr::{
    ContractDataDurability, LedgerKey, OperationBody, SorobanTransactionData,
    SorobanTransactionDataExt,
};

use super::Tx;
use crate::encoding::{length, size_of_xdr};
use crate::settings::{self, SOROBAN};

/// Far above any balance; it keeps sums of fees from overflowing.
const MAX_RESOURCE_FEE: i64 = 1 << 50;

/// Holds the declaration against the network's limits; the error says which it breaks.
pub(super) fn check_declared(tx: &Tx, data: &SorobanTransactionData) -> Result<(), &'static str> {
    let declared = declared(tx, data, 0);
    let footprint = &data.resources.footprint;
    let keys = footprint_keys(data);
    let restored = restored_indices(data);
    let restorable = |&index: &u32| {
        let key = footprint.read_write.get(index as usize);
        key.is_some_and(is_persistent)
    };
    let rules = [
        (
            declared.instructions <= settings::MAX_INSTRUCTIONS,
            "instructions exceed the network limit",
        ),
        (
            declared.disk_read_bytes <= settings::MAX_DISK_READ_BYTES
                && declared.disk_read_entries <= settings::MAX_DISK_READ_ENTRIES,
            "disk reads exceed the network limit",
        ),
        (
            declared.write_bytes <= settings::MAX_WRITE_BYTES
                && declared.write_entries <= settings::MAX_WRITE_ENTRIES,
            "writes exceed the network limit",
        ),
        (
            length(&keys) <= settings::MAX_FOOTPRINT_ENTRIES,
            "the footprint exceeds the network limit",
        ),
        (
            keys.iter().all(|key| is_usable(key)),
            "the footprint has a key of an unsupported type or size",
        ),
        (
            keys.iter().collect::<BTreeSet<_>>().len() == keys.len(),
            "the footprint repeats a key",
        ),
        (
            restored.is_sorted_by(|a, b| a < b) && restored.iter().all(restorable),
            "archived entries must be persistent read-write keys, in order",
        ),
        (
            declared.transaction_size_bytes <= settings::MAX_TRANSACTION_BYTES,
            "the transaction's size exceeds the network limit",
        ),
        (
            data.resource_fee <= MAX_RESOURCE_FEE,
            "the resource fee exceeds the network limit",
        ),
        (
            data.resource_fee >= fees(tx, data, 0).0,
            "the resource fee is lower than the declared resources cost",
        ),
    ];
    match rules.into_iter().find(|(holds, _)| !holds) {
        Some((_, broken)) => Err(broken),
        None => Ok(()),
    }
}

/// The non-refundable fee, and the refundable fee for this many bytes of events.
pub(super) fn fees(tx: &Tx, data: &SorobanTransactionData, event_bytes: u32) -> (i64, i64) {
    compute_transaction_resource_fee(&declared(tx, data, event_bytes), &SOROBAN.fee_configuration)
}

/// Read-only keys, then read-write keys: the order that the host expects.
pub(super) fn footprint_keys(data: &SorobanTransactionData) -> Vec<&LedgerKey> {
    let footprint = &data.resources.footprint;
    let read_only = footprint.read_only.iter();
    read_only.chain(footprint.read_write.iter()).collect()
}

/// Positions in the read-write footprint of the archived entries to restore.
pub(super) fn restored_indices(data: &SorobanTransactionData) -> &[u32] {
    match &data.ext {
        SorobanTransactionDataExt::V0 => &[],
        SorobanTransactionDataExt::V1(ext) => &ext.archived_soroban_entries,
    }
}

pub(crate) fn is_persistent(key: &LedgerKey) -> bool {
    get_key_durability(key) == Some(ContractDataDurability::Persistent)
}

/// Live contract entries are held in memory; only the others count as disk reads.
pub(super) fn is_classic(key: &LedgerKey) -> bool {
    get_key_durability(key).is_none()
}

fn is_usable(key: &LedgerKey) -> bool {
    let supported =
        !is_classic(key) || matches!(key, LedgerKey::Account(_) | LedgerKey::Trustline(_));
    supported && size_of_xdr(key) <= settings::MAX_DATA_KEY_BYTES
}

fn declared(tx: &Tx, data: &SorobanTransactionData, event_bytes: u32) -> TransactionResources {
    let resources = &data.resources;
    let write_entries = length(&resources.footprint.read_write);
    let operation = tx.inner.operations.first().map(|operation| &operation.body);
    let disk_read_entries = if let Some(OperationBody::RestoreFootprint(_)) = operation {
        write_entries
    } else {
        let mut keys = footprint_keys(data);
        keys.retain(|key| is_classic(key));
        length(&keys) + length(restored_indices(data))
    };
    TransactionResources {
        instructions: resources.instructions,
        disk_read_entries,
        write_entries,
        disk_read_bytes: resources.disk_read_bytes,
        write_bytes: resources.write_bytes,
        contract_events_size_bytes: event_bytes,
        transaction_size_bytes: match tx.fee_bump() {
            Some(bump) => size_of_xdr(&bump.tx.inner_tx),
            None => size_of_xdr(&tx.envelope),
        },
    }
}
