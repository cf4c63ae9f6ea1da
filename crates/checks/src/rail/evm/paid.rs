//! A signed authorization, and what it allows.

use counterfoil_wire::evm::{self, Address, Domain, Network, PROXY};
use counterfoil_wire::x402::{Object, Requirements};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rail::{Authorization, Defect, Moment, Signature, Transfer};

/// The chains for which a signature that does not hold here is tried: the test networks and their mainnets.
const OTHER_CHAINS: [u64; 4] = [84532, 11_155_111, 8453, 1];

/// A payment. An EIP-3009 payload does not name its token, so the signing domain is kept beside it.
#[derive(Clone, Debug)]
pub struct Paid {
    /// The payload.
    pub signed: evm::Signed,
    /// The token, on the run's network.
    pub domain: Domain,
}

impl Paid {
    /// Reads [`Self::text`].
    pub fn read(text: &str, network: Network) -> Option<Self> {
        #[derive(Deserialize)]
        struct Stored {
            asset: Address,
            name: String,
            version: String,
            payload: Object,
        }
        let Stored {
            asset,
            name,
            version,
            payload,
        } = serde_json::from_str(text).ok()?;
        Some(Self {
            signed: evm::Signed::read(&payload).ok()?,
            domain: Domain {
                chain_id: network.chain_id(),
                token: asset,
                name,
                version,
            },
        })
    }

    /// The payment in a payload, under the domain of the option that it accepts.
    pub(in crate::rail) fn answering(
        accepted: &Requirements,
        payload: &Object,
        network: Network,
    ) -> Option<Self> {
        let extra = |key| {
            accepted
                .extra(key)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        Some(Self {
            signed: evm::Signed::read(payload).ok()?,
            domain: Domain {
                chain_id: network.chain_id(),
                token: accepted.asset.parse().ok()?,
                name: extra("name"),
                version: extra("version"),
            },
        })
    }

    /// The form in which a record keeps it.
    pub fn text(&self) -> String {
        let Domain {
            token,
            name,
            version,
            ..
        } = &self.domain;
        json!({"asset": token.to_string(), "name": name, "payload": self.signed.payload(), "version": version}).to_string()
    }

    /// The token that it would move.
    pub fn token(&self) -> Address {
        self.signed.authorization.token(&self.domain)
    }

    pub(in crate::rail) fn transfer(&self) -> Transfer {
        let it = &self.signed.authorization;
        Transfer {
            asset: self.token().to_string(),
            from: it.from.to_string(),
            to: it.to.to_string(),
            amount: super::amount(it.value),
        }
    }

    /// The last second in which it is valid. A permit's deadline is included, and `validBefore` is not.
    pub(in crate::rail) fn expiry(&self) -> Moment {
        let it = &self.signed.authorization;
        let end: i64 = it.valid_before.try_into().unwrap_or(i64::MAX);
        Moment {
            height: None,
            time: Some(end - i64::from(it.permit.is_none())),
        }
    }

    pub(in crate::rail) fn authorization(&self) -> Authorization {
        let it = &self.signed.authorization;
        let holds_on = |chain_id| {
            self.signed.signature_holds(&Domain {
                chain_id,
                ..self.domain.clone()
            })
        };
        let signature = match self.signed.signature.is_empty() {
            true => Signature::Missing,
            false if holds_on(self.domain.chain_id) => Signature::Holds,
            false if OTHER_CHAINS.into_iter().any(holds_on) => Signature::OtherNetwork,
            false => Signature::Broken,
        };
        let form = [
            (it.valid_after > it.valid_before).then_some(Defect::NeverValid),
            it.permit
                .filter(|permit| permit.spender != PROXY)
                .map(|_| Defect::WrongSpender),
        ];
        Authorization {
            transfer: Some(self.transfer()),
            nonce: Some(it.nonce.to_vec()),
            expiry: self.expiry(),
            signature,
            form: form.into_iter().flatten().collect(),
            ..Authorization::sponsored()
        }
    }

    /// Under a domain of the signer's choosing, a sound signature could be shown as a broken one.
    pub(in crate::rail) fn misfits(&self, terms: &Requirements) -> Vec<Defect> {
        let Ok(asked) = evm::Terms::read(terms) else {
            return Vec::new();
        };
        let it = &self.signed.authorization;
        let names = |domain: &Domain| (domain.name.clone(), domain.version.clone());
        let fits = it.method() == asked.method
            && (it.permit.is_some() || names(&self.domain) == names(&asked.domain));
        Vec::from_iter((!fits).then_some(Defect::WrongDomain))
    }
}
