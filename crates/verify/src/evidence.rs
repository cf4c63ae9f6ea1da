//! Steps 3 and 4: whether a record agrees with itself, and with the judges.

use counterfoil_checks::{
    CATALOGUE_REVISION, Evidence, Judged, Judgement, tool, unknown_to_this_build,
};
use counterfoil_record::{CheckResult, Digest, Document, Record, Summary};

use crate::{Basis, Claim, Conclusion, Step, Verification};

/// Checks the evidence and the stated verdicts, and returns the verdicts that hold.
pub(crate) fn check(
    document: &Document,
    evidence: &Evidence<'_>,
    out: &mut Verification,
) -> Judgement {
    let record = &document.record;
    let newer = why_newer(document).map(|why| out.doubt(Step::File, why));
    let newer = newer.is_some();
    if record.tool.catalogue == 0 {
        out.refute(Step::Evidence, "it claims catalogue 0, and the first is 1");
    }
    // What this version cannot follow, it must not call a lie.
    let accusing = |sure| {
        if sure {
            Conclusion::Refuted
        } else {
            Conclusion::Inconclusive
        }
    };

    let audit = evidence.audit();
    for contradiction in &audit.contradictions {
        out.object(Step::Evidence, accusing(!newer), contradiction);
    }
    for gap in &audit.unchecked {
        out.doubt(Step::Evidence, gap);
    }

    if audit.unbound {
        let why = "its payments are unbound: the seller fixes the memo, so nothing on the chain ties them to this run";
        match out.signer.is_trusted() {
            true => out.note(why),
            false => out.doubt(
                Step::Support,
                format!(
                    "{why}, and no signer that you named with --key or --identity vouches for it"
                ),
            ),
        }
    }
    let judgement = evidence.judge();
    if !sums_up(record, &judgement.summary) {
        out.object(
            Step::Verdicts,
            accusing(!newer),
            "its summary is not the sum of its verdicts",
        );
    }
    let differences = differences(record, &judgement);
    let fresh = judgement.checks.iter().map(|it| &it.result);
    let is_current = record.tool.catalogue == CATALOGUE_REVISION;
    if differences.is_empty() && is_current && !record.checks.iter().eq(fresh) {
        out.note("it words or orders its verdicts differently; those shown are judged afresh");
    }
    for Difference { text, revised } in differences {
        if revised {
            let catalogue = record.tool.catalogue;
            out.note(format!(
                "{text} (the check has been revised since catalogue {catalogue})"
            ));
        } else {
            let sure = !newer && audit.unchecked.is_empty();
            out.object(Step::Verdicts, accusing(sure), text);
        }
    }
    if let [first, rest @ ..] = &judgement.loose_ends(evidence)[..] {
        out.loose_ends = true;
        let more = match rest.len() {
            0 => String::new(),
            count => format!(", and {count} more"),
        };
        out.note(format!("it cannot show conformance: {first}{more}"));
    }
    out.claims = judgement.checks.iter().flat_map(claims).collect();
    judgement
}

fn why_newer(document: &Document) -> Option<String> {
    let record = &document.record;
    let has_unknown_fields =
        record.tool.version != tool().version && Digest::of(record.to_bytes()) != document.digest;
    let detail = "it was made by a newer version, with fields unknown to this one; \
                  upgrade Counterfoil";
    unknown_to_this_build(record).or(has_unknown_fields.then(|| detail.to_owned()))
}

/// Whether the stated summary counts the stated verdicts, and is narrowed exactly if the run was.
fn sums_up(record: &Record, today: &Summary) -> bool {
    let (stated, sum) = (&record.summary, Summary::of(&record.checks, &record.run));
    let counts = |it: &Summary| {
        let numbers = [it.passed, it.failed, it.warned, it.errored, it.skipped];
        (it.outcome, numbers)
    };
    let is_narrowed = |it: &Summary| !it.narrowed.is_empty();
    // Judges give reasons of their own, and an older catalogue's may have given others.
    let narrowing_holds = if record.tool.catalogue < CATALOGUE_REVISION {
        is_narrowed(stated) || !is_narrowed(&sum)
    } else {
        is_narrowed(stated) == (is_narrowed(&sum) || is_narrowed(today))
    };
    counts(stated) == counts(&sum) && narrowing_holds
}

/// A stated verdict that is not today's.
struct Difference {
    text: String,
    /// Whether a rule newer than the record's catalogue explains it.
    revised: bool,
}

/// How the stated verdicts differ from the fresh ones in status or fact. Wording may change from
/// one build to the next, and is never shown from the record.
fn differences(record: &Record, judgement: &Judgement) -> Vec<Difference> {
    let facts = |it: &CheckResult| (it.error_kind, it.reference.clone());
    let mut differences = Vec::new();
    for judged in &judgement.checks {
        let fresh = &judged.result;
        let (id, status, detail) = (&fresh.id, fresh.status, &fresh.detail);
        let stated: Vec<_> = record.checks.iter().filter(|it| it.id == *id).collect();
        let how = match stated[..] {
            [] => "is left out".to_owned(),
            [only] if only.status != status => format!("is stated as {}", only.status),
            [only] if facts(only) == facts(fresh) => continue,
            [_] => "is stated on other grounds".to_owned(),
            _ => "is stated more than once".to_owned(),
        };
        differences.push(Difference {
            text: format!("{id} {how}, but the evidence gives {status}: {detail}"),
            revised: matches!(stated[..], [only] if judged.could_have_been(only.status)),
        });
    }
    for stated in &record.checks {
        if !judgement.checks.iter().any(|it| it.result.id == stated.id) {
            differences.push(Difference {
                text: format!("{:.40} is not in the plan of this run", stated.id),
                revised: false,
            });
        }
    }
    differences
}

fn claims(judged: &Judged) -> Vec<Claim> {
    let claim = |basis, detail| Claim {
        check: judged.result.id.clone(),
        basis,
        status: judged.result.status,
        detail,
        confirmed: false,
    };
    let (detail, facts) = (judged.result.detail.clone(), judged.chain_facts.join("; "));
    match (judged.witnessed, facts.is_empty()) {
        (_, true) => vec![claim(Basis::Witnessed, detail)],
        (true, false) => vec![claim(Basis::Witnessed, detail), claim(Basis::Chain, facts)],
        (false, false) => vec![claim(Basis::Chain, format!("{detail} ({facts})"))],
    }
}
