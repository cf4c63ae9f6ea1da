//! The `offer-receipt` extension: a seller's signature on its terms, and on having served a buyer.

use std::str::FromStr;

use alloy_primitives::{Address, B256, Signature, U256};
use alloy_sol_types::{SolStruct, eip712_domain};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use p256::ecdsa::signature::Verifier as _;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::stellar::{account_key, base_address, parse_address, verify_signature};

/// The extension's key in `extensions`.
pub const NAME: &str = "offer-receipt";

/// The normative EIP-712 types.
#[allow(missing_docs, unreachable_pub, reason = "the macro makes them public")]
mod typed {
    alloy_sol_types::sol! {
        struct Offer {
            uint256 version; string resourceUrl; string scheme; string network;
            string asset; string payTo; string amount; uint256 validUntil;
        }
        struct Receipt {
            uint256 version; string network; string resourceUrl; string payer;
            uint256 issuedAt; string transaction;
        }
    }
}

/// A key with which a seller signs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SellerKey(Key);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Key {
    Ed25519([u8; 32]),
    P256(p256::ecdsa::VerifyingKey),
    /// Known by its EVM address.
    Secp256k1(Address),
}

/// Text that names no key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a seller's key; give a did:key, a did:jwk, or a Stellar, EVM or Solana address")]
pub struct InvalidSellerKey;

/// What a signed offer or receipt says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    /// Its fields. Null if it is malformed.
    pub payload: Value,
    /// What its signature is worth, by the key that it names itself.
    pub proof: Proof,
}

/// What a statement's signature is worth.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    /// It holds for the key in its `kid`.
    Holds,
    /// It names no key, and whichever was recovered from it would fit.
    Recovered,
    /// Its key must be looked up, as a `did:web` must.
    UnknownKey,
    /// It does not hold for the key in its `kid`.
    Broken,
    /// It is not in the extension's form, for this reason.
    Malformed(String),
}

/// A signed offer or receipt, decoded.
pub struct Signed {
    payload: Value,
    form: Form,
}

enum Form {
    Jws {
        algorithm: String,
        key: Option<SellerKey>,
        input: String,
        signature: Vec<u8>,
    },
    Eip712(Address),
}

impl Statement {
    /// Reads a signed offer.
    pub fn offer(artifact: &Value) -> Self {
        Self::of(Signed::offer(artifact))
    }

    /// Reads a signed receipt.
    pub fn receipt(artifact: &Value) -> Self {
        Self::of(Signed::receipt(artifact))
    }

    fn of(signed: Result<Signed, &'static str>) -> Self {
        let signed = match signed {
            Ok(signed) => signed,
            Err(reason) => {
                return Self {
                    payload: Value::Null,
                    proof: Proof::Malformed(reason.to_owned()),
                };
            }
        };
        let proof = match &signed.form {
            Form::Eip712(_) => Proof::Recovered,
            Form::Jws { key: None, .. } => Proof::UnknownKey,
            Form::Jws { key: Some(key), .. } if signed.is_by(key) => Proof::Holds,
            Form::Jws { .. } => Proof::Broken,
        };
        Self {
            payload: signed.payload,
            proof,
        }
    }
}

