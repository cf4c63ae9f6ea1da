//! Tests that run the `counterfoil` binary as a user would.

mod catalogue;
mod completions;
mod generated;
mod keygen;
mod retry;
mod sandbox;
mod settlement;
mod support;
mod x402;
