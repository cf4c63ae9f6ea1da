//! Everything known about each check, and which checks a run must include.

use std::sync::LazyLock;

use counterfoil_record::{Record, Run, Subject, Suite, Tool};

use crate::case::Case;
use crate::id::CheckId;
use crate::rail::Rail;
use crate::verdict::Ruling;

/// The catalogue that this build writes. A release that adds a check or changes a judge raises it.
pub const CATALOGUE_REVISION: u32 = counterfoil_record::NEWEST_CATALOGUE;

const SPECIFICATIONS: [(&str, &str); 5] = [
    (
        "x402",
        "v2, with the exact scheme on Stellar, EVM and Solana",
    ),
    ("mpp-core", "draft-httpauth-payment-00"),
    ("mpp-intent", "draft-payment-intent-charge-00"),
    ("mpp-charge", "draft-stellar-charge-00"),
    ("mpp-channel", "@stellar/mpp 0.7.0"),
];

/// One entry of the catalogue.
#[derive(Debug)]
pub struct Check {
    /// Its id, such as `X402-06`.
    pub id: CheckId,
    /// Its name.
    pub name: &'static str,
    /// The suites that run it; the first is its home.
    pub suites: &'static [Suite],
    /// The document and section that it tests.
    pub clause: &'static str,
    /// How strongly that clause binds.
    pub level: Level,
    /// What is sent, and what passes.
    pub summary: &'static str,
    /// What to do about a failure.
    pub fix: &'static str,
    /// What running it can cost.
    pub cost: Cost,
    /// Whether it sends something that must be refused.
    pub negative: bool,
    /// The checks it builds on.
    pub needs: &'static [Need],
    /// The catalogue that added it.
    pub since: u32,
    /// The catalogues whose judge can answer differently from the one before, on the same evidence.
    pub revised_in: &'static [u32],
    /// The broken fixtures that it must catch.
    pub fixtures: &'static [&'static str],
    pub(crate) judge: fn(&Case<'_>) -> Ruling,
}

/// How strongly a clause binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The document says MUST or MUST NOT.
    Must,
    /// A required field, or behaviour defined without a keyword.
    Required,
    /// It follows from the clauses cited, but is not spelled out.
    Derived,
    /// There is no specification; the official SDK and contract define it.
    Sdk,
    /// Advisory: missing it is a warning.
    Should,
}

/// What a check can cost. A number is its worst case, in multiples of the price.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// Needs no key.
    Free,
    /// Needs a key, but signs nothing that can be redeemed.
    Signs,
    /// Judges or reuses payments that other checks made.
    Shared,
    /// Signs payments that only a broken target takes.
    IfFaulty(u32),
    /// Pays.
    Spends(u32),
    /// Can end or jam a channel.
    Destructive(u32),
}

/// How one check builds on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// It is skipped unless the other passed.
    Passed(CheckId),
    /// It reads the other's evidence, so selecting it runs the other's probes too.
    Probed(CheckId),
    /// It can say more if the other ran, but never makes it run.
    Compares(CheckId),
}

/// Every check, by suite and id.
pub fn catalogue() -> &'static [&'static Check] {
    static ALL: LazyLock<Vec<&Check>> = LazyLock::new(|| {
        let mut all = crate::suites::checks();
        all.sort_by_key(|check| (check.suites[0], check.id));
        all
    });
    &ALL
}

/// The check with this id, in any letter case.
pub fn find(id: &str) -> Option<&'static Check> {
    let mut checks = catalogue().iter().copied();
    checks.find(|check| check.id.eq_ignore_ascii_case(id))
}

/// The checks that a record must give a verdict on, fixed by its suite, options and catalogue.
pub fn plan(record: &Record) -> Vec<&'static Check> {
    let mut checks = selected(&record.run);
    checks.retain(|check| check.since <= record.tool.catalogue);
    checks
}

/// The checks that the same run would have today, and that the record's catalogue did not have.
pub fn not_covered(record: &Record) -> Vec<&'static Check> {
    let mut checks = selected(&record.run);
    checks.retain(|check| check.since > record.tool.catalogue);
    checks
}

/// Why this build cannot judge a record, if it comes from a later release.
pub fn unknown_to_this_build(record: &Record) -> Option<String> {
    let (catalogue, run) = (record.tool.catalogue, &record.run);
    let what = if catalogue > CATALOGUE_REVISION {
        format!("follows catalogue {catalogue}, and this version knows {CATALOGUE_REVISION}")
    } else if run.suite.subject() == Subject::Service
        && !Rail::of(&run.network).is_some_and(|it| runs_on(run.suite, catalogue, it))
    {
        let network = crate::verdict::quote(&run.network);
        format!("was made on the network {network}, which this version does not know")
    } else {
        return None;
    };
    Some(format!("it {what}; upgrade Counterfoil"))
}

