//! MPP-36: a seller that pays the fees cannot be made to pay anything else, or for nothing.

use counterfoil_record::{Payment, Record, SkipKind};
use counterfoil_wire::authorization::{inner_transaction, transaction_hash};
use stellar_xdr::{AccountId, TransactionEnvelope};

use super::offer::{AFTER_PURCHASE, Flow, not_applicable, purchase, refused};
use super::{SUITES, probe};
use crate::case::Case;
use crate::goods::Delivered;
use crate::id;
use crate::mpp::{Fault, refusal_form};
use crate::rail::Fate;
use crate::rail::stellar::{Settled, address_entries, same_calls};
use crate::refusal::Control;
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level, fate};

id::checks! {
    MPP_36: PROTECTED,
}

/// The account from which the seller submitted a payment, and that transaction's hash.
pub fn sponsor_of(record: &Record, payment: &Payment) -> Option<(AccountId, String)> {
    let Fate::Spent(settlement) = fate(record, payment) else {
        return None;
    };
    let envelope = counterfoil_wire::stellar::decode_xdr(&settlement.envelope_xdr).ok()?;
    let source = inner_transaction(&envelope)?.source_account.clone();
    Some((source.account_id(), settlement.tx_hash.clone()))
}

pub(super) const PROTECTED: Check = Check {
    id: id::MPP_36,
    name: "Sponsor Cannot Be Made to Pay",
    suites: SUITES,
    clause: "Stellar charge §5.2, §5.3, §8.1.1 items 6, 7 and 9, §11.1",
    level: Level::Must,
    summary: "A sponsoring seller refuses, and submits nothing for: a transfer from itself, itself in an entry, source-account credentials, a sub-invocation, no entries, a real source account, and a sponsored payment's hash as a push credential.",
    fix: "Before signing, require the zero account as source and at least one entry, each with address credentials that are not yours and no sub-invocations.",
    cost: Cost::IfFaulty(4),
    negative: true,
    needs: AFTER_PURCHASE,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-charge-signs-anything"],
    judge: protected,
};

fn protected(case: &Case<'_>) -> Ruling {
    let (control, offer) = purchase(case)?;
    if offer.flow != Flow::Sponsored {
        return Err(not_applicable("the seller does not sponsor fees"));
    }
    if case.spender(control.payment)?.is_none() {
        let reason = "the valid payment never settled, so the sponsor's account is not known";
        return Err(Verdict::skip(SkipKind::Dependency, reason));
    }
    let probes = [
        (probe::SPONSOR_PAYS, "a transfer from the sponsor"),
        (probe::SPONSOR_IN_AUTH, "an entry in the sponsor's name"),
        (
            probe::SOURCE_CREDENTIALS,
            "an entry with source-account credentials",
        ),
        (probe::SUB_INVOCATION, "an entry with a sub-invocation"),
        (probe::NO_AUTH, "a transfer with no entries"),
    ];
    let mut parts =
        Vec::from(probes.map(|(label, what)| not_sponsored(case, label, what, control)));
    parts.push(own_source(case, control));
    parts.extend(probe::PUSHED.map(|label| {
        refusal_form(
            case,
            "a sponsored payment's hash, pushed,",
            case.exchange(label)?,
            Fault::UnknownPayload,
        )
    }));
    Ok(Verdict::worst_of(parts))
}

/// Refused, and not even in a transaction that failed: the sponsor pays for those too.
fn not_sponsored<'r>(case: &Case<'r>, label: &str, what: &str, control: Control<'r>) -> Ruling {
    let verdict = refused(case, label, what, control, Fault::Proof);
    let payment = case.payment(label)?;
    let sent = case.envelope(payment).ok_or_else(Verdict::unprobed)?;
    let failed = |tx: &&Settled| !tx.applied.succeeded() && carries(tx, sent);
    let Some(failed) = case.settlements().iter().find(failed) else {
        return verdict;
    };
    let hash = &failed.stored.tx_hash;
    case.rests_on_chain(format!(
        "{} was submitted in {hash}, which failed",
        payment.id
    ));
    let detail =
        format!("the sponsor submitted {what} and paid its fee, in the failed transaction {hash}");
    Ok(Verdict::fail(detail).versus("no transaction", hash))
}

fn carries(settled: &Settled<'_>, sent: &TransactionEnvelope) -> bool {
    same_calls(&settled.applied.envelope, sent)
        || address_entries(sent).any(|(_, ours)| settled.twin_of(ours).is_some())
}

/// The official SDK relays such a transaction as it is, which costs the sponsor nothing.
fn own_source<'r>(case: &Case<'r>, control: Control<'r>) -> Ruling {
    let what = "a transaction with the buyer as its source";
    let payment = case.payment(probe::OWN_SOURCE)?;
    let network = case.network()?;
    let signed = case
        .envelope(payment)
        .map(|it| hex::encode(transaction_hash(it, network)));
    let served = case.sendings(payment).iter().any(|it| it.delivered());
    if served
        && (case.spender(payment)?).is_some_and(|it| Some(&it.stored.tx_hash) == signed.as_ref())
    {
        return Ok(Verdict::pass(format!(
            "{what} was relayed at the buyer's cost and not refused, as with the official SDK"
        )));
    }
    refused(case, probe::OWN_SOURCE, what, control, Fault::Proof)
}
