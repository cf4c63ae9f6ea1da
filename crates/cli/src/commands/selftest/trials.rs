//! The runs that put the checks to the test, each with a fixture of its own.

use std::future::pending;

use counterfoil_checks::{Check, Cost, Need};
use counterfoil_network::Rpc;
use counterfoil_record::{CheckResult, Subject, Suite};
use counterfoil_runner::Config;
use counterfoil_verify::{Source, Verifier};

use crate::commands::retry::run_fixture;
use crate::local::Local;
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

/// One run against one fixture.
pub(super) struct Trial {
    pub(super) fixture: &'static str,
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

/// The trials that show these checks passing and failing.
pub(super) fn of(checks: &[&'static Check]) -> Vec<Trial> {
    let mut trials = Vec::new();
    for (suite, fixture) in CORRECT {
        let checks = checks.iter().copied();
        // A channel ends once, so each destructive check gets a run of its own.
        let (alone, together): (Vec<_>, Vec<_>) = checks
            .filter(|check| check.is_in(suite))
            .partition(|check| is_destructive(check));
        let groups = alone.into_iter().map(|check| vec![check]).chain([together]);
        trials.extend(groups.filter(|it| !it.is_empty()).map(|checks| Trial {
            fixture,
            suite,
            broken_for: None,
            checks,
        }));
    }
    // BUY-19 is the one buyer check that needs an EVM network.
    let buyers = checks.iter().copied().filter(|it| it.is_of_buyer());
    let (evm, stellar): (Vec<_>, Vec<_>) =
        buyers.partition(|it| it.id == counterfoil_checks::id::BUY_19);
    trials.extend(
        [evm, stellar]
            .into_iter()
            .filter(|it| !it.is_empty())
            .map(|checks| Trial {
                fixture: "buyer",
                suite: Suite::Retry,
                broken_for: None,
                checks,
            }),
    );
    for &check in checks {
        trials.extend(check.fixtures.iter().map(|&fixture| {
            let mut suites = check.suites.iter().copied();
            let named = suites.find(|suite| fixture.starts_with(suite.as_str()));
            Trial {
                fixture,
                suite: named.unwrap_or(check.suites[0]),
                broken_for: Some(check.id.as_str()),
                checks: vec![check],
            }
        }));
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
                    crate::commands::buyer::run_fixture(self.fixture, self.only(), out).await?;
                validators = tested.policy()?.validators;
                (tested.finished, None)
            }
            Subject::Client => (run_fixture(self.fixture, self.only(), out).await?, None),
            _ => {
                let local = Local::start(Default::default()).await?;
                let config = self.config(&local)?;
                (
                    execute(config, Some(out), |_| {}, pending()).await?,
                    Some(local),
                )
            }
        };
        let source = match &local {
            Some(local) => Source::Rpc(Rpc::new(local.sandbox.rpc_url())?),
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
        let mut config = local.config(self.suite, self.fixture)?;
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
