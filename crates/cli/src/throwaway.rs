//! A signer that lives for one command, so that `demo` and `selftest` need no key.

use counterfoil_attest::{Algorithm, PrivateKey};

use counterfoil_verify::{Policy, Source};

use crate::runs::Finished;
use crate::service::sign_new;

pub(crate) struct Throwaway(PrivateKey);

impl Throwaway {
    pub(crate) fn new() -> anyhow::Result<Self> {
        Ok(Self(PrivateKey::generate(Algorithm::Ed25519)?))
    }

    /// Writes the bundle beside a record, whatever the record says.
    pub(crate) fn sign(&self, finished: &Finished) -> anyhow::Result<()> {
        sign_new(finished, &self.0)
    }

    pub(crate) fn public_pem(&self) -> String {
        self.0.public_key().to_pem()
    }

    /// A policy that trusts this signer.
    pub(crate) fn policy(&self, source: Source) -> Policy {
        let mut policy = Policy::new(source);
        policy.signers.keys.push(self.0.public_key());
        policy
    }
}
