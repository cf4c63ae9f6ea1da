//! A sandbox with the reference and broken services on it.

use anyhow::Context;
use counterfoil_fixtures::Fixtures;
use counterfoil_record::{RequestShape, Suite};
use counterfoil_runner::Config;
use counterfoil_sandbox::Sandbox;

use crate::runs::configure_with;

pub(crate) struct Local {
    pub(crate) sandbox: Sandbox,
    pub(crate) fixtures: Fixtures,
}

impl Local {
    pub(crate) async fn start(config: counterfoil_sandbox::Config) -> anyhow::Result<Self> {
        let sandbox = Sandbox::start(config).await?;
        let fixtures = Fixtures::start(&sandbox).await?;
        Ok(Self { sandbox, fixtures })
    }

    pub(crate) fn url(&self, fixture: &str) -> anyhow::Result<String> {
        let url = self.fixtures.url(fixture);
        url.with_context(|| format!("there is no fixture {fixture}"))
    }

    /// The settings for a run against a fixture. The user's own variables play no part.
    pub(crate) fn config(&self, suite: Suite, fixture: &str) -> anyhow::Result<Config> {
        let variables = self.fixtures.env();
        let variable = |name: &str| variables.get(name).cloned();
        let mut config = configure_with(suite, &self.url(fixture)?, variable)?;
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
