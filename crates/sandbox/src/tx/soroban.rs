//! The three Soroban operations, held to the resources that they declared.

use soroban_env_host::HostError;
use soroban_env_host::budget::Budget;
use soroban_env_host::e2e_invoke::{
    self, LedgerEntryChange, TtlLedgerEntryMeta, entry_size_for_rent, extract_rent_changes,
};
use soroban_env_host::fees::{LedgerEntryRentChange, compute_rent_fee};
use stellar_xdr::{
    AccountId, ContractEvent, DiagnosticEvent, ExtendFootprintTtlResult, Hash, HostFunction,
    InvokeHostFunctionOp, InvokeHostFunctionResult, InvokeHostFunctionSuccessPreImage, LedgerEntry,
    LedgerEntryData, LedgerKey, OperationBody, OperationResult, OperationResultTr,
    RestoreFootprintResult, ScErrorType, ScVal, SorobanTransactionData,
};

use super::classic::Outcome;
use super::resources::{self, footprint_keys, is_classic, is_persistent, restored_indices};
use super::{Tx, events};
use crate::encoding::{from_bytes, hash_of, length, list, random_bytes, size_of_xdr, to_bytes};
use crate::host::Modules;
use crate::settings::{self, MAX_TTL, MIN_PERSISTENT_TTL, Moment, SOROBAN};
use crate::state::State;

/// One Soroban operation being applied.
pub(super) struct Call<'a> {
    pub(super) state: &'a mut State,
    pub(super) modules: &'a Modules,
    pub(super) at: Moment,
    pub(super) tx: &'a Tx,
    pub(super) data: &'a SorobanTransactionData,
    pub(super) diagnostics: &'a mut Vec<DiagnosticEvent>,
}

/// What a successful operation produced and used.
#[derive(Default)]
pub(super) struct Effects {
    pub(super) return_value: Option<ScVal>,
    pub(super) events: Vec<ContractEvent>,
    pub(super) rent_fee: i64,
    /// Rent and events together.
    pub(super) refundable_fee: i64,
}

/// A failure, before it is put in the terms of one of the three operations.
enum Failure {
    Malformed,
    Trapped,
    OverLimit(&'static str),
    Archived,
    FeeTooLow,
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        if error.error.is_type(ScErrorType::Budget) {
            Self::OverLimit("the call used more instructions or memory than it may")
        } else {
            Self::Trapped
        }
    }
}

/// The checks that need no ledger.
pub(super) fn check(body: &OperationBody, data: &SorobanTransactionData) -> Outcome {
    let footprint = &data.resources.footprint;
    let valid = match body {
        OperationBody::InvokeHostFunction(op) => match &op.host_function {
            HostFunction::UploadContractWasm(wasm) => length(wasm) <= settings::MAX_CONTRACT_BYTES,
            _ => true,
        },
        OperationBody::ExtendFootprintTtl(op) => {
            op.extend_to < MAX_TTL
                && footprint.read_write.is_empty()
                && !footprint.read_only.iter().any(is_classic)
        }
        _ => footprint.read_only.is_empty() && footprint.read_write.iter().all(is_persistent),
    };
    if valid {
        Ok(succeeded(body, &Effects::default()))
    } else {
        Err(failed(body, &Failure::Malformed))
    }
}

