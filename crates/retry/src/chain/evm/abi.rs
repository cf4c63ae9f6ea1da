//! The little of Solidity's ABI, EIP-712 and EIP-3009 that one token needs.

use k256::ecdsa::SigningKey;
use serde_json::{Value, json};
use sha3::{Digest, Keccak256};

/// Every static ABI value is one of these, right-aligned.
pub(super) type Word = [u8; 32];

const TRANSFER_TYPE: &str = "TransferWithAuthorization(address from,address to,uint256 value,\
                             uint256 validAfter,uint256 validBefore,bytes32 nonce)";
const TRANSFER_FUNCTION: &str = "transferWithAuthorization(address,address,uint256,uint256,\
                                 uint256,bytes32,uint8,bytes32,bytes32)";

/// EIP-3009's terms, in the order of its type.
pub(super) struct Authorization {
    pub(super) from: Word,
    pub(super) to: Word,
    pub(super) value: u128,
    pub(super) valid_before: u128,
    pub(super) nonce: Word,
}

impl Authorization {
    /// The `payload` of an x402 `exact` payment.
    pub(super) fn sign(&self, key: &SigningKey, domain: &Word) -> Value {
        let terms = [
            keccak(TRANSFER_TYPE),
            self.from,
            self.to,
            number(self.value),
            number(0),
            number(self.valid_before),
            self.nonce,
        ];
        let digest = keccak([b"\x19\x01".as_slice(), domain, &keccak(terms.concat())].concat());
        let (signature, recovery) = key
            .sign_prehash_recoverable(&digest)
            .expect("the digest has 32 bytes");
        json!({
            "signature": data([&signature.to_bytes()[..], &[27 + recovery.to_byte()]].concat()),
            "authorization": {
                "from": address(&self.from),
                "to": address(&self.to),
                "value": self.value.to_string(),
                "validAfter": "0",
                "validBefore": self.valid_before.to_string(),
                "nonce": data(self.nonce),
            },
        })
    }
}

/// The call that redeems an x402 `payload`, or `None` if it is not a signed authorization.
pub(super) fn redeem(payload: &Value) -> Option<String> {
    let terms = &payload["authorization"];
    let hex = |name: &str| word(terms[name].as_str()?);
    let decimal = |name: &str| match &terms[name] {
        Value::String(text) => text.parse().ok().map(number),
        other => other.as_number()?.as_u128().map(number),
    };
    let signature = hex::decode(payload["signature"].as_str()?.trim_start_matches("0x")).ok()?;
    let (&[r, s], &[v]) = signature.as_chunks::<32>() else {
        return None;
    };
    let arguments = [
        hex("from")?,
        hex("to")?,
        decimal("value")?,
        decimal("validAfter")?,
        decimal("validBefore")?,
        hex("nonce")?,
        number(if v < 27 { v + 27 } else { v }.into()),
        r,
        s,
    ];
    Some(call(TRANSFER_FUNCTION, &arguments))
}

/// The data of a call to a function with static arguments.
pub(super) fn call(function: &str, arguments: &[Word]) -> String {
    data([&keccak(function)[..4], &arguments.concat()].concat())
}

pub(super) fn address_of(key: &SigningKey) -> Word {
    let point = key.verifying_key().to_encoded_point(false);
    let mut word = keccak(&point.as_bytes()[1..]);
    word[..12].fill(0);
    word
}

pub(super) fn keccak(bytes: impl AsRef<[u8]>) -> Word {
    Keccak256::digest(bytes).into()
}

pub(super) fn number(value: u128) -> Word {
    let mut word = [0; 32];
    word[16..].copy_from_slice(&value.to_be_bytes());
    word
}

/// Hexadecimal of up to 32 bytes.
pub(super) fn word(text: &str) -> Option<Word> {
    let digits = format!("{:0>64}", text.strip_prefix("0x")?);
    hex::decode(digits).ok()?.try_into().ok()
}

pub(super) fn address(word: &Word) -> String {
    data(&word[12..])
}

pub(super) fn data(bytes: impl AsRef<[u8]>) -> String {
    format!("0x{}", hex::encode(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_match_the_constants_in_eip_3009() {
        assert_eq!(
            data(keccak(TRANSFER_TYPE)),
            "0x7c7c6cdb67a18743f49ec6fa9b35f50d52ed05cbed4cc592e13b44501c1a2267"
        );
        assert_eq!(call(TRANSFER_FUNCTION, &[]), "0xe3ee160e");
    }

    #[test]
    fn only_a_whole_signed_authorization_can_be_redeemed() {
        let key = SigningKey::from_slice(&number(1)).unwrap();
        let from = address_of(&key);
        assert_eq!(address(&from), "0x7e5f4552091a69125d5dfcb7b8c2659029395bdf");
        let authorization = Authorization {
            from,
            to: number(2),
            value: 3,
            valid_before: 4,
            nonce: [5; 32],
        };
        let payload = authorization.sign(&key, &[6; 32]);
        assert_eq!(redeem(&payload).unwrap().len(), 2 + 8 + 9 * 64);
        for (pointer, junk) in [
            ("/signature", "0x1234"),
            ("/authorization/value", "-1"),
            ("/authorization/nonce", "order-7"),
        ] {
            let mut broken = payload.clone();
            *broken.pointer_mut(pointer).unwrap() = junk.into();
            assert_eq!(redeem(&broken), None);
        }
    }
}