impl Signed {
    /// Decodes an offer, or says what is wrong with its form.
    pub fn offer(artifact: &Value) -> Result<Self, &'static str> {
        Self::read(artifact, |it| {
            let offer = typed::Offer {
                version: number(it, "version"),
                resourceUrl: text(it, "resourceUrl"),
                scheme: text(it, "scheme"),
                network: text(it, "network"),
                asset: text(it, "asset"),
                payTo: text(it, "payTo"),
                amount: text(it, "amount"),
                validUntil: number(it, "validUntil"),
            };
            offer.eip712_signing_hash(
                &eip712_domain! { name: "x402 offer", version: "1", chain_id: 1, },
            )
        })
    }

    /// Decodes a receipt, or says what is wrong with its form.
    pub fn receipt(artifact: &Value) -> Result<Self, &'static str> {
        Self::read(artifact, |it| {
            let receipt = typed::Receipt {
                version: number(it, "version"),
                network: text(it, "network"),
                resourceUrl: text(it, "resourceUrl"),
                payer: text(it, "payer"),
                issuedAt: number(it, "issuedAt"),
                transaction: text(it, "transaction"),
            };
            receipt.eip712_signing_hash(
                &eip712_domain! { name: "x402 receipt", version: "1", chain_id: 1, },
            )
        })
    }

    /// The signed fields.
    pub fn payload(&self) -> &Value {
        &self.payload
    }

    /// Whether this key signed it, whatever its `kid` says.
    pub fn is_by(&self, SellerKey(key): &SellerKey) -> bool {
        let (algorithm, input, signature) = match &self.form {
            Form::Eip712(signer) => return *key == Key::Secp256k1(*signer),
            Form::Jws {
                algorithm,
                input,
                signature,
                ..
            } => (algorithm.as_str(), input.as_bytes(), signature),
        };
        match (algorithm, key) {
            ("EdDSA" | "Ed25519", Key::Ed25519(key)) => verify_signature(key, input, signature),
            ("ES256", Key::P256(key)) => p256::ecdsa::Signature::from_slice(signature)
                .is_ok_and(|it| key.verify(input, &it).is_ok()),
            ("ES256K", Key::Secp256k1(address)) if signature.len() == 64 => {
                let digest = B256::from_slice(&Sha256::digest(input));
                let recover = |parity| {
                    Signature::from_bytes_and_parity(signature, parity)
                        .recover_address_from_prehash(&digest)
                        .ok()
                };
                [false, true].map(recover).contains(&Some(*address))
            }
            _ => false,
        }
    }

    fn read(artifact: &Value, digest: impl Fn(&Value) -> B256) -> Result<Self, &'static str> {
        let signature = artifact["signature"].as_str().ok_or("has no signature")?;
        let signed = match artifact["format"].as_str() {
            Some("jws") => Self::jws(signature).ok_or("is not a compact JWS with alg and kid")?,
            Some("eip712") => {
                let payload = artifact["payload"].clone();
                let signer = (signature.parse::<Signature>().ok())
                    .and_then(|it| it.recover_address_from_prehash(&digest(&payload)).ok());
                Self {
                    payload,
                    form: Form::Eip712(signer.ok_or("has no 65-byte ECDSA signature")?),
                }
            }
            _ => return Err("has a format other than jws or eip712"),
        };
        match signed.payload.is_object() {
            true => Ok(signed),
            false => Err("has no payload"),
        }
    }

    fn jws(compact: &str) -> Option<Self> {
        let (input, signature) = compact.rsplit_once('.')?;
        let (header, payload) = input.split_once('.')?;
        let header = json(header)?;
        let algorithm = header["alg"].as_str()?.to_owned();
        let key = Some(header["kid"].as_str()?)
            .filter(|it| it.starts_with("did:"))
            .and_then(|it| it.parse().ok());
        let form = Form::Jws {
            algorithm,
            key,
            input: input.to_owned(),
            signature: URL_SAFE_NO_PAD.decode(signature).ok()?,
        };
        Some(Self {
            payload: json(payload)?,
            form,
        })
    }
}

impl FromStr for SellerKey {
    type Err = InvalidSellerKey;

    fn from_str(text: &str) -> Result<Self, InvalidSellerKey> {
        let text = text.trim().split('#').next().unwrap_or_default();
        let key = if text.len() > 1024 {
            None
        } else if let Some(encoded) = text.strip_prefix("did:key:z") {
            multicodec(encoded)
        } else if let Some(encoded) = text.strip_prefix("did:jwk:") {
            json(encoded).as_ref().and_then(jwk)
        } else if text.starts_with("0x") {
            text.parse().ok().map(Key::Secp256k1)
        } else if let Ok(address) = parse_address(text) {
            account_key(&base_address(&address)).map(Key::Ed25519)
        } else {
            (bs58::decode(text).into_vec().ok())
                .and_then(|it| it.try_into().ok())
                .map(Key::Ed25519)
        };
        key.map(Self).ok_or(InvalidSellerKey)
    }
}

fn multicodec(encoded: &str) -> Option<Key> {
    match bs58::decode(encoded).into_vec().ok()?.as_slice() {
        [0xed, 0x01, key @ ..] => key.try_into().ok().map(Key::Ed25519),
        [0xe7, 0x01, point @ ..] => secp256k1(point),
        [0x80, 0x24, point @ ..] => p256::ecdsa::VerifyingKey::from_sec1_bytes(point)
            .ok()
            .map(Key::P256),
        _ => None,
    }
}

fn jwk(key: &Value) -> Option<Key> {
    let part = |name: &str| URL_SAFE_NO_PAD.decode(key[name].as_str()?).ok();
    let point = || Some([vec![4], part("x")?, part("y")?].concat());
    match key["crv"].as_str()? {
        "Ed25519" => part("x")?.try_into().ok().map(Key::Ed25519),
        "P-256" => p256::ecdsa::VerifyingKey::from_sec1_bytes(&point()?)
            .ok()
            .map(Key::P256),
        "secp256k1" => secp256k1(&point()?),
        _ => None,
    }
}

fn secp256k1(point: &[u8]) -> Option<Key> {
    let key = k256::ecdsa::VerifyingKey::from_sec1_bytes(point).ok()?;
    Some(Key::Secp256k1(Address::from_public_key(&key)))
}

fn json(encoded: &str) -> Option<Value> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
}

fn text(payload: &Value, name: &str) -> String {
    payload[name].as_str().unwrap_or_default().to_owned()
}

fn number(payload: &Value, name: &str) -> U256 {
    U256::from(payload[name].as_u64().unwrap_or_default())
}
