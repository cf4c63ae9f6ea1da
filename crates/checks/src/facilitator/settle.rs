//! FAC-03, -11 and -12: `/settle` lands a valid payment once, and no other.

use counterfoil_record::{ErrorKind, Exchange, FailureKind, Payment, SkipKind};

use super::answer::{
    Endpoint, Reply, all_refused, refused_to_settle, reply_to_bad, submitted, verified,
};
use super::verify::{self, AFTER_VERIFY};
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::race::{Prize, Race};
use crate::rail::{Fate, Settled, Transfer};
use crate::refusal::{Control, moved_exactly, names};
use crate::verdict::{Ruling, Verdict, quote};
use crate::{Check, Cost, Level, Need};

id::checks! {
    FAC_03: LANDS,
    FAC_11: VERIFIES,
    FAC_12: ONCE,
}

const AFTER_SETTLE: &[Need] = &[Need::Probed(id::FAC_03)];

pub(super) const LANDS: Check = Check {
    id: id::FAC_03,
    name: "Settle Lands and Is Sponsored",
    suites: SUITES,
    clause: "exact on Stellar, Settlement Logic; exact scheme, Transfer correctness",
    level: Level::Must,
    summary: "A valid payment sent to /settle gets success and the hash of a transaction that holds its nonce, made the one exact transfer and cost the buyer no fee.",
    fix: "Rebuild the operation under your own account, submit it, and report success only once getTransaction says SUCCESS. Bid enough to be included.",
    cost: Cost::Spends(1),
    negative: false,
    needs: AFTER_VERIFY,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "facilitator-invented-hash",
        "facilitator-never-lands",
        "facilitator-pending-without-hash",
    ],
    judge: lands,
};

fn lands(case: &Case<'_>) -> Ruling {
    verify::control(case)?;
    let payment = case.payment(probe::VALID)?;
    let sendings = case.sendings(payment);
    let (last, earlier) = sendings.split_last().ok_or_else(Verdict::unprobed)?;
    let Some(settled) = case.spender(payment)? else {
        return not_settled(case, payment, &sendings);
    };
    let hash = &settled.stored.tx_hash;
    let reply = Reply::of(last).map_err(|it| it.and(format!("the payment settled in {hash}")))?;
    if !submitted(last) {
        case.no_answer_was_hidden(payment)?;
        let detail = format!(
            "the buyer was charged in {hash}, yet /settle answered {}",
            reply.summary()
        );
        return Ok(Verdict::fail(detail)
            .versus("success:true", reply.summary())
            .referring_to(hash));
    }
    let transfer = reported_truly(case, payment, &reply, settled)?;

    let mut warnings = Vec::new();
    if reply.is_pending() {
        warnings.push(format!(
            "/settle answered settlement_pending, and the payment then settled in {hash}"
        ));
    }
    if let Some(refusal) = earlier.iter().find(|it| refused_to_settle(it)) {
        let first = Reply::of(refusal)?.summary();
        warnings.push(format!(
            "settlement is flaky: the payment got {first}, and settled in {hash} when sent again"
        ));
    }
    let detail = format!(
        "{} base units reached {} in {hash}, at no fee to the buyer",
        transfer.amount, transfer.to
    );
    Ok(Verdict::from_findings(&[], &warnings, detail).referring_to(hash))
}

/// Called only once the payment has expired, so that waiting longer could change nothing.
fn not_settled(case: &Case<'_>, payment: &Payment, sendings: &[&Exchange]) -> Ruling {
    let failed = |how: String| {
        let verdict = Verdict::fail(format!("not settled, buyer not charged: {how}"));
        verdict.versus("a transfer on chain", "none before the payment expired")
    };
    let (first, last) = (sendings[0], sendings[sendings.len() - 1]);
    if last
        .failure
        .as_ref()
        .is_some_and(|it| it.kind == FailureKind::Timeout)
    {
        return Ok(failed("/settle gave no answer in time".to_owned()));
    }
    let reply = Reply::of(last)?;
    if submitted(last) {
        return Ok(failed(format!(
            "/settle answered {} and named {}",
            reply.summary(),
            quote(reply.hash())
        )));
    }
    case.answered_before_expiry(payment, first)?;
    Ok(failed(format!("a valid payment got {}", reply.summary())))
}

/// Requires that an answer describes the transaction, and that the transaction did as signed.
fn reported_truly(
    case: &Case<'_>,
    payment: &Payment,
    reply: &Reply,
    settled: &Settled<'_>,
) -> Result<Transfer, Verdict> {
    let (hash, buyer) = (&settled.stored.tx_hash, case.payer()?);
    let wrong = |what: String| Verdict::fail(format!("the payment settled in {hash}, but {what}"));
    let transfer = case
        .authorization(payment)
        .and_then(|it| it.transfer)
        .ok_or_else(|| Verdict::error(ErrorKind::Harness, "the valid payment is not a transfer"))?;
    moved_exactly(settled, &transfer)?;
    if !names(reply.hash(), settled) {
        return Err(
            wrong(format!("/settle named {}", quote(reply.hash()))).versus(hash, reply.hash())
        );
    }
    if settled.fee_payer().as_deref() == Some(buyer) {
        return Err(wrong("the buyer paid the fee".to_owned()));
    }
    let network = case.rail()?.caip2();
    if reply.body["network"] != network {
        return Err(wrong("/settle named another network".to_owned())
            .versus(network, &reply.body["network"]));
    }
    reply
        .wrong_payer(buyer, case.rail()?)
        .map_or(Ok(transfer), Err)
}

