//! Private keys.

use std::fmt;

use ed25519_dalek::pkcs8::{
    DecodePrivateKey, EncodePrivateKey, KeypairBytes,
    spki::der::{pem::LineEnding, zeroize::Zeroizing},
};
use p256::ecdsa::signature::Signer as _;

use crate::keys::{Point, key_block};
use crate::{KeyError, PublicKey};

/// A signature algorithm.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    /// Pure Ed25519.
    Ed25519,
    /// ECDSA on P-256 with SHA-256, which is what cosign's own keys use.
    P256,
}

/// A key that signs. `Debug` shows only its fingerprint.
#[derive(Clone)]
pub struct PrivateKey(Secret);

#[derive(Clone)]
enum Secret {
    Ed25519(ed25519_dalek::SigningKey),
    P256(p256::ecdsa::SigningKey),
}

impl PrivateKey {
    /// A new key from the operating system's randomness.
    pub fn generate(algorithm: Algorithm) -> std::io::Result<Self> {
        let mut seed = Zeroizing::new([0; 32]);
        loop {
            getrandom::fill(seed.as_mut()).map_err(std::io::Error::other)?;
            let secret = match algorithm {
                Algorithm::Ed25519 => Secret::Ed25519((&*seed).into()),
                // One seed in 2^32 is not below the order of the curve.
                Algorithm::P256 => match p256::ecdsa::SigningKey::from_slice(seed.as_ref()) {
                    Ok(key) => Secret::P256(key),
                    Err(_) => continue,
                },
            };
            return Ok(Self(secret));
        }
    }

    /// Reads the contents of an unencrypted PKCS#8 or SEC1 file.
    pub fn from_pem(file: &[u8]) -> Result<Self, KeyError> {
        let block = key_block(file)?;
        let der = block.contents();
        let secret = match block.tag() {
            "PRIVATE KEY" => DecodePrivateKey::from_pkcs8_der(der)
                .map(Secret::Ed25519)
                .or_else(|_| DecodePrivateKey::from_pkcs8_der(der).map(Secret::P256))
                .ok(),
            "EC PRIVATE KEY" if block.headers().get("Proc-Type").is_some() => {
                return Err(KeyError::Encrypted);
            }
            "EC PRIVATE KEY" => p256::SecretKey::from_sec1_der(der)
                .map(|key| Secret::P256(key.into()))
                .ok(),
            "ENCRYPTED SIGSTORE PRIVATE KEY" | "ENCRYPTED COSIGN PRIVATE KEY" => {
                return Err(KeyError::EncryptedByCosign);
            }
            "ENCRYPTED PRIVATE KEY" => return Err(KeyError::Encrypted),
            "OPENSSH PRIVATE KEY" => return Err(KeyError::OpenSsh),
            tag if tag.ends_with("PUBLIC KEY") => return Err(KeyError::PublicForPrivate),
            _ => None,
        };
        secret.map(Self).ok_or(KeyError::Unsupported)
    }

    /// The key as unencrypted PKCS#8.
    pub fn to_pem(&self) -> Zeroizing<String> {
        match &self.0 {
            // Without the public half, since OpenSSL 3.0 cannot read PKCS#8 version 2.
            Secret::Ed25519(key) => KeypairBytes {
                secret_key: key.to_bytes(),
                public_key: None,
            }
            .to_pkcs8_pem(LineEnding::LF),
            Secret::P256(key) => key.to_pkcs8_pem(LineEnding::LF),
        }
        .expect("a valid key has an encoding")
    }

    /// The half that readers are given.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(match &self.0 {
            Secret::Ed25519(key) => Point::Ed25519(key.verifying_key()),
            Secret::P256(key) => Point::P256(*key.verifying_key()),
        })
    }

    /// Deterministic for both algorithms, so signing twice gives the same bundle.
    pub(crate) fn sign(&self, message: &[u8]) -> Vec<u8> {
        match &self.0 {
            Secret::Ed25519(key) => key.sign(message).to_vec(),
            Secret::P256(key) => {
                let signature: p256::ecdsa::DerSignature = key.sign(message);
                signature.as_bytes().to_vec()
            }
        }
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PrivateKey({})", self.public_key().fingerprint())
    }
}
