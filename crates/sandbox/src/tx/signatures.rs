//! Envelope signatures: each needed one is present, and no other.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use stellar_xdr::{AccountId, DecoratedSignature, Hash, PublicKey, SignatureHint, SignerKey};

use crate::encoding::sha256;

pub(super) struct Signatures<'a> {
    hash: &'a Hash,
    signatures: &'a [DecoratedSignature],
    used: Vec<bool>,
}

impl<'a> Signatures<'a> {
    pub(super) fn new(hash: &'a Hash, signatures: &'a [DecoratedSignature]) -> Self {
        Self {
            hash,
            signatures,
            used: vec![false; signatures.len()],
        }
    }

    /// No operation here adds signers, so an account's own key meets every threshold.
    pub(super) fn authorize(&mut self, account: &AccountId) -> bool {
        let PublicKey::PublicKeyTypeEd25519(key) = &account.0;
        self.satisfy(&SignerKey::Ed25519(key.clone()))
    }

    pub(super) fn satisfy(&mut self, signer: &SignerKey) -> bool {
        if let SignerKey::PreAuthTx(hash) = signer {
            return hash.0 == self.hash.0;
        }
        let found = self
            .signatures
            .iter()
            .position(|signature| is_from(signer, signature, self.hash));
        found.inspect(|&index| self.used[index] = true).is_some()
    }

    pub(super) fn all_used(&self) -> bool {
        self.used.iter().all(|&used| used)
    }
}

pub(super) fn sign(key: &SigningKey, hash: &Hash) -> DecoratedSignature {
    DecoratedSignature {
        hint: SignatureHint(last_four(key.verifying_key().as_bytes())),
        signature: key.sign(&hash.0).to_vec().try_into().expect("64 bytes fit"),
    }
}

fn is_from(signer: &SignerKey, signature: &DecoratedSignature, hash: &Hash) -> bool {
    let (hint, bytes) = (signature.hint.0, signature.signature.as_slice());
    match signer {
        SignerKey::Ed25519(key) => hint == last_four(&key.0) && verifies(&key.0, &hash.0, bytes),
        SignerKey::HashX(digest) => hint == last_four(&digest.0) && sha256(bytes) == digest.0,
        SignerKey::Ed25519SignedPayload(signed) => {
            let (key, payload) = (last_four(&signed.ed25519.0), last_four(&signed.payload));
            hint == std::array::from_fn(|i| key[i] ^ payload[i])
                && verifies(&signed.ed25519.0, &signed.payload, bytes)
        }
        SignerKey::PreAuthTx(_) => false,
    }
}

fn verifies(key: &[u8; 32], message: &[u8], signature: &[u8]) -> bool {
    let check = || {
        VerifyingKey::from_bytes(key)?.verify_strict(message, &Signature::from_slice(signature)?)
    };
    check().is_ok()
}

/// Fewer than four bytes are padded with zeros.
fn last_four(bytes: &[u8]) -> [u8; 4] {
    let tail = &bytes[bytes.len().saturating_sub(4)..];
    std::array::from_fn(|i| tail.get(i).copied().unwrap_or(0))
}
