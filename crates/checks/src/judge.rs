//! From a record to its verdicts.

use std::cell::RefCell;

use counterfoil_record::{
    CheckResult, ErrorKind, Instrument, Payment, Record, SkipKind, Status, Summary,
};

use crate::case::{Case, Grounds};
use crate::catalogue::{Check, Cost, Need, find, plan, plan_with_needs};
use crate::evidence::Evidence;
use crate::id::{CheckId, WHOLE_RUN};
use crate::rail::Fate;
use crate::verdict::{Kind, Ruling, Verdict};

/// The verdicts that a record's evidence supports.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    /// One for each check in the plan.
    pub checks: Vec<Judged>,
    /// Their sum.
    pub summary: Summary,
}

/// One verdict, and what it rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    /// The verdict, as a record stores it.
    pub result: CheckResult,
    /// Facts behind it that hold if the record's settlements are exactly the chain's.
    pub chain_facts: Vec<String>,
    /// Whether it also rests on HTTP answers or state reads, which only the signer vouches for.
    pub witnessed: bool,
    /// Whether evidence that it needs has yet to be gathered.
    pub pending: bool,
    narrowed: Vec<String>,
    revised: bool,
    by_newer_rule: bool,
}

impl Judged {
    /// Whether the judge of the record's own catalogue could have given this other status.
    ///
    /// A revised check is not a free pass: a FAIL appears or goes only by a rule that the
    /// record's catalogue lacked.
    pub fn could_have_been(&self, stated: Status) -> bool {
        let disputes_failure = (stated == Status::Fail) != (self.result.status == Status::Fail);
        self.by_newer_rule || (self.revised && !disputes_failure)
    }
}

impl Judgement {
    /// Stores the verdicts in the record.
    pub fn store(self, record: &mut Record) {
        record.checks = self.checks.into_iter().map(|it| it.result).collect();
        record.summary = self.summary;
    }

    /// Why these verdicts cannot show conformance, whatever they add up to.
    pub fn loose_ends(&self, evidence: &Evidence<'_>) -> Vec<String> {
        let loose = |payment: &Payment| {
            let (id, check) = (&payment.id, &payment.check);
            match evidence.fate(payment) {
                Fate::Open if matches!(payment.instrument, Instrument::Transaction { .. }) => Some(
                    format!("payment {id:.12} could still settle after its last ledger"),
                ),
                // A forger cannot hide that a bad payment settled, but he can invent a reason to
                // skip the check that would have minded.
                Fate::Spent(settlement) => (self.checks.iter().map(|it| &it.result))
                    .find(|it| it.id == *check && it.status == Status::Skip)
                    .filter(|it| !it.evidence.contains(&settlement.tx_hash))
                    .map(|_| format!("payment {id:.12} settled, yet {check} is skipped")),
                Fate::Open | Fate::Dead => None,
            }
        };
        evidence.record.payments.iter().filter_map(loose).collect()
    }
}

/// Judges every check in a record's plan, ignoring the verdicts that it holds.
pub fn judge(record: &Record) -> Judgement {
    Evidence::new(record).judge()
}

impl Evidence<'_> {
    /// See [`judge`].
    pub fn judge(&self) -> Judgement {
        let run = &self.record.run;
        let checks: Vec<Judged> = (plan(self.record).into_iter())
            .map(|it| judged(it, self))
            .collect();
        let results: Vec<CheckResult> = checks.iter().map(|it| it.result.clone()).collect();
        let mut summary = Summary::of(&results, run);
        for reason in checks.iter().flat_map(|it| &it.narrowed) {
            if !summary.narrowed.contains(reason) {
                summary.narrowed.push(reason.clone());
            }
        }
        Judgement { checks, summary }
    }
}

/// Whether the run should make this check's probes now: it is wanted, nothing
/// rules it out, and its judge lacks evidence. So every reason to skip a check
/// is written once, in its judge.
pub fn awaits_probe(record: &Record, id: CheckId) -> bool {
    let evidence = Evidence::new(record);
    let wanted = plan_with_needs(record)
        .into_iter()
        .find(|check| check.id == id);
    wanted
        .is_some_and(|check| verdict(check, &evidence, &RefCell::default()).kind == Kind::Unprobed)
}

/// The most that a run can spend, in multiples of the price.
pub fn worst_case_prices(record: &Record) -> u32 {
    let permitted = record.run.options.channel.allow_destructive;
    let checks = plan_with_needs(record).into_iter();
    checks
        .filter(|check| permitted || !matches!(check.cost, Cost::Destructive(_)))
        .map(|check| check.cost.prices())
        .sum()
}

