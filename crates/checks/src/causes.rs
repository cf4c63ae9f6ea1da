//! Causes on the tester's side, which must be ruled out before an answer is held against a seller
//! or counted in its favour: the request, terms that changed, a rate limit, and the seller's own RPC.

use std::collections::HashSet;

use counterfoil_record::{ErrorKind, Exchange, Payment, Record, Response, SkipKind, Suite};

use serde_json::Value;

use crate::case::Case;
use crate::evidence::Evidence;
use crate::goods::Delivered;
use crate::label::intended_defect;
use crate::rail::Rail;
use crate::verdict::{Verdict, quote};
use crate::{CHALLENGE, charge};

/// The label of a request that met a rate limit, and was sent again.
pub const HELD_BACK: &str = "rate-limited";
const VARY: &str = "put {{unique}} in the URL, a header or the body to vary it";

/// What HTTP clients say of a server that is down, in lower case. An MPP seller passes it on as its reason.
const OUTAGE_WORDS: [&str; 12] = [
    "econnrefused",
    "econnreset",
    "etimedout",
    "enotfound",
    "eai_again",
    "fetch failed",
    "socket hang up",
    "network error",
    "status code 5",
    "status code 429",
    "timeout of ",
    "no rpc",
];

/// Whether an MPP refusal gives as its reason that a server behind the seller did not answer.
pub fn blames_its_rpc(response: &Response) -> bool {
    let detail = crate::mpp::problem_of(response).map(|it| it.detail.to_lowercase());
    matches!(response.status, 402 | 500)
        && detail.is_some_and(|it| OUTAGE_WORDS.iter().any(|word| it.contains(word)))
}

pub(crate) fn was_held_back(exchange: &Exchange) -> bool {
    exchange.probe == HELD_BACK && matches!(exchange.status(), Some(429 | 503))
}

/// Whether the seller gave other terms with every quote, and yet took the first payment. A refusal
/// that names other terms then says nothing about its cause.
pub fn honours_old_quotes(record: &Record) -> bool {
    let mut paid = record
        .exchanges
        .iter()
        .filter(|it| it.payment.is_some() && !was_held_back(it));
    let quotes = (record.exchanges.iter()).filter(|it| it.probe == CHALLENGE || it.id == "e1");
    let evidence = Evidence::new(record);
    let terms: Vec<_> = quotes.filter_map(|it| asked(&evidence, it)).collect();
    paid.next().is_some_and(Exchange::delivered)
        && terms.len() > 1
        && HashSet::<_>::from_iter(&terms).len() == terms.len()
}

/// The asset, recipient and price in a 402.
fn asked(evidence: &Evidence<'_>, exchange: &Exchange) -> Option<(String, String, i128)> {
    let record = evidence.record;
    let headers = &exchange
        .response
        .as_ref()
        .filter(|it| it.status == 402)?
        .headers;
    let rail = Rail::of(&record.run.network)?;
    match record.run.suite {
        Suite::X402 => evidence
            .x402_offer(headers, rail)
            .ok()
            .map(|it| (it.terms.asset, it.terms.pay_to, it.price)),
        Suite::MppCharge => charge::Offer::read(headers, rail.stellar()?)
            .ok()
            .map(|it| {
                (
                    it.terms.currency.to_string(),
                    it.terms.recipient.to_string(),
                    it.terms.amount,
                )
            }),
        _ => None,
    }
}

