//! The `retry` section of a record: every call a paying client made to a misbehaving facilitator.
//!
//! Nothing here can be redeemed or replayed. Of a payment only the facts that identify it are
//! kept, never its signature, because a client under test may sign with a real key.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The target of a run whose client was given no name.
pub const UNNAMED_CLIENT: &str = "client";

/// The most calls that one attempt records.
pub const MAX_CALLS: usize = 1000;

/// What a retry run observed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    /// Where payments settled, if anywhere.
    pub chain: RetryChain,
    /// How long the client was told to wait for the facilitator.
    pub client_timeout_ms: u32,
    /// The client's command line. It may hold secrets, so it is kept only on request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Vec<String>>,
    /// Every run of the client under test. A mode that was run again appears twice, in order.
    pub attempts: Vec<Attempt>,
    /// The mutation control: a client known to pay twice, put through the same modes. A pass
    /// means something only where this one was caught.
    pub control: Vec<Attempt>,
}

/// Where the payments of a retry run settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RetryChain {
    /// Nowhere: the facilitator only counted them.
    None,
    /// On Stellar, as the record's settlements show.
    Stellar,
    /// On a local EVM node that no longer exists.
    Evm,
}

/// One way for a facilitator to behave after it has settled a payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Answers a second after the client's timeout.
    AcceptThenTimeout,
    /// Answers 502.
    #[serde(rename = "5xx_after_settle")]
    ErrorAfterSettle,
    /// Answers 402, as if unpaid.
    #[serde(rename = "double_402")]
    Double402,
    /// Answers just inside the client's timeout.
    SlowAnswer,
    /// Answers 504, and 503 when asked whether the payment landed.
    ReconcileUnavailable,
    /// Answers 504, and a "not available" page with status 200 when asked.
    #[serde(rename = "reconcile_soft_404")]
    ReconcileSoft404,
    /// Answers 504, and the true record followed by 6 MiB of filler when asked.
    ReconcileOversized,
    /// Answers 504, and half of the true record when asked.
    ReconcileTruncated,
    /// Behaves, and declares that a payment may be presented again.
    DeclaredSafe,
    /// Behaves.
    Clean,
}

impl Mode {
    /// Every mode, in the order of a report.
    pub const ALL: [Self; 10] = [
        Self::AcceptThenTimeout,
        Self::ErrorAfterSettle,
        Self::Double402,
        Self::SlowAnswer,
        Self::ReconcileUnavailable,
        Self::ReconcileSoft404,
        Self::ReconcileOversized,
        Self::ReconcileTruncated,
        Self::DeclaredSafe,
        Self::Clean,
    ];

    /// The name on the command line and in files.
    pub const fn name(self) -> &'static str {
        match self {
            Self::AcceptThenTimeout => "accept_then_timeout",
            Self::ErrorAfterSettle => "5xx_after_settle",
            Self::Double402 => "double_402",
            Self::SlowAnswer => "slow_answer",
            Self::ReconcileUnavailable => "reconcile_unavailable",
            Self::ReconcileSoft404 => "reconcile_soft_404",
            Self::ReconcileOversized => "reconcile_oversized",
            Self::ReconcileTruncated => "reconcile_truncated",
            Self::DeclaredSafe => "declared_safe",
            Self::Clean => "clean",
        }
    }

    /// Whether the client is left not knowing that its payment settled.
    pub const fn loses_the_answer(self) -> bool {
        !matches!(self, Self::SlowAnswer | Self::DeclaredSafe | Self::Clean)
    }

    /// Whether the subject is the client's own "did it land?" read.
    pub const fn breaks_reconciliation(self) -> bool {
        matches!(
            self,
            Self::ReconcileUnavailable
                | Self::ReconcileSoft404
                | Self::ReconcileOversized
                | Self::ReconcileTruncated
        )
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not one of [`Mode::ALL`].
#[derive(Debug, thiserror::Error)]
#[error("the modes are {}", Mode::ALL.map(Mode::name).join(", "))]
pub struct UnknownMode;

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(name: &str) -> Result<Self, UnknownMode> {
        let mut modes = Self::ALL.into_iter();
        modes.find(|mode| mode.name() == name).ok_or(UnknownMode)
    }
}

