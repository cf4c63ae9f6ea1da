//! The checks that can end a channel.
//!
//! Whether a channel was closed, and for how much, is read from the chain's transactions, never
//! from the seller's answer.

use counterfoil_record::{ErrorKind, SkipKind};

use super::guard::{permitted, skip};
use super::offer::{Offer, counted, describe, turned_away};
use super::onchain::{channel_calls, redemptions, require_range};
use super::state::state;
use super::{ON_A_SOUND_CHANNEL, PATIENCE_LEDGERS, SUITES, probe};
use crate::case::Case;
use crate::catalogue::plan;
use crate::goods::Delivered;
use crate::id;
use crate::mpp::{Fault, receipt_of};
use crate::refusal::{answer, names};
use crate::verdict::{Ruling, Verdict, quote};
use crate::{Check, Cost, Level, Need};

id::checks! {
    MPP_53: OVERDRAFT,
    MPP_55: STALE_CLOSE,
    MPP_13: CLOSE,
    MPP_57: COLLECTS,
    MPP_56: CLOSED,
}

pub(super) const OVERDRAFT: Check = Check {
    id: id::MPP_53,
    name: "Voucher Above Deposit Refused",
    suites: SUITES,
    clause: "one-way-channel, Expectations; @stellar/mpp, state check",
    level: Level::Sdk,
    summary: "A valid voucher for one base unit more than the deposit gets 402 and leaves the total alone. A later top-up would make it redeemable.",
    fix: "Read the channel's deposit before accepting a voucher.",
    cost: Cost::Destructive(1),
    negative: true,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-channel-ignores-balance"],
    judge: overdraft_refused,
};

pub(super) const STALE_CLOSE: Check = Check {
    id: id::MPP_55,
    name: "Stale Close Refused",
    suites: SUITES,
    clause: "@stellar/mpp, cumulative rules; one-way-channel, Close",
    level: Level::Sdk,
    summary: "After two vouchers, a close with the first one's commitment gets 402, the contract stays open, and the next voucher is served.",
    fix: "Hold a close to the same rule as a voucher: at least the stored total plus the price.",
    cost: Cost::Destructive(3),
    negative: true,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-channel-stale-close"],
    judge: stale_close_refused,
};

pub(super) const CLOSE: Check = Check {
    id: id::MPP_13,
    name: "Close Settlement",
    suites: SUITES,
    clause: "@stellar/mpp, close; one-way-channel, Close",
    level: Level::Sdk,
    summary: "A valid close is served, the transaction in its receipt closes the channel on chain, and `withdrawn` equals the commitment.",
    fix: "Call `close` with the commitment, signed by the recipient, and wait for it before answering.",
    cost: Cost::Destructive(2),
    negative: false,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "mpp-channel-never-closes",
        "mpp-channel-settles-only",
        "mpp-channel-cannot-close",
    ],
    judge: close_settles,
};

pub(super) const COLLECTS: Check = Check {
    id: id::MPP_57,
    name: "Recipient Collects Before Refund",
    suites: SUITES,
    clause: "one-way-channel, Expectations and Close Start",
    level: Level::Should,
    summary: "After the funder starts a close, the seller redeems its last voucher before the waiting period ends.",
    fix: "Store the last voucher's signature, watch the channel, and call `settle` or `close` when a close starts.",
    cost: Cost::Destructive(1),
    negative: false,
    needs: ON_A_SOUND_CHANNEL,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-channel-never-collects"],
    judge: collects_in_time,
};

pub(super) const CLOSED: Check = Check {
    id: id::MPP_56,
    name: "Closed Channel Takes No Vouchers",
    suites: SUITES,
    clause: "one-way-channel, Refund; @stellar/mpp, state check",
    level: Level::Sdk,
    summary: "Once a close that the funder started has taken effect, a valid voucher gets 402.",
    fix: "Read the contract's close ledger before accepting a voucher.",
    cost: Cost::Destructive(1),
    negative: true,
    needs: &[Need::Passed(id::MPP_10), Need::Probed(id::MPP_57)],
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-channel-ignores-close"],
    judge: closed_takes_nothing,
};

/// The longest refund waiting period that a run sits through: two minutes, or an hour if slow.
const WAIT_LEDGERS: u32 = 24;
const SLOW_WAIT_LEDGERS: u32 = 720;

