//! The local chains, through the clients and payloads that runs use.

mod evm;
mod solana;
