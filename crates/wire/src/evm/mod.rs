//! x402's `exact` scheme on EVM chains: EIP-3009 authorizations and Permit2 permits.

pub mod abi;
mod authorization;
mod key;
mod log;
mod network;
mod payload;
mod terms;

pub use alloy_primitives::{Address, B256, Bytes, U256};
pub use alloy_sol_types::{SolCall, SolEvent};
pub use authorization::{Authorization, Permit, Signed};
pub use key::{InvalidSecret, Key, Transaction, recover};
pub use log::{Log, Transfer};
pub use network::{
    DECIMALS, InvalidAddress, Network, PERMIT2, PROXY, UnknownNetwork, chain_id, mainnet_name,
    parse_address,
};
pub use payload::InvalidPayload;
pub use terms::{Domain, InvalidTerms, Method, Terms};
