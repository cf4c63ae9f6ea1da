//! The facilitator API, whose bodies are plain JSON. `/settle` answers with a [`super::Receipt`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Payment, Requirements};

/// The body of `POST /verify` and `POST /settle`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FacilitatorRequest {
    /// The protocol version.
    pub x402_version: u32,
    /// What the buyer sent.
    pub payment_payload: Payment,
    /// The seller's own terms, which the payment must meet.
    pub payment_requirements: Requirements,
}

impl FacilitatorRequest {
    /// A request in the payment's own version, as the official SDK makes it.
    pub fn new(payment: Payment, requirements: Requirements) -> Self {
        Self {
            x402_version: payment.x402_version,
            payment_payload: payment,
            payment_requirements: requirements,
        }
    }
}

/// The answer to `POST /verify` (`VerifyResponse`).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    /// Whether the payment would be settled.
    pub is_valid: bool,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invalid_reason: Option<String>,
    /// The buyer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payer: Option<String>,
}

/// The answer to `GET /supported`. Like the official client, it reads a missing list as empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Supported {
    /// What the facilitator can settle.
    pub kinds: Vec<Kind>,
    /// The extensions it implements.
    #[serde(default)]
    pub extensions: Vec<String>,
    /// Its accounts, by CAIP-2 pattern such as `stellar:*`.
    #[serde(default)]
    pub signers: BTreeMap<String, Vec<String>>,
}

/// One combination of version, scheme and network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Kind {
    /// The protocol version.
    pub x402_version: u32,
    /// The payment scheme.
    pub scheme: String,
    /// A CAIP-2 identifier.
    pub network: String,
    /// What a seller copies into the `extra` of its terms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Value>,
}
