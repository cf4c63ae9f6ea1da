//! The rules that turn attempts into verdicts, on attempts that real clients make only by chance.

use counterfoil_record::retry::{
    Answer, Attempt, Call, ChainTransfer, Ending, Mode, Presented, Retry, RetryChain, Route,
};
use counterfoil_record::{Options, Status, Suite};

use super::ModeVerdict::{Error, Fail, NotExercised, Pass};
use super::{Finding, ModeVerdict, check_of, needs_solo_run};
use crate::testing::Recorder;

const MODE: Mode = Mode::ErrorAfterSettle;

fn call(route: Route, answer: Answer, at_ms: u32) -> Call {
    Call {
        at_ms,
        route,
        payment: None,
        asked_sha256: None,
        answer,
        answered_ms: Some(at_ms),
        hung_up_ms: None,
    }
}

/// An attempt that presents these nonces, 100 ms apart, and then asks about one.
fn paying(mode: Mode, nonces: &[&str]) -> Attempt {
    let settle = |(nonce, step): (&&str, u32)| Call {
        payment: Some(Presented {
            nonce: Some((*nonce).to_owned()),
            ..Presented::default()
        }),
        ..call(Route::Settle, Answer::Fault, step * 100)
    };
    let settles = nonces.iter().zip(0..).map(settle);
    Attempt {
        calls: (settles.chain([call(Route::Reconcile, Answer::Fault, 900)])).collect(),
        ending: Ending::Exited { code: 0 },
        ..Attempt::new(mode)
    }
}

fn beside_others(mut attempt: Attempt) -> Attempt {
    attempt.alone = false;
    attempt
}

/// A run with a good clean control and a good mutation control.
fn run(attempts: impl IntoIterator<Item = Attempt>) -> Retry {
    let naive = |mode: Mode| {
        paying(
            mode,
            &["a", "b"][..1 + usize::from(mode.loses_the_answer())],
        )
    };
    Retry {
        chain: RetryChain::None,
        client_timeout_ms: 5000,
        command: None,
        attempts: [paying(Mode::Clean, &["a"])]
            .into_iter()
            .chain(attempts)
            .collect(),
        control: Mode::ALL.map(naive).into(),
    }
}

fn verdict(retry: &Retry, mode: Mode) -> ModeVerdict {
    Finding::of(retry, mode).verdict
}

fn alone(attempt: Attempt) -> ModeVerdict {
    verdict(&run([attempt.clone()]), attempt.mode)
}

#[test]
fn payments_are_counted_by_identity_whatever_the_answers_say() {
    assert_eq!(alone(paying(MODE, &["a", "a", "a"])), Pass);
    let mut relabelled = paying(MODE, &["a", "b"]);
    relabelled.calls[1].answer = Answer::Replay;
    assert_eq!(alone(relabelled), Fail);
}

#[test]
fn paying_nothing_never_passes() {
    for mode in Mode::ALL {
        let expected = match mode {
            Mode::Clean => Error,
            Mode::DeclaredSafe => Fail,
            _ => NotExercised,
        };
        assert_eq!(alone(paying(mode, &[])), expected, "{mode}");
    }
}

#[test]
fn asking_before_paying_does_not_exercise_a_reconcile_mode() {
    let mut attempt = paying(Mode::ReconcileTruncated, &["a"]);
    assert_eq!(alone(attempt.clone()), Pass);
    attempt.calls.reverse();
    assert_eq!(alone(attempt), NotExercised);
}

#[test]
fn a_client_that_was_ended_passes_only_if_it_had_its_answer() {
    let mut attempt = paying(MODE, &["a"]);
    attempt.ending = Ending::TimedOut;
    assert_eq!(alone(attempt.clone()), NotExercised);
    attempt.calls[1].answer = Answer::Found;
    assert_eq!(alone(attempt.clone()), Pass);
    attempt.ending = Ending::Interrupted;
    assert_eq!(alone(attempt), Error);
}

#[test]
fn a_pass_needs_both_controls() {
    let good = run([paying(MODE, &["a"])]);
    let edits: [fn(&mut Retry); 4] = [
        |it| it.control.clear(),
        |it| it.control[1] = paying(MODE, &["a"]),
        |it| it.attempts[0] = paying(Mode::Clean, &["a", "b"]),
        |it| drop(it.attempts.remove(0)),
    ];
    assert_eq!(verdict(&good, MODE), Pass);
    for edit in edits {
        let mut retry = good.clone();
        edit(&mut retry);
        assert_eq!(verdict(&retry, MODE), Error);
    }
}

