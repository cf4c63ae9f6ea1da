//! XDR, hashes and keys: the small conversions that every module needs.

use ed25519_dalek::SigningKey;
use sha2::{Digest, Sha256};
use stellar_xdr::{
    AccountId, Hash, Limits, PublicKey, ReadXdr, ScSymbol, ScVal, Uint256, VecM, WriteXdr,
};

/// For XDR from a client or the host. No request is longer than this.
const READ_LIMITS: Limits = Limits {
    depth: 500,
    len: 512 * 1024,
};

pub(crate) fn to_bytes(value: &impl WriteXdr) -> Vec<u8> {
    value
        .to_xdr(Limits::none())
        .expect("writing to memory without limits cannot fail")
}

pub(crate) fn to_base64(value: &impl WriteXdr) -> String {
    value
        .to_xdr_base64(Limits::none())
        .expect("writing to memory without limits cannot fail")
}

pub(crate) fn all_to_base64<'a, T: WriteXdr + 'a>(
    values: impl IntoIterator<Item = &'a T>,
) -> Vec<String> {
    values.into_iter().map(to_base64).collect()
}

pub(crate) fn from_bytes<T: ReadXdr>(bytes: &[u8]) -> Result<T, stellar_xdr::Error> {
    T::from_xdr(bytes, READ_LIMITS)
}

pub(crate) fn from_base64<T: ReadXdr>(text: &str) -> Result<T, stellar_xdr::Error> {
    T::from_xdr_base64(text, READ_LIMITS)
}

pub(crate) fn size_of_xdr(value: &impl WriteXdr) -> u32 {
    length(&to_bytes(value))
}

pub(crate) fn length<T>(items: &[T]) -> u32 {
    u32::try_from(items.len()).unwrap_or(u32::MAX)
}

pub(crate) fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

pub(crate) fn hash_of(value: &impl WriteXdr) -> Hash {
    Hash(sha256(&to_bytes(value)))
}

/// An XDR array from items that the sandbox chose, and so knows to fit.
pub(crate) fn list<T, const MAX: u32>(items: impl IntoIterator<Item = T>) -> VecM<T, MAX> {
    VecM::try_from(items.into_iter().collect::<Vec<T>>()).expect("the items fit the array")
}

pub(crate) fn symbol(name: &'static str) -> ScVal {
    ScVal::Symbol(ScSymbol(
        name.try_into().expect("our symbols are under 32 bytes"),
    ))
}

pub(crate) fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a random source");
    bytes
}

pub(crate) fn random_key() -> SigningKey {
    SigningKey::from_bytes(&random_bytes())
}

pub(crate) fn account_of(key: &SigningKey) -> AccountId {
    AccountId(PublicKey::PublicKeyTypeEd25519(Uint256(
        key.verifying_key().to_bytes(),
    )))
}
