//! Step 2: who says so.

use std::{fmt, io};

use counterfoil_attest::{self as attest, CheckError, Log, Predicate, Signature, Trust};
use counterfoil_record::Document;

use crate::{Step, Verification, bundle_path, files};

/// Who signed a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signer {
    /// There is no attestation beside it.
    Unsigned,
    /// A signature holds. Unless it is `trusted`, it could be anybody's.
    Signed(Signature),
    /// The attestation contradicts the record or itself.
    Broken,
    /// The record or its attestation could not be checked.
    Unknown,
}

impl Signer {
    /// Whether a signer that the reader named vouches for the record.
    pub fn is_trusted(&self) -> bool {
        matches!(self, Self::Signed(signature) if signature.trusted)
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signature = match self {
            Self::Unsigned => return f.write_str("unsigned"),
            Self::Broken => return f.write_str("the signature does not hold"),
            Self::Unknown => return f.write_str("not checked"),
            Self::Signed(signature) => signature,
        };
        let known = if signature.trusted {
            "a trusted"
        } else {
            "an unknown"
        };
        let kind = match signature.signer {
            attest::Signer::Key { .. } => "key",
            attest::Signer::Identity(_) => "identity",
        };
        write!(f, "signed by {known} {kind}, {}", signature.signer)?;
        match signature.log {
            Log::Proved { index, .. } => write!(f, ", in the log at index {index}"),
            Log::Absent | Log::Unproved(_) => Ok(()),
        }
    }
}

pub(crate) fn check(document: &Document, trust: &Trust, out: &mut Verification) {
    let path = bundle_path(out.path());
    let bundle = match files::read(&path, attest::MAX_BUNDLE_BYTES) {
        Ok(bundle) => bundle,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            out.signer = Signer::Unsigned;
            if trust.names_a_signer() || trust.require_log {
                let detail = format!("it is unsigned: there is no {}", path.display());
                out.doubt(Step::Signature, detail);
            }
            return out.missing.push(path);
        }
        Err(error) => {
            return out.doubt(
                Step::Signature,
                format!("cannot read {}: {error}", path.display()),
            );
        }
    };
    let attestation = match attest::check(&bundle, &document.digest.0, trust) {
        Ok(attestation) => attestation,
        Err(CheckError::Unchecked(why)) => return out.doubt(Step::Signature, why),
        Err(CheckError::Broken(why)) => {
            out.signer = Signer::Broken;
            return out.refute(Step::Signature, why);
        }
    };
    if attestation.predicate != Predicate::of(&document.record) {
        out.refute(
            Step::Signature,
            "the signed statement gives another outcome than the record",
        );
    }
    if trust.names_a_signer() && !attestation.signature.trusted {
        out.doubt(
            Step::Signature,
            "it is not signed by a key or identity that you named",
        );
    }
    if let Log::Unproved(why) = &attestation.signature.log {
        out.note(format!("its log entry is not proved: {why}"));
    }
    out.signer = Signer::Signed(attestation.signature);
}
