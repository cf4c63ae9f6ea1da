//! Whom the reader trusts: the flags of `counterfoil verify`, as JSON.

use counterfoil_verify::{Identity, Policy, PublicKey, Source, TrustedRoot, Validators};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Choices {
    /// Public keys, in PEM.
    keys: Vec<String>,
    identity: String,
    issuer: String,
    validators: Vec<String>,
    seller_keys: Vec<String>,
    /// The text of a `trusted_root.json`.
    trusted_root: String,
    require_log: bool,
    max_ledgers: Option<u32>,
    min_catalogue: u32,
}

impl Choices {
    pub(crate) fn parse(json: &str) -> Result<Self, String> {
        serde_json::from_str(json).map_err(|error| format!("The options cannot be used: {error}."))
    }

    /// The policy, with the keys that the reader gave as files too.
    pub(crate) fn policy(&self, mut keys: Vec<PublicKey>) -> Result<Policy, String> {
        let mut policy = Policy::new(Source::Offline);
        for pem in &self.keys {
            let key = PublicKey::from_pem(pem.as_bytes());
            keys.push(key.map_err(|error| format!("The key cannot be used: {error}."))?);
        }
        policy.signers.keys = keys;
        policy.signers.identity = self.identity()?;
        policy.signers.require_log = self.require_log;
        if !self.trusted_root.is_empty() {
            let root = TrustedRoot::from_json(self.trusted_root.as_bytes());
            policy.signers.root =
                root.map_err(|error| format!("The trusted root cannot be used: {error}."))?;
        }

        let validators = self.validators.join(" ").replace(',', " ");
        if !validators.trim().is_empty() {
            let named = Validators::new(validators.split_whitespace());
            policy.validators =
                Some(named.map_err(|error| format!("The validator cannot be used: {error}."))?);
        }
        for key in self.seller_keys.join(" ").split_whitespace() {
            let key = key
                .parse()
                .map_err(|error| format!("The seller's key cannot be used: {error}."));
            policy.seller_keys.push(key?);
        }
        policy.max_ledgers = self.max_ledgers.unwrap_or(policy.max_ledgers);
        policy.min_catalogue = self.min_catalogue;
        Ok(policy)
    }

    fn identity(&self) -> Result<Option<Identity>, &'static str> {
        match (self.identity.trim(), self.issuer.trim()) {
            ("", "") => Ok(None),
            ("", _) => Err("An issuer needs the identity that it vouched for."),
            (subject, issuer) => Identity::new(subject, Some(issuer).filter(|it| !it.is_empty()))
                .map(Some)
                .ok_or("This identity needs its issuer, the provider that vouched for it."),
        }
    }
}