/// Catalogue 2 took the x402 suites beyond Stellar.
fn runs_on(suite: Suite, catalogue: u32, rail: Rail) -> bool {
    matches!(rail, Rail::Stellar(_))
        || (catalogue >= 2 && matches!(suite, Suite::X402 | Suite::Facilitator))
}

fn selected(run: &Run) -> Vec<&'static Check> {
    let only = &run.options.only;
    let mut checks = catalogue().to_vec();
    checks.retain(|check| {
        check.runs_in(run) && (only.is_empty() || only.iter().any(|id| *id == check.id))
    });
    checks.sort_by_key(|check| check.id);
    checks
}

/// The plan, and the checks that it builds on: everything that a run may probe.
pub fn plan_with_needs(record: &Record) -> Vec<&'static Check> {
    let (run, mut checks) = (&record.run, plan(record));
    let mut next = 0;
    while let Some(check) = checks.get(next) {
        for need in check.needs {
            if let Need::Passed(id) | Need::Probed(id) = need
                && !checks.iter().any(|known| known.id == *id)
            {
                checks.extend(find(id).filter(|it| it.suites.contains(&run.suite)));
            }
        }
        next += 1;
    }
    checks
}

/// This program, as a record names it.
pub fn tool() -> Tool {
    Tool {
        name: "counterfoil".to_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        catalogue: CATALOGUE_REVISION,
        specs: SPECIFICATIONS
            .map(|(name, revision)| (name.to_owned(), revision.to_owned()))
            .into(),
    }
}

impl Check {
    /// Whether `buyer test` runs it. Its records share the retry suite's name.
    pub fn is_of_buyer(&self) -> bool {
        self.id.starts_with("BUY-")
    }

    /// Whether the command of this suite runs it.
    pub fn is_in(&self, suite: Suite) -> bool {
        self.suites.contains(&suite) && !self.is_of_buyer()
    }

    /// Whether it belongs to a run's suite.
    pub fn runs_in(&self, run: &Run) -> bool {
        self.suites.contains(&run.suite) && self.is_of_buyer() == run.is_buyer()
    }

    /// What its suites are called; the first is its home.
    pub fn suite_names(&self) -> Vec<&'static str> {
        match self.is_of_buyer() {
            true => vec!["buyer"],
            false => self.suites.iter().map(|it| it.as_str()).collect(),
        }
    }

    /// How many judges it has had. A record stores this for its readers; it decides nothing.
    pub fn revision(&self) -> u32 {
        1 + self.revised_in.len() as u32
    }

    /// Whether its judge, or that of a check it builds on, has changed since this catalogue.
    pub fn revised_after(&self, catalogue: u32) -> bool {
        let mut others = self.needs.iter().filter_map(|need| find(&need.id()));
        self.revised_in.iter().any(|it| *it > catalogue)
            || others.any(|other| other.since > catalogue || other.revised_after(catalogue))
    }
}

impl Level {
    /// The keyword shown beside a clause.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Must => "MUST",
            Self::Required => "REQ",
            Self::Derived => "DERIVED",
            Self::Sdk => "SDK",
            Self::Should => "SHOULD",
        }
    }
}

impl Cost {
    /// The cost in a word or two.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Free => "free",
            Self::Signs => "free, with a key",
            Self::Shared => "shares a payment",
            Self::IfFaulty(_) => "spends if faulty",
            Self::Spends(_) => "spends",
            Self::Destructive(_) => "destructive",
        }
    }

    /// The most it can spend, in multiples of the price.
    pub fn prices(self) -> u32 {
        match self {
            Self::Free | Self::Signs | Self::Shared => 0,
            Self::IfFaulty(prices) | Self::Spends(prices) | Self::Destructive(prices) => prices,
        }
    }
}

impl Need {
    /// The other check's id.
    pub fn id(self) -> CheckId {
        let (Self::Passed(id) | Self::Probed(id) | Self::Compares(id)) = self;
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_whole_and_builds_on_known_checks() {
        for check in catalogue() {
            assert!(
                std::ptr::eq(find(&check.id).unwrap(), *check),
                "{} repeats",
                check.id
            );
            assert!(
                !check.fixtures.is_empty(),
                "{} cannot be shown to fail",
                check.id
            );
            let mut history = [&[check.since], check.revised_in].concat();
            history.push(CATALOGUE_REVISION + 1);
            assert!(history.is_sorted_by(|a, b| a < b), "{}", check.id);
            for need in check.needs {
                assert!(find(&need.id()).is_some(), "{} needs {need:?}", check.id);
            }
        }
    }
}
