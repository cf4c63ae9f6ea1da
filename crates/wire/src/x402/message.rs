//! The challenge, the payment and the receipt.

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};
use stellar_xdr::TransactionEnvelope;

use super::{EXACT, Object, VERSION};
use crate::stellar::{Network, encode_xdr};

/// What a seller answers to an unpaid request (`PaymentRequired`).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Challenge {
    /// The protocol version.
    pub x402_version: u32,
    /// Why payment is, or is still, required.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// `{url, description?, mimeType?}`. Required, yet a challenge without it can be paid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<Value>,
    /// The ways to pay, unparsed so that one unreadable option does not hide the others.
    pub accepts: Vec<Value>,
    /// Extensions by name, each `{info, schema}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Value>,
}

impl Challenge {
    /// The readable options that are `exact` on a Stellar network, in the seller's order.
    pub fn stellar_options(&self) -> impl Iterator<Item = (Network, Requirements)> {
        self.accepts.iter().filter_map(|option| {
            let terms = Requirements::deserialize(option).ok()?;
            let network = terms.network.parse().ok()?;
            (terms.scheme == EXACT).then_some((network, terms))
        })
    }
}

/// One way to pay (`PaymentRequirements`).
///
/// It serializes to the JSON it was read from, because sellers compare the buyer's echo deeply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Requirements {
    /// The payment scheme.
    pub scheme: String,
    /// A CAIP-2 identifier.
    pub network: String,
    /// The price in base units.
    pub amount: String,
    /// The token contract.
    pub asset: String,
    /// The recipient.
    pub pay_to: String,
    /// How long a payment may stay valid; any JSON number.
    pub max_timeout_seconds: Number,
    /// Every other key, `extra` among them.
    #[serde(flatten)]
    pub rest: Object,
}

impl Requirements {
    /// Terms of Stellar's `exact` scheme, with fees sponsored.
    pub fn exact(
        network: Network,
        asset: &str,
        pay_to: &str,
        amount: i128,
        max_timeout_seconds: u32,
    ) -> Self {
        Self {
            scheme: EXACT.to_owned(),
            network: network.caip2().to_owned(),
            amount: amount.to_string(),
            asset: asset.to_owned(),
            pay_to: pay_to.to_owned(),
            max_timeout_seconds: max_timeout_seconds.into(),
            rest: Object::from_iter([(
                "extra".to_owned(),
                serde_json::json!({"areFeesSponsored": true}),
            )]),
        }
    }

    /// A key of `extra`.
    pub fn extra(&self, key: &str) -> Option<&Value> {
        self.rest.get("extra")?.get(key)
    }

    /// How many ledgers ahead a payment may expire, at the specification's 5 seconds a ledger.
    pub fn window_ledgers(&self) -> u32 {
        // The cast saturates, so a negative timeout gives no window and a huge one no overflow.
        (self.max_timeout_seconds.as_f64().unwrap_or_default() / 5.0).ceil() as u32
    }
}

/// What a buyer sends (`PaymentPayload`).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    /// The protocol version.
    pub x402_version: u32,
    /// The challenge's `resource`, echoed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<Value>,
    /// The chosen option, echoed. It is the buyer's word, never the terms to enforce.
    pub accepted: Requirements,
    /// What the scheme defines; on Stellar, `{transaction}`.
    pub payload: Object,
    /// The challenge's extensions, echoed and filled in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Value>,
}

impl Payment {
    /// A Stellar payment that echoes nothing but the terms.
    pub fn new(accepted: Requirements, envelope: &TransactionEnvelope) -> Self {
        Self {
            x402_version: VERSION,
            resource: None,
            accepted,
            payload: Object::from_iter([("transaction".to_owned(), encode_xdr(envelope).into())]),
            extensions: None,
        }
    }

    /// A Stellar payment that echoes the challenge's resource and extensions too.
    pub fn answering(
        challenge: &Challenge,
        accepted: Requirements,
        envelope: &TransactionEnvelope,
    ) -> Self {
        Self {
            resource: challenge.resource.clone(),
            extensions: challenge.extensions.clone(),
            ..Self::new(accepted, envelope)
        }
    }

    /// The envelope, still in base64.
    pub fn transaction(&self) -> Option<&str> {
        self.payload.get("transaction")?.as_str()
    }
}

/// The outcome of a settlement (`SettlementResponse`), from a facilitator or a seller.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// Whether the payment is said to have settled.
    pub success: bool,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_reason: Option<String>,
    /// The transaction hash, or empty if nothing was submitted.
    pub transaction: String,
    /// A CAIP-2 identifier.
    pub network: String,
    /// The buyer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payer: Option<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::x402::{decode_header, decode_message, encode_header};

    #[test]
    fn the_chosen_option_is_echoed_exactly() {
        let option = json!({
            "scheme": "exact", "network": "stellar:testnet", "amount": "010", "asset": "C", "payTo": "G",
            "maxTimeoutSeconds": 60.5, "extra": null, "outputSchema": {"a": [1, 2.5]},
        });
        let mut elsewhere = option.clone();
        elsewhere["network"] = "eip155:8453".into();
        let header = encode_header(&json!({"x402Version": 2, "accepts": [7, elsewhere, option]}));
        let challenge: Challenge = decode_message(&header).unwrap();

        let [(network, terms)] = challenge
            .stellar_options()
            .collect::<Vec<_>>()
            .try_into()
            .unwrap();
        assert_eq!((network, terms.window_ledgers()), (Network::Testnet, 13));
        let payment = Payment::answering(&challenge, terms, &TransactionEnvelope::default());
        assert_eq!(
            decode_header(&encode_header(&payment)).unwrap()["accepted"],
            option
        );
    }
}
