//! How fast requests go out: at `--rate`, and slower once the target says that it is too fast.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use counterfoil_record::Response;
use tokio::time::{Instant, sleep_until};

use crate::Config;

/// The gap after the first limit. It grows by half after each further one.
const FIRST_GAP: Duration = Duration::from_millis(125);
const LONGEST_GAP: Duration = Duration::from_secs(5);
/// At this gap, payments that are signed together could expire in the queue.
const SLOW: Duration = Duration::from_millis(400);
/// How often a request is sent when the answer may be an outage, and not a limit. By then the gap
/// has passed that of 20 requests a minute.
const DOUBTFUL_TRIES: u32 = 10;
/// What nginx says when it limits a request. For a server that is down it has 502 and 504.
const NGINX_LIMIT: &str = "503 Service Temporarily Unavailable";

pub(super) struct Pace {
    /// Requests take their turns in order.
    queue: tokio::sync::Mutex<()>,
    least_gap: Duration,
    max_wait: Duration,
    state: Mutex<State>,
}

struct State {
    gap: Duration,
    next: Instant,
    slowed_at: Instant,
    /// One request has waited in vain, so the rest do not each wait as long.
    gave_up: bool,
    has_answered: bool,
    /// An unpaid request got a plain 503, and then an answer.
    limits_with_503: bool,
}

/// One request's wait for a limit to pass.
#[derive(Default)]
pub(super) struct Wait {
    since: Option<Instant>,
    tries: u32,
    got_503: bool,
}

impl Wait {
    pub(super) fn has_begun(&self) -> bool {
        self.since.is_some()
    }
}

impl Pace {
    pub(super) fn new(config: &Config) -> Self {
        let (gap, now) = (
            config
                .rate
                .map_or(Duration::ZERO, |it| Duration::from_secs_f64(1.0 / it)),
            Instant::now(),
        );
        let state = State {
            gap,
            next: now,
            slowed_at: now,
            gave_up: false,
            has_answered: false,
            limits_with_503: false,
        };
        Self {
            queue: Default::default(),
            least_gap: gap,
            max_wait: config.max_wait,
            state: Mutex::new(state),
        }
    }

    pub(super) fn is_slow(&self) -> bool {
        self.state().gap >= SLOW
    }

    /// Waits until a request may go, and says when that was.
    pub(super) async fn turn(&self) -> Instant {
        let _first = self.queue.lock().await;
        loop {
            let next = {
                let (mut state, now) = (self.state(), Instant::now());
                if state.next <= now {
                    state.next = now + state.gap;
                    return now;
                }
                state.next
            };
            sleep_until(next).await;
        }
    }

    /// Learns from the answer to a request that went at `sent`. True if that was a rate limit, and
    /// the request should go again. A payment does only if the target cannot have seen it.
    pub(super) fn holds_back(
        &self,
        wait: &mut Wait,
        sent: Instant,
        response: &Response,
        retry_after: Option<Duration>,
        is_paid: bool,
    ) -> bool {
        let (mut state, now) = (self.state(), Instant::now());
        if !matches!(response.status, 429 | 503) {
            state.has_answered = true;
            state.limits_with_503 |= wait.got_503 && !is_paid;
            return false;
        }
        let is_nginx = response
            .body
            .as_ref()
            .is_some_and(|it| it.contains(NGINX_LIMIT));
        let is_plain = response.status == 503 && !is_nginx && retry_after.is_none();
        let may_be_limit = state.has_answered && (!is_paid || state.limits_with_503);
        if state.gave_up || (is_plain && !may_be_limit) {
            return false;
        }
        wait.got_503 |= is_plain;
        wait.tries += 1;
        let pause = retry_after.unwrap_or(state.gap);
        let waited = now - *wait.since.get_or_insert(now);
        let is_doubtful = is_plain || !state.has_answered;
        if waited.saturating_add(pause) >= self.max_wait
            || (is_doubtful && wait.tries >= DOUBTFUL_TRIES)
        {
            (state.gave_up, state.gap) = (true, self.least_gap);
            return false;
        }
        // Requests that were already on their way say nothing about the new gap.
        if sent >= state.slowed_at {
            state.gap = state
                .gap
                .mul_f32(1.5)
                .clamp(FIRST_GAP, LONGEST_GAP)
                .max(self.least_gap);
            state.slowed_at = now;
        }
        state.next = state.next.max(now + pause.max(state.gap));
        true
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
