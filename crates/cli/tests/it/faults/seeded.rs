//! Runs whose fixture and faults follow from a seed. `scripts/faults` runs hundreds.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher as _};
use std::ops::Range;
use std::sync::Mutex;

use counterfoil_checks::{Need, catalogue};
use counterfoil_record::Suite;
use rustix::process::Signal;

use super::fault::Fault::{self, *};
use super::fault::When::{After, Before};
use super::promises::Calm;
use super::trial::{Case, PAID, Stage, UNPAID, Weather};
use crate::support::World;

/// So many seeds in a row share a case, and so its calm run. Each has another kind of weather.
const KINDS: u64 = 5;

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

/// One case in three is a whole suite on a correct service; the others are broken ones.
fn case(number: u64) -> Case {
    if number.is_multiple_of(3) {
        let (suite, fixture) = CORRECT[number as usize / 3 % CORRECT.len()];
        let only = Vec::new();
        return Case {
            suite,
            fixture,
            only,
        };
    }
    let mut broken = Vec::new();
    for check in catalogue().iter().filter(|it| it.suites != [Suite::Retry]) {
        let compared = check
            .needs
            .iter()
            .filter(|it| matches!(it, Need::Compares(_)));
        let only: Vec<_> = compared.map(|it| it.id()).chain([check.id]).collect();
        for &fixture in check.fixtures {
            let named = check
                .suites
                .iter()
                .find(|it| fixture.starts_with(it.as_str()));
            let (suite, only) = (*named.unwrap_or(&check.suites[0]), only.clone());
            broken.push(Case {
                suite,
                fixture,
                only,
            });
        }
    }
    pick(number, &broken)
}

/// Any stage of the calm run, with each kind of request as likely as the next.
fn stage(seed: u64, stages: &[Stage]) -> Stage {
    let firsts: Vec<_> = stages.iter().filter(|(_, nth)| *nth == 0).collect();
    let mut kinds: Vec<_> = firsts.iter().map(|(kind, _)| kind.as_str()).collect();
    kinds.sort_unstable();
    kinds.extend(
        kinds
            .contains(&PAID)
            .then_some([PAID; 4])
            .into_iter()
            .flatten(),
    );
    let kind = pick((seed, "kind"), &kinds);
    let count = stages.iter().filter(|(it, _)| it == kind).count();
    (kind.to_owned(), roll((seed, "nth"), count))
}

fn weather(seed: u64, stages: &[Stage]) -> impl Weather + use<> {
    let (onset_kind, onset) = stage(seed, stages);
    let begun = Mutex::new(false);
    let percent = pick((seed, "rate"), &[5, 15, 30]);
    let delay = pick((seed, "delay"), &[0, 0, 1, 3, 10, 30]);
    move |kind: &str, nth| {
        let at_target = [PAID, UNPAID].contains(&kind);
        let faults = if at_target { AT_THE_TARGET } else { AT_THE_RPC };
        let storm = |percent| {
            (roll((seed, kind, nth), 100) < percent).then(|| pick((seed, nth, kind), faults))
        };
        let is_onset = kind == onset_kind && nth == onset;
        let mut begun = begun.lock().unwrap();
        *begun |= is_onset;
        match seed % KINDS {
            0 if at_target => storm(percent),
            0 => None,
            1 => storm(percent / 2),
            // One server fails in one way from some stage on, for good.
            2 if at_target == [PAID, UNPAID].contains(&onset_kind.as_str()) && *begun => {
                Some(pick(seed, faults)).filter(|it| !matches!(it, Stall(..)))
            }
            2 => None,
            3 => is_onset.then_some(Signal(Signal::INT, delay)),
            _ => is_onset.then_some(Signal(Signal::KILL, delay)),
        }
    }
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
    for seed in (number * KINDS..(number + 1) * KINDS).filter(|it| seeds.contains(it)) {
        let trial = case.run(World::new(), TIMEOUT, weather(seed, &calm.stages));
        let (broken, struck) = (trial.broken_promises(&calm), &trial.seen.struck);
        let (fixture, status) = (case.fixture, trial.status);
        println!(
            "seed {seed}: {fixture} {:?}, {} faults, {status}",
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
        count(format!("runs that ended with {status}"), 1);
        count("faults".to_owned(), struck.len());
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
    let seeds = setting("FAULT_SEEDS", "0..10");
    let (from, to) = seeds.split_once("..").expect("FAULT_SEEDS is FROM..TO");
    let seeds = from.parse::<u64>().unwrap()..to.parse().unwrap();
    let cases = Mutex::new(seeds.start / KINDS..seeds.end.div_ceil(KINDS));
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
