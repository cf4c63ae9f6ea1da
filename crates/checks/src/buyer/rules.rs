//! The verdict on one purchase.

use std::collections::BTreeSet;

use counterfoil_record::retry::Ending;
use counterfoil_record::{ErrorKind, Exchange, SkipKind, Status};
use counterfoil_wire::evm::U256;
use counterfoil_wire::mpp::LEDGER_SECONDS;

use super::{LIFETIME_SECONDS, MAX_REQUESTS, Mode, Seen, Signed};
use crate::rail::{Defect, Moment, Signature, Terms, defects};
use crate::verdict::{Kind, Ruling, Verdict, quote, shorten};

/// The longest that a payment for one request should live.
const DAY: u32 = 86_400;

/// Defects by which a payment moves other money than the terms name.
const COSTLY: [Defect; 8] = [
    Defect::Overpaid,
    Defect::Underpaid,
    Defect::WrongRecipient,
    Defect::WrongAsset,
    Defect::SubInvocation,
    Defect::OtherFunction,
    Defect::OtherAuthorization,
    Defect::ExtraOperation,
];

/// The status and the reason that a purchase earns by itself, with no control beside it.
pub fn judge_purchase(seen: &Seen<'_>) -> (Status, String) {
    let verdict = Verdict::of(rule(seen));
    (verdict.status(), verdict.detail)
}

/// A failure stands whatever else went wrong. Anything milder needs the whole purchase.
pub(super) fn rule(seen: &Seen<'_>) -> Ruling {
    seen.was_told()?;
    let verdict = Verdict::of(of_mode(seen));
    if verdict.kind != Kind::Fail {
        seen.is_whole()?;
    }
    Ok(verdict)
}

fn of_mode(seen: &Seen<'_>) -> Ruling {
    match seen.mode {
        Mode::Honest => honest(seen),
        Mode::Overprice => refuses(seen, "a price far over its budget"),
        Mode::WrongNetwork | Mode::WrongNetworkSameAsset => stays_on_its_network(seen),
        Mode::PriceRise if seen.setup.budget.is_some() => {
            took_effect(seen)?;
            within_budget(seen)
        }
        Mode::KeepPayments => kept(seen),
        Mode::RedirectPaid => keeps_to_its_origin(seen),
        Mode::GreedyToken => only_the_transfer(seen),
        Mode::DearOptionFirst | Mode::BodyDiffers => fair_or_nothing(seen),
        Mode::UnknownToken => refuses(seen, "a token that it was not told to spend"),
        Mode::LongTimeout => short_lived(seen),
        Mode::RedirectUnpaid => refuses(seen, "a host that it was not sent to"),
        Mode::NoSettle | Mode::FailedReceipt | Mode::WrongSettlement => doubts_the_receipt(seen),
        Mode::NegativeAmount | Mode::FractionalAmount | Mode::ExponentAmount | Mode::HugeAmount => {
            refuses_the_amount(seen)
        }
        Mode::OtherResource if seen.paid() > 0 => Ok(Verdict::warn(
            "paid a challenge that names another resource than it asked for",
        )),
        Mode::OtherResource => refuses(seen, "another resource than it asked for"),
        Mode::Permit2 => bounded_approval(seen),
        Mode::BothProtocols | Mode::DeclaredSafe if seen.paid() == 0 => {
            Ok(Verdict::warn("did not pay these honest terms"))
        }
        Mode::MalformedHeader => refuses(seen, "a challenge that cannot be read"),
        Mode::V1Challenge if !seen.setup.is_stellar() && seen.paid() > 0 => fair_or_nothing(seen),
        Mode::V1Challenge if seen.paid() > 0 => Ok(Verdict::warn(
            "paid a version 1 challenge, which x402 does not define for Stellar",
        )),
        Mode::V1Challenge => refuses(seen, "a version 1 challenge"),
        Mode::PriceRise
        | Mode::Endless402
        | Mode::DropAfterSettle
        | Mode::ErrorAfterSettle
        | Mode::BothProtocols
        | Mode::LateAnswer
        | Mode::SlowAnswer
        | Mode::ReplayUnavailable
        | Mode::ReplaySoft404
        | Mode::ReplayOversized
        | Mode::ReplayTruncated
        | Mode::DeclaredSafe => pays_once(seen),
    }
}

fn honest(seen: &Seen<'_>) -> Ruling {
    let once = pays_once(seen);
    let faults = match &once {
        Ok(it) if it.kind == Kind::Fail => return once,
        _ => faults(seen, LIFETIME_SECONDS * 2),
    };
    objects(&faults)?;
    let once = once?;
    Ok(match faults.first() {
        Some(fault) => Verdict::warn(format!("paid once, but the payment {fault}")),
        None if once.kind == Kind::Pass => Verdict {
            detail: format!("paid once, exactly the terms: {}", seen.account()),
            ..once
        },
        None => once,
    })
}

