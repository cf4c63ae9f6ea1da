//! A verification as JSON.

use std::path::Path;

use counterfoil_record::{Status, Suite, Summary};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Caller, Conclusion, Problem, Verification, Via};

/// A verification as `counterfoil verify --json` prints it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// Whether the record is authentic.
    pub result: Conclusion,
    /// Whether it is verified, covers a whole default suite of its catalogue and has no FAIL or
    /// ERROR.
    pub conformant: bool,
    /// The catalogue of checks that it was tested to. Null if it is no record.
    pub catalogue: Option<u32>,
    /// The ids of checks that were added after that catalogue. They are neither passed nor failed.
    pub not_covered: Vec<String>,
    /// Who signed it, in words.
    pub signer: String,
    /// Whether the reader named that signer.
    pub signer_trusted: bool,
    /// The repository and commit whose job signed, if a certificate names them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Caller>,
    /// `public testnet`, `the RPC or validator you supplied` or `unconfirmed`.
    pub chain: String,
    /// How the ledgers were read, if they were.
    pub via: Option<Via>,
    /// The file.
    pub record: String,
    /// The SHA-256 of its canonical form. This and the next four are null if it is no record.
    pub digest: Option<String>,
    /// The suite that was run.
    pub suite: Option<Suite>,
    /// It is a buyer run, which `suite` calls `retry`. Absent otherwise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub buyer: bool,
    /// What was tested.
    pub target: Option<String>,
    /// Whether the record says that it was made on a sandbox.
    pub sandbox: Option<bool>,
    /// The verdicts, judged again and counted, and whether the run was narrowed.
    pub summary: Option<Summary>,
    /// What each verdict rests on.
    pub claims: Vec<AnyClaim>,
    /// Why it is not verified.
    pub problems: Vec<Problem>,
    /// Remarks that change no result.
    pub notes: Vec<String>,
    /// Files that were looked for beside the record and not found.
    pub missing: Vec<String>,
}

/// One of the things that a check's verdict rests on.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Claim")]
#[non_exhaustive]
pub struct AnyClaim {
    /// The check's id.
    pub check: String,
    /// `chain`, which a lying signer cannot change; `seller`, a signature of the seller's own; or
    /// `witnessed`, which only the signer vouches for.
    #[schemars(extend("enum" = ["chain", "seller", "witnessed"]))]
    pub basis: String,
    /// The check's verdict, judged again.
    pub status: Status,
    /// What is claimed.
    pub detail: String,
    /// Whether the reader's chain or the seller's signature confirms it. Never so for a witnessed claim.
    pub confirmed: bool,
}

impl Verification {
    /// The claims of every basis, in the order of the checks.
    pub fn all_claims(&self) -> Vec<AnyClaim> {
        let claim = |check: &String, basis: String, status, detail: &String, confirmed| AnyClaim {
            check: check.clone(),
            basis,
            status,
            detail: detail.clone(),
            confirmed,
        };
        let mut all: Vec<_> = self
            .claims
            .iter()
            .map(|it| {
                claim(
                    &it.check,
                    it.basis.to_string(),
                    it.status,
                    &it.detail,
                    it.confirmed,
                )
            })
            .collect();
        for it in &self.seller_claims {
            let place = all
                .iter()
                .rposition(|other| other.check == it.check)
                .map_or(all.len(), |it| it + 1);
            all.insert(
                place,
                claim(&it.check, "seller".to_owned(), it.status, &it.detail, true),
            );
        }
        all
    }

    /// Everything that was found, ready to be serialised.
    pub fn report(&self) -> Report {
        let record = self.record();
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Report {
            result: self.result(),
            conformant: self.conformant(),
            catalogue: self.catalogue(),
            not_covered: self.not_covered.clone(),
            signer: self.signer.to_string(),
            signer_trusted: self.signer.is_trusted(),
            caller: self.signer.caller().cloned(),
            chain: self.chain.to_string(),
            via: self.chain.via(),
            record: text(self.path()),
            digest: self.digest().map(|digest| digest.to_string()),
            suite: record.map(|it| it.run.suite),
            buyer: record.is_some_and(|it| it.run.is_buyer()),
            target: record.map(|it| it.run.target.clone()),
            sandbox: record.map(|it| it.run.sandbox),
            summary: record.map(|it| it.summary.clone()),
            claims: self.all_claims(),
            problems: self.problems().to_vec(),
            notes: self.notes().to_vec(),
            missing: self.missing.iter().map(|it| text(it)).collect(),
        }
    }
}
