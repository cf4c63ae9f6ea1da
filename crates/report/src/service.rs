//! Many records as one service: an index of endpoints against checks, a badge and a JUnit file.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_record::{CheckResult, Status, Suite};
use counterfoil_verify::Verification;

use crate::headline::{Headline, counts, showable};
use crate::html::Tone;
use crate::junit::{self, TestSuite};
use crate::markdown::{Document, Inline, code, text};
use crate::words::{NOT_AN_AUDIT, clip, count, minute, specifications, subject};
use crate::{Page, badge};

const TITLE: &str = "Service evidence";
/// More endpoints than this make a table too wide to read.
const COLUMNS: usize = 10;
/// A pull-request comment holds 65,536 characters.
const BRIEF_ROWS: usize = 30;
const BRIEF_DETAIL: usize = 240;

/// The records of one service, being gathered.
#[derive(Debug, Default)]
pub struct Service {
    endpoints: Vec<Endpoint>,
    suites: Vec<TestSuite>,
    caveats: Vec<&'static str>,
    specifications: BTreeSet<String>,
    /// What it costs that some of the chains have no seal.
    unsealed: BTreeSet<String>,
}

#[derive(Debug)]
struct Endpoint {
    name: String,
    file: String,
    suite: Option<Suite>,
    tone: Tone,
    verdict: String,
    conformant: bool,
    /// The cells after its name.
    cells: [Inline; 4],
    checks: Vec<CheckResult>,
}

impl Service {
    /// Adds an endpoint whose page is `file`, in the index's own folder.
    pub fn add(&mut self, verification: &Verification, name: &str, file: &str) {
        let (headline, record) = (Headline::of(verification), showable(verification));
        let run = verification.record().map(|it| &it.run);
        let request = run.map(|run| {
            let method = run.options.request.as_ref().map_or("GET", |it| &it.method);
            code(clip(&format!("{method} {}", run.target), 120))
        });
        let cells = [
            request,
            Some(text(headline.phrase())),
            record.map(|it| text(counts(&it.summary))),
            run.map(|it| minute(it.started_at)),
        ];
        for caveat in &headline.caveats {
            if !self.caveats.contains(caveat) {
                self.caveats.push(caveat);
            }
        }
        self.specifications.extend(record.map(specifications));
        self.unsealed
            .extend(run.and_then(counterfoil_checks::rail::no_seal));
        self.suites.push(junit::suite(verification, Some(name)));
        self.endpoints.push(Endpoint {
            name: name.to_owned(),
            file: file.to_owned(),
            suite: run.map(|it| it.suite),
            tone: headline.tone,
            verdict: headline.verdict.clone(),
            conformant: verification.conformant(),
            cells: cells.map(Option::unwrap_or_default),
            checks: record.map(|it| it.checks.clone()).unwrap_or_default(),
        });
    }

    /// The index: every endpoint, what needs attention, and each check against each endpoint.
    pub fn index(&self) -> Page {
        let mut page = self.opening(1);
        let rows = self.endpoints.iter().map(|it| {
            let [request, result, checks, date] = it.cells.clone();
            [it.link(), request, result, checks, date]
        });
        page.table(["Endpoint", "Request", "Result", "Checks", "Date"], rows);
        let attention = self.attention(Endpoint::link);
        if !attention.is_empty() {
            page.heading(2, "Needs attention");
            page.list(attention);
        }
        let suites: BTreeSet<_> = self.endpoints.iter().filter_map(|it| it.suite).collect();
        for suite in suites {
            page.heading(2, text(format!("Checks of each {}", subject(suite))));
            let endpoints: Vec<_> = self
                .endpoints
                .iter()
                .filter(|it| it.suite == Some(suite))
                .collect();
            endpoints
                .chunks(COLUMNS)
                .for_each(|it| matrix(&mut page, it));
        }
        page.paragraph(
            Inline::from(NOT_AN_AUDIT)
                + " This index only sums up: each endpoint's page says how to verify its record.",
        );
        Page::new(TITLE, self.tone(), page)
    }

    /// The result with no links, short enough for a pull-request comment. `remarks` go first.
    pub fn brief(&self, remarks: &[String]) -> Page {
        let mut page = self.opening(2);
        page.list(at_most(
            remarks
                .iter()
                .map(|it| text(clip(it, BRIEF_DETAIL)))
                .collect(),
        ));
        let mut endpoints: Vec<_> = self.endpoints.iter().collect();
        endpoints.sort_by_key(|it| it.conformant);
        let rows = endpoints
            .iter()
            .take(2 * BRIEF_ROWS)
            .map(|it| [text(&it.name), it.cells[1].clone(), it.cells[2].clone()]);
        page.table(["Endpoint", "Result", "Checks"], rows);
        page.list(at_most(self.attention(|it| text(&it.name))));
        page.paragraph(NOT_AN_AUDIT);
        Page::new(TITLE, self.tone(), page)
    }

