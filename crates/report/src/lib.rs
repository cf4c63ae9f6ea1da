//! Renderings of what `verify` found: a page, JUnit or a badge for one record, and an index
//! or findings for many.
//!
//! Each whole rendering takes a [`Verification`](counterfoil_verify::Verification), which only
//! the verifier can make, so nothing can be shown as verified that was not. Nothing here reads
//! a clock or a file: the same records always give the same bytes.

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

mod badge;
mod checks;
mod evidence;
mod explanation;
mod findings;
mod headline;
mod html;
mod index;
mod junit;
mod markdown;
mod money;
mod page;
mod service;
mod transcript;
mod wording;
mod words;

pub use badge::badge;
pub use evidence::{brief_page, evidence_page, published_page};
pub use explanation::{ExplainedCheck, Explanation, chain, conformance};
pub use findings::{Disclosure, DisclosureError, Findings, MAX_DISCLOSURE_BYTES, Tally};
pub use html::STYLE;
pub use index::Index;
pub use junit::junit;
pub use page::Page;
pub use service::Service;
pub use transcript::transcript;
pub use words::{conformant_to, specifications};
