//! The steps in order. Every way to verify a record comes here.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use counterfoil_checks::{Evidence, not_covered, unknown_to_this_build};
use counterfoil_record::{Digest, Document, ReadError, Record, Summary, canonical};
use serde_json::Value;

use crate::chain::{self, Extent, Reading, SearchedExtent};
use crate::{Basis, Policy, Step, Verification, evidence, names, signature};

/// Where one record's bytes come from. `None` is something that the reader does not have.
pub(crate) trait Inputs {
    fn record(&self) -> io::Result<Cow<'_, [u8]>>;

    fn bundle(&self) -> Option<io::Result<Cow<'_, [u8]>>>;

    fn seal(&self) -> Option<io::Result<impl Read>>;

    /// What the reader's own ledgers say of the record.
    fn chain_view(&self, extent: Extent<'_>) -> Option<Reading>;

    /// What the reader's RPC says of a record that has no seal.
    fn search(&self, _: SearchedExtent<'_>) -> Option<Reading> {
        None
    }

    /// The name of a record, verified with this one, whose run made this transaction.
    fn explaining(&self, tx_hash: &str, record: &Record) -> Option<&Path>;
}

pub(crate) fn verify(name: &Path, inputs: &impl Inputs, policy: &Policy) -> Verification {
    let mut out = Verification::new(name.to_owned());
    // Step 1.
    let Some((document, json)) = read(inputs, policy, &mut out) else {
        return out;
    };
    let evidence = match Evidence::within_limits(&document.record) {
        Ok(evidence) => evidence.read_from(&json),
        Err(why) => {
            out.doubt(Step::File, why);
            return out;
        }
    };
    if !document.is_canonical {
        out.note(
            "the file was reformatted or saved differently since it was written; that changes \
             nothing here, but cosign hashes the bytes as they stand and would differ",
        );
    }
    let record = &document.record;
    // Step 2.
    signature::check(document.digest, Some(record), inputs, policy, &mut out);
    // Steps 3 and 4.
    let judgement = evidence::check(&document, &evidence, &mut out);
    let (watchlist, search) = (evidence.watchlist(), evidence.search());
    drop(evidence);
    drop(json);
    // Step 5. A payment that no verdict rests on must still not be hidden.
    let claims_chain = out.claims.iter().any(|claim| claim.basis == Basis::Chain);
    if claims_chain || !record.payments.is_empty() || !record.settlements.is_empty() {
        match &search {
            Some(search) => chain::check_searched(record, search, inputs, policy, &mut out),
            None => chain::check(record, &watchlist, inputs, policy, &mut out),
        }
    }
    // Step 6.
    if out.problems().is_empty() && !claims_chain && !out.signer.is_trusted() {
        let detail = "nothing outside the file supports it: no verdict rests on the chain, and \
                      no signer that you named with --key or --identity vouches for it";
        out.doubt(Step::Support, detail);
    }
    check_catalogue(record, policy, &mut out);
    out.seller_claims = crate::seller::claims(record, &judgement, policy);
    let mut record = document.record;
    judgement.store(&mut record);
    out.document = Some((record, document.digest));
    out
}

/// The record, if this version can judge it. Of a newer one it checks the signature alone: by
/// rules that it does not know, the truth could look like a lie.
fn read(
    inputs: &impl Inputs,
    policy: &Policy,
    out: &mut Verification,
) -> Option<(Document, Value)> {
    let bytes = (inputs.record())
        .map_err(|error| out.doubt(Step::File, format!("cannot read it: {error}")))
        .ok()?;
    match Document::parse_with_json(&bytes) {
        Ok((document, json)) => {
            let Some(why) = unknown_to_this_build(&document.record) else {
                return Some((document, json));
            };
            out.doubt(Step::File, why);
            signature::check(document.digest, None, inputs, policy, out);
            let mut record = document.record;
            // A verdict that was not judged again is never shown.
            record.checks.clear();
            record.summary = Summary::of(&[], &record.run);
            out.document = Some((record, document.digest));
        }
        Err(error @ ReadError::Newer(_)) => {
            out.doubt(Step::File, error);
            let json: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).ok()?;
            signature::check(Digest::of(canonical(&json)), None, inputs, policy, out);
        }
        Err(error) => match names::record_beside(out.path()) {
            Some(record) => out.doubt(
                Step::File,
                format!("{error}; name {record}, and the files beside it are read too"),
            ),
            None => out.doubt(Step::File, error),
        },
    }
    None
}

/// Lists the checks that are newer than the record, and applies the reader's minimum.
fn check_catalogue(record: &Record, policy: &Policy, out: &mut Verification) {
    let newer = not_covered(record).into_iter();
    out.not_covered = newer.map(|check| check.id.to_string()).collect();
    let (catalogue, minimum) = (record.tool.catalogue, policy.min_catalogue);
    if catalogue < minimum {
        let detail = format!(
            "it was tested to catalogue {catalogue}, and --min-catalogue asks for {minimum} or \
             later; ask for a run with a newer Counterfoil"
        );
        out.doubt(Step::Verdicts, detail);
    }
}
