//! Reading ledgers from an RPC on behalf of many records at once.

use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use counterfoil_ledger::{Applied, Ledger};
use counterfoil_network::{Fault, Rpc, RpcError};
use counterfoil_wire::stellar::{Network, xdr_bytes};
use futures::TryStreamExt;
use tokio::sync::OnceCell;

/// The memory that ledgers are kept in, for the next record that covers them.
const CACHE_BYTES: usize = 64 << 20;
/// Decoded XDR takes several times the room of its bytes.
const DECODED_GROWTH: usize = 6;
/// How many ranges are fetched at once.
const LANES: usize = 4;
/// After this many failures in a row, the remaining records do not each wait for their own.
const MAX_FAILURES: u32 = 3;

pub(crate) struct Live {
    pub(crate) rpc: Rpc,
    network: Network,
    on_network: OnceCell<Result<(), RpcError>>,
    /// Records of nearby ledgers queue in one lane, and find them cached when their turn comes.
    lanes: [tokio::sync::Mutex<()>; LANES],
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    ledgers: HashMap<u32, Arc<Ledger>>,
    /// Sequence and size, oldest first.
    arrivals: VecDeque<(u32, usize)>,
    bytes: usize,
    failures: u32,
    last_error: Option<RpcError>,
    /// The oldest ledger that the server keeps, once it has refused an older one.
    oldest: u32,
}

impl Live {
    pub(crate) fn new(rpc: Rpc, network: Network) -> Self {
        Self {
            rpc,
            network,
            on_network: OnceCell::new(),
            lanes: Default::default(),
            memory: Mutex::default(),
        }
    }

    /// Hands `visit` each ledger of `range`, linked to the one before, until it returns false.
    /// They are kept for other records if `share` is set.
    pub(crate) async fn read(
        &self,
        range: RangeInclusive<u32>,
        share: bool,
        visit: impl FnMut(&Ledger) -> bool,
    ) -> Result<(), RpcError> {
        let check = || async { self.rpc.require_network(self.network).await.map(drop) };
        self.on_network.get_or_init(check).await.clone()?;
        let result = self.walk(range, share, visit).await;
        let mut memory = self.memory();
        match &result {
            Err(RpcError {
                fault: Fault::Pruned { oldest, .. },
                ..
            }) => memory.oldest = *oldest,
            Err(error @ RpcError { fault, .. }) if fault.is_transient() => {
                memory.failures += 1;
                memory.last_error = Some(error.clone());
            }
            Err(_) | Ok(()) => {}
        }
        result
    }

    async fn walk(
        &self,
        range: RangeInclusive<u32>,
        share: bool,
        mut visit: impl FnMut(&Ledger) -> bool,
    ) -> Result<(), RpcError> {
        let (mut previous, mut lane, mut stream) = (None, None, None);
        for sequence in range.clone() {
            let cached = || self.memory().ledgers.get(&sequence).cloned();
            if lane.is_none() && cached().is_none() {
                lane = Some(
                    self.lanes[(*range.start() as usize / 64) % LANES]
                        .lock()
                        .await,
                );
            }
            let ledger = match cached().filter(|_| stream.is_none()) {
                Some(ledger) => ledger,
                None => {
                    self.worth_asking(sequence)?;
                    let open = || self.rpc.ledgers(sequence..=*range.end(), self.network);
                    let next = stream.get_or_insert_with(open).try_next().await?;
                    self.received(next.expect("the stream is complete or fails"), share)
                }
            };
            // The chain may have been reset since a ledger was cached.
            (ledger.follows(sequence, previous))
                .map_err(|error| self.rpc.error(Fault::Inconsistent(error)))?;
            previous = Some(ledger.hash);
            if !visit(&ledger) {
                break;
            }
        }
        Ok(())
    }

    fn worth_asking(&self, wanted: u32) -> Result<(), RpcError> {
        let memory = self.memory();
        match &memory.last_error {
            _ if wanted < memory.oldest => Err(self.rpc.error(Fault::Pruned {
                wanted,
                oldest: memory.oldest,
            })),
            Some(error) if memory.failures >= MAX_FAILURES => Err(error.clone()),
            _ => Ok(()),
        }
    }

    fn received(&self, mut ledger: Ledger, share: bool) -> Arc<Ledger> {
        self.memory().failures = 0;
        if !share {
            return Arc::new(ledger);
        }
        // Meta is most of a ledger, and a seal has none, so nothing may depend on it.
        let mut size = size_of::<Ledger>() + 128;
        for applied in &mut ledger.transactions {
            applied.meta = None;
            let encoded = xdr_bytes(&applied.envelope).len() + xdr_bytes(&applied.result).len();
            size += size_of::<Applied>() + encoded * DECODED_GROWTH;
        }
        let ledger = Arc::new(ledger);
        let mut memory = self.memory();
        if memory
            .ledgers
            .insert(ledger.sequence, ledger.clone())
            .is_none()
        {
            memory.arrivals.push_back((ledger.sequence, size));
            memory.bytes += size;
        }
        while memory.bytes > CACHE_BYTES
            && let Some((sequence, size)) = memory.arrivals.pop_front()
        {
            memory.ledgers.remove(&sequence);
            memory.bytes -= size;
        }
        ledger
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
