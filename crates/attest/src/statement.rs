//! What is signed: an in-toto Statement about a run.

use counterfoil_record::{Record, Suite, Summary};
use serde::{Deserialize, Serialize};
use sigstore_verify::types::{DerPublicKey, Statement};

use crate::PublicKey;

/// Names the meaning of a [`Predicate`].
pub(crate) const PREDICATE_TYPE: &str = "urn:counterfoil:run:v1";

pub(crate) const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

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

/// A bundle has room for a key's hash but not for the key, so without this a reader who
/// names no key could not tell a broken signature from a sound one. The key in here shows
/// only that the bundle is consistent with itself; it is never trusted.
pub(crate) const SIGNER_KEY: &str = "signerKey";

/// The key that a statement says it is signed with.
pub(crate) fn declared_key(statement: &Statement) -> Option<PublicKey> {
    let der = DerPublicKey::from_base64(statement.predicate.get(SIGNER_KEY)?.as_str()?).ok()?;
    PublicKey::from_der(der.as_bytes())
}
