//! MPP-50 and MPP-10: the advertised terms, and the contract behind them.

use counterfoil_record::{ErrorKind, Exchange};
use counterfoil_wire::channel::Terms;
use serde::{Deserialize, Serialize};

use super::guard::permitted;
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::mpp::{chosen_in, opening};
use crate::verdict::{Ruling, Verdict, shorten};
use crate::{Check, Cost, Level, Need};

id::checks! {
    MPP_50: TERMS,
    MPP_10: CONTRACT,
}

pub(super) const TERMS: Check = Check {
    id: id::MPP_50,
    name: "Channel Terms Well Formed",
    suites: SUITES,
    clause: "@stellar/mpp, channel request schema",
    level: Level::Sdk,
    summary: "The challenge has a positive whole `amount`, a contract as `channel`, a CAIP-2 `network` and a whole `cumulativeAmount`. Warns if either of the last two is absent.",
    fix: "Send amounts as decimal strings in base units, and `network` as stellar:testnet or stellar:pubnet.",
    cost: Cost::Free,
    negative: false,
    needs: &[Need::Passed(id::MPP_20)],
    since: 1,
    revised_in: &[],
    fixtures: &["mpp-channel-decimal-total"],
    judge: terms_well_formed,
};

pub(super) const CONTRACT: Check = Check {
    id: id::MPP_10,
    name: "Channel Deploy",
    suites: SUITES,
    clause: "one-way-channel, Getters",
    level: Level::Sdk,
    summary: "The advertised contract exists, reads as a channel, and matches --channel and every --expect flag.",
    fix: "Deploy the channel on this network, and configure the seller with its address.",
    cost: Cost::Free,
    negative: false,
    needs: &[Need::Passed(id::MPP_50)],
    since: 1,
    revised_in: &[],
    fixtures: &["mpp-channel-no-contract"],
    judge: channel_state,
};

/// What a probe found at a channel's address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Found {
    /// A channel.
    Channel(State),
    /// No contract, or one that is not a channel, and why.
    NoChannel(String),
}

/// A channel's state, as a record keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    /// The ledger that it was read at.
    pub ledger: u32,
    /// The token contract.
    pub token: String,
    /// The funder.
    pub from: String,
    /// The recipient.
    pub to: String,
    /// The public key that signs commitments, in hex.
    pub commitment_key: String,
    /// In ledgers.
    pub refund_waiting_period: u32,
    /// What the channel holds, in base units.
    #[serde(with = "decimal")]
    pub balance: i128,
    /// What the recipient has been paid, in base units.
    #[serde(with = "decimal")]
    pub withdrawn: i128,
    /// The ledger from which it counts as closed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub close_ledger: Option<u32>,
}

impl State {
    /// The largest total that the channel can honour.
    pub fn deposited(&self) -> i128 {
        self.balance.saturating_add(self.withdrawn)
    }
}

fn terms_well_formed(case: &Case<'_>) -> Ruling {
    let terms = advertised(case)?;
    let absent = [
        ("network", terms.network.is_none()),
        ("cumulativeAmount", terms.total.is_none()),
    ];
    let warnings: Vec<String> = (absent.iter().filter(|(_, absent)| *absent))
        .map(|(name, _)| format!("`methodDetails.{name}` is absent, so a buyer has to guess it"))
        .collect();
    let pass = format!(
        "{} base units a request on channel {}; `channel` is the official SDK's intent, not a \
         registered one",
        terms.price, terms.channel
    );
    Ok(Verdict::from_findings(&[], &warnings, pass))
}

fn channel_state(case: &Case<'_>) -> Ruling {
    let (terms, expected) = (advertised(case)?, &case.options().channel);
    let channel = terms.channel.to_string();
    let network = case.network()?;
    if let Some(other) = terms.network.filter(|it| *it != network) {
        let detail = format!("the channel is on {other}, and this run is on {network}");
        return Err(Verdict::error(ErrorKind::Configuration, detail));
    }
    // One .env holds both channels, and a run that is allowed to end the second is about that one.
    let is_expected = |named: &&String| **named == channel || permitted(case).is_ok();
    if let Some(named) = expected.contract.as_ref().filter(|it| !is_expected(it)) {
        let detail = format!(
            "the seller advertises {channel}, not the {named} of --channel or CHANNEL_CONTRACT"
        );
        return Err(Verdict::fail(detail).versus(named, channel));
    }
    let state = match case.reading(probe::STATE)? {
        Found::Channel(state) => state,
        Found::NoChannel(why) => {
            let detail = format!("the seller advertises {channel}, but {}", shorten(&why));
            return Err(Verdict::fail(detail).versus("a one-way channel", why));
        }
    };
    let period = expected.expect_refund_period.map(|it| it.to_string());
    let fields = [
        ("token", &expected.expect_token, &state.token),
        ("from", &expected.expect_from, &state.from),
        ("to", &expected.expect_to, &state.to),
        (
            "refund_waiting_period",
            &period,
            &state.refund_waiting_period.to_string(),
        ),
    ];
    let mismatches = fields.iter().filter_map(|(name, expected, actual)| {
        let expected = expected.as_ref().filter(|it| it != actual)?;
        let detail = format!("`{name}` is {actual}, not the expected {expected}");
        Some(Err(Verdict::fail(detail).versus(expected, actual)))
    });
    let mut pass = Verdict::pass(format!(
        "{channel} holds {} of {} from {} for {}, with a refund wait of {} ledgers",
        state.balance, state.token, state.from, state.to, state.refund_waiting_period
    ));
    if let Some(ledger) = state.close_ledger {
        pass = pass.and(format!("it is closed from ledger {ledger}"));
    }
    Ok(Verdict::worst_of(mismatches.chain([Ok(pass)])))
}

/// The terms of the run's first challenge.
pub(super) fn advertised(case: &Case<'_>) -> Result<Terms, Verdict> {
    terms_in(case, opening(case)?)
}

/// The channel terms that an unpaid request was answered with.
pub(super) fn terms_in(case: &Case<'_>, exchange: &Exchange) -> Result<Terms, Verdict> {
    let request = chosen_in(case, exchange)?.terms();
    let request =
        request.map_err(|error| Verdict::fail(format!("`request` cannot be read: {error}")))?;
    Terms::from_json(&request).map_err(|it| Verdict::fail(&it).versus(it.expected, &it.actual))
}

/// A state that a probe read from a channel known to exist.
pub(super) fn state(case: &Case<'_>, probe: &str) -> Result<State, Verdict> {
    match case.reading(probe)? {
        Found::Channel(state) => Ok(state),
        Found::NoChannel(why) => {
            let detail = format!("the channel could not be read again: {}", shorten(&why));
            Err(Verdict::error(ErrorKind::Harness, detail))
        }
    }
}

/// JSON numbers lose precision past 2^53.
mod decimal {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(amount: &i128, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(amount)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<i128, D::Error> {
        String::deserialize(input)?
            .parse()
            .map_err(D::Error::custom)
    }
}
