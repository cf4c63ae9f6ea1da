//! The `Payment` credential: a challenge echoed back with a proof of payment.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Challenge, DecodeError, SCHEME, decode, encode};

/// What a buyer sends. The payload stays JSON until the challenge says what it should be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credential {
    /// The challenge being answered.
    pub challenge: Challenge,
    /// The proof, whose shape depends on the method and intent.
    pub payload: Value,
    /// The payer, as a DID.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Credential {
    /// Answers `challenge` with `payload`.
    ///
    /// # Panics
    /// If `payload` has no JSON form.
    pub fn new(challenge: Challenge, payload: &impl Serialize, source: Option<String>) -> Self {
        Self {
            challenge,
            payload: serde_json::to_value(payload).expect("payloads are plain JSON"),
            source,
        }
    }

    /// Reads the value of an `Authorization` header.
    pub fn from_header(value: &str) -> Result<Self, DecodeError> {
        let value = value.trim();
        let (scheme, encoded) = value.split_once(' ').unwrap_or((value, ""));
        if !scheme.eq_ignore_ascii_case(SCHEME) {
            return Err(DecodeError::OtherScheme);
        }
        decode(encoded.trim_start())
    }

    /// The value of the header that [`Challenge::credential_header`] names.
    pub fn to_header(&self) -> String {
        format!("{SCHEME} {}", encode(self))
    }

    /// Reads the payload as the type that the challenge's intent calls for.
    pub fn proof<T: DeserializeOwned>(&self) -> Result<T, DecodeError> {
        T::deserialize(&self.payload).map_err(|error| DecodeError::Shape(error.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_echo_holds_the_parameters_that_were_sent_and_no_others() {
        let line = "Payment id=a, realm=r, method=stellar, intent=charge, request=e30, opaque=e30";
        let challenge = Challenge::parse_all([line]).remove(0).unwrap();
        let credential = Credential::new(challenge, &json!({"type": "hash"}), None);
        let header = credential.to_header();
        assert_eq!(
            decode::<Value>(header.strip_prefix("Payment ").unwrap()).unwrap(),
            json!({
                "challenge": {"id": "a", "realm": "r", "method": "stellar", "intent": "charge",
                              "request": "e30", "opaque": "e30"},
                "payload": {"type": "hash"},
            })
        );
        let loosely_typed = header.replace("Payment ", " payment  ");
        assert_eq!(Credential::from_header(&loosely_typed), Ok(credential));
    }

    #[test]
    fn another_scheme_is_told_apart_from_a_broken_credential() {
        let read = Credential::from_header;
        assert_eq!(read("Bearer e30"), Err(DecodeError::OtherScheme));
        assert_eq!(read("Payment !"), Err(DecodeError::Base64));
        assert!(matches!(read("Payment"), Err(DecodeError::Json(_))));
        assert!(matches!(read("Payment e30"), Err(DecodeError::Shape(_))));
    }
}
