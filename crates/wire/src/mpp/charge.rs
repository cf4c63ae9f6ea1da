//! The Stellar `charge` intent: one token transfer for one request.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

/// The ledger interval that the specification fixes for turning a time into a ledger number.
pub const LEDGER_SECONDS: u32 = 5;

/// A charge challenge's `request`. Values are as sent, right or wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChargeRequest {
    /// The price in the token's base units.
    pub amount: String,
    /// The token's contract address.
    pub currency: String,
    /// Who is paid.
    pub recipient: String,
    /// Text for a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The seller's own reference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    /// What is particular to Stellar.
    pub method_details: ChargeDetails,
}

/// The `methodDetails` of a charge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChargeDetails {
    /// A CAIP-2 network id.
    pub network: String,
    /// Whether the seller submits the transaction from its own account and pays the fee.
    #[serde(default)]
    pub fee_payer: bool,
    /// The payload types taken. The official SDK sends this; the specification lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credential_types: Option<Vec<String>>,
}

/// How a buyer that submitted the transaction itself proves it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PushType {
    /// The specification's bare hash.
    Hash,
    /// The official SDK's hash with the payer's signature.
    SignedHash,
}

impl ChargeDetails {
    /// Whether the seller takes a signed transaction and submits it.
    pub fn takes_pull(&self) -> bool {
        self.takes("transaction")
    }

    /// The push proof to use, if the seller takes one. A sponsoring seller never does.
    pub fn push_type(&self) -> Option<PushType> {
        if self.fee_payer {
            None
        } else if self.credential_types.is_some() && self.takes("signedHash") {
            Some(PushType::SignedHash)
        } else {
            self.takes("hash").then_some(PushType::Hash)
        }
    }

    fn takes(&self, kind: &str) -> bool {
        let listed = |kinds: &Vec<String>| kinds.iter().any(|listed| listed == kind);
        self.credential_types.as_ref().is_none_or(listed)
    }
}

/// The `payload` of a charge credential.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum ChargePayload {
    /// Pull: the seller submits.
    Transaction {
        /// A base64 `TransactionEnvelope`.
        transaction: String,
    },
    /// Push: the buyer has submitted.
    Hash {
        /// The transaction's hash in hex.
        hash: String,
    },
    /// Push, with proof that whoever presents the hash made the payment.
    SignedHash {
        /// The transaction's hash in hex.
        hash: String,
        /// The payer's Ed25519 signature of [`push_message`], in hex.
        source_signature: String,
    },
}

/// The text that a [`ChargePayload::SignedHash`] signs.
pub fn push_message(challenge_id: &str, hash: &str) -> String {
    format!("{challenge_id}:{}", hash.to_ascii_lowercase())
}

/// A credential's `source` for an account on a CAIP-2 network.
pub fn payer_did(network: &str, account: &str) -> String {
    format!("did:pkh:{network}:{account}")
}

/// The last ledger in which a sponsored payment may be valid, given how long its challenge has left.
pub fn last_ledger(latest: u32, remaining: TimeDelta) -> u32 {
    let milliseconds = u64::try_from(remaining.num_milliseconds()).unwrap_or(0);
    let ledgers = milliseconds.div_ceil(u64::from(LEDGER_SECONDS) * 1000);
    latest.saturating_add(u32::try_from(ledgers).unwrap_or(u32::MAX))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn flows(mut details: Value) -> (bool, Option<PushType>) {
        details["network"] = json!("stellar:testnet");
        let details: ChargeDetails = serde_json::from_value(details).unwrap();
        (details.takes_pull(), details.push_type())
    }

    #[test]
    fn the_flow_follows_what_is_advertised() {
        let listing = |kinds: &[&str]| flows(json!({"credentialTypes": kinds}));
        assert_eq!(flows(json!({})), (true, Some(PushType::Hash)));
        assert_eq!(flows(json!({"feePayer": true})), (true, None));
        assert_eq!(listing(&["transaction"]), (true, None));
        assert_eq!(listing(&["hash"]), (false, Some(PushType::Hash)));
        assert_eq!(
            listing(&["transaction", "hash", "signedHash"]),
            (true, Some(PushType::SignedHash))
        );
    }

    #[test]
    fn a_signed_hash_is_spelt_as_the_sdk_spells_it() {
        let payload = ChargePayload::SignedHash {
            hash: "AB".into(),
            source_signature: "cd".into(),
        };
        assert_eq!(
            serde_json::to_value(payload).unwrap(),
            json!({"type": "signedHash", "hash": "AB", "sourceSignature": "cd"})
        );
        assert_eq!(push_message("Id", "AB"), "Id:ab");
    }

    #[test]
    fn the_ledger_bound_rounds_up_and_never_wraps() {
        let after = |ms| last_ledger(100, TimeDelta::milliseconds(ms));
        assert_eq!(
            [after(-9000), after(0), after(1), after(5000), after(5001)],
            [100, 100, 101, 101, 102]
        );
        assert_eq!(last_ledger(100, TimeDelta::MAX), u32::MAX);
    }
}
