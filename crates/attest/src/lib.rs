//! Sigstore attestations of records: who says so.
//!
//! An attestation is a Sigstore bundle holding a DSSE envelope over an in-toto
//! Statement. The subject is a record's digest and the [`Predicate`] is its outcome.
//! [`sign`] and [`sign_keyless`] make one, [`anchor`] enters it in a transparency log,
//! and [`check`] answers who signed it, without touching the network.
//!
//! The `sigstore-*` crates change quickly, so none of their types appears in this API.

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

mod caller;
mod check;
mod crypto;
mod keys;
#[cfg(feature = "signing")]
mod signing;
mod statement;
mod trust;

pub use caller::Caller;
pub use check::{
    Attestation, Broken, CheckError, Log, MAX_BUNDLE_BYTES, Signature, Signer, Unchecked, check,
    check_signature,
};
pub use crypto::use_pure_crypto;
pub use keys::{KeyError, MAX_KEY_BYTES, PublicKey};
#[cfg(feature = "signing")]
pub use signing::*;
pub use statement::Predicate;
pub use trust::{Identity, MAX_ROOT_BYTES, RootError, Trust, TrustedRoot};

/// The SHA-256 of a record's canonical bytes.
pub type Digest = [u8; 32];

/// Text as editors and shells save it: UTF-8, or whatever a byte-order mark declares.
fn decode_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
