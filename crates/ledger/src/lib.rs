//! Stellar ledgers as evidence.
//!
//! Nothing here does I/O or takes a server's word for a hash. A [`Ledger`] is the one view of
//! the chain that the rest of Counterfoil reads, whether it came from an RPC's
//! `LedgerCloseMeta`, from a history [`archive`] or from a [`seal`].

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

mod applied;
#[cfg(feature = "archive")]
pub mod archive;
#[cfg(feature = "archive")]
mod direct;
mod events;
mod frames;
mod hash;
mod ledger;
mod parts;
mod quorum;
pub mod seal;

pub use applied::Applied;
#[cfg(feature = "archive")]
pub use direct::direct_transfer;
pub use events::{EventsError, TransferEvent, events, transfers};
pub use frames::FrameError;
pub use hash::Sha256Hash;
pub use ledger::{Ledger, LedgerError};
pub use parts::{Parts, TransactionSet};
pub use quorum::{Anchor, AnchorError, InvalidValidator, Validators};