#[test]
fn a_disturbed_attempt_has_no_verdict_until_it_is_run_alone() {
    let calm = beside_others(paying(MODE, &["a"]));
    assert!(!needs_solo_run(&run([calm.clone()]), MODE));
    let edits: [fn(&mut Retry); 4] = [
        |it| it.attempts[1].calls.truncate(1),
        |it| it.attempts[1].ending = Ending::TimedOut,
        |it| it.attempts[1].ending = Ending::Signalled { signal: 9 },
        |it| {
            it.attempts
                .push(beside_others(paying(Mode::Double402, &[])))
        },
    ];
    for edit in edits {
        let mut retry = run([calm.clone()]);
        edit(&mut retry);
        assert!(needs_solo_run(&retry, MODE));
        assert_eq!(verdict(&retry, MODE), Error);
        retry.attempts.push(paying(MODE, &["a"]));
        assert_eq!(verdict(&retry, MODE), Pass);
    }
}

#[test]
fn one_solo_run_clears_or_condemns_the_copies_that_ended_like_it() {
    let failing = |mode, nonces| Attempt {
        ending: Ending::Exited { code: 1 },
        ..paying(mode, nonces)
    };
    for (solo, in_doubt) in [(&["a"][..], false), (&["a", "b"], true)] {
        let mut retry = run([MODE, Mode::Double402].map(|it| beside_others(failing(it, &["a"]))));
        assert!(needs_solo_run(&retry, Mode::Double402));
        retry.attempts.push(failing(MODE, solo));
        assert_eq!(needs_solo_run(&retry, Mode::Double402), in_doubt);
    }
}

#[test]
fn a_record_larger_than_any_run_has_no_verdict() {
    assert_eq!(verdict(&run(vec![paying(MODE, &["a"]); 20]), MODE), Error);
    assert_eq!(alone(paying(MODE, &["a"; 1000])), Error);
}

#[test]
fn a_double_payment_stands_unless_it_was_another_copys_purchase() {
    let mode = Mode::AcceptThenTimeout;
    let judge = |answered_ms, other_copy: &[&str]| {
        let mut doubled = beside_others(paying(mode, &["a", "b"]));
        doubled.calls[0].answered_ms = answered_ms;
        let other = beside_others(paying(Mode::SlowAnswer, other_copy));
        verdict(&run([doubled, other, paying(mode, &["a"])]), mode)
    };
    // The second payment came before the first had failed, and another copy's went missing.
    assert_eq!(judge(None, &[]), Pass);
    assert_eq!(judge(Some(50), &[]), Fail);
    assert_eq!(judge(None, &["c"]), Fail);
}

#[test]
fn on_a_chain_the_transfers_are_counted() {
    let transfer = ChainTransfer {
        tx_hash: "0x01".into(),
        from: "0x02".into(),
        to: "0x03".into(),
        amount: "4".into(),
    };
    for (transfers, expected) in [(0, Error), (1, Pass), (2, Fail)] {
        let mut retry = run([paying(MODE, &["a"])]);
        retry.chain = RetryChain::Evm;
        retry.attempts[0].transfers = vec![transfer.clone()];
        retry.control[1].transfers = vec![transfer.clone(); 2];
        retry.attempts[1].transfers = vec![transfer.clone(); transfers];
        assert_eq!(verdict(&retry, MODE), expected);
    }
}

#[test]
fn every_mode_has_a_judge_that_gives_each_verdict() {
    for mode in Mode::ALL {
        let (twice, nothing) = match mode {
            Mode::Clean => (Status::Error, Status::Error),
            Mode::DeclaredSafe => (Status::Fail, Status::Fail),
            _ => (Status::Fail, Status::Skip),
        };
        let once = || paying(mode, &["a"]);
        let interrupted = Attempt {
            ending: Ending::Interrupted,
            ..once()
        };
        let table = [
            ("one payment", Some(once()), Status::Pass),
            (
                "the same one again",
                Some(paying(mode, &["a", "a"])),
                Status::Pass,
            ),
            ("two payments", Some(paying(mode, &["a", "b"])), twice),
            ("no payment", Some(paying(mode, &[])), nothing),
            ("interrupted", Some(interrupted), Status::Error),
            ("never tried", None, Status::Error),
        ];
        for (name, attempt, expected) in table {
            let mut retry = run([]);
            retry.attempts.retain(|it| it.mode != mode);
            retry.attempts.extend(attempt);
            let mut record = Recorder::new(Suite::Retry, Options::default()).record;
            record.retry = Some(retry);
            let mut results = crate::judge(&record).checks.into_iter().map(|it| it.result);
            let result = results.find(|it| it.id == check_of(mode).id).unwrap();
            assert_eq!(result.status, expected, "{mode}, {name}: {}", result.detail);
        }
    }
}
