//! x402 version 2 over HTTP: its headers, messages and facilitator API.
//!
//! [`decode_header`] gives plain JSON, for a judge that must say what is wrong with a message.
//! [`decode_message`] gives the types here, for a party that only needs to act on a sound one.

mod facilitator;
mod header;
mod message;
pub mod offer_receipt;
pub mod payment_identifier;

pub use facilitator::{FacilitatorRequest, Kind, Supported, Verification};
pub use header::{InvalidHeader, MAX_HEADER_BYTES, decode_header, decode_message, encode_header};
pub use message::{Challenge, Payment, Receipt, Requirements};

/// A JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// The only protocol version in which Stellar's scheme is defined.
pub const VERSION: u32 = 2;
/// The only scheme defined for Stellar.
pub const EXACT: &str = "exact";
/// The one failure reason that is not final: the transaction may still land.
pub const SETTLEMENT_PENDING: &str = "settlement_pending";

/// The response header that carries a [`Challenge`]. Names are lower case, as HTTP/2 needs.
pub const PAYMENT_REQUIRED: &str = "payment-required";
/// The request header that carries a [`Payment`].
pub const PAYMENT_SIGNATURE: &str = "payment-signature";
/// The response header that carries a [`Receipt`].
pub const PAYMENT_RESPONSE: &str = "payment-response";
/// Version 1's payment header, which some sellers misuse for the challenge.
pub const X_PAYMENT: &str = "x-payment";
