//! Runs whose fixture and faults follow from a seed. `scripts/faults` runs thousands.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher as _};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use counterfoil_checks::{Need, catalogue, find};
use counterfoil_record::Suite;
use rustix::process::Signal;

use super::fault::Fault::{self, *};
use super::fault::When::{After, Before};
use super::promises::Calm;
use super::trial::{Case, PAID, Stage, UNPAID, Via, Weather};
use crate::rails::RAILS;
use crate::support::World;

/// Seeds go through these in turn. One round shares a case, and so its calm run.
const CLIMATES: [Climate; 8] = [
    Climate::Rough,
    Climate::OneFault,
    Climate::StormAtTheTarget,
    Climate::StormEverywhere,
    Climate::Outage,
    Climate::LaggingNode,
    Climate::Ended(Signal::INT),
    Climate::Ended(Signal::KILL),
];
const ROUND: u64 = CLIMATES.len() as u64;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Climate {
    /// The sandbox's rough mode, and a few faults at the target. An MPP seller's own RPC fails too.
    Rough,
    /// On one request with a payment, if the case has any.
    OneFault,
    StormAtTheTarget,
    StormEverywhere,
    /// From some stage on, one of the servers fails in one way for good.
    Outage,
    /// Ledgers close on a clock, and the RPC is always behind.
    LaggingNode,
    Ended(Signal),
}

/// How long the run waits for the target, in seconds. A stall outlasts it.
const TIMEOUT: u64 = 5;

const CORRECT: &[(Suite, &str)] = &[
    (Suite::X402, "x402"),
    (Suite::MppCharge, "mpp-charge"),
    (Suite::Facilitator, "facilitator"),
    (Suite::MppChannel, "mpp-channel"),
    (Suite::X402, "x402-idempotent"),
    (Suite::MppCharge, "mpp-charge-push"),
    (Suite::MppCharge, "mpp-charge-unsponsored"),
    (Suite::X402, "x402-redirects"),
];

/// A plain 500 is the service's own word, so the target's gateway never says it.
const AT_THE_TARGET: &[Fault] = &[
    Drop(Before),
    Drop(After),
    RateLimit,
    Status(502, Before),
    Status(502, After),
    Status(503, Before),
    Status(504, After),
    Status(524, After),
    Stall(60, Before),
    Stall(60, After),
    CutHead,
    CutBody,
];

const AT_THE_RPC: &[Fault] = &[
    Drop(Before),
    Drop(After),
    RateLimit,
    Status(500, Before),
    Status(503, Before),
    Status(504, After),
    Stall(1, Before),
    Stall(1, After),
    CutHead,
    CutBody,
    HalfJson,
    EmptyPage,
    Lag(1),
    Lag(3),
    Lag(40),
];

fn roll(seed: impl Hash, sides: usize) -> usize {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish() as usize % sides
}

fn pick<T: Clone>(seed: impl Hash, from: &[T]) -> T {
    from[roll(seed, from.len())].clone()
}

/// The first case is on Stellar, so that it needs no other program. Of the rest, three in seven try
/// another rail and one tries `run`, if their fixture allows.
fn case(number: u64) -> Case {
    let case = on_stellar(number);
    let exists =
        |prefix| counterfoil_fixtures::all_names().contains(&format!("{prefix}{}", case.fixture));
    // An EIP-3009 payment names no token, so that fault is none there.
    let is_faulty = |prefix| prefix != "evm-" || !case.fixture.ends_with("any-asset");
    let via = match number % 7 {
        turn @ 1..=3 => Some(RAILS[turn as usize - 1])
            .filter(|it| exists(it.0) && is_faulty(it.0))
            .map(|it| Via::Rail(it.0, it.1)),
        4 if case.suite != Suite::MppChannel => Some(Via::Run),
        _ => None,
    };
    Case {
        via: via.unwrap_or(Via::Stellar),
        ..case
    }
}