fn overdraft_refused(case: &Case<'_>) -> Ruling {
    permitted(case)?;
    Offer::control(case)?;
    let offer = Offer::of(case, probe::OVERDRAWN)?;
    let deposited = state(case, probe::STATE)?.deposited();
    if offer.amount <= deposited {
        return Err(Verdict::error(
            ErrorKind::Setup,
            "the channel was topped up during the probe",
        ));
    }
    let what = format!(
        "a voucher for {}, above the deposit of {deposited},",
        offer.amount
    );
    if offer.was_counted() {
        return Err(counted(&what));
    }
    Ok(offer
        .refused(&what, Fault::Proof)?
        .and("the seller could redeem it after a top-up, so retire this channel"))
}

fn stale_close_refused(case: &Case<'_>) -> Ruling {
    permitted(case)?;
    let first = Offer::control(case)?;
    let earned = Offer::accepted(case, probe::NEXT)?.amount;
    let stale = Offer::of(case, probe::STALE_CLOSE)?;
    let what = "a close with an earlier commitment";
    if let Some((tx, _)) = redemptions(case, "close")?
        .into_iter()
        .find(|(_, it)| *it == first.amount)
    {
        let hash = &tx.stored.tx_hash;
        case.rests_on_chain(format!("{hash} closed the channel for {}", first.amount));
        let detail = format!(
            "{what} was carried out in {hash}: the seller took {} of the {earned} it had earned",
            first.amount
        );
        return Err(Verdict::fail(detail).versus("the channel still open", "closed"));
    }
    turned_away(case, stale.exchange, what, Fault::Proof)?;
    if state(case, probe::STATE)?.close_ledger.is_some() {
        let detail = format!("{what} was refused, yet the channel is no longer open");
        return Err(Verdict::fail(detail).versus("the channel still open", "closed"));
    }
    let next = Offer::of(case, probe::AFTERWARDS)?;
    let response = answer(next.exchange)?;
    if !next.exchange.delivered() {
        next.undisturbed()?;
        case.rpc_was_up(next.exchange)?;
        let detail = format!(
            "{what} was refused, but so was the next valid voucher: {}",
            describe(response)
        );
        return Err(Verdict::fail(detail).versus("2xx", response.status));
    }
    Ok(Verdict::pass(format!(
        "{what} was refused, and the channel kept working"
    )))
}

fn close_settles(case: &Case<'_>) -> Ruling {
    permitted(case)?;
    Offer::control(case)?;
    let offer = Offer::of(case, probe::CLOSE)?;
    let response = answer(offer.exchange)?;
    let Some((tx, amount)) = redemptions(case, "close")?.into_iter().next() else {
        return Err(not_closed(case, &offer)?);
    };
    let hash = &tx.stored.tx_hash;
    case.rests_on_chain(format!(
        "{hash} closed the channel for {amount}, in ledger {}",
        tx.stored.ledger
    ));
    if amount != offer.amount {
        let detail = format!(
            "{hash} closed the channel for {amount}, not the committed {}",
            offer.amount
        );
        return Err(Verdict::fail(detail).versus(offer.amount, amount));
    }
    if !offer.exchange.delivered() {
        let detail = format!(
            "{hash} closed the channel, yet the request got {}",
            describe(response)
        );
        return Err(Verdict::fail(detail).versus("2xx", response.status));
    }
    let receipt = receipt_of(response).and_then(Result::ok);
    let reference = receipt.map(|it| it.reference);
    if !reference
        .as_ref()
        .is_some_and(|it| names(it, &tx.outline()))
    {
        let named = reference.map_or("nothing".to_owned(), |it| quote(&it));
        let detail = format!("{hash} closed the channel, but the receipt names {named}");
        return Err(Verdict::fail(detail).versus(hash, named));
    }
    let after = state(case, probe::STATE)?;
    if after.ledger < tx.stored.ledger {
        return Err(Verdict::error(
            ErrorKind::Harness,
            "the RPC showed the channel as it was before the close",
        ));
    }
    if after.close_ledger.is_none() || after.withdrawn != amount {
        let open = if after.close_ledger.is_none() {
            "open"
        } else {
            "closed"
        };
        let found = format!("{open}, with {} withdrawn", after.withdrawn);
        let detail = format!("{hash} called `close` for {amount}, but left the contract {found}");
        return Err(Verdict::fail(detail).versus(format!("closed, with {amount} withdrawn"), found));
    }
    let detail = format!("the seller closed the channel for {amount} in {hash}");
    Ok(Verdict::pass(detail).referring_to(hash))
}

