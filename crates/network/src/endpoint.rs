//! One HTTP server, reached with limits on time, size and attempts.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use counterfoil_record::{REDACTED, Redactor};
use reqwest::{Client, RequestBuilder, StatusCode};
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use crate::http::{client_for, retry_after, root_cause};
use crate::outage::Outage;
use crate::{Fault, RpcError};

/// How often a server that is out gets asked again.
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);

/// How long a client keeps trying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patience {
    /// The time allowed for one request, body included. No attempt starts later than twice
    /// this after the first.
    pub timeout: Duration,
    /// How often a request is sent in all. Being told to slow down (HTTP 429) counts half.
    pub attempts: u32,
    /// The pause after the first failure. It doubles after each.
    pub pause: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(20),
            attempts: 4,
            pause: Duration::from_millis(250),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Endpoint {
    role: &'static str,
    pub(crate) url: Url,
    pub(crate) patience: Patience,
    /// How long to go on once that patience is used up.
    pub(crate) outage: Outage,
    /// Built on first use: loading the system's certificates costs more than an offline verify.
    client: Arc<OnceLock<Result<Client, Fault>>>,
}

/// A failed attempt, and how long the server asked us to stay away.
pub(crate) struct Failure {
    fault: Fault,
    retry_after: Option<Duration>,
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self {
            fault,
            retry_after: None,
        }
    }
}

impl Endpoint {
    pub(crate) fn new(role: &'static str, url: &str) -> Result<Self, RpcError> {
        let url = Url::parse(url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| RpcError {
                server: role.to_owned(),
                fault: Fault::InvalidUrl,
            })?;
        Ok(Self {
            role,
            url,
            patience: Patience::default(),
            outage: Outage::default(),
            client: Arc::default(),
        })
    }

    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(crate) fn error(&self, fault: Fault) -> RpcError {
        RpcError {
            server: format!("{} at {}", self.role, self.origin()),
            fault,
        }
    }

    /// Repeats `attempt` while it fails in a way that `retry` accepts and patience lasts.
    pub(crate) async fn persist<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        retry: impl Fn(&Fault) -> bool,
        attempt: impl Fn() -> F,
    ) -> Result<T, RpcError> {
        let started = Instant::now();
        let last_start = started + self.patience.timeout * 2;
        let mut half_attempts = self.patience.attempts.saturating_mul(2);
        let mut pause = self.patience.pause;
        loop {
            let Failure { fault, retry_after } = match attempt().await {
                Ok(value) => {
                    self.outage.end();
                    return Ok(value);
                }
                Err(failure) => failure,
            };
            let cost = if fault == Fault::RateLimited { 1 } else { 2 };
            half_attempts = half_attempts.saturating_sub(cost);
            let at_least = |pause: Duration| retry_after.map_or(pause, |asked| asked.max(pause));
            let ends_by = |wait, end: Instant| wait < end.saturating_duration_since(Instant::now());
            if !retry(&fault) {
                return Err(self.error(fault));
            }
            let outage_ends = self.outage.deadline(started);
            let wait = match (at_least(pause), at_least(pause.min(OUTAGE_PAUSE))) {
                (_, wait) if ends_by(wait, outage_ends) => wait,
                (wait, _) if half_attempts > 0 && ends_by(wait, last_start) => wait,
                _ => return Err(self.error(fault)),
            };
            sleep(wait).await;
            pause = pause.saturating_mul(2);
        }
    }

    /// Sends one request. A failure that another attempt may cure is an `Err`; any other status
    /// is the caller's to interpret.
    pub(crate) async fn exchange(
        &self,
        request: impl FnOnce(&Client) -> RequestBuilder,
        limit: usize,
    ) -> Result<(StatusCode, Vec<u8>), Failure> {
        let client = self.client.get_or_init(|| self.build_client()).clone()?;
        let exchange = async {
            let mut response = request(&client)
                .send()
                .await
                .map_err(|e| self.unreachable(e))?;
            let status = response.status();
            let fault = match status.as_u16() {
                429 => Fault::RateLimited,
                other => Fault::Status(other),
            };
            if fault.is_transient() {
                return Err(Failure {
                    fault,
                    retry_after: retry_after(&response),
                });
            }
            if response
                .content_length()
                .is_some_and(|length| length > limit as u64)
            {
                return Err(Fault::TooLarge(limit).into());
            }
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(|e| self.unreachable(e))? {
                if body.len() + chunk.len() > limit {
                    return Err(Fault::TooLarge(limit).into());
                }
                body.extend_from_slice(&chunk);
            }
            Ok((status, body))
        };
        let allowed = self.patience.timeout;
        timeout(allowed, exchange)
            .await
            .map_err(|_| Fault::Timeout(allowed))?
    }

    /// A server's words, fit for a terminal or a record: short, on one line, and without the
    /// private parts of our URL, which error pages like to echo.
    pub(crate) fn quote(&self, text: &str) -> String {
        const MAX_CHARS: usize = 400;
        const SHORTEST_TOKEN: usize = 6;
        let mut redactor = Redactor::default();
        redactor.hide_url(&self.url, &[]);
        let tokens = self.url.path().split('/');
        (tokens.filter(|it| it.len() >= SHORTEST_TOKEN)).for_each(|it| redactor.hide(it));
        let text = redactor.text(&text[..text.floor_char_boundary(64 << 10)]);
        // No verdict rests on this text, so even a login too short for the redactor can go.
        [self.url.username(), self.url.password().unwrap_or_default()]
            .into_iter()
            .filter(|part| !part.is_empty())
            .fold(text, |text, part| text.replace(part, REDACTED))
            .chars()
            .map(|c| {
                if c.is_ascii_graphic() || c.is_alphanumeric() {
                    c
                } else {
                    ' '
                }
            })
            .take(MAX_CHARS)
            .collect()
    }

    fn unreachable(&self, error: reqwest::Error) -> Fault {
        Fault::Unreachable(self.quote(&root_cause(error)))
    }

    fn build_client(&self) -> Result<Client, Fault> {
        client_for(&self.url)
            .build()
            .map_err(|error| self.unreachable(error))
    }
}
