//! What `retry test` and `retry proof` share: a run, its record, its result file and its exit code.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use chrono::Utc;
use counterfoil_checks::retry::{ModeVerdict, invalid_harness};
use counterfoil_record::retry::{Retry, RetryChain};
use counterfoil_record::{Options, Record, Run, Suite};
use counterfoil_retry::{Battery, Chain, Client, Overall, Scorecard, Signal};
use counterfoil_wire::stellar::random_bytes;
use serde_json::json;

use super::{DEFAULT_JOBS, ProgramArgs, interruption, scorecard};
use crate::exit::Exit;
use crate::{files, runs, terminal};

pub(super) const SAFE_CLIENT: &str = "built-in safe client";

#[derive(clap::Args)]
#[group(id = "run")]
pub(super) struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// How many copies of your client may run at once; 1 runs the modes in turn
    #[arg(long, value_name = "N", default_value_t = DEFAULT_JOBS)]
    jobs: NonZeroUsize,
    /// Exit 2 if a mode was not exercised
    #[arg(long)]
    strict: bool,
    /// Write the result in hostile-facilitator's format to FILE, or else alone to stdout
    #[arg(long, value_name = "FILE")]
    json: Option<Option<PathBuf>>,
    /// Where to write the record [default: under evidence/]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// What the record calls your client
    #[arg(long, default_value = counterfoil_record::retry::UNNAMED_CLIENT)]
    name: String,
    /// Keep the client's command line in the record
    #[arg(long)]
    record_command: bool,
    /// Keep the end of the client's output in the record
    #[arg(long)]
    record_output: bool,
}

/// One run of the battery, from its flags to its files.
pub(super) struct Session {
    args: Args,
    client: Client,
    record: Record,
    pub(super) stop: Signal,
    /// Where the record will be written.
    pub(super) path: PathBuf,
}

impl Session {
    /// Checks, before anything is run, that the record has somewhere to go.
    pub(super) fn begin(args: Args, client: Client) -> anyhow::Result<Self> {
        let record = blank_record(match client {
            Client::Command(_) => &args.name,
            _ => SAFE_CLIENT,
        });
        let path = runs::record_path(args.out.clone(), &record.run)?;
        if let Some(Some(result)) = &args.json {
            let same = std::path::absolute(result)? == std::path::absolute(&path)?;
            ensure!(!same, "--json and --out name the same file");
        }
        Ok(Self {
            args,
            client,
            record,
            stop: interruption()?,
            path,
        })
    }

    /// Waits for a chain to be made ready, unless the user gives up first.
    pub(super) async fn prepare<T>(
        &self,
        chain: impl Future<Output = Result<T, counterfoil_retry::Error>>,
    ) -> anyhow::Result<Arc<T>> {
        let chain = self.stop.unless_raised(chain).await;
        Ok(Arc::new(chain.context("interrupted")??))
    }

    /// Runs every mode and judges the result. The record still holds the client's output.
    pub(super) async fn drive(&self, chain: &Chain, default_timeout: Duration) -> Record {
        let Args { program, jobs, .. } = &self.args;
        let battery = program.battery(default_timeout, *jobs, self.stop.clone());
        let spinner = terminal::spinner();
        spinner.set_message("running the client against each mode");
        let record = judged_run(&battery, &self.client, chain, self.record.clone()).await;
        spinner.finish_and_clear();
        record
    }

    /// Reports the run and writes its files. `validator` is that of the seal beside the record.
    pub(super) fn finish(&self, record: Record, validator: Option<&str>) -> anyhow::Result<Exit> {
        let retry = record.retry.as_ref().expect("the battery has run");
        let card = Scorecard::of(retry);
        let variable = &self.args.program.facilitator_env;
        let to_stdout = self.args.json == Some(None);
        if !to_stdout {
            if matches!(self.client, Client::Safe) {
                scorecard::show_control(retry);
            }
            scorecard::show(&card, retry, &record.run.target, variable);
        } else if card.overall == Overall::Invalid {
            // The result has no place for the one clue to why the client would not buy.
            let outputs = retry.attempts.iter().filter_map(|it| it.output.as_ref());
            outputs.for_each(|output| terminal::note(&output.stderr));
        }
        self.save(&record)?;

        let mut result = card.result_file(&record.tool, &record.run, &self.command(), variable);
        result.record = Some(self.path.to_string_lossy().into_owned());
        result.validator = validator.map(str::to_owned);
        let result = json!(result);
        if let Some(Some(path)) = &self.args.json {
            files::replace(path, format!("{result:#}\n").as_bytes())?;
        }
        match to_stdout {
            true => terminal::print_json(&result),
            false => next_steps(&self.path, retry, validator),
        }
        let errored = !card.modes(ModeVerdict::Error).is_empty() || record.run.incomplete;
        Ok(match card.overall {
            Overall::Fail => Exit::Failure,
            _ if errored => Exit::NoVerdict,
            Overall::Incomplete if self.args.strict => Exit::NoVerdict,
            _ => Exit::Success,
        })
    }

    /// Writes the record without what may hold the user's secrets, unless they asked for it.
    pub(super) fn save(&self, record: &Record) -> anyhow::Result<()> {
        let mut record = record.clone();
        if let Some(retry) = &mut record.retry {
            retry.command = self.args.record_command.then(|| self.command());
            for attempt in &mut retry.attempts {
                attempt.output.take_if(|_| !self.args.record_output);
            }
        }
        files::create(&self.path, &record.to_bytes())
    }

    fn command(&self) -> Vec<String> {
        let Client::Command(words) = &self.client else {
            return Vec::new();
        };
        let words = words.iter().map(|word| word.to_string_lossy().into_owned());
        words.collect()
    }
}

/// Fills a blank record with what the client did, and with the verdicts on it.
pub(super) async fn judged_run(
    battery: &Battery,
    client: &Client,
    chain: &Chain,
    mut record: Record,
) -> Record {
    battery.run(client, chain, &mut record).await;
    record.run.finished_at = Utc::now();
    counterfoil_checks::judge(&record).store(&mut record);
    record
}

pub(crate) fn blank_record(name: &str) -> Record {
    let now = Utc::now();
    let run = Run {
        id: hex::encode(random_bytes::<16>()),
        suite: Suite::Retry,
        target: name.to_owned(),
        network: "none".to_owned(),
        sandbox: false,
        options: Options::default(),
        started_at: now,
        finished_at: now,
        incomplete: false,
        accounts: Vec::new(),
        ledgers: None,
    };
    Record::new(counterfoil_checks::tool(), run)
}

fn next_steps(path: &Path, retry: &Retry, validator: Option<&str>) {
    let path = terminal::quoted_path(path);
    terminal::print(format!("\nRecord: {path}"));
    let next = match (validator, retry.chain) {
        _ if invalid_harness(retry).is_some() => return,
        (Some(key), _) => format!("verify {path} --offline --trust-validator {key}"),
        (None, RetryChain::Stellar) => format!("seal {path}"),
        (None, _) => format!("attest {path} --key NAME.key"),
    };
    terminal::print(format!("Next:   counterfoil {next}"));
}