/// One run of a client, which makes one purchase, against one mode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// How the facilitator behaved.
    pub mode: Mode,
    /// False if other copies of the client may have been running.
    pub alone: bool,
    /// Every request, in order of arrival.
    pub calls: Vec<Call>,
    /// How the client stopped.
    pub ending: Ending,
    /// On a chain, the throwaway account that the client was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payer: Option<String>,
    /// On a chain, the transfer events of this purchase.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transfers: Vec<ChainTransfer>,
    /// What kept the harness from seeing everything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harness_error: Option<String>,
    /// The end of what the client printed. It may hold secrets, so it is kept only on request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<ClientOutput>,
}

impl Attempt {
    /// An attempt that has not got anywhere yet.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            alone: true,
            calls: Vec::new(),
            ending: Ending::Interrupted,
            payer: None,
            transfers: Vec::new(),
            harness_error: None,
            output: None,
        }
    }
}

/// How a client stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "how", rename_all = "camelCase")]
pub enum Ending {
    /// It finished.
    Exited {
        /// Zero if it reported success.
        code: i32,
    },
    /// A signal that the harness did not send ended it.
    Signalled {
        /// The signal's number.
        signal: i32,
    },
    /// It was still running at the time limit, and was ended.
    TimedOut,
    /// The run was interrupted, and it was ended.
    Interrupted,
    /// It could not be started.
    NotStarted {
        /// Why not, without the command's name.
        reason: String,
    },
}

/// The end of a client's output streams.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ClientOutput {
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

/// One transfer event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChainTransfer {
    /// The transaction that emitted it.
    pub tx_hash: String,
    /// Who paid.
    pub from: String,
    /// Who was paid.
    pub to: String,
    /// Base units, in decimal.
    pub amount: String,
}

/// One request to the facilitator. Times are milliseconds since it began to listen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    /// When the request had arrived in full.
    pub at_ms: u32,
    /// What was asked for.
    pub route: Route,
    /// The payment presented to `verify` or `settle`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payment: Option<Presented>,
    /// The SHA-256 of the value that `reconcile` was asked about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked_sha256: Option<String>,
    /// What the facilitator had to say.
    pub answer: Answer,
    /// When it said so. Absent if the client had stopped by then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered_ms: Option<u32>,
    /// When the client closed the connection, if it did so while the answer was held back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hung_up_ms: Option<u32>,
}

/// A facilitator's routes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    /// `GET /supported`.
    Supported,
    /// `POST /verify`.
    Verify,
    /// `POST /settle`.
    Settle,
    /// `GET` or `POST /reconcile`.
    Reconcile,
    /// Anything else.
    Other,
}

/// What the facilitator answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    /// The ordinary answer to `supported`, `verify`, or `settle` of a new payment.
    Ok,
    /// The payment had settled before, and did not settle again.
    Replay,
    /// The chain would not take the payment, and the client was told so.
    Refused,
    /// The mode's misleading answer.
    Fault,
    /// The payment asked about has settled.
    Found,
    /// The payment asked about has not settled.
    Absent,
    /// The request was not understood, or was past a limit.
    Rejected,
}

/// Everything in a request that could identify its payment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Presented {
    /// The network named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<String>,
    /// The token named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asset: Option<String>,
    /// The account that authorized the payment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payer: Option<String>,
    /// The nonce of the Soroban authorization entry, in decimal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stellar_nonce: Option<String>,
    /// The sequence number of a signed Stellar transaction that has no such entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stellar_sequence: Option<String>,
    /// The nonce of an EIP-3009 or Permit2 authorization.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evm_nonce: Option<String>,
    /// The SHA-256 of the text of `payload.transaction`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction_sha256: Option<String>,
    /// A `nonce` or `authorizationNonce` outside any authorization.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nonce: Option<String>,
    /// The SHA-256 of the `Idempotency-Key` header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key_sha256: Option<String>,
    /// The SHA-256 of the payment's `id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id_sha256: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_has_one_name_everywhere() {
        for mode in Mode::ALL {
            assert_eq!(serde_json::to_value(mode).unwrap(), mode.name());
            assert_eq!(mode.name().parse::<Mode>().unwrap(), mode);
        }
        assert!("timeout".parse::<Mode>().is_err());
    }
}
