//! Testing a whole service. The command, the MCP server, the dashboard and the Action all come
//! through here, and nothing here prints.
//!
//! 1. Start the service, if the config says how.
//! 2. Ask each endpoint for its terms, and hold the sum to the spend cap.
//! 3. Give each endpoint a throwaway payer, and test them side by side where they can be.
//! 4. Stop the service, and take the funds back.
//! 5. Apply the gate, then sign, seal, and write the site.

pub(crate) mod config;
mod gate;
mod lanes;
mod outcome;
mod payers;
pub(crate) mod plan;
pub(crate) mod process;
mod publish;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use counterfoil_network::Rpc;
use counterfoil_record::Outcome as Conformance;
use counterfoil_runner::SpendCap;
use counterfoil_verify::{bundle_path, seal_path};
use counterfoil_wire::stellar::Network;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};

use self::config::Service;
use self::gate::Tested;
pub(crate) use self::gate::{Baseline, Change, Gate};
use self::lanes::{Lanes, one_of};
use self::outcome::{EndpointReport, looks_crowded};
pub(crate) use self::outcome::{Outcome, remarks};
use self::payers::Payers;
use self::plan::Plan;
use self::process::Running;
use self::publish::Publication;
pub(crate) use self::publish::{PUBLIC_KEY, sign_new};
use crate::commands::attest::read_key;
use crate::exit::Exit;
use crate::runs::{FOLDER, Finished, Report, execute, networks};

/// One run of a service.
pub(crate) struct Request {
    pub(crate) service: Service,
    pub(crate) read_only: bool,
    pub(crate) baseline: Option<Baseline>,
    /// The folder for the records and the site, in place of a new one under `evidence/`.
    pub(crate) out: Option<PathBuf>,
    /// A cap shared with other runs. The service's own limits hold too, if they are lower.
    pub(crate) shared_cap: Option<SpendCap>,
}

