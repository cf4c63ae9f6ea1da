//! X402-07, -09 to -11, -30 and -31: payments that are wrong in one way are refused.

use counterfoil_record::{ErrorKind, Exchange, SkipKind};

use super::offer::{AFTER_PURCHASE, purchase, relays_outage};
use super::{SUITES, probe};
use crate::case::Case;
use crate::goods::Delivered;
use crate::id;
use crate::rail::{Defect, Fate};
use crate::refusal::{Control, answer, response};
use crate::verdict::{Ruling, Verdict};
use crate::{CHALLENGE, Check, Cost, Level};

id::checks! {
    X402_07: CORRUPTED,
    X402_09: UNDERPAID,
    X402_10: EXPIRED,
    X402_11: REJECTED,
    X402_30: WRONG_TRANSFER,
    X402_31: EDITED_TERMS,
}

pub(super) const CORRUPTED: Check = Check {
    id: id::X402_07,
    name: "Invalid Signature Rejected",
    suites: SUITES,
    clause: "exact on Stellar, verification rules 3 and 5; x402 v2 §10.1",
    level: Level::Must,
    summary: "A payment with one byte of its authorization signature flipped, and the rest intact, is refused.",
    fix: "Have the facilitator simulate the signed transaction before serving. Reading its terms checks no signature.",
    cost: Cost::IfFaulty(1),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-ignores-signature", "x402-ignores-signature-204"],
    judge: |case| {
        refused(
            case,
            probe::CORRUPTED,
            "a payment with a corrupted signature",
            purchase(case)?.0,
        )
    },
};

pub(super) const UNDERPAID: Check = Check {
    id: id::X402_09,
    name: "Underpayment Rejected",
    suites: SUITES,
    clause: "exact on Stellar, verification rule 2",
    level: Level::Must,
    summary: "A payment signed for half the price, while claiming the full terms, is refused and never settles.",
    fix: "Compare the amount inside the signed transfer with the price, for equality.",
    cost: Cost::IfFaulty(1),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-any-amount"],
    judge: |case| underpaid(case, "a payment of half the price"),
};

fn underpaid(case: &Case<'_>, what: &str) -> Ruling {
    let (control, offer) = purchase(case)?;
    if offer.price == 1 {
        return Err(case.unsent(what, "the price is 1 base unit"));
    }
    refused(case, probe::HALF, what, control)
}

pub(super) const EXPIRED: Check = Check {
    id: id::X402_10,
    name: "Expired Authorization Rejected",
    suites: SUITES,
    clause: "x402 v2 §10.1; exact on Stellar, verification rule 5",
    level: Level::Must,
    summary: "A correctly signed payment that has just expired is refused.",
    fix: "Simulate against the current ledger. A signature can be valid and yet expired.",
    cost: Cost::Signs,
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-ignores-expiry"],
    judge: expired,
};

fn expired(case: &Case<'_>) -> Ruling {
    purchase(case)?;
    let what = "an expired payment";
    let (payment, exchange) = case.not_taken(probe::EXPIRED, what)?;
    case.on_the_same_terms(payment, exchange)?;
    refusal(case, what, exchange)
}

pub(super) const REJECTED: Check = Check {
    id: id::X402_11,
    name: "Rejected Request Not Settled",
    suites: SUITES,
    clause: "exact scheme, Payment Flow; x402 v2 §6.1",
    level: Level::Required,
    summary: "A valid payment on a request that the service must refuse (--reject-url, --reject-header, --reject-body) is never settled.",
    fix: "Run the handler first and settle only if it succeeds, or declare extra.paymentFlow as upfront.",
    cost: Cost::IfFaulty(1),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-settles-rejected"],
    judge: rejected,
};

