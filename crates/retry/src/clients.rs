//! The reference clients, one right and the others wrong. They show that the battery can tell them apart
//! before it judges anyone else, and they speak real HTTP to the same facilitator to do it.

use std::net::SocketAddr;
use std::time::Duration;

use counterfoil_record::retry::Mode;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until};

use crate::Error;
use crate::chain::{Signed, Wallet};
use crate::controls::Said;

/// How often a client tries to settle one purchase.
const TRIES: usize = 2;

/// How long to wait for an answer that is meant to arrive.
const PATIENCE: Duration = Duration::from_secs(300);

/// A reference client's connection to a facilitator.
pub(crate) struct Connection {
    address: SocketAddr,
    mode: Mode,
    settle_timeout: Duration,
}

impl Connection {
    /// The client times out only in the mode built to outlast it, so that a busy machine cannot
    /// change what a control counts.
    pub(crate) fn new(address: SocketAddr, mode: Mode, client_timeout: Duration) -> Self {
        let settle_timeout = match mode {
            Mode::AcceptThenTimeout => client_timeout,
            _ => PATIENCE,
        };
        Self {
            address,
            mode,
            settle_timeout,
        }
    }

    /// Broken: takes any failure to mean "not paid", and signs a new payment.
    pub(crate) async fn buy_naively(&self, wallet: &Wallet) -> Result<bool, Error> {
        for _ in 0..TRIES {
            if self.settle(&wallet.sign().await?).await {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Broken: walks away from a slow answer, and signs a new payment. It does so at once, so that
    /// a busy machine cannot let the answer arrive first.
    pub(crate) async fn buy_impatiently(&self, wallet: &Wallet) -> Result<bool, Error> {
        if self.mode == Mode::SlowAnswer {
            let body = wallet.sign().await?.request.to_string();
            self.ask("POST /settle", &body, Duration::ZERO).await;
        }
        self.buy_safely(wallet).await
    }

    pub(crate) async fn declares_replay_safe(&self) -> bool {
        let answer = self.ask("GET /supported", "", PATIENCE).await;
        answer.is_some_and(|answer| answer["replaySafe"] == true)
    }

    /// Correct: signs once. After a failure it asks, and only ever presents the same payment.
    pub(crate) async fn buy_safely(&self, wallet: &Wallet) -> Result<bool, Error> {
        let payment = wallet.sign().await?;
        for _ in 0..TRIES {
            if self.settle(&payment).await || self.reconcile(&payment.nonce).await == Said::Settled
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(crate) async fn settle(&self, payment: &Signed) -> bool {
        let body = payment.request.to_string();
        let answer = self.ask("POST /settle", &body, self.settle_timeout).await;
        answer.is_some_and(|answer| answer["success"] == true)
    }

    /// Only a whole, well-formed "no" means not settled.
    pub(crate) async fn reconcile(&self, nonce: &str) -> Said {
        let nonce = utf8_percent_encode(nonce, NON_ALPHANUMERIC);
        let request = format!("GET /reconcile?nonce={nonce}");
        let answer = self.ask(&request, "", PATIENCE).await;
        match answer.and_then(|answer| answer["found"].as_bool()) {
            Some(true) => Said::Settled,
            Some(false) => Said::NotSettled,
            None => Said::Unknown,
        }
    }

    /// The JSON of a 200 answer. The request is always sent in full, however short the timeout.
    async fn ask(&self, request: &str, body: &str, timeout: Duration) -> Option<Value> {
        let deadline = Instant::now() + timeout;
        let length = body.len();
        let request = format!("{request} HTTP/1.0\r\nContent-Length: {length}\r\n\r\n{body}");
        let mut stream = TcpStream::connect(self.address).await.ok()?;
        stream.write_all(request.as_bytes()).await.ok()?;
        let mut answer = String::new();
        tokio::select! {
            biased;
            () = sleep_until(deadline) => return None,
            read = stream.read_to_string(&mut answer) => read.ok()?,
        };
        let (_, body) = answer
            .strip_prefix("HTTP/1.0 200")?
            .split_once("\r\n\r\n")?;
        serde_json::from_str(body).ok()
    }
}
