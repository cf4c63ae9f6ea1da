//! Ed25519 account keys.

use std::fmt;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use hmac::{Hmac, Mac};
use sha2::Sha256;
use stellar_strkey::ed25519::PrivateKey;
use stellar_xdr::{AccountId, MuxedAccount, PublicKey, ScAddress, Uint256};

/// The signing key of an account. `Debug` shows only its address.
#[derive(Clone)]
pub struct Keypair(SigningKey);

/// Text that is not a secret key. The text is left out, as it may be nearly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a Stellar secret key (56 characters starting with S, with a valid checksum)")]
pub struct InvalidSecret;

impl Keypair {
    /// Reads an `S…` secret key.
    pub fn from_secret(secret: &str) -> Result<Self, InvalidSecret> {
        let key = PrivateKey::from_string(secret).map_err(|_| InvalidSecret)?;
        Ok(Self::from_seed(key.0))
    }

    /// The key with this Ed25519 seed.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self(SigningKey::from_bytes(&seed))
    }

    /// A new key from the operating system's randomness.
    #[cfg(feature = "signing")]
    pub fn random() -> Self {
        Self::from_seed(random_bytes())
    }

    /// A helper key that the same key and label always give again, so that funds sent to it
    /// survive a crash. It reveals nothing about this key.
    pub fn derive(&self, label: &str) -> Self {
        Self::from_seed(derive_seed(self.0.as_bytes(), label))
    }

    /// The `G…` address.
    pub fn address(&self) -> String {
        self.account_id().to_string()
    }

    /// The raw public key.
    pub fn public_key(&self) -> [u8; 32] {
        self.0.verifying_key().to_bytes()
    }

    /// The account, as ledger entries name it.
    pub fn account_id(&self) -> AccountId {
        AccountId(PublicKey::PublicKeyTypeEd25519(Uint256(self.public_key())))
    }

    /// The account, as transactions and operations name their source.
    pub fn muxed_account(&self) -> MuxedAccount {
        MuxedAccount::Ed25519(Uint256(self.public_key()))
    }

    /// The account, as contracts name it.
    pub fn sc_address(&self) -> ScAddress {
        ScAddress::Account(self.account_id())
    }

    /// The `S…` secret key. Never put it in a record, log or argument.
    pub fn expose_secret(&self) -> String {
        format!("{}", PrivateKey(self.0.to_bytes()).as_unredacted())
    }

    /// The Ed25519 seed, which is as secret as the key.
    pub fn expose_seed(&self) -> [u8; 32] {
        self.0.to_bytes()
    }

    /// Signs these very bytes; the caller hashes first where the protocol does.
    pub fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl fmt::Debug for Keypair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Keypair({})", self.address())
    }
}

/// Whether `signature` is this key's, by the strict rules that the Soroban host applies.
pub fn verify_signature(public_key: &[u8; 32], message: &[u8], signature: &[u8]) -> bool {
    let verify = || {
        VerifyingKey::from_bytes(public_key)?
            .verify_strict(message, &Signature::from_slice(signature)?)
    };
    verify().is_ok()
}

/// Bytes from the operating system's randomness.
///
/// # Panics
/// If the system has none, since nothing could then be signed safely.
#[cfg(feature = "signing")]
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system provides randomness");
    bytes
}

/// The seed of a helper key, on any chain.
pub(crate) fn derive_seed(secret: &[u8], label: &str) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret).expect("HMAC takes a key of any length");
    mac.update(b"counterfoil.derive/v1\0");
    mac.update(label.as_bytes());
    mac.finalize().into_bytes().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_round_trips_and_stays_out_of_debug() {
        let key = Keypair::from_seed([7; 32]);
        let secret = key.expose_secret();
        assert_eq!(
            Keypair::from_secret(&secret).unwrap().address(),
            key.address()
        );
        assert_eq!(format!("{key:?}"), format!("Keypair({})", key.address()));
        assert_eq!(
            Keypair::from_secret(&key.address()).unwrap_err(),
            InvalidSecret
        );
    }

    #[test]
    fn a_derived_key_depends_on_the_parent_and_the_label() {
        let derived = |seed, label| Keypair::from_seed([seed; 32]).derive(label).address();
        assert_eq!(derived(1, "a"), derived(1, "a"));
        assert_ne!(derived(1, "a"), derived(1, "b"));
        assert_ne!(derived(1, "a"), derived(2, "a"));
    }

    #[test]
    fn a_signature_holds_for_its_message_alone() {
        let key = Keypair::from_seed([7; 32]);
        let signature = key.sign(b"one");
        assert!(verify_signature(&key.public_key(), b"one", &signature));
        assert!(!verify_signature(&key.public_key(), b"two", &signature));
        assert!(!verify_signature(
            &key.public_key(),
            b"one",
            &signature[1..]
        ));
    }
}