fn rejected(case: &Case<'_>) -> Ruling {
    let skip = |reason: &str| Verdict::skip(SkipKind::NotApplicable, reason);
    if case.options().reject.is_none() {
        return Err(skip(
            "name a request that the service must refuse, with --reject-url, --reject-header or --reject-body",
        ));
    }
    let (control, offer) = purchase(case)?;
    if offer.is_paid_first() {
        return Err(skip(
            "the seller declares that it takes payment before running the request",
        ));
    }
    if case
        .exchanges(CHALLENGE)
        .pop()
        .and_then(Exchange::status)
        .is_some_and(|it| matches!(it, 400..=401 | 403..=428))
    {
        return Err(skip(
            "the request is refused before payment is asked for, so none can be lost",
        ));
    }
    let payment = case.payment(probe::VALID)?;
    let sendings = case.sendings(payment);
    let exchange = *sendings.last().ok_or_else(Verdict::unprobed)?;
    if sendings.iter().any(|it| it.delivered()) {
        return Ok(
            Verdict::fail("the request that must be refused was served").versus("a refusal", "2xx")
        );
    }
    // Its unpaid twin got 402, so here a 401 or 403 is the service's own refusal.
    let status = match response(exchange)?.status {
        status @ (401 | 403) => status,
        _ => answer(exchange)?.status,
    };
    if let Fate::Spent(settlement) = case.fate(payment) {
        let hash = &settlement.tx_hash;
        let verdict = Verdict::fail(format!(
            "the request was refused with {status}, yet its payment settled in {hash}"
        ));
        return Ok(verdict.versus("never settled", hash));
    }
    if status == 402 {
        return Err(skip(
            "the payment itself was turned down (402), so the request was never judged",
        ));
    }
    case.in_time(payment, exchange, control)?;
    case.spender(payment)?;
    Ok(Verdict::pass(format!(
        "the request was refused with {status}, and its payment expired unspent"
    )))
}

pub(super) const WRONG_TRANSFER: Check = Check {
    id: id::X402_30,
    name: "Wrong Recipient, Asset or Excess Rejected",
    suites: SUITES,
    clause: "exact on Stellar, verification rule 2",
    level: Level::Must,
    summary: "With the terms echoed unchanged, a transfer to another account, of another token, or of the price plus 1 is refused and never settles.",
    fix: "Compare the signed transfer's contract, recipient and amount with the requirements, each for equality.",
    cost: Cost::IfFaulty(3),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-any-recipient", "x402-any-asset", "x402-at-least"],
    judge: wrong_transfer,
};

fn wrong_transfer(case: &Case<'_>) -> Ruling {
    let (control, offer) = purchase(case)?;
    let if_sent = |label, what| case.if_sent(label, what, || refused(case, label, what, control));
    let names_token = case.rail()?.can_have(Defect::WrongAsset, &offer.terms);
    let variants = [
        Some(refused(
            case,
            probe::OTHER_RECIPIENT,
            "a payment to another account",
            control,
        )),
        names_token.then(|| if_sent(probe::OTHER_ASSET, "a payment in another token")),
        Some(if_sent(probe::EXCESS, "a payment of the price plus 1")),
    ];
    let verdict = Verdict::of_variants(variants.into_iter().flatten());
    Ok(match names_token {
        true => verdict,
        false => verdict.and(
            "this method's payments name no token, so one in another token is a case for X402-07",
        ),
    })
}

pub(super) const EDITED_TERMS: Check = Check {
    id: id::X402_31,
    name: "Buyer-Edited Terms Rejected",
    suites: SUITES,
    clause: "x402 v2 §5.2.2; exact on Stellar, Protocol Flow step 7 and verification rule 2",
    level: Level::Derived,
    summary: "A payment whose accepted terms and transfer agree with each other, but on a lower amount or the buyer's own payTo, is refused and never settles.",
    fix: "Send the facilitator your own requirements, never the buyer's accepted object.",
    cost: Cost::IfFaulty(2),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-trusts-accepted"],
    judge: edited_terms,
};

fn edited_terms(case: &Case<'_>) -> Ruling {
    let (control, _) = purchase(case)?;
    Ok(Verdict::of_variants([
        underpaid(case, "a payment that rewrote the price"),
        refused(
            case,
            probe::OTHER_RECIPIENT,
            "a payment that rewrote payTo",
            control,
        ),
    ]))
}

fn refused<'r>(case: &Case<'r>, label: &str, what: &str, control: Control<'r>) -> Ruling {
    refusal(case, what, case.refused(label, what, control)?)
}

/// The verdict on a request that was not served. A 5xx is the wrong status, but lost nobody money.
pub(super) fn refusal(case: &Case<'_>, what: &str, exchange: &Exchange) -> Ruling {
    let response = answer(exchange)?;
    if relays_outage(&response.headers) {
        let mut later = case.later_than(exchange);
        let served = later.find(|it| it.payment.is_some() && it.delivered());
        case.cite(served.ok_or_else(|| {
            let detail = format!(
                "{what} got an internal error of the facilitator's, and no later payment was served, so it may have been down; X402-26 makes one"
            );
            Verdict::error(ErrorKind::Unreachable, detail)
        })?);
    }
    Ok(match response.status {
        status @ 500.. => Verdict::warn(format!(
            "{what} was refused and no money was lost, but with {status} where 402 belongs"
        )),
        status => Verdict::pass(format!("{what} was refused ({status})")),
    })
}