impl Case<'_> {
    /// Whether the answer to a payment names other terms than the payment met.
    pub(crate) fn was_repriced(&self, payment: &Payment, exchange: &Exchange) -> bool {
        let record = self.record();
        let before = record
            .exchange(&payment.challenge)
            .and_then(|it| asked(self.evidence, it));
        before
            .zip(asked(self.evidence, exchange))
            .is_some_and(|(before, after)| before != after)
    }

    /// Requires that the terms did not change under a payment that was refused.
    pub(crate) fn on_the_same_terms(
        &self,
        payment: &Payment,
        exchange: &Exchange,
    ) -> Result<(), Verdict> {
        let is_bad = intended_defect(self.record().run.suite, &payment.probe).is_some();
        if !self.was_repriced(payment, exchange) || (is_bad && honours_old_quotes(self.record())) {
            return Ok(());
        }
        self.new_in(2);
        let detail = "the terms changed between the quote and the payment, so its refusal proves nothing; run again when the price holds still";
        Err(Verdict::error(ErrorKind::Configuration, detail))
    }

    /// Requires that a seller does not put its answer down to an outage, in which any payment gets it.
    pub(crate) fn rpc_was_up(&self, exchange: &Exchange) -> Result<(), Verdict> {
        let speaks_mpp = matches!(
            self.record().run.suite,
            Suite::MppCharge | Suite::MppChannel
        );
        let Some(response) = exchange
            .response
            .as_ref()
            .filter(|it| speaks_mpp && blames_its_rpc(it))
        else {
            return Ok(());
        };
        self.new_in(2);
        let detail = format!(
            "the seller's own RPC seems to have been down ({}), so its answer proves nothing; run again",
            explanation(response)
        );
        Err(Verdict::error(ErrorKind::Unreachable, detail))
    }

    /// Requires that a valid payment was not turned down for the request around it. A 400 can mean
    /// either, so it accuses nobody.
    pub(crate) fn for_a_sound_request(&self, exchange: &Exchange) -> Result<(), Verdict> {
        let Some(response) = exchange
            .response
            .as_ref()
            .filter(|it| it.status != 402 && (400..500).contains(&it.status))
        else {
            return Ok(());
        };
        self.new_in(2);
        let (status, text) = (response.status, explanation(response));
        let mut earlier =
            (self.goods().answers.iter()).take_while(|it| it.sent_at <= exchange.sent_at);
        Err(match earlier.next() {
            Some(_) => Verdict::skip(
                SkipKind::ResourceConsumed,
                format!("the request that was served before now gets {status} ({text}); {VARY}"),
            ),
            None => Verdict::error(
                ErrorKind::Configuration,
                format!(
                    "the paid request got {status} ({text}); check your request: the URL, --method, --body and --header"
                ),
            ),
        })
    }

    /// Requires that a bad payment was not refused just as a valid one was, for repeating a request.
    pub(crate) fn for_its_payment(&self, exchange: &Exchange) -> Result<(), Verdict> {
        let record = self.record();
        let Some(status) = exchange
            .status()
            .filter(|it| *it != 402 && (400..500).contains(it))
        else {
            return Ok(());
        };
        let seconds = (record.payments.iter())
            .filter(|it| it.check == crate::id::X402_26 || it.check == crate::id::MPP_29);
        let mut answers = seconds.flat_map(|payment| {
            (record.exchanges.iter()).filter(|it| it.payment.as_ref() == Some(&payment.id))
        });
        let Some(alike) = answers.find(|it| it.status() == Some(status) && !was_held_back(it))
        else {
            return Ok(());
        };
        self.cite(alike);
        self.new_in(2);
        Err(Verdict::skip(
            SkipKind::ResourceConsumed,
            format!(
                "a valid payment got the same {status}, so this refusal proves nothing; {VARY}"
            ),
        ))
    }

    /// Requires that no 503 stood in for the answer to a payment. It was taken for a rate limit, but
    /// the payment settled, so it may have hidden a 2xx.
    pub(crate) fn no_answer_was_hidden(&self, payment: &Payment) -> Result<(), Verdict> {
        let mut all = self.record().exchanges.iter();
        match all.find(|it| {
            it.check == payment.check
                && it.payment.as_ref() == Some(&payment.id)
                && was_held_back(it)
                && it.status() == Some(503)
        }) {
            Some(hidden) => Err(Verdict::error(
                ErrorKind::Unreachable,
                format!(
                    "the payment settled, and the 503 of {} may have stood in for its answer",
                    self.cite(hidden).id
                ),
            )),
            None => Ok(()),
        }
    }
}

/// What an error's body says, for a reader.
pub(crate) fn explanation(response: &Response) -> String {
    let body = response.body.as_deref().unwrap_or_default().trim();
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let text = ["detail", "message", "error"]
        .into_iter()
        .find_map(|it| json[it].as_str());
    match text.unwrap_or(body) {
        "" | "{}" => "no reason given".to_owned(),
        text => quote(text),
    }
}
