//! A local Stellar network in one process.
//!
//! Contracts run on the real Soroban host. The host never sees an envelope, so
//! the rest is written here after stellar-core and stellar-rpc: transactions
//! (`tx`), hash-chained ledgers (`chain`), JSON-RPC (`rpc`), Friendbot and a
//! history archive (`server`). `docs/sandbox.md` lists where it departs from them.
//!
//! This crate uses no other Counterfoil crate. The code that reads a chain is
//! tested against it, so a mistake must not be able to sit on both sides.

mod assets;
mod chain;
mod encoding;
mod handle;
mod host;
mod node;
mod rpc;
mod server;
mod settings;
mod state;
mod tx;

pub use handle::Sandbox;

/// How a [`Sandbox`] listens and closes ledgers.
#[derive(Clone, Debug)]
pub struct Config {
    /// The loopback port, for HTTP and HTTPS alike. 0 picks a free one.
    pub port: u16,
    /// Close a ledger at this cadence, like a real network. With `None`, one
    /// closes as soon as a transaction is pending, and none while idle.
    pub ledger_ms: Option<u64>,
    /// Write protocol 30's millisecond close times (CAP-88). Off by default,
    /// because the JavaScript SDK up to 17.2 cannot decode them.
    pub signed_ms_headers: bool,
    /// How many of the latest ledgers the RPC serves. The archive keeps all.
    pub retention_ledgers: u32,
    /// Make each ledger whose sequence is a multiple of this an empty-set
    /// ledger (CAP-83). At least 2, so that transactions still get in.
    pub empty_set_every: Option<u32>,
    /// Fill every ledger to about 1 MB, the size of a busy public one.
    pub padded_ledgers: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            port: 0,
            ledger_ms: None,
            signed_ms_headers: false,
            retention_ledgers: 120_960,
            empty_set_every: None,
            padded_ledgers: false,
        }
    }
}

/// Why the sandbox could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A [`Config`] value is out of range.
    #[error("invalid sandbox setting: {0}")]
    Config(&'static str),
    /// The text is not an address of the kind needed.
    #[error("{0:?} is not a valid address here")]
    Address(String),
    /// The contract is none of the sandbox's three assets.
    #[error("{0:?} is not one of the sandbox's assets")]
    UnknownAsset(String),
    /// The account was never created.
    #[error("account {0} does not exist")]
    NoAccount(String),
    /// The account cannot hold the asset.
    #[error("account {0} has no trustline for the asset")]
    NoTrustline(String),
    /// The amount is negative, or more than the holder can have.
    #[error("the amount is negative or above the holder's limit")]
    Amount,
    /// The Soroban host refused a call; the text is its error and event log.
    #[error("{0}")]
    Host(String),
    /// The port is taken or not allowed.
    #[error("cannot listen on 127.0.0.1:{port}")]
    Listen {
        /// The port asked for.
        port: u16,
        /// What the system answered.
        source: std::io::Error,
    },
    /// The system refused something else that start-up needs.
    #[error("cannot start the sandbox: {0}")]
    Start(String),
    /// The sandbox was stopped, or failed while serving this request.
    #[error("the sandbox did not answer: it has stopped or failed")]
    Stopped,
}

impl From<soroban_env_host::HostError> for Error {
    fn from(error: soroban_env_host::HostError) -> Self {
        Self::Host(error.to_string())
    }
}
