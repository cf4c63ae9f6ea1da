//! x402 and MPP messages, Stellar payment authorizations and channel commitments.

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

pub mod authorization;
pub mod channel;
pub mod mpp;
pub mod stellar;
pub mod x402;
