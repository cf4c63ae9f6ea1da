//! The chain: state, pending transactions and closed ledgers, on one thread.

mod clock;
mod history;
mod padding;
mod queue;
mod setup;
mod validator;

use std::sync::Arc;

use stellar_xdr::{Hash, LedgerHeader, TransactionResultMetaV1, TransactionResultSet};

pub(crate) use clock::Holds;
pub(crate) use history::{ClosedLedger, History, Included};
pub(crate) use queue::Admission;
pub(crate) use validator::Validator;

use self::clock::Clock;
use self::queue::Queue;
use crate::encoding::{hash_of, list, random_bytes};
use crate::host::Modules;
use crate::settings::{BASE_FEE, BASE_RESERVE, Moment, PROTOCOL, STROOPS_PER_XLM};
use crate::state::State;
use crate::tx::{Tx, apply_all};
use crate::{Config, Error};

/// The first ledger of a checkpoint, and high enough for clients that count back from the tip.
const FIRST_LEDGER: u32 = 1024;

pub(crate) struct Chain {
    pub(crate) config: Config,
    pub(crate) state: State,
    pub(crate) history: History,
    pub(crate) holds: Holds,
    pub(crate) validator: Arc<Validator>,
    modules: Modules,
    queue: Queue,
    clock: Clock,
}

/// What a ledger holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contents {
    /// The pending transactions.
    Pending,
    /// The same, and enough others to make about 1 MB.
    Padded,
    /// Nothing: consensus gave up on the proposed set (CAP-83).
    EmptySet,
}

impl Chain {
    pub(crate) fn new(config: Config) -> Result<Self, Error> {
        let validator = Arc::new(Validator::new(config.signed_ms_headers));
        let mut clock = Clock::default();
        // Random ancestors make every sandbox a chain of its own.
        let set = history::transaction_set(Hash(random_bytes()), &[]);
        let header = LedgerHeader {
            ledger_version: PROTOCOL,
            ledger_seq: FIRST_LEDGER,
            previous_ledger_hash: set.previous_ledger_hash.clone(),
            scp_value: validator.propose(&set, clock.tick()),
            tx_set_result_hash: result_set_hash(&[]),
            bucket_list_hash: Hash(random_bytes()),
            total_coins: 100_000_000_000 * STROOPS_PER_XLM,
            base_fee: BASE_FEE,
            base_reserve: BASE_RESERVE,
            max_tx_set_size: 200,
            ..LedgerHeader::default()
        };
        let first = ClosedLedger::new(header, set, Vec::new(), &[]);
        let mut chain = Self {
            history: History::new(first, config.retention_ledgers),
            config,
            state: State::default(),
            holds: Holds::default(),
            validator,
            modules: Modules::new()?,
            queue: Queue::default(),
            clock,
        };
        chain.state.begin(FIRST_LEDGER);
        chain.deploy_tokens()?;
        Ok(chain)
    }

    pub(crate) fn is_instant(&self) -> bool {
        self.config.ledger_ms.is_none()
    }

    pub(crate) fn has_pending(&self) -> bool {
        !self.queue.is_empty()
    }

    pub(crate) fn is_pending(&self, hash: &Hash) -> bool {
        self.queue.contains(hash)
    }

    /// The latest ledger at the present time: what a simulation runs in.
    pub(crate) fn now(&self) -> Moment {
        Moment {
            sequence: self.history.latest().sequence(),
            close_time: self.clock.next_ms() / 1000,
        }
    }

    pub(crate) fn submit(&mut self, tx: Tx) -> Admission {
        let now = self.now();
        let next = Moment {
            sequence: now.sequence + 1,
            ..now
        };
        self.queue.admit(tx, &self.state, next)
    }

    /// Closes the next ledger as the configuration has it.
    pub(crate) fn close(&mut self) {
        let sequence = self.history.latest().sequence() + 1;
        let every = self.config.empty_set_every;
        self.close_with(if every.is_some_and(|n| sequence.is_multiple_of(n)) {
            Contents::EmptySet
        } else if self.config.padded_ledgers {
            Contents::Padded
        } else {
            Contents::Pending
        });
    }

    pub(crate) fn close_with(&mut self, contents: Contents) {
        let close_time_ms = self.clock.tick();
        self.close_at(contents, close_time_ms);
    }

