//! x402 and MPP messages, payments on Stellar, EVM chains and Solana, and channel commitments.

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

pub mod authorization;
pub mod channel;
pub mod evm;
pub mod mpp;
pub mod solana;
pub mod stellar;
pub mod x402;
