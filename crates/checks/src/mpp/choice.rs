//! Which of a 402's challenges a run is about. Probes and judges must agree on that.

use counterfoil_record::{ErrorKind, Exchange, Headers, Suite};
use counterfoil_wire::mpp::{self, Challenge, ChallengeError};
use counterfoil_wire::stellar::Network;
use serde_json::Value;

use super::probe;
use crate::case::Case;
use crate::id;
use crate::refusal::response;
use crate::verdict::Verdict;

/// The sound Stellar challenges of a suite's intent, best first: those on `network`, then those
/// in USDC, and otherwise in the seller's order.
pub fn offered(headers: &Headers, suite: Suite, network: Network) -> Vec<Challenge> {
    let mut challenges: Vec<Challenge> = parsed(headers).into_iter().flatten().collect();
    challenges.retain(|challenge| challenge.is_stellar(intent(suite)));
    challenges.sort_by_cached_key(|challenge| {
        let terms: Value = challenge.terms().unwrap_or_default();
        (
            terms["methodDetails"]["network"] != network.caip2(),
            terms["currency"] != network.usdc(),
        )
    });
    challenges
}

/// The challenge that a run answers: the first of those [`offered`].
pub fn chosen(headers: &Headers, suite: Suite, network: Network) -> Option<Challenge> {
    offered(headers, suite, network).into_iter().next()
}

/// The challenge that the run answers in this exchange, or why it has none to answer.
pub(crate) fn chosen_in(case: &Case<'_>, exchange: &Exchange) -> Result<Challenge, Verdict> {
    let (headers, suite) = (&response(exchange)?.headers, case.record().run.suite);
    let network = case.network()?;
    chosen(headers, suite, network).ok_or_else(|| {
        let (other, command) = match suite {
            Suite::MppChannel => (mpp::CHARGE, Suite::MppCharge),
            _ => (mpp::CHANNEL, Suite::MppChannel),
        };
        let reason = format!("the target offers no stellar {}", intent(suite));
        let verdict = Verdict::error(ErrorKind::Configuration, reason);
        match chosen(headers, command, network) {
            Some(_) => verdict.and(format!("it offers a {other}: run `counterfoil {command}`")),
            None => verdict,
        }
    })
}

/// The run's first exchange.
pub(crate) fn opening<'r>(case: &Case<'r>) -> Result<&'r Exchange, Verdict> {
    case.of(id::MPP_20).exchange(probe::UNPAID)
}

/// The challenge whose form is judged. A seller that offers no Stellar payment still has one.
pub(super) fn subject(case: &Case<'_>, exchange: &Exchange) -> Result<Challenge, Verdict> {
    chosen_in(case, exchange).or_else(|verdict| {
        let all = parsed(&response(exchange)?.headers);
        all.into_iter().flatten().next().ok_or(verdict)
    })
}

/// Every `Payment` challenge of a response, sound or not.
pub(super) fn parsed(headers: &Headers) -> Vec<Result<Challenge, ChallengeError>> {
    Challenge::parse_all(headers.all(mpp::CHALLENGE_HEADER))
}

fn intent(suite: Suite) -> &'static str {
    match suite {
        Suite::MppChannel => mpp::CHANNEL,
        _ => mpp::CHARGE,
    }
}
