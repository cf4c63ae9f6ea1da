//! Running a client against every mode.
//!
//! 1. The clean control runs alone. Unless it pays exactly once, the run ends there.
//! 2. The slowest mode starts. Once it has paid, a second copy starts beside it; once that has
//!    paid too, so do the rest. A client that cannot run twice at once is found out with two.
//! 3. Every mode not yet run, or that may have been disturbed, runs alone.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use counterfoil_checks::retry::{invalid_harness, needs_solo_run};
use counterfoil_harness::Slots;
use counterfoil_record::Record;
use counterfoil_record::retry::{Attempt, Ending, Mode, Retry};
use futures::future::join_all;
use tokio::sync::oneshot;

use crate::chain::{Chain, Wallet};
use crate::clients::Connection;
use crate::{Error, Facilitator, Signal};
use counterfoil_harness::process::{self, Variables};

/// The mutation control has a short timeout of its own, so that it never lengthens a run.
const CONTROL_TIMEOUT: Duration = Duration::from_millis(100);

/// Something that makes one purchase.
pub enum Client {
    /// The user's program.
    Command(Vec<OsString>),
    /// The reference client that signs once.
    Safe,
    /// The reference client that signs again after any failure.
    Naive,
    /// Broken: signs again when an answer is slow, though still in time.
    Impatient,
    /// Broken: pays nothing where the facilitator speaks of replay.
    Overcautious,
    /// Broken: buys twice, whatever the answers.
    Twice,
}

impl Client {
    /// The built-in client that the catalogue names as a fixture.
    pub fn fixture(name: &str) -> Option<Self> {
        Some(match name {
            "retry" => Self::Safe,
            "retry-signs-again" => Self::Naive,
            "retry-impatient" => Self::Impatient,
            "retry-overcautious" => Self::Overcautious,
            "retry-buys-twice" => Self::Twice,
            _ => return None,
        })
    }
}

/// How to run a client.
pub struct Battery {
    /// The variable from which the client reads the facilitator's URL.
    pub facilitator_env: String,
    /// How long the client is told to wait for the facilitator.
    pub client_timeout: Duration,
    /// How long one purchase may take before the client is ended.
    pub time_limit: Duration,
    /// How many copies of the client may run at once.
    pub jobs: NonZeroUsize,
    /// Raise it to end the run early.
    pub stop: Signal,
}

/// Whether other copies of the client may be running.
enum Concurrency {
    Alone,
    Others,
    /// Others, which wait to hear that this copy has paid.
    Awaited(oneshot::Sender<()>),
}

impl Battery {
    /// Puts `client` and the mutation control through every mode, and adds what happened to
    /// `record`. Attempts keep the client's output, which the caller may not want published.
    pub async fn run(&self, client: &Client, chain: &Chain, record: &mut Record) {
        let mut retry = Retry {
            chain: chain.kind(),
            client_timeout_ms: crate::milliseconds(self.client_timeout),
            command: None,
            attempts: Vec::new(),
            control: Vec::new(),
        };
        let alone = |mode| self.attempt(client, chain, mode, Concurrency::Alone);
        retry.attempts.push(alone(Mode::Clean).await);
        if invalid_harness(&retry).is_none() {
            let naive = |mode| self.attempt(&Client::Naive, chain, mode, Concurrency::Others);
            let control = join_all(Mode::ALL.map(naive));
            let (control, side_by_side) = match chain {
                Chain::None => tokio::join!(control, self.side_by_side(client, chain)),
                // The control's ledgers would hurry the client's payments towards their expiry.
                _ => (control.await, self.side_by_side(client, chain).await),
            };
            retry.control = control;
            retry.attempts.extend(side_by_side);
            // One solo run can cast doubt on a mode before it, so the search starts over.
            while let Some(mode) = Mode::ALL.into_iter().find(|it| needs_solo_run(&retry, *it))
                && !self.stop.is_raised()
            {
                retry.attempts.push(alone(mode).await);
            }
        }
        if let Err(error) = chain.count(&mut retry, record).await {
            for attempt in &mut retry.attempts {
                attempt.harness_error = Some(format!("the chain could not be read: {error}"));
            }
        }
        record.run.incomplete = self.stop.is_raised();
        record.retry = Some(retry);
    }

