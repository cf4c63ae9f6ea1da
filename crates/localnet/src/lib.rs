//! A local EVM chain on anvil, and a local Solana chain on LiteSVM.
//!
//! Each poses as a public test network, with its tokens at their usual addresses, so that clients
//! and SDKs need only another RPC URL. The engines are programs of their own, installed from npm.

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

pub mod evm;
pub mod process;
pub mod solana;

pub use evm::Evm;
pub use solana::Solana;

/// Why a local chain is not running.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The engine is not installed.
    #[error(
        "the local EVM chain needs anvil on PATH; install Foundry, or run `npm install --global @foundry-rs/anvil`"
    )]
    NoAnvil,
    /// The engine's runtime is not installed.
    #[error(
        "the local Solana chain needs Node.js 20 or later on PATH, and `npm install --global litesvm`"
    )]
    NoNode,
    /// The engine stopped, or never became ready.
    #[error("the local {chain} chain did not start: {cause}")]
    Start {
        /// Which.
        chain: &'static str,
        /// The engine's last words, or the system's.
        cause: String,
    },
    /// The engine refused a step of the set-up.
    #[error(transparent)]
    Rpc(#[from] counterfoil_network::RpcError),
}
