//! What many records add up to, without naming whom they are about.

mod disclosure;
mod history;
mod model;
mod page;
mod tally;

pub use disclosure::{Disclosure, DisclosureError, MAX_DISCLOSURE_BYTES};
pub use model::Findings;
pub use tally::Tally;

use crate::Page;

impl Findings {
    /// The findings as a page.
    pub fn page(&self) -> Page {
        page::write(self)
    }

    /// How many records count.
    pub fn counted(&self) -> u32 {
        self.counted
    }

    /// How many records do not count, for each reason in words.
    pub fn left_out(&self) -> impl Iterator<Item = (u32, &'static str)> {
        let left_out = self.left_out.iter();
        left_out.map(|it| (it.records, page::reason(it.reason)))
    }

    /// The JSON Schema of the findings.
    pub fn json_schema() -> schemars::Schema {
        schemars::schema_for!(Self)
    }
}
