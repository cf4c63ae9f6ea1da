//! Deciding which records count, and counting them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use counterfoil_record::retry::RetryChain;
use counterfoil_record::{Digest, Record, Status, Subject, Suite, plain};
use counterfoil_verify::{self as verify, Conclusion, Signer, Verification};
use counterfoil_wire::stellar::Network;

use super::disclosure::{Address, Disclosure};
use super::history::{CheckName, CountedRun, History};
use super::model::{
    Chain, ChainFindings, CheckCount, Coverage, CoverageCount, Exclusion, Findings, LeftOut, Named,
    PastRun, RetrySafety, SCHEMA, Standing, Standings, SuiteStandings,
};

/// Findings being gathered, one record at a time.
#[derive(Debug)]
pub struct Tally {
    disclosure: Disclosure,
    counted: HashSet<Digest>,
    left_out: BTreeMap<Exclusion, u32>,
    chains: BTreeMap<Chain, BTreeMap<Service, Endpoints>>,
}

/// Who is counted once.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Service {
    /// The place of its entry in the disclosure file.
    Named(usize),
    Unnamed(Address),
}

/// What a run tested for. Buyer runs share the retry suite's name, and are counted apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Suite(Suite),
    Buyer,
}

/// A service's runs. Its endpoints stay apart, or a sound one would clear a broken one.
type Endpoints = BTreeMap<(Kind, Address), Vec<CountedRun>>;

/// One service's endpoints, after their last runs.
type Histories = Vec<(Kind, History)>;

impl Tally {
    /// A tally that may name those in `disclosure`, and nobody else.
    pub fn new(disclosure: Disclosure) -> Self {
        Self {
            disclosure,
            counted: HashSet::new(),
            left_out: BTreeMap::new(),
            chains: BTreeMap::new(),
        }
    }

    /// Counts a record, or the reason for leaving it out.
    pub fn add(&mut self, verification: &Verification) {
        if let Err(reason) = self.count(verification) {
            *self.left_out.entry(reason).or_default() += 1;
        }
    }

    /// The targets in the disclosure file that no counted record matches: probably slips.
    pub fn unmatched_permissions(&self) -> Vec<&str> {
        let is_used = |place| {
            let mut chains = self.chains.values();
            chains.any(|services| services.contains_key(&Service::Named(place)))
        };
        let entries = self.disclosure.services.iter().enumerate();
        let unused = entries.filter(|(place, _)| !is_used(*place));
        unused.map(|(_, entry)| entry.target.as_str()).collect()
    }

    /// The findings. They do not depend on the order in which records were added.
    pub fn finish(self) -> Findings {
        let (left_out, chains) = (self.left_out.into_iter(), self.chains.into_iter());
        let left_out = left_out.map(|(reason, records)| LeftOut { reason, records });
        let chains = chains.map(|(chain, services)| on_chain(chain, services, &self.disclosure));
        Findings {
            schema: SCHEMA,
            counted: self.counted.len() as u32,
            left_out: left_out.collect(),
            chains: chains.collect(),
        }
    }

    fn count(&mut self, verification: &Verification) -> Result<(), Exclusion> {
        let digest = verification.digest().ok_or(Exclusion::Unreadable)?;
        match verification.signer() {
            _ if verification.result() == Conclusion::Refuted => return Err(Exclusion::Refuted),
            Signer::Unsigned => return Err(Exclusion::Unsigned),
            signer if !signer.is_trusted() => return Err(Exclusion::UnknownSigner),
            _ => {}
        }
        let verified = verification.verified().ok_or(Exclusion::Inconclusive)?;
        let record = verified.record();
        let verdicts = verdicts(record);
        if verdicts.is_empty() {
            return Err(Exclusion::NoVerdict);
        }
        if !self.counted.insert(digest) {
            return Err(Exclusion::Duplicate);
        }
        let suite = record.run.suite;
        let address = Address::of(&record.run);
        let service = match self.disclosure.covering(&address) {
            Some(place) => Service::Named(place),
            None => Service::Unnamed(address.clone().service()),
        };
        let services = self.chains.entry(chain(verified.chain(), record));
        let endpoints = services.or_default().entry(service).or_default();
        let buyer = record.run.is_buyer();
        let kind = if buyer {
            Kind::Buyer
        } else {
            Kind::Suite(suite)
        };
        let runs = endpoints.entry((kind, address)).or_default();
        runs.push(CountedRun {
            run: PastRun {
                started_at: record.run.started_at,
                suite,
                buyer,
                outcome: record.summary.outcome,
                narrowed: !record.summary.narrowed.is_empty(),
                catalogue: record.tool.catalogue,
                digest: digest.to_string(),
            },
            conformant: verified.conformant().then(|| Coverage {
                catalogue: record.tool.catalogue,
                not_covered: verified.not_covered().iter().cloned().collect(),
            }),
            verdicts,
        });
        Ok(())
    }
}

/// Names are taken from the catalogue, so that no text of the record's gets any further.
fn verdicts(record: &Record) -> Vec<(CheckName, Status)> {
    let checks = record.checks.iter();
    let judged = checks.filter(|it| !matches!(it.status, Status::Skip | Status::Error));
    judged
        .filter_map(|it| Some((counterfoil_checks::find(&it.id)?, it.status)))
        .map(|(entry, status)| ((entry.id.as_str(), entry.name), status))
        .collect()
}