    pub(crate) fn variables(&self, facilitator: &Facilitator) -> Variables {
        let seconds = format!("{:?}", self.client_timeout.as_secs_f64());
        vec![
            (self.facilitator_env.clone(), facilitator.url()),
            ("HOSTILE_CLIENT_TIMEOUT".to_owned(), seconds),
        ]
    }

    async fn side_by_side(&self, client: &Client, chain: &Chain) -> Vec<Attempt> {
        if self.jobs.get() == 1 {
            return Vec::new();
        }
        let slots = Slots::new(self.jobs.get(), &self.stop);
        let run = |mode, concurrency| slots.run(self.attempt(client, chain, mode, concurrency));
        let slowest = [Mode::AcceptThenTimeout, Mode::SlowAnswer];
        let others = Mode::ALL.into_iter();
        let others = others.filter(|mode| !slowest.contains(mode) && *mode != Mode::Clean);
        // A copy that ends without paying drops its sender, which calls off those waiting on it.
        let (first_pays, first_paid) = oneshot::channel();
        let (second_pays, second_paid) = oneshot::channel();
        let (first, second, rest) = tokio::join!(
            run(slowest[0], Concurrency::Awaited(first_pays)),
            async {
                let concurrency = Concurrency::Awaited(second_pays);
                first_paid.await.ok()?;
                run(slowest[1], concurrency).await
            },
            async {
                second_paid.await.ok()?;
                Some(join_all(others.map(|mode| run(mode, Concurrency::Others))).await)
            },
        );
        let attempts = [first, second].into_iter().chain(rest.unwrap_or_default());
        attempts.flatten().collect()
    }

    /// Runs one purchase, on a facilitator and accounts of its own.
    async fn attempt(
        &self,
        client: &Client,
        chain: &Chain,
        mode: Mode,
        concurrency: Concurrency,
    ) -> Attempt {
        let mut attempt = Attempt::new(mode);
        attempt.alone = matches!(concurrency, Concurrency::Alone);
        if let Err(error) = self
            .purchase(client, chain, concurrency, &mut attempt)
            .await
        {
            let reason = error.to_string();
            attempt.ending = Ending::NotStarted { reason };
        }
        attempt
    }

    async fn purchase(
        &self,
        client: &Client,
        chain: &Chain,
        concurrency: Concurrency,
        attempt: &mut Attempt,
    ) -> Result<(), Error> {
        let timeout = match client {
            Client::Naive => CONTROL_TIMEOUT,
            _ => self.client_timeout,
        };
        let Some(wallet) = self.stop.unless_raised(chain.wallet()).await else {
            return Ok(());
        };
        let wallet = Arc::new(wallet?);
        let facilitator = Facilitator::settling(attempt.mode, timeout, 0, wallet.clone()).await?;
        let announce = async {
            if let Concurrency::Awaited(paid) = concurrency {
                facilitator.first_settle().await;
                let _ = paid.send(());
            }
            std::future::pending().await
        };
        let buy = async {
            if let Client::Command(command) = client {
                let variables = [wallet.variables(), self.variables(&facilitator)].concat();
                let (ending, output) =
                    process::run(command, variables, self.time_limit, &self.stop).await;
                attempt.output = Some(output);
                return Ok(ending);
            }
            let connection = Connection::new(facilitator.address(), attempt.mode, timeout);
            self.reference_purchase(client, &connection, &wallet).await
        };
        let ending = tokio::select! {
            biased;
            never = announce => never,
            ending = buy => ending,
        };
        let log = facilitator.stop().await;
        attempt.calls = log.calls;
        attempt.harness_error = log.harness_error;
        attempt.payer = wallet.payer();
        attempt.ending = ending?;
        Ok(())
    }

    async fn reference_purchase(
        &self,
        client: &Client,
        connection: &Connection,
        wallet: &Wallet,
    ) -> Result<Ending, Error> {
        let buy = async {
            match client {
                Client::Naive => connection.buy_naively(wallet).await,
                Client::Impatient => connection.buy_impatiently(wallet).await,
                Client::Overcautious if connection.declares_replay_safe().await => Ok(false),
                Client::Twice => {
                    connection.buy_safely(wallet).await?;
                    connection.buy_safely(wallet).await
                }
                _ => connection.buy_safely(wallet).await,
            }
        };
        Ok(match self.stop.unless_raised(buy).await.transpose()? {
            Some(bought) => Ending::Exited {
                code: (!bought).into(),
            },
            None => Ending::Interrupted,
        })
    }
}
