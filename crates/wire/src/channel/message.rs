//! A channel challenge's terms, and the payload that answers them.

use serde_json::{Value, json};
use stellar_xdr::ScAddress;

use crate::stellar::{Network, parse_address, parse_amount};

/// What a channel challenge asks for. The token and the recipient are the contract's to say.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    /// The price of this request, in base units.
    pub price: i128,
    /// The channel contract.
    pub channel: ScAddress,
    /// Where the channel is, if the seller says.
    pub network: Option<Network>,
    /// The total accepted so far, if the seller says.
    pub total: Option<i128>,
    /// What a voucher's receipt will repeat.
    pub reference: Option<String>,
}

impl Terms {
    /// Reads a challenge's decoded `request`.
    pub fn from_json(request: &Value) -> Result<Self, InvalidField> {
        let details = &request["methodDetails"];
        if !details.is_null() && !details.is_object() {
            return Err(InvalidField::new("methodDetails", "an object", details));
        }
        Ok(Self {
            price: required(request, "amount", POSITIVE, positive)?,
            channel: required(request, "channel", "a contract address (C…)", parse_channel)?,
            network: optional(details, "network", NETWORK, |text| text.parse().ok())?,
            total: optional(details, "cumulativeAmount", UNITS, |text| {
                parse_amount(text).ok()
            })?,
            reference: optional(details, "reference", "a string", |text| Some(text.into()))?,
        })
    }

    /// A challenge's `request`, before encoding.
    pub fn to_json(&self) -> Value {
        let details: serde_json::Map<_, _> = [
            ("network", self.network.map(|network| network.to_string())),
            ("cumulativeAmount", self.total.map(|sum| sum.to_string())),
            ("reference", self.reference.clone()),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), Value::String(value?))))
        .collect();
        json!({
            "amount": self.price.to_string(),
            "channel": self.channel.to_string(),
            "methodDetails": details,
        })
    }
}

/// What the buyer wants done with a commitment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Keep it as payment. Nothing goes on chain.
    Voucher,
    /// Take it as payment, and close the channel with it.
    Close,
}

impl Action {
    /// The name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Voucher => "voucher",
            Self::Close => "close",
        }
    }
}

/// The `payload` of a channel credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Payload {
    /// What to do with the commitment.
    pub action: Action,
    /// The new cumulative total.
    pub amount: i128,
    /// The signature of the [`Commitment`](super::Commitment) to that total.
    pub signature: [u8; 64],
}

impl Payload {
    /// Reads a credential's `payload`.
    pub fn from_json(payload: &Value) -> Result<Self, InvalidField> {
        let actions = [Action::Voucher, Action::Close];
        Ok(Self {
            action: required(payload, "action", "\"voucher\" or \"close\"", |text| {
                actions.into_iter().find(|action| action.as_str() == text)
            })?,
            amount: required(payload, "amount", POSITIVE, positive)?,
            signature: required(payload, "signature", "128 hex digits", |text| {
                hex::FromHex::from_hex(text).ok()
            })?,
        })
    }

    /// A credential's `payload`.
    pub fn to_json(&self) -> Value {
        json!({
            "action": self.action.as_str(),
            "amount": self.amount.to_string(),
            "signature": hex::encode(self.signature),
        })
    }
}

/// Reads a contract address (`C…`), and no other kind.
pub fn parse_channel(text: &str) -> Option<ScAddress> {
    let address = parse_address(text).ok()?;
    matches!(address, ScAddress::Contract(_)).then_some(address)
}

/// A field that is absent or unusable. The fault is the sender's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{field}` must be {expected}, and is {actual}")]
pub struct InvalidField {
    /// The field's name on the wire.
    pub field: &'static str,
    /// What it should hold.
    pub expected: &'static str,
    /// The start of what it holds, as JSON, or `missing`.
    pub actual: String,
}

impl InvalidField {
    fn new(field: &'static str, expected: &'static str, actual: &Value) -> Self {
        let actual = match actual {
            Value::Null => "missing".to_owned(),
            value => value.to_string().chars().take(80).collect(),
        };
        Self {
            field,
            expected,
            actual,
        }
    }
}

const POSITIVE: &str = "a string holding a positive whole number of base units";
const UNITS: &str = "a string holding a whole number of base units";
const NETWORK: &str = "stellar:testnet or stellar:pubnet";

/// The SDK refuses zero and leading zeros alike.
fn positive(text: &str) -> Option<i128> {
    parse_amount(text).ok().filter(|_| !text.starts_with('0'))
}

fn required<T>(
    object: &Value,
    field: &'static str,
    expected: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<T, InvalidField> {
    let value = &object[field];
    let parsed = value.as_str().and_then(parse);
    parsed.ok_or_else(|| InvalidField::new(field, expected, value))
}

fn optional<T>(
    object: &Value,
    field: &'static str,
    expected: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, InvalidField> {
    let present = object.get(field);
    present
        .map(|_| required(object, field, expected, parse))
        .transpose()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stellar::ZERO_ACCOUNT;

    fn request() -> Value {
        json!({
            "amount": "1000",
            "channel": Network::Testnet.xlm(),
            "methodDetails": {"network": "stellar:testnet", "cumulativeAmount": "0", "reference": "r"},
        })
    }

    #[test]
    fn terms_survive_a_round_trip() {
        let terms = Terms::from_json(&request()).unwrap();
        assert_eq!((terms.price, terms.total), (1000, Some(0)));
        assert_eq!(terms.to_json(), request());
    }

    #[test]
    fn method_details_are_optional() {
        let bare = json!({"amount": "1", "channel": Network::Testnet.xlm()});
        let terms = Terms::from_json(&bare).unwrap();
        assert_eq!((terms.network, terms.total), (None, None));
    }

    #[test]
    fn a_bad_field_is_named() {
        for (pointer, value) in [
            ("/amount", json!("0")),
            ("/amount", json!("0.01")),
            ("/amount", json!(1000)),
            ("/amount", json!("9".repeat(40))),
            ("/channel", json!(ZERO_ACCOUNT)),
            ("/methodDetails", json!([])),
            ("/methodDetails/network", json!("testnet")),
            ("/methodDetails/cumulativeAmount", json!("0.0000000")),
            ("/methodDetails/cumulativeAmount", json!("-1")),
        ] {
            let mut request = request();
            *request.pointer_mut(pointer).unwrap() = value;
            let error = Terms::from_json(&request).unwrap_err();
            assert_eq!(Some(error.field), pointer.rsplit('/').next(), "{request}");
        }
        assert_eq!(Terms::from_json(&json!([])).unwrap_err().actual, "missing");
    }

    #[test]
    fn a_payload_is_read_strictly() {
        let payload = Payload {
            action: Action::Close,
            amount: 20,
            signature: [0xab; 64],
        };
        assert_eq!(Payload::from_json(&payload.to_json()), Ok(payload));
        for (field, value) in [("action", "open"), ("amount", "020"), ("signature", "ab")] {
            let mut json = payload.to_json();
            json[field] = value.into();
            assert_eq!(Payload::from_json(&json).unwrap_err().field, field);
        }
    }
}
