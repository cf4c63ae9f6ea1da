//! Checking a bundle, offline:
//!
//! 1. The statement's subject is the record's digest.
//! 2. The signature holds, under a key the reader named, else under the key or
//!    certificate that the bundle itself gives.
//! 3. A certificate and any log entry are proved against the trusted root.
//! 4. The statement is about a run.

use std::fmt;

use sigstore_verify::types::bundle::VerificationMaterialContent;
use sigstore_verify::types::{
    Bundle, DerCertificate, DerPublicKey, DsseEnvelope, Sha256Hash, SignatureContent, Statement,
};
use sigstore_verify::{
    CertificateError, Error, PublicKeyVerificationPolicy, TransparencyLogError, VerificationPolicy,
    VerificationResult, crypto,
};

use crate::statement::PREDICATE_TYPE;
use crate::statement::{PAYLOAD_TYPE, declared_key};
use crate::{Caller, Digest, Identity, Predicate, PublicKey, Trust};

/// The largest bundle that is read. A keyless one has about 12 KB.
pub const MAX_BUNDLE_BYTES: usize = 1024 * 1024;

/// A sound signature over a statement about a run.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Attestation {
    /// Who signed.
    pub signature: Signature,
    /// What they said. The caller compares it with the record.
    pub predicate: Predicate,
}

/// A signature that holds and covers the digest.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// Who made it.
    pub signer: Signer,
    /// Whether the reader named this signer. If not, it could be anybody.
    pub trusted: bool,
    /// What is known of its log entry.
    pub log: Log,
    /// The repository and commit, if a job in one signed.
    pub caller: Option<Caller>,
}

/// Who made a signature.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Signer {
    /// The holder of a key.
    Key {
        /// See [`PublicKey::fingerprint`].
        fingerprint: String,
    },
    /// An identity certified by an authority in the trusted root.
    Identity(Identity),
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key { fingerprint } => f.write_str(fingerprint),
            Self::Identity(Identity { subject, issuer }) => write!(f, "{subject} ({issuer})"),
        }
    }
}

/// A signature's place in a transparency log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Log {
    /// The bundle has no entry.
    Absent,
    /// It has one that the trusted root says nothing about, for the reason given.
    Unproved(String),
    /// The inclusion proof and the log's signature on its checkpoint hold.
    Proved {
        /// The entry's position.
        index: u64,
        /// When it was logged, in Unix seconds, if the log signed that too.
        time: Option<i64>,
    },
}

/// Why a bundle does not attest a record.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CheckError {
    /// The bundle contradicts the record or itself.
    #[error(transparent)]
    Broken(#[from] Broken),
    /// Nothing is contradicted, and nothing is shown.
    #[error(transparent)]
    Unchecked(#[from] Unchecked),
}

/// Grounds for refuting a record.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Broken {
    #[error("the bundle signs another record: this one's digest is not in its statement")]
    Subject,
    #[error("the signature does not hold")]
    Signature,
    #[error("the bundle's certificate or log entry does not hold: {0}")]
    Proof(String),
}

/// Grounds for saying nothing either way.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Unchecked {
    #[error("the bundle is larger than the limit of {MAX_BUNDLE_BYTES} bytes")]
    TooLarge,
    #[error("the bundle cannot be read: {0}")]
    Unreadable(String),
    #[error("the bundle does not hold its signer's key; name the key with --key")]
    KeyMissing,
    #[error("the trusted root does not cover this bundle ({0}); give one with --trusted-root")]
    OutsideRoot(String),
    #[error("this build cannot check {0} signatures; use the `counterfoil` command")]
    Algorithm(&'static str),
    #[error("a log entry is required, and the bundle has none")]
    LogMissing,
    #[error("the bundle does not attest a Counterfoil run: {0}")]
    NotARun(String),
}

