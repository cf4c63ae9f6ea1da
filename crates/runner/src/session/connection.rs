//! Reaching the chain, refusing one with real money, and holding a sandbox still.

use std::time::Duration;

use counterfoil_checks::rail::Rail;
use counterfoil_network::{Rpc, SandboxInfo, TESTNET_RPC_URL};
use counterfoil_record::Suite;
use counterfoil_wire::stellar::Network;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Session;
use super::chain::{Chain, PUBLIC_LEDGER_TIME};
use crate::halt::{Halt, Step};

impl Session<'_> {
    pub(super) async fn connect(&self) -> Step {
        if self.config.options.chainless {
            return Ok(());
        }
        if let Some(rail) = self.config.rail().filter(|it| !it.has_seals()) {
            return self.connect_to_search(rail).await;
        }
        let url = match (&self.config.rpc_url, self.config.network.parse()) {
            (Some(url), Ok(_)) => url.as_str(),
            (None, Ok(Network::Testnet)) => TESTNET_RPC_URL,
            _ if self.config.options.read_only || self.config.options.keyless => {
                return Err(Halt::configuration(
                    "only testnet has a default RPC; pass --rpc-url",
                ));
            }
            _ => return self.refuse_real_money(),
        };
        let rpc = Rpc::new(url)?;
        rpc.require_network(self.network()).await?;
        let sandbox = rpc.sandbox_info().await?;
        self.state().recorder.set_sandbox(sandbox.is_some());
        // Only now, so that a mistyped URL is reported at once.
        let rpc = rpc.riding_out(self.config.timeout * 2);
        let ledger_time = match sandbox {
            Some(SandboxInfo { instant: true, .. }) => Duration::ZERO,
            Some(SandboxInfo {
                ledger_ms: Some(ms),
                ..
            }) => Duration::from_millis(ms),
            _ => PUBLIC_LEDGER_TIME,
        };
        self.chain.get_or_init(|| Chain {
            rpc,
            history: None,
            ledger_time,
        });
        Ok(())
    }

    pub(crate) fn refuse_real_money(&self) -> Step {
        match self.config.rail().is_some_and(Rail::is_test) {
            true => Ok(()),
            false => Err(self.real_money()),
        }
    }

    pub(super) fn real_money(&self) -> Halt {
        let allowed = match self.config.suite {
            Suite::X402 | Suite::Facilitator => Rail::TEST_NETWORKS.map(Rail::caip2).join(", "),
            _ => Network::Testnet.to_string(),
        };
        Halt::configuration(format!(
            "paying on {} is refused: Counterfoil pays on {allowed} and its sandbox only, never on pubnet or another mainnet; use --read-only",
            self.config.network
        ))
    }

    /// Keeps other runs from advancing an instant sandbox past this run's payments.
    pub(super) async fn hold(&self) -> Step {
        // A local EVM chain is never advanced: its payments are cancelled instead.
        if self.is_instant() && !self.rail()?.expires_by_time() {
            self.state().holding = true;
            let _: Value = self.rpc()?.call("sandbox_hold", self.hold_name()).await?;
        }
        Ok(())
    }

    /// A hold that cannot be released lapses by itself, so failure is ignored.
    pub(super) async fn release(&self) {
        let holding = self.state().holding;
        if let (true, Ok(rpc)) = (holding, self.rpc()) {
            let release = rpc.call::<Value>("sandbox_release", self.hold_name());
            let released = timeout(Duration::from_secs(2), release).await;
            self.state().holding = !matches!(released, Ok(Ok(_)));
        }
    }

    /// The run names its hold, so that it has just one even if an answer is lost.
    fn hold_name(&self) -> Value {
        self.with_record(|record| json!({"hold": record.run.id}))
    }
}
