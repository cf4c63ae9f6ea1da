//! Findings as a page.

use chrono::TimeDelta;

use super::model::{
    Chain, ChainFindings, CheckCount, Coverage, Exclusion, Findings, Named, RetrySafety, Standing,
    Standings,
};
use crate::Page;
use crate::html::{BAR, BAR_COLUMN, TRACK, Tone};
use crate::markdown::{Document, Inline, code, text};
use crate::words::{count, coverage, minute, subject};

const TITLE: &str = "Conformance findings";

/// The length of a bar that stands for everyone judged.
const FULL_BAR: u32 = 20;

pub(super) fn write(findings: &Findings) -> Page {
    let mut page = Document::default();
    page.heading(1, TITLE);
    let left_out: u32 = findings.left_out.iter().map(|it| it.records).sum();
    let headline = format!(
        "{} counted, {left_out} left out",
        count(findings.counted, "record"),
    );
    page.quote([
        text(headline).strong(),
        "Only verified records from signers that the publisher trusts count. A service is \
         counted once, and is named only with its operator's permission."
            .into(),
    ]);
    for chain in &findings.chains {
        write_chain(&mut page, chain);
    }
    if !findings.left_out.is_empty() {
        page.heading(2, "Left out");
        let rows = findings.left_out.iter();
        page.table(
            ["Reason", "Records"],
            rows.map(|it| [reason(it.reason).into(), text(it.records)]),
        );
    }
    page.heading(2, "How to read this");
    let specifications = counterfoil_checks::tool().specs.into_iter();
    let specifications = specifications.map(|(name, revision)| text(format!("{name} {revision}")));
    let rules = Inline::from("Judged against ") + Inline::join(specifications, "; ") + ".";
    page.list(
        [
            "A service is a host, or a path on loopback. Each check counts at its latest verdict, \
             so a later run that skips a check does not clear its failure.",
            "Conformant means a whole default suite with no failure since. Partly tested means \
             that nothing is failing, but there is no such run.",
            "A pass is not an audit, and whoever happened to be tested is not a sample of all \
             services.",
        ]
        .map(Inline::from)
        .into_iter()
        .chain([rules]),
    );
    Page::new(TITLE, Tone::Neutral, page)
}

fn write_chain(page: &mut Document, findings: &ChainFindings) {
    let (title, note) = match findings.chain {
        Chain::Testnet => ("Testnet", "Runs that name the public Stellar testnet."),
        Chain::Pubnet => ("Pubnet", "Read-only runs: nothing was paid."),
        Chain::Other => (
            "Other chains",
            "Runs on another network, or confirmed only by an RPC or validator that the \
             publisher supplied.",
        ),
        Chain::None => (
            "No chain",
            "Clients tested against a facilitator that only counts payments.",
        ),
        Chain::Sandbox => (
            "Sandbox",
            "Runs on a local ledger. They show how code behaves, not how a deployed service does.",
        ),
    };
    page.heading(2, title);
    page.paragraph(note);
    if findings.services.tested > 0 {
        page.heading(3, "Services tested");
        let suites = findings.suites.iter();
        let rows = suites.map(|it| standings(text(subject(it.suite)), &it.standings));
        let total = standings(Inline::from("All services").strong(), &findings.services);
        page.table(
            ["Kind", "Tested", "Conformant", "Failing", "Partly tested"],
            rows.chain([total]),
        );
        write_coverage(page, &findings.services, "service");
        page.heading(3, "Classes of defect");
        if findings.defects.is_empty() {
            page.paragraph("No check is failing or warning.");
        } else {
            page.paragraph("Each check that some service does not pass, of those judged on it.");
            chart(page, &findings.defects);
        }
    }
    if let Some(retry) = &findings.retry_safety {
        write_safety(page, "Retry-safety index", "modes", retry);
    }
    if let Some(buyers) = &findings.buyer_safety {
        write_safety(page, "Buyer-safety index", "checks", buyers);
    }
    for named in &findings.named {
        write_named(page, named);
    }
}

