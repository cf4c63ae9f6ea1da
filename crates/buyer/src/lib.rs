//! Shows whether a paying client can be cheated.
//!
//! A [`Paywall`] lies in one way. A [`Battery`] runs a client against each way, on a [`Chain`] of
//! its own, and records what the client sent and what moved. The judges are in
//! `counterfoil_checks::buyer`.
//!
//! Internal to Counterfoil: docs/architecture.md says which Rust API is stable.

#![doc(hidden)]

mod battery;
mod chain;
mod paywall;
mod reference;

pub use battery::{Battery, Client};
pub use chain::{Chain, Network, Wallet};
pub use paywall::{Event, Paywall, Shop};
pub use reference::Flaw;

/// Why a run could not be made. None of these is the client's fault.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The paywall has no port.
    #[error("cannot listen on {0}: {1}")]
    Listen(std::net::SocketAddr, std::io::Error),
    /// The sandbox failed.
    #[error(transparent)]
    Sandbox(#[from] counterfoil_sandbox::Error),
    /// The EVM node did not start.
    #[error(transparent)]
    Localnet(#[from] counterfoil_localnet::Error),
    /// An RPC did not answer as it should.
    #[error(transparent)]
    Rpc(#[from] counterfoil_network::RpcError),
    /// The chain could not be prepared or read.
    #[error("{0}")]
    Chain(String),
}
