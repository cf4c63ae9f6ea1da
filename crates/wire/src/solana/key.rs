//! Ed25519 account keys, in the forms that Solana's wallets and tools export.

use std::fmt;

use ed25519_dalek::{Signer, SigningKey};

use super::{Address, Signature};
use crate::stellar::derive_seed;

/// The signing key of an account. `Debug` shows only its address.
#[derive(Clone)]
pub struct Key(SigningKey);

/// Text that is not a secret key. The text is left out, as it may be nearly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a Solana secret key (64 bytes, in base58 or as the JSON array of solana-keygen)")]
pub struct InvalidSecret;

impl Key {
    /// Reads the seed and public key together. A seed alone is refused: it looks like an address.
    pub fn from_secret(secret: &str) -> Result<Self, InvalidSecret> {
        let array = || {
            serde_json::from_str::<Vec<u8>>(secret)
                .ok()?
                .try_into()
                .ok()
        };
        let base58 = || secret.parse().ok().map(|Signature(bytes)| bytes);
        let bytes = array().or_else(base58).ok_or(InvalidSecret)?;
        SigningKey::from_keypair_bytes(&bytes)
            .map(Self)
            .map_err(|_| InvalidSecret)
    }

    /// The key with this Ed25519 seed.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self(SigningKey::from_bytes(&seed))
    }

    /// A new key from the operating system's randomness.
    #[cfg(feature = "signing")]
    pub fn random() -> Self {
        Self::from_seed(crate::stellar::random_bytes())
    }

    /// A helper key that the same key and label always give again.
    pub fn derive(&self, label: &str) -> Self {
        Self::from_seed(derive_seed(self.0.as_bytes(), label))
    }

    /// The account.
    pub fn address(&self) -> Address {
        Address(self.0.verifying_key().to_bytes())
    }

    /// The secret key in base58. Never put it in a record, log or argument.
    pub fn expose_secret(&self) -> String {
        bs58::encode(self.0.to_keypair_bytes()).into_string()
    }

    /// Signs these very bytes.
    pub fn sign(&self, message: &[u8]) -> Signature {
        Signature(self.0.sign(message).to_bytes())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({})", self.address())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_forms_and_refuses_an_address() {
        let key = Key::from_seed([3; 32]);
        let array = format!("{:?}", key.0.to_keypair_bytes());
        for text in [key.expose_secret(), array.clone()] {
            assert_eq!(Key::from_secret(&text).unwrap().address(), key.address());
        }
        assert!(Key::from_secret(&key.address().to_string()).is_err());
        assert!(Key::from_secret(&array.replacen('3', "4", 1)).is_err());
    }
}