/// One case in three is a whole suite on a correct service; the others are broken ones.
fn on_stellar(number: u64) -> Case {
    if number.is_multiple_of(3) {
        let (suite, fixture) = CORRECT[number as usize / 3 % CORRECT.len()];
        let only = Vec::new();
        return Case {
            suite,
            fixture,
            only,
            via: Via::Stellar,
        };
    }
    let mut broken = Vec::new();
    for check in catalogue().iter().filter(|it| it.suites != [Suite::Retry]) {
        let compared = check
            .needs
            .iter()
            .filter(|it| matches!(it, Need::Compares(_)));
        let only: Vec<_> = compared
            .map(|it| it.id().as_str())
            .chain([check.id.as_str()])
            .collect();
        let is_on_stellar = |it: &&&str| RAILS.iter().all(|rail| !it.starts_with(rail.0));
        for &fixture in check.fixtures.iter().filter(is_on_stellar) {
            let named = check
                .suites
                .iter()
                .find(|it| fixture.starts_with(it.as_str()));
            let (suite, mut only) = (*named.unwrap_or(&check.suites[0]), only.clone());
            only.retain(|id| find(id).unwrap().suites.contains(&suite));
            broken.push(Case {
                suite,
                fixture,
                only,
                via: Via::Stellar,
            });
        }
    }
    pick(number, &broken)
}

fn at_target(kind: &str) -> bool {
    [PAID, UNPAID].contains(&kind)
}

/// A stage of the calm run that is sure to meet a fault. Each kind of request is as likely as the
/// next, but for a payment, which is four times as likely.
fn onset(seed: u64, climate: Climate, stages: &[Stage]) -> Stage {
    let mut kinds: Vec<_> = stages.iter().map(|(kind, _)| kind.as_str()).collect();
    kinds.sort_unstable();
    kinds.dedup();
    let aim = if kinds.contains(&PAID) { PAID } else { UNPAID };
    match climate {
        Climate::Rough | Climate::OneFault | Climate::StormAtTheTarget => kinds = vec![aim],
        _ => kinds.extend([aim; 3]),
    }
    let kind = pick((seed, "kind"), &kinds);
    let count = stages.iter().filter(|(it, _)| it == kind).count();
    (kind.to_owned(), roll((seed, "nth"), count))
}

fn weather(seed: u64, climate: Climate, suite: Suite, stages: &[Stage]) -> impl Weather + use<> {
    let speaks_mpp = matches!(suite, Suite::MppCharge | Suite::MppChannel);
    let (onset_kind, onset_nth) = onset(seed, climate, stages);
    let begun = AtomicBool::new(false);
    let percent = pick((seed, "rate"), &[5, 15, 30]);
    move |kind: &str, nth| {
        let faults = if at_target(kind) {
            AT_THE_TARGET
        } else {
            AT_THE_RPC
        };
        let is_onset = kind == onset_kind && nth == onset_nth;
        let begun = begun.fetch_or(is_onset, Ordering::SeqCst) || is_onset;
        let storm = |percent| {
            let strikes = is_onset || roll((seed, kind, nth), 100) < percent;
            strikes.then(|| pick((seed, nth, kind), faults))
        };
        match climate {
            Climate::Rough if kind == PAID && speaks_mpp => {
                storm(percent).map(|_| SellerRpcDown("fetch failed"))
            }
            Climate::Rough => storm(2).filter(|_| at_target(kind)),
            Climate::OneFault => storm(0),
            Climate::StormAtTheTarget => storm(percent).filter(|_| at_target(kind)),
            Climate::StormEverywhere => storm(percent / 2),
            Climate::Outage if begun && at_target(kind) == at_target(&onset_kind) => {
                // A stall or a lag for good would only be waited out.
                let mut lasting = faults.to_vec();
                lasting.retain(|it| !matches!(it, Stall(..) | Lag(_)));
                Some(pick(seed, &lasting))
            }
            Climate::Outage => None,
            Climate::LaggingNode => (!at_target(kind)).then(|| Lag(pick(seed, &[1, 3, 10]))),
            Climate::Ended(signal) => {
                is_onset.then(|| Signal(signal, pick(seed, &[0, 0, 1, 3, 10, 30])))
            }
        }
    }
}

