//! A table of contents for a folder of evidence pages. Unlike findings, it names targets.

use counterfoil_verify::Verification;

use crate::Page;
use crate::headline::{Headline, counts, showable};
use crate::html::Tone;
use crate::markdown::{Document, Inline, code, text};
use crate::words::{NOT_AN_AUDIT, clip, minute, tested};

const TITLE: &str = "Evidence";

/// An index being gathered.
#[derive(Debug, Default)]
pub struct Index {
    rows: Vec<[Inline; 5]>,
    has_sandbox_runs: bool,
}

impl Index {
    /// Lists a record whose page is `file`, in the index's own folder.
    pub fn add(&mut self, verification: &Verification, file: &str) {
        let name = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let run = verification.record().map(|record| &record.run);
        self.has_sandbox_runs |= run.is_some_and(|run| run.sandbox);
        let tested = verification
            .record()
            .map(|it| text(tested(it)) + " " + code(clip(&it.run.target, 120)));
        let counts = showable(verification).map(|record| text(counts(&record.summary)));
        self.rows.push([
            text(name).link(file),
            tested.unwrap_or_default(),
            run.map(|run| minute(run.started_at)).unwrap_or_default(),
            text(Headline::of(verification).phrase()),
            counts.unwrap_or_default(),
        ]);
    }

    /// The finished index.
    pub fn page(self) -> Page {
        let mut page = Document::default();
        page.heading(1, TITLE);
        if self.has_sandbox_runs {
            page.quote([
                Inline::from("Sandbox runs are reproducible examples").strong(),
                "Their ledgers are signed by whoever ran the sandbox, so they show how code \
                 behaves, not that anything was paid on a public network."
                    .into(),
            ]);
        }
        page.table(["Page", "Tested", "Date", "Result", "Checks"], self.rows);
        page.paragraph(NOT_AN_AUDIT);
        Page::new(TITLE, Tone::Neutral, page)
    }
}
