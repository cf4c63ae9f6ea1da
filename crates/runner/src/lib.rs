//! Probes that pay a service and record what happened.
//!
//! A probe sends requests, pays, reads the chain and appends what it saw to the
//! record. It never decides a verdict: the judges in `counterfoil-checks` do.

// Internal to Counterfoil: docs/architecture.md says which Rust API is stable.
#![doc(hidden)]

mod buyer;
mod channel;
mod charge;
mod config;
mod facilitator;
mod forecast;
mod gate;
mod halt;
mod mpp;
mod payer;
mod session;
mod spend;
pub mod wallet;
mod x402;

use std::io;

use counterfoil_checks::rail::Rail;
use counterfoil_record::{CheckResult, Record, Suite};
use futures::FutureExt as _;

pub use config::{Config, InvalidConfig, Keys};
pub use spend::{Forecast, SpendCap};

use crate::session::Session;

/// Whoever started a run: it stores the record and shows progress.
pub trait Observer: Send + Sync {
    /// Stores the record as it stands. A payment leaves only after this has
    /// succeeded on a record that lists it.
    fn save(&self, record: &Record) -> io::Result<()>;

    /// Shows what the run is doing.
    fn progress(&self, _progress: Progress<'_>) {}
}

/// News from a run in progress.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// It has moved on to this.
    Stage(&'a str),
    /// A check has a verdict, or a new one. Only the final record's verdicts count.
    Verdict(&'a CheckResult),
}

/// Why a run has no record.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// Nothing was sent.
    #[error(transparent)]
    Config(#[from] InvalidConfig),
    /// The observer could not store the record.
    #[error(transparent)]
    Save(#[from] io::Error),
}

/// Runs a suite and returns its judged record.
///
/// When `stop` completes, the run ends at once and its record is marked incomplete.
pub async fn run(
    config: Config,
    observer: &dyn Observer,
    stop: impl Future<Output = ()>,
) -> Result<Record, RunError> {
    let session = Session::new(config, observer)?;
    session.save()?;
    let work = async {
        probe(&session).await;
        session.settle_accounts().await;
    };
    let finished = tokio::select! {
        () = work.boxed() => true,
        () = stop => false,
    };
    Ok(session.close(finished).await?)
}

/// What a run would cost at worst. It sends one unpaid request and signs nothing.
pub async fn forecast(config: Config) -> Result<Forecast, InvalidConfig> {
    let session = Session::new(config, &Discard)?;
    let price = match session.config.suite {
        Suite::X402 => x402::price(&session).await,
        Suite::MppCharge => charge::price(&session).await,
        Suite::Facilitator => facilitator::price(&session).await,
        Suite::MppChannel => channel::price(&session).await,
        _ => Ok(None),
    };
    Ok(session.forecast(price))
}

/// The test networks on which an x402 seller or facilitator can be paid. It sends one unpaid request.
pub async fn offered(config: Config) -> Result<Vec<Rail>, InvalidConfig> {
    let session = Session::new(config, &Discard)?;
    let networks = match session.config.suite {
        Suite::X402 => x402::networks(&session).await,
        Suite::Facilitator => facilitator::networks(&session).await,
        _ => Vec::new(),
    };
    let is_offered = |rail: &Rail| {
        networks
            .iter()
            .any(|it| it == rail.caip2() || *it == format!("{}:*", rail.namespace()))
    };
    Ok(Rail::TEST_NETWORKS.into_iter().filter(is_offered).collect())
}

/// The observer of a session that is no run.
struct Discard;

impl Observer for Discard {
    fn save(&self, _: &Record) -> io::Result<()> {
        Ok(())
    }
}

async fn probe(session: &Session<'_>) {
    match session.config.suite {
        Suite::X402 => x402::probe(session).await,
        Suite::MppCharge => charge::probe(session).await,
        Suite::Facilitator => facilitator::probe(session).await,
        Suite::MppChannel => channel::probe(session).await,
        _ => {}
    }
}
