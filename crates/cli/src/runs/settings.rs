//! The settings of a run that come from outside its request: variables, and the spend cap.

use std::path::Path;

use anyhow::Context;
use counterfoil_record::Suite;
use counterfoil_runner::{Config, SpendCap};
use counterfoil_wire::channel::CommitmentKey;
use counterfoil_wire::stellar::{Keypair, from_decimal};
use serde_json::Value;

use crate::environment::variable;

/// `--max-payment` and `--max-total`.
#[derive(clap::Args, Clone)]
pub(crate) struct CapArgs {
    /// Sign no single payment above this, in whole tokens
    #[arg(long, value_name = "AMOUNT", default_value = "1", value_parser = tokens)]
    max_payment: i128,
    /// Sign no more than this in all, in whole tokens
    #[arg(long, value_name = "AMOUNT", default_value = "25", value_parser = tokens)]
    max_total: i128,
}

impl CapArgs {
    /// A cap with nothing signed yet.
    pub(crate) fn cap(&self) -> SpendCap {
        SpendCap::new(self.max_payment, self.max_total)
    }
}

/// A run's default settings, with the keys, network, RPC and channels that the environment names.
pub(crate) fn configure(suite: Suite, target: &str) -> anyhow::Result<Config> {
    configure_with(suite, target, variable)
}

/// Like [`configure`], with other variables than the process's own.
pub(crate) fn configure_with(
    suite: Suite,
    target: &str,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Config> {
    let mut config = Config::new(suite, target);
    config.rpc_url = rpc_url(&variable);
    if matches!(suite, Suite::MppCharge | Suite::MppChannel) {
        config.network = variable("MPP_STELLAR_NETWORK").unwrap_or(config.network);
    }
    if suite != Suite::MppChannel {
        config.keys.payer = account_key(suite.key_variable(), &variable)?;
        return Ok(config);
    }
    config.keys.commitment = commitment_key(&variable)?;
    config.keys.payer = channel_funder(&variable)?;
    config.options.channel.contract = variable("CHANNEL_CONTRACT");
    config.options.channel.destructive_channel = variable("CHANNEL_CONTRACT_DISPOSABLE");
    Ok(config)
}

/// The RPC that the variables name.
pub(crate) fn rpc_url(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    variable("COUNTERFOIL_RPC_URL").or_else(|| variable("WASIT_RPC_URL"))
}

/// The account key in a variable, if that is set.
pub(crate) fn account_key(
    name: &'static str,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Option<Keypair>> {
    let key = variable(name).map(|secret| Keypair::from_secret(&secret));
    key.transpose().context(name)
}

/// The key that signs vouchers, if it is set.
pub(crate) fn commitment_key(
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Option<CommitmentKey>> {
    let name = Suite::MppChannel.key_variable();
    let key = variable(name).map(|secret| CommitmentKey::from_hex(&secret));
    key.transpose().context(name)
}

/// The account that opens channels and starts their close: its own key, or else the charge payer.
pub(crate) fn channel_funder(
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Option<Keypair>> {
    match account_key("CHANNEL_FUNDER_SECRET", &variable)? {
        None => account_key(Suite::MppCharge.key_variable(), variable),
        funder => Ok(funder),
    }
}

/// Reads whole tokens in the units of the cap.
pub(crate) fn tokens(text: &str) -> Result<i128, String> {
    from_decimal(text.trim()).map_err(|error| error.to_string())
}

/// A string is sent as it is, and any other value as JSON.
pub(crate) fn body_text(body: Value) -> String {
    match body {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// A body from a text file. Its size is checked with the other settings.
pub(crate) fn body_file(path: &Path) -> anyhow::Result<String> {
    crate::files::read_text(path, 1 << 20)
}
