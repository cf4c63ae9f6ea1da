//! FAC-13: a seller can read every refusal.

use std::collections::BTreeSet;

use counterfoil_record::Exchange;

use super::answer::{Endpoint, Reply};
use super::supported::listed;
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::rail::{Rail, caip2_problem};
use crate::verdict::{Ruling, Verdict, quote};

use crate::{Check, Cost, Level, Need};

id::checks! {
    FAC_13: REFUSALS,
}

pub(super) const REFUSALS: Check = Check {
    id: id::FAC_13,
    name: "Refusals Are Well Formed",
    suites: SUITES,
    clause: "x402 v2 §5.3.2, §5.4.2 and §9",
    level: Level::Required,
    summary: "Every refusal of the run, and that of a junk transaction at both endpoints, is JSON with isValid or success. From /settle it has transaction and a CAIP-2 network, and settlement_pending has a hash.",
    fix: "Catch every error, and answer it in the endpoint's own shape, with a reason. A failed settlement still names its network.",
    cost: Cost::Free,
    negative: true,
    needs: &[Need::Probed(id::FAC_01)],
    since: 1,
    revised_in: &[],
    fixtures: &["facilitator-empty-network", "facilitator-html-500"],
    judge: refusals,
};

fn refusals(case: &Case<'_>) -> Ruling {
    listed(case)?;
    let (mut problems, mut warnings, mut count) = (BTreeSet::new(), BTreeSet::new(), 0);
    for exchange in &case.record().exchanges {
        // An answer that is missing, or a gateway's, is an ERROR of the check that asked.
        let Ok(reply) = Reply::of(exchange) else {
            continue;
        };
        // A 500 that the same request did not get again may have been a proxy's.
        let is_repeat = |it: &Exchange| it.request == exchange.request;
        let is_decided = |it| Reply::of(it).is_ok_and(|it| it.decision().is_some());
        if reply.status >= 500
            && reply.decision().is_none()
            && (case.later_than(exchange)).any(|it| is_repeat(it) && is_decided(it))
        {
            continue;
        }
        let path = reply.endpoint.path();
        if reply.decision() == Some(true) {
            if exchange.probe == probe::JUNK {
                case.cite(exchange);
                problems.insert(format!("/{path} accepted a payment that is junk"));
            }
            continue;
        }
        case.cite(exchange);
        count += 1;
        problems.extend(
            faults(&reply, case.rail()?)
                .into_iter()
                .map(|fault| format!("/{path} answered {fault}")),
        );
        if reply.reason().is_none() {
            warnings.insert(format!(
                "/{path} refused without an {}",
                reply.endpoint.fields().1
            ));
        }
    }
    let junk = case.exchanges(probe::JUNK);
    let junk_answered = [Endpoint::Verify, Endpoint::Settle].map(|endpoint| {
        let exchange = junk.iter().rfind(|it| Endpoint::of(it) == Some(endpoint));
        Reply::of(exchange.ok_or_else(Verdict::unprobed)?)
    });
    if problems.is_empty() {
        junk_answered
            .into_iter()
            .try_for_each(|reply| reply.map(drop))?;
    }
    Ok(Verdict::from_findings(
        &Vec::from_iter(problems),
        &Vec::from_iter(warnings),
        format!("all {count} refusals are well formed"),
    ))
}

fn faults(reply: &Reply, rail: Rail) -> Vec<String> {
    if reply.decision().is_none() {
        return vec![reply.summary()];
    }
    if reply.endpoint == Endpoint::Verify {
        return Vec::new();
    }
    let transaction = match reply.body["transaction"].as_str() {
        None => Some("a failure with no transaction field".to_owned()),
        Some(hash) if reply.is_pending() && !rail.is_transaction_id(hash) => {
            Some("settlement_pending with no transaction hash".to_owned())
        }
        Some(_) => None,
    };
    let network = match reply.body["network"].as_str() {
        None => Some("a failure with no network field".to_owned()),
        Some(network) => caip2_problem(network)
            .map(|problem| format!("a failure whose network {} {problem}", quote(network))),
    };
    transaction.into_iter().chain(network).collect()
}
