//! A sandbox with the reference and broken services on it, and other local chains beside it.

use std::collections::BTreeMap;

use anyhow::Context;
use counterfoil_checks::rail::Rail;
use counterfoil_fixtures::{Chains, Fixtures};
use counterfoil_localnet::{Evm, Solana, evm, solana};
use counterfoil_record::{RequestShape, Suite};
use counterfoil_runner::Config;
use counterfoil_sandbox::Sandbox;
use counterfoil_wire::stellar::Network;

use crate::runs::{configure_with, networks};

pub(crate) struct Local {
    pub(crate) sandbox: Sandbox,
    pub(crate) fixtures: Fixtures,
    chains: Chains,
}

/// A way in which fixtures are paid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LocalRail {
    /// The sandbox
    Stellar,
    /// EIP-3009 on anvil
    Evm,
    /// Permit2 on anvil
    Permit2,
    /// LiteSVM
    Solana,
}

impl Local {
    pub(crate) async fn start(config: counterfoil_sandbox::Config) -> anyhow::Result<Self> {
        Self::start_with(config, Chains::default()).await
    }

    pub(crate) async fn start_with(
        config: counterfoil_sandbox::Config,
        chains: Chains,
    ) -> anyhow::Result<Self> {
        let sandbox = Sandbox::start(config).await?;
        let fixtures = Fixtures::start_with(&sandbox, chains.clone()).await?;
        Ok(Self {
            sandbox,
            fixtures,
            chains,
        })
    }

    pub(crate) fn url(&self, fixture: &str) -> anyhow::Result<String> {
        let url = self.fixtures.url(fixture);
        url.with_context(|| format!("there is no fixture {fixture}"))
    }

    /// The RPC of a rail's chain, if that is running.
    pub(crate) fn rpc_url(&self, rail: LocalRail) -> Option<&str> {
        match rail {
            LocalRail::Stellar => Some(self.sandbox.rpc_url()),
            LocalRail::Evm | LocalRail::Permit2 => self.chains.evm.as_ref().map(Evm::url),
            LocalRail::Solana => self.chains.solana.as_ref().map(Solana::url),
        }
    }

    /// The variables with which commands pay on a rail.
    pub(crate) fn env(&self, rail: LocalRail) -> BTreeMap<String, String> {
        match rail {
            LocalRail::Stellar => self.fixtures.env(),
            LocalRail::Evm | LocalRail::Permit2 => self.fixtures.evm_env(),
            LocalRail::Solana => self.fixtures.solana_env(),
        }
    }

    /// The settings for a run against a fixture. The user's own variables play no part.
    pub(crate) fn config(&self, suite: Suite, fixture: &str) -> anyhow::Result<Config> {
        let (rail, _) = LocalRail::of_fixture(fixture);
        let variables = self.env(rail);
        let variable = |name: &str| variables.get(name).cloned();
        let config = configure_with(suite, &self.url(fixture)?, variable)?;
        let mut config = networks::on_network(config, rail.rail().caip2(), variable)?;
        config.options.channel.contract = self.fixtures.channel(fixture);
        if suite == Suite::X402 {
            let mut reject = RequestShape::default();
            reject.headers.set("X-Reject", "1");
            config.options.reject = Some(reject);
            config.public.push("X-Reject".to_owned());
        }
        Ok(config)
    }

    pub(crate) async fn stop(self) {
        self.fixtures.stop();
        self.sandbox.stop().await;
    }
}

impl LocalRail {
    /// A fixture's rail, and its name without that.
    pub(crate) fn of_fixture(name: &str) -> (Self, &str) {
        [Self::Permit2, Self::Evm, Self::Solana]
            .into_iter()
            .find_map(|rail| Some((rail, name.strip_prefix(rail.prefix())?)))
            .unwrap_or((Self::Stellar, name))
    }

    /// What the names of its fixtures start with.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Stellar => "",
            Self::Evm => "evm-",
            Self::Permit2 => "evm-permit2-",
            Self::Solana => "solana-",
        }
    }

    /// The network that its chain poses as.
    pub(crate) fn rail(self) -> Rail {
        match self {
            Self::Stellar => Rail::Stellar(Network::Testnet),
            Self::Evm | Self::Permit2 => Rail::Evm(evm::NETWORK),
            Self::Solana => Rail::Solana(solana::NETWORK),
        }
    }

    /// Starts the chains that these rails need beside the sandbox.
    pub(crate) async fn start_chains(
        rails: &[Self],
    ) -> Result<Chains, counterfoil_localnet::Error> {
        let mut chains = Chains::default();
        if rails.contains(&Self::Evm) || rails.contains(&Self::Permit2) {
            chains.evm = Some(Evm::start(0).await?);
        }
        if rails.contains(&Self::Solana) {
            chains.solana = Some(Solana::start(0).await?);
        }
        Ok(chains)
    }
}
