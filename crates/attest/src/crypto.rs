//! The hashes and signatures of `sigstore-verify` in plain Rust, for builds without AWS-LC.
//!
//! It covers what the public Sigstore instance uses: ECDSA on P-256 and P-384, and Ed25519.
//! Any other algorithm leaves a bundle unchecked, never broken.

use p256::ecdsa::signature::hazmat::PrehashVerifier as _;
use sha2::digest::DynDigest;
use sha2::{Sha256, Sha384, Sha512};
use sigstore_verify::crypto::{
    self, CryptoProvider, Error, HashContext, KeyAlgorithm, Result, SigningScheme,
};
use sigstore_verify::types::HashAlgorithm;

/// Makes this the provider of the whole process, as it is in a build without AWS-LC. It cannot
/// sign. A provider that was installed earlier stays.
pub fn use_pure_crypto() {
    crypto::install_default_provider(&Pure).ok();
}

/// `sigstore-verify` panics without a provider, so this comes before any use of it.
pub(crate) fn provider() -> &'static dyn CryptoProvider {
    if crypto::try_default_provider().is_none() {
        use_pure_crypto();
    }
    crypto::default_provider()
}

/// Whether this build can tell a good signature by such a key from a bad one.
pub(crate) fn supports(key: KeyAlgorithm) -> bool {
    let answer = provider().verify_raw(key.default_signing_scheme(), &[], &[], &[]);
    !matches!(answer, Err(Error::UnsupportedAlgorithm(_)))
}

#[derive(Debug)]
struct Pure;

struct Hasher(Box<dyn DynDigest + Send>);

impl HashContext for Hasher {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finalize(self: Box<Self>) -> Vec<u8> {
        self.0.finalize().into()
    }
}

impl CryptoProvider for Pure {
    fn hash(&self, algorithm: HashAlgorithm) -> Result<Box<dyn HashContext>> {
        Ok(Box::new(Hasher(match algorithm {
            HashAlgorithm::Sha2256 => Box::new(Sha256::default()),
            HashAlgorithm::Sha2384 => Box::new(Sha384::default()),
            HashAlgorithm::Sha2512 => Box::new(Sha512::default()),
            _ => return Err(Error::UnsupportedAlgorithm(algorithm.to_string())),
        })))
    }

    fn verify_raw(
        &self,
        scheme: SigningScheme,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<()> {
        if scheme == SigningScheme::Ed25519 {
            let check = || {
                ed25519_dalek::VerifyingKey::try_from(key)?
                    .verify_strict(message, &ed25519_dalek::Signature::from_slice(signature)?)
            };
            return check().map_err(|_| Error::SignatureInvalid { scheme });
        }
        let mut hasher = self.hash(scheme.hash_algorithm().ok_or_else(|| unsupported(scheme))?)?;
        hasher.update(message);
        self.verify_prehashed(scheme, key, &hasher.finalize(), signature)
    }

    fn verify_prehashed(
        &self,
        scheme: SigningScheme,
        key: &[u8],
        digest: &[u8],
        signature: &[u8],
    ) -> Result<()> {
        let outcome = match scheme.key_algorithm() {
            KeyAlgorithm::EcdsaP256 => p256::ecdsa::Signature::from_der(signature).and_then(|it| {
                p256::ecdsa::VerifyingKey::from_sec1_bytes(key)?.verify_prehash(digest, &it)
            }),
            KeyAlgorithm::EcdsaP384 => p384::ecdsa::Signature::from_der(signature).and_then(|it| {
                p384::ecdsa::VerifyingKey::from_sec1_bytes(key)?.verify_prehash(digest, &it)
            }),
            _ => return Err(unsupported(scheme)),
        };
        outcome.map_err(|_| Error::SignatureInvalid { scheme })
    }
}

fn unsupported(scheme: SigningScheme) -> Error {
    Error::UnsupportedAlgorithm(scheme.name().to_owned())
}

#[cfg(test)]
mod tests {
    use p256::ecdsa::signature::Signer as _;

    use super::*;

    #[test]
    fn a_signature_holds_for_its_message_alone() {
        let edwards = ed25519_dalek::SigningKey::from_bytes(&[1; 32]);
        let small = p256::ecdsa::SigningKey::from_slice(&[1; 32]).unwrap();
        let large = p384::ecdsa::SigningKey::from_slice(&[1; 48]).unwrap();
        let by_small: p256::ecdsa::DerSignature = small.sign(b"one");
        let by_large: p384::ecdsa::DerSignature = large.sign(b"one");
        let cases: [(_, &[u8], &[u8]); 3] = [
            (
                SigningScheme::Ed25519,
                &edwards.verifying_key().to_bytes(),
                &edwards.sign(b"one").to_bytes(),
            ),
            (
                SigningScheme::EcdsaP256Sha256,
                &small.verifying_key().to_sec1_bytes(),
                by_small.as_bytes(),
            ),
            (
                SigningScheme::EcdsaP384Sha384,
                &large.verifying_key().to_sec1_bytes(),
                by_large.as_bytes(),
            ),
        ];
        for (scheme, key, signature) in cases {
            Pure.verify_raw(scheme, key, b"one", signature).unwrap();
            let answer = Pure.verify_raw(scheme, key, b"two", signature);
            assert!(matches!(answer, Err(Error::SignatureInvalid { .. })));
        }
    }
}