/// The valid payment that `/settle` says it submitted.
fn control<'r>(case: &Case<'r>) -> Result<Control<'r>, Verdict> {
    verify::control(case)?;
    case.of(LANDS.id).control_where(probe::VALID, submitted)
}

pub(super) const VERIFIES: Check = Check {
    id: id::FAC_11,
    name: "Settle Verifies for Itself",
    suites: SUITES,
    clause: "exact on Stellar, Protocol Flow step 10",
    level: Level::Must,
    summary: "With no /verify before, half the price and another recipient are refused by /settle. So is a payment verified at one price and settled at a higher one. None reaches the chain.",
    fix: "Apply every verification rule again in /settle, against the requirements of that request.",
    cost: Cost::IfFaulty(3),
    negative: true,
    needs: AFTER_SETTLE,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "facilitator-settle-unchecked",
        "facilitator-trusts-verify",
        "facilitator-flaky-unchecked",
    ],
    judge: |case| {
        let control = control(case)?;
        let probes = [
            (probe::HALF, "a payment of half the price"),
            (probe::OTHER_RECIPIENT, "a payment to another account"),
            (probe::REPRICED, "a payment verified at a lower price"),
        ];
        let parts = probes.map(|(label, what)| refused(case, label, what, control));
        Ok(all_refused(parts.into(), "refused and never settled"))
    },
};

fn refused<'r>(case: &Case<'r>, label: &str, what: &str, control: Control<'r>) -> Ruling {
    let payment = case.payment(label)?;
    let (settles, verifies): (Vec<_>, Vec<_>) = case
        .sendings(payment)
        .into_iter()
        .partition(|it| Endpoint::of(it) == Some(Endpoint::Settle));
    let taken = |how: String| {
        Verdict::fail(format!("{what} {how}")).versus("refused and never settled", how)
    };
    if let Fate::Spent(settlement) = case.fate(payment) {
        return Ok(taken(format!("settled in {}", settlement.tx_hash)));
    }
    if let Some(accepted) = settles.iter().find(|it| submitted(it)) {
        return Ok(taken(format!("got {}", Reply::of(accepted)?.summary())));
    }
    let exchange = settles.last().ok_or_else(Verdict::unprobed)?;
    let reply = reply_to_bad(case, exchange)?;
    let verdict = reply.refusal_of(what);
    if !verdict.held() {
        return Ok(verdict);
    }
    if label == probe::REPRICED && !verifies.iter().any(|it| verified(it)) {
        return Err(Verdict::skip(
            SkipKind::Dependency,
            "/verify did not accept the payment at its own price",
        ));
    }
    // Reasons are compared with each other, never with a list: they differ between facilitators.
    let by_chance = case
        .sendings(control.payment)
        .into_iter()
        .filter(|it| refused_to_settle(it));
    if by_chance
        .filter_map(|it| Reply::of(it).ok())
        .any(|it| it.reason() == reply.reason())
    {
        let reason = format!(
            "{what} was refused in the same words as a valid payment was (see FAC-03), which proves nothing"
        );
        return Err(Verdict::skip(SkipKind::Dependency, reason));
    }
    case.in_time(payment, exchange, control)?;
    case.spender(payment)?;
    Ok(verdict)
}

pub(super) const ONCE: Check = Check {
    id: id::FAC_12,
    name: "One Payment, One Success",
    suites: SUITES,
    clause: "exact scheme, Replay and Duplicate delivery",
    level: Level::Must,
    summary: "One payment is sent to /settle on 5 connections at once, and once more afterwards. Exactly one answer is a success, and there is one transfer.",
    fix: "Claim the payer and nonce atomically before submitting, across every process, and answer a repeat with success:false.",
    cost: Cost::Spends(1),
    negative: false,
    needs: AFTER_SETTLE,
    since: 1,
    revised_in: &[2],
    fixtures: &["facilitator-duplicate-success"],
    judge: once,
};

const SUCCESS: Prize = Prize {
    wording: "got success",
    won: |_, it| Reply::of(it).is_ok_and(|it| it.decision() == Some(true)),
    answered: |it| Reply::of(it).map(drop),
};

fn once(case: &Case<'_>) -> Ruling {
    control(case)?;
    let what = "one payment on several connections";
    let race = Race::of(case, probe::VALID, what, SUCCESS)?.followed_by(probe::AGAIN);
    if let Some((winner, settled)) = race.paid_winner()? {
        reported_truly(case, race.payment, &Reply::of(winner)?, settled)?;
    } else if let Some(settled) = case.spender(race.payment)?
        && !race.requests().any(submitted)
    {
        case.no_answer_was_hidden(race.payment)?;
        let hash = &settled.stored.tx_hash;
        let detail = format!("the raced payment settled in {hash}, yet every answer was a failure");
        return Ok(Verdict::fail(detail).versus(1, 0));
    }
    race.settled_once()
}
