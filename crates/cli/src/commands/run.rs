//! `counterfoil run`: test every endpoint of a service.

use std::path::PathBuf;

use counterfoil_record::Status;
use serde_json::json;

use crate::commands::suite::results::{counts, qualifiers};
use crate::exit::Exit;
use crate::runs::settings::tokens;
use crate::runs::{Finished, interruption};
use crate::service::config::Written;
use crate::service::{Baseline, Event, Outcome, Request};
use crate::terminal::{self, Colour, paint, plain};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The service's config [default: counterfoil.toml, else wasit.config.json]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use this environment of the config
    #[arg(long, value_name = "NAME")]
    env: Option<String>,
    /// Test only this endpoint; repeat for more
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    endpoint: Vec<String>,
    /// Run only the checks that sign nothing
    #[arg(long)]
    read_only: bool,
    /// Print the plan and the most it could spend. Sends each endpoint one unpaid request, and needs no key
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// The Stellar RPC [default: COUNTERFOIL_RPC_URL, WASIT_RPC_URL, the config's, else the public testnet's]
    #[arg(long, value_name = "URL")]
    rpc_url: Option<String>,
    /// The folder of an earlier run: list what changed, and let its failures through the gate
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// The folder for the records and the site [default: a new one under evidence/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Sign the records with this private key, from `counterfoil keygen`
    #[arg(long, value_name = "NAME.key", allow_hyphen_values = true)]
    key: Option<PathBuf>,
    /// Seal the records. On testnet this waits up to six minutes
    #[arg(long)]
    seal: bool,
    /// How many endpoints to test at once; lower it for a service that limits its rate [default: 10]
    #[arg(long, value_name = "N")]
    concurrency: Option<std::num::NonZeroUsize>,
    /// Sign no single payment above this, in whole tokens [default: 1]
    #[arg(long, value_name = "AMOUNT", value_parser = tokens)]
    max_payment: Option<i128>,
    /// Sign no more than this over all endpoints, in whole tokens [default: 25]
    #[arg(long, value_name = "AMOUNT", value_parser = tokens)]
    max_total: Option<i128>,
    /// Test a service that is running already, in place of the config's `start`
    #[arg(long)]
    no_start: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    /// The config, with the flags over it.
    pub(crate) fn request(&self) -> anyhow::Result<Request> {
        let mut service =
            Written::load(self.config.as_deref())?.service(self.env.as_deref(), &self.endpoint)?;
        service.start = service.start.filter(|_| !self.no_start);
        service.rpc_url = self
            .rpc_url
            .as_deref()
            .map(|it| it.trim().to_owned())
            .or(service.rpc_url);
        service
            .rpc_url
            .as_deref()
            .map(counterfoil_network::Rpc::new)
            .transpose()?;
        service.key = self.key.clone().or(service.key);
        service.seal |= self.seal;
        service.concurrency = self.concurrency.map_or(service.concurrency, Into::into);
        service.max_payment = self.max_payment.unwrap_or(service.max_payment);
        service.max_total = self.max_total.unwrap_or(service.max_total);
        let baseline = self.baseline.as_deref().map(Baseline::read).transpose()?;
        Ok(Request {
            service,
            read_only: self.read_only,
            baseline,
            out: self.out.clone(),
            shared_cap: None,
        })
    }
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let work = async {
        let request = args.request()?;
        match args.dry_run {
            true => dry_run(request, args.json).await,
            false => Ok(test(request, args.json).await?.gate.exit),
        }
    };
    work.await.inspect_err(|error| if args.json {
        let gate = json!({"passed": false, "reasons": [format!("{error:#}")], "excused": []});
        terminal::print_json(&json!({"outcome": "no-verdict", "endpoints": [], "changes": [], "gate": gate, "notes": []}));
    })
}

/// Runs the request, and prints its progress and result.
pub(crate) async fn test(request: Request, json: bool) -> anyhow::Result<Outcome> {
    let width = request
        .service
        .endpoints
        .iter()
        .map(|it| it.name.len())
        .max()
        .unwrap_or(0);
    let spinner = terminal::spinner();
    let tell = |event: Event<'_>| match event {
        Event::Stage(stage) => spinner.set_message(stage.to_owned()),
        Event::Tested(name, finished) if !json => {
            spinner.suspend(|| print_endpoint(name, width, finished))
        }
        Event::Tested(..) => {}
        Event::Failed(output) => spinner.suspend(|| show_failure(output)),
    };
    let outcome = request.run(&tell, interruption()?).await;
    spinner.finish_and_clear();
    let outcome = outcome?;
    if json {
        terminal::print_json(&outcome);
        return Ok(outcome);
    }
    terminal::print("");
    outcome
        .remarks()
        .iter()
        .for_each(|it| terminal::print(plain(it)));
    if let Some(site) = &outcome.site {
        terminal::print(format!("Site: {}", terminal::quoted(site)));
    }
    terminal::print(format!(
        "Outcome: {}. A pass covers the listed checks, and is not an audit.",
        outcome.outcome
    ));
    let colour = match outcome.gate.exit {
        Exit::Success => Colour::Green,
        Exit::NoVerdict => Colour::Yellow,
        Exit::Failure => Colour::Red,
    };
    terminal::print(paint(plain(&outcome.gate.to_string()), colour));
    Ok(outcome)
}

async fn dry_run(request: Request, json: bool) -> anyhow::Result<Exit> {
    let tell = |event: Event<'_>| {
        if let Event::Failed(output) = event {
            show_failure(output);
        }
    };
    let plan = request.plan(&tell, interruption()?).await?;
    if json {
        terminal::print_json(&plan.json());
    } else {
        [plan.rows(), plan.total()]
            .concat()
            .iter()
            .for_each(|it| terminal::print(plain(it)));
        terminal::print("Nothing was signed.");
    }
    Ok(plan.exit())
}

/// The service's output is indented, so that none of it can pass for ours.
pub(crate) fn show_failure(output: &str) {
    if !output.is_empty() {
        terminal::note(format!(
            "The service failed, and printed:\n  | {}",
            output.replace('\n', "\n  | ")
        ));
    }
}

fn print_endpoint(name: &str, width: usize, Finished { record, .. }: &Finished) {
    terminal::print(format!(
        "{name:<width$}  {}{}: {}",
        record.summary.outcome,
        qualifiers(record),
        counts(record)
    ));
    let mut notable: Vec<_> = record
        .checks
        .iter()
        .filter(|it| !matches!(it.status, Status::Pass | Status::Skip))
        .collect();
    notable.dedup_by(|a, b| a.status == Status::Error && a.detail == b.detail);
    for check in notable {
        let status = paint(format!("{:<5}", check.status), check.status.into());
        terminal::print(format!("  {status} {}  {}", check.id, plain(&check.detail)));
        if let Some(entry) =
            counterfoil_checks::find(&check.id).filter(|_| check.status == Status::Fail)
        {
            terminal::print(format!("        Fix: {}", entry.fix));
        }
    }
}
