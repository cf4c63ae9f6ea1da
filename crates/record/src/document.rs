//! Reading a record file, and its canonical form and digest.

use std::fmt;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize as _, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest as _, Sha256};

use crate::{NEWEST_CATALOGUE, Record, SCHEMA, Suite};

/// The largest record that is read. A full run takes under 1 MiB.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

/// The most JSON values in a record. Tiny values take far more memory than
/// bytes, so the size limit alone would not bound it.
const MAX_VALUES: usize = 500_000;

/// Why a file cannot be read as a record.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It is past the size limit.
    #[error("larger than the {} MiB limit for a record", MAX_RECORD_BYTES >> 20)]
    TooLarge,
    /// It is not UTF-8, nor UTF-16 with a byte-order mark.
    #[error("not text, so not a record")]
    NotText,
    /// It is not JSON, repeats a key, or is nested or split up beyond the limits.
    #[error("not JSON that a record could be: {0}")]
    NotJson(serde_json::Error),
    /// It is JSON, but says nothing of being a record.
    #[error("not a Counterfoil record: it has no \"schema\": \"{SCHEMA}\"")]
    NotARecord,
    /// It is a record in a format that this version does not know.
    #[error(
        "its format {0:?} is unknown to this version, which reads {SCHEMA}; upgrade Counterfoil"
    )]
    UnknownFormat(String),
    /// It claims to be a record, but a field is missing or of the wrong type.
    #[error("a damaged record: {0:.300}")]
    Damaged(String),
    /// It cannot be read, and names a catalogue, suite or network that this version does not know.
    #[error("it was made by a newer version, with {0:.100}; upgrade Counterfoil")]
    Newer(String),
}

/// A SHA-256 digest. It displays as hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

/// A record as read from a file.
#[derive(Clone, Debug)]
pub struct Document {
    /// The record.
    pub record: Record,
    /// The digest of the file's canonical form, unknown fields included.
    pub digest: Digest,
    /// Whether the file's bytes are that canonical form. If not, a tool that
    /// hashes the file as it stands gets another digest.
    pub is_canonical: bool,
}

impl Document {
    /// Reads a record, however it was indented, ordered or saved.
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        Self::parse_with_json(bytes).map(|(document, _)| document)
    }

    /// The same, and the JSON itself, with any fields that this version does not know.
    pub fn parse_with_json(bytes: &[u8]) -> Result<(Self, Value), ReadError> {
        if bytes.len() > MAX_RECORD_BYTES {
            return Err(ReadError::TooLarge);
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        if malformed {
            return Err(ReadError::NotText);
        }
        let json = parse_strictly(&text).map_err(ReadError::NotJson)?;
        match json["schema"].as_str() {
            Some(SCHEMA) => {}
            Some(other) if other.starts_with("counterfoil.record/") => {
                return Err(ReadError::UnknownFormat(other.chars().take(60).collect()));
            }
            _ => return Err(ReadError::NotARecord),
        }
        let canonical_bytes = canonical_json(&json);
        // Tracking the path doubles the time, so only a record that fails is read that way.
        let record =
            Record::deserialize(&json).or_else(|_| serde_path_to_error::deserialize(&json));
        let record = record.map_err(|error| {
            unknown_part(&json).map_or(ReadError::Damaged(error.to_string()), ReadError::Newer)
        })?;
        let document = Self {
            digest: Digest::of(&canonical_bytes),
            is_canonical: canonical_bytes == bytes,
            record,
        };
        Ok((document, json))
    }
}

/// What a record names that only a later version could have written.
fn unknown_part(json: &Value) -> Option<String> {
    let catalogue = json["tool"]["catalogue"].as_u64();
    let catalogue = catalogue.filter(|it| *it > NEWEST_CATALOGUE.into());
    let suite = json["run"]["suite"].as_str();
    let suite = suite.filter(|name| !Suite::ALL.iter().any(|it| it.as_str() == *name));
    let network = json["run"]["network"].as_str();
    let network = network.filter(|it| it.contains(':') && !it.starts_with("stellar:"));
    (catalogue.map(|it| format!("catalogue {it}")))
        .or(suite.map(|it| format!("the suite {it:?}")))
        .or(network.map(|it| format!("the network {it:?}")))
}

/// The RFC 8785 form of a value.
pub fn canonical(value: &impl Serialize) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).expect("record values have string keys and no NaN")
}

/// The same as [`canonical`], and faster on what a run writes.
#[doc(hidden)]
pub fn canonical_json(json: &Value) -> Vec<u8> {
    match is_written_alike(json) {
        true => serde_json::to_vec(json).expect("a JSON value can be written"),
        false => canonical(json),
    }
}

/// RFC 8785 departs from compact JSON only in the order of keys and the form of numbers.
fn is_written_alike(json: &Value) -> bool {
    match json {
        Value::Number(number) => number
            .as_i64()
            .is_some_and(|it| it.unsigned_abs() < 1 << 53),
        Value::Array(items) => items.iter().all(is_written_alike),
        Value::Object(fields) => {
            fields.keys().is_sorted()
                && fields
                    .iter()
                    .all(|(key, value)| key.is_ascii() && is_written_alike(value))
        }
        Value::Null | Value::Bool(_) | Value::String(_) => true,
    }
}

