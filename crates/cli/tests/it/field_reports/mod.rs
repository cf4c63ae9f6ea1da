//! Faults from public bug reports, each rebuilt on Stellar as a fixture, and the right verdicts.

mod channel;
mod charge;
mod x402;
