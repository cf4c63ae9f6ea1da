//! What a buyer sends: credentials of both protocols, as header text, as the JSON inside it, or
//! as the transaction inside that.

#![no_main]

use counterfoil_checks::address_entries;
use counterfoil_wire::authorization::{Transfer, entry_call, verify_entry};
use counterfoil_wire::stellar::{Network, decode_xdr, decode_xdr_bytes, xdr_bytes};
use counterfoil_wire::{channel, mpp, x402};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_transaction(bytes);
    if let Ok(text) = std::str::from_utf8(bytes) {
        read_header(text);
    }
    if let Ok(json) = serde_json::from_slice::<Value>(bytes) {
        read_header(&x402::encode_header(&json));
        read_header(&format!("Payment {}", mpp::encode(&json)));
    }
});

fn read_header(text: &str) {
    if let Ok(payment) = x402::decode_message::<x402::Payment>(text)
        && let Some(Ok(envelope)) = payment.transaction().map(decode_xdr)
    {
        address_entries(&envelope).count();
    }
    if let Ok(credential) = mpp::Credential::from_header(text) {
        let _ = credential.proof::<mpp::ChargePayload>();
        let _ = channel::Payload::from_json(&credential.payload);
        if let Ok(again) = mpp::Credential::from_header(&credential.to_header()) {
            assert_eq!(again.challenge, credential.challenge);
        }
    }
}

fn read_transaction(bytes: &[u8]) {
    let Ok(envelope) = decode_xdr_bytes(bytes) else {
        return;
    };
    for (entry, _) in address_entries(&envelope) {
        let _ = verify_entry(entry, Network::Testnet);
        let _ = entry_call(entry).map(Transfer::try_from);
    }
    assert_eq!(xdr_bytes(&envelope).len(), bytes.len());
}