fn parse_strictly(text: &str) -> Result<Value, serde_json::Error> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let mut budget = MAX_VALUES;
    let value = de::DeserializeSeed::deserialize(Strict(&mut budget), &mut parser)?;
    parser.end()?;
    Ok(value)
}

/// Builds a `Value`, refusing repeated keys: readers disagree on which one wins,
/// so one signed file could tell two stories.
struct Strict<'a>(&'a mut usize);

impl<'de> de::DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        *self.0 = self.0.checked_sub(1).ok_or_else(|| {
            de::Error::custom(format_args!("more than the limit of {MAX_VALUES} values"))
        })?;
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    /// `2.0` and `2` have one canonical form, so they must read alike.
    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        let whole = value as i32;
        Ok(if f64::from(whole) == value {
            whole.into()
        } else {
            value.into()
        })
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut array = Vec::new();
        while let Some(item) = items.next_element_seed(Strict(self.0))? {
            array.push(item);
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if object.contains_key(&key) {
                return Err(de::Error::custom(format_args!("duplicate key {key:.60?}")));
            }
            object.insert(key, entries.next_value_seed(Strict(self.0))?);
        }
        Ok(object.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = r#"{"checks":[],"exchanges":[],"payments":[],"run":{"accounts":[],"finishedAt":"2026-01-02T03:04:06Z","id":"é","network":"stellar:testnet","options":{},"sandbox":true,"startedAt":"2026-01-02T03:04:05Z","suite":"x402","target":"http://127.0.0.1/"},"schema":"counterfoil.record/v1","settlements":[],"summary":{"errored":0,"failed":0,"outcome":"no-verdict","passed":0,"skipped":0,"warned":0},"tool":{"catalogue":1,"name":"counterfoil","specs":{},"version":"0.1.0"}}"#;

    #[test]
    fn a_record_is_written_back_byte_for_byte() {
        let document = Document::parse(SAMPLE.as_bytes()).unwrap();
        assert!(document.is_canonical);
        assert_eq!(document.record.to_bytes(), SAMPLE.as_bytes());
        assert_eq!(document.digest, Digest::of(SAMPLE));
    }

    #[test]
    fn the_quick_canonical_form_is_the_librarys() {
        let ascii = (0..128).map(|it: u8| {
            (
                char::from(it).to_string(),
                Value::from(format!("{}é\u{2028}😀", char::from(it))),
            )
        });
        let numbers = [
            "0",
            "-7",
            "-0.0",
            "1.5",
            "1e21",
            "9007199254740991",
            "9007199254740993",
            "18446744073709551615",
        ];
        let mut values = numbers.map(|it| serde_json::from_str(it).unwrap()).to_vec();
        // By UTF-16 the second key comes first, and by UTF-8 it does not.
        values.extend([ascii.collect(), serde_json::json!({"\u{fb33}": 1, "😀": 2})]);
        for value in values {
            let nested = serde_json::json!({"b": [value], "a": null});
            assert_eq!(canonical_json(&nested), canonical(&nested), "{nested}");
        }
    }

    #[test]
    fn the_digest_survives_editors_and_shells() {
        let json: Value = serde_json::from_str(SAMPLE).unwrap();
        let pretty = format!("{json:#}\n").replace('\n', "\r\n");
        let utf16 = format!("\u{feff}{pretty}");
        for saved in [
            pretty.clone().into_bytes(),
            format!("\u{feff}{SAMPLE}").into_bytes(),
            SAMPLE.replace('é', "\\u00e9").into_bytes(),
            SAMPLE.replace(":1,", ":1.0,").into_bytes(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ] {
            let document = Document::parse(&saved).unwrap();
            assert_eq!(document.digest, Digest::of(SAMPLE));
            assert!(!document.is_canonical);
        }
    }

    #[test]
    fn each_kind_of_wrong_file_is_named() {
        let error = |text: &str| Document::parse(text.as_bytes()).unwrap_err();
        let repeated = SAMPLE.replace(r#""sandbox":true"#, r#""sandbox":true,"sandbox":false"#);
        assert!(error(&repeated).to_string().contains("duplicate key"));
        assert!(matches!(error(""), ReadError::NotJson(_)));
        assert!(matches!(error(&"[".repeat(200)), ReadError::NotJson(_)));
        let crumbs = format!("[{}0]", "0,".repeat(MAX_VALUES));
        assert!(error(&crumbs).to_string().contains("limit"));
        assert!(matches!(error("[]"), ReadError::NotARecord));
        let newer = SAMPLE.replace("/v1", "/v2");
        assert!(matches!(error(&newer), ReadError::UnknownFormat(_)));
        let damaged = SAMPLE.replace("true", "1");
        assert!(
            matches!(error(&damaged), ReadError::Damaged(it) if it.starts_with("run.sandbox: "))
        );
        for (known, newer) in [
            (r#""catalogue":1"#, r#""catalogue":99"#),
            ("x402", "escrow"),
            ("stellar:testnet", "sui:testnet"),
        ] {
            let error = error(&damaged.replace(known, newer)).to_string();
            assert!(error.ends_with("; upgrade Counterfoil"), "{error}");
        }
        let huge = " ".repeat(MAX_RECORD_BYTES + 1);
        assert!(matches!(error(&huge), ReadError::TooLarge));
        assert!(matches!(
            Document::parse(b"\x1f\x8b"),
            Err(ReadError::NotText)
        ));
    }
}
