//! The catalogue of Counterfoil checks, and the judges that decide them.
//!
//! Everything here is a pure function of a record: no network, clock, key or
//! randomness. A run and a later verification call the same [`judge`], so the
//! verdicts stored in a record are only a cache.

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

mod audit;
mod binding;
pub mod buyer;
mod case;
mod catalogue;
mod causes;
pub mod channel;
pub mod charge;
mod evidence;
pub mod facilitator;
mod goods;
pub mod id;
mod judge;
mod label;
mod limits;
pub mod mpp;
pub mod paywall;
mod race;
pub mod rail;
mod refusal;
pub mod retry;
mod suites;
#[cfg(test)]
mod testing;
mod unbound;
mod unsent;
mod verdict;
mod watchlist;
pub mod x402;

pub use audit::{Audit, bound_settlements};
pub use binding::{binding, nonce};
pub use catalogue::{
    CATALOGUE_REVISION, Check, Cost, Level, Need, catalogue, find, not_covered, plan,
    plan_with_needs, tool, unknown_to_this_build,
};
pub use causes::{HELD_BACK, blames_its_rpc, honours_old_quotes};
pub use evidence::Evidence;
pub use goods::{EXPECTED_BODY, Sought, WITHHELD, delivers};
pub use id::{CheckId, WHOLE_RUN};
pub use judge::{Judged, Judgement, awaits_probe, fix, judge, worst_case_prices};
pub use label::intended_defect;
pub use limits::Oversized;
pub use rail::stellar::{address_entries, envelope_of, settlement};
pub use rail::{Fate, fate, open_payments};
pub use refusal::BETWEEN_CRASHES;
pub use unsent::Unsent;
pub use watchlist::{Concern, Watchlist};

/// The probe label of an unpaid request that fetches terms for a payment.
pub const CHALLENGE: &str = "challenge";
