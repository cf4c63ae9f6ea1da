//! Shows whether a paying client pays twice when the answer to a payment is lost.
//!
//! A [`Facilitator`] settles every new payment and then misbehaves in one way. A [`Battery`] runs
//! a client against each way and returns what the facilitator saw. Nothing here decides a
//! verdict: the judges in `counterfoil_checks::retry` do, from the calls.

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

mod battery;
mod chain;
mod clients;
pub mod controls;
mod facilitator;
mod process;
mod result;

use std::time::Duration;

pub use battery::{Battery, Client};
pub use chain::{Chain, Evm, OwnSandbox, Stellar};
use counterfoil_network::RpcError;
pub use facilitator::{Facilitator, Log};
pub use process::Group;
pub use result::{Overall, Scorecard};
use tokio::sync::watch;

/// Why a run could not be made. None of these is the client's fault.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The facilitator has no port.
    #[error("cannot listen on 127.0.0.1:{port}: {cause}")]
    Listen {
        /// The port asked for; 0 for any.
        port: u16,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The checker given to the controls does not run.
    #[error("the checker could not be started: {0}")]
    Checker(String),
    /// The EVM node is not installed.
    #[error("anvil is not on PATH; install Foundry, or run `npm install -g @foundry-rs/anvil`")]
    NoAnvil,
    /// The chain could not be prepared or read.
    #[error("{0}")]
    Chain(String),
    /// An RPC did not answer as it should.
    #[error(transparent)]
    Rpc(#[from] RpcError),
}

/// A flag that is raised once and can be waited for. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Signal(watch::Sender<bool>);

impl Signal {
    /// Raises the flag.
    pub fn raise(&self) {
        self.0.send_replace(true);
    }

    /// Whether it has been raised.
    pub fn is_raised(&self) -> bool {
        *self.0.borrow()
    }

    /// The result of `work`, or `None` if the flag is raised first.
    pub async fn unless_raised<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.raised() => None,
            done = work => Some(done),
        }
    }

    /// Resolves once it has been raised.
    pub async fn raised(&self) {
        // `self` is a sender, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(|raised| *raised).await;
    }
}

fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}
