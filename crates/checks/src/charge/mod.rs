//! The checks of an MPP seller that takes one Stellar transfer for each request.

mod binding;
mod label;
mod offer;
mod purchase;
mod push;
mod receipt;
mod refusals;
mod repeats;
mod sponsor;
mod terms;
#[cfg(test)]
mod tests;

pub(crate) use binding::altered;
pub use binding::{EXPIRY_GRACE, soonest_to_expire};
pub use label::DEFECTS;
pub(crate) use label::matches_label;
pub use offer::{Flow, Offer, Overtaken};
pub use sponsor::sponsor_of;

use counterfoil_record::Suite;

/// The labels under which this suite's probes file their evidence.
pub mod probe {
    /// A payment with nothing wrong.
    pub const VALID: &str = "valid";
    /// A payment of half the price, under a challenge rewritten to ask for that.
    pub const LOWER_AMOUNT: &str = "lower-amount";
    /// A payment under a challenge rewritten to expire later.
    pub const LATER_EXPIRES: &str = "later-expires";
    /// A payment under a challenge with a made-up id.
    pub const INVENTED_ID: &str = "invented-id";
    /// A payment sent with a body that its challenge's digest does not cover.
    pub const OTHER_BODY: &str = "other-body";
    /// A payment under a challenge that has expired.
    pub const STALE: &str = "stale";
    /// An earlier paid request, again.
    pub const REPLAY: &str = "replay";
    /// A new payment under a challenge that has been paid.
    pub const USED_CHALLENGE: &str = "used-challenge";
    /// A settled payment under a new challenge.
    pub const USED_PAYMENT: &str = "used-payment";
    /// One credential on several connections.
    pub const ONE_CREDENTIAL: &str = "one-credential";
    /// One payment under several challenges at once.
    pub const ONE_PAYMENT: &str = "one-payment";
    /// A transfer of half the price.
    pub const HALF: &str = "half";
    /// A transfer of the price plus one base unit.
    pub const EXCESS: &str = "excess";
    /// A transfer to another account.
    pub const OTHER_RECIPIENT: &str = "other-recipient";
    /// A transfer of another token.
    pub const OTHER_TOKEN: &str = "other-token";
    /// The right transfer, followed by a second operation.
    pub const TWO_OPERATIONS: &str = "two-operations";
    /// A payment with one byte of its signature flipped.
    pub const CORRUPTED: &str = "corrupted";
    /// A payment signed for the other network.
    pub const OTHER_NETWORK: &str = "other-network";
    /// A payment that has expired.
    pub const EXPIRED: &str = "expired";
    /// A payment from an account that holds none of the token.
    pub const NO_BALANCE: &str = "no-balance";
    /// A payment that stays valid well after its challenge.
    pub const TOO_LATE: &str = "too-late";
    /// A transaction with no time bounds.
    pub const UNBOUNDED: &str = "unbounded";
    /// A transfer from the sponsor's own account.
    pub const SPONSOR_PAYS: &str = "sponsor-pays";
    /// A payment with a second entry, in the sponsor's name.
    pub const SPONSOR_IN_AUTH: &str = "sponsor-in-auth";
    /// A payment with a second entry, which the transaction's source would authorize.
    pub const SOURCE_CREDENTIALS: &str = "source-credentials";
    /// A payment whose entry also authorizes a call beneath the transfer.
    pub const SUB_INVOCATION: &str = "sub-invocation";
    /// A transfer that nobody has authorized.
    pub const NO_AUTH: &str = "no-auth";
    /// A fully signed transaction, sent to a seller that sponsors.
    pub const OWN_SOURCE: &str = "own-source";
    /// Each type of push credential, sent to a seller that sponsors.
    pub const PUSHED: [&str; 2] = ["hash", "signed-hash"];
    /// The hash of no transaction.
    pub const UNKNOWN_HASH: &str = "unknown-hash";
    /// A real transfer of one base unit.
    pub const ONE_UNIT: &str = "one-unit";
    /// A real payment's hash, signed by someone who did not make it.
    pub const OTHER_SIGNER: &str = "other-signer";
    /// A used hash, in upper case.
    pub const UPPER_CASE: &str = "upper-case";
    /// The hash of a payment that the seller submitted itself.
    pub const PULLED_HASH: &str = "pulled-hash";
}

crate::id::suite!(
    binding, purchase, push, receipt, refusals, repeats, sponsor, terms
);

const SUITES: &[Suite] = &[Suite::MppCharge];
