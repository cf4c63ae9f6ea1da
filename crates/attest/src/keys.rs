//! Ed25519 and P-256 public keys, and the PEM files that keys live in.

use ed25519_dalek::pkcs8::{DecodePublicKey, EncodePublicKey};
use p256::ecdsa::signature::Verifier as _;
use sha2::{Digest as _, Sha256};

/// The largest key file that is read. A real one has about 200 bytes.
pub const MAX_KEY_BYTES: usize = 64 * 1024;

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

/// A key that checks signatures.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PublicKey(pub(crate) Point);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Point {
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
pub(crate) fn key_block(file: &[u8]) -> Result<pem::Pem, KeyError> {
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
