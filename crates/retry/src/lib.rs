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
mod result;
mod result_file;

use std::time::Duration;

pub use battery::{Battery, Client};
pub use chain::{Chain, Evm, OwnSandbox, Stellar};
pub use counterfoil_harness::Signal;
use counterfoil_network::RpcError;
pub use facilitator::{Facilitator, Log};
pub use result::{Overall, Scorecard};
pub use result_file::ResultFile;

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

fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}
