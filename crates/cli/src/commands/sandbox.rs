//! `counterfoil sandbox`: a local Stellar network and, if asked, other chains, with services to test.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::Context;
use counterfoil_checks::catalogue;
use serde::Serialize;
use serde_json::json;

use crate::exit::Exit;
use crate::files;
use crate::local::{Local, LocalRail};
use crate::runs::interruption;
use crate::terminal::{self, quoted, quoted_path};

const TARGETS: [&str; 5] = [
    "x402",
    "facilitator",
    "mpp-charge",
    "mpp-channel",
    "mpp-channel-refusing",
];
const AWKWARD: &str = "Chains that are awkward to read";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The RPC's port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    /// Close a ledger at this cadence, like the real network's 5000 [default: on demand]
    #[arg(long, value_name = "N")]
    ledger_ms: Option<u64>,
    /// Misbehave as a public RPC, Friendbot and archives do; the seed fixes which requests fail
    #[arg(long, value_name = "SEED", num_args = 0..=1, default_missing_value = "0")]
    rough: Option<u64>,
    /// Add a local EVM chain that poses as Base Sepolia; needs anvil
    #[arg(long)]
    evm: bool,
    /// Add a local Solana chain that poses as devnet; needs Node.js and the npm package litesvm
    #[arg(long)]
    solana: bool,
    /// Print one line of JSON when ready
    #[arg(long)]
    json: bool,
    /// Write millisecond close times, as protocol 30 does (CAP-88)
    #[arg(long, help_heading = AWKWARD)]
    signed_ms_headers: bool,
    /// Make every Nth ledger an empty-set ledger (CAP-83)
    #[arg(long, value_name = "N", help_heading = AWKWARD)]
    empty_set_every: Option<u32>,
    /// Fill every ledger to about 1 MB, the size of a busy public one
    #[arg(long, help_heading = AWKWARD)]
    padded_ledgers: bool,
    /// Run this command, such as bash, with the sandbox's keys and URLs in its variables, and stop when it ends
    #[arg(last = true, value_name = "CMD", conflicts_with = "json")]
    command: Vec<OsString>,
}

/// One chain, and the services on it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Chain {
    rpc_url: String,
    network: &'static str,
    asset: String,
    env: BTreeMap<String, String>,
    targets: BTreeMap<String, String>,
    faults: BTreeMap<String, String>,
    variants: BTreeMap<String, String>,
}

impl Chain {
    /// A service is listed without its chain's prefix, so one name is the same fault on each chain.
    fn of(local: &Local, rail: LocalRail) -> anyhow::Result<Self> {
        let [mut targets, mut faults, mut variants] = [const { BTreeMap::new() }; 3];
        for name in local.fixtures.names() {
            let (own, base) = LocalRail::of_fixture(&name);
            let group = if own.rail() != rail.rail() {
                continue;
            } else if TARGETS.contains(&base) {
                &mut targets
            } else if catalogue()
                .iter()
                .flat_map(|it| it.fixtures)
                .any(|it| *it == base || *it == name)
            {
                &mut faults
            } else {
                &mut variants
            };
            group.insert(name[rail.prefix().len()..].to_owned(), local.url(&name)?);
        }
        Ok(Self {
            rpc_url: local.rpc_url(rail).unwrap_or_default().to_owned(),
            network: rail.rail().caip2(),
            asset: rail.rail().usdc(),
            env: local.env(rail),
            targets,
            faults,
            variants,
        })
    }
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let stop = interruption()?;
    let wanted = [(args.evm, LocalRail::Evm), (args.solana, LocalRail::Solana)];
    let rails: Vec<_> = wanted
        .into_iter()
        .filter(|it| it.0)
        .map(|it| it.1)
        .collect();
    let config = counterfoil_sandbox::Config {
        port: args.port,
        ledger_ms: args.ledger_ms,
        signed_ms_headers: args.signed_ms_headers,
        empty_set_every: args.empty_set_every,
        padded_ledgers: args.padded_ledgers,
        ..Default::default()
    };
    let local = Local::start_with(config, LocalRail::start_chains(&rails).await?).await?;
    let sandbox = &local.sandbox;
    if let Some(seed) = args.rough {
        sandbox.roughen(seed);
    }
    let folder = tempfile::TempDir::with_prefix("counterfoil-sandbox-")?;
    let ca_file = folder.path().join("ca.pem");
    files::create(&ca_file, sandbox.ca_pem().as_bytes())?;

