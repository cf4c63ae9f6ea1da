//! Clients for Stellar RPC, Friendbot and history archives.
//!
//! Every request is bounded in time and size and retried a bounded number of times. A read has
//! three outcomes: found (`Ok(Some)`), absent (`Ok(None)`) and could not tell (`Err`). An error
//! names a server by its origin alone, since providers put API keys in the rest of a URL.

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

mod archive;
mod channel;
mod endpoint;
mod error;
pub mod evm;
mod friendbot;
mod history;
pub mod http;
mod inclusion;
mod ledgers;
mod outage;
mod rpc;
mod sandbox;
mod sealer;
mod sealing;
mod simulation;
pub mod solana;
mod state;
mod submit;
mod transactions;

pub use archive::{Archive, ArchiveError};
pub use channel::{ChannelError, ChannelState};
pub use endpoint::Patience;
pub use error::{Fault, RpcError};
pub use friendbot::Funded;
pub use history::{Block, History, Query};
pub use rpc::{Health, LatestLedger, NetworkInfo, Rpc};
pub use sandbox::SandboxInfo;
pub use sealer::{Extent, Lag, Sealer, SealerError};
pub use sealing::SealingError;
pub use simulation::{Simulated, SimulationFailure};
pub use state::{Entries, Entry};
pub use submit::SubmitError;
pub use transactions::{Included, Sent, Submitted};

/// The public testnet's RPC, run by the Stellar Development Foundation.
pub const TESTNET_RPC_URL: &str = "https://soroban-testnet.stellar.org";

/// The history archives of the public testnet's three validators.
pub const TESTNET_ARCHIVE_URLS: [&str; 3] = [
    "https://history.stellar.org/prd/core-testnet/core_testnet_001",
    "https://history.stellar.org/prd/core-testnet/core_testnet_002",
    "https://history.stellar.org/prd/core-testnet/core_testnet_003",
];