/// A run that paid is placed by the verifier's anchor. One that did not has only its trusted
/// signer's word.
fn chain(anchor: verify::Chain, record: &Record) -> Chain {
    let retry_chain = record.retry.as_ref().map(|retry| retry.chain);
    match (anchor, record.run.network.parse()) {
        _ if record.run.sandbox => Chain::Sandbox,
        _ if retry_chain == Some(RetryChain::None) => Chain::None,
        (verify::Chain::PublicTestnet(_), _) => Chain::Testnet,
        (verify::Chain::Unconfirmed, Ok(Network::Testnet)) => Chain::Testnet,
        (verify::Chain::Unconfirmed, Ok(Network::Pubnet)) => Chain::Pubnet,
        _ => Chain::Other,
    }
}

fn on_chain(
    chain: Chain,
    services: BTreeMap<Service, Endpoints>,
    disclosure: &Disclosure,
) -> ChainFindings {
    let (mut all, mut named) = (Vec::new(), Vec::new());
    for (service, mut endpoints) in services {
        let order = |run: &PastRun| (run.started_at, run.digest.clone());
        let replay = |((suite, _), runs): (&(Kind, Address), &mut Vec<CountedRun>)| {
            runs.sort_by_cached_key(|counted| order(&counted.run));
            (*suite, History::of(runs))
        };
        let mut histories: Histories = endpoints.iter_mut().map(replay).collect();
        if let Service::Named(place) = service {
            let entry = &disclosure.services[place];
            let runs = endpoints.into_values().flatten();
            let mut history: Vec<_> = runs.map(|counted| counted.run).collect();
            history.sort_by_cached_key(order);
            let defects = histories
                .iter_mut()
                .flat_map(|(_, it)| it.defects.drain(..));
            let defects = defects.collect();
            named.push(Named {
                name: plain(&entry.name),
                target: plain(&entry.target),
                permission: plain(&entry.permission),
                standing: standing(&histories, |_| true).unwrap_or(Standing::PartlyTested),
                conformant_to: coverage(&histories, |_| true),
                history,
                defects,
            });
        }
        all.push(histories);
    }

    let is_service = |kind| matches!(kind, Kind::Suite(it) if it.subject() == Subject::Service);
    let suites = Suite::ALL
        .into_iter()
        .filter(|&suite| is_service(Kind::Suite(suite)));
    let suites = suites.map(|suite| SuiteStandings {
        suite,
        standings: standings(&all, |it| it == Kind::Suite(suite)),
    });
    let mut defects = check_counts(&all, is_service);
    defects.retain(|count| count.failing + count.warned > 0);
    defects.sort_by_key(|count| Reverse((count.failing, count.warned)));
    ChainFindings {
        chain,
        services: standings(&all, is_service),
        suites: suites.filter(|it| it.standings.tested > 0).collect(),
        defects,
        retry_safety: safety(&all, Kind::Suite(Suite::Retry)),
        buyer_safety: safety(&all, Kind::Buyer),
        named,
    }
}

fn safety(all: &[Histories], kind: Kind) -> Option<RetrySafety> {
    let is_client = |it| it == kind;
    let modes = check_counts(all, is_client);
    let judged: u32 = modes.iter().map(|it| it.judged).sum();
    let failing: u32 = modes.iter().map(|it| it.failing).sum();
    Some(RetrySafety {
        index: (100 * (judged - failing)).checked_div(judged)?,
        clients: standings(all, is_client),
        modes,
    })
}

/// A service stands where its worst endpoint does. `None` if it has none in these suites.
fn standing(histories: &Histories, wanted: impl Fn(Kind) -> bool) -> Option<Standing> {
    let histories = histories.iter().filter(|(suite, _)| wanted(*suite));
    histories.map(|(_, history)| history.standing).min()
}

/// A service goes only as far as all its endpoints do. `None` unless each is conformant.
fn coverage(histories: &Histories, wanted: impl Fn(Kind) -> bool) -> Option<Coverage> {
    let histories = histories.iter().filter(|(suite, _)| wanted(*suite));
    let all: Option<Vec<_>> = histories.map(|(_, it)| it.coverage.clone()).collect();
    all?.into_iter().reduce(|mut both, other| {
        both.catalogue = both.catalogue.min(other.catalogue);
        both.not_covered.extend(other.not_covered);
        both
    })
}

fn standings(all: &[Histories], wanted: impl Fn(Kind) -> bool) -> Standings {
    let mut standings = Standings::default();
    for standing in all.iter().filter_map(|it| standing(it, &wanted)) {
        standings.tested += 1;
        *match standing {
            Standing::Conformant => &mut standings.conformant,
            Standing::Failing => &mut standings.failing,
            Standing::PartlyTested => &mut standings.partly_tested,
        } += 1;
    }
    let mut counts = BTreeMap::new();
    for coverage in all.iter().filter_map(|it| coverage(it, &wanted)) {
        *counts.entry(coverage).or_default() += 1;
    }
    let counts = counts.into_iter();
    standings.conformant_to = counts
        .map(|(coverage, count)| CoverageCount { coverage, count })
        .collect();
    standings
}

/// For each check, how many services are at each verdict, taking a service's worst endpoint.
fn check_counts(all: &[Histories], wanted: impl Fn(Kind) -> bool) -> Vec<CheckCount> {
    let mut counts = BTreeMap::new();
    for histories in all {
        let mut statuses = BTreeMap::<CheckName, Vec<Status>>::new();
        for (_, history) in histories.iter().filter(|(suite, _)| wanted(*suite)) {
            for (check, status) in &history.latest {
                statuses.entry(*check).or_default().push(*status);
            }
        }
        for ((check, name), statuses) in statuses {
            let count = counts.entry(check).or_insert(CheckCount {
                check,
                name,
                judged: 0,
                failing: 0,
                warned: 0,
            });
            count.judged += 1;
            if statuses.contains(&Status::Fail) {
                count.failing += 1;
            } else if statuses.contains(&Status::Warn) {
                count.warned += 1;
            }
        }
    }
    counts.into_values().collect()
}
