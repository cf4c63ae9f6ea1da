//! A signer that lives for one command, so that `demo` and `selftest` need no key.

use counterfoil_attest::{Algorithm, Predicate, PrivateKey, sign};
use counterfoil_record::Document;
use counterfoil_verify::{Policy, Source, bundle_path};

use crate::files;
use crate::runs::Finished;

pub(crate) struct Throwaway(PrivateKey);

impl Throwaway {
    pub(crate) fn new() -> anyhow::Result<Self> {
        Ok(Self(PrivateKey::generate(Algorithm::Ed25519)?))
    }

    /// Writes the bundle beside a record, whatever the record says.
    pub(crate) fn sign(&self, Finished { record, path }: &Finished) -> anyhow::Result<()> {
        let digest = Document::parse(&record.to_bytes())?.digest;
        let bundle = sign(&digest.0, &Predicate::of(record), &self.0);
        files::create(&bundle_path(path), bundle.to_json().as_bytes())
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
