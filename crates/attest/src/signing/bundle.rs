//! Making a statement, its envelope and the bundle around it.

use sigstore_verify::bundle::{BundleV03, VerificationMaterialV03};
use sigstore_verify::types::{
    self, DerPublicKey, DsseEnvelope, DsseSignature, KeyId, PayloadBytes, Sha256Hash,
    SignatureBytes, SignatureContent, Statement, Subject,
};

use crate::statement::{PAYLOAD_TYPE, PREDICATE_TYPE, SIGNER_KEY};
use crate::{Digest, Predicate, PrivateKey, PublicKey};

/// Not the file's name, so that renaming a record does not change its attestation.
const SUBJECT_NAME: &str = "record";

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
