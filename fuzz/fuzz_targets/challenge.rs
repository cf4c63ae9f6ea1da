//! What a seller sends: challenges and receipts of both protocols, as header text or as the JSON
//! inside it.

#![no_main]

use counterfoil_checks::x402::Offer;
use counterfoil_record::Headers;
use counterfoil_wire::stellar::Network;
use counterfoil_wire::{channel, mpp, x402};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    read_x402(text);
    read_mpp(text);
    if let Ok(json) = serde_json::from_str::<Value>(text) {
        read_x402(&x402::encode_header(&json));
        let request = mpp::encode(&json);
        let _ = mpp::Receipt::from_header(&request);
        read_mpp(&format!(
            "Payment id=a, realm=r, method=stellar, intent=charge, request={request}"
        ));
    }
});

fn read_x402(text: &str) {
    let headers = Headers(vec![(x402::PAYMENT_REQUIRED.to_owned(), text.to_owned())]);
    if let Ok(offer) = Offer::read(
        &headers,
        counterfoil_checks::rail::Rail::Stellar(Network::Testnet),
    ) {
        assert!(offer.price > 0);
        offer.terms.window_ledgers();
    }
    let _ = x402::decode_message::<x402::Receipt>(text);
}

fn read_mpp(text: &str) {
    let _ = mpp::Receipt::from_header(text);
    for challenge in mpp::Challenge::parse_all([text]).into_iter().flatten() {
        challenge.expires_at();
        mpp::is_canonical(&challenge.request);
        let _ = mpp::ChargeTerms::of(&challenge);
        let _ = challenge.terms().map(|it| channel::Terms::from_json(&it));

        let written = challenge.to_header();
        if written.len() <= mpp::MAX_HEADER_BYTES {
            assert_eq!(mpp::Challenge::parse_all([&*written]), [Ok(challenge)]);
        }
    }
}
