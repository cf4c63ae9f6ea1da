//! Close times, and the holds that stop one run from expiring another's payments.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use crate::encoding::random_bytes;

/// How far close times may lead the wall clock while thousands of ledgers close a second.
const MAX_LEAD_MS: u64 = 1000;
/// A run that died must not hold the chain for ever.
const HOLD_LIFETIME: Duration = Duration::from_secs(60);

/// Follows the wall clock, and never goes back.
#[derive(Default)]
pub(super) struct Clock {
    last_ms: u64,
}

impl Clock {
    /// The close time that a ledger would get now, in Unix milliseconds.
    pub(super) fn next_ms(&self) -> u64 {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.next_after(u64::try_from(since_epoch.as_millis()).unwrap_or(u64::MAX))
    }

    pub(super) fn tick(&mut self) -> u64 {
        self.last_ms = self.next_ms();
        self.last_ms
    }

    fn next_after(&self, wall_ms: u64) -> u64 {
        let paced = (self.last_ms + 1).clamp(wall_ms, wall_ms.saturating_add(MAX_LEAD_MS));
        paced.max(self.last_ms)
    }
}

/// Each live hold, with the time at which it lapses.
#[derive(Default)]
pub(crate) struct Holds(BTreeMap<String, Instant>);

impl Holds {
    /// Renews the hold named, even one that lapsed, or else takes a new one.
    pub(crate) fn take(&mut self, name: Option<String>, now: Instant) -> String {
        self.0.retain(|_, lapses| *lapses > now);
        let name = name.unwrap_or_else(|| hex::encode(&random_bytes()[..16]));
        self.0.insert(name.clone(), now + HOLD_LIFETIME);
        name
    }

    pub(crate) fn release(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub(crate) fn any_live(&self, now: Instant) -> bool {
        self.0.values().any(|lapses| *lapses > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_of_ledgers_stays_within_a_second_of_the_wall_clock() {
        let mut clock = Clock::default();
        for _ in 0..5000 {
            let next = clock.next_after(70_000);
            assert!(next >= clock.last_ms);
            clock.last_ms = next;
        }
        assert_eq!(clock.last_ms, 71_000);
        assert_eq!(clock.next_after(90_000), 90_000);
        assert_eq!(
            clock.next_after(10_000),
            71_000,
            "the wall clock was set back"
        );
    }

    #[test]
    fn a_hold_lapses_unless_it_is_renewed() {
        let start = Instant::now();
        let after = |seconds| start + Duration::from_secs(seconds);
        let mut holds = Holds::default();
        let name = holds.take(None, start);
        assert!(holds.any_live(after(59)));
        assert!(!holds.any_live(after(60)));
        holds.take(Some(name), after(50));
        assert!(holds.any_live(after(109)));
    }
}
