//! The checks of the `Payment` scheme itself, which charge and channel sellers share.

mod altered;
mod challenge;
mod choice;
mod echo;
mod form;
mod malformed;
mod paywall;
#[cfg(test)]
pub(crate) mod tests;
mod transport;

pub(crate) use challenge::dated;
pub use challenge::time_left;
pub use choice::{chosen, offered};
pub(crate) use choice::{chosen_in, opening};
pub(crate) use echo::{credential, echo_defect};
pub(crate) use form::{Fault, problem_of, receipt_of, refusal_form, unexpired};
pub(crate) use transport::{has_directive, is_loopback};

use counterfoil_record::Suite;

/// The labels under which these checks' probes file their evidence.
pub mod probe {
    /// The configured request, with no credential.
    pub const UNPAID: &str = "unpaid";
    /// Unpaid requests sent together.
    pub const TOGETHER: &str = "together";
    /// How many of those there are.
    pub const TOGETHER_COUNT: usize = 10;
    /// Two unpaid requests a second apart.
    pub const APART: [&str; 2] = ["earlier", "later"];
    /// Credentials that cannot be read.
    pub const MALFORMED: [&str; 4] = ["not-base64url", "not-json", "empty-object", "4-kb-of-junk"];
    /// A real challenge, answered with a payload that no intent defines.
    pub const UNKNOWN_PAYLOAD: &str = "unknown-payload";
}

crate::id::suite!(altered, challenge, malformed, paywall, transport);

const SUITES: &[Suite] = &[Suite::MppCharge, Suite::MppChannel];
