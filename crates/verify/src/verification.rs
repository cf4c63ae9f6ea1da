//! The result of verifying one record.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use counterfoil_record::{Digest, Outcome, Record, Status};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{SellerClaim, Signer};

/// What became of one file. Only verifying can make one.
///
/// Its texts may quote the record, so they must be escaped for wherever they are shown.
#[derive(Clone, Debug)]
pub struct Verification {
    path: PathBuf,
    pub(crate) document: Option<(Record, Digest)>,
    pub(crate) signer: Signer,
    pub(crate) chain: Chain,
    pub(crate) claims: Vec<Claim>,
    pub(crate) seller_claims: Vec<SellerClaim>,
    pub(crate) missing: Vec<PathBuf>,
    pub(crate) not_covered: Vec<String>,
    /// Whether a payment could still change a verdict, or escaped one.
    pub(crate) loose_ends: bool,
    problems: Vec<Problem>,
    notes: Vec<String>,
}

/// A record that nothing contradicts and whose every chain claim is confirmed. It may well be
/// the record of a service that fails.
///
/// ```compile_fail
/// fn forge(any: &counterfoil_verify::Verification) -> counterfoil_verify::Verified<'_> {
///     counterfoil_verify::Verified { verification: any, record: any.record().unwrap() }
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Verified<'a> {
    verification: &'a Verification,
    record: &'a Record,
}

/// Whether a record is authentic. A later variant outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Conclusion {
    /// Nothing contradicts it, and every chain claim is confirmed.
    Verified,
    /// Something could not be checked, or nothing outside the file supports it.
    Inconclusive,
    /// A signature, hash, binding, verdict or chain fact contradicts it.
    Refuted,
}

/// The steps of verification, as the crate's documentation numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the crate's documentation lists them")]
pub enum Step {
    File,
    Signature,
    Evidence,
    Verdicts,
    Chain,
    Support,
}

/// A reason why a record is not verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Problem {
    /// The step that found it.
    pub step: Step,
    /// What it makes of the record: refuted or inconclusive.
    pub result: Conclusion,
    /// The cause.
    pub detail: String,
}

/// The chain that holds a record's ledgers, named from the reader's anchor and never from the
/// record, since a sandbox has testnet's passphrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chain {
    /// The built-in RPC or the pinned validators vouch for them.
    PublicTestnet(Via),
    /// The reader's own RPC or validators do.
    Supplied(Via),
    /// The record's ledgers were not seen.
    Unconfirmed,
}

/// How the ledgers were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    /// From a live RPC.
    Rpc,
    /// From the seal beside the record.
    Seal,
}

/// What a claim rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The chain, which a lying signer cannot change.
    Chain,
    /// An HTTP transcript or a state read, which only the signer vouches for.
    Witnessed,
}

/// One of the things that a check's verdict rests on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Claim {
    /// The check's id.
    pub check: String,
    /// What the claim rests on.
    pub basis: Basis,
    /// The check's verdict, judged again.
    pub status: Status,
    /// What is claimed.
    pub detail: String,
    /// Whether the reader's chain confirms it. Never so for a witnessed claim.
    pub confirmed: bool,
}

impl Verification {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the record is authentic.
    pub fn result(&self) -> Conclusion {
        self.problems
            .iter()
            .map(|problem| problem.result)
            .max()
            .unwrap_or(Conclusion::Verified)
    }

    /// The record, if and only if it is verified.
    pub fn verified(&self) -> Option<Verified<'_>> {
        let record = self.record().filter(|_| self.problems.is_empty())?;
        Some(Verified {
            verification: self,
            record,
        })
    }

    /// Whether it is verified, covers a whole default suite of its catalogue and has no FAIL or
    /// ERROR.
    pub fn conformant(&self) -> bool {
        self.verified().is_some_and(|verified| {
            let summary = &verified.record.summary;
            summary.outcome == Outcome::Conformant
                && summary.narrowed.is_empty()
                && !self.loose_ends
        })
    }

    /// The catalogue of checks that it was tested to. `None` if the file is no record.
    pub fn catalogue(&self) -> Option<u32> {
        self.record().map(|record| record.tool.catalogue)
    }

    /// The ids of checks that were added after its catalogue. They are neither passed nor failed.
    pub fn not_covered(&self) -> &[String] {
        &self.not_covered
    }

    /// The record whatever the result, with `checks` and `summary` judged again. `None` if the
    /// file is no record. Use [`verified`](Self::verified) for one that can be believed.
    pub fn record(&self) -> Option<&Record> {
        self.document.as_ref().map(|(record, _)| record)
    }

    /// The digest of the record as it was given: what its attestation signs.
    pub fn digest(&self) -> Option<Digest> {
        self.document.as_ref().map(|(_, digest)| *digest)
    }

    /// Who signed it.
    pub fn signer(&self) -> &Signer {
        &self.signer
    }

    /// The chain that holds its ledgers.
    pub fn chain(&self) -> Chain {
        self.chain
    }

    /// What each verdict rests on.
    pub fn claims(&self) -> &[Claim] {
        &self.claims
    }

    /// What the seller has signed itself.
    pub fn seller_claims(&self) -> &[SellerClaim] {
        &self.seller_claims
    }

    /// Why it is not verified. Empty if it is.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Remarks that change no result.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Files that were looked for beside the record and not found.
    pub fn missing(&self) -> &[PathBuf] {
        &self.missing
    }

    pub(crate) fn new(path: PathBuf) -> Self {
        Self {
            path,
            document: None,
            signer: Signer::Unknown,
            chain: Chain::Unconfirmed,
            claims: Vec::new(),
            seller_claims: Vec::new(),
            missing: Vec::new(),
            not_covered: Vec::new(),
            loose_ends: false,
            problems: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn refute(&mut self, step: Step, detail: impl ToString) {
        self.object(step, Conclusion::Refuted, detail);
    }

    pub(crate) fn doubt(&mut self, step: Step, detail: impl ToString) {
        self.object(step, Conclusion::Inconclusive, detail);
    }

    /// A file can have any number of faults, and a few of each kind say enough.
    pub(crate) fn object(&mut self, step: Step, result: Conclusion, detail: impl ToString) {
        const SHOWN: usize = 8;
        let alike = self
            .problems
            .iter()
            .filter(|it| (it.step, it.result) == (step, result));
        let detail = match alike.count() {
            ..SHOWN => detail.to_string(),
            SHOWN => "and more of the same kind".to_owned(),
            _ => return,
        };
        self.problems.push(Problem {
            step,
            result,
            detail,
        });
    }

    pub(crate) fn note(&mut self, note: impl ToString) {
        self.notes.push(note.to_string());
    }
}

impl<'a> Verified<'a> {
    /// The record, with `checks` and `summary` judged again.
    pub fn record(&self) -> &'a Record {
        self.record
    }
}

impl Deref for Verified<'_> {
    type Target = Verification;

    fn deref(&self) -> &Verification {
        self.verification
    }
}

impl Chain {
    /// How the ledgers were read, if they were.
    pub fn via(self) -> Option<Via> {
        match self {
            Self::PublicTestnet(via) | Self::Supplied(via) => Some(via),
            Self::Unconfirmed => None,
        }
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PublicTestnet(_) => "public testnet",
            Self::Supplied(_) => "the RPC or validator you supplied",
            Self::Unconfirmed => "unconfirmed",
        })
    }
}

impl fmt::Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Verified => "verified",
            Self::Inconclusive => "inconclusive",
            Self::Refuted => "refuted",
        })
    }
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Chain => "chain",
            Self::Witnessed => "witnessed",
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
