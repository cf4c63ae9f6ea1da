//! MPP-28 and -29: a receipt is well formed, private, and about the payment that earned it.

use chrono::DateTime;
use counterfoil_record::{Response, SkipKind};
use counterfoil_wire::authorization::transaction_hash;
use counterfoil_wire::mpp;

use super::offer::{AFTER_PURCHASE, Flow, offer_for, purchase};
use super::purchase::bought;
use super::{SUITES, probe};
use crate::case::Case;
use crate::goods::Delivered;
use crate::id;
use crate::mpp::{has_directive, receipt_of};
use crate::rail::stellar::is_hash;
use crate::verdict::{Ruling, Verdict, quote};

use crate::{Check, Cost, Level};

id::checks! {
    MPP_28: WELL_FORMED,
    MPP_29: OWN,
}

pub(super) const WELL_FORMED: Check = Check {
    id: id::MPP_28,
    name: "Receipt Well Formed and Private",
    suites: SUITES,
    clause: "Stellar charge §10.4; Payment scheme §5.3.1, §11.10",
    level: Level::Must,
    summary: "Every paid answer has Cache-Control: private and a receipt in unpadded base64url, with method stellar, status success, an RFC 3339 timestamp and a transaction hash. No error has a receipt.",
    fix: "Attach Payment-Receipt and Cache-Control: private to a 2xx, and to nothing else.",
    cost: Cost::Shared,
    negative: false,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-charge-public-receipt", "mpp-charge-receipt-on-402"],
    judge: well_formed,
};

fn well_formed(case: &Case<'_>) -> Ruling {
    let mut problems = Vec::new();
    for exchange in &case.record().exchanges {
        let Some(response) = &exchange.response else {
            continue;
        };
        let found = match response.status {
            _ if exchange.payment.is_some() && exchange.delivered() => paid_answer(response),
            status @ 400.. if receipt_of(response).is_some() => {
                let sdk = match status {
                    402 => "",
                    _ => ", as the official SDK's does when the handler fails",
                };
                vec![format!("an answer with status {status} has a receipt{sdk}")]
            }
            _ => continue,
        };
        for problem in found {
            if !problems.contains(&problem) {
                case.cite(exchange);
                problems.push(problem);
            }
        }
    }
    if problems.is_empty() {
        purchase(case)?;
    }
    let pass = "every paid answer is private and has a well-formed receipt, and no error has one";
    Ok(Verdict::from_findings(&problems, &[], pass))
}

fn paid_answer(response: &Response) -> Vec<String> {
    let receipt = match receipt_of(response) {
        Some(Ok(receipt)) => receipt,
        Some(Err(problem)) => return vec![format!("a receipt cannot be read: {problem}")],
        None => {
            return vec![
                "a paid answer has no Payment-Receipt, as when the official SDK's Express adapter meets res.send".to_owned(),
            ];
        }
    };
    let is_time = |it: &str| DateTime::parse_from_rfc3339(it).is_ok();
    let fields = [
        (
            "method",
            &receipt.method,
            receipt.method == mpp::METHOD,
            "stellar",
        ),
        (
            "status",
            &receipt.status,
            receipt.status == "success",
            "success",
        ),
        (
            "timestamp",
            &receipt.timestamp,
            is_time(&receipt.timestamp),
            "an RFC 3339 time",
        ),
        (
            "reference",
            &receipt.reference,
            is_hash(&receipt.reference),
            "64 hex digits",
        ),
    ];
    let mut problems: Vec<String> = (fields.into_iter().filter(|(_, _, holds, _)| !holds))
        .map(|(name, value, _, wanted)| {
            format!("a receipt's {name} is {}, not {wanted}", quote(value))
        })
        .collect();
    if (response.headers.get(mpp::RECEIPT_HEADER)).is_some_and(|it| it.contains('=')) {
        problems.push("a receipt is padded".to_owned());
    }
    if !has_directive(response, "private") {
        problems.push("a paid answer lacks Cache-Control: private".to_owned());
    }
    problems
}

pub(super) const OWN: Check = Check {
    id: id::MPP_29,
    name: "Receipt Names This Payment",
    suites: SUITES,
    clause: "Stellar charge §10.1, §10.2, §10.4",
    level: Level::Must,
    summary: "A second valid payment gets a receipt for the transaction that holds its own nonce. Without sponsoring, that is the buyer's transaction, unchanged.",
    fix: "Return the hash of the transaction just settled, never a stored one, and submit an unsponsored transaction as it came.",
    cost: Cost::Spends(1),
    negative: false,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-charge-previous-hash", "mpp-charge-foreign-hash"],
    judge: own,
};

fn own(case: &Case<'_>) -> Ruling {
    purchase(case)?;
    let second = bought(case)?;
    if !second.held() {
        return Ok(second);
    }
    let payment = case.payment(probe::VALID)?;
    if offer_for(case, payment)?.flow == Flow::Unsponsored
        && let Some((envelope, settled)) = case.envelope(payment).zip(case.spender(payment)?)
    {
        let (signed, landed) = (
            transaction_hash(envelope, case.network()?),
            &settled.stored.tx_hash,
        );
        if !settled.is_named(&hex::encode(signed)) {
            let detail =
                format!("the seller changed the buyer's transaction, and submitted {landed}");
            return Ok(Verdict::fail(detail).versus(hex::encode(signed), landed));
        }
    }
    if !Verdict::of(bought(&case.of(id::MPP_01))).held() {
        let reason = "MPP-01 did not pass, so there is no first receipt to compare";
        return Err(Verdict::skip(SkipKind::Dependency, reason));
    }
    Ok(second.and("each of the two receipts names the transaction that holds its own nonce"))
}
