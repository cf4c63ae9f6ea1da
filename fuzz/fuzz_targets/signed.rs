//! A seller's signed offers and receipts, and the keys that a reader names for it.

#![no_main]

use counterfoil_wire::x402::offer_receipt::{SellerKey, Signed};
use serde_json::Value;

/// Nobody has its private key.
const STRANGER: &str = "0x000000000000000000000000000000000000dEaD";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = text.parse::<SellerKey>();
    let (artifact, stranger): (Value, _) = (
        serde_json::from_str(text).unwrap_or_default(),
        STRANGER.parse().unwrap(),
    );
    for signed in [Signed::offer(&artifact), Signed::receipt(&artifact)]
        .into_iter()
        .flatten()
    {
        assert!(!signed.is_by(&stranger));
    }
});
