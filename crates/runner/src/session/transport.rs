//! One request on the wire, bounded in time and size, and paced by `--jobs` and rate limits.

use std::time::Duration;

use counterfoil_network::http::{client_for, retry_after, root_cause};
use counterfoil_record::{Failure, FailureKind, Headers, Response};
use reqwest::header::{HeaderMap, HeaderName};
use sha2::{Digest as _, Sha256};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use url::Url;

use super::Outgoing;
use crate::{Config, InvalidConfig};

const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_KEPT_BODY_BYTES: usize = 32 << 10;
const MAX_READ_BODY_BYTES: usize = 8 << 20;
/// Verdicts rest on the status and headers, so a slow body is not waited for.
const BODY_TIME: Duration = Duration::from_secs(3);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);

pub(super) struct Transport {
    client: reqwest::Client,
    slots: Semaphore,
    /// A 429 holds back every request, not just the one that got it.
    quiet_until: std::sync::Mutex<Instant>,
}

impl Transport {
    pub(super) fn new(config: &Config, target: &Url) -> Result<Self, InvalidConfig> {
        // A connection each: races need their own, and a stale one would look like a crash.
        let client = client_for(target)
            .http1_only()
            .pool_max_idle_per_host(0)
            .connect_timeout(config.timeout);
        Ok(Self {
            client: client.build().map_err(|error| {
                InvalidConfig(format!("cannot set up HTTPS: {}", root_cause(error)))
            })?,
            slots: Semaphore::new(config.jobs),
            quiet_until: Instant::now().into(),
        })
    }

    pub(super) async fn enter(&self, slots: usize) -> impl Sized {
        let permit = self.slots.acquire_many(slots as u32).await;
        if self.is_worth_waiting() {
            let until = *self.quiet_until();
            sleep_until(until).await;
        }
        permit
    }

    pub(super) fn is_worth_waiting(&self) -> bool {
        *self.quiet_until() <= Instant::now() + MAX_RETRY_AFTER
    }

    fn quiet_until(&self) -> std::sync::MutexGuard<'_, Instant> {
        self.quiet_until
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub(super) async fn perform(
        &self,
        request: &Outgoing,
        limit: Duration,
    ) -> Result<Response, Failure> {
        let failure = |kind, detail: String| Failure { kind, detail };
        let method = request.method.parse().unwrap_or_default();
        let mut headers = HeaderMap::new();
        for (name, value) in &request.headers.0 {
            // The tester's own were checked at the start; a payment's are base64.
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value.try_into()) {
                headers.append(name, value);
            }
        }
        // These replace a login in the URL, which would go before a payment's Authorization.
        let builder = self.client.request(method, request.url.clone());
        let mut builder = builder.headers(headers);
        if let Some(body) = &request.body {
            builder = builder.body(body.clone());
        }
        let response = timeout(limit, builder.send())
            .await
            .map_err(|_| {
                failure(
                    FailureKind::Timeout,
                    format!("nothing within {} s", limit.as_secs_f32()),
                )
            })?
            .map_err(|error| match error.is_connect() {
                true => failure(FailureKind::Connect, root_cause(error)),
                false => failure(FailureKind::Dropped, root_cause(error)),
            })?;
        if response.status() == 429 {
            let wait = retry_after(&response).unwrap_or(Duration::from_secs(1));
            let mut until = self.quiet_until();
            *until = until.max(Instant::now() + wait.min(MAX_RETRY_AFTER * 100));
        }
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let headers: Vec<_> = response
            .headers()
            .iter()
            .map(|(name, value)| (name.to_string(), text(value.as_bytes())))
            .collect();
        if headers
            .iter()
            .map(|(name, value)| name.len() + value.len())
            .sum::<usize>()
            > MAX_HEADER_BYTES
        {
            let detail = format!(
                "its headers are larger than the limit of {} KiB",
                MAX_HEADER_BYTES >> 10
            );
            return Err(failure(FailureKind::Dropped, detail));
        }
        Ok(read_body(response, Headers(headers)).await)
    }
}

async fn read_body(mut response: reqwest::Response, headers: Headers) -> Response {
    let (mut digest, mut kept, mut length) = (Sha256::new(), Vec::new(), 0);
    let deadline = Instant::now() + BODY_TIME;
    let truncated = loop {
        match timeout_at(deadline, response.chunk()).await {
            Ok(Ok(None)) => break false,
            Ok(Ok(Some(chunk))) if length < MAX_READ_BODY_BYTES => {
                digest.update(&chunk);
                length += chunk.len();
                if length <= MAX_KEPT_BODY_BYTES {
                    kept.extend_from_slice(&chunk);
                }
            }
            _ => break true,
        }
    };
    Response {
        status: response.status().as_u16(),
        headers,
        body_sha256: hex::encode(digest.finalize()),
        body_length: length as u32,
        body: String::from_utf8(kept)
            .ok()
            .filter(|text| text.len() == length && !truncated),
        truncated,
    }
}
