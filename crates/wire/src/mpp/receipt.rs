//! The `Payment-Receipt` header.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{DecodeError, METHOD, decode, encode, timestamp};

/// A seller's word that it was paid. Values are as sent, right or wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// Always `success`: a failure has no receipt.
    pub status: String,
    /// The payment method.
    pub method: String,
    /// When the payment settled, in RFC 3339 form.
    pub timestamp: String,
    /// For a charge, the transaction's hash.
    pub reference: String,
    /// The seller's own reference, repeated from the terms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
}

impl Receipt {
    /// The receipt for a Stellar payment.
    pub fn success(reference: impl Into<String>, settled_at: DateTime<Utc>) -> Self {
        Self {
            status: "success".into(),
            method: METHOD.into(),
            timestamp: timestamp(settled_at),
            reference: reference.into(),
            external_id: None,
        }
    }

    /// Reads the header's value.
    pub fn from_header(value: &str) -> Result<Self, DecodeError> {
        decode(value.trim())
    }

    /// The header's value.
    pub fn to_header(&self) -> String {
        encode(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_receipt_has_the_four_required_fields() {
        let receipt = Receipt::success("ab12", DateTime::UNIX_EPOCH);
        assert_eq!(
            decode::<Value>(&receipt.to_header()).unwrap(),
            json!({"status": "success", "method": "stellar", "reference": "ab12",
                   "timestamp": "1970-01-01T00:00:00.000Z"})
        );
        assert_eq!(Receipt::from_header(&receipt.to_header()), Ok(receipt));
        let partial = encode(&json!({"status": "success"}));
        assert!(matches!(
            Receipt::from_header(&partial),
            Err(DecodeError::Shape(_))
        ));
    }
}