/// News from a run in progress.
#[derive(Clone, Copy)]
pub(crate) enum Event<'a> {
    /// It has moved on to this.
    Stage(&'a str),
    /// An endpoint has its record.
    Tested(&'a str, &'a Finished),
    /// The started service failed, and printed this. It may hold the service's secrets.
    Failed(&'a str),
}

type Tell<'a> = &'a (dyn Fn(Event<'_>) + Send + Sync);
type Stop<'a> = Shared<BoxFuture<'a, ()>>;

impl Request {
    /// What the run would do. It starts the service, and signs nothing.
    pub(crate) async fn plan(
        mut self,
        tell: Tell<'_>,
        stop: impl Future<Output = ()> + Send,
    ) -> anyhow::Result<Plan> {
        let (running, plan) = self.begin(tell, stop.boxed().shared()).await?;
        end(running, tell).await;
        Ok(plan)
    }

    /// When `stop` completes, the records are closed as incomplete and the funds still come back. An
    /// error means that nothing was signed.
    pub(crate) async fn run(
        mut self,
        tell: Tell<'_>,
        stop: impl Future<Output = ()> + Send,
    ) -> anyhow::Result<Outcome> {
        ensure!(
            self.read_only || !self.service.forbids_paying,
            "the environment does not have `operatedByMe: true`, so it is not paid; set that, or pass --read-only"
        );
        let (folder, stop) = (self.folder()?, stop.boxed().shared());
        let key = self.service.key.as_deref().map(read_key).transpose()?;
        if let (Some(key), Ok(there)) = (&key, std::fs::read_to_string(folder.join(PUBLIC_KEY))) {
            ensure!(
                there == key.public_key().to_pem(),
                "{} has another signer's {}; choose another folder with --out",
                folder.display(),
                PUBLIC_KEY
            );
        }
        let (running, plan) = self.begin(tell, stop.clone()).await?;
        if let Some(problem) = &plan.problem {
            end(running, tell).await;
            bail!("nothing was signed, because {problem}");
        }
        let mut notes = Vec::new();
        tell(Event::Stage("funding payers"));
        let payers = Payers::lend(&mut self.service, &plan, &mut notes).await;
        let lanes = Lanes::of(&self.service, &payers, self.read_only).await;
        let results = self.test_all(&lanes, &folder, tell, &stop).await;
        tell(Event::Stage("taking the funds back"));
        tokio::join!(end(running, tell), payers.sweep(&mut notes));
        let (mut outcome, records) = self.conclude(results, lanes.width, notes);
        let service = &self.service;
        let publication = Publication {
            folder: &folder,
            key,
            seal: service.seal,
            rpc_url: service.rpc_url.as_deref(),
            other_rpcs: (service.endpoints.iter().map(|it| &it.config))
                .filter(|it| it.rail().is_some_and(|rail| !rail.has_seals()))
                .filter_map(|it| it.rpc_url.clone())
                .collect(),
            tell,
        };
        let published = tokio::select! { biased; () = stop => false, () = publication.make(&records, &mut outcome) => true };
        if !published {
            outcome
                .gate
                .stop(Exit::NoVerdict, "the run was interrupted".to_owned());
        }
        Ok(outcome)
    }

    /// Steps 1 and 2.
    async fn begin(
        &mut self,
        tell: Tell<'_>,
        stop: Stop<'_>,
    ) -> anyhow::Result<(Option<Running>, Plan)> {
        let service = &mut self.service;
        let cap = match &self.shared_cap {
            Some(cap) => cap.within(service.max_payment, service.max_total),
            None => SpendCap::new(service.max_payment, service.max_total),
        };
        let mut configs = service.endpoints.iter().map(|it| &it.config);
        let has_stellar = configs.any(|it| it.network.parse::<Network>().is_ok());
        for config in service.endpoints.iter_mut().map(|it| &mut it.config) {
            (config.cap, config.options.read_only) = (cap.clone(), self.read_only);
            if config.network.parse::<Network>().is_ok() {
                config.rpc_url.clone_from(&service.rpc_url);
            } else if let (Some(url), Some(rail)) = (&service.rpc_url, config.rail()) {
                if !has_stellar && networks::serves(&Rpc::new(url)?, rail).await {
                    config.rpc_url = Some(url.clone());
                }
                // Whoever names an RPC does not expect a public one to be asked.
                ensure!(
                    config.rpc_url.is_some(),
                    "an endpoint is on {}, which the run's RPC does not serve; set {}",
                    rail.caip2(),
                    rail.rpc_variable()
                );
            }
        }
        let work = async {
            let mut running = None;
            if let Some(start) = &service.start {
                tell(Event::Stage("starting the service"));
                let started = running.insert(start.spawn().await?);
                start
                    .await_ready(started)
                    .await
                    .inspect_err(|_| tell(Event::Failed(&started.last_words())))?;
            }
            tell(Event::Stage("asking for the terms"));
            Ok((running, Plan::of(service, &cap).await?))
        };
        tokio::select! { begun = work => begun, () = stop => bail!("interrupted before anything was signed") }
    }

    /// Checked before anything is paid, since a record is never overwritten.
    fn folder(&self) -> anyhow::Result<PathBuf> {
        let fresh = || {
            format!(
                "{FOLDER}/run-{}-{}",
                chrono::Utc::now().format("%Y%m%dT%H%M%SZ"),
                hex::encode(counterfoil_wire::stellar::random_bytes::<4>())
            )
            .into()
        };
        let folder = self.out.clone().unwrap_or_else(fresh);
        ensure!(
            folder.is_dir() || !folder.exists(),
            "{} is a file; --out takes a folder",
            folder.display()
        );
        for record in self
            .service
            .endpoints
            .iter()
            .map(|it| folder.join(format!("{}.json", it.name)))
        {
            for taken in [bundle_path(&record), seal_path(&record), record]
                .iter()
                .rev()
            {
                ensure!(
                    !taken.exists(),
                    "{} exists already, and is never overwritten; choose another folder with --out",
                    taken.display()
                );
            }
        }
        Ok(folder)
    }

    /// Step 3. An endpoint that had not begun when the run was stopped gives `None`.
    async fn test_all(
        &self,
        lanes: &Lanes<'_>,
        folder: &std::path::Path,
        tell: Tell<'_>,
        stop: &Stop<'_>,
    ) -> Vec<Option<anyhow::Result<Finished>>> {
        tell(Event::Stage("testing"));
        let tests: Vec<_> = self
            .service
            .endpoints
            .iter()
            .enumerate()
            .map(|(place, endpoint)| {
                async move {
                    let _lane = lanes.enter(place).await;
                    if stop.clone().now_or_never().is_some() {
                        return None;
                    }
                    let record = folder.join(format!("{}.json", endpoint.name));
                    let config = one_of(lanes.width, &endpoint.config);
                    let finished = execute(config, Some(record), |_| {}, stop.clone()).await;
                    Some(finished.inspect(|it| tell(Event::Tested(&endpoint.name, it))))
                }
                .boxed()
            })
            .collect();
        join_all(tests).await
    }

    fn conclude(
        &self,
        results: Vec<Option<anyhow::Result<Finished>>>,
        at_once: usize,
        mut notes: Vec<String>,
    ) -> (Outcome, Vec<Finished>) {
        let service = &self.service;
        let (mut endpoints, mut tested, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for (endpoint, result) in service.endpoints.iter().zip(&results) {
            let (name, known) = (&endpoint.name, &endpoint.known);
            let report = match result {
                Some(Ok(finished)) => {
                    tested.push(Tested {
                        name,
                        known,
                        record: &finished.record,
                    });
                    Report::of(finished)
                }
                Some(Err(error)) => {
                    missing.push(format!("{name} has no record: {error:#}"));
                    Report::preflight(error)
                }
                None => Report::preflight(&anyhow::anyhow!(
                    "the run was interrupted before this endpoint's turn"
                )),
            };
            endpoints.push(EndpointReport {
                name: name.clone(),
                report,
            });
        }
        let (mut gate, changes) = Gate::of(&tested, &service.names, self.baseline.as_ref());
        missing
            .into_iter()
            .for_each(|it| gate.stop(Exit::NoVerdict, it));
        if at_once > 1 && tested.len() > 1 && tested.iter().any(|it| looks_crowded(it.record)) {
            notes.push("the service or its facilitator turned requests away under load, which is not held against it; run again with --concurrency 1, or a little more".to_owned());
        }
        let worst_first = [Conformance::NonConformant, Conformance::NoVerdict];
        let outcome = worst_first
            .into_iter()
            .find(|worst| endpoints.iter().any(|it| it.report.outcome == *worst))
            .unwrap_or(Conformance::Conformant);
        (
            Outcome {
                outcome,
                endpoints,
                changes,
                gate,
                notes,
                site: None,
            },
            results.into_iter().flatten().flatten().collect(),
        )
    }
}

async fn end(running: Option<Running>, tell: Tell<'_>) {
    let Some(mut running) = running else { return };
    if let Some(output) = running.last_words_if_failed() {
        tell(Event::Failed(&output));
    }
    running.stop().await;
}
