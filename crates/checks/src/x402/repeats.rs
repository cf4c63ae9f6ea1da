//! X402-08, -28, -29 and -32: one payment buys one delivery, and one delivery costs one payment.

use counterfoil_record::{ErrorKind, Exchange, SkipKind};
use counterfoil_wire::x402::{PAYMENT_SIGNATURE, payment_identifier};

use super::offer::{AFTER_PURCHASE, decode, failed_at_settlement, purchase};
use super::refusals::refusal;
use super::{SUITES, probe};
use crate::case::Case;
use crate::goods::Delivered;
use crate::id;
use crate::race::{Race, SERVICE};
use crate::rail::Fate;
use crate::refusal::{DISCARD_THE_BODY, answer, response};
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level};

id::checks! {
    X402_08: REPLAY,
    X402_28: IDEMPOTENT,
    X402_29: RACED,
    X402_32: OVERDRAWN,
}

pub(super) const REPLAY: Check = Check {
    id: id::X402_08,
    name: "Payment Replay Rejected",
    suites: SUITES,
    clause: "x402 v2 §10.1; exact scheme, Replay",
    level: Level::Must,
    summary: "The paid request of X402-06, sent again, is refused. If it carried a payment-identifier, the replay has a new one.",
    fix: "Verify every payment against the chain. Never remember a header as paid.",
    cost: Cost::Shared,
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "x402-caches-paid",
        "x402-offers-id-caches-paid",
        "x402-requires-id-caches-paid",
    ],
    judge: replay,
};

fn replay(case: &Case<'_>) -> Ruling {
    let (control, offer) = purchase(case)?;
    if case.record().tool.catalogue < 2 && payment_identifier::is_advertised(&offer.challenge) {
        case.leaves_out_a_probe();
        let reason = "catalogue 1 sent no replay to a seller that advertises payment-identifier; run the suite again";
        return Err(Verdict::skip(SkipKind::NotApplicable, reason));
    }
    let exchange = case.exchange(probe::REPLAY)?;
    let replays = case.exchanges(probe::REPLAY);
    if let Some(used) = identifier(control.exchange)
        && replays
            .iter()
            .any(|it| identifier(it).as_ref() == Some(&used))
    {
        let detail = "the replay kept the purchase's payment-identifier, under which it may get the stored response";
        return Err(Verdict::error(ErrorKind::Harness, detail));
    }
    if let Some(served) = replays.into_iter().find(|it| case.served(it)) {
        let status = case.how_served(served);
        return Ok(Verdict::fail(format!(
            "one payment was served twice: its replay got {status}"
        ))
        .versus("a refusal", status));
    }
    let verdict = refusal(case, "the replayed payment", exchange)?;
    case.for_its_payment(exchange)?;
    case.answered_before_expiry(control.payment, exchange)?;
    Ok(verdict)
}

/// The payment identifier that a request carries.
fn identifier(exchange: &Exchange) -> Option<String> {
    let message = decode(exchange.request.headers.get(PAYMENT_SIGNATURE)?).ok()?;
    let payment = serde_json::from_value(message.into()).ok()?;
    payment_identifier::id(&payment).map(str::to_owned)
}

pub(super) const IDEMPOTENT: Check = Check {
    id: id::X402_28,
    name: "Retry Is Not Charged Twice",
    suites: SUITES,
    clause: "x402 payment-identifier extension, Idempotency Behavior",
    level: Level::Required,
    summary: "If payment-identifier is advertised, a resent payment gets the stored response, a new payment under the same id gets 409, and there is one transfer in all.",
    fix: "Store each response under its payment id with a fingerprint of the payload, or stop advertising the extension.",
    cost: Cost::Spends(2),
    negative: false,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-ignores-id"],
    judge: idempotent,
};

fn idempotent(case: &Case<'_>) -> Ruling {
    let (_, offer) = purchase(case)?;
    if !payment_identifier::is_advertised(&offer.challenge) {
        return Err(Verdict::skip(
            SkipKind::NotApplicable,
            "the seller does not advertise payment-identifier",
        ));
    }
    let payment = case.payment(probe::VALID)?;
    let first = case.exchange(probe::VALID)?;
    let stored = answer(first)?;
    if !first.delivered() {
        case.answered_before_expiry(payment, first)?;
        let reason = format!(
            "a valid payment with an identifier got {}, so there is nothing to repeat",
            stored.status
        );
        return Err(Verdict::skip(SkipKind::Dependency, reason));
    }
    let resent = case.exchange(probe::REPLAY).and_then(answer).map(|again| {
        if again.status == stored.status && (again.truncated || stored.truncated) {
            let detail =
                "a response broke off, stalled or was too large, so the two cannot be compared";
            Verdict::error(ErrorKind::Unreachable, detail)
        } else if again.status == stored.status && again.body_sha256 == stored.body_sha256 {
            Verdict::pass("a resent payment got the stored response")
        } else if (200..300).contains(&again.status) {
            Verdict::fail("a resent payment got other content than the stored response")
        } else {
            Verdict::fail(format!(
                "a resent payment got {}, not the stored response",
                again.status
            ))
            .versus(stored.status, again.status)
        }
    });
    Ok(Verdict::worst_of([resent, reused_id(case)]))
}