    let Chain {
        env: mut variables,
        targets,
        faults,
        variants,
        ..
    } = Chain::of(&local, LocalRail::Stellar)?;
    let others = rails
        .iter()
        .map(|it| Ok((it.prefix().trim_end_matches('-'), Chain::of(&local, *it)?)));
    let others = others.collect::<anyhow::Result<Vec<_>>>()?;
    // With these, seal, verify and report need no flags.
    for (name, value) in [
        ("COUNTERFOIL_RPC_URL", sandbox.rpc_url()),
        ("COUNTERFOIL_ARCHIVE_URL", sandbox.archive_url()),
        ("COUNTERFOIL_TRUST_VALIDATOR", sandbox.validator()),
        ("SANDBOX_URL", local.fixtures.origin()),
    ] {
        variables.insert(name.to_owned(), value.to_owned());
    }
    if let Some((program, arguments)) = args.command.split_first() {
        variables.extend(others.into_iter().flat_map(|(_, chain)| chain.env));
        let mut command = tokio::process::Command::new(program);
        let ended = command
            .args(arguments)
            .envs(variables)
            .kill_on_drop(true)
            .status();
        let status = tokio::select! {
            status = ended => Some(status.with_context(|| format!("cannot run {}", program.display()))),
            () = stop => None,
        };
        local.stop().await;
        return Ok(status
            .transpose()?
            .map_or(Exit::NoVerdict, Exit::of_process));
    } else if args.json {
        let mut ready = json!({
            "rpcUrl": sandbox.rpc_url(), "rpcTlsUrl": sandbox.rpc_tls_url(),
            "caFile": ca_file.to_string_lossy(), "friendbotUrl": sandbox.friendbot_url(),
            "archiveUrl": sandbox.archive_url(), "archiveMirrors": sandbox.archive_mirrors(),
            "steadyRpcUrl": sandbox.steady_rpc_url(), "validator": sandbox.validator(),
            "asset": sandbox.usdc(), "env": variables,
            "targets": targets, "faults": faults, "variants": variants,
        });
        for (name, chain) in others {
            ready[name] = json!(chain);
        }
        terminal::print_json_line(&ready);
    } else {
        let line = |label: &str, text: &str| terminal::print(format!("{label:<22}{text}"));
        line("RPC", sandbox.rpc_url());
        line("RPC over HTTPS", sandbox.rpc_tls_url());
        line("Its authority", &quoted_path(&ca_file));
        if args.rough.is_some() {
            line("RPC for your service", sandbox.steady_rpc_url());
        }
        line("Friendbot", sandbox.friendbot_url());
        line("Archive", sandbox.archive_url());
        line("Validator", sandbox.validator());
        line("USDC", sandbox.usdc());
        targets.iter().for_each(|(name, url)| line(name, url));
        for (prefix, chain) in others {
            line(
                &format!("{prefix} RPC"),
                &format!("{} ({})", chain.rpc_url, chain.network),
            );
            for (name, url) in &chain.targets {
                line(&format!("{prefix}-{name}"), url);
            }
            variables.extend(chain.env);
        }
        terminal::print(format!(
            "\n{} broken services are beside them; `counterfoil checks ID` names those of a check.\n\
             In another terminal, with these funded throwaway keys:\n",
            faults.len()
        ));
        // Its newer name is among them.
        variables.remove("WASIT_RPC_URL");
        for (name, value) in variables {
            terminal::print(format!("  export {name}={}", quoted(&value)));
        }
        for name in ["x402", "x402-never-settles"] {
            terminal::print(format!("  counterfoil test --target {}", local.url(name)?));
        }
        terminal::print("\nCtrl-C stops the sandbox, and its chain is gone.");
    }
    stop.await;
    local.stop().await;
    Ok(Exit::Success)
}
