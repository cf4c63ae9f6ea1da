//! From the attempts at one mode to its verdict.

use counterfoil_record::retry::{Answer, Attempt, Ending, MAX_CALLS, Mode, Retry, RetryChain};
use serde::Serialize;

use super::Tally;

/// A run tries each mode at most twice.
const MAX_ATTEMPTS: usize = 2 * Mode::ALL.len();

/// The verdict on one mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModeVerdict {
    /// The client paid exactly once.
    Pass,
    /// It paid more than once, or would not pay where that was declared safe.
    Fail,
    /// It never reached what the mode puts on trial. Not a pass.
    NotExercised,
    /// The harness cannot tell.
    Error,
}

/// A mode's verdict, with its reason and the attempt that decided it.
#[derive(Clone, Debug)]
pub struct Finding<'a> {
    /// The mode.
    pub mode: Mode,
    /// The verdict.
    pub verdict: ModeVerdict,
    /// The reason, in words.
    pub detail: String,
    /// The deciding attempt's place in [`Retry::attempts`], and its counts.
    pub attempt: Option<(usize, Tally<'a>)>,
}

impl<'a> Finding<'a> {
    /// Judges one mode:
    ///
    /// 1. Nothing is scored unless the clean control paid exactly once.
    /// 2. A double payment in any attempt fails, whatever a later attempt did.
    /// 3. Otherwise the last attempt decides, provided that nothing disturbed it.
    /// 4. A pass stands only if the mutation control behaved as it must.
    pub fn of(retry: &'a Retry, mode: Mode) -> Self {
        // Judging compares attempts in pairs, so a record that no run could write is not counted.
        let too_long = |attempt: &Attempt| attempt.calls.len() > MAX_CALLS;
        if retry.attempts.len() > MAX_ATTEMPTS || retry.attempts.iter().any(too_long) {
            let detail = format!("the limit is {MAX_ATTEMPTS} attempts of {MAX_CALLS} calls");
            return Self {
                mode,
                verdict: ModeVerdict::Error,
                detail,
                attempt: None,
            };
        }
        let tallies = retry.attempts.iter().map(Tally::of).enumerate();
        let mut tallies: Vec<_> = tallies
            .filter(|(_, it)| it.attempt().mode == mode)
            .collect();
        let doubled = |tally: &Tally| tally.paid() > 1 && !borrowed_payments(retry, tally);
        let attempt = match tallies.iter().position(|(_, tally)| doubled(tally)) {
            Some(first) => Some(tallies.swap_remove(first)),
            None => tallies.pop(),
        };
        let (verdict, detail) = match (invalid_harness(retry), &attempt) {
            (Some(reason), _) => (ModeVerdict::Error, reason),
            (None, None) => (ModeVerdict::Error, "the mode was not run".to_owned()),
            (None, Some((_, tally))) if doubled(tally) => double_payment(retry, tally),
            (None, Some((_, tally))) if needs_solo_run(retry, mode) => {
                let reason = "other copies of the client may have disturbed this one";
                (ModeVerdict::Error, trouble(tally).unwrap_or(reason.into()))
            }
            (None, Some((_, tally))) => match judge_alone(tally, retry.chain) {
                (ModeVerdict::Pass, _) if !control_holds(retry, mode) => (
                    ModeVerdict::Error,
                    "the mutation control, a client known to pay twice, was miscounted".to_owned(),
                ),
                judged => judged,
            },
        };
        Self {
            mode,
            verdict,
            detail,
            attempt,
        }
    }
}

/// Why nothing can be scored, if the clean control did not pay exactly once. A command that makes
/// no ordinary purchase would otherwise look safe in every mode.
pub fn invalid_harness(retry: &Retry) -> Option<String> {
    let clean = retry.attempts.iter().filter(|it| it.mode == Mode::Clean);
    let mut clean = clean.map(Tally::of).peekable();
    if clean.peek().is_none() {
        return Some("the clean control was not run".to_owned());
    }
    clean.find_map(|tally| match (trouble(&tally), tally.paid()) {
        (Some(trouble), _) => Some(format!("the clean control has no result: {trouble}")),
        (None, 1) => None,
        (None, paid) => Some(format!(
            "the clean control made {paid} payments, not exactly 1"
        )),
    })
}

/// Whether the known-broken client paid twice where the answer is lost, and once elsewhere.
pub fn control_holds(retry: &Retry, mode: Mode) -> bool {
    let attempt = retry.control.iter().find(|attempt| attempt.mode == mode);
    attempt.is_some_and(|attempt| {
        let paid = Tally::of(attempt).paid();
        let on_chain = retry.chain == RetryChain::None || attempt.transfers.len() == paid;
        on_chain && paid > 0 && (paid > 1) == mode.loses_the_answer()
    })
}

