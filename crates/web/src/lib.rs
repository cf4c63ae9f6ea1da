//! What `verify.html` and the npm library call: a reader's files and choices in, JSON out. `scripts/core` builds it as WebAssembly.
//!
//! Internal to Counterfoil: docs/architecture.md says which Rust API is stable.

#![doc(hidden)]

mod advice;
mod choices;
mod files;
#[cfg(test)]
mod tests;

use counterfoil_record::plain;
use counterfoil_report::Explanation;
use counterfoil_verify::{Input, Policy, Report, Source, Verification};
use serde::Serialize;
#[cfg(target_family = "wasm")]
use wasm_bindgen::prelude::wasm_bindgen;

use crate::choices::Choices;
use crate::files::{Files, Listed};

/// The files that one reader has given. Errors are sentences for that reader.
#[cfg_attr(target_family = "wasm", wasm_bindgen)]
#[derive(Default)]
pub struct Reader {
    files: Files,
}

/// Everything that the page shows.
#[derive(Serialize)]
struct View {
    files: Vec<Listed>,
    records: Vec<RecordView>,
}

#[derive(Serialize)]
struct RecordView {
    name: String,
    report: Report,
    explanation: Explanation,
    /// What the reader can do to learn more.
    advice: Vec<String>,
    /// What the reader's choices have changed.
    effects: Vec<String>,
}

#[cfg_attr(target_family = "wasm", wasm_bindgen)]
impl Reader {
    /// A reader with no files.
    pub fn empty() -> Self {
        Self::default()
    }

    /// Takes a file for what its name says: a record, bundle, seal, zip file or public key.
    pub fn add(&mut self, name: &str, bytes: Vec<u8>) {
        self.files.add(name, bytes);
    }

    /// A JSON array of what `counterfoil verify --json` prints for each record.
    pub fn reports(&self, choices: &str) -> Result<String, String> {
        self.files.require_usable()?;
        let verifications = self.verify(&Choices::parse(choices)?.policy(self.files.keys())?);
        let reports: Vec<_> = verifications.iter().map(Verification::report).collect();
        serde_json::to_string(&reports).map_err(|error| error.to_string())
    }

    /// The same with explanations, and what became of each file.
    pub fn view(&self, choices: &str) -> Result<String, String> {
        let policy = Choices::parse(choices)?.policy(self.files.keys())?;
        let names_anyone = policy.signers.names_a_signer()
            || policy.validators.is_some()
            || !policy.seller_keys.is_empty();
        let unaided = names_anyone.then(|| {
            let mut nobody = Policy::new(Source::Offline);
            (nobody.max_ledgers, nobody.min_catalogue) = (policy.max_ledgers, policy.min_catalogue);
            nobody.signers.root = policy.signers.root.clone();
            nobody.signers.require_log = policy.signers.require_log;
            self.verify(&nobody)
        });
        let record = |(index, verification): (usize, &Verification)| RecordView {
            name: plain(&verification.path().to_string_lossy()),
            report: verification.report(),
            explanation: Explanation::with_exchanges(verification),
            advice: advice::next_steps(verification, &policy),
            effects: unaided
                .iter()
                .flat_map(|all| advice::effects(verification, &all[index], &policy))
                .collect(),
        };
        let view = View {
            files: self.files.list(),
            records: self
                .verify(&policy)
                .iter()
                .enumerate()
                .map(record)
                .collect(),
        };
        serde_json::to_string(&view).map_err(|error| error.to_string())
    }
}

impl Reader {
    fn verify(&self, policy: &Policy) -> Vec<Verification> {
        Input::verify_all(&self.files.inputs(), policy)
    }
}
