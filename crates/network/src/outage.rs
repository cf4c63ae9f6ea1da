//! Riding out a server's outage, once for all the calls that meet it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

/// Clones share what they know of the outage.
#[derive(Clone, Default)]
pub(crate) struct Outage {
    limit: Duration,
    /// When the first request failed that no answer has followed.
    since: Arc<Mutex<Option<Instant>>>,
}

impl Outage {
    pub(crate) fn of_at_most(limit: Duration) -> Self {
        Self {
            limit,
            ..Self::default()
        }
    }

    /// Notes that a call which began at `started` has failed, and says when to stop waiting.
    pub(crate) fn deadline(&self, started: Instant) -> Instant {
        started.min(*self.since().get_or_insert(started)) + self.limit
    }

    pub(crate) fn end(&self) {
        *self.since() = None;
    }

    fn since(&self) -> MutexGuard<'_, Option<Instant>> {
        self.since.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
