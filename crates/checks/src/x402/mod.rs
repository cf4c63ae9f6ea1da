//! The checks of an x402 seller.
//!
//! From outside, a seller and its facilitator are one system, so the rules
//! that bind the facilitator are judged here too.

mod challenge;
mod clients;
mod delivery;
mod gate;
mod label;
mod offer;
mod purchase;
mod refusals;
mod repeats;
mod signed;
mod terms;
#[cfg(test)]
mod tests;

pub use clients::SchemaFaults;
pub use label::DEFECTS;
pub(crate) use label::matches_label;
pub use offer::{NoOffer, Offer, challenge_in, failed_at_settlement, relays_outage};
pub use signed::{seller_claims, signed_offers, signed_receipt};
pub use terms::Simulation;

pub use offer::options_of;
pub(crate) use offer::{has_settled, is_internal_error};

use counterfoil_record::Suite;

/// The labels under which this suite's probes file their evidence.
pub mod probe {
    /// The configured request, with no payment.
    pub const UNPAID: &str = "unpaid";
    /// A payment with nothing wrong.
    pub const VALID: &str = "valid";
    /// A payment with one byte of its signature flipped.
    pub const CORRUPTED: &str = "corrupted";
    /// An earlier paid request, again.
    pub const REPLAY: &str = "replay";
    /// A payment of half the price.
    pub const HALF: &str = "half";
    /// A payment whose authorization has expired.
    pub const EXPIRED: &str = "expired";
    /// The advertised transfer, simulated.
    pub const SIMULATION: &str = "simulation";
    /// Payment headers that cannot be read as a payment.
    pub const MALFORMED: [&str; 4] = ["not-base64", "not-json", "empty-object", "junk-transaction"];
    /// Where the `bazaar` extension breaks its own schema.
    pub const SCHEMA: &str = "schema";
    /// What a signed offer or receipt says, where the record cannot hold it.
    pub const WITHHELD: &str = "withheld";
    /// A new payment under an identifier that was already used.
    pub const SAME_ID: &str = "same-id";
    /// A transfer to another account.
    pub const OTHER_RECIPIENT: &str = "other-recipient";
    /// A transfer of another token.
    pub const OTHER_ASSET: &str = "other-asset";
    /// A transfer of the price plus one base unit.
    pub const EXCESS: &str = "excess";
    /// Two payments at once from an account that can afford one.
    pub const OVERDRAWN: [&str; 2] = ["first", "second"];
}

crate::id::suite!(
    challenge, clients, delivery, gate, purchase, refusals, repeats, signed, terms
);

const SUITES: &[Suite] = &[Suite::X402];
