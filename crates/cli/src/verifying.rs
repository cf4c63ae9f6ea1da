//! The flags of `verify`, for every command that verifies records.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use counterfoil_attest::{Identity, MAX_ROOT_BYTES, PublicKey, TrustedRoot};
use counterfoil_network::Rpc;
use counterfoil_verify::{
    Chain, Conclusion, DEFAULT_MAX_LEDGERS, Policy, Progress, Source, Verification, Verifier, Via,
};
use futures::StreamExt;

use crate::anchors::{RpcArg, ValidatorArgs};
use crate::exit::Exit;
use crate::listing::Listing;
use crate::{files, terminal};

#[derive(clap::Args, Clone)]
pub(crate) struct VerifyArgs {
    /// Require a signature by this public key; repeat to accept any of several
    #[arg(long, value_name = "NAME.pub", allow_hyphen_values = true)]
    pub(crate) key: Vec<PathBuf>,
    /// Require a keyless signature by this email address or workflow URL
    #[arg(long, value_name = "SUBJECT")]
    identity: Option<String>,
    /// The OpenID Connect provider that must have vouched for --identity [default for a workflow on
    /// github.com: GitHub's]
    #[arg(long, value_name = "URL", requires = "identity")]
    issuer: Option<String>,
    /// A key that speaks for the seller, beside the one that is paid: a did:key, a did:jwk or an address
    #[arg(long, value_name = "KEY")]
    seller_key: Vec<String>,
    /// Require proof that the signature is in a transparency log
    #[arg(long)]
    require_log: bool,
    /// A Sigstore trusted_root.json, in place of the public instance's
    #[arg(long, value_name = "FILE")]
    trusted_root: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) rpc: RpcArg,
    /// RPCs of other rails that a run has just used.
    #[arg(skip)]
    pub(crate) other_rpcs: Vec<String>,
    /// Use no network: read the chain from the seal beside each record
    #[arg(long, conflicts_with = "rpc_url")]
    offline: bool,
    #[command(flatten)]
    validators: ValidatorArgs,
    /// Read no range longer than this
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_LEDGERS)]
    max_ledgers: u32,
    /// Call a record inconclusive if its catalogue of checks is older than this
    #[arg(long, value_name = "N")]
    min_catalogue: Option<u32>,
    /// Exit 1 for a verified record that is not conformant
    #[arg(long)]
    pub(crate) require_pass: bool,
}

impl VerifyArgs {
    /// The same flags, from a command that verifies what it has just made.
    pub(crate) fn of(flags: &[String]) -> anyhow::Result<Self> {
        #[derive(clap::Parser)]
        #[command(no_binary_name = true)]
        struct Flags {
            #[command(flatten)]
            verify: VerifyArgs,
        }
        Ok(<Flags as clap::Parser>::try_parse_from(flags)?.verify)
    }

    /// What the flags say to trust.
    pub(crate) fn policy(&self) -> anyhow::Result<Policy> {
        let mut policy = Policy::new(match self.offline {
            true => Source::Offline,
            false => self
                .rpc
                .supplied()?
                .map_or(Source::PublicTestnet, Source::Rpc),
        });
        if !self.offline {
            let used = self.other_rpcs.iter().map(|url| Rpc::new(url));
            policy.rpcs = used.collect::<Result<_, _>>()?;
            policy.rpcs.extend(self.rpc.for_other_rails()?);
        }
        policy.validators = self.validators.supplied()?;
        policy.max_ledgers = self.max_ledgers;
        policy.min_catalogue = self.min_catalogue.unwrap_or_default();
        for key in &self.seller_key {
            policy
                .seller_keys
                .push(key.parse().context("--seller-key")?);
        }
        let signers = &mut policy.signers;
        for path in &self.key {
            let key = PublicKey::from_pem(&files::read_key(path)?);
            signers
                .keys
                .push(key.with_context(|| path.display().to_string())?);
        }
        if let Some(path) = &self.trusted_root {
            let root = TrustedRoot::from_json(&files::read(path, MAX_ROOT_BYTES)?);
            signers.root = root.with_context(|| path.display().to_string())?;
        }
        if let Some(subject) = &self.identity {
            let identity = Identity::new(subject, self.issuer.as_deref());
            signers.identity = Some(
                identity.context("--identity needs --issuer, the provider that vouched for it")?,
            );
        }
        signers.require_log = self.require_log;
        Ok(policy)
    }

