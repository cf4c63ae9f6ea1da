//! The Machine Payments Protocol: the `Payment` HTTP authentication scheme and its Stellar
//! `charge` intent.
//!
//! A seller answers 402 with a [`Challenge`]. The buyer repeats the request with a
//! [`Credential`], and gets either a [`Receipt`] or a [`Problem`] and a fresh challenge.

mod auth_header;
mod challenge;
mod charge;
mod credential;
mod encoding;
mod problem;
mod receipt;
mod terms;

pub use challenge::{Challenge, ChallengeError, body_digest, timestamp};
pub use charge::{
    ChargeDetails, ChargePayload, ChargeRequest, LEDGER_SECONDS, PushType, last_ledger, payer_did,
    push_message,
};
pub use credential::Credential;
pub use encoding::{DecodeError, decode, encode, is_canonical};
pub use problem::{Problem, ProblemCode};
pub use receipt::Receipt;
pub use terms::{ChargeTerms, TermsError};

/// The authentication scheme, in challenges and credentials alike.
pub const SCHEME: &str = "Payment";
/// The response header that carries challenges.
pub const CHALLENGE_HEADER: &str = "www-authenticate";
/// The request header that carries a credential, unless the challenge names another.
pub const CREDENTIAL_HEADER: &str = "authorization";
/// The response header that carries a receipt.
pub const RECEIPT_HEADER: &str = "payment-receipt";
/// The `method` of every Stellar challenge.
pub const METHOD: &str = "stellar";
/// The `intent` of a one-off payment.
pub const CHARGE: &str = "charge";
/// The `intent` of a payment through a one-way channel.
pub const CHANNEL: &str = "channel";
/// The longest header value that is read, in bytes. A seller should stay under 8 KB.
pub const MAX_HEADER_BYTES: usize = 64 * 1024;
