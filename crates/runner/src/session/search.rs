//! Following an EVM chain or Solana, where an RPC is searched for the run's accounts.

use std::time::Duration;

use chrono::{DateTime, Utc};
use counterfoil_checks::rail::solana::BLOCKHASH_LIFETIME;
use counterfoil_checks::rail::{ANSWERED_AT, AnsweredAt, Paid, Rail, Search};
use counterfoil_checks::{Concern, Fate, fate};
use counterfoil_network::evm::EvmRpc;
use counterfoil_network::solana::SolanaRpc;
use counterfoil_network::{History, Query, Rpc};
use counterfoil_record::Payment;
use counterfoil_wire::evm::Network;
use tokio::time::Instant;

use super::chain::{Chain, STALE};
use super::{Probe, Session};
use crate::halt::{Halt, Step};
use crate::payer;

/// How many blocks after its own a blockhash is first refused.
const BLOCKHASH_REFUSED: u32 = BLOCKHASH_LIFETIME + 2;

impl Session<'_> {
    pub(crate) fn history(&self) -> Option<&History> {
        self.chain.get()?.history.as_ref()
    }

    pub(super) async fn connect_to_search(&self, rail: Rail) -> Step {
        let rpc = |public| Rpc::new(self.config.rpc_url.as_deref().unwrap_or(public));
        // On Solana this is how long a transaction takes to be confirmed.
        let (history, seconds) = match rail {
            Rail::Evm(network @ Network::BaseSepolia) => (History::Evm(rpc(network.rpc_url())?), 2),
            Rail::Evm(network @ Network::Sepolia) => (History::Evm(rpc(network.rpc_url())?), 12),
            Rail::Solana(network) => (History::Solana(rpc(network.rpc_url())?), 2),
            Rail::Stellar(_) => return Err(Halt::Answered),
        };
        history.require_network(rail.caip2()).await?;
        let is_local = match history.clone() {
            History::Evm(rpc) => EvmRpc::from(rpc).is_local().await?,
            History::Solana(rpc) => SolanaRpc::from(rpc).is_local().await?,
        };
        self.state().recorder.set_sandbox(is_local);
        let ledger_time = Duration::from_secs(if is_local { 0 } else { seconds });
        self.chain.get_or_init(|| Chain {
            rpc: history.rpc().clone(),
            history: Some(history),
            ledger_time,
        });
        Ok(())
    }

    /// Records how far the chain had got when a payment was answered, and returns its height.
    pub(super) async fn note_answer(
        &self,
        probe: Probe,
        index: usize,
        at: DateTime<Utc>,
    ) -> Step<u32> {
        if let Some(history @ History::Evm(_)) = self.history() {
            let now = Utc::now().timestamp();
            let time = history.latest().await?.time.max(now);
            let exchange = self.with_record(|record| record.exchanges[index].id.clone());
            self.record_reading(
                Probe::new(probe.check, ANSWERED_AT),
                &AnsweredAt { exchange, time },
            );
        }
        match self.history() {
            Some(_) => self.newest_ledger().await,
            None => self.ledger_at(at).await,
        }
    }

    /// Extends the range to the latest block. It is searched whole each time, since an RPC's index
    /// can trail its blocks.
    pub(super) async fn search(&self, history: &History) -> Step<u32> {
        let latest = history.latest().await?;
        let (search, range, known) = self.with_record(|it| {
            (
                Search::new(it),
                it.run.ledgers.clone(),
                it.settlements.clone(),
            )
        });
        let (search, range) = search.zip(range).ok_or(Halt::Answered)?;
        if latest.height <= range.last {
            return Ok(range.last);
        }
        let query = Query {
            accounts: &search.accounts,
            tokens: &search.tokens,
            known: &known,
            memos: &[],
        };
        let found = history
            .search(query, range.first + 1..=latest.height)
            .await?;
        let ours = found
            .into_iter()
            .filter(|it| search.concern(it) == Concern::Settlement);
        let ours = ours.map(|it| search.settlement(it)).collect();
        let state = &mut *self.state();
        if let (Some(range), settlements) = state.recorder.chain()
            && range.last < latest.height
        {
            *settlements = ours;
            range.last = latest.height;
            range.last_hash = latest.hash;
            range.last_closed_at = DateTime::from_timestamp_secs(latest.time).unwrap_or_default();
        }
        Ok(latest.height)
    }

    /// Waits until the chosen payments are spent, or can no longer be.
    pub(super) async fn outwait(
        &self,
        history: &History,
        chosen: impl Fn(&Payment) -> bool,
    ) -> Step {
        let (mut has_cancelled, mut seen, mut since) = (false, 0, Instant::now());
        loop {
            let latest = self.follow().await?;
            let open = self.open(&chosen);
            if open.is_empty() {
                return self.outlast_empty_slots(history, chosen).await;
            } else if latest > seen {
                (seen, since) = (latest, Instant::now());
            } else if since.elapsed() > STALE + self.ledger_time() {
                return Err(Halt::harness(format!(
                    "the tester's RPC is stalled: no new block for {} s",
                    since.elapsed().as_secs()
                )));
            }
            if self.is_instant() && Instant::now() < self.grace_ends(&open) {
                self.pause().await;
                continue;
            }
            self.stage("waiting for unspent payments to expire");
            let paid = self.decoded(|it| open.contains(it));
            match newest_slot(&paid) {
                Some(slot) => {
                    self.wait_for_ledger(slot.saturating_add(BLOCKHASH_REFUSED))
                        .await?
                }
                // Moving a local chain's clock would expire other clients' payments too.
                None if self.is_instant() && !std::mem::replace(&mut has_cancelled, true) => {
                    payer::evm::cancel(self, &paid).await
                }
                None => {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    if self.is_instant() {
                        let now = Utc::now().timestamp().unsigned_abs();
                        EvmRpc::from(history.rpc().clone()).advance_to(now).await?;
                    }
                }
            }
        }
    }

    /// Judges count slots, but a blockhash ages only in slots that have a block.
    async fn outlast_empty_slots(
        &self,
        history: &History,
        chosen: impl Fn(&Payment) -> bool,
    ) -> Step {
        let dead: Vec<_> = self.with_record(|record| {
            let dead = record
                .payments
                .iter()
                .filter(|it| chosen(it) && fate(record, it) == Fate::Dead);
            dead.map(|it| it.id.clone()).collect()
        });
        let Some(slot) =
            newest_slot(&self.decoded(|it| dead.contains(&it.id))).filter(|_| !self.is_instant())
        else {
            return Ok(());
        };
        let refused_from = history.block_near(slot).await?.ancestors + u64::from(BLOCKHASH_REFUSED);
        loop {
            let last = self.follow().await?;
            match refused_from.saturating_sub(history.block_near(last).await?.ancestors) {
                0 => return Ok(()),
                blocks => {
                    self.wait_for_ledger(last + blocks.min(BLOCKHASH_REFUSED.into()) as u32)
                        .await?
                }
            }
        }
    }

    fn decoded(&self, chosen: impl Fn(&Payment) -> bool) -> Vec<Paid> {
        self.with_record(|record| {
            let search = Search::new(record);
            let places = record
                .payments
                .iter()
                .enumerate()
                .filter(|(_, it)| chosen(it));
            places
                .filter_map(|(place, _)| search.as_ref()?.payment(place).cloned())
                .collect()
        })
    }
}

fn newest_slot(payments: &[Paid]) -> Option<u32> {
    let slot = |paid: &Paid| match paid {
        Paid::Solana(paid) => paid.slot,
        Paid::Evm(_) => None,
    };
    payments.iter().filter_map(slot).max()
}
