//! Reading what `/verify` and `/settle` answered.

use counterfoil_record::{ErrorKind, Exchange, Response};
use counterfoil_wire::x402::SETTLEMENT_PENDING;
use serde_json::Value;
use url::Url;

use super::probe;
use crate::case::Case;
use crate::rail::Rail;
use crate::refusal::{answer, response};
use crate::verdict::{Verdict, quote};
use crate::x402::is_internal_error;

/// One of the two endpoints that take a payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// `POST /verify`.
    Verify,
    /// `POST /settle`.
    Settle,
}

impl Endpoint {
    /// Its path below the facilitator's URL.
    pub fn path(self) -> &'static str {
        match self {
            Self::Verify => "verify",
            Self::Settle => "settle",
        }
    }

    /// The endpoint that an exchange went to.
    pub(super) fn of(exchange: &Exchange) -> Option<Self> {
        let url = Url::parse(&exchange.request.url).ok()?;
        let last = url.path_segments()?.next_back()?;
        [Self::Verify, Self::Settle]
            .into_iter()
            .find(|it| it.path() == last)
    }

    /// The names of the field that gives its decision, and of the one that gives the reason.
    pub(super) fn fields(self) -> (&'static str, &'static str) {
        match self {
            Self::Verify => ("isValid", "invalidReason"),
            Self::Settle => ("success", "errorReason"),
        }
    }
}

/// Whether `/settle` gave a final refusal, after which the same payment may be sent again.
pub fn refused_to_settle(exchange: &Exchange) -> bool {
    Reply::of(exchange).is_ok_and(|it| {
        it.endpoint == Endpoint::Settle && it.decision() == Some(false) && !it.is_pending()
    })
}

/// Whether the facilitator reported a fault of its own, as it would for any payment while its
/// RPC is down. The official SDK does so with status 200.
pub fn may_be_outage(exchange: &Exchange) -> bool {
    Reply::of(exchange).is_ok_and(|it| {
        it.decision() != Some(true)
            && (it.status >= 500 || it.reason().is_some_and(is_internal_error))
    })
}

/// The answer to a bad payment. One that an outage would explain is the payment's doing only
/// if the next valid payment was accepted.
pub(super) fn reply_to_bad(case: &Case<'_>, exchange: &Exchange) -> Result<Reply, Verdict> {
    let reply = Reply::of(exchange)?;
    if !may_be_outage(exchange) {
        return Ok(reply);
    }
    let mut later = case.later_than(exchange);
    let next = later.find(|it| it.probe == probe::STILL_UP && Reply::of(it).is_ok());
    if next.is_some_and(|it| verified(case.cite(it))) {
        return Ok(reply);
    }
    let detail = format!(
        "a bad payment got {}, but a valid one was then not accepted either, so the facilitator may have been down",
        reply.summary()
    );
    Err(Verdict::error(ErrorKind::Unreachable, detail))
}

/// The facilitator's own answer to a payment.
pub(super) struct Reply {
    pub(super) endpoint: Endpoint,
    pub(super) status: u16,
    /// Null unless the body is JSON.
    pub(super) body: Value,
}

impl Reply {
    /// The specification sets no status for a refusal, so a decision counts under any but a
    /// gateway's: a rate limiter that says `isValid:false` has not looked at the payment.
    pub(super) fn of(exchange: &Exchange) -> Result<Self, Verdict> {
        let response = response(exchange)?;
        let body = json(response);
        let reply = Self {
            endpoint: Endpoint::of(exchange).ok_or_else(Verdict::unprobed)?,
            status: response.status,
            body: body.clone().unwrap_or_default(),
        };
        if reply.decision() != Some(true) && !reply.is_pending() {
            answer(exchange)?;
            body?;
        }
        Ok(reply)
    }

    pub(super) fn decision(&self) -> Option<bool> {
        self.body[self.endpoint.fields().0].as_bool()
    }

    pub(super) fn reason(&self) -> Option<&str> {
        self.body[self.endpoint.fields().1]
            .as_str()
            .filter(|it| !it.is_empty())
    }

    /// Whether the payment is said to be submitted, with its outcome not yet known.
    pub(super) fn is_pending(&self) -> bool {
        self.endpoint == Endpoint::Settle
            && self.decision() == Some(false)
            && self.reason() == Some(SETTLEMENT_PENDING)
    }

    pub(super) fn hash(&self) -> &str {
        self.body["transaction"].as_str().unwrap_or_default()
    }

    /// The answer in a few words, to follow "answered".
    pub(super) fn summary(&self) -> String {
        let field = self.endpoint.fields().0;
        match (self.decision(), self.reason()) {
            (None, _) => format!("{} with no {field}", self.status),
            (Some(decision), None) => format!("{field}:{decision}"),
            (Some(decision), Some(reason)) => format!("{field}:{decision} ({})", quote(reason)),
        }
    }

    /// A `payer` that is present and is not the buyer.
    pub(super) fn wrong_payer(&self, buyer: &str, rail: Rail) -> Option<Verdict> {
        let named = &self.body["payer"];
        let detail = format!(
            "/{} names someone other than the buyer as payer",
            self.endpoint.path()
        );
        (!named.is_null() && !rail.names(named, buyer))
            .then(|| Verdict::fail(detail).versus(buyer, named))
    }

    /// Judges the way in which a bad payment, described as `what`, was not accepted.
    pub(super) fn refusal_of(&self, what: &str) -> Verdict {
        let (field, status) = (self.endpoint.fields().0, self.status);
        match (self.decision(), status) {
            (Some(_), ..500) => Verdict::pass(what),
            (Some(_), _) => Verdict::warn(format!(
                "{what} was refused, but with status {status}, as if the fault were the facilitator's"
            )),
            (None, 400..500) => Verdict::warn(format!(
                "{what} was refused with {status}, but with no {field} (see FAC-13)"
            )),
            (None, _) => Verdict::fail(format!(
                "{what} was not accepted, but got {} in place of a refusal",
                self.summary()
            ))
            .versus(format!("{field}:false"), status),
        }
    }
}

/// Whether `/verify` called the payment valid.
pub(super) fn verified(exchange: &Exchange) -> bool {
    Reply::of(exchange)
        .is_ok_and(|it| it.endpoint == Endpoint::Verify && it.decision() == Some(true))
}

/// Whether `/settle` says that it submitted the payment.
pub(super) fn submitted(exchange: &Exchange) -> bool {
    Reply::of(exchange).is_ok_and(|it| {
        it.endpoint == Endpoint::Settle && (it.decision() == Some(true) || it.is_pending())
    })
}

/// A body as JSON, null if it is something else, or no verdict if the record lacks part of it.
pub(super) fn json(response: &Response) -> Result<Value, Verdict> {
    match &response.body {
        _ if response.truncated => Err(Verdict::error(
            ErrorKind::Unreachable,
            "the answer broke off, stalled or was too large",
        )),
        Some(body) => Ok(serde_json::from_str(body).unwrap_or_default()),
        None if response.body_length == 0 => Ok(Value::Null),
        None => Err(Verdict::error(
            ErrorKind::Harness,
            "the answer was too large to record, or not text",
        )),
    }
}

/// The verdict on several bad payments, whose passes are their descriptions.
pub(super) fn all_refused(parts: Vec<Result<Verdict, Verdict>>, lead: &str) -> Verdict {
    let mut verdict = Verdict::of_variants(parts);
    if verdict.status() == counterfoil_record::Status::Pass {
        verdict.detail = format!("{lead}: {}", verdict.detail);
    }
    verdict
}
