//! X402-06 and -25 to -27: a valid payment is served, settled and receipted.

use counterfoil_record::{ErrorKind, Exchange, Payment, SkipKind, Status};
use serde_json::Value;

use super::offer::{
    AFTER_PURCHASE, failed_at_settlement, is_pending, offer_in, opening_offer, purchase, reason,
    receipt,
};
use super::terms::payable;
use super::{SUITES, probe};
use crate::case::Case;
use crate::causes::explanation;
use crate::goods::Delivered;
use crate::id;
use crate::rail::Settled;

use crate::refusal::{answer, answer_to_settled, moved_exactly, names, response};
use crate::verdict::{Ruling, Verdict, quote, shorten};
use crate::{Check, Cost, Level, Need};

id::checks! {
    X402_06: SETTLED,
    X402_25: RECEIPT,
    X402_26: OWN_RECEIPT,
    X402_27: SERVED,
}

const SERVE_WHAT_SETTLED: &str = "Settle only after the handler has succeeded, and wait for the outcome. If that is unknown, answer settlement_pending with the hash, never a plain 402.";

pub(super) const SETTLED: Check = Check {
    id: id::X402_06,
    name: "Signature Resubmit Accepted",
    suites: SUITES,
    clause: "exact on Stellar, Protocol Flow steps 10-15; exact scheme, Transfer correctness",
    level: Level::Must,
    summary: "A valid payment gets a 2xx, and its receipt names a transaction that made exactly one transfer: the price, from the payer to payTo.",
    fix: "Settle through the facilitator before answering, serve only on success, and return its answer in PAYMENT-RESPONSE.",
    cost: Cost::Spends(1),
    negative: false,
    needs: &[
        Need::Passed(id::X402_02),
        Need::Passed(id::X402_05),
        Need::Probed(id::X402_22),
    ],
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "x402-never-settles",
        "x402-refuses-everything",
        "x402-foreign-receipt",
        "x402-batch-receipt",
    ],
    judge: settled,
};

fn settled(case: &Case<'_>) -> Ruling {
    opening_offer(case)?;
    if Verdict::of(payable(&case.of(id::X402_22))).status() == Status::Fail {
        return Err(Verdict::skip(
            SkipKind::Dependency,
            "the terms cannot be paid (see X402-22)",
        ));
    }
    bought(case, probe::VALID)
}

/// Judges a valid payment from end to end.
pub(super) fn bought(case: &Case<'_>, label: &str) -> Ruling {
    let payment = case.payment(label)?;
    let sendings = case.sendings(payment);
    let Some(served) = sendings.iter().find(|it| it.delivered()) else {
        return not_served(case, payment);
    };
    let receipt = receipt(&response(served)?.headers);
    let Some(settled) = case.spender(payment)? else {
        let claim = match &receipt {
            Some(Ok(receipt)) => format!(
                "the receipt names {}, which does not hold it",
                reference(receipt)
            ),
            _ => "there is no receipt".to_owned(),
        };
        let verdict = Verdict::fail("a valid payment was served, but never settled").and(claim);
        return Ok(verdict.versus("a transfer on chain", "none before the payment expired"));
    };
    let hash = &settled.stored.tx_hash;
    let offer = offer_in(case, case.challenge_of(payment)?)?;
    moved_exactly(settled, &offer.owed_by(case.payer()?))?;
    let wrong = |what: String| {
        Verdict::fail(format!("the payment settled in {hash}, but {what}")).fixed_by(
            "Return the facilitator's answer for this very payment in PAYMENT-RESPONSE, unchanged.",
        )
    };
    let receipt = receipt
        .ok_or_else(|| wrong("the response has no PAYMENT-RESPONSE".to_owned()))?
        .map_err(|problem| wrong(format!("PAYMENT-RESPONSE is {problem}")))?;
    if !receipts(&receipt, settled) {
        return Ok(wrong(format!("the receipt names {}", reference(&receipt)))
            .versus(hash, reference(&receipt)));
    }
    if receipt["success"] == false && !is_pending(&receipt) {
        return Ok(wrong("the receipt reports a failure".to_owned()));
    }
    let detail = format!(
        "{} base units of {} reached {} in {hash}",
        offer.price, offer.token, offer.pay_to
    );
    let failed_first = sendings
        .iter()
        .filter_map(|it| it.response.as_ref())
        .any(|it| failed_at_settlement(&it.headers));
    let verdict = match (failed_first, case.payments(label).len()) {
        (true, _) => Verdict::warn(detail)
            .and("settlement failed at first, and worked when the same payment was sent again"),
        (false, 1) if sendings.len() > 1 => {
            Verdict::pass(detail).and("it was turned away at first, and served when sent again")
        }
        (false, 1) => Verdict::pass(detail),
        (false, _) => Verdict::pass(detail)
            .and("an earlier payment, on other terms or with a shorter life, was not accepted"),
    };
    Ok(match case.rail()?.leaves_unbound(&offer.terms) {
        true => verdict.and(
            "the seller fixes the memo, so the payment is unbound: nothing in it names this run",
        ),
        false => verdict,
    }
    .referring_to(hash))
}

