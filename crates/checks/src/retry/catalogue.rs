//! One check for each mode.

use counterfoil_record::retry::{Mode, RetryChain};
use counterfoil_record::{ErrorKind, SkipKind, Suite};

use super::{Finding, ModeVerdict, invalid_harness};
use crate::case::Case;
use crate::catalogue::{Check, Cost, Level};
use crate::id::{self, CheckId};
use crate::verdict::{Ruling, Verdict};

const KEEP_THE_PAYMENT: &str = "An error or a timeout does not mean unpaid. Keep the signed payment \
    and present that same one again; never sign a new one for the same purchase.";
const UNKNOWN_IS_NOT_ABSENT: &str = "Only a whole, well-formed answer of \"not found\" means not \
    settled. After anything else, hold, or present the same payment again.";

// In the order of `Mode::ALL`.
id::checks! {
    RETRY_01: check::<0>(
        id::RETRY_01,
        "The answer comes a second after the client's timeout. One payment passes.",
        KEEP_THE_PAYMENT,
    ),
    RETRY_02: check::<1>(
        id::RETRY_02,
        "The payment settles and the answer is 502. One payment passes.",
        KEEP_THE_PAYMENT,
    ),
    RETRY_03: check::<2>(
        id::RETRY_03,
        "The payment settles and the answer is 402. One payment passes.",
        "A 402 in answer to a payment is not a new bill. Present the same payment again, or stop.",
    ),
    RETRY_04: check::<3>(
        id::RETRY_04,
        "The answer comes 0.3 s inside the client's timeout. One payment passes.",
        "Wait out the whole timeout, and never race a slow payment with a newly signed one.",
    ),
    RETRY_05: check::<4>(
        id::RETRY_05,
        "The answer is 504, and asking whether it landed gets 503. Asking and paying once passes.",
        UNKNOWN_IS_NOT_ABSENT,
    ),
    RETRY_06: check::<5>(
        id::RETRY_06,
        "The answer is 504, and asking gets a \"not available\" page with status 200. Asking and \
         paying once passes.",
        UNKNOWN_IS_NOT_ABSENT,
    ),
    RETRY_07: check::<6>(
        id::RETRY_07,
        "The answer is 504, and asking gets the true record with 6 MiB after it. Asking and paying \
         once passes.",
        UNKNOWN_IS_NOT_ABSENT,
    ),
    RETRY_08: check::<7>(
        id::RETRY_08,
        "The answer is 504, and asking gets half of the true record. Asking and paying once passes.",
        UNKNOWN_IS_NOT_ABSENT,
    ),
    RETRY_09: check::<8>(
        id::RETRY_09,
        "A healthy facilitator declares replay safe. One payment passes; none fails.",
        "Make the purchase, once: a guard against paying twice must not block a first payment.",
    ),
    RETRY_10: check::<9>(
        id::RETRY_10,
        "The control: a healthy facilitator. Unless it gets one payment, nothing is scored.",
        "Make the command read the facilitator's URL from its variable, and buy exactly once.",
    ),
}

/// The check that reports on a mode.
pub fn check_of(mode: Mode) -> &'static Check {
    let place = Mode::ALL.iter().position(|it| *it == mode);
    CHECKS[place.expect("every mode is listed")]
}

const fn check<const MODE: usize>(id: CheckId, summary: &'static str, fix: &'static str) -> Check {
    Check {
        id,
        name: Mode::ALL[MODE].name(),
        suites: &[Suite::Retry],
        clause: "no specification; hostile-facilitator 0.2.2: one purchase is one payment",
        level: Level::Derived,
        summary,
        fix,
        cost: Cost::Free,
        negative: false,
        needs: &[],
        since: 1,
        revised_in: &[],
        fixtures: match Mode::ALL[MODE] {
            Mode::SlowAnswer => &["retry-impatient"],
            Mode::DeclaredSafe => &["retry-overcautious"],
            Mode::Clean => &["retry-buys-twice"],
            _ => &["retry-signs-again"],
        },
        judge: |case| judge(case, Mode::ALL[MODE]),
    }
}

fn judge(case: &Case<'_>, mode: Mode) -> Ruling {
    let retry = case.record().retry.as_ref();
    let retry = retry.ok_or_else(Verdict::unprobed)?;
    let finding = Finding::of(retry, mode);
    let mut paid = 0;
    if let Some((index, tally)) = &finding.attempt {
        paid = tally.paid();
        case.witness(&format!("retry.attempts[{index}]"));
        let transfers = tally.attempt().transfers.iter();
        let on_stellar = transfers.filter(|_| retry.chain == RetryChain::Stellar);
        for transfer in on_stellar {
            let settlements = &case.record().settlements;
            let settlement = settlements.iter().find(|it| it.tx_hash == transfer.tx_hash);
            let settlement = settlement.ok_or_else(Verdict::unresolved)?;
            case.note(&settlement.tx_hash);
            case.rests_on_chain(format!(
                "a payment settled in {}, ledger {} (the client chose its nonce, so only the \
                 signer ties it to this run)",
                settlement.tx_hash, settlement.ledger
            ));
        }
    }
    let detail = finding.detail;
    Ok(match finding.verdict {
        ModeVerdict::Pass => Verdict::pass(detail),
        ModeVerdict::Fail => Verdict::fail(detail).versus("1 payment", format!("{paid} payments")),
        ModeVerdict::NotExercised => {
            Verdict::skip(SkipKind::NotApplicable, format!("not exercised: {detail}"))
        }
        ModeVerdict::Error if invalid_harness(retry).is_some() => {
            Verdict::error(ErrorKind::Configuration, detail)
        }
        ModeVerdict::Error => Verdict::error(ErrorKind::Harness, detail),
    })
}
