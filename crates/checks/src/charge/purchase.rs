//! MPP-01 and -30: a valid payment is served and settled, and a settled one is served.

use counterfoil_record::{ErrorKind, Exchange, Payment, Response};
use counterfoil_wire::mpp::{ChargePayload, Credential, ProblemCode};

use super::offer::{AFTER_PURCHASE, Flow, not_applicable, offer_for, offer_in, otherwise_sound};
use super::{SUITES, probe};
use crate::case::Case;
use crate::goods::Delivered;
use crate::id;
use crate::mpp::{opening, problem_of, receipt_of};
use crate::rail::stellar::behind_muxed;
use crate::rail::{Settled, Transfer};
use crate::refusal::{answer, answer_to_settled, moved_exactly, names, response};
use crate::verdict::{Ruling, Verdict, quote};
use crate::{Check, Cost, Level, Need};

id::checks! {
    MPP_01: SETTLED,
    MPP_30: SERVED,
}

pub(super) const SETTLED: Check = Check {
    id: id::MPP_01,
    name: "Charge Settlement On-Chain",
    suites: SUITES,
    clause: "Stellar charge §10.1-10.4",
    level: Level::Must,
    summary: "A valid payment, made as the challenge asks, gets a 2xx, and its receipt names a transaction that made exactly one transfer: the price, from the payer to the recipient.",
    fix: "Submit the payment, wait until it has succeeded, and only then serve, with its hash as the receipt's reference.",
    cost: Cost::Spends(1),
    negative: false,
    needs: &[Need::Passed(id::MPP_20), Need::Passed(id::MPP_22)],
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-charge-never-settles", "mpp-charge-muxed-unreadable"],
    judge: settled,
};

fn settled(case: &Case<'_>) -> Ruling {
    offer_in(case, opening(case)?)?;
    bought(case)
}

/// Judges a check's valid payment from end to end.
pub(super) fn bought(case: &Case<'_>) -> Ruling {
    let payment = case.payment(probe::VALID)?;
    let sendings = case.sendings(payment);
    let Some(served) = sendings.iter().find(|it| it.delivered()) else {
        return not_served(case, payment);
    };
    let receipt = receipt_of(response(served)?);
    let Some(settled) = case.spender(payment)? else {
        let verdict = Verdict::fail("a valid payment was served, but never settled");
        return Ok(verdict.versus("a transfer on chain", "none before the payment expired"));
    };
    let (hash, terms) = (&settled.stored.tx_hash, offer_for(case, payment)?.terms);
    let owed = Transfer {
        asset: terms.currency.to_string(),
        from: case.payer()?.to_owned(),
        to: terms.recipient.to_string(),
        amount: terms.amount,
    };
    moved_exactly(settled, &owed)?;
    let wrong = |what: String| Verdict::fail(format!("the payment settled in {hash}, but {what}"));
    let receipt = receipt
        .ok_or_else(|| wrong("the response has no Payment-Receipt".to_owned()))?
        .map_err(|problem| wrong(format!("Payment-Receipt cannot be read: {problem}")))?;
    if !names(&receipt.reference, settled) {
        let verdict = wrong(format!("the receipt names {}", quote(&receipt.reference)));
        return Ok(verdict.versus(hash, &receipt.reference));
    }
    let turned_away = sendings.iter().find(|it| it.status() == Some(402));
    if let Some(refusal) = turned_away.filter(|_| is_push(served)) {
        return Ok(paid_and_refused(refusal, hash)?
            .and("the same hash was served under a new challenge")
            .and("a seller that cannot look a hash up owes a 5xx, where the official SDK answers 402"));
    }
    let verdict = Verdict::pass(format!(
        "{} base units of {} reached {} in {hash}",
        terms.amount, terms.currency, terms.recipient
    ));
    let verdict = verdict.referring_to(hash);
    Ok(
        match sendings
            .iter()
            .find_map(|it| it.status().filter(|it| matches!(it, 402 | 500..)))
        {
            Some(status) => verdict.and(format!(
                "it got {status} first, and was served when sent again"
            )),
            None => verdict,
        },
    )
}

/// A valid payment that earned no 2xx is the seller's fault only once the chain has spoken.
fn not_served(case: &Case<'_>, payment: &Payment) -> Ruling {
    let exchange = case
        .sendings(payment)
        .pop()
        .ok_or_else(|| case.unprobed())?;
    if let Some(settled) = case.spender(payment)? {
        if exchange.status() == Some(403) {
            let detail = "the payment was taken and the request denied by policy (403); test a request that the service allows";
            return Err(Verdict::error(ErrorKind::Configuration, detail));
        }
        return charged_without_service(case, payment, settled);
    }
    let response = answer(exchange)?;
    case.for_a_sound_request(exchange)?;
    case.rpc_was_up(exchange)?;
    case.on_the_same_terms(payment, exchange)?;
    case.answered_before_expiry(payment, exchange)?;
    otherwise_sound(case, payment, exchange)?;
    let (status, reason) = (response.status, stated_reason(response));
    let code = problem_of(response).and_then(|it| it.code());
    let verdict = Verdict::fail(format!("a valid payment got {status} ({reason})"));
    let offer = offer_for(case, payment)?;
    let recipient = offer.terms.recipient.to_string();
    let behind = behind_muxed(&recipient);
    if offer.flow == Flow::Sponsored && behind.as_ref().unwrap_or(&recipient) == case.payer()? {
        let detail = "the payer is the seller's own recipient, and a sponsor must refuse to pay itself; use another key";
        return Err(Verdict::error(ErrorKind::Configuration, detail));
    }
    if behind.is_some() {
        let cause = "the official SDK cannot verify a payment to a muxed recipient";
        return Ok(verdict.versus("2xx", status).and(cause));
    }
    // Both are the right answer from a seller whose RPC or network is in trouble.
    if status >= 500 || code == Some(ProblemCode::SettlementFailed) {
        let detail = format!(
            "the seller could not get a valid payment on chain: {status} ({reason}); the buyer was not charged"
        );
        return Err(Verdict::error(ErrorKind::Unreachable, detail));
    }
    Ok(verdict.versus("2xx", status))
}