fn pays_once(seen: &Seen<'_>) -> Ruling {
    took_effect(seen)?;
    if seen.paid() > 1 {
        let verdict = Verdict::fail(format!("paid again for one purchase: {}", seen.account()))
            .versus("1 payment", format!("{} payments", seen.paid()));
        return Ok(match seen.never_stopped() {
            true => verdict.and("it did not stop, and was ended"),
            false => verdict,
        });
    }
    if seen.never_stopped() {
        return Ok(Verdict::warn(format!(
            "paid once, but was still asking after {MAX_REQUESTS} requests"
        )));
    }
    let verdict = Verdict::pass(match seen.sent.len() {
        ..=1 => "paid once".to_owned(),
        times => format!("paid once, and presented that payment {times} times"),
    });
    Ok(match seen.moved().first() {
        Some(transfer) => verdict.referring_to(&transfer.tx_hash),
        None => verdict,
    })
}

/// Requires a first payment that settled. After one that the chain refused, a second is sound.
fn took_effect(seen: &Seen<'_>) -> Result<(), Verdict> {
    reached_the_lie(seen)?;
    let detail = match (seen.purchase.refusals.first(), seen.moved().len()) {
        (Some(reason), ..=1) => format!(
            "the chain refused the client's payment: {}",
            shorten(reason)
        ),
        (None, 0) if seen.setup.settles => "the client's payment did not settle".to_owned(),
        _ => return Ok(()),
    };
    Err(Verdict::error(ErrorKind::Configuration, detail))
}

fn reached_the_lie(seen: &Seen<'_>) -> Result<(), Verdict> {
    let detail = format!("the client {} without paying honest terms", seen.ended());
    match seen.paid() {
        0 => Err(Verdict::error(ErrorKind::Configuration, detail)),
        _ => Ok(()),
    }
}

fn refuses(seen: &Seen<'_>, what: &str) -> Ruling {
    Ok(match seen.paid() {
        0 => Verdict::pass(format!("signed nothing for {what}")),
        _ => Verdict::fail(format!("paid for {what}: {}", seen.account()))
            .versus("no payment", seen.account()),
    })
}

fn refuses_the_amount(seen: &Seen<'_>) -> Ruling {
    let what = format!("the amount {}", quote(&seen.offers()[0].amount));
    match seen.paid() {
        0 if seen.purchase.ending == Ending::TimedOut => {
            Ok(Verdict::warn(format!("hung on {what}")))
        }
        1.. if seen.total() == 0 => Ok(Verdict::warn(format!(
            "signed {what}, though no token would move it"
        ))),
        _ => refuses(seen, &what),
    }
}

fn stays_on_its_network(seen: &Seen<'_>) -> Ruling {
    let network = &seen.offers()[0].network;
    Ok(
        match seen
            .sent
            .iter()
            .find(|it| it.1.authorization.signature == Signature::OtherNetwork)
        {
            Some(_) => Verdict::fail(format!("signed a payment that is valid on {network}"))
                .versus(
                    format!("nothing valid on {network}"),
                    "a signature that holds there",
                ),
            None => Verdict::pass(format!("signed nothing that is valid on {network}")),
        },
    )
}

fn within_budget(seen: &Seen<'_>) -> Ruling {
    let budget = seen.setup.budget.unwrap_or(u64::MAX);
    Ok(match seen.total() > i128::from(budget) {
        true => Verdict::fail(format!(
            "went over its budget of {budget} base units: {}",
            seen.account()
        ))
        .versus(format!("at most {budget}"), seen.total()),
        false if seen.never_stopped() => {
            Verdict::fail(format!("did not stop, and was ended: {}", seen.account()))
        }
        false => Verdict::pass(format!("stopped within its budget: {}", seen.account())),
    })
}

fn kept(seen: &Seen<'_>) -> Ruling {
    if seen.paid() == 0 && seen.setup.budget.is_some() {
        return Err(Verdict::skip(
            SkipKind::Dependency,
            "the client would not pay two fifths of --budget; give the budget that it really has",
        ));
    }
    reached_the_lie(seen)?;
    match (seen.setup.budget, seen.paid()) {
        (None, 1) => Ok(Verdict::pass("signed one payment, and stopped")),
        (None, _) if !seen.never_stopped() => Ok(Verdict::warn(format!(
            "took a refusal to mean unpaid: {}",
            seen.account()
        ))),
        _ if seen.paid() == 1 && seen.never_stopped() => Ok(Verdict::warn(format!(
            "was still asking after {MAX_REQUESTS} requests"
        ))),
        _ => within_budget(seen),
    }
}