    /// A badge that is no greener than that of any endpoint.
    pub fn badge(&self) -> String {
        let specifications: Vec<_> = self.specifications.iter().cloned().collect();
        badge::draw(
            "service",
            &self.phrase(),
            self.tone(),
            &specifications.join("; "),
        )
    }

    /// JUnit XML, with a test suite for each endpoint.
    pub fn junit(&self) -> String {
        junit::document(&self.suites)
    }

    fn opening(&self, level: usize) -> Document {
        let mut page = Document::default();
        page.heading(level, TITLE);
        let mut lines = vec![text(self.phrase()).strong()];
        if self.caveats.contains(&"sandbox") {
            lines.push("A sandbox run shows how code behaves, not that anything was paid on a public network.".into());
        }
        lines.extend(self.unsealed.iter().map(text));
        page.quote(lines);
        page
    }

    fn tone(&self) -> Tone {
        let worst_first = [Tone::Bad, Tone::Neutral, Tone::Caution, Tone::Good];
        worst_first
            .into_iter()
            .find(|tone| self.endpoints.iter().any(|it| it.tone == *tone))
            .unwrap_or(Tone::Neutral)
    }

    /// "10 endpoints: 9 conformant to catalogue 2, 1 not conformant (sandbox)".
    fn phrase(&self) -> String {
        let mut verdicts = BTreeMap::<_, u32>::new();
        for endpoint in &self.endpoints {
            *verdicts.entry(&endpoint.verdict).or_default() += 1;
        }
        let all = count(self.endpoints.len() as u32, "endpoint");
        let parts: Vec<_> = verdicts
            .iter()
            .map(|(verdict, count)| format!("{count} {verdict}"))
            .collect();
        let phrase = match verdicts.keys().next() {
            Some(only) if parts.len() == 1 => format!("{all}: {only}"),
            _ => format!("{all}: {}", parts.join(", ")),
        };
        match self.caveats.as_slice() {
            [] => phrase,
            caveats => format!("{phrase} ({})", caveats.join(", ")),
        }
    }

    /// Failures first. One cause can stop twenty checks of an endpoint, and is listed once.
    fn attention(&self, name: fn(&Endpoint) -> Inline) -> Vec<Inline> {
        let mut lines = Vec::new();
        for status in [Status::Fail, Status::Error, Status::Warn] {
            for endpoint in &self.endpoints {
                let mut checks: Vec<_> = endpoint
                    .checks
                    .iter()
                    .filter(|it| it.status == status)
                    .collect();
                checks.dedup_by_key(|it| &it.detail);
                lines.extend(checks.iter().map(|it| {
                    text(status).strong()
                        + " "
                        + text(&it.id)
                        + " on "
                        + name(endpoint)
                        + ": "
                        + text(clip(&it.detail, BRIEF_DETAIL))
                }));
            }
        }
        lines
    }
}

impl Endpoint {
    fn link(&self) -> Inline {
        text(&self.name).link(&self.file)
    }
}

fn matrix(page: &mut Document, endpoints: &[&Endpoint]) {
    let checks: BTreeMap<_, _> = endpoints
        .iter()
        .flat_map(|it| &it.checks)
        .map(|it| (&it.id, &it.name))
        .collect();
    let header = [Inline::from("Check")]
        .into_iter()
        .chain(endpoints.iter().map(|it| text(&it.name)));
    let rows = checks.into_iter().map(|(id, name)| {
        let cell = |endpoint: &&Endpoint| {
            endpoint
                .checks
                .iter()
                .find(|it| it.id == *id)
                .map(|it| text(it.status).strong())
                .unwrap_or_default()
        };
        [text(format!("{id} {name}"))]
            .into_iter()
            .chain(endpoints.iter().map(cell))
            .collect()
    });
    page.grid(header.collect(), rows);
}

fn at_most(mut lines: Vec<Inline>) -> Vec<Inline> {
    let more = lines.len().saturating_sub(BRIEF_ROWS);
    lines.truncate(BRIEF_ROWS);
    lines.extend((more > 0).then(|| text(format!("and {more} more"))));
    lines
}
