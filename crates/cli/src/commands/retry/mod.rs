//! `counterfoil retry`: does a paying client pay twice when an answer is lost?

mod controls;
mod proof;
mod run;
mod scorecard;
mod selftest;
mod serve;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::time::Duration;

use counterfoil_retry::{Battery, Chain, Client, Signal};

pub(super) use self::run::blank_record;
pub(crate) use self::selftest::run_fixture;
use crate::exit::Exit;
use crate::runs::{self, Finished};

const DEFAULT_CLIENT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(30);
const DEFAULT_VARIABLE: &str = "FACILITATOR_URL";
const DEFAULT_JOBS: NonZeroUsize = NonZeroUsize::new(9).unwrap();
const MAX_SECONDS: f64 = 86_400.0;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run your client against a facilitator that misbehaves in ten ways
    Test(TestArgs),
    /// The same, with payments that settle for real and are counted from the chain
    Proof(proof::Args),
    /// Check that your "did it land?" checker can say both yes and no
    Controls(controls::Args),
    /// Serve one mode until Ctrl-C, for a client that you drive by hand
    Serve(serve::Args),
    /// Check that the battery passes a safe client and catches a broken one
    Selftest(selftest::Args),
}

#[derive(clap::Args)]
pub(crate) struct TestArgs {
    #[command(flatten)]
    run: run::Args,
    /// The command that makes one purchase
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// The flags of every command that starts the user's program.
#[derive(clap::Args)]
struct ProgramArgs {
    /// The variable from which your program reads the facilitator's URL
    #[arg(long, value_name = "NAME", default_value = DEFAULT_VARIABLE, value_parser = variable_name)]
    facilitator_env: String,
    /// How long your program waits for the facilitator; passed on as HOSTILE_CLIENT_TIMEOUT
    /// [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    client_timeout: Option<Duration>,
    /// End your program, with its children, after this long [default: 30, or six client timeouts
    /// if that is longer]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    match args.command {
        Command::Test(TestArgs { run, command }) => {
            let session = run::Session::begin(run, Client::Command(command))?;
            let record = session.drive(&Chain::None, DEFAULT_CLIENT_TIMEOUT).await;
            session.finish(record, None)
        }
        Command::Proof(args) => proof::run(args).await,
        Command::Controls(args) => controls::run(args).await,
        Command::Serve(args) => serve::run(args).await,
        Command::Selftest(args) => selftest::run(args).await,
    }
}

/// `retry test` without its output. The record returned still holds the client's.
pub(crate) async fn quietly(
    TestArgs { run, command }: TestArgs,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Finished> {
    let session = run::Session::begin(run, Client::Command(command))?;
    let stopping = async {
        stop.await;
        session.stop.raise();
        std::future::pending().await
    };
    let record = tokio::select! {
        record = session.drive(&Chain::None, DEFAULT_CLIENT_TIMEOUT) => record,
        never = stopping => never,
    };
    session.save(&record)?;
    let path = session.path;
    Ok(Finished { record, path })
}

impl ProgramArgs {
    fn battery(&self, default_timeout: Duration, jobs: NonZeroUsize, stop: Signal) -> Battery {
        let client_timeout = self.client_timeout.unwrap_or(default_timeout);
        let default_limit = DEFAULT_TIME_LIMIT.max(client_timeout * 6);
        Battery {
            facilitator_env: self.facilitator_env.clone(),
            client_timeout,
            time_limit: self.time_limit.unwrap_or(default_limit),
            jobs,
            stop,
        }
    }
}

/// A signal that Ctrl-C, a kill or a closed terminal raises. Programs under test run in process
/// groups of their own, so nothing but this ends them.
fn interruption() -> anyhow::Result<Signal> {
    let (stop, interrupted) = (Signal::default(), runs::interruption()?);
    let raised = stop.clone();
    tokio::spawn(async move {
        interrupted.await;
        raised.raise();
    });
    Ok(stop)
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    match text.trim().parse() {
        Ok(seconds @ 0.001..=MAX_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(format!("expected seconds, from 0.001 to {MAX_SECONDS}")),
    }
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    if name.is_empty() || name.contains(['=', '$', ' ']) {
        return Err("expected the name of a variable, such as FACILITATOR_URL");
    }
    Ok(name.to_owned())
}
