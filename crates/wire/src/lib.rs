//! x402 and MPP messages, Stellar payment authorizations and channel commitments.

pub mod authorization;
pub mod channel;
pub mod mpp;
pub mod stellar;
pub mod x402;
