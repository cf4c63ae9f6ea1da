//! The runs that put the checks to the test, each with a fixture of its own.

use std::future::pending;

use counterfoil_checks::{Check, Cost, Need};
use counterfoil_network::Rpc;
use counterfoil_record::{CheckResult, Subject, Suite};
use counterfoil_runner::Config;
use counterfoil_verify::{Source, Verifier};

use crate::commands::retry::run_fixture;
use crate::local::{Local, LocalRail};
use crate::runs::execute;
use crate::throwaway::Throwaway;

/// The correct fixtures. Some checks apply to only one of a protocol's flows, so it takes several.
const CORRECT: [(Suite, &str); 13] = [
    (Suite::X402, "x402"),
    (Suite::X402, "x402-idempotent"),
    (Suite::X402, "x402-with-extensions"),
    (Suite::X402, "x402-redirects"),
    (Suite::MppCharge, "mpp-charge-redirects"),
    (Suite::MppChannel, "mpp-channel-redirects"),
    (Suite::Facilitator, "facilitator"),
    (Suite::MppCharge, "mpp-charge"),
    (Suite::MppCharge, "mpp-charge-brief"),
    (Suite::MppCharge, "mpp-charge-unsponsored"),
    (Suite::MppCharge, "mpp-charge-push"),
    (Suite::MppChannel, "mpp-channel"),
    (Suite::Retry, "retry"),
];

/// An EIP-3009 payment names no token and no spender, so these are no faults there.
const ONLY_BY_PERMIT2: [&str; 3] = [
    "evm-x402-any-asset",
    "evm-facilitator-any-asset",
    "evm-facilitator-any-spender",
];

/// One run against one fixture.
pub(super) struct Trial {
    pub(super) fixture: String,
    pub(super) rail: LocalRail,
    suite: Suite,
    /// The check that must catch the fixture. `None` if the fixture is correct.
    pub(super) broken_for: Option<&'static str>,
    checks: Vec<&'static Check>,
}

/// What a trial showed.
pub(super) struct Outcome {
    pub(super) trial: Trial,
    pub(super) verdicts: Vec<CheckResult>,
    /// Why its signed record is not `verified`.
    pub(super) unverified: Vec<String>,
}

/// The trials that show these checks passing and failing on one rail.
pub(super) fn of(checks: &[&'static Check], rail: LocalRail) -> Vec<Trial> {
    let (mut trials, known) = (Vec::new(), counterfoil_fixtures::all_names());
    let mut add = |name: &str, suite: Suite, broken_for, checks: Vec<&'static Check>| {
        // A facilitator takes both of EVM's methods, so one fixture serves for both.
        let own = match (rail, suite) {
            (LocalRail::Permit2, Suite::Facilitator) => LocalRail::Evm,
            _ => rail,
        };
        let fixture = match LocalRail::of_fixture(name) {
            (LocalRail::Stellar, _) => format!("{}{name}", own.prefix()),
            (named, _) if named == own => name.to_owned(),
            _ => return,
        };
        let exists = match rail {
            LocalRail::Stellar => true,
            LocalRail::Evm if ONLY_BY_PERMIT2.contains(&&*fixture) => false,
            _ => known.contains(&fixture),
        };
        if exists && !checks.is_empty() {
            trials.push(Trial {
                fixture,
                rail,
                suite,
                broken_for,
                checks,
            });
        }
    };
    for (suite, fixture) in CORRECT {
        let checks = checks.iter().copied();
        // A channel ends once, so each destructive check gets a run of its own.
        let (alone, together): (Vec<_>, Vec<_>) = checks
            .filter(|check| check.is_in(suite))
            .partition(|check| is_destructive(check));
        for group in alone.into_iter().map(|check| vec![check]).chain([together]) {
            add(fixture, suite, None, group);
        }
    }
    // BUY-19 is the one buyer check that needs an EVM network.
    let buyers = checks.iter().copied().filter(|it| it.is_of_buyer());
    let (evm, stellar): (Vec<_>, Vec<_>) =
        buyers.partition(|it| it.id == counterfoil_checks::id::BUY_19);
    for group in [evm, stellar] {
        add("buyer", Suite::Retry, None, group);
    }
    for &check in checks {
        for fixture in check.fixtures {
            let mut suites = check.suites.iter().copied();
            let named = suites.find(|suite| fixture.starts_with(suite.as_str()));
            add(
                fixture,
                named.unwrap_or(check.suites[0]),
                Some(check.id.as_str()),
                vec![check],
            );
        }
    }
    trials
}

impl Trial {
    pub(super) async fn run(self) -> anyhow::Result<Outcome> {
        let folder = tempfile::tempdir()?;
        let out = folder.path().join("record.json");
        let mut validators = None;
        let (finished, local) = match self.suite.subject() {
            _ if self.checks[0].is_of_buyer() => {
                let tested =
                    crate::commands::buyer::run_fixture(&self.fixture, self.only(), out).await?;
                validators = tested.policy()?.validators;
                (tested.finished, None)
            }
            Subject::Client => (run_fixture(&self.fixture, self.only(), out).await?, None),
            _ => {
                let chains = LocalRail::start_chains(&[self.rail]).await?;
                let local = Local::start_with(Default::default(), chains).await?;
                let config = self.config(&local)?;
                (
                    execute(config, Some(out), |_| {}, pending()).await?,
                    Some(local),
                )
            }
        };
        let source = match local.as_ref().and_then(|it| it.rpc_url(self.rail)) {
            Some(url) => Source::Rpc(Rpc::new(url)?),
            None => Source::Offline,
        };
        let signer = Throwaway::new()?;
        signer.sign(&finished)?;
        let mut policy = signer.policy(source);
        policy.validators = validators;
        let verification = Verifier::new(policy).verify(&finished.path).await;
        if let Some(local) = local {
            local.stop().await;
        }
        let problems = verification.problems().iter();
        Ok(Outcome {
            trial: self,
            verdicts: finished.record.checks,
            unverified: problems.map(|it| it.detail.clone()).collect(),
        })
    }

    /// The trial's checks, and those that they compare their evidence with.
    fn only(&self) -> Vec<String> {
        let with_compared = |check: &&'static Check| {
            let compared = (check.needs.iter()).filter(|need| matches!(need, Need::Compares(_)));
            [check.id].into_iter().chain(compared.map(|it| it.id()))
        };
        let in_suite = |id: &counterfoil_checks::CheckId| {
            counterfoil_checks::find(id).is_some_and(|it| it.suites.contains(&self.suite))
        };
        let ids = self.checks.iter().flat_map(with_compared).filter(in_suite);
        ids.map(|id| id.to_string()).collect()
    }

    fn config(&self, local: &Local) -> anyhow::Result<Config> {
        let mut config = local.config(self.suite, &self.fixture)?;
        config.permit2 = self.rail == LocalRail::Permit2 && self.suite == Suite::Facilitator;
        let options = &mut config.options;
        options.only = self.only();
        // A charge challenge lasts minutes, so expiry is shown on a fixture whose challenge is brief.
        options.slow = self.suite != Suite::MppCharge;
        if self.checks.iter().any(|check| is_destructive(check)) {
            options.channel.allow_destructive = true;
            options.channel.destructive_channel = options.channel.contract.clone();
        }
        Ok(config)
    }
}

fn is_destructive(check: &Check) -> bool {
    matches!(check.cost, Cost::Destructive(_))
}
