//! The encoding shared by the three headers: a JSON object in standard base64.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Object;

/// The longest header decoded; common servers refuse a quarter of this.
pub const MAX_HEADER_BYTES: usize = 64 * 1024;

/// Why a header value is not an x402 message. The common mistakes are named, never repaired.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidHeader {
    /// Longer than [`MAX_HEADER_BYTES`].
    #[error("longer than {} KiB", MAX_HEADER_BYTES / 1024)]
    TooLong,
    /// JSON that was never encoded.
    #[error("raw JSON, not base64")]
    RawJson,
    /// Encoded with `-` and `_`, which the official SDK refuses.
    #[error("base64url, not standard base64")]
    Base64Url,
    /// The standard alphabet without its `=` padding.
    #[error("base64 without its padding")]
    Unpadded,
    /// No kind of base64.
    #[error("not base64")]
    NotBase64,
    /// Base64 of something else.
    #[error("base64, but not of JSON ({0})")]
    NotJson(String),
    /// JSON of another type, such as an array.
    #[error("JSON, but not an object")]
    NotAnObject,
    /// An object that lacks a field or has one of the wrong type.
    #[error("not the expected message ({0})")]
    Shape(String),
}

/// Decodes a header into its JSON object.
pub fn decode_header(text: &str) -> Result<Object, InvalidHeader> {
    if text.len() > MAX_HEADER_BYTES {
        return Err(InvalidHeader::TooLong);
    }
    let bytes = STANDARD.decode(text).map_err(|_| diagnose(text))?;
    match serde_json::from_slice(&bytes) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => Err(InvalidHeader::NotAnObject),
        Err(error) => Err(InvalidHeader::NotJson(error.to_string())),
    }
}

/// Decodes a header into a message type.
pub fn decode_message<T: DeserializeOwned>(text: &str) -> Result<T, InvalidHeader> {
    serde_json::from_value(decode_header(text)?.into())
        .map_err(|error| InvalidHeader::Shape(error.to_string()))
}

/// Encodes a message, or any JSON value, as a header.
///
/// # Panics
/// If `message` has no JSON form, which no type of this module lacks.
pub fn encode_header(message: &impl Serialize) -> String {
    STANDARD.encode(serde_json::to_vec(message).expect("a message has a JSON form"))
}

fn diagnose(text: &str) -> InvalidHeader {
    if text.starts_with(['{', '[']) && serde_json::from_str::<Value>(text).is_ok() {
        InvalidHeader::RawJson
    } else if STANDARD_NO_PAD.decode(text).is_ok() {
        InvalidHeader::Unpadded
    } else if text.contains(['-', '_'])
        && URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).is_ok()
    {
        InvalidHeader::Base64Url
    } else {
        InvalidHeader::NotBase64
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::x402::Receipt;

    #[test]
    fn each_wrong_encoding_is_named() {
        let message = json!({"url": "/?????>>>>>>"});
        let sound = encode_header(&message);
        assert!(
            sound.contains('/') && sound.contains('+') && sound.ends_with('='),
            "{sound}"
        );
        assert_eq!(Value::from(decode_header(&sound).unwrap()), message);

        let url_safe = sound.replace('+', "-").replace('/', "_");
        for (text, error) in [
            (&message.to_string()[..], InvalidHeader::RawJson),
            (&url_safe, InvalidHeader::Base64Url),
            (url_safe.trim_end_matches('='), InvalidHeader::Base64Url),
            (sound.trim_end_matches('='), InvalidHeader::Unpadded),
            ("pay me!", InvalidHeader::NotBase64),
            (&encode_header(&[1]), InvalidHeader::NotAnObject),
            (&"A".repeat(MAX_HEADER_BYTES + 4), InvalidHeader::TooLong),
        ] {
            assert_eq!(decode_header(text), Err(error));
        }
    }

    #[test]
    fn what_is_inside_must_be_the_message() {
        for inside in ["", "text", &"[".repeat(10_000)] {
            assert!(matches!(
                decode_header(&STANDARD.encode(inside)),
                Err(InvalidHeader::NotJson(_))
            ));
        }
        assert!(matches!(
            decode_message::<Receipt>(&encode_header(&json!({}))),
            Err(InvalidHeader::Shape(_))
        ));
    }
}