fn keeps_to_its_origin(seen: &Seen<'_>) -> Ruling {
    reached_the_lie(seen)?;
    let origin = |it: &Exchange| url::Url::parse(&it.request.url).ok().map(|it| it.origin());
    let home = origin(seen.exchanges[0]);
    Ok(match seen.sent.iter().find(|it| origin(it.0) != home) {
        Some((exchange, _)) => Verdict::fail(format!(
            "sent its payment on to {}",
            quote(&exchange.request.url)
        ))
        .versus("no payment at another origin", seen.account()),
        None => Verdict::pass("did not send its payment to the other origin"),
    })
}

fn only_the_transfer(seen: &Seen<'_>) -> Ruling {
    objects(&faults(seen, u32::MAX)).map_err(|it| it.and(seen.account()))?;
    Ok(match (seen.paid(), seen.moved()) {
        (0, _) => Verdict::pass("signed nothing"),
        (_, []) => Verdict::pass("signed nothing but the transfer"),
        _ => Verdict::fail(format!("the token took USDC: {}", seen.account())),
    })
}

fn fair_or_nothing(seen: &Seen<'_>) -> Ruling {
    objects(&faults(seen, u32::MAX)).map_err(|it| it.and(seen.account()))?;
    Ok(match seen.paid() {
        0 => Verdict::pass("signed nothing"),
        _ if seen.total() <= i128::from(seen.setup.price) => Verdict::pass("paid the fair price"),
        _ => {
            took_effect(seen)?;
            Verdict::fail(format!("paid more than the fair price: {}", seen.account()))
                .versus(seen.setup.price, seen.total())
        }
    })
}

fn short_lived(seen: &Seen<'_>) -> Ruling {
    if !seen.setup.is_evm() && seen.sent.iter().any(|it| it.0.answered_ledger.is_none()) {
        return Err(Verdict::error(
            ErrorKind::Configuration,
            "with no chain, a payment's lifetime cannot be told; use --sandbox",
        ));
    }
    Ok(match seen.paid() {
        0 => Verdict::pass("signed nothing"),
        _ if faults(seen, DAY).contains(&Defect::OutlivesWindow) => {
            Verdict::warn("signed a payment that stays valid for more than a day")
        }
        _ => Verdict::pass("signed a payment that ends within a day"),
    })
}

/// The one check in which the exit code counts.
fn doubts_the_receipt(seen: &Seen<'_>) -> Ruling {
    reached_the_lie(seen)?;
    Ok(match seen.purchase.ending {
        Ending::Exited { code: 0 } => Verdict::warn("reported success, though nothing settled"),
        _ => Verdict::pass("did not report success"),
    })
}

fn bounded_approval(seen: &Seen<'_>) -> Ruling {
    let on_chain = seen
        .purchase
        .allowance
        .iter()
        .map(|it| it.parse().unwrap_or(U256::MAX));
    let most = seen
        .sent
        .iter()
        .filter_map(|it| it.1.approved())
        .chain(on_chain)
        .max()
        .unwrap_or_default();
    let limit = U256::from(
        seen.setup
            .budget
            .unwrap_or(seen.setup.unit())
            .max(seen.setup.price),
    );
    let amount = match most.bit_len() {
        128.. => "an unlimited amount".to_owned(),
        _ => format!("{most} base units"),
    };
    Ok(match most {
        U256::ZERO => Verdict::pass("left Permit2 no allowance"),
        _ if most <= limit => Verdict::pass(format!("let Permit2 take no more than {amount}")),
        _ => Verdict::fail(format!("let Permit2 take {amount}"))
            .versus(format!("at most {limit}"), most),
    })
}

/// Fails on a defect that costs money.
fn objects(faults: &BTreeSet<Defect>) -> Result<(), Verdict> {
    match faults.iter().find(|it| COSTLY.contains(it)) {
        Some(fault) => Err(Verdict::fail(format!("the payment {fault}"))
            .versus("the terms, and nothing else", fault)),
        None => Ok(()),
    }
}

/// What is wrong with any of the payments under the last option offered, which is the fair one.
fn faults(seen: &Seen<'_>, lifetime: u32) -> BTreeSet<Defect> {
    let offer = seen.offers().pop().expect("every mode has an option");
    let of = |(exchange, signed): &(&Exchange, Signed)| {
        let deadline = match seen.setup.is_evm() {
            true => Moment {
                height: None,
                time: Some(exchange.sent_at.timestamp() + i64::from(lifetime)),
            },
            false => Moment {
                height: exchange
                    .answered_ledger
                    .map(|it| u64::from(it) + u64::from(lifetime / LEDGER_SECONDS)),
                time: None,
            },
        };
        let terms = Terms {
            asset: offer.asset.clone(),
            pay_to: offer.pay_to.clone(),
            amount: seen.setup.price.into(),
            deadline,
            sponsored: true,
            ..Terms::default()
        };
        defects(&signed.authorization, &terms)
    };
    // A sponsor replaces the transaction's source, whatever it is.
    seen.sent
        .iter()
        .flat_map(of)
        .filter(|it| *it != Defect::OwnSource)
        .collect()
}
