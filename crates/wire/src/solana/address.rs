//! Addresses, hashes and signatures, which are all written in base58.

use std::{fmt, str::FromStr};

use ed25519_dalek::VerifyingKey;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

/// Text that is not base58 of the right length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a Solana {what} ({bytes} bytes in base58)")]
pub struct InvalidBase58 {
    what: &'static str,
    bytes: usize,
}

macro_rules! base58 {
    ($(#[$doc:meta])* $name:ident, $bytes:literal, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; $bytes]);

        impl FromStr for $name {
            type Err = InvalidBase58;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let mut bytes = [0; $bytes];
                match bs58::decode(text).onto(&mut bytes) {
                    Ok($bytes) => Ok(Self(bytes)),
                    _ => Err(InvalidBase58 { what: $what, bytes: $bytes }),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&bs58::encode(self.0).into_string())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                output.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err(de::Error::custom)
            }
        }
    };
}

base58! {
    /// An account: a public key, or an address derived from a program.
    Address, 32, "address"
}
base58! {
    /// A blockhash.
    Hash, 32, "hash"
}
base58! {
    /// An Ed25519 signature. The fee payer's is the transaction's id.
    Signature, 64, "signature"
}

impl Address {
    /// An address known when compiling.
    pub const fn constant(text: &str) -> Self {
        Self(bs58::decode(text.as_bytes()).into_array_const_unwrap())
    }
}

/// The programs that a payment may call.
pub mod program {
    use super::Address;

    /// Creates accounts and moves lamports.
    pub const SYSTEM: Address = Address([0; 32]);
    /// SPL Token.
    pub const TOKEN: Address = Address::constant("TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA");
    /// SPL Token with extensions.
    pub const TOKEN_2022: Address =
        Address::constant("TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb");
    /// Creates each owner's usual account for a token.
    pub const ASSOCIATED_TOKEN: Address =
        Address::constant("ATokenGPvbdGVxr1b2hvZbsiqW5xWH25efTNsLJA8knL");
    /// Sets a transaction's compute limit and price.
    pub const COMPUTE_BUDGET: Address =
        Address::constant("ComputeBudget111111111111111111111111111111");
    /// Records a text.
    pub const MEMO: Address = Address::constant("MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr");
    /// Assertions that wallets add to what they sign.
    pub const LIGHTHOUSE: Address =
        Address::constant("L2TExMFKdjpN9kozasaurPirfHy9P8sbXoAN1qA3S95");
}

/// The associated token account: where `owner` keeps `mint`.
pub fn token_account(owner: &Address, mint: &Address, token_program: &Address) -> Address {
    let seeds = Sha256::new_with_prefix([owner.0, token_program.0, mint.0].concat());
    let candidate = |bump: u8| -> [u8; 32] {
        let hash = seeds
            .clone()
            .chain_update([bump])
            .chain_update(program::ASSOCIATED_TOKEN.0);
        hash.chain_update("ProgramDerivedAddress").finalize().into()
    };
    let off_curve = (1..=u8::MAX)
        .rev()
        .map(candidate)
        .find(|it| VerifyingKey::from_bytes(it).is_err());
    Address(off_curve.expect("half of all hashes are off the curve"))
}
