//! Files, threads and the RPC: all that the core does without.

mod files;
#[cfg(feature = "rpc")]
mod live;
mod packed;
#[cfg(feature = "rpc")]
mod rpc;
#[cfg(feature = "rpc")]
mod search;
mod verifier;

pub use files::{ListError, find_records};
pub use packed::pack;
#[cfg(feature = "rpc")]
pub use rpc::Progress;
pub use verifier::Verifier;
