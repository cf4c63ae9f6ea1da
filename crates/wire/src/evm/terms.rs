//! A seller's terms, read as the EVM scheme defines them.

use alloy_primitives::{Address, B256, U256};
use alloy_sol_types::Eip712Domain;
use serde_json::{Value, json};

use super::payload::decimal;
use super::{Authorization, InvalidAddress, Network, PROXY, Permit, chain_id, parse_address};
use crate::x402::{EXACT, Object, Requirements};

/// How the token leaves the buyer (`extra.assetTransferMethod`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// The token's own `transferWithAuthorization`. The default.
    Eip3009,
    /// Permit2, through the x402 proxy.
    Permit2,
}

/// A token on a chain, as its EIP-712 signatures name it. Permit2 needs no name or version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Domain {
    /// The chain.
    pub chain_id: u64,
    /// The token contract.
    pub token: Address,
    /// `extra.name`.
    pub name: String,
    /// `extra.version`.
    pub version: String,
}

/// What a seller asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    /// How to pay.
    pub method: Method,
    /// In which token.
    pub domain: Domain,
    /// The recipient.
    pub pay_to: Address,
    /// The price in base units.
    pub amount: U256,
}

/// Why terms cannot be paid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTerms {
    /// Another kind of network.
    #[error("network is not eip155: and a chain id")]
    Network,
    /// The field named is not an address.
    #[error("{0} is {1}")]
    Address(&'static str, InvalidAddress),
    /// Something other than digits.
    #[error("amount is not a whole number of base units")]
    Amount,
    /// A method such as `erc7710`.
    #[error("extra.assetTransferMethod is {0:?}, and only eip3009 and permit2 are supported")]
    Method(String),
    /// EIP-3009 without the token's domain.
    #[error("extra.{0} is missing, and an EIP-3009 signature must cover it")]
    Domain(&'static str),
}

impl Method {
    /// The value of `extra.assetTransferMethod`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Eip3009 => "eip3009",
            Self::Permit2 => "permit2",
        }
    }
}

impl Domain {
    /// Circle's USDC on a test network.
    pub fn usdc(network: Network) -> Self {
        Self {
            chain_id: network.chain_id(),
            token: network.usdc(),
            name: "USDC".to_owned(),
            version: "2".to_owned(),
        }
    }

    /// What the token's `DOMAIN_SEPARATOR()` returns if the name and version are right.
    pub fn separator(&self) -> B256 {
        self.eip712().separator()
    }

    pub(super) fn eip712(&self) -> Eip712Domain {
        Eip712Domain::new(
            Some(self.name.clone().into()),
            Some(self.version.clone().into()),
            Some(U256::from(self.chain_id)),
            Some(self.token),
            None,
        )
    }
}

impl Terms {
    /// Reads an option on any EVM chain. Whether that chain may be paid is the caller's question.
    pub fn read(requirements: &Requirements) -> Result<Self, InvalidTerms> {
        let chain_id = chain_id(&requirements.network).ok_or(InvalidTerms::Network)?;
        let method = match requirements.extra("assetTransferMethod") {
            None | Some(Value::Null) => Method::Eip3009,
            Some(name) if name == Method::Eip3009.name() => Method::Eip3009,
            Some(name) if name == Method::Permit2.name() => Method::Permit2,
            Some(other) => {
                return Err(InvalidTerms::Method(
                    other
                        .as_str()
                        .map_or_else(|| other.to_string(), str::to_owned),
                ));
            }
        };
        let address =
            |field, text| parse_address(text).map_err(|why| InvalidTerms::Address(field, why));
        let extra = |key| match requirements
            .extra(key)
            .and_then(Value::as_str)
            .unwrap_or_default()
        {
            "" if method == Method::Eip3009 => Err(InvalidTerms::Domain(key)),
            text => Ok(text.to_owned()),
        };
        Ok(Self {
            method,
            domain: Domain {
                chain_id,
                token: address("asset", &requirements.asset)?,
                name: extra("name")?,
                version: extra("version")?,
            },
            pay_to: address("payTo", &requirements.pay_to)?,
            amount: decimal(&requirements.amount).ok_or(InvalidTerms::Amount)?,
        })
    }

    /// The terms as a seller offers them.
    pub fn requirements(&self, max_timeout_seconds: u32) -> Requirements {
        let mut extra = json!({"name": self.domain.name, "version": self.domain.version});
        if self.method != Method::Eip3009 {
            extra["assetTransferMethod"] = self.method.name().into();
        }
        Requirements {
            scheme: EXACT.to_owned(),
            network: format!("eip155:{}", self.domain.chain_id),
            amount: self.amount.to_string(),
            asset: self.domain.token.to_string(),
            pay_to: self.pay_to.to_string(),
            max_timeout_seconds: max_timeout_seconds.into(),
            rest: Object::from_iter([("extra".to_owned(), extra)]),
        }
    }

    /// What `from` must sign to meet the terms. It is valid at once.
    pub fn authorization(&self, from: Address, nonce: B256, valid_before: u64) -> Authorization {
        Authorization {
            from,
            to: self.pay_to,
            value: self.amount,
            valid_after: U256::ZERO,
            valid_before: U256::from(valid_before),
            nonce,
            permit: (self.method == Method::Permit2).then_some(Permit {
                token: self.domain.token,
                spender: PROXY,
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_read_back_and_each_gap_is_named() {
        let terms = |method| Terms {
            method,
            domain: Domain::usdc(Network::BaseSepolia),
            pay_to: PROXY,
            amount: U256::from(5),
        };
        for method in [Method::Eip3009, Method::Permit2] {
            assert_eq!(
                Terms::read(&terms(method).requirements(60)),
                Ok(terms(method))
            );
        }
        let with = |extra: Value| {
            let mut requirements = terms(Method::Eip3009).requirements(60);
            requirements.rest["extra"] = extra;
            Terms::read(&requirements).map(|terms| terms.method)
        };
        assert_eq!(
            with(json!({"name": "USDC"})),
            Err(InvalidTerms::Domain("version"))
        );
        assert_eq!(
            with(json!({"assetTransferMethod": "permit2"})),
            Ok(Method::Permit2)
        );
        assert_eq!(
            with(json!({"assetTransferMethod": "erc7710"})),
            Err(InvalidTerms::Method("erc7710".into()))
        );
    }
}
