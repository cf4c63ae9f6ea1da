//! What is signed: the in-toto Statement, its envelope and the bundle around it.

use counterfoil_record::{Record, Suite, Summary};
use serde::{Deserialize, Serialize};
use sigstore_verify::bundle::{BundleV03, VerificationMaterialV03};
use sigstore_verify::types::{
    self, DerPublicKey, DsseEnvelope, DsseSignature, KeyId, PayloadBytes, Sha256Hash,
    SignatureBytes, SignatureContent, Statement, Subject,
};

use crate::{Digest, PrivateKey, PublicKey};

/// Names the meaning of a [`Predicate`].
pub(crate) const PREDICATE_TYPE: &str = "urn:counterfoil:run:v1";

pub(crate) const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

/// Not the file's name, so that renaming a record does not change its attestation.
const SUBJECT_NAME: &str = "record";

/// What the signer says about a run, for tools that read only the statement. It names
/// no target, because a statement may be sent to a public log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Predicate {
    /// Which checks were run.
    pub suite: Suite,
    /// Whether the chain was a sandbox.
    pub sandbox: bool,
    /// The outcome, the counts, and whether the run was narrowed.
    #[serde(flatten)]
    pub summary: Summary,
}

impl Predicate {
    /// What a record says of itself.
    pub fn of(record: &Record) -> Self {
        Self {
            suite: record.run.suite,
            sandbox: record.run.sandbox,
            summary: record.summary.clone(),
        }
    }
}

/// A signed attestation, ready to be written beside its record.
#[derive(Debug, Clone)]
pub struct Bundle(pub(crate) types::Bundle);

impl Bundle {
    /// The contents of `NAME.sigstore.json`.
    pub fn to_json(&self) -> String {
        self.0.to_json().expect("a bundle is plain JSON") + "\n"
    }
}

/// Signs "the record with this digest had this outcome".
pub fn sign(digest: &Digest, predicate: &Predicate, key: &PrivateKey) -> Bundle {
    let public_key = key.public_key();
    let payload = statement(digest, predicate, Some(&public_key));
    let signature = key.sign(&types::pae(PAYLOAD_TYPE, &payload));
    let envelope = DsseEnvelope::new(
        PAYLOAD_TYPE,
        PayloadBytes::new(payload),
        DsseSignature::new(SignatureBytes::new(signature), KeyId::default()),
    );
    let material = VerificationMaterialV03::PublicKey {
        hint: public_key.hint(),
    };
    Bundle(BundleV03::new(material, SignatureContent::DsseEnvelope(envelope)).into_bundle())
}

/// A bundle has room for a key's hash but not for the key, so without this a reader who
/// names no key could not tell a broken signature from a sound one. The key in here shows
/// only that the bundle is consistent with itself; it is never trusted.
const SIGNER_KEY: &str = "signerKey";

pub(crate) fn statement(
    digest: &Digest,
    predicate: &Predicate,
    signer: Option<&PublicKey>,
) -> Vec<u8> {
    let mut predicate = serde_json::json!(predicate);
    if let Some(key) = signer {
        predicate[SIGNER_KEY] = DerPublicKey::new(key.to_der()).to_base64().into();
    }
    let subject = Subject::new(SUBJECT_NAME, Sha256Hash::new(*digest).into());
    serde_json::to_vec(&Statement::new(vec![subject], PREDICATE_TYPE, predicate))
        .expect("a statement is plain JSON")
}

/// The key that a statement says it is signed with.
pub(crate) fn declared_key(statement: &Statement) -> Option<PublicKey> {
    let der = DerPublicKey::from_base64(statement.predicate.get(SIGNER_KEY)?.as_str()?).ok()?;
    PublicKey::from_der(der.as_bytes())
}
