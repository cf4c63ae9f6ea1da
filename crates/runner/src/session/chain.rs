//! Reading every ledger of the run's range.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use counterfoil_checks::{Concern, Watchlist, settlement};
use counterfoil_ledger::Ledger;
use counterfoil_network::{History, Rpc};
use counterfoil_record::LedgerRange;
use futures::TryStreamExt as _;
use tokio::time::{Instant, sleep};

use super::Session;
use crate::halt::{Halt, Step};

pub(super) const PUBLIC_LEDGER_TIME: Duration = Duration::from_secs(5);

/// An RPC whose latest ledger is older than this has stalled or lags. A payment
/// timed by it would look expired to the target.
pub(super) const STALE: Duration = Duration::from_secs(45);

pub(super) struct Chain {
    pub(super) rpc: Rpc,
    /// The same server, on a rail whose blocks are searched and not read.
    pub(super) history: Option<History>,
    /// The time between ledgers. It is zero where they close on demand.
    pub(super) ledger_time: Duration,
}

impl Session<'_> {
    /// The RPC. If it could not be reached, the run already has that obstacle.
    pub(crate) fn rpc(&self) -> Step<&Rpc> {
        self.chain
            .get()
            .map(|chain| &chain.rpc)
            .ok_or(Halt::Answered)
    }

    /// Whether ledgers close on demand, so that the run never has to wait for one.
    pub(crate) fn is_instant(&self) -> bool {
        self.ledger_time().is_zero()
    }

    pub(crate) async fn latest_ledger(&self) -> Step<u32> {
        match self.history() {
            Some(history) => Ok(history.height().await?),
            None => Ok(self.rpc()?.health().await?.latest_ledger),
        }
    }

    /// The highest ledger that the run has heard of. Behind a load balancer, the RPC's latest
    /// can step back.
    pub(super) async fn newest_ledger(&self) -> Step<u32> {
        let latest = self.latest_ledger().await?;
        let mut state = self.state();
        let read = state
            .recorder
            .record()
            .run
            .ledgers
            .as_ref()
            .map_or(0, |it| it.last);
        state.newest_ledger = state.newest_ledger.max(latest).max(read);
        Ok(state.newest_ledger)
    }

    /// The newest ledger at `moment`, which is now. If the RPC is out for a while first, its latest
    /// ledger is too new, and would make a timely answer look late.
    pub(super) async fn ledger_at(&self, moment: DateTime<Utc>) -> Step<u32> {
        let known = self.state().newest_ledger;
        let newest = self.newest_ledger().await?;
        let delay = Utc::now() - moment;
        if delay < TimeDelta::seconds(2) || newest <= known {
            return Ok(newest);
        }
        let ledgers = self.rpc()?.ledgers(known + 1..=newest, self.network());
        let closings: Vec<_> = ledgers.map_ok(|it| closed_at(&it)).try_collect().await?;
        // By this machine's clock or by the chain's, whichever counts more ledgers.
        let by_chain = closings
            .last()
            .map(|last| *last + self.ledger_time() - delay);
        let moment = by_chain.unwrap_or(moment).max(moment);
        Ok(known + closings.iter().filter(|it| **it <= moment).count() as u32)
    }

    /// Starts the ledger range at the latest ledger. Nothing can be signed before this.
    pub(crate) async fn open_range(&self) -> Step {
        self.refuse_real_money()?;
        self.hold().await?;
        let (first, hash, closed_at) = self.head().await?;
        let age = (Utc::now() - closed_at).to_std().unwrap_or_default();
        if !self.is_instant() && age > STALE + self.ledger_time() {
            return Err(Halt::harness(format!(
                "the tester's RPC is stalled or lags: by this machine's clock its latest ledger is {} s old",
                age.as_secs()
            )));
        }
        let mut state = self.state();
        state.empty_range = Some(LedgerRange {
            first,
            first_hash: hash.clone(),
            last: first,
            last_hash: hash,
            last_closed_at: closed_at,
        });
        *state.recorder.chain().0 = state.empty_range.clone();
        state.first_of_second = first;
        state.watchlist = Watchlist::new(state.recorder.record());
        Ok(())
    }

    /// The latest ledger's number, hash and time.
    async fn head(&self) -> Step<(u32, String, DateTime<Utc>)> {
        if let Some(history) = self.history() {
            let block = history.latest().await?;
            return Ok((
                block.height,
                block.hash,
                DateTime::from_timestamp_secs(block.time).unwrap_or_default(),
            ));
        }
        let latest = self.latest_ledger().await?;
        let ledger = self
            .rpc()?
            .ledgers(latest..=latest, self.network())
            .try_next()
            .await?;
        let ledger = ledger
            .ok_or_else(|| Halt::harness("the tester's RPC does not have its own latest ledger"))?;
        Ok((
            ledger.sequence,
            hex::encode(ledger.hash),
            closed_at(&ledger),
        ))
    }

    /// Extends the range to the latest ledger, recording what concerns the run. Returns that ledger.
    pub(crate) async fn follow(&self) -> Step<u32> {
        if let Some(history) = self.history() {
            return self.search(history).await;
        }
        let latest = self.latest_ledger().await?;
        loop {
            let read =
                self.with_record(|record| record.run.ledgers.as_ref().map(|range| range.last));
            let read = read.ok_or(Halt::Answered)?;
            if read >= latest {
                return Ok(read);
            }
            let mut ledgers = self.rpc()?.ledgers(read + 1..=latest, self.network());
            while let Some(ledger) = ledgers.try_next().await? {
                self.absorb(&ledger)?;
            }
        }
    }

    /// Follows the chain up to a ledger. An instant sandbox is advanced to it,
    /// so call this only while none of the run's payments is in flight.
    pub(crate) async fn wait_for_ledger(&self, wanted: u32) -> Step {
        let (mut seen, mut since) = (0, Instant::now());
        loop {
            self.release().await;
            if self.is_instant() {
                self.rpc()?.sandbox_advance(wanted).await?;
            }
            let latest = self.follow().await?;
            if latest >= wanted {
                return self.hold().await;
            }
            if latest > seen {
                (seen, since) = (latest, Instant::now());
            }
            // Another run's hold on a sandbox lapses within a minute.
            let patience = if self.is_instant() {
                STALE * 2
            } else {
                STALE + self.ledger_time()
            };
            if since.elapsed() > patience {
                let seconds = patience.as_secs();
                return Err(Halt::harness(format!(
                    "the tester's RPC is stalled: no new ledger for {seconds} s"
                )));
            }
            self.pause().await;
        }
    }

    /// Waits a fraction of a ledger.
    pub(crate) async fn pause(&self) {
        // A search costs several requests, and public RPCs allow a few a second.
        if self.history().is_some() && !self.is_instant() {
            return sleep(Duration::from_secs(1)).await;
        }
        sleep(
            (self.ledger_time() / 10).clamp(Duration::from_millis(25), Duration::from_millis(500)),
        )
        .await;
    }

    pub(crate) fn ledger_time(&self) -> Duration {
        self.chain
            .get()
            .map_or(PUBLIC_LEDGER_TIME, |it| it.ledger_time)
    }

    /// Adds a ledger to the range, unless another probe has already or the range was rewound.
    fn absorb(&self, ledger: &Ledger) -> Step {
        let state = &mut *self.state();
        let (range, settlements) = state.recorder.chain();
        let Some(range) = range.as_mut().filter(|it| it.last + 1 == ledger.sequence) else {
            return Ok(());
        };
        if hex::encode(ledger.previous_hash) != range.last_hash {
            return Err(Halt::harness(
                "the tester's RPC changed to another chain during the run",
            ));
        }
        let ours = ledger
            .transactions
            .iter()
            .filter(|it| state.watchlist.concern(ledger.sequence, it) == Concern::Settlement);
        let ours: Option<Vec<_>> = ours
            .map(|it| settlement(it, ledger.sequence, ledger.hash))
            .collect();
        let ours =
            ours.ok_or_else(|| Halt::harness("the tester's RPC left out a transaction's meta"))?;
        settlements.extend(ours);
        range.last = ledger.sequence;
        range.last_hash = hex::encode(ledger.hash);
        if range.last_closed_at != closed_at(ledger) {
            state.first_of_second = ledger.sequence;
        }
        range.last_closed_at = closed_at(ledger);
        // A lagging RPC makes a late answer look timely, so each ledger that may have closed
        // before an answer counts.
        let place = ledger.sequence.saturating_sub(state.first_of_second);
        let closed = range.last_closed_at + into_second(place, self.ledger_time());
        for &(index, _) in state.paid_answers.iter().filter(|(_, at)| closed <= *at) {
            if let Some(answered) = state.recorder.answered_ledger(index) {
                *answered = ledger.sequence.max(*answered);
            }
        }
        Ok(())
    }
}

/// Close times are rounded down to seconds. This is how far into its second a ledger closed at the
/// earliest, if `place` others did before it. Ledgers that close on demand have no pace to go by,
/// and the run itself closes them after its last answer, so they count from the second's end.
fn into_second(place: u32, ledger_time: Duration) -> Duration {
    let second = Duration::from_secs(1);
    match ledger_time.is_zero() {
        true => second,
        false => ledger_time.saturating_mul(place).min(second),
    }
}

fn closed_at(ledger: &Ledger) -> DateTime<Utc> {
    let seconds = ledger.close_time.try_into().ok();
    seconds
        .and_then(DateTime::from_timestamp_secs)
        .unwrap_or_default()
}
