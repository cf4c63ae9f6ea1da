//! The runs that put the checks to the test, each on a sandbox of its own.

use std::future::pending;

use counterfoil_checks::{Check, Cost, Need};
use counterfoil_network::Rpc;
use counterfoil_record::{CheckResult, Suite};
use counterfoil_verify::{Source, Verifier};

use crate::local::Local;
use crate::runs::execute;
use crate::throwaway::Throwaway;

/// The correct services. Some checks apply to only one of a protocol's flows, so it takes several.
const CORRECT: [(Suite, &str); 8] = [
    (Suite::X402, "x402"),
    (Suite::X402, "x402-idempotent"),
    (Suite::Facilitator, "facilitator"),
    (Suite::MppCharge, "mpp-charge"),
    (Suite::MppCharge, "mpp-charge-brief"),
    (Suite::MppCharge, "mpp-charge-unsponsored"),
    (Suite::MppCharge, "mpp-charge-push"),
    (Suite::MppChannel, "mpp-channel"),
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
            .filter(|check| check.suites.contains(&suite))
            .partition(|check| is_destructive(check));
        let groups = alone.into_iter().map(|check| vec![check]).chain([together]);
        trials.extend(groups.filter(|it| !it.is_empty()).map(|checks| Trial {
            fixture,
            suite,
            broken_for: None,
            checks,
        }));
    }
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
        let local = Local::start(Default::default()).await?;
        let mut config = local.config(self.suite, self.fixture)?;
        let options = &mut config.options;
        // A charge challenge lasts minutes, so expiry is shown on a fixture whose challenge is brief.
        options.slow = self.suite != Suite::MppCharge;
        for check in &self.checks {
            let compared = check.needs.iter();
            let compared = compared.filter(|need| matches!(need, Need::Compares(_)));
            options.only.push(check.id.to_string());
            options.only.extend(compared.map(|it| it.id().to_string()));
            if is_destructive(check) {
                options.channel.allow_destructive = true;
                options.channel.destructive_channel = options.channel.contract.clone();
            }
        }
        let folder = tempfile::tempdir()?;
        let out = folder.path().join("record.json");
        let finished = execute(config, Some(out), |_| {}, pending()).await?;

        let signer = Throwaway::new()?;
        signer.sign(&finished)?;
        let policy = signer.policy(Source::Rpc(Rpc::new(local.sandbox.rpc_url())?));
        let verification = Verifier::new(policy).verify(&finished.path).await;
        local.stop().await;
        let problems = verification.problems().iter();
        Ok(Outcome {
            trial: self,
            verdicts: finished.record.checks,
            unverified: problems.map(|it| it.detail.clone()).collect(),
        })
    }
}

fn is_destructive(check: &Check) -> bool {
    matches!(check.cost, Cost::Destructive(_))
}