    /// Closes one ledger dated `close_time`, without moving the clock.
    ///
    /// Sellers take `maxTime` from the wall clock. If the chain stayed in the
    /// future, every honest transaction after this one would be too late.
    pub(crate) fn close_in_the_future(&mut self, close_time: u64) {
        let close_time_ms = self.clock.tick().max(close_time.saturating_mul(1000));
        self.close_at(Contents::Pending, close_time_ms);
    }

    pub(crate) fn tip_is_in_the_future(&self) -> bool {
        self.history.latest().close_time() > self.now().close_time
    }

    fn close_at(&mut self, contents: Contents, close_time_ms: u64) {
        let previous = Arc::clone(self.history.latest());
        let at = Moment {
            sequence: previous.sequence() + 1,
            close_time: close_time_ms / 1000,
        };
        if contents == Contents::Padded {
            for tx in self.padding() {
                self.queue.admit(tx, &self.state, at);
            }
        }
        let transactions = match contents {
            Contents::EmptySet => Vec::new(),
            Contents::Pending | Contents::Padded => self.queue.take_valid(&self.state, at),
        };
        self.state.begin(at.sequence);
        let applied = apply_all(&mut self.state, &self.modules, at, &transactions);

        let set = history::transaction_set(previous.hash().clone(), &transactions);
        let fees = applied.iter().map(|tx| tx.result.result.fee_charged);
        let header = LedgerHeader {
            ledger_seq: at.sequence,
            previous_ledger_hash: previous.hash().clone(),
            scp_value: match contents {
                Contents::EmptySet => self.validator.propose_empty_set(&set, close_time_ms),
                Contents::Pending | Contents::Padded => self.validator.propose(&set, close_time_ms),
            },
            tx_set_result_hash: result_set_hash(&applied),
            fee_pool: fees.fold(previous.header().fee_pool, i64::saturating_add),
            ..previous.header().clone()
        };
        self.history
            .push(ClosedLedger::new(header, set, applied, &transactions));
    }
}

pub(crate) fn result_set(applied: &[TransactionResultMetaV1]) -> TransactionResultSet {
    TransactionResultSet {
        results: list(applied.iter().map(|tx| tx.result.clone())),
    }
}

fn result_set_hash(applied: &[TransactionResultMetaV1]) -> Hash {
    hash_of(&result_set(applied))
}

#[cfg(test)]
mod tests {
    use stellar_xdr::*;

    use super::*;
    use crate::assets::USDC;
    use crate::settings::MIN_PERSISTENT_TTL;

    /// Through the RPC, reaching an archived entry would take 120,960 ledgers.
    #[test]
    fn an_archived_entry_is_unusable_until_it_is_restored() {
        let call = OperationBody::InvokeHostFunction(InvokeHostFunctionOp {
            host_function: HostFunction::InvokeContract(InvokeContractArgs {
                contract_address: USDC.address.parse().unwrap(),
                function_name: ScSymbol("decimals".try_into().unwrap()),
                args: VecM::default(),
            }),
            auth: VecM::default(),
        });
        let restore = OperationBody::RestoreFootprint(RestoreFootprintOp::default());
        let instance = LedgerKey::ContractData(LedgerKeyContractData {
            contract: USDC.address.parse().unwrap(),
            key: ScVal::LedgerKeyContractInstance,
            durability: ContractDataDurability::Persistent,
        });
        let restored_until = FIRST_LEDGER + MIN_PERSISTENT_TTL;
        for (operation, marked_archived, live_until) in [
            (&call, None, FIRST_LEDGER),
            (&call, Some(0), restored_until),
            (&restore, None, restored_until),
        ] {
            let mut chain = Chain::new(Config::default()).unwrap();
            let (entry, _) = chain.state.get(&instance).unwrap();
            chain.state.put(entry.data.clone(), Some(FIRST_LEDGER));
            let data = SorobanTransactionData {
                ext: SorobanTransactionDataExt::V1(SorobanResourcesExtV0 {
                    archived_soroban_entries: list(marked_archived),
                }),
                resources: SorobanResources {
                    footprint: LedgerFootprint {
                        read_only: VecM::default(),
                        read_write: list([instance.clone()]),
                    },
                    instructions: 1_000_000,
                    disk_read_bytes: 1000,
                    write_bytes: 1000,
                },
                resource_fee: 900_000,
            };
            let tx = chain.own_transaction(operation.clone(), TransactionExt::V1(data), 0);
            chain.submit(tx);
            chain.close();
            let applied = chain.history.latest().transactions().next().unwrap();
            assert_eq!(applied.succeeded(), live_until == restored_until);
            assert_eq!(chain.state.get(&instance).unwrap().1, Some(live_until));
        }
    }
}
