//! Commitments: the funder's signed promises, each to a new total.
//!
//! The bytes are always built here. The contract's `prepare_commitment` gives the same ones, but
//! signing what an RPC returns would let that RPC choose the channel and the amount.

use std::fmt;

use stellar_xdr::{ScAddress, ScMap, ScMapEntry, ScVal};

use super::{bytes, symbol};
use crate::stellar::{Keypair, Network, verify_signature, xdr_bytes};

/// A promise that the recipient may withdraw up to `amount` in all. It never expires.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commitment {
    /// The channel contract.
    pub channel: ScAddress,
    /// The network that the channel is on.
    pub network: Network,
    /// The cumulative total, in base units.
    pub amount: i128,
}

impl Commitment {
    /// What is signed, unhashed. It covers neither the challenge nor the action.
    pub fn bytes(&self) -> Vec<u8> {
        let fields = [
            ("amount", ScVal::from(self.amount)),
            ("channel", ScVal::Address(self.channel.clone())),
            ("domain", ScVal::Symbol(symbol("chancmmt"))),
            ("network", bytes(&self.network.id())),
        ]
        .map(|(name, val)| ScMapEntry {
            key: ScVal::Symbol(symbol(name)),
            val,
        });
        let map = ScMap(fields.try_into().expect("four fields fit a map"));
        xdr_bytes(&ScVal::Map(Some(map)))
    }

    /// Makes the promise. Whoever holds the result holds money.
    pub fn sign(&self, key: &CommitmentKey) -> [u8; 64] {
        key.keypair().sign(&self.bytes())
    }

    /// Whether a channel with this commitment key would honour the signature.
    pub fn verify(&self, public_key: &[u8; 32], signature: &[u8; 64]) -> bool {
        verify_signature(public_key, &self.bytes(), signature)
    }
}

/// The secret that signs a channel's commitments. `Debug` shows only its public half.
#[derive(Clone)]
pub struct CommitmentKey([u8; 32]);

/// Text that is not a commitment key. The text is left out, as it may be nearly one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("not a commitment key (a raw Ed25519 seed of 64 hex digits)")]
pub struct InvalidCommitmentKey;

impl CommitmentKey {
    /// Reads the seed as `COMMITMENT_SECRET_HEX` holds it.
    pub fn from_hex(text: &str) -> Result<Self, InvalidCommitmentKey> {
        hex::FromHex::from_hex(text)
            .map(Self)
            .map_err(|_| InvalidCommitmentKey)
    }

    /// A new key from the operating system's randomness.
    #[cfg(feature = "signing")]
    pub fn random() -> Self {
        Self(crate::stellar::random_bytes())
    }

    /// The key that the contract stores.
    pub fn public_key(&self) -> [u8; 32] {
        self.keypair().public_key()
    }

    /// The same key as an account's: the official SDK names it by its `G…` address.
    pub fn keypair(&self) -> Keypair {
        Keypair::from_seed(self.0)
    }

    /// The seed in hex. Never put it in a record, log or argument.
    pub fn expose_hex(&self) -> String {
        hex::encode(self.0)
    }
}

impl fmt::Debug for CommitmentKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CommitmentKey({})", hex::encode(self.public_key()))
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};
    use stellar_xdr::{ContractId, Hash};

    use super::*;

    fn commitment(contract: u8, network: Network, amount: i128) -> Commitment {
        Commitment {
            channel: ScAddress::Contract(ContractId(Hash([contract; 32]))),
            network,
            amount,
        }
    }

    #[test]
    fn bytes_match_those_of_the_javascript_xdr_library() {
        let bytes = commitment(1, Network::Testnet, 1_000_000).bytes();
        assert_eq!(bytes.len(), 192);
        assert_eq!(
            hex::encode(Sha256::digest(bytes)),
            "c969bb1eb4a995b7db9bc6a04f7168c07a9b03a7131da5a4eb7dd5a45480116a"
        );
    }

    #[test]
    fn a_signature_holds_for_one_key_channel_network_and_amount() {
        let (key, other_key) = (CommitmentKey([7; 32]), CommitmentKey([8; 32]));
        let signed = commitment(1, Network::Testnet, 5);
        let signature = signed.sign(&key);
        assert!(signed.verify(&key.public_key(), &signature));
        assert!(!signed.verify(&other_key.public_key(), &signature));
        for other in [
            commitment(2, Network::Testnet, 5),
            commitment(1, Network::Pubnet, 5),
            commitment(1, Network::Testnet, 5 + (1 << 64)),
        ] {
            assert!(!other.verify(&key.public_key(), &signature), "{other:?}");
        }
    }

    #[test]
    fn a_key_is_64_hex_digits_and_stays_out_of_debug_output() {
        let key = CommitmentKey::from_hex(&"Ab".repeat(32)).unwrap();
        assert_eq!(key.expose_hex(), "ab".repeat(32));
        assert!(!format!("{key:?}").contains("abab"));
        for bad in ["", &"ab".repeat(31), &"ab".repeat(64), &"zz".repeat(32)] {
            assert!(CommitmentKey::from_hex(bad).is_err(), "{bad}");
        }
    }
}
