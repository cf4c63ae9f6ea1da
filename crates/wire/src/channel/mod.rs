//! MPP's Stellar `channel` intent: its terms, its credentials and the contract behind them.
//!
//! No specification covers it. The official SDK and the one-way channel contract define it.

mod commitment;
#[cfg(feature = "signing")]
mod contract;
mod message;

pub use commitment::{Commitment, CommitmentKey, InvalidCommitmentKey};
#[cfg(feature = "signing")]
pub use contract::{NotAChannel, Opening, Storage, call, instance_key, redeem_call};
pub use message::{Action, InvalidField, Payload, Terms, parse_channel};

use stellar_xdr::{ScBytes, ScSymbol, ScVal};

fn symbol(name: &'static str) -> ScSymbol {
    ScSymbol(name.try_into().expect("our own names fit a symbol"))
}

fn bytes<const N: usize>(bytes: &[u8; N]) -> ScVal {
    ScVal::Bytes(ScBytes(bytes.try_into().expect("a key or signature fits")))
}
