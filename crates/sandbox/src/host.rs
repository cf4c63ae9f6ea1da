//! What the Soroban host needs between calls, and how its writes reach the ledger.

use std::fmt::Debug;

use soroban_env_host::budget::{AsBudget, Budget};
use soroban_env_host::e2e_invoke::LedgerEntryChange;
use soroban_env_host::{CompilationContext, ErrorHandler, HostError, ModuleCache, Val};
use stellar_xdr::{LedgerEntry, LedgerEntryData, LedgerKey};

use crate::encoding::from_bytes;
use crate::settings::PROTOCOL;
use crate::state::State;

/// Every uploaded contract, parsed.
///
/// Simulation prices a call as if its module were cached, as it is on a
/// validator. Without the cache a call would overrun its own simulated budget.
pub(crate) struct Modules(ModuleCache);

impl Modules {
    pub(crate) fn new() -> Result<Self, HostError> {
        ModuleCache::new(&Unmetered::new()?).map(Self)
    }

    pub(crate) fn cache(&self) -> ModuleCache {
        self.0.clone()
    }

    /// Writes a successful call's changes, and parses any contract among them.
    pub(crate) fn commit(
        &self,
        state: &mut State,
        changes: &[LedgerEntryChange],
    ) -> Result<(), HostError> {
        for change in changes {
            let key: LedgerKey = from_bytes(&change.encoded_key)?;
            let live_until = change
                .ttl_change
                .as_ref()
                .map(|ttl| ttl.new_live_until_ledger);
            if let Some(encoded) = &change.encoded_new_value {
                let entry: LedgerEntry = from_bytes(encoded)?;
                if let LedgerEntryData::ContractCode(contract) = &entry.data {
                    let context = Unmetered::new()?;
                    self.0
                        .parse_and_cache_module_simple(&context, PROTOCOL, &contract.code)?;
                }
                state.put(entry.data, live_until);
            } else if !change.read_only {
                state.remove(key);
            } else if let Some(live_until) = live_until {
                state.extend(&key, live_until);
            }
        }
        Ok(())
    }
}

/// Parsing for the cache is the network's cost, not a transaction's.
#[derive(Clone)]
struct Unmetered(Budget);

impl Unmetered {
    fn new() -> Result<Self, HostError> {
        let budget = Budget::default();
        budget.reset_unlimited()?;
        Ok(Self(budget))
    }
}

impl AsBudget for Unmetered {
    fn as_budget(&self) -> &Budget {
        &self.0
    }
}

impl ErrorHandler for Unmetered {
    fn map_err<T, E: Debug>(&self, result: Result<T, E>) -> Result<T, HostError>
    where
        soroban_env_host::Error: From<E>,
    {
        result.map_err(|error| self.error(error.into(), "", &[]))
    }

    fn error(&self, error: soroban_env_host::Error, _: &str, _: &[Val]) -> HostError {
        error.into()
    }
}

impl CompilationContext for Unmetered {}