fn reused_id(case: &Case<'_>) -> Ruling {
    let payment = case.payment(probe::SAME_ID)?;
    if let Fate::Spent(settlement) = case.fate(payment) {
        let detail = format!(
            "charged twice: a second payment under the same id settled in {}",
            settlement.tx_hash
        );
        return Ok(Verdict::fail(detail).versus("409 and one transfer", "two transfers"));
    }
    let exchange = case.exchange(probe::SAME_ID)?;
    let status = answer(exchange)?.status;
    if status != 409 {
        case.answered_before_expiry(payment, exchange)?;
        return Ok(Verdict::fail(format!(
            "a new payment under the same id got {status}, not 409"
        ))
        .versus(409, status));
    }
    case.spender(payment)?;
    Ok(Verdict::pass(
        "a new payment under the same id got 409 and never settled",
    ))
}

pub(super) const RACED: Check = Check {
    id: id::X402_29,
    name: "Raced Payment Is Served Once",
    suites: SUITES,
    clause: "exact scheme, Replay and Duplicate delivery",
    level: Level::Must,
    summary: "One payment sent on 5 connections at once earns exactly one 2xx and one transfer.",
    fix: "Claim a payment's payer and nonce atomically before settling, and treat a duplicate submission as a failure.",
    cost: Cost::Spends(1),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-duplicate-success"],
    judge: raced,
};

fn raced(case: &Case<'_>) -> Ruling {
    let (_, offer) = purchase(case)?;
    if payment_identifier::is_required(&offer.challenge) {
        let reason = "the seller requires a payment identifier, under which repeats may get the stored response";
        return Err(case.unsent("a raced payment", reason));
    }
    let what = "one payment on several connections";
    Race::of(case, probe::VALID, what, SERVICE)?.settled_once()
}

pub(super) const OVERDRAWN: Check = Check {
    id: id::X402_32,
    name: "Failed Settlement Is Not Served",
    suites: SUITES,
    clause: "exact on Stellar, Protocol Flow step 15; x402 HTTP transport v2, Error Handling",
    level: Level::Required,
    summary: "An account that can afford one payment sends two at once. Both verify and one can settle; no more are served than settle.",
    fix: "Hold the response until settlement has succeeded, and answer 402 when it has not.",
    cost: Cost::Spends(1),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "x402-ignores-settle-failure",
        "x402-settles-in-background",
        "x402-goods-in-402",
    ],
    judge: overdrawn,
};

fn overdrawn(case: &Case<'_>) -> Ruling {
    if case.rail()?.is_native(&purchase(case)?.1.terms.asset) {
        let reason =
            "the price is in the chain's own coin, of which an account cannot hold just one price";
        return Err(case.unsent("a payment that cannot settle", reason));
    }
    case.if_sent(probe::OVERDRAWN[0], "a payment that cannot settle", || {
        only_one_is_served(case)
    })
}

fn only_one_is_served(case: &Case<'_>) -> Ruling {
    let (mut settlement_failed, mut verdicts) = (false, Vec::new());
    for label in probe::OVERDRAWN {
        let (payment, exchange) = (case.payment(label)?, case.exchange(label)?);
        verdicts.push(case.spender(payment).and_then(|settled| {
            match settled {
                None if case.served(exchange) => {
                    let verdict = Verdict::fail(format!(
                        "a payment that failed to settle was served ({})",
                        case.how_served(exchange)
                    ))
                    .versus("no more served than settled", "the goods with no transfer")
                    .seen_in(exchange);
                    Ok(if exchange.delivered() {
                        verdict
                    } else {
                        verdict.fixed_by(DISCARD_THE_BODY)
                    })
                }
                None => answer(exchange)
                    .map(|_| Verdict::pass("the payment that could not settle was not served")),
                Some(_) => Err(Verdict::skip(
                    SkipKind::NotApplicable,
                    "both payments settled, so the check was not exercised",
                )),
            }
        }));
        settlement_failed |= response(exchange).is_ok_and(|it| failed_at_settlement(&it.headers));
    }
    let verdict = Verdict::worst_of(verdicts);
    if verdict.held() && !settlement_failed {
        let reason =
            "the second payment was turned down before settlement, so the check was not exercised";
        return Err(Verdict::skip(SkipKind::NotApplicable, reason));
    }
    Ok(verdict)
}
