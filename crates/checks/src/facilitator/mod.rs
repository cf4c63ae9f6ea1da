//! The checks of an x402 facilitator.
//!
//! The tester plays both seller and buyer: it sets the terms, signs the
//! payment, and is paid by itself.

mod answer;
mod flaw;
mod form;
mod label;
mod settle;
mod supported;
#[cfg(test)]
mod tests;
mod verify;

pub use answer::{Endpoint, may_be_outage, refused_to_settle};
pub use flaw::Flaw;
pub(crate) use label::{intended_defect, matches_label};
pub use supported::{Listing, listing};

use counterfoil_record::Suite;

/// The labels under which this suite's probes file their evidence, beside those of [`Flaw`].
pub mod probe {
    /// `GET /supported`.
    pub const SUPPORTED: &str = "supported";
    /// A payment with nothing wrong.
    pub const VALID: &str = "valid";
    /// The asset's issuer, or null if it has none.
    pub const ISSUER: &str = "issuer";
    /// A payment of half the price, sent straight to `/settle`.
    pub const HALF: &str = "half";
    /// A payment to another account, sent straight to `/settle`.
    pub const OTHER_RECIPIENT: &str = "other-recipient";
    /// A payment verified at one price and sent to `/settle` at a higher one.
    pub const REPRICED: &str = "repriced";
    /// The raced payment once more, after the race.
    pub const AGAIN: &str = "again";
    /// A valid payment to `/verify`, after an answer that an outage would explain.
    pub const STILL_UP: &str = "still-up";
    /// A `transaction` that is not XDR.
    pub const JUNK: &str = "junk-transaction";
}

crate::id::suite!(form, settle, supported, verify);

const SUITES: &[Suite] = &[Suite::Facilitator];
