//! What a stranger sends on EVM and Solana: terms, a payment, and a transaction from an RPC.

#![no_main]

use counterfoil_checks::rail::Rail;
use counterfoil_checks::x402::Offer;
use counterfoil_record::{Headers, Settlement};
use counterfoil_wire::{solana, x402};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    let headers = Headers(vec![(
        x402::PAYMENT_REQUIRED.to_owned(),
        x402::encode_header(&json),
    )]);
    let settlement = serde_json::from_str::<Settlement>(text);
    for rail in Rail::TEST_NETWORKS.into_iter().filter(|it| !it.has_seals()) {
        rail.authorization(text);
        if let Ok(offer) = Offer::read(&headers, rail) {
            assert!(offer.price > 0);
        }
        if let Ok(settlement) = &settlement {
            let _ = rail.transfers(settlement);
        }
    }

    let payload = x402::Object::from_iter([("transaction".to_owned(), text.into())]);
    if let Ok(transaction) = solana::Transaction::read(&payload) {
        let again = solana::Transaction::read(&transaction.payload()).unwrap();
        assert_eq!(again.encode(), transaction.encode());
    }
});
