//! A buyer gets the goods, and nobody else does.

use counterfoil_record::{ErrorKind, Exchange, SkipKind};

use super::probe::AFTER_SALE;
use crate::CHALLENGE;
use crate::case::Case;
use crate::goods::{Delivered, Sought};
use crate::mpp::has_directive;
use crate::refusal::{answer, response};
use crate::verdict::{Ruling, Verdict};

/// Once the resource has been sold, an unpaid request still does not get it.
pub(crate) fn stays_paid(case: &Case<'_>) -> Ruling {
    let first = case.cite(paid(case)?[0]);
    // A cache may keep an answer only after it has seen several.
    let mut unpaid = (case.later_than(first)).filter(|it| {
        it.payment.is_none()
            && [AFTER_SALE, CHALLENGE].contains(&&*it.probe)
            && it.status() != Some(402)
    });
    if let Some(free) = unpaid.find(|it| case.gives_goods(it)) {
        let verdict = Verdict::fail("after one sale, an unpaid request got the paid content");
        return Ok(verdict
            .versus(402, case.how_served(free))
            .seen_in(case.cite(free)));
    }
    let after = case.exchange(AFTER_SALE)?;
    let status = answer(after)?.status;
    if after.delivered() {
        return Ok(Verdict::warn(format!(
            "after one sale, an unpaid request got {status}; check that it is not the paid content"
        )));
    }
    let headers = response(first)?;
    let is_shared = ["public", "s-maxage"]
        .map(|it| has_directive(headers, it))
        .contains(&true);
    if is_shared
        && !["private", "no-store"]
            .iter()
            .any(|it| has_directive(headers, it))
    {
        let verdict = Verdict::warn(
            "the paid answer's Cache-Control lets a shared cache keep it, and serve it to anyone",
        );
        return Ok(verdict.seen_in(first));
    }
    Ok(Verdict::pass(format!(
        "after a sale, an unpaid request still got {status}"
    )))
}

/// Each paid answer has a body, and the expected text if there is one.
pub(crate) fn arrives(case: &Case<'_>) -> Ruling {
    let (goods, all) = (case.goods(), paid(case)?);
    let is_empty = |it: &Exchange| it.response.as_ref().is_some_and(|it| it.body_length == 0);
    let ever_found = all
        .iter()
        .any(|it| goods.sought_in(it) == Some(Sought::Found));
    let ever_filled = !all.iter().all(|it| is_empty(it));
    if let Some((id, _)) = &goods.sought {
        case.witness(id);
    }
    Ok(Verdict::worst_of(all.iter().map(|exchange| {
let response = response(case.cite(exchange))?;
let status = response.status;
let verdict = match goods.sought_in(exchange) {
Some(_) if !exchange.served() => return Err(case.unsent("a search for the expected text", "the goods are behind a redirect")),
Some(Sought::Found) => Verdict::pass("every paid answer holds the expected text"),
Some(Sought::Unread) => Verdict::error(ErrorKind::Unreachable, "a paid answer stalled or passed 8 MiB before the expected text came; raise --timeout"),
Some(Sought::BrokeOff) if ever_found => Verdict::warn("one paid answer broke off before the expected text"),
Some(Sought::BrokeOff | Sought::Missing) => {
let length = response.body_length;
Verdict::fail(format!("a payment was taken, and its {status} has {length} bytes without the expected text")).versus("the text of --expect-body", format!("{length} other bytes"))
}
// Other statuses need no body, and one broken connection among several may be anyone's fault.
None if status == 200 && is_empty(exchange) && exchange.request.method != "HEAD" && !(response.truncated && ever_filled) => {
Verdict::warn("a payment was taken, and its 200 has no body; pass --expect-body to require one")
}
None => Verdict::pass("no paid answer is an empty 200"),
};
Ok(verdict.seen_in(exchange))
})))
}

fn paid<'r>(case: &Case<'r>) -> Result<&'r [&'r Exchange], Verdict> {
    let reason = "no valid payment was accepted in this run, so there are no goods to look for";
    Some(case.goods().answers.as_slice())
        .filter(|it| !it.is_empty())
        .ok_or_else(|| Verdict::skip(SkipKind::Dependency, reason))
}
