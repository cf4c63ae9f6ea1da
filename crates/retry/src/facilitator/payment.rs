//! Reading a payment out of a request, in any of the shapes that clients send.

use counterfoil_record::Digest;
use counterfoil_record::retry::Presented;
use counterfoil_wire::authorization::{
    address_credentials, entry_call, inner_transaction, single_call,
};
use counterfoil_wire::stellar::decode_xdr;
use serde_json::Value;
use stellar_xdr::{SorobanAuthorizationEntry, TransactionEnvelope};

use counterfoil_harness::http::Request;

const DEFAULT_NETWORK: &str = "eip155:84532";

/// A longer value enters the record as its digest, which identifies it just as well.
const MAX_RECORDED_BYTES: usize = 128;

/// The payment in a `verify` or `settle` request.
#[derive(Debug)]
pub(crate) struct Payment {
    /// What the record keeps.
    pub(crate) presented: Presented,
    /// The scheme's own part, signature included.
    pub(crate) payload: Value,
    /// The network and payer to name in an answer.
    pub(super) network: String,
    pub(super) payer: Option<String>,
    /// Every value by which the client may ask about this payment, best known first.
    pub(super) handles: Vec<String>,
}

impl Payment {
    pub(crate) fn read(request: &Request) -> Self {
        let body = request.json();
        let outer = [&body["paymentPayload"], &body["payment"]]
            .into_iter()
            .find(|value| value.as_object().is_some_and(|fields| !fields.is_empty()))
            .unwrap_or(&body);
        let payload = &outer["payload"];
        let term = |name: &str| {
            [&body["paymentRequirements"], &outer["accepted"], outer]
                .into_iter()
                .find_map(|terms| text(&terms[name]))
        };
        let evm = |name: &str| {
            text(&payload["authorization"][name]).or(text(&payload["permit2Authorization"][name]))
        };
        let transaction = text(&payload["transaction"]);
        let stellar = transaction.as_deref().and_then(StellarMark::read);
        let stellar = stellar.unwrap_or_default();
        let network = term("network").unwrap_or(DEFAULT_NETWORK.to_owned());
        let payer = stellar.payer.or(evm("from"));
        let nonce = text(&outer["nonce"]).or(text(&outer["authorizationNonce"]));
        let key = request.header("idempotency-key");
        let key = key.or(request.header("x-idempotency-key"));
        let id = text(&outer["id"]);

        let presented = Presented {
            network: Some(bounded(&network)),
            asset: term("asset").as_deref().map(bounded),
            payer: payer.as_deref().map(bounded),
            stellar_nonce: stellar.nonce.clone(),
            stellar_sequence: stellar.sequence.clone(),
            evm_nonce: evm("nonce").as_deref().map(bounded),
            transaction_sha256: transaction.as_deref().map(sha256),
            nonce: nonce.as_deref().map(bounded),
            idempotency_key_sha256: key.map(sha256),
            id_sha256: id.as_deref().map(sha256),
        };
        let handles = [
            key.map(str::to_owned),
            evm("nonce"),
            nonce,
            id,
            stellar.nonce,
            stellar.sequence,
            transaction,
        ];
        Self {
            presented,
            payload: payload.clone(),
            network,
            payer,
            handles: handles.into_iter().flatten().collect(),
        }
    }
}

/// What the ledger would remember a Stellar transaction by.
#[derive(Default)]
struct StellarMark {
    payer: Option<String>,
    nonce: Option<String>,
    sequence: Option<String>,
}

impl StellarMark {
    fn read(base64: &str) -> Option<Self> {
        let envelope: TransactionEnvelope = decode_xdr(base64).ok()?;
        let transaction = inner_transaction(&envelope)?;
        let entries = single_call(transaction).map_or(&[][..], |(_, entries)| entries);
        let transfers = |entry: &&SorobanAuthorizationEntry| {
            entry_call(entry).is_some_and(|call| call.function_name.as_slice() == b"transfer")
        };
        let mut transfers_first = entries.iter().filter(transfers).chain(entries);
        if let Some(credentials) = transfers_first.find_map(address_credentials) {
            return Some(Self {
                payer: Some(credentials.address.to_string()),
                nonce: Some(credentials.nonce.to_string()),
                sequence: None,
            });
        }
        // A sequence number binds only once its source has signed; a sponsor would replace it.
        let unsigned = matches!(&envelope, TransactionEnvelope::Tx(v1) if v1.signatures.is_empty());
        (!unsigned).then(|| Self {
            payer: Some(transaction.source_account.clone().account_id().to_string()),
            nonce: None,
            sequence: Some(transaction.seq_num.0.to_string()),
        })
    }
}

/// A JSON string or number as text, unless it is empty.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub(super) fn sha256(text: &str) -> String {
    Digest::of(text).to_string()
}

fn bounded(text: &str) -> String {
    if text.len() <= MAX_RECORDED_BYTES {
        return text.to_owned();
    }
    format!("sha256:{}", sha256(text))
}

#[cfg(test)]
mod tests {
    use counterfoil_checks::retry::Identity;
    use counterfoil_wire::authorization::{
        Transfer, envelope, invocation, invoke_transaction, sign_entry, sign_envelope,
    };
    use counterfoil_wire::stellar::{Keypair, Network, encode_xdr, parse_address};
    use serde_json::json;

    use super::*;

    fn read(body: Value) -> Payment {
        Payment::read(&Request {
            headers: vec![("Idempotency-Key".into(), "order-7-secret".into())],
            body: body.to_string().into_bytes(),
            ..Request::default()
        })
    }

    /// A payment authorized by an entry with `nonce`, or else by signing the whole transaction.
    fn stellar(nonce: Option<i64>, sequence: i64, amount: i128) -> Presented {
        let payer = Keypair::from_seed([1; 32]);
        let call = Transfer {
            token: parse_address(Network::Testnet.xlm()).unwrap(),
            from: payer.sc_address(),
            to: Keypair::from_seed([2; 32]).sc_address(),
            amount,
        }
        .to_call();
        let sign = |nonce| sign_entry(invocation(call.clone()), &payer, nonce, 9, Network::Testnet);
        let entries = nonce.map(sign).into_iter().collect();
        let transaction = invoke_transaction(payer.muxed_account(), sequence, call, entries);
        let signed = sign_envelope(envelope(transaction), &payer, Network::Testnet);
        let body = json!({"paymentPayload": {"payload": {"transaction": encode_xdr(&signed)}}});
        let payment = read(body);
        assert_eq!(payment.payer, Some(payer.address()));
        payment.presented
    }

    #[test]
    fn a_stellar_payment_is_its_nonce_or_else_its_sequence_number() {
        let same = |a: Presented, b: Presented| Identity::of(&a) == Identity::of(&b);
        assert!(same(stellar(Some(5), 1, 10), stellar(Some(5), 2, 10)));
        assert!(!same(stellar(Some(5), 1, 10), stellar(Some(6), 1, 10)));
        assert!(same(stellar(None, 1, 10), stellar(None, 1, 11)));
        assert!(!same(stellar(None, 1, 10), stellar(None, 2, 10)));
    }

    #[test]
    fn neither_signature_nor_header_is_kept() {
        let authorization = json!({"from": "0xab", "nonce": "n".repeat(5000)});
        let payload = json!({"signature": "0x5ec4e7", "authorization": authorization});
        let kept = read(json!({"paymentPayload": {"payload": payload}})).presented;
        let kept = serde_json::to_string(&kept).unwrap();
        assert!(!kept.contains("5ec4e7") && !kept.contains("secret"));
        assert!(kept.contains("0xab") && kept.len() < 300, "{kept}");
    }
}