fn world(case: &Case, climate: Climate, seed: u64) -> World {
    let world = case.world(counterfoil_sandbox::Config {
        ledger_ms: (climate == Climate::LaggingNode).then_some(150),
        ..Default::default()
    });
    if climate == Climate::Rough {
        world.sandbox.roughen(seed);
    }
    world
}

/// Runs the seeds of one case, adds to the counts, and returns what went wrong.
fn try_case(
    number: u64,
    seeds: &Range<u64>,
    counts: &Mutex<BTreeMap<String, usize>>,
) -> Vec<String> {
    let case = case(number);
    let calm = Calm::of(&case);
    let mut problems = Vec::new();
    for seed in (number * ROUND..(number + 1) * ROUND).filter(|it| seeds.contains(it)) {
        let climate = CLIMATES[(seed % ROUND) as usize];
        let weather = weather(seed, climate, case.suite, &calm.stages);
        let Some(trial) = case.try_run(world(&case, climate, seed), TIMEOUT, weather) else {
            *counts
                .lock()
                .unwrap()
                .entry("runs that were stopped before they began".to_owned())
                .or_default() += 1;
            continue;
        };
        let (broken, struck) = (trial.broken_promises(&calm), &trial.seen.struck);
        let (fixture, status) = (case.fixture, trial.status);
        println!(
            "seed {seed}: {fixture} {:?} {:?}, {climate:?}, {} faults, {status}",
            case.via,
            case.only,
            struck.len()
        );
        if !broken.is_empty() {
            let (broken, log) = (broken.join("\n  "), trial.world.read("log"));
            let problem = format!("seed {seed}, {case:?}:\n  {broken}\n  after {struck:?}\n{log}");
            println!("{problem}");
            problems.push(problem);
        }
        let mut counts = counts.lock().unwrap();
        let mut count = |what: String, n| *counts.entry(what).or_default() += n;
        count("runs".to_owned(), 1);
        count(format!("runs of {}", case.suite), 1);
        count(format!("runs via {:?}", case.via), 1);
        count(format!("runs that ended with {status}"), 1);
        count("faults".to_owned(), struck.len());
        if let (Climate::Ended(_), [((kind, _), _)]) = (climate, &struck[..]) {
            count(format!("signals at {kind}"), 1);
        }
        count("payments signed".to_owned(), trial.record.payments.len());
        for check in &trial.record.checks {
            count(format!("verdicts {}", check.status), 1);
        }
    }
    problems
}

/// `FAULT_SEEDS=FROM..TO` chooses the seeds, and `FAULT_JOBS` how many run at once.
#[test]
fn no_seeded_fault_breaks_a_promise() {
    let setting = |name, default: &str| std::env::var(name).unwrap_or(default.to_owned());
    let seeds = setting("FAULT_SEEDS", "0..8");
    let (from, to) = seeds.split_once("..").expect("FAULT_SEEDS is FROM..TO");
    let seeds = from.parse::<u64>().unwrap()..to.parse().unwrap();
    let cases = Mutex::new(seeds.start / ROUND..seeds.end.div_ceil(ROUND));
    let next = || cases.lock().unwrap().next();
    let (counts, problems) = (Mutex::default(), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..setting("FAULT_JOBS", "2").parse::<usize>().unwrap() {
            scope.spawn(|| {
                while let Some(number) = next() {
                    let found = try_case(number, &seeds, &counts);
                    problems.lock().unwrap().extend(found);
                }
            });
        }
    });
    let (counts, problems) = (counts.into_inner().unwrap(), problems.into_inner().unwrap());
    for (what, count) in &counts {
        println!("{count:>6} {what}");
    }
    println!("{:>6} runs that broke a promise", problems.len());
    assert!(problems.is_empty(), "{}", problems.join("\n"));
    assert!(counts["faults"] > 0);
}
