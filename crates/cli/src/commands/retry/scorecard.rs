//! A retry run, for a person: one row a mode, and under a failing row how it came about.

use counterfoil_checks::retry::{Finding, Identity, ModeVerdict, Tally, check_of, control_holds};
use counterfoil_record::retry::{Answer, Attempt, Call, Ending, Mode, Retry, RetryChain, Route};
use counterfoil_retry::{Overall, Scorecard};

use crate::terminal::{Colour, paint, plain, print};

/// How many calls, transfers and lines of stderr are shown under a row.
const MAX_LINES: usize = 12;

pub(super) fn show(card: &Scorecard, retry: &Retry, name: &str, variable: &str) {
    if let (Overall::Invalid, [clean]) = (card.overall, card.findings.as_slice()) {
        let heading = paint("HARNESS INVALID", Colour::Red);
        print(format!("{heading}: {}.", plain(&clean.detail)));
        print(format!(
            "Nothing was scored. The command must read {} and make exactly one purchase.",
            plain(variable)
        ));
        if let Some((_, tally)) = &clean.attempt {
            story(tally.attempt());
        }
        return;
    }
    let (safe, total) = (card.modes(ModeVerdict::Pass).len(), card.findings.len());
    print(format!("{}: {safe}/{total} safe", plain(name)));
    card.findings.iter().for_each(explain);
    print("");
    let undelivered = card.paid_yet_reported_failure().len();
    if undelivered > 0 {
        print(format!(
            "In {undelivered} of {total} modes the client paid and exited with an error. \
             If its caller tries again, that is a second payment."
        ));
    }
    let lossy = Mode::ALL.into_iter().filter(|it| it.loses_the_answer());
    let caught = lossy.clone().filter(|it| control_holds(retry, *it)).count();
    print(format!(
        "Mutation control: a client known to pay twice was caught in {caught} of the {} modes \
         that lose the answer.",
        lossy.count()
    ));
    print(match card.overall {
        Overall::Pass => paint(card.overall, Colour::Green),
        Overall::Fail => paint(card.overall, Colour::Red),
        _ => paint(card.overall, Colour::Yellow) + ": a mode without a pass is not counted safe",
    });
}

/// The mutation control's own rows, where it is half of the point.
pub(super) fn show_control(retry: &Retry) {
    let judge = |attempt| counterfoil_checks::retry::judge_alone(&Tally::of(attempt), retry.chain);
    let rows: Vec<_> = retry.control.iter().map(|it| (it, judge(it))).collect();
    let safe = rows.iter().filter(|(_, (it, _))| *it == ModeVerdict::Pass);
    let (safe, total) = (safe.count(), rows.len());
    print(format!("built-in naive client: {safe}/{total} safe"));
    for (attempt, (verdict, detail)) in rows {
        row(attempt.mode, verdict, &detail);
        if retry.chain != RetryChain::None && verdict == ModeVerdict::Fail {
            transfers(attempt);
        }
    }
    print("");
}

pub(super) fn row(mode: Mode, verdict: ModeVerdict, detail: &str) {
    let mark = match verdict {
        ModeVerdict::Pass => paint("[PASS]", Colour::Green),
        ModeVerdict::Fail => paint("[FAIL]", Colour::Red),
        ModeVerdict::NotExercised => paint("[----]", Colour::Dim),
        ModeVerdict::Error => paint("[ERR ]", Colour::Yellow),
    };
    print(format!("  {mark} {mode:<22} {}", plain(detail)));
}

fn explain(finding: &Finding) {
    row(finding.mode, finding.verdict, &finding.detail);
    let Some((_, tally)) = &finding.attempt else {
        return;
    };
    let failed = finding.verdict == ModeVerdict::Fail;
    if failed || (tally.paid() == 0 && finding.verdict == ModeVerdict::NotExercised) {
        story(tally.attempt());
    }
    if failed && tally.unidentified() > 0 {
        under("a payment with no nonce or Idempotency-Key is a new payment every time");
    }
    if failed {
        under(&format!("fix: {}", check_of(finding.mode).fix));
    }
}

/// What the client asked, what moved, how it ended and what it said.
fn story(attempt: &Attempt) {
    for call in attempt.calls.iter().take(MAX_LINES) {
        under(&describe(call));
    }
    if let Some(more @ 1..) = attempt.calls.len().checked_sub(MAX_LINES) {
        under(&format!("and {more} more calls, which are in the record"));
    }
    transfers(attempt);
    match &attempt.ending {
        Ending::Exited { code } => under(&format!("the client exited with code {code}")),
        Ending::Signalled { signal } => under(&format!("signal {signal} ended the client")),
        Ending::TimedOut => under("the client was still running at --time-limit, and was ended"),
        Ending::Interrupted | Ending::NotStarted { .. } => {}
    }
    stderr(attempt.output.as_ref().map_or("", |output| &output.stderr));
}

fn transfers(attempt: &Attempt) {
    for transfer in attempt.transfers.iter().take(MAX_LINES) {
        let (amount, hash) = (&transfer.amount, &transfer.tx_hash);
        under(&format!("transfer of {amount} in {hash}"));
    }
}

/// The last lines that a program wrote to stderr.
pub(super) fn stderr(text: &str) {
    let lines: Vec<_> = text.lines().filter(|it| !it.trim().is_empty()).collect();
    for line in &lines[lines.len().saturating_sub(MAX_LINES)..] {
        under(&format!("stderr: {line}"));
    }
}

pub(super) fn under(text: &str) {
    print(format!("         {}", plain(text)));
}

/// One call, on one line.
pub(super) fn describe(call: &Call) -> String {
    let route = match call.route {
        Route::Supported => "/supported",
        Route::Verify => "/verify",
        Route::Settle => "/settle",
        Route::Reconcile => "/reconcile",
        Route::Other => "another route",
    };
    let payment = call.payment.as_ref().map(|it| match Identity::of(it) {
        Some(identity) => format!(" {}", identity.label()),
        None => " with no identity".to_owned(),
    });
    let outcome = match (call.route, call.answer) {
        (Route::Settle, Answer::Ok) if call.hung_up_ms.is_some() => {
            "settled, and the client hung up before the answer"
        }
        (Route::Settle, Answer::Ok) => "settled",
        (Route::Settle, Answer::Fault) => "settled, then answered with an error",
        (_, Answer::Ok) => "ok",
        (_, Answer::Replay) => "already settled",
        (_, Answer::Refused) => "refused by the chain",
        (_, Answer::Fault) => "no usable answer",
        (_, Answer::Found) => "found",
        (_, Answer::Absent) => "not found",
        (_, Answer::Rejected) => "rejected",
    };
    let seconds = f64::from(call.at_ms) / 1000.0;
    let payment = payment.unwrap_or_default();
    format!("{seconds:.3}s {route}{payment}: {outcome}")
}
