//! A verification in plain words, for someone who has never seen Counterfoil. The terminal and the browser page lay it out. Every text is one line with its control characters spelled out.

use counterfoil_record::{CheckResult, Outcome, Record, Status, Subject, Suite, plain};
use counterfoil_verify::{Basis, Chain, Claim, Conclusion, Verification, Via};
use serde::Serialize;

use crate::checks::{claims, is_unconfirmed, signed_by_seller};
use crate::headline::{Headline, showable};
use crate::wording::Wording;
use crate::words::{clip, conformant_to, range, tested};
use crate::{money, transcript};

/// What was tested, and what the reader may believe of it.
#[derive(Debug, Serialize)]
pub struct Explanation {
    /// `good`, `bad`, `caution` or `neutral`.
    pub tone: &'static str,
    /// "Verified record: not conformant (sandbox)".
    pub headline: String,
    /// Whether it is authentic, and whose word the rest is.
    pub meaning: &'static str,
    /// Labelled facts, the most telling first.
    pub facts: Vec<(&'static str, String)>,
    /// Why it is not verified.
    pub problems: Vec<String>,
    /// None for a refuted record.
    pub checks: Vec<ExplainedCheck>,
    /// What even a verified record does not show.
    pub caveats: Vec<&'static str>,
}

/// One verdict and its grounds.
#[derive(Debug, Serialize)]
pub struct ExplainedCheck {
    /// The check's id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The verdict, judged again.
    pub status: Status,
    /// Whether nothing that the reader trusts backs that verdict.
    pub unconfirmed: bool,
    /// Each claim, labelled with what it rests on.
    pub grounds: Vec<(&'static str, String)>,
    /// The clause and the fix.
    pub rule: Vec<(&'static str, String)>,
    /// The transfers behind it.
    pub transfers: Vec<String>,
    /// The requests and answers behind it, as [`transcript`] gives them.
    pub exchanges: Vec<Vec<String>>,
}

impl Explanation {
    /// The headline alone.
    pub fn headline(verification: &Verification) -> String {
        Headline::of(verification).sentence(verification)
    }

    /// Explains what `verify` found, with the requests and answers behind each check.
    pub fn with_exchanges(verification: &Verification) -> Self {
        let mut explanation = Self::of(verification);
        if let Some(record) = showable(verification) {
            for (explained, check) in explanation.checks.iter_mut().zip(&record.checks) {
                explained.exchanges = transcript(record, check);
            }
        }
        explanation
    }

    /// The same without those, which take longer to write out than the record takes to verify.
    pub fn of(verification: &Verification) -> Self {
        let headline = Headline::of(verification);
        let checks = showable(verification).into_iter().flat_map(|record| {
            let wording = Wording::of(record);
            record
                .checks
                .iter()
                .map(move |it| explain(verification, record, &wording, it))
        });
        let facts = facts(verification).into_iter();
        let problems = verification.problems().iter();
        Self {
            tone: headline.tone.class(),
            headline: headline.sentence(verification),
            meaning: meaning(verification),
            facts: facts.map(|(label, fact)| (label, line(&fact))).collect(),
            problems: problems
                .map(|it| line(&format!("{}: {}", it.step, it.detail)))
                .collect(),
            checks: checks.collect(),
            caveats: caveats(verification).unwrap_or_default(),
        }
    }
}

fn meaning(verification: &Verification) -> &'static str {
    match verification.result() {
        _ if verification.record().is_none() => "This version cannot read the file as a record.",
        Conclusion::Verified if verification.signer().is_trusted() => {
            "The record is authentic: nothing contradicts it, and a signer whom you named vouches for it."
        }
        Conclusion::Verified => {
            "The chain confirms what the record says was paid. What the target answered is the word of \
             someone you have not named."
        }
        Conclusion::Inconclusive => {
            "The record could not be confirmed, so its verdicts are only the tester's word."
        }
        Conclusion::Refuted => {
            "The record is false, so its verdicts are not shown. That says nothing about the target \
             that it names."
        }
    }
}

fn facts(verification: &Verification) -> Vec<(&'static str, String)> {
    let authentic = ("Authentic", verification.result().to_string());
    let notes = verification.notes().iter().map(|it| ("Note", it.clone()));
    let Some(record) = verification.record() else {
        return [authentic].into_iter().chain(notes).collect();
    };
    let (run, signer) = (&record.run, verification.signer());
    let place = if run.sandbox {
        "a local sandbox"
    } else {
        &run.network
    };
    let mut facts = vec![
        ("Tested", format!("an {}, {}", tested(record), run.target)),
        (
            "When",
            format!(
                "{} by the tester's clock, on {place}",
                run.started_at.format("%Y-%m-%d %H:%M UTC")
            ),
        ),
        ("Signer", signer.to_string()),
    ];
    facts.extend(signer.caller().map(|it| ("Called by", it.to_string())));
    facts.extend([authentic, ("Conformant", conformance(verification))]);
    if let newer @ [_, ..] = verification.not_covered() {
        facts.push(("Not covered", newer.join(", ")));
    }
    facts.extend(terms(record));
    facts.push(("Chain", chain(verification.chain(), record)));
    facts.extend(counterfoil_checks::rail::no_seal(run).map(|it| ("Seal", it)));
    facts.extend(notes);
    facts
}

/// The HTTP method of the paid request, and its price.
pub(crate) fn terms(record: &Record) -> Vec<(&'static str, String)> {
    let run = &record.run;
    let sells = run.suite.subject() == Subject::Service && run.suite != Suite::Facilitator;
    let method = sells.then(|| {
        (
            "Method",
            run.options.request.clone().unwrap_or_default().method,
        )
    });
    let price = money::price(record).map(|it| ("Price", it.words(record)));
    method.into_iter().chain(price).collect()
}

fn explain(
    verification: &Verification,
    record: &Record,
    wording: &Wording<'_>,
    check: &CheckResult,
) -> ExplainedCheck {
    let ground = |claim: &Claim| match claim.basis {
        Basis::Chain if claim.confirmed => ("on the chain", wording.facts(&claim.detail)),
        Basis::Chain => ("unconfirmed", wording.facts(&claim.detail)),
        _ => ("signer's word", wording.detail(&claim.detail)),
    };
    let mut grounds: Vec<_> = claims(verification, check).map(ground).collect();
    let graded = !grounds.is_empty();
    if !graded {
        grounds.push(("not tested", wording.detail(&check.detail)));
    }

    let signed = signed_by_seller(verification, check);
    grounds.extend(signed.map(|it| ("seller signed", wording.detail(it))));

    let mut rule = Vec::new();
    if let Some(entry) = counterfoil_checks::find(&check.id) {
        rule.push((
            "Clause",
            format!("{} ({})", entry.clause, entry.level.as_str()),
        ));
        if matches!(check.status, Status::Fail | Status::Warn) {
            rule.push(("Fix", counterfoil_checks::fix(record, entry).to_owned()));
        }
    }
    let cited = record
        .settlements
        .iter()
        .filter(|it| check.evidence.contains(&it.tx_hash));
    let transfers = cited.flat_map(|settlement| {
        let place = format!("in transaction {}", clip(&settlement.tx_hash, 90));
        settlement
            .transfers
            .iter()
            .map(move |it| line(&format!("{} {place}", money::moved(it, record))))
    });
    ExplainedCheck {
        id: line(&check.id),
        name: line(&check.name),
        status: check.status,
        unconfirmed: is_unconfirmed(verification, check)
            || (graded && verification.verified().is_none()),
        grounds: grounds
            .into_iter()
            .map(|(basis, claim)| (basis, line(&claim)))
            .collect(),
        rule,
        transfers: transfers.collect(),
        exchanges: Vec::new(),
    }
}

/// What even a verified record does not show.
fn caveats(verification: &Verification) -> Option<Vec<&'static str>> {
    let mut caveats = match verification.verified()?.signer().is_trusted() {
        true => vec!["What the target answered rests on the word of the signer whom you named."],
        false => vec![
            "What the target answered rests on a signer you have not named, who could have invented it.",
            "The chain shows what was paid, not what the target answered.",
        ],
    };
    caveats.push("A pass covers the listed checks. It is not an audit.");
    Some(caveats)
}

/// Whether the target conformed, with the counts: "no (20 passed, 1 failed)".
pub fn conformance(verification: &Verification) -> String {
    let Some(verified) = verification.verified() else {
        return "not shown, since the record is not verified".to_owned();
    };
    let summary = &verified.record().summary;
    let answer = match (conformant_to(verification), summary.outcome) {
        (Some(words), _) => format!("yes, {words}"),
        (None, Outcome::NonConformant) => "no".to_owned(),
        (None, Outcome::Conformant | Outcome::NoVerdict) => "not shown".to_owned(),
    };
    let counts = [
        (summary.passed, "passed"),
        (summary.failed, "failed"),
        (summary.warned, "warned"),
        (summary.errored, "errored"),
        (summary.skipped, "skipped"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let mut parts: Vec<_> = counts
        .map(|(count, word)| format!("{count} {word}"))
        .collect();
    parts.extend(
        verified
            .record()
            .run
            .incomplete
            .then(|| "incomplete".to_owned()),
    );
    if !summary.narrowed.is_empty() {
        parts.push(format!("narrowed: {}", summary.narrowed.join(", ")));
    }
    format!("{answer} ({})", parts.join(", "))
}

/// Whose word the ledgers are, and how they were read.
pub fn chain(chain: Chain, record: &Record) -> String {
    let source = match chain.via() {
        Some(Via::Rpc) => "read live",
        Some(Via::Seal) => "read from the seal",
        None => return chain.to_string(),
    };
    format!("{chain}; {} {source}", range(record))
}

fn line(text: &str) -> String {
    plain(&clip(text, 2000))
}