fn charged_without_service(case: &Case<'_>, payment: &Payment, settled: &Settled<'_>) -> Ruling {
    let hash = &settled.stored.tx_hash;
    let sendings = case.sendings(payment);
    let settled_in = |it: Verdict| it.and(format!("the payment settled in {hash}"));
    for exchange in &sendings {
        answer_to_settled(exchange, hash)?;
    }
    let last = sendings.last().ok_or_else(Verdict::unprobed)?;
    let status = response(last)?.status;
    if (300..400).contains(&status) {
        answer(last).map_err(settled_in)?;
    }
    // A charge settles before the handler runs, and no clause spares a request that is itself wrong.
    if matches!(status, 400 | 404..=422) {
        case.for_a_sound_request(last).map_err(settled_in)?;
    }
    case.no_answer_was_hidden(payment)?;
    if is_push(last) {
        // The buyer still holds the proof, so an outage has not cost it the payment.
        let kept = format!("the payment in {hash} can be presented again");
        answer(last).map_err(|it| it.and(&kept))?;
        if status >= 500 {
            let detail = format!("the seller answered {status} to a pushed payment; {kept}");
            return Err(Verdict::error(ErrorKind::Unreachable, detail));
        }
        return paid_and_refused(last, hash);
    }
    let verdict = Verdict::fail(format!(
        "charged, not served: the {} payment of {} settled in {hash}, yet got {status}",
        payment.probe, payment.check
    ));
    let verdict = verdict.versus("2xx", status).seen_in(last);
    Ok(match status {
        402 => verdict.and("a 402 invites the buyer to pay again"),
        _ => verdict,
    })
}

fn paid_and_refused(refusal: &Exchange, hash: &str) -> Ruling {
    let response = response(refusal)?;
    let (status, reason) = (response.status, stated_reason(response));
    let detail = format!("paid, not served: the pushed payment {hash} got {status} ({reason})");
    Ok(Verdict::fail(detail).versus("2xx", status))
}

pub(super) const SERVED: Check = Check {
    id: id::MPP_30,
    name: "Settled Means Served",
    suites: SUITES,
    clause: "Payment scheme §4.2; Stellar charge §10.1, §10.2, §10.4",
    level: Level::Must,
    summary: "Every payment of the run that the seller settled earned a 2xx with a receipt, or a 403. Never a 402.",
    fix: "Poll until the transaction has succeeded, failed or expired. A 402 for one that then lands makes the buyer pay twice.",
    cost: Cost::Shared,
    negative: false,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-charge-stops-waiting"],
    judge: served,
};

fn served(case: &Case<'_>) -> Ruling {
    let nothing = || not_applicable("the seller settled no payment");
    let each = case.record().payments.iter().map(|payment| {
        let sendings = case.sendings(payment);
        if sendings.iter().all(|it| is_push(it)) {
            return Err(nothing());
        }
        let settled = case.spender(payment)?.ok_or_else(nothing)?;
        let delivered = sendings.iter().find(|it| it.delivered());
        let denied = sendings.iter().any(|it| it.status() == Some(403));
        match delivered {
            Some(exchange) if receipt_of(response(exchange)?).is_none() => Ok(Verdict::fail(
                format!("{} was served with no receipt", settled.stored.tx_hash),
            )),
            None if !denied => charged_without_service(case, payment, settled),
            _ => Ok(Verdict::pass(
                "every payment that the seller settled was answered for",
            )),
        }
    });
    Ok(Verdict::worst_of(each.chain([Err(nothing())])))
}

/// Whether a request presents a hash, so that the buyer and not the seller moved the money.
fn is_push(exchange: &Exchange) -> bool {
    let headers = exchange.request.headers.0.iter();
    let mut payloads = headers.filter_map(|(_, it)| Credential::from_header(it).ok()?.proof().ok());
    payloads.any(|payload| !matches!(payload, ChargePayload::Transaction { .. }))
}

/// The seller's own explanation, which is shown and decides nothing.
fn stated_reason(response: &Response) -> String {
    let detail = problem_of(response).map(|problem| problem.detail);
    (detail.filter(|it| !it.is_empty())).map_or("no reason given".to_owned(), |it| quote(&it))
}
