//! Tests that run the `counterfoil` binary as a user would.

mod catalogue;
mod channel;
mod completions;
mod dashboard;
mod demo;
mod facilitator;
mod faults;
mod field_reports;
mod generated;
mod keygen;
mod mcp;
mod official_x402;
mod retry;
mod sandbox;
mod secrets;
mod settlement;
mod support;
mod wallet;
mod x402;
