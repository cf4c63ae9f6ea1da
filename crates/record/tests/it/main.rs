//! Tests of the record crate's public API.

mod redaction;
