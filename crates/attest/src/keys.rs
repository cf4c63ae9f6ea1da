//! Ed25519 and P-256 keys, and the PEM files they live in.

use std::fmt;

use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
    spki::der::{pem::LineEnding, zeroize::Zeroizing},
};
use p256::ecdsa::signature::{Signer as _, Verifier as _};
use sha2::{Digest as _, Sha256};

/// The largest key file that is read. A real one has about 200 bytes.
pub const MAX_KEY_BYTES: usize = 64 * 1024;

/// A signature algorithm.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    /// Pure Ed25519.
    Ed25519,
    /// ECDSA on P-256 with SHA-256, which is what cosign's own keys use.
    P256,
}

/// Why a key file cannot be used. No message quotes the file, which may hold a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum KeyError {
    #[error("it is larger than {MAX_KEY_BYTES} bytes, so it is not a key file")]
    TooLarge,
    #[error("it holds no complete PEM key (from a -----BEGIN line to its -----END line)")]
    NotPem,
    #[error("its PEM text is damaged: the lines between BEGIN and END are not base64")]
    Damaged,
    #[error("it holds {0} keys; give each key its own file")]
    Several(usize),
    #[error("it holds a private key where a public key is needed; give the .pub file")]
    PrivateForPublic,
    #[error("it holds a public key where a private key is needed; give the .key file")]
    PublicForPrivate,
    #[error(
        "it is an encrypted cosign key, which only cosign can open; \
         make a key with `counterfoil keygen`"
    )]
    EncryptedByCosign,
    #[error("it is encrypted; decrypt a copy with `openssl pkey -in KEY -out PLAIN.key`")]
    Encrypted,
    #[error("it is an OpenSSH key, not PKCS#8 or SPKI; make a key with `counterfoil keygen`")]
    OpenSsh,
    #[error("it holds a certificate, not a key; a keyless signer is named with --identity")]
    Certificate,
    #[error("it is not a well-formed Ed25519 or P-256 key, the two kinds that are supported")]
    Unsupported,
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

/// A key that checks signatures.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PublicKey(Point);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Point {
    Ed25519(ed25519_dalek::VerifyingKey),
    P256(p256::ecdsa::VerifyingKey),
}

impl PublicKey {
    /// Reads the contents of a `PUBLIC KEY` file. A private key is refused rather than
    /// reduced to its public half, so that nobody learns to pass one around.
    pub fn from_pem(file: &[u8]) -> Result<Self, KeyError> {
        let block = key_block(file)?;
        match block.tag() {
            "PUBLIC KEY" => Self::from_der(block.contents()).ok_or(KeyError::Unsupported),
            tag if tag.ends_with("PRIVATE KEY") => Err(KeyError::PrivateForPublic),
            _ => Err(KeyError::Unsupported),
        }
    }

    /// The key as a SubjectPublicKeyInfo, which cosign and OpenSSL read.
    pub fn to_pem(&self) -> String {
        sigstore_verify::types::DerPublicKey::new(self.to_der())
            .to_pem()
            .replace("\r\n", "\n")
    }

    /// `sha256:` and the hash of the key's DER form, in hex.
    pub fn fingerprint(&self) -> String {
        format!("sha256:{}", hex::encode(Sha256::digest(self.to_der())))
    }

    /// The same hash in base64, as cosign writes it into a bundle.
    pub(crate) fn hint(&self) -> String {
        sigstore_verify::types::Sha256Hash::new(Sha256::digest(self.to_der()).into()).to_base64()
    }

    pub(crate) fn from_der(der: &[u8]) -> Option<Self> {
        DecodePublicKey::from_public_key_der(der)
            .map(Point::Ed25519)
            .or_else(|_| DecodePublicKey::from_public_key_der(der).map(Point::P256))
            .map(Self)
            .ok()
    }

    pub(crate) fn to_der(&self) -> Vec<u8> {
        match &self.0 {
            Point::Ed25519(key) => key.to_public_key_der(),
            Point::P256(key) => key.to_public_key_der(),
        }
        .expect("a valid key has an encoding")
        .into_vec()
    }

    pub(crate) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        match &self.0 {
            Point::Ed25519(key) => ed25519_dalek::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify_strict(message, &signature).is_ok()),
            Point::P256(key) => p256::ecdsa::Signature::from_der(signature)
                .is_ok_and(|signature| key.verify(message, &signature).is_ok()),
        }
    }
}

/// The one key in a file. Other blocks are passed over: `openssl ecparam -genkey` writes
/// the curve's parameters ahead of the key.
fn key_block(file: &[u8]) -> Result<pem::Pem, KeyError> {
    if file.len() > MAX_KEY_BYTES {
        return Err(KeyError::TooLarge);
    }
    let text = crate::decode_text(file);
    let blocks = pem::parse_many(text.as_bytes()).map_err(|_| KeyError::Damaged)?;
    let (mut keys, others): (Vec<_>, Vec<_>) = blocks
        .into_iter()
        .partition(|block| block.tag().ends_with(" KEY"));
    match keys.len() {
        1 => Ok(keys.remove(0)),
        0 if others.iter().any(|block| block.tag() == "CERTIFICATE") => Err(KeyError::Certificate),
        0 if text.starts_with("ssh-") => Err(KeyError::OpenSsh),
        0 => Err(KeyError::NotPem),
        count => Err(KeyError::Several(count)),
    }
}
