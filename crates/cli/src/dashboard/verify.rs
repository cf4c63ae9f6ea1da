//! Verifying a record, or a folder of them.

use std::path::{Path, PathBuf};

use counterfoil_report::{Explanation, chain, conformance};
use counterfoil_verify::{Conclusion, Verification, Verifier, find_records};
use futures::StreamExt;

use super::rpc_name;
use super::screen::{Move, Page, Questions, Waiting};
use super::widgets::{BAD, DOUBTFUL, FAINT, Field, Form, GOOD, PLAIN, Sheet, span, style_of};

use crate::environment::inherited;
use crate::listing::Listing;
use crate::runs::FOLDER;
use crate::verifying::VerifyArgs;

#[derive(clap::Args)]
struct Flags {
    record: PathBuf,
    #[command(flatten)]
    verify: VerifyArgs,
}

/// The record that was written last.
pub(super) fn newest() -> Option<PathBuf> {
    let records = find_records(&[FOLDER]).ok()?.into_iter();
    let written = |path: &PathBuf| path.metadata().and_then(|it| it.modified()).ok();
    records.filter(|path| path.is_file()).max_by_key(written)
}

pub(super) fn questions(record: Option<&Path>, rpc_url: Option<&str>) -> Questions {
    prefilled(record, rpc_url, "")
}

/// A buyer run's chain is gone, and its seal is signed by the sandbox that this process started.
pub(super) fn of_own_seal(path: &Path, record: &counterfoil_record::Record) -> Questions {
    let validator = counterfoil_checks::buyer::Setup::of(record).and_then(|it| it.validator);
    let trust = validator
        .map(|key| format!(" --trust-validator {key}"))
        .unwrap_or_default();
    prefilled(Some(path), None, &format!("--offline{trust}"))
}

fn prefilled(record: Option<&Path>, rpc_url: Option<&str>, flags: &str) -> Questions {
    let record = record.map(Path::to_string_lossy).unwrap_or_default();
    #[rustfmt::skip]
    let fields = vec![
        Field::path("Record", "A record, or a folder of them.").holding(&record).required(),
        Field::value("Signer's key", "key", "NAME.pub. With it, the record must be signed by that key."),
        Field::switch("Offline", "offline", "Use no network: read the chain from the seal beside the record."),
        Field::value("RPC", "rpc-url", "The URL of a Stellar RPC that you trust.")
            .holding(rpc_url.unwrap_or_default())
            .or(rpc_name(inherited("COUNTERFOIL_RPC_URL").as_deref())),
        Field::value("Validator", "trust-validator", "The G… key whose signature on a seal counts.")
            .or(inherited("COUNTERFOIL_TRUST_VALIDATOR").unwrap_or("the public testnet's".into())),
        Field::words("More flags", "Any other flags of `counterfoil verify`, such as --identity and --issuer.")
            .holding(flags),
    ];
    Questions::new("Verify a record", Form::new(fields), |form| {
        let Flags { record, verify } = form.parse(&[])?;
        let (records, verifier) = (
            Listing::of(&[record])?.records,
            Verifier::new(verify.policy()?),
        );
        Ok(Move::open(Waiting::new("Verifying…", async move {
            let (mut sheet, alone) = (Sheet::default(), records.len() == 1);
            let mut verifications = verifier.verify_all(records);
            while let Some(verification) = verifications.next().await {
                headline(&mut sheet, &verification);
                sheet.gap();
                if alone {
                    claims(&mut sheet, &verification);
                }
            }
            Ok(Page::new("Verification", sheet))
        })))
    })
}

fn headline(sheet: &mut Sheet, verification: &Verification) {
    sheet.field("Record", verification.path().to_string_lossy());
    let style = match verification.result() {
        Conclusion::Verified => GOOD,
        Conclusion::Inconclusive => DOUBTFUL,
        Conclusion::Refuted => BAD,
    };
    sheet.styled_field("Authentic", verification.result().to_string(), style);
    for problem in verification.problems() {
        sheet.field("", format!("{}: {}", problem.step, problem.detail));
    }
    let Some(record) = verification.record() else {
        return;
    };
    let style = if verification.conformant() {
        GOOD
    } else {
        PLAIN
    };
    sheet.styled_field("Conformant", conformance(verification), style);
    if let newer @ [_, ..] = verification.not_covered() {
        sheet.field("Not covered", newer.join(", "));
    }
    sheet.field("Signer", verification.signer().to_string());
    sheet.field("Chain", chain(verification.chain(), record));
    let run = &record.run;
    let place = if run.sandbox {
        "a sandbox"
    } else {
        &run.network
    };
    sheet.field(
        "Run",
        format!("{} on {place}, against {}", run.suite_name(), run.target),
    );
    for note in verification.notes() {
        sheet.field("Note", note);
    }
}

fn claims(sheet: &mut Sheet, verification: &Verification) {
    let Explanation {
        caveats, checks, ..
    } = Explanation::of(verification);
    if !caveats.is_empty() {
        sheet.text(caveats.join(" "), FAINT);
        sheet.gap();
    }
    for check in checks {
        let (verdict, style) = match check.unconfirmed {
            true => (format!("unconfirmed {} ", check.status), DOUBTFUL),
            false => (format!("{:<6}", check.status), style_of(check.status)),
        };
        for (basis, claim) in &check.grounds {
            let label = span(format!("{verdict}{:<9}", check.id), style);
            sheet.hang(label, format!("{basis}: {claim}"), PLAIN);
        }
    }
}
