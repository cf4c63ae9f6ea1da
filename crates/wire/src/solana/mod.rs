//! x402's `exact` scheme on Solana: a token transfer that the buyer signs and a fee payer completes.

mod address;
mod instruction;
mod key;
mod network;
mod terms;
mod transaction;

pub use address::{Address, Hash, InvalidBase58, Signature, program, token_account};
pub use instruction::{Account, Instruction, Transfer};
pub use key::{InvalidSecret, Key};
pub use network::{DECIMALS, MAINNET, Network, UnknownNetwork};
pub use terms::{InvalidTerms, MAX_COMPUTE_PRICE, MAX_MEMO_BYTES, Mint, Terms};
pub use transaction::{InvalidTransaction, Transaction};
