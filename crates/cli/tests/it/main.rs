//! Tests that run the `counterfoil` binary as a user would.

mod action;
mod catalogue;
mod channel;
mod charge;
mod completions;
mod dashboard;
mod demo;
mod facilitator;
mod faults;
mod field_reports;
mod generated;
mod mcp;
mod official_x402;
mod publishing;
mod releases;
mod retry;
mod rough;
mod sandbox;
mod secrets;
mod settlement;
mod signing;
mod support;
mod unsent;
mod verify;
mod wallet;
mod x402;
