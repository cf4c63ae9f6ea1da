//! Steps 3 and 4: whether a record agrees with itself, and with the judges.

use counterfoil_checks::{CATALOGUE_REVISION, Evidence, Judged, Judgement, find, tool};
use counterfoil_record::{CheckResult, Digest, Document, Record, Summary};

use crate::{Basis, Claim, Conclusion, Step, Verification};

/// Checks the evidence and the stated verdicts, and returns the verdicts that hold.
pub(crate) fn check(
    document: &Document,
    evidence: &Evidence<'_>,
    out: &mut Verification,
) -> Judgement {
    let record = &document.record;
    let newer = is_newer(document);
    if newer {
        let detail = "it was made by a newer version, with rules or fields unknown to this one; \
                      upgrade counterfoil";
        out.doubt(Step::File, detail);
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

    if record.summary != Summary::of(&record.checks, &record.run) {
        out.object(
            Step::Verdicts,
            accusing(!newer),
            "its summary is not the sum of its verdicts",
        );
    }
    let judgement = evidence.judge();
    let differences = differences(record, &judgement);
    if let Some(revisions) = revised(record) {
        // A revised rule can change the verdicts of the checks that build on it, too.
        out.note(format!(
            "judged by today's rules, which are newer than its own: {revisions}"
        ));
        differences
            .into_iter()
            .take(judgement.checks.len())
            .for_each(|it| out.note(it));
    } else if differences.is_empty() {
        if !record
            .checks
            .iter()
            .eq(judgement.checks.iter().map(|it| &it.result))
        {
            out.note("it words or orders its verdicts differently; those shown are judged afresh");
        }
    } else {
        for difference in differences {
            out.object(
                Step::Verdicts,
                accusing(!newer && audit.unchecked.is_empty()),
                difference,
            );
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

fn is_newer(document: &Document) -> bool {
    let record = &document.record;
    let has_unknown_fields = || Digest::of(record.to_bytes()) != document.digest;
    record.tool.catalogue > CATALOGUE_REVISION
        || record
            .checks
            .iter()
            .any(|it| find(&it.id).is_some_and(|ours| it.revision > ours.revision))
        || (record.tool.version != tool().version && has_unknown_fields())
}

/// The rules that have changed since the record was made, if any have.
fn revised(record: &Record) -> Option<String> {
    let catalogue = record.tool.catalogue;
    let catalogue = (catalogue < CATALOGUE_REVISION)
        .then(|| format!("catalogue revision {CATALOGUE_REVISION}, was {catalogue}"));
    let rules = counterfoil_checks::catalogue().iter().filter_map(|ours| {
        let was = record.check(ours.id)?.revision;
        (was < ours.revision).then(|| format!("{} revision {}, was {was}", ours.id, ours.revision))
    });
    let revisions: Vec<_> = catalogue.into_iter().chain(rules).collect();
    (!revisions.is_empty()).then(|| revisions.join("; "))
}

/// How the stated verdicts differ from the fresh ones in substance. Wording may change from one
/// build to the next, and is never shown from the record.
fn differences(record: &Record, judgement: &Judgement) -> Vec<String> {
    let substance = |it: &CheckResult| (it.error_kind, it.skip_kind, it.reference.clone());
    let mut differences = Vec::new();
    for Judged { result: fresh, .. } in &judgement.checks {
        let (id, status, detail) = (&fresh.id, fresh.status, &fresh.detail);
        let stated: Vec<_> = record.checks.iter().filter(|it| it.id == *id).collect();
        let how = match stated[..] {
            [] => "is left out".to_owned(),
            [only] if only.status != status => format!("is stated as {}", only.status),
            [only] if substance(only) == substance(fresh) => continue,
            [_] => "is stated on other grounds".to_owned(),
            _ => "is stated more than once".to_owned(),
        };
        differences.push(format!(
            "{id} {how}, but the evidence gives {status}: {detail}"
        ));
    }
    for stated in &record.checks {
        if !judgement.checks.iter().any(|it| it.result.id == stated.id) {
            differences.push(format!("{:.40} is not in the plan of this run", stated.id));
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
