//! The checks of an MPP channel seller.
//!
//! A voucher never touches the chain, so most verdicts here rest on the transcript. Every paying
//! check starts with a valid voucher of its own: a seller can stop taking vouchers at any moment,
//! and would then pass every later check by refusing.

mod closing;
mod guard;
mod label;
mod offer;
mod onchain;
mod state;
#[cfg(test)]
mod tests;
mod totals;
mod voucher;

pub use label::DEFECTS;
pub(crate) use label::matches_label;
pub use onchain::unredeemed;
pub use state::{Found, State};
pub(crate) use totals::altered;
pub use voucher::Forgery;
pub(crate) use voucher::contradictions;

use counterfoil_record::Suite;

use crate::Need;
use crate::id;

/// How many ledgers a close may trail the seller's answer by.
pub const PATIENCE_LEDGERS: u32 = 10;

/// The labels under which this suite's probes file their evidence.
pub mod probe {
    /// The contract's state.
    pub const STATE: &str = "state";
    /// The public half of the tester's commitment key.
    pub const KEY: &str = "key";
    /// The address of the tester's funder key, if there is one.
    pub const FUNDER: &str = "funder";
    /// The valid voucher that a check starts with.
    pub const CONTROL: &str = "voucher";
    /// A second valid voucher.
    pub const NEXT: &str = "next-voucher";
    /// A voucher for exactly the total.
    pub const SAME_TOTAL: &str = "same-total";
    /// A voucher one base unit short of the price.
    pub const SHORT: &str = "short";
    /// The control's request, byte for byte.
    pub const REPLAY: &str = "replay";
    /// A higher voucher under the control's challenge.
    pub const USED_CHALLENGE: &str = "used-challenge";
    /// The control's commitment under a new challenge.
    pub const OLD_COMMITMENT: &str = "old-commitment";
    /// A challenge whose price was lowered, paid to match.
    pub const LOWER_PRICE: &str = "lower-price";
    /// A challenge whose `expires` was put off.
    pub const LATER_EXPIRES: &str = "later-expires";
    /// A challenge whose id was never issued.
    pub const INVENTED_ID: &str = "invented-id";
    /// A request body that the challenge's `digest` does not cover.
    pub const OTHER_BODY: &str = "other-body";
    /// One voucher under several challenges at once.
    pub const RACE: &str = "race";
    /// A voucher for more than the deposit.
    pub const OVERDRAWN: &str = "overdrawn";
    /// A close with the control's commitment, after a higher voucher.
    pub const STALE_CLOSE: &str = "stale-close";
    /// A valid close.
    pub const CLOSE: &str = "close";
    /// A valid voucher after a close was tried or made.
    pub const AFTERWARDS: &str = "afterwards";
    /// The unpaid request that follows a voucher, to read the total.
    pub const TOTAL: &str = "total";
}

crate::id::suite!(closing, state, totals);

const SUITES: &[Suite] = &[Suite::MppChannel];

/// Nothing is signed for a channel that is not what the tester expects.
const ON_A_SOUND_CHANNEL: &[Need] = &[Need::Passed(id::MPP_10)];