fn not_closed(case: &Case<'_>, offer: &Offer<'_>) -> Ruling {
    let response = answer(offer.exchange)?;
    let answered = offer
        .exchange
        .answered_ledger
        .unwrap_or(0)
        .max(offer.payment.signed_ledger);
    require_range(case, answered.saturating_add(PATIENCE_LEDGERS))?;
    case.rests_on_chain(format!(
        "no transaction closed the channel within {PATIENCE_LEDGERS} ledgers"
    ));
    if offer.exchange.delivered() {
        let detail = format!(
            "the close was answered {}, but no transaction closed the channel in the next \
             {PATIENCE_LEDGERS} ledgers",
            response.status
        );
        return Ok(Verdict::fail(detail).versus("the channel closed", "still open"));
    }
    // The official SDK counts a close before it finds that it cannot carry it out.
    if !offer.was_counted() {
        offer.undisturbed()?;
    }
    let detail = format!(
        "a valid close was refused with {}; the official SDK does this, and then refuses every \
         voucher, unless `feePayer.envelopeSigner` is the recipient's key",
        describe(response)
    );
    Ok(Verdict::fail(detail).versus("2xx", response.status))
}

fn collects_in_time(case: &Case<'_>) -> Ruling {
    let (earned, effective) = abandoned(case)?;
    let mut collections = redemptions(case, "settle")?
        .into_iter()
        .chain(redemptions(case, "close")?);
    let lost = match collections.find(|(_, amount)| *amount >= earned) {
        // A sandbox's ledgers can outrun any seller, so there the watch is timed by the clock.
        Some((tx, _)) if tx.stored.ledger < effective || case.record().run.sandbox => {
            let hash = &tx.stored.tx_hash;
            case.rests_on_chain(format!("{hash} redeemed the last voucher"));
            let detail = format!(
                "once the funder had started a close, the seller's {earned} was collected in {hash}"
            );
            return Ok(Verdict::pass(detail).referring_to(hash));
        }
        _ => format!("nothing redeemed the last voucher before ledger {effective}"),
    };
    require_range(case, effective)?;
    case.rests_on_chain(lost);
    Ok(Verdict::warn(format!(
        "the seller had not collected its {earned} when the funder's close took effect, so the \
         funder could take it back; the official SDK leaves this to the application"
    )))
}

fn closed_takes_nothing(case: &Case<'_>) -> Ruling {
    abandoned(&case.of(id::MPP_57))?;
    let offer = Offer::of(case, probe::AFTERWARDS)?;
    let closed = state(case, probe::STATE)?;
    if closed.close_ledger.is_none_or(|it| closed.ledger < it) {
        return Err(Verdict::error(
            ErrorKind::Harness,
            "the close had not taken effect when the voucher was sent",
        ));
    }
    offer.refused("a valid voucher on the closed channel", Fault::Proof)
}

/// What the seller had earned when the funder started a close, and the ledger it took effect in.
fn abandoned(case: &Case<'_>) -> Result<(i128, u32), Verdict> {
    permitted(case)?;
    if plan(case.record())
        .iter()
        .any(|check| check.id == id::MPP_13)
    {
        return Err(skip(
            "MPP-13 ends this channel; test a second one with --only MPP-56,MPP-57",
        ));
    }
    let opening = state(&case.of(id::MPP_10), probe::STATE)?;
    let wait = opening.refund_waiting_period;
    if wait > SLOW_WAIT_LEDGERS {
        return Err(skip(format!(
            "the refund wait is {wait} ledgers; open a channel with {SLOW_WAIT_LEDGERS} at most"
        )));
    } else if wait > WAIT_LEDGERS && !case.options().slow {
        return Err(skip(format!(
            "the refund wait of {wait} ledgers takes minutes; pass --slow"
        )));
    }
    let funder: Option<String> = case.reading(probe::FUNDER)?;
    if funder.as_ref() != Some(&opening.from) {
        let reason = format!(
            "only the funder can start a close; set CHANNEL_FUNDER_SECRET to the key of {}",
            opening.from
        );
        return Err(Verdict::skip(SkipKind::NeedsPayer, reason));
    }
    let earned = Offer::control(case)?.amount;
    let (start, _) = channel_calls(case, "close_start")?
        .into_iter()
        .next()
        .ok_or_else(Verdict::unprobed)?;
    case.rests_on_chain(format!(
        "the funder started a close in {}",
        start.stored.tx_hash
    ));
    Ok((earned, start.stored.ledger.saturating_add(wait)))
}
