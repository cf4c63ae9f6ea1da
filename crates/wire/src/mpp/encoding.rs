//! How MPP puts JSON into a header: canonical form (RFC 8785), then base64url without padding.

use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE_NO_PAD, URL_SAFE_NO_PAD_INDIFFERENT};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::MAX_HEADER_BYTES;

/// Why an encoded value cannot be read. Always the sender's fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// Longer than [`MAX_HEADER_BYTES`].
    #[error("it is {0} bytes long, and the limit is {MAX_HEADER_BYTES}")]
    TooLong(usize),
    /// A credential that does not start with `Payment `.
    #[error("it does not use the Payment scheme")]
    OtherScheme,
    /// Not base64url.
    #[error("it is not base64url")]
    Base64,
    /// Not JSON, or nested too deeply.
    #[error("it does not hold JSON: {0}")]
    Json(String),
    /// JSON, but a field is missing or has the wrong type.
    #[error("its JSON has the wrong shape: {0}")]
    Shape(String),
}

/// Encodes `value` as a `request`, `opaque`, credential or receipt.
///
/// # Panics
/// If `value` has no JSON form, such as a map whose keys are not strings.
pub fn encode(value: &impl Serialize) -> String {
    let json = serde_json_canonicalizer::to_vec(value).expect("MPP messages are plain JSON");
    URL_SAFE_NO_PAD.encode(json)
}

/// Decodes what [`encode`] writes.
///
/// Padding and key order are overlooked, as the official clients overlook them, so that a seller
/// who gets them wrong can still be paid. [`is_canonical`] is the strict test.
pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T, DecodeError> {
    if text.len() > MAX_HEADER_BYTES {
        return Err(DecodeError::TooLong(text.len()));
    }
    let json = URL_SAFE_NO_PAD_INDIFFERENT
        .decode(text)
        .map_err(|_| DecodeError::Base64)?;
    let value: Value =
        serde_json::from_slice(&json).map_err(|error| DecodeError::Json(error.to_string()))?;
    // Serde would fill a struct from an array too, and no MPP message is one.
    if !value.is_object() {
        return Err(DecodeError::Shape("expected an object".into()));
    }
    serde_json::from_value(value).map_err(|error| DecodeError::Shape(error.to_string()))
}

/// Whether `text` is exactly what [`encode`] would write for the object it holds.
pub fn is_canonical(text: &str) -> bool {
    decode::<Value>(text).is_ok_and(|value| encode(&value) == text)
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::URL_SAFE;
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_are_sorted_and_padding_is_left_off() {
        let text = encode(&json!({"currency": "C", "amount": "1"}));
        assert_eq!(text, "eyJhbW91bnQiOiIxIiwiY3VycmVuY3kiOiJDIn0");
        assert!(is_canonical(&text));
    }

    #[test]
    fn loose_forms_decode_but_are_not_canonical() {
        for text in [
            URL_SAFE.encode(r#"{"a":"1","b":"22"} "#),
            URL_SAFE.encode(r#"{"a":"1","b":"222"}"#),
            URL_SAFE_NO_PAD.encode(r#"{"b":"2","a":"1"}"#),
            URL_SAFE_NO_PAD.encode(r#"{"a":"0","a":"1"}"#),
        ] {
            assert_eq!(decode::<Value>(&text).unwrap()["a"], "1");
            assert!(!is_canonical(&text), "{text}");
        }
    }

    #[test]
    fn each_layer_has_its_own_error() {
        let read = |json: &str| decode::<Value>(&URL_SAFE_NO_PAD.encode(json));
        assert_eq!(decode::<Value>("a+b/"), Err(DecodeError::Base64));
        assert!(matches!(read("{"), Err(DecodeError::Json(_))));
        assert!(matches!(read(&"[".repeat(9999)), Err(DecodeError::Json(_))));
        assert!(matches!(read("[]"), Err(DecodeError::Shape(_))));
        let long = "A".repeat(MAX_HEADER_BYTES + 1);
        assert_eq!(
            decode::<Value>(&long),
            Err(DecodeError::TooLong(long.len()))
        );
    }
}
