//! The audit of fields that no nonce covers, against those that a nonce or the chain does.
//!
//! Each rule here takes away a way to move a verdict that rests on bound evidence.
//! `docs/trust.md` lists the fields that are left to the signer.

use std::collections::{HashMap, HashSet};

use counterfoil_record::{Exchange, Record, Subject, Suite};
use counterfoil_wire::authorization::verify_entry;
use counterfoil_wire::stellar::Network;

use crate::audit::{Audit, Marks, request_texts};
use crate::catalogue::{Need, find};
use crate::evidence::Evidence;
use crate::rail::Rail;
use crate::rail::stellar::{address_entries, envelope_text, is_retirement};
use crate::verdict::quote;
use crate::{facilitator, id, mpp, x402};

pub(crate) fn audit(evidence: &Evidence<'_>, audit: &mut Audit) {
    let record = evidence.record;
    audit.contradictions.extend(opening(record));
    if !record.run.is_buyer() {
        audit.contradictions.extend(exchanges(evidence));
    }
    // The client under test signs a retry run's payments, and may sign two under one nonce.
    if record.run.suite.subject() == Subject::Service {
        audit.contradictions.extend(obstacles(record));
        if let Some(Rail::Stellar(network)) = evidence.rail() {
            authorizations(evidence, network, audit);
        }
    }
}

/// Nonces cover the exchanges that lead the list, but not their labels, and judges take the last
/// one with the opening's label. So that label must be on the leading ones and on no other.
fn opening(record: &Record) -> Option<String> {
    let (check, probe) = match record.run.suite {
        Suite::X402 => (id::X402_01, x402::probe::UNPAID),
        Suite::Facilitator => (id::FAC_01, facilitator::probe::SUPPORTED),
        Suite::MppCharge | Suite::MppChannel => (id::MPP_20, mpp::probe::UNPAID),
        Suite::Retry => return None,
    };
    let opens = |it: &Exchange| it.check == check && it.probe == probe;
    if !opens(record.exchanges.first()?) {
        return Some("its first exchange is not the request that opens a run".to_owned());
    }
    let mut later = record.exchanges.iter().skip_while(|it| opens(it));
    let id = quote(&later.find(|it| opens(it))?.id);
    Some(format!(
        "exchange {id} is labelled as the run's opening request, but comes after it"
    ))
}

fn exchanges(evidence: &Evidence<'_>) -> Vec<String> {
    let record = evidence.record;
    let payments = record.payments.iter();
    let signed_in: HashMap<_, _> = (payments.clone())
        .map(|it| (&it.id, it.signed_ledger))
        .collect();
    let envelopes: HashSet<_> = (payments.filter(|it| envelope_text(it).is_some()))
        .map(|it| Marks::of(it, evidence).signed)
        .collect();
    let holds_one = |text: String| text.split('"').any(|it| envelopes.contains(it));
    let problem = |exchange: &Exchange| {
        let signed = exchange.payment.as_ref().and_then(|id| signed_in.get(id));
        let ledgers = exchange.answered_ledger.zip(signed);
        let problem = if exchange.response.is_some() && exchange.failure.is_some() {
            "has both an answer and a reason why there was none"
        } else if exchange.payment.is_none() && request_texts(exchange).any(holds_one) {
            "carries a payment of the run, and does not say so"
        } else if ledgers.is_some_and(|(answered, signed)| answered < *signed) {
            "was answered before its payment was signed"
        } else {
            return None;
        };
        Some(format!("exchange {} {problem}", quote(&exchange.id)))
    };
    record.exchanges.iter().filter_map(problem).collect()
}

/// A check is probed only once those that it needs have passed. An obstacle added to one of
/// those would turn the check's FAIL into a SKIP, whatever the chain shows.
fn obstacles(record: &Record) -> Option<String> {
    let mut pending: Vec<&str> = record.payments.iter().map(|it| &*it.check).collect();
    let mut passed: HashSet<&str> = HashSet::new();
    while let Some(id) = pending.pop() {
        for need in find(id).into_iter().flat_map(|it| it.needs) {
            if let Need::Passed(id) = need
                && passed.insert(id)
            {
                pending.push(id);
            }
        }
    }
    let mut stopped = record.obstacles.iter().map(|it| &*it.check);
    let check = stopped.find(|it| passed.contains(it))?;
    Some(format!(
        "an obstacle stopped {check}, yet the run made payments that need it to have passed"
    ))
}

/// A nonce does not cover the transfer or the signature beside it. So a signer could pay in full,
/// and list a bad payment under the same nonce. The chain holds what he really signed.
fn authorizations(evidence: &Evidence<'_>, network: Network, audit: &mut Audit) {
    for payment in &evidence.record.payments {
        let id = quote(&payment.id);
        let entries = evidence.envelope(payment).into_iter();
        for (listed, credentials) in entries.flat_map(address_entries) {
            let twins = (evidence.settled.iter()).flat_map(|it| it.twins_of(credentials));
            let mut signed = twins.filter(|twin| {
                *twin != listed && !is_retirement(twin) && verify_entry(twin, network).is_ok()
            });
            let Some(twin) = signed.next() else { continue };
            if twin.root_invocation != listed.root_invocation {
                audit.contradictions.push(format!(
                    "a settlement shows that payment {id} was signed for another call"
                ));
            } else if verify_entry(listed, network).is_err() {
                // A target can mend a flipped bit by trying each, so this accuses nobody.
                audit.unchecked.push(format!(
                    "payment {id} is listed with a bad signature, and a settlement holds it with \
                     a good one; nothing shows which of them was sent"
                ));
            }
        }
    }
}
