//! Which endpoints are tested at the same time, and how they share the rate.

use std::collections::HashMap;

use counterfoil_runner::Config;
use tokio::sync::{Mutex, Semaphore};

use super::config::Service;
use super::payers::Payers;
use crate::runs::networks::sandbox_at;

/// The fewest requests a second that a run can be set to.
const SLOWEST_RATE: f64 = 0.01;

pub(super) struct Lanes<'a> {
    /// For each endpoint, the network on which it takes turns, if it does.
    queues: Vec<Option<&'a str>>,
    turns: HashMap<&'a str, Mutex<()>>,
    free: Semaphore,
    /// The most endpoints that can be under test at once.
    pub(super) width: usize,
}

impl<'a> Lanes<'a> {
    /// Endpoints that pay from the user's own key take turns on their network, and so do all that
    /// pay on an instant sandbox. Each transaction closes a ledger there, so one endpoint's
    /// settlements would make another's payments expire before they were answered.
    pub(super) async fn of(service: &'a Service, payers: &Payers, read_only: bool) -> Self {
        // An RPC that cannot say is taken for a real network's. If it stays down, each record says so.
        let is_instant = match service.rpc_url.as_deref().filter(|_| !payers.is_empty()) {
            Some(url) => sandbox_at(url).await.is_some_and(|it| it.instant),
            None => false,
        };
        let queues = service.endpoints.iter().enumerate().map(|(place, it)| {
            let takes_turns = !read_only && (is_instant || !payers.serves(place));
            takes_turns.then_some(it.config.network.as_str())
        });
        Self::new(queues.collect(), service.concurrency)
    }

    fn new(queues: Vec<Option<&'a str>>, concurrency: usize) -> Self {
        let networks = queues.iter().flatten();
        let turns: HashMap<_, _> = networks.map(|it| (*it, Mutex::new(()))).collect();
        let independent = queues.iter().filter(|it| it.is_none()).count();
        let width = concurrency.min(independent + turns.len());
        Self {
            queues,
            turns,
            free: Semaphore::new(width),
            width,
        }
    }

    /// Waits until an endpoint may be tested. Keep the guard for as long as it is.
    pub(super) async fn enter(&self, place: usize) -> impl Sized {
        let turn = match self.queues[place] {
            Some(network) => Some(self.turns[network].lock().await),
            None => None,
        };
        (turn, self.free.acquire().await)
    }
}

/// An endpoint's settings, with its share of the rate while `width` endpoints send at once.
pub(super) fn one_of(width: usize, config: &Config) -> Config {
    let mut config = config.clone();
    config.rate = config.rate.map(|it| (it / width as f64).max(SLOWEST_RATE));
    config
}

#[test]
fn endpoints_that_take_turns_count_once_for_their_network() {
    let (stellar, base) = (Some("stellar:testnet"), Some("eip155:84532"));
    let width = |queues: &[_], concurrency| Lanes::new(queues.to_vec(), concurrency).width;
    assert_eq!(width(&[stellar; 10], 10), 1);
    assert_eq!(width(&[None, None, stellar, base, base], 10), 4);
    assert_eq!(width(&[None; 10], 3), 3);
}
