//! `counterfoil.toml` as it is written. The comments here are the editor's help, through the schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// A table with its own keys, and with those that an inner table inherits from an outer one. Serde's
/// `flatten` would do, but loses the line of an error and lets a mistyped key through.
macro_rules! table {
    ($(#[$about:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$about])*
        #[derive(Clone, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            $($own)*
            /// The network, as CAIP-2. By default stellar:testnet.
            pub(crate) network: Option<String>,
            /// Sign nothing for any other recipient.
            pub(crate) pay_to: Option<String>,
            /// Sign nothing in any other asset.
            pub(crate) asset: Option<String>,
            /// Headers for every request. Write a secret as `${VARIABLE}`. Values are not recorded.
            #[serde(default)]
            pub(crate) headers: BTreeMap<String, String>,
            /// Names of the headers and query parameters whose values may be recorded, and `body`.
            pub(crate) public: Option<Vec<String>>,
            /// Also run the checks that wait minutes.
            pub(crate) slow: Option<bool>,
            /// Seconds to wait for an unpaid request. A paid one gets three times as long.
            #[schemars(range(min = 1, max = 3600))]
            pub(crate) timeout: Option<u64>,
            /// The most requests in flight at once, to one endpoint.
            pub(crate) jobs: Option<usize>,
            /// Seconds that one request may wait for a rate limit to pass.
            #[schemars(range(max = 3600))]
            pub(crate) max_wait: Option<u64>,
            /// How many ledgers a payment lives.
            #[schemars(range(min = 2, max = 720))]
            pub(crate) lifetime: Option<u32>,
        }
    };
}

/// Like `table`, for the two that say where the service is.
macro_rules! place {
    ($(#[$about:meta])* $name:ident { $($own:tt)* }) => {
        table! { $(#[$about])* $name {
            $($own)*
            /// What each endpoint's `path` is added to.
            pub(crate) base_url: Option<String>,
            /// A shell command that starts the service, run in this file's folder with no payer key.
            pub(crate) start: Option<String>,
            /// The started service is ready once this answers below 500. By default `base_url`.
            pub(crate) ready_url: Option<String>,
            /// Seconds that it has to become ready. By default 60.
            #[schemars(range(min = 1, max = 3600))]
            pub(crate) ready_timeout: Option<u64>,
            /// The Stellar RPC, unless `--rpc-url` or COUNTERFOIL_RPC_URL names one.
            pub(crate) rpc_url: Option<String>,
            /// Sign no single payment above this, in whole tokens. By default 1.
            pub(crate) max_payment: Option<Amount>,
            /// Sign no more than this over all endpoints, in whole tokens. By default 25.
            pub(crate) max_total: Option<Amount>,
            /// How many endpoints to test at once. By default 10.
            #[schemars(range(min = 1))]
            pub(crate) concurrency: Option<usize>,
            /// The most requests a second, over all endpoints.
            pub(crate) rate: Option<f64>,
            /// Who permitted the test, for the records.
            pub(crate) authorized_by: Option<String>,
        } }
    };
}

place! {
    /// A service, for `counterfoil run`.
    File {
        /// The environment to use without `--env`.
        pub(crate) default_env: Option<String>,
        /// A private key from `counterfoil keygen`, to sign the records with.
        pub(crate) key: Option<String>,
        /// Seal the records.
        pub(crate) seal: Option<bool>,
        /// Other places where the service runs, chosen with `--env`.
        #[serde(default)]
        pub(crate) env: BTreeMap<String, Environment>,
        /// The routes to test.
        #[serde(default)]
        pub(crate) endpoint: Vec<Endpoint>,
    }
}

place! {
    /// Settings that replace the file's own. One with a `base_url` inherits no `start`.
    Environment {
        /// Wasit's `operatedByMe` is not true.
        #[serde(skip)]
        pub(crate) forbids_paying: bool,
    }
}

table! {
    /// One route.
    Endpoint {
        /// Names its record and page: up to 64 letters, digits, dots, hyphens and underscores.
        pub(crate) name: String,
        /// Its path and query, after `base_url`.
        pub(crate) path: Option<String>,
        /// Its whole URL, in place of `path`.
        pub(crate) url: Option<String>,
        /// What it is. By default x402.
        pub(crate) suite: Option<Suite>,
        /// The HTTP method. By default GET.
        pub(crate) method: Option<String>,
        /// The body. A string is sent as it is, and anything else as JSON. `{{unique}}` here, in a
        /// header or in the path becomes a new value for each purchase.
        pub(crate) body: Option<Value>,
        /// A file that holds the body, from this file's folder.
        pub(crate) body_file: Option<String>,
        /// Fail unless every paid answer holds this text. It is not recorded.
        pub(crate) expect_body: Option<String>,
        /// A request that the service must refuse, and so must not charge for.
        pub(crate) reject: Option<Reject>,
        /// Failures that do not fail the gate: each check's id, with the reason.
        #[serde(default)]
        pub(crate) known: BTreeMap<String, String>,
        /// Run only these checks.
        #[serde(default)]
        pub(crate) only: Vec<String>,
        /// For a facilitator: the price to pay, in base units.
        pub(crate) price: Option<u64>,
        /// For mpp-channel: the channel that the seller should advertise.
        pub(crate) channel: Option<String>,
        /// For mpp-channel: the token that it should hold.
        pub(crate) expect_token: Option<String>,
        /// For mpp-channel: its funder.
        pub(crate) expect_from: Option<String>,
        /// For mpp-channel: its recipient.
        pub(crate) expect_to: Option<String>,
        /// For mpp-channel: its refund waiting period, in ledgers.
        pub(crate) expect_refund_period: Option<u32>,
    }
}

/// What differs from the endpoint's own request.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reject {
    /// Another path, such as one with an unknown id.
    pub(crate) path: Option<String>,
    /// Another whole URL, on the same origin.
    pub(crate) url: Option<String>,
    /// Another method.
    pub(crate) method: Option<String>,
    /// Headers to add or replace.
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, String>,
    /// Another body.
    pub(crate) body: Option<Value>,
}

/// A suite that tests a service.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Suite {
    X402,
    Facilitator,
    MppCharge,
    MppChannel,
}

/// Whole tokens, such as 0.5 or "0.5".
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "an amount is a number of whole tokens, such as 0.5"
)]
pub(crate) enum Amount {
    Number(f64),
    Text(String),
}

impl From<Suite> for counterfoil_record::Suite {
    fn from(suite: Suite) -> Self {
        match suite {
            Suite::X402 => Self::X402,
            Suite::Facilitator => Self::Facilitator,
            Suite::MppCharge => Self::MppCharge,
            Suite::MppChannel => Self::MppChannel,
        }
    }
}

/// The file's JSON Schema, in the draft that TOML editors read.
pub(crate) fn schema() -> schemars::Schema {
    let settings = schemars::generate::SchemaSettings::draft07()
        .with_transform(schemars::transform::RestrictFormats::default());
    let mut schema = settings.into_generator().into_root_schema_for::<File>();
    schema.insert("title".to_owned(), super::FILE.into());
    schema
}

#[test]
fn the_generated_schema() {
    crate::generated::schema_is_current("config", schema());
}