impl Call<'_> {
    /// Runs an operation that passed [`check`]. The caller undoes a failure's writes.
    pub(super) fn apply(
        mut self,
        source: &AccountId,
        body: &OperationBody,
    ) -> Result<(OperationResult, Effects), OperationResult> {
        let outcome = match body {
            OperationBody::InvokeHostFunction(op) => self.invoke(source, op),
            OperationBody::ExtendFootprintTtl(op) => self.extend(op.extend_to),
            _ => self.restore(),
        };
        match outcome {
            Ok(effects) => Ok((succeeded(body, &effects), effects)),
            Err(failure) => {
                if let Failure::OverLimit(reason) = failure {
                    self.diagnostics.push(events::diagnostic(reason));
                }
                Err(failed(body, &failure))
            }
        }
    }

    fn invoke(
        &mut self,
        source: &AccountId,
        op: &InvokeHostFunctionOp,
    ) -> Result<Effects, Failure> {
        let (entries, restored) = self.load_footprint()?;
        let output = e2e_invoke::invoke_host_function(
            &settings::budget(self.data.resources.instructions)?,
            true,
            to_bytes(&op.host_function),
            to_bytes(&self.data.resources),
            &restored,
            to_bytes(source),
            op.auth.iter().map(to_bytes),
            self.at.ledger_info(),
            entries.into_iter(),
            random_bytes().to_vec(),
            self.diagnostics,
            None,
            Some(self.modules.cache()),
        )?;
        let returned = output.encoded_invoke_result?;
        self.check_writes(&output.ledger_changes)?;
        let emitted = output.encoded_contract_events.iter();
        let event_bytes = length(&returned) + emitted.clone().map(|it| length(it)).sum::<u32>();
        if event_bytes > settings::MAX_EVENTS_BYTES {
            return Err(Failure::OverLimit("events exceed the network limit"));
        }
        let effects = Effects {
            return_value: Some(from_bytes(&returned).map_err(HostError::from)?),
            events: emitted
                .map(|event| from_bytes(event).map_err(HostError::from))
                .collect::<Result<_, _>>()?,
            ..self.charge(&extract_rent_changes(&output.ledger_changes), event_bytes)?
        };
        self.modules.commit(self.state, &output.ledger_changes)?;
        Ok(effects)
    }

    /// The footprint's entries for the host, and which of them it is to restore.
    fn load_footprint(&self) -> Result<(Vec<HostEntry>, Vec<u32>), Failure> {
        let read_only = length(&self.data.resources.footprint.read_only);
        let (mut entries, mut restored, mut disk_bytes) = (Vec::new(), Vec::new(), 0);
        for (position, key) in (0u32..).zip(footprint_keys(self.data)) {
            let Some((entry, mut live_until)) = self.state.get(key) else {
                entries.push((None, None));
                continue;
            };
            let encoded = to_bytes(&*entry);
            let expired = live_until.is_some_and(|last| last < self.at.sequence);
            if expired && !is_persistent(key) {
                entries.push((None, None));
                continue;
            }
            if expired {
                let index = position.checked_sub(read_only);
                let declared = index.filter(|it| restored_indices(self.data).contains(it));
                restored.push(declared.ok_or(Failure::Archived)?);
                live_until = Some(self.restored_until());
            }
            if expired || is_classic(key) {
                disk_bytes += length(&encoded);
            }
            let ttl = match live_until {
                Some(live_until_ledger) => Some(TtlLedgerEntryMeta {
                    live_until_ledger,
                    entry_size_for_rent: rent_size(&entry)?,
                }),
                None => None,
            };
            entries.push((Some(encoded), ttl));
        }
        if disk_bytes > self.data.resources.disk_read_bytes {
            return Err(Failure::OverLimit("more bytes were read than declared"));
        }
        Ok((entries, restored))
    }

    fn check_writes(&self, changes: &[LedgerEntryChange]) -> Result<(), Failure> {
        let mut written = 0;
        for encoded in changes
            .iter()
            .filter_map(|it| it.encoded_new_value.as_ref())
        {
            written += length(encoded);
            let entry: LedgerEntry = from_bytes(encoded).map_err(HostError::from)?;
            let is_data = matches!(entry.data, LedgerEntryData::ContractData(_));
            if is_data && length(encoded) > settings::MAX_DATA_ENTRY_BYTES {
                return Err(Failure::OverLimit("an entry exceeds the network limit"));
            }
        }
        if written > self.data.resources.write_bytes {
            return Err(Failure::OverLimit("more bytes were written than declared"));
        }
        Ok(())
    }

    fn extend(&mut self, extend_to: u32) -> Result<Effects, Failure> {
        let until = self.at.sequence + extend_to;
        let mut rent = Vec::new();
        for key in footprint_keys(self.data) {
            if let Some((entry, Some(last))) = self.state.get(key)
                && (self.at.sequence..until).contains(&last)
            {
                rent.push(rent_change(key, &entry, Some(last), until)?);
                self.state.extend(key, until);
            }
        }
        self.charge(&rent, 0)
    }

    fn restore(&mut self) -> Result<Effects, Failure> {
        let until = self.restored_until();
        let (mut rent, mut bytes) = (Vec::new(), 0);
        for key in footprint_keys(self.data) {
            if let Some((entry, Some(last))) = self.state.get(key)
                && last < self.at.sequence
            {
                bytes += size_of_xdr(&*entry);
                rent.push(rent_change(key, &entry, None, until)?);
                self.state.extend(key, until);
            }
        }
        let declared = &self.data.resources;
        if bytes > declared.disk_read_bytes.min(declared.write_bytes) {
            return Err(Failure::OverLimit("more bytes were restored than declared"));
        }
        self.charge(&rent, 0)
    }

    fn restored_until(&self) -> u32 {
        self.at.sequence + MIN_PERSISTENT_TTL - 1
    }

    /// Rent and events are paid from what the declared resources left of the resource fee.
    fn charge(&self, rent: &[LedgerEntryRentChange], event_bytes: u32) -> Result<Effects, Failure> {
        let (fixed_fee, event_fee) = resources::fees(self.tx, self.data, event_bytes);
        let rent_fee = compute_rent_fee(rent, &SOROBAN.rent_fee_configuration, self.at.sequence);
        let refundable_fee = rent_fee.saturating_add(event_fee);
        if refundable_fee > self.data.resource_fee - fixed_fee {
            return Err(Failure::FeeTooLow);
        }
        Ok(Effects {
            rent_fee,
            refundable_fee,
            ..Effects::default()
        })
    }
}

