//! A charge's terms, checked and typed.

use stellar_xdr::ScAddress;

use super::{Challenge, ChargeDetails, ChargeRequest, DecodeError};
use crate::authorization::Transfer;
use crate::stellar::{InvalidAmount, Network, UnknownNetwork, parse_address, parse_amount};

/// What a charge challenge asks for, once every field is known to be usable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChargeTerms {
    /// The price in base units.
    pub amount: i128,
    /// The token contract.
    pub currency: ScAddress,
    /// Who is paid; may be a muxed account.
    pub recipient: ScAddress,
    /// Where the payment is made.
    pub network: Network,
    /// Which flows the seller takes.
    pub details: ChargeDetails,
}

/// Why a charge cannot be paid as it is written. Always the seller's fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TermsError {
    /// `request` does not decode, or lacks a field.
    #[error("`request` cannot be read: {0}")]
    Request(#[from] DecodeError),
    /// `amount` is not in base units.
    #[error("`amount` is {0}")]
    Amount(#[from] InvalidAmount),
    /// `currency` is not a contract.
    #[error("`currency` is not a contract address (C…)")]
    Currency,
    /// `recipient` is not an address.
    #[error("`recipient` is not a Stellar address")]
    Recipient,
    /// `methodDetails.network` is not one of Stellar's.
    #[error("`methodDetails.network`: {0}")]
    Network(#[from] UnknownNetwork),
}

impl ChargeTerms {
    /// Reads the terms of a charge challenge.
    pub fn of(challenge: &Challenge) -> Result<Self, TermsError> {
        let request: ChargeRequest = challenge.terms()?;
        let Ok(currency @ ScAddress::Contract(_)) = parse_address(&request.currency) else {
            return Err(TermsError::Currency);
        };
        Ok(Self {
            amount: parse_amount(&request.amount)?,
            currency,
            recipient: parse_address(&request.recipient).map_err(|_| TermsError::Recipient)?,
            network: request.method_details.network.parse()?,
            details: request.method_details,
        })
    }

    /// The one transfer that meets these terms.
    pub fn transfer(&self, payer: ScAddress) -> Transfer {
        Transfer {
            token: self.currency.clone(),
            from: payer,
            to: self.recipient.clone(),
            amount: self.amount,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::mpp::encode;
    use crate::stellar::ZERO_ACCOUNT;

    fn read(pointer: &str, value: Value) -> Result<ChargeTerms, TermsError> {
        let mut request = json!({
            "amount": "100000",
            "currency": Network::Testnet.usdc(),
            "recipient": ZERO_ACCOUNT,
            "methodDetails": {"network": "stellar:testnet", "feePayer": true},
        });
        *request.pointer_mut(pointer).unwrap() = value;
        ChargeTerms::of(&Challenge {
            request: encode(&request),
            ..Challenge::default()
        })
    }

    #[test]
    fn sound_terms_are_typed() {
        let terms = read("/amount", json!("25")).unwrap();
        assert_eq!((terms.amount, terms.network), (25, Network::Testnet));
        assert_eq!(terms.recipient.to_string(), ZERO_ACCOUNT);
        assert!(terms.details.fee_payer);
    }

    #[test]
    fn the_field_at_fault_is_named() {
        use TermsError as E;
        let error = |pointer, value| read(pointer, value).unwrap_err();
        assert!(matches!(error("/amount", json!("0.01")), E::Amount(_)));
        assert!(matches!(error("/amount", json!(1)), E::Request(_)));
        assert_eq!(error("/currency", json!(ZERO_ACCOUNT)), E::Currency);
        assert_eq!(error("/recipient", json!("G")), E::Recipient);
        let network = error("/methodDetails/network", json!("testnet"));
        assert!(matches!(network, E::Network(_)));
        let fee_payer = error("/methodDetails/feePayer", json!("true"));
        assert!(matches!(fee_payer, E::Request(_)));
    }
}
