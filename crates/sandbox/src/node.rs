//! The thread that owns the chain. The host's types are not `Send`, so every
//! request travels to it as a closure, and runs alone.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tokio::sync::{oneshot, watch};

use crate::chain::Chain;
use crate::{Config, Error};

/// Unoptimised, the host needs far more than the default at its depth limit.
const STACK_BYTES: usize = 64 << 20;

enum Message {
    Run(Box<dyn FnOnce(&mut Chain) + Send>),
    Stop,
}

#[derive(Clone)]
pub(crate) struct Node {
    inbox: Sender<Message>,
    latest: watch::Receiver<u32>,
}

impl Node {
    pub(crate) async fn start(config: Config) -> Result<Self, Error> {
        let (inbox, messages) = mpsc::channel();
        let (announce, latest) = watch::channel(0);
        let (report, started) = oneshot::channel();
        let thread = std::thread::Builder::new()
            .name("sandbox".to_owned())
            .stack_size(STACK_BYTES);
        thread
            .spawn(move || match Chain::new(config) {
                Ok(chain) => {
                    let _ = report.send(Ok(()));
                    serve(chain, &messages, &announce);
                }
                Err(error) => drop(report.send(Err(error))),
            })
            .map_err(|error| Error::Start(error.to_string()))?;
        started.await.map_err(|_| Error::Stopped)??;
        Ok(Self { inbox, latest })
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Chain) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let (reply, answer) = oneshot::channel();
        let message = Message::Run(Box::new(move |chain| drop(reply.send(job(chain)))));
        self.inbox.send(message).map_err(|_| Error::Stopped)?;
        answer.await.map_err(|_| Error::Stopped)
    }

    pub(crate) async fn wait_for_ledger_after(&self, sequence: u32) -> Result<(), Error> {
        let mut latest = self.latest.clone();
        let closed = latest.wait_for(|&latest| latest > sequence).await;
        closed.map(drop).map_err(|_| Error::Stopped)
    }

    pub(crate) fn latest(&self) -> u32 {
        *self.latest.borrow()
    }

    pub(crate) fn stop(&self) {
        let _ = self.inbox.send(Message::Stop);
    }
}

fn serve(mut chain: Chain, messages: &Receiver<Message>, announce: &watch::Sender<u32>) {
    let cadence = chain.config.ledger_ms.map(Duration::from_millis);
    let mut last_close = Instant::now();
    loop {
        let wait = cadence.map_or(Duration::MAX, |it| it.saturating_sub(last_close.elapsed()));
        match messages.recv_timeout(wait) {
            // A panic loses one request, whose caller is told, and not the chain.
            Ok(Message::Run(job)) => drop(catch_unwind(AssertUnwindSafe(|| job(&mut chain)))),
            Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {}
        }
        if cadence.is_some_and(|it| last_close.elapsed() >= it) {
            last_close = Instant::now();
            chain.close();
        }
        // Before the next request, so whoever was told PENDING finds the result at once.
        while chain.is_instant() && chain.has_pending() {
            chain.close();
        }
        announce.send_replace(chain.history.latest().sequence());
    }
}
