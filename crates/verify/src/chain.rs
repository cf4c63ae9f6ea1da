//! Step 5: reading a record's ledgers from the reader's own view of the chain, or else from its
//! seal.

use std::io::Read;
use std::path::Path;

use counterfoil_checks::Watchlist;
use counterfoil_checks::rail::{Rail, Search};
use counterfoil_ledger::Validators;
use counterfoil_ledger::seal::{self, SealError};
use counterfoil_record::{LedgerRange, Record};
use counterfoil_wire::stellar::Network;

use crate::comparison::{Comparison, Findings};
use crate::steps::Inputs;
use crate::{Basis, Chain, Policy, Step, Verification, Via, seal_path};

/// A seal may run past its record's range, to the first slot of a checkpoint with a quorum.
const SEAL_OVERRUN: u32 = 64;

/// A search does not read each block, and a Solana run alone covers hundreds of slots.
const SEARCHED_PER_LEDGER: u32 = 100;

/// The chain's word on a record, or why it could not be had.
pub(crate) type Reading = Result<(Chain, Findings), String>;

/// A record's claim on a stretch of chain.
#[derive(Clone, Copy)]
pub(crate) struct Extent<'r> {
    pub(crate) record: &'r Record,
    pub(crate) range: &'r LedgerRange,
    pub(crate) network: Network,
    watchlist: &'r Watchlist,
}

/// A record's claim on a stretch of a chain that has no seal.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "rpc"),
    expect(dead_code, reason = "only an RPC can be searched")
)]
pub(crate) struct SearchedExtent<'r> {
    pub(crate) record: &'r Record,
    pub(crate) range: &'r LedgerRange,
    pub(crate) search: &'r Search,
}

impl<'r> Extent<'r> {
    fn of(record: &'r Record, watchlist: &'r Watchlist, policy: &Policy) -> Result<Self, String> {
        let range = record.run.ledgers.as_ref().ok_or("it names no ledgers")?;
        let network = record
            .run
            .network
            .parse()
            .map_err(|_| "it names no Stellar network")?;
        let later = range
            .last
            .checked_sub(range.first)
            .ok_or("its ledger range is empty")?;
        if later >= policy.max_ledgers {
            return Err(format!(
                "it covers {} ledgers, more than the limit of {}; raise --max-ledgers to read them",
                u64::from(later) + 1,
                policy.max_ledgers
            ));
        }
        Ok(Self {
            record,
            range,
            network,
            watchlist,
        })
    }

    /// What to hand the ledgers of the range to.
    pub(crate) fn comparison(self) -> Comparison<'r> {
        Comparison::new(self.record, self.range, self.watchlist)
    }

    fn read_seal(self, file: impl Read, path: &Path, policy: &Policy) -> Reading {
        let name = path.display();
        let pinned = Validators::pinned(self.network);
        let supplied = policy
            .validators
            .as_ref()
            .filter(|it| Some(*it) != pinned.as_ref());
        let (validators, chain) = match (supplied, &pinned) {
            (Some(supplied), _) => (supplied, Chain::Supplied(Via::Seal)),
            (None, Some(pinned)) => (pinned, Chain::PublicTestnet(Via::Seal)),
            (None, None) => {
                return Err(format!(
                    "to use {name}, name validators with --trust-validator"
                ));
            }
        };

        let mut comparison = self.comparison();
        let limit = policy.max_ledgers.saturating_add(SEAL_OVERRUN);
        let sealed = seal::read(file, self.network, validators, limit, |ledger| {
            comparison.see(&ledger);
        });
        match sealed {
            Ok(sealed) => match comparison.finish(sealed.first) {
                Ok(findings) => Ok((chain, findings)),
                Err(why) => Err(format!("{name} {why}")),
            },
            Err(error @ SealError::Untrusted(_))
                if supplied.is_none() && self.record.run.sandbox =>
            {
                Err(format!(
                    "{name} proves nothing: {error}. A sandbox has its own validator; if you \
                     trust it, name it with --trust-validator"
                ))
            }
            Err(error) => Err(format!("{name} proves nothing: {error}")),
        }
    }
}

