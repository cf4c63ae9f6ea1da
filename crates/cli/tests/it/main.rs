//! Tests that run the `counterfoil` binary as a user would.

mod completions;
mod keygen;
mod settlement;
mod support;