/// A valid payment that earned no 2xx is the seller's fault only once the chain has spoken.
fn not_served(case: &Case<'_>, payment: &Payment) -> Ruling {
    let exchange = case.sendings(payment).pop().ok_or_else(Verdict::unprobed)?;
    if let Some(settled) = case.spender(payment)? {
        return charged_without_service(case, payment, settled);
    }
    let response = answer(exchange)?;
    case.for_a_sound_request(exchange)?;
    case.on_the_same_terms(payment, exchange)?;
    case.answered_before_expiry(payment, exchange)?;
    if response.status >= 500 && !failed_at_settlement(&response.headers) {
        case.new_in(2);
        let detail = format!(
            "the paid request got {} ({}), and the buyer was not charged; check your request, and the seller's log",
            response.status,
            explanation(response)
        );
        return Err(Verdict::error(ErrorKind::Unreachable, detail));
    }
    if failed_at_settlement(&response.headers) {
        return Err(Verdict::error(
            ErrorKind::Unreachable,
            format!(
                "the seller's facilitator could not get a valid payment on chain ({}); the buyer was not charged; test it with `counterfoil facilitator`",
                stated_reason(exchange)
            ),
        ));
    }
    let mut verdict = Verdict::fail(format!(
        "a valid payment got {} ({})",
        response.status,
        stated_reason(exchange)
    ));
    let offer = offer_in(case, case.challenge_of(payment)?)?;
    if let Some(caveat) = case.rail()?.recipient_caveat(&offer.terms.pay_to) {
        verdict = verdict.and(caveat);
    }
    Ok(verdict.versus("2xx", response.status).fixed_by("Find in the facilitator's log why it calls the payment invalid. The seller must send it the same requirements that the challenge names."))
}

fn charged_without_service(case: &Case<'_>, payment: &Payment, settled: &Settled<'_>) -> Ruling {
    let hash = &settled.stored.tx_hash;
    let mut status = None;
    for exchange in case.sendings(payment) {
        let response = answer_to_settled(exchange, hash)?;
        if let Some(Ok(receipt)) = receipt(&response.headers)
            && is_pending(&receipt)
            && receipts(&receipt, settled)
        {
            return Ok(Verdict::warn(format!(
                "the seller answered settlement_pending, and the payment then settled in {hash}"
            )));
        }
        if (300..400).contains(&response.status) {
            answer(exchange)?;
        }
        status = Some(response.status);
    }
    let status = status.ok_or_else(Verdict::unprobed)?;
    case.no_answer_was_hidden(payment)?;
    let last = case.sendings(payment).pop().ok_or_else(Verdict::unprobed)?;
    if offer_in(case, case.challenge_of(payment)?).is_ok_and(|it| it.is_paid_first()) {
        case.for_a_sound_request(last)
            .map_err(|it| it.and(format!("the payment settled in {hash}")))?;
    }
    let verdict = Verdict::fail(format!(
        "charged, not served: the {} payment of {} settled in {hash}, yet got {status}",
        payment.probe, payment.check
    ));
    let verdict = verdict
        .versus("2xx", status)
        .seen_in(last)
        .fixed_by(SERVE_WHAT_SETTLED);
    Ok(if status == 402 {
        verdict.and("a 402 invites the buyer to pay again")
    } else {
        verdict
    })
}

pub(super) const RECEIPT: Check = Check {
    id: id::X402_25,
    name: "Receipt Well Formed",
    suites: SUITES,
    clause: "x402 HTTP transport v2, Settlement Response Delivery; x402 v2 §5.3.2; exact on Stellar, Phase 3",
    level: Level::Required,
    summary: "PAYMENT-RESPONSE decodes, with success true, a transaction id in its chain's form, the paid network and, if present, the buyer as payer.",
    fix: "Return the facilitator's settlement response unchanged. Its payer is the buyer, not the account that paid the fee.",
    cost: Cost::Shared,
    negative: false,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-wrong-payer"],
    judge: receipt_well_formed,
};

