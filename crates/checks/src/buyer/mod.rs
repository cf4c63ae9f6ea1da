//! Buyers: can a paying client be cheated by a paywall that lies?
//!
//! A run is a list of purchases. In each, the client gets a new funded key and a paywall in one
//! [`Mode`]. Its requests are the record's exchanges, and the judges decode the payments in them.

mod audit;
mod catalogue;
mod mode;
mod offer;
mod rules;
mod seen;
mod setup;
mod signed;
#[cfg(test)]
mod tests;

pub(crate) use audit::contradiction;
pub use mode::Mode;
pub use offer::{LIFETIME_SECONDS, offers};
pub use rules::judge_purchase;
pub use seen::{MAX_PAYMENTS, MAX_REQUESTS, Seen};
pub use setup::{Protocol, Purchase, SETUP, Setup, pay_to};
pub use signed::{APPROVAL_EXTENSION, FOREIGN, Signed, UNREADABLE, payment_headers};

crate::id::suite!(catalogue);
