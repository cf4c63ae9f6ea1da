//! The JSON of a signed authorization.

use alloy_primitives::{Address, U256};
use serde_json::{Value, json};

use super::{Authorization, Permit, Signed};
use crate::x402::Object;

/// A payload in which the field at this path is missing or unreadable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("payload.{0} is missing or malformed")]
pub struct InvalidPayload(pub String);

const EIP3009: &str = "authorization";
const PERMIT2: &str = "permit2Authorization";

impl Signed {
    /// Reads a payload of either method. Like the official SDK, it takes one with both for Permit2.
    pub fn read(payload: &Object) -> Result<Self, InvalidPayload> {
        let is_permit = payload.contains_key(PERMIT2);
        let root = if is_permit { PERMIT2 } else { EIP3009 };
        let address = |path| {
            field(payload, root, path, |it| {
                it.as_str()?.parse::<Address>().ok()
            })
        };
        let number = |path| field(payload, root, path, number);
        let authorization = if is_permit {
            Authorization {
                from: address("/from")?,
                to: address("/witness/to")?,
                value: number("/permitted/amount")?,
                valid_after: number("/witness/validAfter")?,
                valid_before: number("/deadline")?,
                nonce: number("/nonce")?.into(),
                permit: Some(Permit {
                    token: address("/permitted/token")?,
                    spender: address("/spender")?,
                }),
            }
        } else {
            Authorization {
                from: address("/from")?,
                to: address("/to")?,
                value: number("/value")?,
                valid_after: number("/validAfter")?,
                valid_before: number("/validBefore")?,
                nonce: field(payload, root, "/nonce", |it| it.as_str()?.parse().ok())?,
                permit: None,
            }
        };
        let signature = field(payload, "signature", "", |it| it.as_str()?.parse().ok())?;
        Ok(Self {
            authorization,
            signature,
        })
    }

    /// The `payload` of an x402 payment.
    pub fn payload(&self) -> Object {
        let it = &self.authorization;
        let [value, after, before] =
            [it.value, it.valid_after, it.valid_before].map(|it| it.to_string());
        let [from, to] = [it.from, it.to].map(|it| it.to_string());
        let (root, fields) = match it.permit {
            None => (
                EIP3009,
                json!({"from": from, "to": to, "value": value, "validAfter": after, "validBefore": before, "nonce": it.nonce}),
            ),
            Some(Permit { token, spender }) => (
                PERMIT2,
                json!({
                    "from": from,
                    "permitted": {"token": token.to_string(), "amount": value},
                    "spender": spender.to_string(),
                    "nonce": U256::from_be_bytes(it.nonce.0).to_string(),
                    "deadline": before,
                    "witness": {"to": to, "validAfter": after},
                }),
            ),
        };
        Object::from_iter([
            ("signature".to_owned(), self.signature.to_string().into()),
            (root.to_owned(), fields),
        ])
    }
}

fn field<T>(
    payload: &Object,
    root: &str,
    path: &str,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<T, InvalidPayload> {
    let value = payload.get(root).and_then(|root| root.pointer(path));
    value
        .and_then(read)
        .ok_or_else(|| InvalidPayload(format!("{root}{}", path.replace('/', "."))))
}

/// The forms that JavaScript's `BigInt` reads, and that clients therefore send.
fn number(value: &Value) -> Option<U256> {
    match value {
        Value::String(text) if text.starts_with("0x") && text.len() > 2 => text.parse().ok(),
        Value::String(text) => decimal(text),
        other => other.as_u64().map(U256::from),
    }
}

pub(super) fn decimal(text: &str) -> Option<U256> {
    let digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    digits.then(|| U256::from_str_radix(text, 10).ok())?
}
