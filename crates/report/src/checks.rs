//! The part of an evidence page that goes through the checks.

use std::collections::HashMap;

use counterfoil_record::{CheckResult, Record, Status};
use counterfoil_verify::{Basis, Claim, Verification};

use crate::markdown::{Document, Inline, text};
use crate::transcript;
use crate::wording::Wording;
use crate::words::quoted;

/// What comes before a verdict that rests on ledgers which were not seen.
const UNCONFIRMED: &str = "Unconfirmed ";

/// Every check on one line.
pub(crate) fn table(page: &mut Document, verification: &Verification, record: &Record) {
    page.heading(2, "Checks");
    let row = |check: &CheckResult| {
        let bases = claims(verification, check).map(basis);
        let seller = signed_by_seller(verification, check)
            .next()
            .map(|_| "seller".into());
        let bases = Inline::join(bases.chain(seller), " and ");
        let doubt = if is_unconfirmed(verification, check) {
            UNCONFIRMED
        } else {
            ""
        };
        let heading = format!("{doubt}{} {} {}", check.status, check.id, check.name);
        let id = text(&check.id).link_to_heading(&heading);
        [verdict(verification, check), id, text(&check.name), bases]
    };
    page.table(
        ["Verdict", "Check", "Name", "Basis"],
        record.checks.iter().map(row),
    );
    page.paragraph(
        "A *chain* claim was read from the ledgers, which a signer cannot change. A *witnessed* \
         claim rests on the recorded HTTP exchange, for which only the signer vouches.",
    );
    if !verification.seller_claims().is_empty() {
        page.paragraph(
            "A *seller* claim bears the seller's own signature, which the signer cannot forge.",
        );
    }
}

/// Every check with its grounds, the worst first. One that needs attention shows all of its
/// exchanges; the rest only point to any that the page has shown already.
pub(crate) fn details(page: &mut Document, verification: &Verification, record: &Record) {
    page.heading(2, "Check by check");
    let (mut shown, wording) = (HashMap::new(), Wording::of(record));
    for check in worst_first(record) {
        let on_chain = claims(verification, check).filter(|claim| claim.basis == Basis::Chain);
        let on_chain = on_chain.map(|claim| match claim.confirmed {
            true => point("On the chain", quoted(&wording.facts(&claim.detail))),
            false => point(
                "Claimed of the chain, unconfirmed",
                quoted(&wording.facts(&claim.detail)),
            ),
        });
        let signed = signed_by_seller(verification, check);
        let signed =
            signed.map(|claim| point("Signed by the seller", quoted(&wording.detail(claim))));
        describe(
            page,
            verification,
            record,
            &wording,
            check,
            on_chain.chain(signed),
        );
        let listings = transcript::abridged(record, check, |exchange| {
            let first = *shown.entry(&exchange.id).or_insert(check.id.as_str());
            (first != check.id && !needs_attention(check)).then_some(first)
        });
        if !listings.is_empty() {
            page.fold(|page| {
                for lines in &listings {
                    page.listing("text", &lines.join("\n"));
                }
            });
        }
    }
}

/// Only the checks that need attention.
pub(crate) fn problems(page: &mut Document, verification: &Verification, record: &Record) {
    let wording = Wording::of(record);
    let checks = worst_first(record).into_iter();
    for check in checks.filter(|check| needs_attention(check)) {
        describe(page, verification, record, &wording, check, []);
    }
}

fn needs_attention(check: &CheckResult) -> bool {
    !matches!(check.status, Status::Pass | Status::Skip)
}

fn describe(
    page: &mut Document,
    verification: &Verification,
    record: &Record,
    wording: &Wording<'_>,
    check: &CheckResult,
    more: impl IntoIterator<Item = Inline>,
) {
    let title = text(format!("{} {}", check.id, check.name));
    page.heading(3, verdict(verification, check) + " " + title);
    let cause = check.error_kind.map(|kind| text(kind) + ": ");
    page.paragraph(cause.unwrap_or_default() + quoted(&wording.detail(&check.detail)));

    let mut points = Vec::new();
    for (label, value) in [("Expected", &check.expected), ("Actual", &check.actual)] {
        points.extend(
            value
                .as_deref()
                .map(|value| point(label, quoted(&wording.detail(value)))),
        );
    }
    points.extend(more);
    if let Some(entry) = counterfoil_checks::find(&check.id) {
        let clause = format!("{} ({})", entry.clause, entry.level.as_str());
        points.push(point("Clause", text(clause)));
        if matches!(check.status, Status::Fail | Status::Warn) {
            points.push(point("Fix", text(counterfoil_checks::fix(record, entry))));
        }
    }
    page.list(points);
}

fn worst_first(record: &Record) -> Vec<&CheckResult> {
    let mut checks: Vec<_> = record.checks.iter().collect();
    checks.sort_by_key(|check| match check.status {
        Status::Fail => 0,
        Status::Error => 1,
        Status::Warn => 2,
        Status::Pass => 3,
        Status::Skip => 4,
    });
    checks
}

/// A check with no verdict claims nothing.
pub(crate) fn claims<'a>(
    verification: &'a Verification,
    check: &'a CheckResult,
) -> impl Iterator<Item = &'a Claim> {
    let judged = !matches!(check.status, Status::Skip | Status::Error);
    let claims = verification.claims().iter();
    claims.filter(move |claim| judged && claim.check == check.id)
}

/// What the seller itself has signed of a check.
pub(crate) fn signed_by_seller<'a>(
    verification: &'a Verification,
    check: &'a CheckResult,
) -> impl Iterator<Item = &'a str> {
    let claims = verification.seller_claims().iter();
    claims
        .filter(|it| it.check == check.id)
        .map(|it| it.detail.as_str())
}

fn basis(claim: &Claim) -> Inline {
    match claim.basis {
        Basis::Chain if !claim.confirmed => "chain (unconfirmed)".into(),
        basis => text(basis),
    }
}

/// Whether a verdict rests on a claim about the chain that the chain has not confirmed.
pub(crate) fn is_unconfirmed(verification: &Verification, check: &CheckResult) -> bool {
    claims(verification, check).any(|it| it.basis == Basis::Chain && !it.confirmed)
}

fn verdict(verification: &Verification, check: &CheckResult) -> Inline {
    match is_unconfirmed(verification, check) {
        true => Inline::from(UNCONFIRMED) + text(check.status),
        false => text(check.status).strong(),
    }
}

fn point(label: &'static str, value: Inline) -> Inline {
    (Inline::from(label) + ":").strong() + " " + value
}