/// Checks the contents of a bundle file against a record's digest.
pub fn check(file: &[u8], digest: &Digest, trust: &Trust) -> Result<Attestation, CheckError> {
    let bundle = parse(file)?;
    let signature = signature(&bundle, digest, trust)?;
    // Step 4.
    let SignatureContent::DsseEnvelope(envelope) = &bundle.content else {
        return Err(Unchecked::NotARun("it holds no statement".into()).into());
    };
    let statement = statement(envelope)?;
    if statement.predicate_type != PREDICATE_TYPE {
        let reason = format!("its predicate type is not {PREDICATE_TYPE}");
        return Err(Unchecked::NotARun(reason).into());
    }
    let predicate = serde_json::from_value(statement.predicate)
        .map_err(|error| Unchecked::NotARun(error.to_string()))?;
    Ok(Attestation {
        signature,
        predicate,
    })
}

/// Steps 1 to 3 alone: who signed this digest, whatever they said about it.
pub fn check_signature(
    file: &[u8],
    digest: &Digest,
    trust: &Trust,
) -> Result<Signature, CheckError> {
    signature(&parse(file)?, digest, trust)
}

fn parse(file: &[u8]) -> Result<Bundle, Unchecked> {
    if file.len() > MAX_BUNDLE_BYTES {
        return Err(Unchecked::TooLarge);
    }
    Bundle::from_json(&crate::decode_text(file)).map_err(unreadable)
}

fn statement(envelope: &DsseEnvelope) -> Result<Statement, Unchecked> {
    if envelope.payload_type != PAYLOAD_TYPE {
        return Err(unreadable("its payload is not an in-toto statement"));
    }
    serde_json::from_slice(envelope.payload.as_bytes()).map_err(unreadable)
}

fn signature(bundle: &Bundle, digest: &Digest, trust: &Trust) -> Result<Signature, CheckError> {
    crate::crypto::provider();
    let digest = Sha256Hash::new(*digest);
    let signature = match (&bundle.verification_material.content, &bundle.content) {
        (VerificationMaterialContent::PublicKey(id), SignatureContent::DsseEnvelope(envelope)) => {
            let key = signing_key(envelope, &id.hint, digest, trust)?;
            Signature {
                log: log_of_key(bundle, digest, &key, trust)?,
                trusted: trust.keys.contains(&key),
                caller: None,
                signer: Signer::Key {
                    fingerprint: key.fingerprint(),
                },
            }
        }
        _ => match bundle.signing_certificate() {
            Some(certificate) => keyless(bundle, certificate, digest, trust)?,
            None => return Err(Unchecked::NotARun("it holds no statement".into()).into()),
        },
    };
    match &signature.log {
        Log::Absent if trust.require_log => Err(Unchecked::LogMissing.into()),
        Log::Unproved(why) if trust.require_log => Err(Unchecked::OutsideRoot(why.clone()).into()),
        _ => Ok(signature),
    }
}

/// Step 1.
fn statement_about(envelope: &DsseEnvelope, digest: Sha256Hash) -> Result<Statement, CheckError> {
    let statement = statement(envelope)?;
    let mut subjects = statement.subject.iter();
    if subjects.any(|subject| subject.digest.sha256 == Some(digest)) {
        Ok(statement)
    } else {
        Err(Broken::Subject.into())
    }
}

/// Steps 1 and 2 for a key. `sigstore-verify` cannot do these, because it refuses a
/// bundle that is in no log.
fn signing_key(
    envelope: &DsseEnvelope,
    hint: &str,
    digest: Sha256Hash,
    trust: &Trust,
) -> Result<PublicKey, CheckError> {
    let message = envelope.pae();
    let holds = |key: &PublicKey| key.signed(&message, envelope.signature.sig.as_bytes());
    // Nobody signs the hint, so it can accuse a key but never select one.
    let named = trust.keys.iter().find(|key| holds(key));
    if named.is_none() && trust.keys.iter().any(|key| key.hint() == hint) {
        return Err(Broken::Signature.into());
    }
    let statement = statement_about(envelope, digest)?;
    if let Some(key) = named {
        return Ok(key.clone());
    }
    let key = declared_key(&statement).ok_or(Unchecked::KeyMissing)?;
    if holds(&key) {
        Ok(key)
    } else {
        Err(Broken::Signature.into())
    }
}

