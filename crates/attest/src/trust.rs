//! Whom the reader trusts. Nothing here ever comes from a bundle.

use std::fmt;
use std::sync::{Arc, LazyLock};

use sigstore_verify::Verifier;
use sigstore_verify::crypto::KeyAlgorithm;
use sigstore_verify::trust_root::{self, SIGSTORE_PRODUCTION_TRUSTED_ROOT};

use crate::{PublicKey, crypto};

/// The largest trusted root that is read. Sigstore's own has about 10 KB.
pub const MAX_ROOT_BYTES: usize = 1024 * 1024;

/// The reader's policy. The default trusts no signer.
#[derive(Debug, Clone, Default)]
pub struct Trust {
    /// Keys whose signatures count.
    pub keys: Vec<PublicKey>,
    /// The keyless signer whose signatures count.
    pub identity: Option<Identity>,
    /// The logs and certificate authorities that count.
    pub root: TrustedRoot,
    /// Whether a bundle must be proved to be in a log. Anyone can delete the entry from a
    /// bundle, so only the reader can insist on one.
    pub require_log: bool,
}

impl Trust {
    /// Whether the reader expects some signer in particular.
    pub fn names_a_signer(&self) -> bool {
        !self.keys.is_empty() || self.identity.is_some()
    }
}

/// A keyless signer, as its certificate names it. Both parts are matched exactly.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    /// An email address or a workflow's URL.
    pub subject: String,
    /// The OpenID Connect provider that vouched for it.
    pub issuer: String,
}

/// A Sigstore trusted root. The default is the public instance's, as built into this
/// program, and is parsed only when a bundle needs it.
#[derive(Clone, Default)]
pub struct TrustedRoot(Option<Arc<Verifier>>);

/// A file that is not a usable trusted root.
#[derive(Debug, thiserror::Error)]
#[error("it is not a Sigstore trusted root: {0}")]
pub struct RootError(String);

impl TrustedRoot {
    /// Reads the contents of a `trusted_root.json`, which replaces the built-in root.
    pub fn from_json(file: &[u8]) -> Result<Self, RootError> {
        if file.len() > MAX_ROOT_BYTES {
            return Err(RootError(format!("larger than {MAX_ROOT_BYTES} bytes")));
        }
        parse(&crate::decode_text(file)).map(|verifier| Self(Some(Arc::new(verifier))))
    }

    pub(crate) fn verifier(&self) -> &Verifier {
        static PUBLIC: LazyLock<Verifier> = LazyLock::new(|| {
            parse(SIGSTORE_PRODUCTION_TRUSTED_ROOT).expect("the built-in root is valid")
        });
        self.0.as_deref().unwrap_or_else(|| &PUBLIC)
    }
}

impl fmt::Debug for TrustedRoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Some(_) => "TrustedRoot(supplied)",
            None => "TrustedRoot(built in)",
        })
    }
}

fn parse(json: &str) -> Result<Verifier, RootError> {
    crypto::provider();
    let mut root =
        trust_root::TrustedRoot::from_json(json).map_err(|e| RootError(e.to_string()))?;
    // A log whose signatures this build cannot check is unknown to it. Kept, it would seem to lie.
    (root.tlogs).retain(|log| {
        KeyAlgorithm::from_spki(&log.public_key.raw_bytes).map_or(true, crypto::supports)
    });
    Verifier::new(&root).map_err(|e| RootError(e.to_string()))
}

impl Identity {
    /// A subject with the issuer given, or else GitHub's if it is a workflow there. Any other has no usual issuer.
    pub fn new(subject: &str, issuer: Option<&str>) -> Option<Self> {
        let is_workflow = subject.starts_with("https://github.com/");
        let usual = is_workflow.then_some("https://token.actions.githubusercontent.com");
        Some(Self {
            subject: subject.to_owned(),
            issuer: issuer.or(usual)?.to_owned(),
        })
    }
}
