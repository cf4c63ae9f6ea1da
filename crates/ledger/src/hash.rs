//! Hashing of XDR values.

use sha2::{Digest, Sha256};
use stellar_xdr::{Limited, Limits, WriteXdr};

/// A ledger hash, a transaction hash or any other SHA-256 digest.
pub type Sha256Hash = [u8; 32];

/// Feeds a value's XDR to a hash without building it in memory.
pub(crate) fn absorb(hasher: &mut Sha256, value: &impl WriteXdr) {
    value
        .write_xdr(&mut Limited::new(hasher, Limits::none()))
        .expect("a hash accepts any bytes and no limit is set");
}

pub(crate) fn hash_of(value: &impl WriteXdr) -> Sha256Hash {
    let mut hasher = Sha256::new();
    absorb(&mut hasher, value);
    hasher.finalize().into()
}
