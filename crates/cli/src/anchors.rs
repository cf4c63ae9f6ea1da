//! The flags that say which chain to believe, and the variables that stand in for them.
//!
//! The variables are read here rather than by clap, so that one left set in a shell never
//! conflicts with a flag, and so that help never prints a URL with a key in it.

use anyhow::{Context, bail};
use counterfoil_ledger::Validators;
use counterfoil_network::{Archive, Rpc, TESTNET_ARCHIVE_URLS};
use counterfoil_wire::stellar::Network;

use crate::environment::inherited;

/// `--rpc-url`.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct RpcArg {
    /// The RPC to ask [default: COUNTERFOIL_RPC_URL, EVM_RPC_URL or SVM_RPC_URL; else the network's public one]
    #[arg(long, value_name = "URL")]
    pub(crate) rpc_url: Option<String>,
}

impl RpcArg {
    /// The RPC that the user named, if any.
    pub(crate) fn supplied(&self) -> anyhow::Result<Option<Rpc>> {
        let url = self
            .rpc_url
            .clone()
            .or_else(|| inherited("COUNTERFOIL_RPC_URL"));
        Ok(url.as_deref().map(Rpc::new).transpose()?)
    }

    /// The RPCs that the variables name for the other rails, unless the flag names one for all.
    pub(crate) fn for_other_rails(&self) -> anyhow::Result<Vec<Rpc>> {
        let names = ["EVM_RPC_URL", "SVM_RPC_URL"]
            .into_iter()
            .filter(|_| self.rpc_url.is_none());
        names
            .filter_map(|name| Some(Rpc::new(&inherited(name)?).context(name)))
            .collect()
    }
}

/// `--archive`.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct ArchiveArg {
    /// The history archive; repeat for mirrors of it [default: COUNTERFOIL_ARCHIVE_URL, else the
    /// public testnet's three]
    #[arg(long, value_name = "URL|DIR")]
    pub(crate) archive: Vec<String>,
}

impl ArchiveArg {
    /// The archive that the user named, if any.
    pub(crate) fn supplied(&self) -> anyhow::Result<Option<Archive>> {
        if !self.archive.is_empty() {
            return Ok(Some(Archive::mirrored(&self.archive)?));
        }
        let location = inherited("COUNTERFOIL_ARCHIVE_URL");
        Ok(location.as_deref().map(Archive::new).transpose()?)
    }

    /// The archive named, or else the default for a public network.
    pub(crate) fn or_default(&self, network: Network) -> anyhow::Result<Archive> {
        match (self.supplied()?, network) {
            (Some(archive), _) => Ok(archive),
            (None, Network::Testnet) => Ok(Archive::mirrored(TESTNET_ARCHIVE_URLS)?),
            (None, Network::Pubnet) => {
                bail!("pubnet has no default archive; name one with --archive")
            }
        }
    }
}

/// `--trust-validator`.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct ValidatorArgs {
    /// A validator whose signatures count; repeat for more, and over half must sign [default:
    /// COUNTERFOIL_TRUST_VALIDATOR, else the public testnet's three]
    #[arg(long, value_name = "G...")]
    pub(crate) trust_validator: Vec<String>,
}

impl ValidatorArgs {
    /// The keys that the user named, however they were separated.
    pub(crate) fn keys(&self) -> Vec<String> {
        let listed = match self.trust_validator.as_slice() {
            [] => inherited("COUNTERFOIL_TRUST_VALIDATOR").unwrap_or_default(),
            flags => flags.join(","),
        };
        listed
            .replace(',', " ")
            .split_whitespace()
            .map(str::to_owned)
            .collect()
    }

    /// The validators that the user named, if any.
    pub(crate) fn supplied(&self) -> anyhow::Result<Option<Validators>> {
        let keys = self.keys();
        if keys.is_empty() {
            anyhow::ensure!(
                self.trust_validator.is_empty(),
                "--trust-validator is empty"
            );
            return Ok(None);
        }
        let validators = Validators::new(keys);
        Ok(Some(validators.context(
            "--trust-validator or COUNTERFOIL_TRUST_VALIDATOR",
        )?))
    }

    /// The validators named, or else the default for a public network.
    pub(crate) fn or_default(&self, network: Network) -> anyhow::Result<Validators> {
        (self.supplied()?.or_else(|| Validators::pinned(network)))
            .context("pubnet has no default validators; name them with --trust-validator")
    }
}