type HostEntry = (Option<Vec<u8>>, Option<TtlLedgerEntryMeta>);

fn rent_size(entry: &LedgerEntry) -> Result<u32, HostError> {
    entry_size_for_rent(&Budget::default(), entry, size_of_xdr(entry))
}

/// With no `paid_until`, rent is due as on a new entry.
fn rent_change(
    key: &LedgerKey,
    entry: &LedgerEntry,
    paid_until: Option<u32>,
    until: u32,
) -> Result<LedgerEntryRentChange, HostError> {
    let size = rent_size(entry)?;
    Ok(LedgerEntryRentChange {
        is_persistent: is_persistent(key),
        is_code_entry: matches!(key, LedgerKey::ContractCode(_)),
        old_size_bytes: paid_until.map_or(0, |_| size),
        new_size_bytes: size,
        old_live_until_ledger: paid_until.unwrap_or(0),
        new_live_until_ledger: until,
    })
}

fn succeeded(body: &OperationBody, effects: &Effects) -> OperationResult {
    OperationResult::OpInner(match body {
        OperationBody::InvokeHostFunction(_) => {
            // This hash is what ties a call's events to the ledger's result set.
            let hash = effects.return_value.clone().map(|return_value| {
                hash_of(&InvokeHostFunctionSuccessPreImage {
                    return_value,
                    events: list(effects.events.clone()),
                })
            });
            let hash = hash.unwrap_or(Hash([0; 32]));
            OperationResultTr::InvokeHostFunction(InvokeHostFunctionResult::Success(hash))
        }
        OperationBody::ExtendFootprintTtl(_) => {
            OperationResultTr::ExtendFootprintTtl(ExtendFootprintTtlResult::Success)
        }
        _ => OperationResultTr::RestoreFootprint(RestoreFootprintResult::Success),
    })
}

fn failed(body: &OperationBody, failure: &Failure) -> OperationResult {
    use {
        ExtendFootprintTtlResult as Extend, InvokeHostFunctionResult as Invoke,
        RestoreFootprintResult as Restore,
    };
    OperationResult::OpInner(match body {
        OperationBody::InvokeHostFunction(_) => {
            OperationResultTr::InvokeHostFunction(match failure {
                Failure::Malformed => Invoke::Malformed,
                Failure::Trapped => Invoke::Trapped,
                Failure::OverLimit(_) => Invoke::ResourceLimitExceeded,
                Failure::Archived => Invoke::EntryArchived,
                Failure::FeeTooLow => Invoke::InsufficientRefundableFee,
            })
        }
        OperationBody::ExtendFootprintTtl(_) => {
            OperationResultTr::ExtendFootprintTtl(match failure {
                Failure::Malformed => Extend::Malformed,
                Failure::FeeTooLow => Extend::InsufficientRefundableFee,
                _ => Extend::ResourceLimitExceeded,
            })
        }
        _ => OperationResultTr::RestoreFootprint(match failure {
            Failure::Malformed => Restore::Malformed,
            Failure::FeeTooLow => Restore::InsufficientRefundableFee,
            _ => Restore::ResourceLimitExceeded,
        }),
    })
}
