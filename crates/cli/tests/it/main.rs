//! Tests that run the `counterfoil` binary as a user would.

mod catalogue;
mod channel;
mod completions;
mod demo;
mod facilitator;
mod faults;
mod field_reports;
mod generated;
mod keygen;
mod official_x402;
mod retry;
mod sandbox;
mod secrets;
mod settlement;
mod support;
mod wallet;
mod x402;
