//! Whether the goods arrived. Every judge of a seller asks here, since the status alone does not say.

use std::collections::{HashMap, HashSet};

use counterfoil_record::{Exchange, Record, Response};
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::label::intended_defect;
use crate::{mpp, x402};

/// How a value that was left out of a record starts. The rest is the same for equal values.
pub const WITHHELD: &str = "[redacted ";
/// The label of the reading that says, by exchange, which answers hold the text of `--expect-body`.
pub const EXPECTED_BODY: &str = "expected-body";
/// A shorter body, such as `{}` or `OK`, can be in a refusal by chance.
const DISTINCTIVE_BYTES: u32 = 8;

/// Whether an answer holds the text of `--expect-body`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sought {
    /// It does.
    Found,
    /// It ended without it.
    Missing,
    /// The connection broke before it came.
    BrokeOff,
    /// The tester stopped reading before it came.
    Unread,
}

/// Whether an answer says that the request succeeded: a 2xx, or a redirect with a receipt.
pub fn delivers(response: &Response) -> bool {
    let has_receipt =
        || x402::has_settled(&response.headers) || mpp::receipt_of(response).is_some();
    match response.status {
        200..=299 => true,
        300..=399 => response.headers.get("location").is_some() && has_receipt(),
        _ => false,
    }
}

/// [`delivers`], for an exchange.
pub(crate) trait Delivered {
    fn delivered(&self) -> bool;
}

impl Delivered for Exchange {
    fn delivered(&self) -> bool {
        self.response.as_ref().is_some_and(delivers)
    }
}

/// What a run's valid payments bought.
#[derive(Default)]
pub(crate) struct Goods<'r> {
    pub(crate) answers: Vec<&'r Exchange>,
    /// The first of those with each body, and with each `Location`.
    bodies: HashMap<&'r str, &'r Exchange>,
    places: HashMap<&'r str, &'r Exchange>,
    /// The reading of `--expect-body`.
    pub(crate) sought: Option<(&'r str, HashMap<String, Sought>)>,
}

impl<'r> Goods<'r> {
    pub(crate) fn of(record: &'r Record) -> Self {
        let valid: HashSet<_> = (record.payments.iter())
            .filter(|it| intended_defect(record.run.suite, &it.probe).is_none())
            .map(|it| &it.id)
            .collect();
        let is_paid = |it: &&Exchange| {
            it.payment.as_ref().is_some_and(|id| valid.contains(id)) && it.delivered()
        };
        let mut goods = Self {
            answers: record.exchanges.iter().filter(is_paid).collect(),
            ..Self::default()
        };
        for &exchange in goods.answers.iter().rev() {
            let Some(response) = &exchange.response else {
                continue;
            };
            // A redirect's body is the framework's.
            if exchange.served() && response.body_length > 0 {
                goods.bodies.insert(&response.body_sha256, exchange);
            }
            goods
                .places
                .extend(place(response).map(|it| (it, exchange)));
        }
        let reading = record.readings.iter().find(|it| it.probe == EXPECTED_BODY);
        goods.sought =
            reading.and_then(|it| Some((it.id.as_str(), HashMap::deserialize(&it.value).ok()?)));
        goods
    }

    pub(crate) fn sought_in(&self, exchange: &Exchange) -> Option<Sought> {
        self.sought.as_ref()?.1.get(&exchange.id).copied()
    }
}

impl<'r> Case<'r> {
    /// Whether a request that should have got nothing was served, by its status or by its content.
    pub(crate) fn served(&self, exchange: &Exchange) -> bool {
        exchange.delivered() || self.gives_goods(exchange)
    }

    /// Whether an answer has the body or the `Location` of a paid one, or the expected text. What it
    /// shares with the plain 402 proves nothing.
    pub(crate) fn gives_goods(&self, exchange: &Exchange) -> bool {
        let (goods, Some(response)) = (self.goods(), &exchange.response) else {
            return false;
        };
        let opening = self
            .record()
            .exchanges
            .iter()
            .find(|it| it.status() == Some(402));
        let plain = opening.and_then(|it| it.response.as_ref());

        let is_distinctive = exchange.served()
            || (response.body_length >= DISTINCTIVE_BYTES
                && plain.is_none_or(|it| it.body_sha256 != response.body_sha256));
        let by_body = (goods.bodies.get(response.body_sha256.as_str())).filter(|_| is_distinctive);
        let by_place = place(response)
            .filter(|it| plain.and_then(place) != Some(it))
            .and_then(|it| goods.places.get(it));
        let has_text = |it: &Exchange| goods.sought_in(it) == Some(Sought::Found);
        // An error can quote the request, and the request can hold the text.
        let by_text = goods.answers.iter().find(|it| has_text(it)).filter(|_| {
            has_text(exchange)
                && !opening.is_some_and(has_text)
                && (exchange.served() || response.status == 402)
        });
        let Some(paid) = by_body.or(by_place).or(by_text) else {
            return false;
        };
        self.cite(paid);
        if by_body.is_none() || !exchange.served() {
            self.new_in(2);
        }
        true
    }

    /// How a served request was answered, such as `200` or `402 with the paid content`.
    pub(crate) fn how_served(&self, exchange: &Exchange) -> String {
        let status = exchange.status().unwrap_or_default();
        match exchange.delivered() {
            true => status.to_string(),
            false => format!("{status} with the paid content"),
        }
    }
}

/// A `Location` that could be the goods: any but the home page and the target.
pub(crate) fn place(response: &Response) -> Option<&str> {
    response
        .headers
        .get("location")
        .filter(|it| it.starts_with(WITHHELD))
}