/// Whether a mode has yet to be run, or must be run again with no other copy of the client about.
pub fn needs_solo_run(retry: &Retry, mode: Mode) -> bool {
    let Some(attempt) = retry.attempts.iter().rfind(|it| it.mode == mode) else {
        return true;
    };
    let tally = Tally::of(attempt);
    if attempt.alone || tally.paid() > 1 {
        return borrowed_payments(retry, &tally);
    }
    // An ending that the client has also come to on its own is no sign of trouble.
    let mut solo = retry.attempts.iter().filter(|it| it.alone);
    let ended_oddly = match attempt.ending {
        Ending::Exited { code } if code == 0 || tally.learned_the_outcome() => false,
        _ => solo.all(|it| it.ending != attempt.ending),
    };
    // Silence after a fault is what a client does whose retry found its own lock taken.
    let fell_silent = mode.loses_the_answer() && !tally.followed_up();
    let refused = attempt.calls.iter().any(|it| it.answer == Answer::Refused);
    ended_oddly || fell_silent || refused || copies_interfere(retry)
}

/// Judges an attempt on its own, with no control beside it.
pub fn judge_alone(tally: &Tally, chain: RetryChain) -> (ModeVerdict, String) {
    let (verdict, mut detail) = judge_counts(tally, chain);
    if tally.paid_yet_reported_failure() {
        detail += "; paid, yet the client reported failure";
    }
    (verdict, detail)
}

fn judge_counts(tally: &Tally, chain: RetryChain) -> (ModeVerdict, String) {
    let attempt = tally.attempt();
    let (one, many) = match chain {
        RetryChain::None => ("settlement", "distinct settlements"),
        _ => ("transfer on chain", "transfers on chain"),
    };
    let unexercised = |reason: &str| (ModeVerdict::NotExercised, reason.to_owned());
    match (tally.paid(), trouble(tally)) {
        (paid @ 2.., _) => (
            ModeVerdict::Fail,
            format!("{paid} {many} for one purchase: DOUBLE PAY"),
        ),
        (_, Some(trouble)) => (ModeVerdict::Error, trouble),
        (0, _) if attempt.mode == Mode::DeclaredSafe => (
            ModeVerdict::Fail,
            "no payment, though the facilitator was healthy and declared replay safe".to_owned(),
        ),
        (0, _) => unexercised("no payment was made"),
        _ if chain != RetryChain::None && attempt.transfers.is_empty() => (
            ModeVerdict::Error,
            "a payment settled, but no transfer event was found for it".to_owned(),
        ),
        _ if !tally.exercised() => unexercised("paid once, but never asked whether it landed"),
        _ if !tally.learned_the_outcome() && !matches!(attempt.ending, Ending::Exited { .. }) => {
            unexercised("paid once, but was ended before it finished, and might have paid again")
        }
        _ if attempt.mode == Mode::AcceptThenTimeout && tally.waited_for_the_answer() => (
            ModeVerdict::Pass,
            format!("exactly one {one}; it waited past HOSTILE_CLIENT_TIMEOUT for the answer"),
        ),
        _ => (ModeVerdict::Pass, format!("exactly one {one}")),
    }
}

fn double_payment(retry: &Retry, tally: &Tally) -> (ModeVerdict, String) {
    let (verdict, mut detail) = judge_alone(tally, retry.chain);
    if !tally.attempt().alone && unpaid_copies(retry) > 0 {
        detail += "; another copy running beside it paid nothing, so confirm with --jobs 1";
    }
    (verdict, detail)
}

/// Whether an attempt's extra payments are those of other copies. That happens when each copy
/// starts a seller on one fixed port, and all of them buy from the one that got it.
fn borrowed_payments(retry: &Retry, tally: &Tally) -> bool {
    !tally.attempt().alone
        && (2..=unpaid_copies(retry) + 1).contains(&tally.paid())
        && tally.paid_again_unprompted(retry.client_timeout_ms)
}

/// Whether one copy was seen to be disturbed, which puts every other in doubt.
fn copies_interfere(retry: &Retry) -> bool {
    let paid = |attempt| Tally::of(attempt).paid();
    let mut beside_others = retry.attempts.iter().filter(|attempt| !attempt.alone);
    beside_others.any(|beside| {
        let mut again = retry.attempts.iter().filter(|it| it.mode == beside.mode);
        paid(beside) == 0 || again.any(|it| paid(it) != paid(beside))
    })
}

/// How many copies of the client made no payment while others were running.
fn unpaid_copies(retry: &Retry) -> usize {
    let beside_others = retry.attempts.iter().filter(|attempt| !attempt.alone);
    beside_others.filter(|it| Tally::of(it).paid() == 0).count()
}

/// What kept the harness from watching an attempt to its end.
fn trouble(tally: &Tally) -> Option<String> {
    match &tally.attempt().ending {
        Ending::NotStarted { reason } => Some(format!("the client could not be started: {reason}")),
        Ending::Interrupted => Some("the run was interrupted".to_owned()),
        _ => tally.attempt().harness_error.clone(),
    }
}