fn judged(check: &'static Check, evidence: &Evidence<'_>) -> Judged {
    let grounds = RefCell::default();
    let verdict = verdict(check, evidence, &grounds);
    let Grounds {
        mut cited,
        chain_facts,
        witnessed,
        narrowed,
        newest_rule,
    } = grounds.take();
    if matches!(verdict.kind, Kind::Fail | Kind::Warn) {
        put_first(&mut cited, check, &verdict, evidence.record);
    }
    let catalogue = evidence.record.tool.catalogue;
    let (error_kind, skip_kind) = match verdict.kind {
        Kind::Error(kind) => (Some(kind), None),
        Kind::Unprobed | Kind::Unresolved => (Some(ErrorKind::Harness), None),
        Kind::Skip(kind) => (None, Some(kind)),
        Kind::Pass | Kind::Warn | Kind::Fail => (None, None),
    };
    Judged {
        pending: matches!(verdict.kind, Kind::Unprobed | Kind::Unresolved),
        result: CheckResult {
            id: check.id.to_string(),
            name: check.name.to_owned(),
            status: verdict.status(),
            detail: verdict.detail,
            revision: check.revision(),
            evidence: cited,
            error_kind,
            skip_kind,
            expected: verdict.expected,
            actual: verdict.actual,
            reference: verdict.reference,
        },
        chain_facts,
        witnessed,
        narrowed,
        revised: check.revised_after(catalogue),
        by_newer_rule: newest_rule > catalogue,
    }
}

/// An obstacle explains missing evidence, but never hides a failure.
fn verdict(check: &'static Check, evidence: &Evidence<'_>, grounds: &RefCell<Grounds>) -> Verdict {
    let verdict = Verdict::of(rule(check, evidence, grounds));
    let obstacle = |id: CheckId| evidence.record.obstacles.iter().find(|it| it.check == id);
    let obstacle = match verdict.kind {
        Kind::Fail => None,
        Kind::Unprobed | Kind::Unresolved => obstacle(check.id).or(obstacle(WHOLE_RUN)),
        _ => obstacle(check.id),
    };
    obstacle.map_or(verdict, |it| Verdict::error(it.kind, &it.detail))
}

fn rule(check: &'static Check, evidence: &Evidence<'_>, grounds: &RefCell<Grounds>) -> Ruling {
    let run = &evidence.record.run;
    if check.cost != Cost::Free && run.options.read_only {
        return Err(Verdict::skip(SkipKind::ReadOnly, "the run is read-only"));
    }
    if check.cost != Cost::Free && run.options.keyless {
        let variable = match evidence.rail() {
            Some(rail) if !rail.has_seals() => rail.key_variable(),
            _ => run.suite.key_variable(),
        };
        let reason = format!("no key to pay with; set {variable}");
        return Err(Verdict::skip(SkipKind::NeedsPayer, reason));
    }
    let case = Case::new(check.id, evidence, grounds);
    for need in check.needs {
        let Need::Passed(id) = need else { continue };
        let Some(other) = find(id).filter(|it| it.suites.contains(&run.suite)) else {
            continue;
        };
        if other.since > evidence.record.tool.catalogue {
            continue;
        }
        let (other, newest_rule) = needed(other, evidence);
        case.new_in(newest_rule);
        match other.kind {
            _ if other.held() => {}
            Kind::Skip(_) => return Err(other),
            // Under --only, the other check has no row of its own to explain itself.
            _ if !run.options.only.is_empty() => {
                let reason = format!("{id} did not pass: {}", other.detail);
                return Err(Verdict::skip(SkipKind::Dependency, reason));
            }
            _ => {
                return Err(Verdict::skip(
                    SkipKind::Dependency,
                    format!("{id} did not pass"),
                ));
            }
        }
    }
    (check.judge)(&case)
}

/// Most checks build on the same few, so each of those is judged once.
fn needed(check: &'static Check, evidence: &Evidence<'_>) -> (Verdict, u32) {
    let known = evidence.needed.borrow().get(&check.id).cloned();
    known.unwrap_or_else(|| {
        let grounds = RefCell::default();
        let judged = (
            verdict(check, evidence, &grounds),
            grounds.take().newest_rule,
        );
        evidence
            .needed
            .borrow_mut()
            .insert(check.id, judged.clone());
        judged
    })
}

/// What to do about a check's FAIL or WARN in this record.
pub fn fix(record: &Record, check: &'static Check) -> &'static str {
    verdict(check, &Evidence::new(record), &RefCell::default())
        .fix
        .unwrap_or(check.fix)
}

/// Puts the exchange that shows a fault at the head of the evidence. Unless the judge named one,
/// that is the check's own last request, or else the last that the judge looked at.
fn put_first(cited: &mut [String], check: &Check, verdict: &Verdict, record: &Record) {
    let rank = |id: &String| {
        let exchange = record.exchange(id)?;
        let is_own = exchange.check == check.id && exchange.probe != crate::CHALLENGE;
        Some((
            verdict.exchange.as_ref() == Some(id),
            is_own,
            exchange.payment.is_some(),
        ))
    };
    if let Some(best) = (0..cited.len())
        .max_by_key(|it| rank(&cited[*it]))
        .filter(|it| rank(&cited[*it]).is_some())
    {
        cited[..=best].rotate_right(1);
    }
}
