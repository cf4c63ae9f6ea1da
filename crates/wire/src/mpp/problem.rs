//! The body of a refusal: RFC 9457 problem details.

use serde::{Deserialize, Serialize};

const TYPE_PREFIX: &str = "https://paymentauth.org/problems/";

/// Why a seller refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProblemCode {
    /// No credential was sent.
    PaymentRequired,
    /// The credential is not base64url JSON of the right shape.
    MalformedCredential,
    /// The challenge is unknown, altered, expired or used.
    InvalidChallenge,
    /// The challenge or the payment has expired.
    PaymentExpired,
    /// The amount is too low.
    PaymentInsufficient,
    /// The proof does not hold.
    VerificationFailed,
    /// The proof held, and the transaction failed on chain.
    SettlementFailed,
    /// The seller does not take this payment method.
    MethodUnsupported,
    /// The payload has an unknown shape. Sent by `mppx`; no specification has it.
    InvalidPayload,
    /// The seller broke. Sent by `mppx`; no specification has it.
    InternalPaymentError,
}

impl ProblemCode {
    const ALL: [Self; 10] = [
        Self::PaymentRequired,
        Self::MalformedCredential,
        Self::InvalidChallenge,
        Self::PaymentExpired,
        Self::PaymentInsufficient,
        Self::VerificationFailed,
        Self::SettlementFailed,
        Self::MethodUnsupported,
        Self::InvalidPayload,
        Self::InternalPaymentError,
    ];

    /// The last part of the problem's `type`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PaymentRequired => "payment-required",
            Self::MalformedCredential => "malformed-credential",
            Self::InvalidChallenge => "invalid-challenge",
            Self::PaymentExpired => "payment-expired",
            Self::PaymentInsufficient => "payment-insufficient",
            Self::VerificationFailed => "verification-failed",
            Self::SettlementFailed => "settlement-failed",
            Self::MethodUnsupported => "method-unsupported",
            Self::InvalidPayload => "invalid-payload",
            Self::InternalPaymentError => "internal-payment-error",
        }
    }

    /// The HTTP status that goes with the code.
    pub fn status(self) -> u16 {
        match self {
            Self::MethodUnsupported => 400,
            Self::InternalPaymentError => 500,
            _ => 402,
        }
    }
}

/// An `application/problem+json` body. RFC 9457 makes every member optional.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Problem {
    /// A URI that ends in the code.
    #[serde(rename = "type")]
    pub kind: String,
    /// The code in words.
    pub title: String,
    /// The response's status.
    pub status: u16,
    /// What was wrong this time.
    pub detail: String,
}

impl Problem {
    /// The media type of the body.
    pub const CONTENT_TYPE: &str = "application/problem+json";

    /// A problem with the usual type, title and status for `code`.
    pub fn new(code: ProblemCode, detail: impl Into<String>) -> Self {
        Self {
            kind: format!("{TYPE_PREFIX}{}", code.as_str()),
            title: code.as_str().replace('-', " "),
            status: code.status(),
            detail: detail.into(),
        }
    }

    /// The code, if the type is a known one.
    pub fn code(&self) -> Option<ProblemCode> {
        let name = self.kind.strip_prefix(TYPE_PREFIX)?;
        ProblemCode::ALL
            .into_iter()
            .find(|code| code.as_str() == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_survives_its_uri() {
        for code in ProblemCode::ALL {
            assert_eq!(Problem::new(code, "").code(), Some(code));
        }
    }

    #[test]
    fn only_the_registered_prefix_counts() {
        let code = |body| serde_json::from_str::<Problem>(body).unwrap().code();
        let known = r#"{"type":"https://paymentauth.org/problems/payment-expired","more":1}"#;
        assert_eq!(code(known), Some(ProblemCode::PaymentExpired));
        assert_eq!(code(r#"{"type":"payment-expired"}"#), None);
        assert_eq!(code("{}"), None);
    }
}
