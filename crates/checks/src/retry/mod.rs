//! Retry safety: does a client pay twice when the answer to a payment is lost?

mod audit;
mod catalogue;
mod finding;
mod identity;
mod tally;
#[cfg(test)]
mod tests;

pub(crate) use audit::contradiction;
pub use catalogue::check_of;
pub use finding::{
    Finding, ModeVerdict, control_holds, invalid_harness, judge_alone, needs_solo_run,
};
pub use identity::Identity;
pub use tally::Tally;

crate::id::suite!(catalogue);