/// Checks the record against its ledgers, and marks the claims that they confirm.
pub(crate) fn check(
    record: &Record,
    watchlist: &Watchlist,
    inputs: &impl Inputs,
    policy: &Policy,
    out: &mut Verification,
) {
    let extent = match Extent::of(record, watchlist, policy) {
        Ok(extent) => extent,
        Err(why) => return out.doubt(Step::Chain, why),
    };
    if let Some(reading) = read(extent, inputs, policy, out) {
        report(record, reading, inputs, out);
    }
}

/// The same on a rail that has no seal.
pub(crate) fn check_searched(
    record: &Record,
    search: &Search,
    inputs: &impl Inputs,
    policy: &Policy,
    out: &mut Verification,
) {
    let (rail, limit) = (
        search.rail,
        policy.max_ledgers.saturating_mul(SEARCHED_PER_LEDGER),
    );
    let reading = match &record.run.ledgers {
        Some(range) if range.first > range.last || range.first == u32::MAX => Err("its range is empty".to_owned()),
        Some(range) if range.last - range.first >= limit => Err(format!("it covers more than the limit of {limit} {}s; raise --max-ledgers to search them", rail.height_unit())),
        Some(range) => inputs.search(SearchedExtent { record, range, search }).unwrap_or_else(|| {
            Err(format!("{} has no seal, so its payments cannot be confirmed offline; run `counterfoil verify` with an RPC of {}", rail.name(), rail.caip2()))
        }),
        None => Err(format!("it names no {}s", rail.height_unit())),
    };
    match reading {
        Ok(reading) => report(record, reading, inputs, out),
        Err(why) => out.doubt(Step::Chain, why),
    }
}

fn report(
    record: &Record,
    (chain, findings): (Chain, Findings),
    inputs: &impl Inputs,
    out: &mut Verification,
) {
    let unit = Rail::of(&record.run.network).map_or("ledger", |it| it.height_unit());
    out.chain = chain;
    for contradiction in findings.contradictions {
        out.refute(Step::Chain, contradiction);
    }
    for doubt in findings.doubts {
        out.doubt(Step::Chain, doubt);
    }
    let mut explainers = Vec::new();
    for (ledger, hash) in findings.strays {
        match inputs.explaining(&hash, record) {
            Some(other) if explainers.contains(&other) => {}
            Some(other) => explainers.push(other),
            None => out.doubt(
                Step::Chain,
                format!(
                    "transaction {hash} in {unit} {ledger} pays a recipient of the run from \
                         one of its accounts, and is not in the record; if another run made it, \
                         verify the two records together"
                ),
            ),
        }
    }
    if findings.more_strays {
        out.doubt(
            Step::Chain,
            "its accounts made too many other transfers to account for",
        );
    }
    for other in explainers {
        out.note(format!(
            "other transfers in its range belong to {}",
            other.display()
        ));
    }
    // A chain claim is read from the evidence, so it falls with either.
    let mut problems = out.problems().iter();
    let confirmed =
        !problems.any(|it| matches!(it.step, Step::File | Step::Evidence | Step::Chain));
    for claim in &mut out.claims {
        claim.confirmed = confirmed && claim.basis == Basis::Chain;
    }
}

/// The word of the reader's own view if it has the record's ledgers, or else the seal's.
fn read(
    extent: Extent<'_>,
    inputs: &impl Inputs,
    policy: &Policy,
    out: &mut Verification,
) -> Option<(Chain, Findings)> {
    let live = inputs.chain_view(extent);
    let (path, seal) = (seal_path(out.path()), inputs.seal());
    if seal.is_none() {
        out.missing.push(path.clone());
    }
    let live_gap = match live {
        Some(Ok(reading)) => return Some(reading),
        Some(Err(why)) => Some(why),
        None => None,
    };
    let sealed = match seal {
        Some(Ok(file)) => extent.read_seal(file, &path, policy),
        Some(Err(error)) => Err(format!("cannot read {}: {error}", path.display())),
        None => Err(format!("there is no seal at {}", path.display())),
    };
    match sealed {
        Ok(reading) => {
            if let Some(why) = live_gap {
                out.note(format!("the seal was used: {why}"));
            }
            Some(reading)
        }
        Err(seal_gap) => {
            for why in live_gap.into_iter().chain([seal_gap]) {
                out.doubt(Step::Chain, why);
            }
            None
        }
    }
}
