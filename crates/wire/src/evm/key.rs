//! secp256k1 account keys, and the signatures and transactions that they make.

use std::fmt;

use alloy_primitives::{Address, B256, Bytes, Signature, U256, keccak256};
use alloy_rlp::Encodable;
use k256::ecdsa::SigningKey;

use crate::stellar::derive_seed;

/// The signing key of an account. `Debug` shows only its address.
#[derive(Clone)]
pub struct Key(SigningKey);

/// Text that is not a private key. The text is left out, as it may be nearly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not an EVM private key (64 hexadecimal digits, with or without 0x)")]
pub struct InvalidSecret;

/// A call to be sent in the form that every chain accepts (EIP-155).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transaction {
    /// The chain on which it is valid.
    pub chain_id: u64,
    /// How many transactions the sender has sent before.
    pub nonce: u64,
    /// Wei for each unit of gas.
    pub gas_price: U256,
    /// The most gas that it may use.
    pub gas: u64,
    /// The account or contract called.
    pub to: Address,
    /// Wei sent along.
    pub value: U256,
    /// The call's input.
    pub data: Bytes,
}

impl Transaction {
    /// The hash by which the chain knows the bytes of a signed transaction.
    pub fn hash(signed: &[u8]) -> B256 {
        keccak256(signed)
    }
}

impl Key {
    /// Reads a private key in hexadecimal.
    pub fn from_secret(secret: &str) -> Result<Self, InvalidSecret> {
        let bytes: B256 = secret.parse().map_err(|_| InvalidSecret)?;
        SigningKey::from_slice(&bytes.0)
            .map(Self)
            .map_err(|_| InvalidSecret)
    }

    /// The key with these bytes, hashed first in the rare case that they are not on the curve.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        SigningKey::from_slice(&seed).map_or_else(|_| Self::from_seed(keccak256(seed).0), Self)
    }

    /// A new key from the operating system's randomness.
    #[cfg(feature = "signing")]
    pub fn random() -> Self {
        Self::from_seed(crate::stellar::random_bytes())
    }

    /// A helper key that the same key and label always give again.
    pub fn derive(&self, label: &str) -> Self {
        Self::from_seed(derive_seed(&self.0.to_bytes(), label))
    }

    /// The account.
    pub fn address(&self) -> Address {
        Address::from_private_key(&self.0)
    }

    /// The private key, after `0x`. Never put it in a record, log or argument.
    pub fn expose_secret(&self) -> String {
        format!("0x{}", hex::encode(self.0.to_bytes()))
    }

    /// Signs a digest: `r`, `s`, and `v` as 27 or 28.
    pub fn sign(&self, digest: &B256) -> [u8; 65] {
        self.signature(digest).as_bytes()
    }

    /// The bytes for `eth_sendRawTransaction`.
    pub fn sign_transaction(&self, transaction: &Transaction) -> Bytes {
        let Transaction {
            chain_id,
            nonce,
            gas_price,
            gas,
            to,
            value,
            data,
        } = transaction;
        let encode = |v: u64, r: U256, s: U256| {
            let fields: [&dyn Encodable; 9] = [nonce, gas_price, gas, to, value, data, &v, &r, &s];
            let mut bytes = Vec::new();
            alloy_rlp::encode_list::<_, dyn Encodable>(&fields, &mut bytes);
            bytes
        };
        let signature = self.signature(&keccak256(encode(*chain_id, U256::ZERO, U256::ZERO)));
        encode(
            chain_id * 2 + 35 + u64::from(signature.v()),
            signature.r(),
            signature.s(),
        )
        .into()
    }

    fn signature(&self, digest: &B256) -> Signature {
        self.0
            .sign_prehash_recoverable(&digest.0)
            .expect("the digest has 32 bytes")
            .into()
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({})", self.address())
    }
}

/// Who signed a digest, by USDC's rules: 65 bytes, a low `s`, and a `v` of 27 or 28.
pub fn recover(digest: &B256, signature: &[u8]) -> Option<Address> {
    let parsed = Signature::from_raw(signature).ok()?;
    let canonical = matches!(signature[64], 27 | 28) && parsed.normalize_s().is_none();
    canonical.then(|| parsed.recover_address_from_prehash(digest).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_the_example_of_eip_155() {
        let transaction = Transaction {
            chain_id: 1,
            nonce: 9,
            gas_price: U256::from(20_000_000_000u64),
            gas: 21000,
            to: Address::repeat_byte(0x35),
            value: U256::from(10u64.pow(18)),
            data: Bytes::new(),
        };
        let raw = Key::from_seed([0x46; 32])
            .sign_transaction(&transaction)
            .to_string();
        assert!(raw.starts_with("0xf86c098504a817c800825208943535"), "{raw}");
        assert!(raw.ends_with("4b297fb1966a3b6d83"), "{raw}");
    }

    #[test]
    fn a_secret_reads_back_and_derives_the_same_helpers() {
        let key = Key::from_seed([7; 32]);
        let secret = key.expose_secret();
        for text in [&secret[..], &secret[2..]] {
            assert_eq!(
                Key::from_secret(text).unwrap().derive("a").address(),
                key.derive("a").address()
            );
        }
        assert_ne!(key.derive("a").address(), key.derive("b").address());
        assert!(Key::from_secret(&"0".repeat(64)).is_err());
        assert!(Key::from_secret(&secret[..64]).is_err());
        assert!(!format!("{key:?}").contains(&secret[2..]));
    }

    #[test]
    fn only_a_canonical_signature_recovers() {
        let (key, digest) = (Key::from_seed([7; 32]), keccak256("digest"));
        let mut signature = key.sign(&digest);
        assert_eq!(recover(&digest, &signature), Some(key.address()));
        assert_eq!(recover(&digest, &signature[..64]), None);
        signature[64] -= 27;
        assert_eq!(recover(&digest, &signature), None);
    }
}