    /// Verifies one file, showing progress.
    pub(crate) async fn verify_one(&self, path: &Path) -> anyhow::Result<Verification> {
        ensure!(
            !path.is_dir(),
            "{} is a folder, not a record",
            path.display()
        );
        let mut only = None;
        self.verify_each(vec![path.to_owned()], |verification| {
            only = Some(verification)
        })
        .await?;
        only.context("the record gave no result")
    }

    /// Verifies files in order, showing progress, and returns the exit code they add up to.
    pub(crate) async fn verify_each(
        &self,
        records: Vec<PathBuf>,
        mut visit: impl FnMut(Verification),
    ) -> anyhow::Result<Exit> {
        let count = records.len();
        let mut verifier = Verifier::new(self.policy()?);
        let spinner = terminal::spinner();
        if count == 1 {
            let spinner = spinner.clone();
            verifier = verifier.on_progress(move |Progress { read, total }| {
                spinner.set_message(format!("read {read} of {total} ledgers"));
            });
        }
        let mut results = verifier.verify_all(records).enumerate();
        let mut exit = Exit::Success;
        while let Some((index, verification)) = results.next().await {
            exit = exit.max(self.exit(&verification));
            spinner.suspend(|| visit(verification));
            spinner.set_message(format!("checked {} of {count} records", index + 1));
        }
        spinner.finish_and_clear();
        Ok(exit)
    }

    /// The command that repeats a verification, fit to publish: an RPC's URL may hold a key.
    pub(crate) fn command_for(&self, verification: &Verification) -> String {
        self.command(verification, verification.path(), |path| path)
    }

    /// The same for someone who has downloaded `archive`, and has none of our folders.
    pub(crate) fn command_for_download(
        &self,
        verification: &Verification,
        archive: &str,
    ) -> String {
        self.command(verification, archive.as_ref(), |path| {
            path.file_name().map_or(path, Path::new)
        })
    }

    fn command(
        &self,
        verification: &Verification,
        record: &Path,
        shown: fn(&Path) -> &Path,
    ) -> String {
        let path = |path: &PathBuf| terminal::quoted_path(shown(path));
        let word = |word: &String| terminal::quoted(word);
        let mut flags = Vec::new();
        let mut add = |flag: &str, value: String| flags.push(format!(" \\\n  --{flag} {value}"));
        self.key.iter().for_each(|it| add("key", path(it)));
        self.identity
            .iter()
            .for_each(|it| add("identity", word(it)));
        self.issuer.iter().for_each(|it| add("issuer", word(it)));
        self.trusted_root
            .iter()
            .for_each(|it| add("trusted-root", path(it)));
        self.seller_key
            .iter()
            .for_each(|it| add("seller-key", word(it)));
        if self.max_ledgers != DEFAULT_MAX_LEDGERS {
            add("max-ledgers", self.max_ledgers.to_string());
        }
        if let Some(minimum) = self.min_catalogue {
            add("min-catalogue", minimum.to_string());
        }
        for validator in self.validators.keys() {
            add("trust-validator", word(&validator));
        }
        if verification.chain() == Chain::Supplied(Via::Rpc) {
            add("rpc-url", "YOUR_RPC_URL".to_owned());
        }
        let offline = self.offline || verification.chain().via() == Some(Via::Seal);
        format!(
            "counterfoil verify {}{}{}{}",
            terminal::quoted_path(record),
            if offline { " --offline" } else { "" },
            if self.require_log {
                " --require-log"
            } else {
                ""
            },
            flags.concat(),
        )
    }

    /// The exit code for one record.
    pub(crate) fn exit(&self, verification: &Verification) -> Exit {
        match verification.result() {
            Conclusion::Refuted => Exit::Failure,
            Conclusion::Inconclusive => Exit::NoVerdict,
            Conclusion::Verified if self.require_pass && !verification.conformant() => {
                Exit::Failure
            }
            Conclusion::Verified => Exit::Success,
        }
    }
}

/// The records among these files and folders. It says how many other JSON files it passed over.
pub(crate) fn records_in(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let listing = Listing::of(paths)?;
    if let Some(remark) = listing.remark() {
        terminal::note(format!("note: {remark}"));
    }
    Ok(listing.records)
}
