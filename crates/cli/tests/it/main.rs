//! Tests that run the `counterfoil` binary as a user would.

mod keygen;
mod support;
