//! When two requests carry the same payment.

use counterfoil_record::retry::Presented;

/// What makes a payment one payment. Requests with equal identities settle once between them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    kind: Kind,
    /// The domain in which `value` can be spent once.
    scope: [String; 3],
    value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    StellarNonce,
    StellarSequence,
    EvmNonce,
    Transaction,
    Nonce,
    IdempotencyKey,
    Id,
}

impl Identity {
    /// The identity of a payment, or `None` if nothing in it could tell a repeat from a new one.
    ///
    /// What a chain would see comes first. A header cannot make two signed authorizations one
    /// payment, since anyone holding them can settle both.
    pub fn of(payment: &Presented) -> Option<Self> {
        let candidates = [
            (Kind::StellarNonce, &payment.stellar_nonce),
            (Kind::StellarSequence, &payment.stellar_sequence),
            (Kind::EvmNonce, &payment.evm_nonce),
            (Kind::Transaction, &payment.transaction_sha256),
            (Kind::Nonce, &payment.nonce),
            (Kind::IdempotencyKey, &payment.idempotency_key_sha256),
            (Kind::Id, &payment.id_sha256),
        ];
        let (kind, value) = candidates
            .into_iter()
            .find_map(|(kind, value)| Some((kind, value.as_deref()?)))?;
        let text = |field: &Option<String>| fold_hex(field.as_deref().unwrap_or_default());
        let network = caip2(payment.network.as_deref().unwrap_or_default()).to_owned();
        let scope = match kind {
            // Soroban keeps nonces per account; an EIP-3009 token keeps its own.
            Kind::StellarNonce | Kind::StellarSequence => {
                [network, String::new(), text(&payment.payer)]
            }
            Kind::EvmNonce => [network, text(&payment.asset), text(&payment.payer)],
            _ => Default::default(),
        };
        let value = fold_hex(value);
        Some(Self { kind, scope, value })
    }

    /// A few words that tell this payment from the others of a purchase.
    pub fn label(&self) -> String {
        let kind = match self.kind {
            Kind::StellarNonce | Kind::EvmNonce | Kind::Nonce => "nonce",
            Kind::StellarSequence => "sequence",
            Kind::Transaction => "transaction digest",
            Kind::IdempotencyKey => "idempotency key digest",
            Kind::Id => "id digest",
        };
        let characters: Vec<char> = self.value.chars().collect();
        if characters.len() <= 24 {
            return format!("{kind} {}", self.value);
        }
        let head = String::from_iter(&characters[..10]);
        let tail = String::from_iter(&characters[characters.len() - 8..]);
        format!("{kind} {head}…{tail}")
    }
}

/// Hexadecimal means the same bytes in either case; other text is compared as it is.
fn fold_hex(text: &str) -> String {
    match text.strip_prefix("0x") {
        Some(digits) if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            text.to_ascii_lowercase()
        }
        _ => text.to_owned(),
    }
}

/// The x402 v1 names that the facilitator lists are other spellings of its v2 networks.
fn caip2(network: &str) -> &str {
    match network {
        "base-sepolia" => "eip155:84532",
        "base" => "eip155:8453",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn identity(payment: Value) -> Option<Identity> {
        Identity::of(&serde_json::from_value(payment).unwrap())
    }

    #[test]
    fn these_pairs_are_one_payment() {
        for (first, second) in [
            (
                json!({"evmNonce": "0xAB", "payer": "0xCd", "idempotencyKeySha256": "1"}),
                json!({"evmNonce": "0xab", "payer": "0xcD", "idempotencyKeySha256": "2"}),
            ),
            (
                json!({"evmNonce": "0x01", "network": "base"}),
                json!({"evmNonce": "0x01", "network": "eip155:8453"}),
            ),
            (
                json!({"stellarNonce": "7", "payer": "GA", "transactionSha256": "1"}),
                json!({"stellarNonce": "7", "payer": "GA", "transactionSha256": "2"}),
            ),
            (
                json!({"idempotencyKeySha256": "1", "idSha256": "1"}),
                json!({"idempotencyKeySha256": "1", "idSha256": "2"}),
            ),
        ] {
            assert_eq!(identity(first).unwrap(), identity(second).unwrap());
        }
    }

    #[test]
    fn these_pairs_are_two_payments() {
        for field in ["evmNonce", "stellarNonce", "transactionSha256", "nonce"] {
            assert_ne!(
                identity(json!({field: "a", "idempotencyKeySha256": "1"})),
                identity(json!({field: "A", "idempotencyKeySha256": "1"})),
            );
        }
        for (nonce, scope) in [
            ("stellarNonce", "payer"),
            ("evmNonce", "payer"),
            ("evmNonce", "asset"),
            ("evmNonce", "network"),
        ] {
            assert_ne!(
                identity(json!({nonce: "7", scope: "a"})),
                identity(json!({nonce: "7", scope: "b"})),
            );
        }
    }

    #[test]
    fn a_payer_alone_identifies_nothing() {
        assert_eq!(identity(json!({"payer": "GA", "network": "base"})), None);
    }
}
