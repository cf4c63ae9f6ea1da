//! The network's parameters: those of Stellar's testnet at protocol 30.

use std::sync::LazyLock;

use soroban_env_host::budget::Budget;
use soroban_env_host::fees::{
    FeeConfiguration, MINIMUM_RENT_WRITE_FEE_PER_1KB, RentFeeConfiguration,
};
use soroban_env_host::{HostError, LedgerInfo};
use soroban_simulation::NetworkConfig;
use stellar_xdr::{ContractCostParamEntry, ContractCostParams, ContractCostType, ExtensionPoint};

use crate::encoding::{list, sha256};

/// The official SDKs accept no passphrase but testnet's and pubnet's.
pub(crate) const PASSPHRASE: &str = "Test SDF Network ; September 2015";
pub(crate) static NETWORK_ID: LazyLock<[u8; 32]> = LazyLock::new(|| sha256(PASSPHRASE.as_bytes()));
pub(crate) const PROTOCOL: u32 = 30;

pub(crate) const STROOPS_PER_XLM: i64 = 10_000_000;
pub(crate) const BASE_FEE: u32 = 100;
pub(crate) const BASE_RESERVE: u32 = 5_000_000;
pub(crate) const MAX_SUBENTRIES: u32 = 1000;

pub(crate) const MIN_PERSISTENT_TTL: u32 = 120_960;
pub(crate) const MAX_TTL: u32 = 3_110_400;
const MIN_TEMPORARY_TTL: u32 = 720;

pub(crate) const MAX_INSTRUCTIONS: u32 = 400_000_000;
pub(crate) const MAX_MEMORY_BYTES: u32 = 41_943_040;
pub(crate) const MAX_DISK_READ_BYTES: u32 = 200_000;
pub(crate) const MAX_DISK_READ_ENTRIES: u32 = 200;
pub(crate) const MAX_WRITE_BYTES: u32 = 132_096;
pub(crate) const MAX_WRITE_ENTRIES: u32 = 200;
pub(crate) const MAX_FOOTPRINT_ENTRIES: u32 = 400;
pub(crate) const MAX_TRANSACTION_BYTES: u32 = 132_096;
pub(crate) const MAX_EVENTS_BYTES: u32 = 16_384;
pub(crate) const MAX_CONTRACT_BYTES: u32 = 131_072;
pub(crate) const MAX_DATA_KEY_BYTES: u32 = 250;
pub(crate) const MAX_DATA_ENTRY_BYTES: u32 = 65_536;

const FEE_PER_WRITE_ENTRY: i64 = 1250;
const FEE_PER_WRITE_1KB: i64 = 437;

pub(crate) static SOROBAN: LazyLock<NetworkConfig> = LazyLock::new(|| {
    let (cpu_cost_params, memory_cost_params) =
        host_cost_tables().expect("an unlimited budget accepts any charge");
    NetworkConfig {
        fee_configuration: FeeConfiguration {
            fee_per_instruction_increment: 3,
            fee_per_disk_read_entry: 781,
            fee_per_write_entry: FEE_PER_WRITE_ENTRY,
            fee_per_disk_read_1kb: 223,
            fee_per_write_1kb: FEE_PER_WRITE_1KB,
            fee_per_historical_1kb: 2029,
            fee_per_contract_event_1kb: 2500,
            fee_per_transaction_size_1kb: 203,
        },
        rent_fee_configuration: RentFeeConfiguration {
            fee_per_write_1kb: FEE_PER_WRITE_1KB,
            // Rent grows with the size of all state, and a sandbox's is tiny.
            fee_per_rent_1kb: MINIMUM_RENT_WRITE_FEE_PER_1KB,
            fee_per_write_entry: FEE_PER_WRITE_ENTRY,
            persistent_rent_rate_denominator: 1215,
            temporary_rent_rate_denominator: 2430,
        },
        tx_max_instructions: MAX_INSTRUCTIONS.into(),
        tx_memory_limit: MAX_MEMORY_BYTES,
        cpu_cost_params,
        memory_cost_params,
        min_temp_entry_ttl: MIN_TEMPORARY_TTL,
        min_persistent_entry_ttl: MIN_PERSISTENT_TTL,
        max_entry_ttl: MAX_TTL,
    }
});

/// The ledger that a transaction is checked for, or runs in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub(crate) sequence: u32,
    /// Unix seconds.
    pub(crate) close_time: u64,
}

impl Moment {
    pub(crate) fn ledger_info(self) -> LedgerInfo {
        let mut info = LedgerInfo {
            protocol_version: PROTOCOL,
            sequence_number: self.sequence,
            timestamp: self.close_time,
            network_id: *NETWORK_ID,
            base_reserve: BASE_RESERVE,
            ..LedgerInfo::default()
        };
        SOROBAN.fill_config_fields_in_ledger_info(&mut info);
        info
    }
}

pub(crate) fn budget(instructions: u32) -> Result<Budget, HostError> {
    Budget::try_from_configs(
        instructions.into(),
        MAX_MEMORY_BYTES.into(),
        SOROBAN.cpu_cost_params.clone(),
        SOROBAN.memory_cost_params.clone(),
    )
}

/// The host's own CPU and memory cost tables.
///
/// The host does not export them, and empty tables meter nothing. Every cost is
/// `constant + linear * input / 128`, so charging inputs 0 and 128 reads it back.
fn host_cost_tables() -> Result<(ContractCostParams, ContractCostParams), HostError> {
    let budget = Budget::default();
    budget.reset_unlimited()?;
    let row = |at_zero: u64, at_both: u64| ContractCostParamEntry {
        ext: ExtensionPoint::V0,
        const_term: at_zero.cast_signed(),
        linear_term: (at_both - 2 * at_zero).cast_signed(),
    };
    let (mut cpu, mut memory) = (Vec::new(), Vec::new());
    for cost in ContractCostType::VARIANTS {
        let takes_input = budget.get_tracker(cost)?.inputs.is_some();
        budget.charge(cost, takes_input.then_some(0))?;
        let first = budget.get_tracker(cost)?;
        budget.charge(cost, takes_input.then_some(128))?;
        let both = budget.get_tracker(cost)?;
        cpu.push(row(first.cpu, both.cpu));
        memory.push(row(first.mem, both.mem));
    }
    Ok((
        ContractCostParams(list(cpu)),
        ContractCostParams(list(memory)),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_read_back_are_the_ones_testnet_publishes() {
        let terms = |table: &ContractCostParams, cost: ContractCostType| {
            let row = &table[cost as usize];
            (row.const_term, row.linear_term)
        };
        let (cpu, memory) = (&SOROBAN.cpu_cost_params, &SOROBAN.memory_cost_params);
        assert_eq!(terms(cpu, ContractCostType::WasmInsnExec), (4, 0));
        assert_eq!(terms(cpu, ContractCostType::MemAlloc), (434, 16));
        assert_eq!(terms(memory, ContractCostType::ValSer), (242, 384));
    }
}
