//! Every argument that a tool can take, under Wasit's names. Each tool lists those that it does.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RestrictFormats;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::secrets::holds_key;

const MAX_BYTES: usize = 128 << 10;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Arguments {
    /// The URL to test.
    pub(super) target: String,
    /// The CAIP-2 network, by default the first test network that the target offers and the server has a key for. A mainnet can only be tested read-only.
    pub(super) network: Option<String>,
    /// The network's RPC. Refused if the server was started with one. A run that pays takes only a loopback URL.
    pub(super) rpc_url: Option<String>,
    /// Run only the checks that sign nothing. Costs nothing and needs no key.
    pub(super) read_only: bool,
    /// Run only the checks with these ids, which the resource counterfoil://checks lists.
    pub(super) only: Vec<String>,
    /// The HTTP method, by default GET.
    pub(super) method: Option<String>,
    /// The request's body, sent as given. JSON unless a Content-Type header says otherwise.
    #[schemars(with = "Option<String>")]
    pub(super) body: Option<Value>,
    /// The request's body as a JSON object, in place of body.
    pub(super) json_body: Option<JsonObject>,
    /// Return the plan and the most that it could spend, in `dryRun`. Signs nothing, needs no key and writes no record.
    pub(super) dry_run: bool,
    /// Also run the checks that wait minutes.
    pub(super) slow: bool,
    /// Names of the headers and query parameters whose values may be recorded, and `body`.
    pub(super) public: Vec<String>,
    /// Who permitted the test, for the record.
    pub(super) authorized_by: Option<String>,
    /// Seconds to wait for an unpaid request, from 1 to 3600. A paid one gets three times as long.
    pub(super) timeout: Option<u64>,
    /// The most requests a second. A run slows down by itself when it meets a rate limit.
    pub(super) rate: Option<f64>,
    /// Seconds that one request may wait for a rate limit to pass, up to 3600.
    pub(super) max_wait: Option<u64>,
    /// Fail unless every paid answer holds this text. It is not recorded.
    pub(super) expect_body: Option<String>,
    /// The most requests in flight at once.
    pub(super) jobs: Option<usize>,
    /// How many ledgers a payment lives, from 2 to 720.
    pub(super) lifetime: Option<u32>,
    /// Sign nothing for any other recipient.
    pub(super) pay_to: Option<String>,
    /// The token to pay in. Nothing is signed in any other.
    pub(super) asset: Option<String>,
    /// The price to pay through the facilitator, in base units.
    pub(super) price: Option<u64>,
    /// For X402-11: another URL or path of the service that it must refuse, such as an unknown id.
    pub(super) reject_url: Option<String>,
    /// For X402-11: headers that make the service refuse the request, by name.
    pub(super) reject_headers: BTreeMap<String, String>,
    /// For X402-11: a body that makes the service refuse the request.
    #[schemars(with = "Option<String>")]
    pub(super) reject_body: Option<Value>,
    /// The names of the endpoints to test, by default all.
    pub(super) endpoints: Vec<String>,
    /// The folder of an earlier run, to list what changed and let its failures through the gate.
    pub(super) baseline: Option<String>,
    /// Headers to send with every request, by name. Their values are not recorded.
    pub(super) headers: BTreeMap<String, String>,
    /// The channel contract (C...) that the seller should advertise.
    pub(super) channel: Option<String>,
    /// The token (C...) that the channel should hold.
    pub(super) expect_token: Option<String>,
    /// The channel's expected funder (G...).
    pub(super) expect_from: Option<String>,
    /// The channel's expected recipient (G...).
    pub(super) expect_to: Option<String>,
    /// The channel's expected refund waiting period, in ledgers.
    pub(super) expect_refund_period: Option<u32>,
    /// The one channel (C...) that may be closed. The seller must advertise this very channel.
    pub(super) destructive_channel: Option<String>,
    /// The path of a record, as a test tool returned it.
    pub(super) record: String,
    /// Use no network: read the chain from the seal beside the record.
    pub(super) offline: bool,
    /// What the paywall speaks: x402, the default, or mpp.
    pub(super) protocol: Option<String>,
    /// The most that the client is set to spend on one purchase, in whole USDC, such as "0.05".
    pub(super) budget: Option<String>,
}

/// The names that one tool takes.
pub(super) struct Signature {
    pub(super) required: &'static [&'static str],
    pub(super) optional: Vec<&'static str>,
}

impl Signature {
    pub(super) fn schema(&self) -> JsonObject {
        let all = schema::<Arguments>();
        // Several clients cannot take a list of types.
        let simple = |name: &str| {
            let mut property = all["properties"][name].as_object().cloned()?;
            property.remove("default");
            if let Some(first) = property["type"].get(0).cloned() {
                property["type"] = first;
            }
            Some((name.to_owned(), Value::Object(property)))
        };
        let properties: JsonObject = self.names().filter_map(simple).collect();
        rmcp::model::object(json!({
            "type": "object",
            "properties": properties,
            "required": self.required,
            "additionalProperties": false,
        }))
    }

    /// Null and empty text count as left out, since agents fill in what they do not need.
    pub(super) fn read(&self, mut given: JsonObject) -> anyhow::Result<Arguments> {
        let text = json!(given).to_string();
        ensure!(
            text.len() <= MAX_BYTES,
            "the arguments are larger than the limit of {} KiB",
            MAX_BYTES >> 10
        );
        ensure!(
            !holds_key(&text),
            "an argument holds a secret key, and no tool takes one: the server reads keys from \
             its own environment. Treat that key as exposed"
        );
        if let Some(name) = given
            .keys()
            .find(|it| !self.names().any(|name| name == *it))
        {
            let names = self.names().collect::<Vec<_>>().join(", ");
            bail!(
                "there is no argument {name:?}; this tool takes {names}. Keys and the spend cap \
                 are set when the server starts"
            );
        }
        given.retain(|_, value| !value.is_null() && value != "");
        for name in self.required {
            ensure!(given.contains_key(*name), "{name} is required");
        }
        // One at a time first, since the parser's message does not say which one is wrong.
        for (name, value) in &given {
            Arguments::deserialize(json!({name: value})).context(name.clone())?;
        }
        Ok(Arguments::deserialize(Value::Object(given))?)
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.required.iter().chain(&self.optional).copied()
    }
}

/// A type's JSON Schema, without formats such as `uint32`, which clients warn of.
pub(super) fn schema<T: JsonSchema>() -> JsonObject {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let settings = settings.with_transform(RestrictFormats::default());
    rmcp::model::object(settings.into_generator().into_root_schema_for::<T>().into())
}