/// Step 3 for a key. The signature stands without the log, so an unknown log only leaves
/// the entry unproved.
fn log_of_key(
    bundle: &Bundle,
    digest: Sha256Hash,
    key: &PublicKey,
    trust: &Trust,
) -> Result<Log, CheckError> {
    if bundle.verification_material.tlog_entries.is_empty() {
        return Ok(Log::Absent);
    }
    let policy = PublicKeyVerificationPolicy::new(DerPublicKey::new(key.to_der()));
    let verifier = trust.root.verifier();
    match verifier.verify(digest, bundle, &policy).map_err(classify) {
        Ok(result) => Ok(proved_log(bundle, &result)),
        Err(CheckError::Unchecked(Unchecked::OutsideRoot(why))) => Ok(Log::Unproved(why)),
        Err(error) => Err(error),
    }
}

fn keyless(
    bundle: &Bundle,
    certificate: &DerCertificate,
    digest: Sha256Hash,
    trust: &Trust,
) -> Result<Signature, CheckError> {
    let info = crypto::parse_certificate_info(certificate).map_err(unreadable)?;
    let scheme = info.key_algorithm.default_signing_scheme();
    if !crate::crypto::supports(info.key_algorithm) {
        return Err(Unchecked::Algorithm(scheme.name()).into());
    }
    // Steps 1 and 2 come first, so that they refute even under an unknown authority.
    if let SignatureContent::DsseEnvelope(envelope) = &bundle.content {
        let signature = &envelope.signature.sig;
        crypto::verify_signature(&info.public_key, &envelope.pae(), signature, scheme)
            .map_err(|_| Broken::Signature)?;
        statement_about(envelope, digest)?;
    }
    // Any identity passes here, so that an unexpected one can be shown to the reader.
    let policy = VerificationPolicy::any_identity();
    let verifier = trust.root.verifier();
    let result = verifier.verify(digest, bundle, &policy).map_err(classify)?;
    let (Some(subject), Some(issuer)) = (result.identity(), result.issuer()) else {
        return Err(unreadable("its certificate names no identity and issuer").into());
    };
    let identity = Identity {
        subject: subject.as_str().to_owned(),
        issuer: issuer.to_owned(),
    };
    Ok(Signature {
        trusted: trust.identity.as_ref() == Some(&identity),
        signer: Signer::Identity(identity),
        caller: Caller::of(&info),
        log: proved_log(bundle, &result),
    })
}

fn proved_log(bundle: &Bundle, result: &VerificationResult) -> Log {
    let entries = &bundle.verification_material.tlog_entries;
    match entries.iter().find(|entry| entry.inclusion_proof.is_some()) {
        Some(entry) if result.tlog_verified() => Log::Proved {
            index: entry.log_index.get(),
            time: result.integrated_time().map(|time| time.as_second()),
        },
        _ => Log::Absent,
    }
}

/// Only a proof that fails under a log or key we hold is an accusation. An authority we
/// do not know, or a clock that is behind, is our gap and not the signer's fault.
fn classify(error: Error) -> CheckError {
    use TransparencyLogError as Tlog;
    use sigstore_verify::bundle::Error as Shape;
    match error {
        Error::SignatureInvalid { .. } => Broken::Signature.into(),
        Error::ArtifactMismatch { .. } => Broken::Subject.into(),
        Error::TransparencyLog(Tlog::UnknownLog { .. } | Tlog::LogKeyNotValidAt { .. })
        | Error::Timestamp(_)
        | Error::Certificate(
            CertificateError::ChainInvalid(_)
            | CertificateError::NoValidAuthority { .. }
            | CertificateError::Sct(_),
        ) => Unchecked::OutsideRoot(error.to_string()).into(),
        Error::TransparencyLog(
            Tlog::InclusionProof(_)
            | Tlog::CheckpointRootMismatch { .. }
            | Tlog::Checkpoint(_)
            | Tlog::InclusionPromise(_)
            | Tlog::EntryMismatch(_)
            | Tlog::IntegratedTimeOutsideCertificate { .. },
        )
        | Error::Bundle(Shape::CheckpointRootMismatch | Shape::LogIndexOutOfRange { .. })
        | Error::Certificate(
            CertificateError::Expired { .. } | CertificateError::NotYetValid { .. },
        ) => Broken::Proof(error.to_string()).into(),
        _ => unreadable(error).into(),
    }
}

fn unreadable(reason: impl fmt::Display) -> Unchecked {
    Unchecked::Unreadable(reason.to_string())
}
