//! Payments on Stellar: a token transfer under a Soroban authorization entry, in XDR.

mod authorization;
mod envelope;
mod fate;
mod settled;

use counterfoil_wire::stellar::{base_address, parse_address};

pub(super) use authorization::{authorization, first_transfer, signed};
pub use envelope::{address_entries, envelope_of};
pub(crate) use envelope::{envelope_text, host_calls, is_signed, same_calls, sequence_of};
pub(super) use fate::fate;
pub(crate) use fate::is_retirement;
pub use settled::settlement;
pub(crate) use settled::{Settled, stored};

/// The account that holds the balance of a muxed address. `None` for any other address.
pub(crate) fn behind_muxed(address: &str) -> Option<String> {
    let address = parse_address(address).ok()?;
    let base = base_address(&address);
    (base != address).then(|| base.to_string())
}

/// Whether text has the form of a transaction's hash.
pub(crate) fn is_hash(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|b| b.is_ascii_hexdigit())
}
