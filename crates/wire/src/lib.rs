//! x402 and MPP messages, Stellar payment authorizations and channel commitments.