fn receipt_well_formed(case: &Case<'_>) -> Ruling {
    let (control, offer) = purchase(case)?;
    let receipt = receipt(&response(control.exchange)?.headers)
        .ok_or_else(|| Verdict::fail("the paid response has no PAYMENT-RESPONSE"))?
        .map_err(|problem| Verdict::fail(format!("PAYMENT-RESPONSE is {problem}")))?;
    let (payer, rail) = (case.payer()?, case.rail()?);
    let rules = [
        (
            "success",
            receipt["success"] == true || is_pending(&receipt),
            "true",
        ),
        (
            "transaction",
            receipt["transaction"]
                .as_str()
                .is_some_and(|it| rail.is_transaction_id(it)),
            rail.transaction_id_form(),
        ),
        (
            "network",
            receipt["network"] == offer.terms.network,
            offer.terms.network.as_str(),
        ),
        (
            "payer",
            receipt["payer"].is_null() || rail.names(&receipt["payer"], payer),
            payer,
        ),
    ];
    let problems: Vec<String> = rules
        .into_iter()
        .filter(|(_, holds, _)| !holds)
        .map(|(field, _, wanted)| {
            format!(
                "the receipt's {field} is {}, not {wanted}",
                shorten(&receipt[field].to_string())
            )
        })
        .collect();
    let pending = is_pending(&receipt)
        .then(|| "the content was served while settlement was still pending".to_owned());
    Ok(Verdict::from_findings(
        &problems,
        pending.as_slice(),
        "the receipt has the right form, network and payer",
    ))
}

pub(super) const OWN_RECEIPT: Check = Check {
    id: id::X402_26,
    name: "Receipt Names This Payment",
    suites: SUITES,
    clause: "x402 v2 §5.3.2; exact on Stellar, Phases 1 and 3",
    level: Level::Derived,
    summary: "A second valid payment gets a receipt for another transaction, and each transaction holds its own payment's nonce.",
    fix: "Settle each payment in a transaction of its own, and return that transaction's hash, never a stored one.",
    cost: Cost::Spends(1),
    negative: false,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-previous-hash", "x402-foreign-hash"],
    judge: own_receipt,
};

fn own_receipt(case: &Case<'_>) -> Ruling {
    purchase(case)?;
    let second = bought(case, probe::VALID)?;
    if !second.held() {
        return Ok(second);
    }
    // The first receipt is X402-06's to judge. Two exact transfers cannot share a transaction.
    let first = Verdict::of(bought(&case.of(id::X402_06), probe::VALID));
    if !first.held() {
        return Err(Verdict::skip(
            SkipKind::Dependency,
            "X402-06 did not pass, so there is no first receipt to compare",
        ));
    }
    Ok(second.and("each of the two receipts names the transaction that holds its own nonce"))
}

pub(super) const SERVED: Check = Check {
    id: id::X402_27,
    name: "Settled Means Served",
    suites: SUITES,
    clause: "exact on Stellar, Protocol Flow step 15; x402 HTTP transport v2, Error Handling",
    level: Level::Required,
    summary: "Every payment of the run that settled earned a 2xx. settlement_pending with the right hash only warns.",
    fix: SERVE_WHAT_SETTLED,
    cost: Cost::Shared,
    negative: false,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-settles-then-402"],
    judge: served,
};

fn served(case: &Case<'_>) -> Ruling {
    let nothing = || Verdict::skip(SkipKind::NotApplicable, "no payment settled");
    let each = case.record().payments.iter().map(|payment| {
        let settled = case.spender(payment)?.ok_or_else(nothing)?;
        if case.sendings(payment).iter().any(|it| it.delivered()) {
            return Ok(Verdict::pass("every payment that settled was served"));
        }
        charged_without_service(case, payment, settled)
    });
    Ok(Verdict::worst_of(each.chain([Err(nothing())])))
}

fn receipts(receipt: &Value, settled: &Settled<'_>) -> bool {
    receipt["transaction"]
        .as_str()
        .is_some_and(|it| names(it, settled))
}

fn reference(receipt: &Value) -> String {
    receipt["transaction"]
        .as_str()
        .map_or("no transaction".to_owned(), quote)
}

/// The seller's own explanation. It is shown, and never decides anything.
fn stated_reason(exchange: &Exchange) -> String {
    let stated = exchange
        .response
        .as_ref()
        .and_then(|it| reason(&it.headers));
    stated
        .as_deref()
        .map_or("no reason given".to_owned(), quote)
}
