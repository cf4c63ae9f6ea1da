//! `counterfoil mcp`: the suites and `verify` as tools for an agent, over stdio.
//!
//! A page or a target that the agent has read may be steering it. So whoever starts the process
//! fixes the keys, the cap, the trust anchors and the folders, and no argument widens them.

mod arguments;
mod calls;
mod limits;
mod progress;
mod server;
mod service;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use counterfoil_network::Rpc;
use counterfoil_verify::Source;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use self::limits::{Limits, Site};
use self::server::Server;
use crate::environment::{inherited, load_dotenv, variable};
use crate::exit::Exit;
use crate::runs::{CapArgs, FOLDER, Turns, interruption, rpc_url};
use crate::service::config::Written;
use crate::terminal;
use crate::verifying::VerifyArgs;

const OPT_IN: &str = "WASIT_ALLOW_DESTRUCTIVE";

#[derive(clap::Args)]
#[command(
    mut_arg("require_pass", |it| it.hide(true)),
    mut_arg("rpc_url", |it| it.help_heading(None).help(
        "The one RPC of every tool [default: COUNTERFOIL_RPC_URL, WASIT_RPC_URL, else unlocked]"
    )),
)]
pub(crate) struct Args {
    /// Work in this folder: it holds .env, and records go in its evidence/
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Test only this origin, or with :* any port of it; repeat for more [default: any]
    #[arg(long, value_name = "ORIGIN")]
    allow_target: Vec<Site>,
    /// Offer service_run for this service, and test only its origins and any --allow-target
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use this environment of the config
    #[arg(long, value_name = "NAME", requires = "config")]
    env: Option<String>,
    /// Let verify_record read this folder as well as evidence/; repeat for more
    #[arg(long, value_name = "DIR")]
    allow_read: Vec<PathBuf>,
    /// Offer mpp_channel_test_with_close, which ends a channel [or WASIT_ALLOW_DESTRUCTIVE=1]
    #[arg(long)]
    allow_destructive: bool,
    /// Offer buyer_test, which runs this client against lying paywalls. It is split into words, and run without a shell
    #[arg(long, value_name = "CMD")]
    buyer_command: Option<String>,
    #[command(flatten, next_help_heading = "The cap on all calls together")]
    cap: CapArgs,
    #[command(flatten, next_help_heading = "What verify_record trusts")]
    verify: VerifyArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let turns = Arc::new(Turns::default());
    let server = Server {
        limits: limits(args)?,
        turns: turns.clone(),
    };
    let serve = async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(service) => drop(service.waiting().await?),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            // The library's message would repeat what was sent.
            Err(_) => anyhow::bail!("stdin did not begin with MCP's `initialize` request"),
        }
        Ok(Exit::Success)
    };
    let interrupted = interruption()?;
    terminal::note("Serving MCP on stdin and stdout. An MCP client should start this command.");
    let exit = tokio::select! {
        exit = serve => exit,
        () = interrupted => Ok(Exit::Success),
    };
    turns.close().await;
    exit
}

fn limits(args: Args) -> anyhow::Result<Limits> {
    if let Some(dir) = &args.dir {
        std::env::set_current_dir(dir).with_context(|| format!("--dir {}", dir.display()))?;
    }
    for folder in &args.allow_read {
        let listed = folder.read_dir();
        listed.with_context(|| format!("--allow-read {}", folder.display()))?;
    }
    load_dotenv()?;
    let is_on = |value: Option<String>| value.as_deref() == Some("1");
    let destructive = args.allow_destructive || is_on(inherited(OPT_IN));
    if !destructive && is_on(variable(OPT_IN)) {
        terminal::note(format!(
            "warning: {OPT_IN} counts only in the server's own environment, not in .env"
        ));
    }
    let mut policy = args.verify.policy()?;
    if let (Source::PublicTestnet, Some(url)) = (&policy.source, rpc_url(inherited)) {
        policy.source = Source::Rpc(Rpc::new(&url)?);
    }
    let rpc_url = args.verify.rpc.rpc_url.or_else(|| rpc_url(variable));
    rpc_url.as_deref().map(Rpc::new).transpose()?;
    let service = args
        .config
        .map(|it| Written::load(Some(&it))?.service(args.env.as_deref(), &[]))
        .transpose()?;
    let mut sites = args.allow_target;
    for endpoint in service.iter().flat_map(|it| &it.endpoints) {
        sites.push(Site::of(&endpoint.config.target)?);
    }
    let words = |line: &String| {
        shlex::split(line)
            .filter(|it| !it.is_empty())
            .context("--buyer-command is empty, or has a quote that is not closed")
    };
    Ok(Limits {
        service,
        buyer: args.buyer_command.as_ref().map(words).transpose()?,
        cap: args.cap.cap(),
        destructive,
        rpc_url,
        sites,
        folders: [vec![FOLDER.into()], args.allow_read].concat(),
        policy,
    })
}