fn standings(label: Inline, of: &Standings) -> [Inline; 5] {
    let [tested, conformant, failing, partly] =
        [of.tested, of.conformant, of.failing, of.partly_tested].map(text);
    [label, tested, conformant, failing, partly]
}

fn conformant_to(it: &Coverage) -> String {
    format!(
        "conformant to {}",
        coverage(it.catalogue, it.not_covered.len())
    )
}

fn write_coverage(page: &mut Document, standings: &Standings, noun: &str) {
    for it in &standings.conformant_to {
        let (who, words) = (count(it.count, noun), conformant_to(&it.coverage));
        page.paragraph(text(format!("{who}: {words}.")));
    }
}

fn chart(page: &mut Document, counts: &[CheckCount]) {
    let rows = counts.iter().map(|it| {
        let filled = (it.failing * FULL_BAR).div_ceil(it.judged);
        let bar = text(BAR.repeat(filled as usize) + &TRACK.repeat((FULL_BAR - filled) as usize));
        let failing = text(format!("{} of {}", it.failing, it.judged));
        [text(it.check), text(it.name), text(it.warned), failing, bar]
    });
    page.table(["Check", "Name", "Warned", "Failing", BAR_COLUMN], rows);
}

fn write_safety(page: &mut Document, heading: &'static str, rows: &str, retry: &RetrySafety) {
    page.heading(3, heading);
    let Standings {
        tested,
        conformant,
        failing,
        partly_tested,
        ..
    } = retry.clients;
    page.paragraph(
        text(format!("{} of 100.", retry.index)).strong()
            + " "
            + text(format!(
                "The share of judged {rows} that a client came through safely."
            ))
            + " "
            + text(format!(
                "{} tested: {conformant} safe, {failing} failing, {partly_tested} partly tested.",
                count(tested, "client"),
            )),
    );
    write_coverage(page, &retry.clients, "client");
    chart(page, &retry.modes);
}

fn write_named(page: &mut Document, named: &Named) {
    let standing = match (&named.conformant_to, named.standing) {
        (Some(coverage), _) => conformant_to(coverage),
        (None, Standing::Failing) => "failing".to_owned(),
        (None, _) => "partly tested".to_owned(),
    };
    page.heading(3, text(&named.name) + ": " + text(standing));
    page.paragraph(code(&named.target) + ". Permission to name it: " + text(&named.permission));
    let runs = named.history.iter().map(|run| {
        let outcome = text(run.outcome) + if run.narrowed { ", narrowed" } else { "" };
        let digest = code(format!("{:.16}", run.digest));
        let (suite, catalogue) = (
            text(if run.buyer {
                "buyer"
            } else {
                run.suite.as_str()
            }),
            text(run.catalogue),
        );
        [minute(run.started_at), suite, catalogue, outcome, digest]
    });
    page.table(
        ["Run", "Suite", "Catalogue", "Outcome", "Record digest"],
        runs,
    );
    if !named.defects.is_empty() {
        let defects = named.defects.iter().map(|it| {
            let fixed = it.seconds_to_fix.map_or("not fixed yet".into(), duration);
            [text(it.check), text(it.name), minute(it.found_at), fixed]
        });
        page.table(["Check", "Name", "Found", "Time to fix"], defects);
    }
}

fn duration(seconds: i64) -> Inline {
    let span = TimeDelta::seconds(seconds);
    let (amount, unit) = match (span.num_days(), span.num_hours(), span.num_minutes()) {
        (days @ 2.., ..) => (days, "day"),
        (_, hours @ 2.., _) => (hours, "hour"),
        (.., minutes @ 1..) => (minutes, "minute"),
        _ => return "under a minute".into(),
    };
    text(count(amount as u32, unit))
}

pub(super) fn reason(exclusion: Exclusion) -> &'static str {
    match exclusion {
        Exclusion::Unreadable => "Not readable as a record",
        Exclusion::Refuted => "Refuted",
        Exclusion::Unsigned => "Unsigned",
        Exclusion::UnknownSigner => "Not shown to be from a trusted signer",
        Exclusion::Inconclusive => "Could not be verified",
        Exclusion::NoVerdict => "No check reached a verdict",
        Exclusion::Duplicate => "A copy of a record that is counted",
    }
}
