//! Step 2: who says so.

use std::fmt;

use counterfoil_attest::{self as attest, Caller, CheckError, Log, Predicate, Signature};
use counterfoil_record::{Digest, Record};

use crate::steps::Inputs;
use crate::{Policy, Step, Verification, bundle_path};

/// The part of a certificate's subject that names the witness workflow, in any repository.
const WITNESS: &str = "/.github/workflows/witness.yml@";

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

    /// The repository and commit whose job signed, if a certificate names them.
    pub fn caller(&self) -> Option<&Caller> {
        match self {
            Self::Signed(signature) => signature.caller.as_ref(),
            _ => None,
        }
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

/// Checks the bundle against the digest, and its statement against the record, if this version
/// understands the record.
pub(crate) fn check(
    digest: Digest,
    record: Option<&Record>,
    inputs: &impl Inputs,
    policy: &Policy,
    out: &mut Verification,
) {
    let (path, trust) = (bundle_path(out.path()), &policy.signers);
    let bundle = match inputs.bundle() {
        Some(Ok(bundle)) => bundle,
        None => {
            out.signer = Signer::Unsigned;
            if trust.names_a_signer() || trust.require_log {
                let detail = format!("it is unsigned: there is no {}", path.display());
                out.doubt(Step::Signature, detail);
            }
            return out.missing.push(path);
        }
        Some(Err(error)) => {
            return out.doubt(
                Step::Signature,
                format!("cannot read {}: {error}", path.display()),
            );
        }
    };
    let checked = match record {
        Some(record) => attest::check(&bundle, &digest.0, trust)
            .map(|it| (it.signature, it.predicate != Predicate::of(record))),
        None => attest::check_signature(&bundle, &digest.0, trust).map(|it| (it, false)),
    };
    let (signature, misstates) = match checked {
        Ok(checked) => checked,
        Err(CheckError::Unchecked(why)) => return out.doubt(Step::Signature, why),
        Err(CheckError::Broken(why)) => {
            out.signer = Signer::Broken;
            return out.refute(Step::Signature, why);
        }
    };
    if misstates {
        out.refute(
            Step::Signature,
            "the signed statement gives another outcome than the record",
        );
    }
    if trust.names_a_signer() && !signature.trusted {
        out.doubt(
            Step::Signature,
            "it is not signed by a key or identity that you named",
        );
    }
    if is_witness_on_callers_machine(&signature) {
        out.doubt(Step::Signature, "the witness workflow did not run on one of GitHub's machines, so its caller could have \
             written the record; ask for a run on a GitHub-hosted runner");
    }
    if let Log::Unproved(why) = &signature.log {
        out.note(format!("its log entry is not proved: {why}"));
    }
    out.signer = Signer::Signed(signature);
}

/// A caller cannot change the steps of a reusable workflow, but can supply the machine for them.
fn is_witness_on_callers_machine(signature: &Signature) -> bool {
    let is_witness =
        matches!(&signature.signer, attest::Signer::Identity(it) if it.subject.contains(WITNESS));
    let runner = signature
        .caller
        .as_ref()
        .and_then(|it| it.runner.as_deref());
    is_witness && runner != Some("github-hosted")
}
