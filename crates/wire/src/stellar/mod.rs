//! Stellar's vocabulary as payments use it: networks, keys, addresses, amounts and XDR.

mod address;
mod amount;
mod keypair;
mod network;
mod xdr;

pub use address::{
    InvalidAddress, ZERO_ACCOUNT, account_key, base_address, parse_account, parse_address,
};
pub use amount::{DECIMALS, InvalidAmount, from_decimal, parse_amount, to_decimal};
pub(crate) use keypair::derive_seed;
#[cfg(feature = "signing")]
pub use keypair::random_bytes;
pub use keypair::{InvalidSecret, Keypair, verify_signature};
pub use network::{Network, UnknownNetwork};
pub use xdr::{InvalidXdr, decode_xdr, decode_xdr_bytes, encode_xdr, xdr_bytes};
