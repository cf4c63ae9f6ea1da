//! The `payment-identifier` extension: an id that makes a buyer's retry safe.

use serde_json::{Value, json};

use super::{Challenge, Payment};

/// The extension's key in `extensions`.
pub const NAME: &str = "payment-identifier";

const MIN_LENGTH: usize = 16;
const MAX_LENGTH: usize = 128;

/// The `extensions` of a challenge that offers this extension alone.
pub fn advertisement(required: bool) -> Value {
    json!({NAME: {
        "info": {"required": required},
        "schema": {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "properties": {
                "required": {"type": "boolean"},
                "id": {"type": "string", "minLength": MIN_LENGTH, "maxLength": MAX_LENGTH},
            },
            "required": ["required"],
        },
    }})
}

/// Whether the seller offers the extension.
pub fn is_advertised(challenge: &Challenge) -> bool {
    info(challenge.extensions.as_ref()).is_some()
}

/// Whether the seller refuses a payment that has no id.
pub fn is_required(challenge: &Challenge) -> bool {
    info(challenge.extensions.as_ref()).is_some_and(|info| info["required"] == true)
}

/// The id that a payment carries, well formed or not.
pub fn id(payment: &Payment) -> Option<&str> {
    info(payment.extensions.as_ref())?.get("id")?.as_str()
}

/// Puts an id into the extension that a payment echoes. Without that echo, nothing changes.
pub fn set_id(payment: &mut Payment, id: &str) {
    let echoed = payment
        .extensions
        .as_mut()
        .and_then(|all| all.get_mut(NAME)?.get_mut("info")?.as_object_mut());
    if let Some(info) = echoed {
        info.insert("id".to_owned(), id.into());
    }
}

/// Whether an id has 16 to 128 letters, digits, hyphens and underscores.
pub fn is_valid_id(id: &str) -> bool {
    (MIN_LENGTH..=MAX_LENGTH).contains(&id.len())
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

fn info(extensions: Option<&Value>) -> Option<&Value> {
    extensions?.get(NAME)?.get("info")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{stellar::Network, x402::Requirements};

    #[test]
    fn an_id_goes_only_where_the_seller_offers_it() {
        for extensions in [None, Some(advertisement(true))] {
            let offered = extensions.is_some();
            let challenge = Challenge {
                x402_version: 2,
                error: None,
                resource: None,
                accepts: vec![],
                extensions,
            };
            let terms = Requirements::exact(Network::Testnet, "C", "G", 1, 60);
            let mut payment = Payment::answering(&challenge, terms, &Default::default());
            set_id(&mut payment, "pay_0123456789ab");
            assert_eq!(
                (is_advertised(&challenge), is_required(&challenge)),
                (offered, offered)
            );
            assert_eq!(id(&payment), offered.then_some("pay_0123456789ab"));
        }
    }

    #[test]
    fn ids_have_a_length_and_an_alphabet() {
        assert!(is_valid_id("pay_0123456789-b"));
        for wrong in ["pay_0123456789a", "pay 0123456789ab", &"a".repeat(129)] {
            assert!(!is_valid_id(wrong), "{wrong}");
        }
    }
}
