//! Tests that run the `counterfoil` binary as a user would.

mod completions;
mod keygen;
mod retry;
mod settlement;
mod support;
mod x402;
