//! What was tested, with which options, and over which ledgers.

use std::collections::BTreeMap;
use std::fmt;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Headers, is_default};

/// The program and rules behind a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    /// The program's name.
    pub name: String,
    /// The program's version.
    pub version: String,
    /// The catalogue revision, which fixes the list of checks.
    pub catalogue: u32,
    /// The revision of each specification that the checks follow.
    pub specs: BTreeMap<String, String>,
}

/// One run's identity and extent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// Random, so that nobody can predict the run's nonces.
    pub id: String,
    /// Which checks were run.
    pub suite: Suite,
    /// The URL tested, without credentials or query values.
    pub target: String,
    /// The CAIP-2 network.
    pub network: String,
    /// Whether the chain was a local sandbox, which shares testnet's name.
    pub sandbox: bool,
    /// The choices that shaped the run.
    pub options: Options,
    /// When the run began, by the tester's clock.
    pub started_at: DateTime<Utc>,
    /// When the record was last written, by the tester's clock.
    pub finished_at: DateTime<Utc>,
    /// The run was interrupted, or is still going.
    #[serde(default, skip_serializing_if = "is_default")]
    pub incomplete: bool,
    /// Every account the run could pay from; the payer comes first.
    pub accounts: Vec<Account>,
    /// The ledgers covered. Absent if the run never reached the chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ledgers: Option<LedgerRange>,
}

/// A set of checks that one command runs.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Suite {
    /// An x402 seller.
    X402,
    /// An x402 facilitator.
    Facilitator,
    /// An MPP seller taking one payment per request.
    MppCharge,
    /// An MPP seller taking vouchers on a payment channel.
    MppChannel,
    /// A paying client.
    Retry,
}

/// What a suite tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// A service, which the tester pays. The tester chooses the nonces, so they bind the run.
    Service,
    /// A client, which pays the tester with nonces of its own.
    Client,
}

impl Suite {
    /// Every suite, in catalogue order.
    pub const ALL: [Self; 5] = [
        Self::X402,
        Self::Facilitator,
        Self::MppCharge,
        Self::MppChannel,
        Self::Retry,
    ];

    /// The name used in records and on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::X402 => "x402",
            Self::Facilitator => "facilitator",
            Self::MppCharge => "mpp-charge",
            Self::MppChannel => "mpp-channel",
            Self::Retry => "retry",
        }
    }

    /// What it tests.
    pub fn subject(self) -> Subject {
        match self {
            Self::X402 | Self::Facilitator | Self::MppCharge | Self::MppChannel => Subject::Service,
            Self::Retry => Subject::Client,
        }
    }

    /// The environment variable that holds the key this suite pays with.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::X402 | Self::Facilitator | Self::Retry => "STELLAR_PRIVATE_KEY",
            Self::MppCharge => "MPP_PAYER_SECRET",
            Self::MppChannel => "COMMITMENT_SECRET_HEX",
        }
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The choices made before a run starts. Every payment's nonce commits to them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    /// Nothing was to be signed.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// No key was available to pay with.
    #[serde(skip_serializing_if = "is_default")]
    pub keyless: bool,
    /// The run was not to contact an RPC: it could not pay, and none was named.
    #[serde(skip_serializing_if = "is_default")]
    pub chainless: bool,
    /// The checks selected; empty means all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// Checks that wait minutes were allowed.
    #[serde(skip_serializing_if = "is_default")]
    pub slow: bool,
    /// The request that reaches the paywall.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<RequestShape>,
    /// A request that the operator says the service must refuse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reject: Option<RequestShape>,
    /// Expectations and permissions for a channel run.
    #[serde(skip_serializing_if = "is_default")]
    pub channel: ChannelOptions,
    /// Who permitted the test, as the tester stated it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authorized_by: Option<String>,
}

/// A request without its URL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestShape {
    /// The HTTP method.
    pub method: String,
    /// Headers added by the tester.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Headers,
    /// The body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

impl Default for RequestShape {
    fn default() -> Self {
        Self {
            method: "GET".to_owned(),
            headers: Headers::default(),
            body: None,
        }
    }
}

/// What the tester expects of a payment channel, and may do to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ChannelOptions {
    /// The channel that the seller should advertise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contract: Option<String>,
    /// The token it should hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect_token: Option<String>,
    /// Its expected funder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect_from: Option<String>,
    /// Its expected recipient.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect_to: Option<String>,
    /// Its expected refund waiting period, in ledgers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect_refund_period: Option<u32>,
    /// The opt-in half of the destructive guard.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_destructive: bool,
    /// The other half: the one channel that may be closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destructive_channel: Option<String>,
}

/// An account under the tester's control.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    /// Its G address.
    pub address: String,
    /// What it is for: `payer`, or a helper's name.
    pub role: String,
    /// Hashes of the transactions that prepared it, all before the ledger range.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<String>,
}

/// The ledgers that a run read, both ends included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LedgerRange {
    /// The latest ledger before anything was signed.
    pub first: u32,
    /// Its hash, in hex. Every nonce commits to it.
    pub first_hash: String,
    /// The last ledger read.
    pub last: u32,
    /// Its hash, in hex.
    pub last_hash: String,
    /// When it closed.
    pub last_closed_at: DateTime<Utc>,
}

impl Run {
    /// Whether it is a buyer run: a client against lying paywalls. That shares [`Suite::Retry`]
    /// with a retry run, which has no paywall and so no request to reach one.
    pub fn is_buyer(&self) -> bool {
        self.suite == Suite::Retry && self.options.request.is_some()
    }

    /// What to call its suite: `buyer`, or else [`Suite::as_str`].
    pub fn suite_name(&self) -> &'static str {
        if self.is_buyer() {
            "buyer"
        } else {
            self.suite.as_str()
        }
    }
}
