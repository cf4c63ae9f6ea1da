//! One request on the wire, bounded in time and size.

use std::time::Duration;

use counterfoil_checks::Sought;
use counterfoil_network::http::{client_for, retry_after, root_cause};
use counterfoil_record::{Failure, FailureKind, Headers, Response};
use reqwest::header::{HeaderMap, HeaderName};
use sha2::{Digest as _, Sha256};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::Outgoing;
use crate::{Config, InvalidConfig};

const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_KEPT_BODY_BYTES: usize = 32 << 10;
const MAX_READ_BODY_BYTES: usize = 8 << 20;
/// Verdicts rest on the status and headers, so a slow body is not waited for.
const BODY_TIME: Duration = Duration::from_secs(3);
/// The headers that hold one message in base64, which a proxy may join with a comma if they repeat.
const SINGLE: [&str; 4] = [
    "payment-required",
    "x-payment",
    "payment-response",
    "payment-receipt",
];

/// An answer, and what is known of it that a record's `Response` has no place for.
pub(super) struct Received {
    pub(super) response: Response,
    pub(super) retry_after: Option<Duration>,
    /// Whether its body holds the text of `--expect-body`, if that was given.
    pub(super) sought: Option<Sought>,
}

pub(super) struct Transport {
    client: reqwest::Client,
    slots: Semaphore,
    expected: Option<String>,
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
            expected: config.expect_body.clone(),
        })
    }

    pub(super) async fn enter(&self, slots: usize) -> impl Sized {
        self.slots.acquire_many(slots as u32).await
    }

    pub(super) async fn perform(
        &self,
        request: &Outgoing,
        limit: Duration,
    ) -> Result<Received, Failure> {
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

        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let headers: Vec<_> = response
            .headers()
            .iter()
            .flat_map(|(name, value)| unfolded(name.as_str(), &text(value.as_bytes())))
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
        Ok(read_body(response, Headers(headers), self.expected.as_deref(), limit).await)
    }
}

fn unfolded(name: &str, value: &str) -> Vec<(String, String)> {
    let is_base64 = |it: char| it.is_ascii_alphanumeric() || "+/=-_, ".contains(it);
    let is_list = SINGLE.contains(&name) && value.chars().all(is_base64);
    let values = value.split(|it| is_list && it == ',');
    values
        .map(|it| (name.to_owned(), it.trim().to_owned()))
        .collect()
}

async fn read_body(
    mut response: reqwest::Response,
    headers: Headers,
    expected: Option<&str>,
    limit: Duration,
) -> Received {
    let mut bytes = Vec::new();
    let deadline = Instant::now() + expected.map_or(BODY_TIME, |_| limit);
    let holds =
        |bytes: &[u8], text: &str| bytes.windows(text.len()).any(|it| it == text.as_bytes());
    let mut found = false;
    let end = loop {
        match timeout_at(deadline, response.chunk()).await {
            Ok(Ok(None)) => break Sought::Missing,
            Ok(Ok(Some(chunk))) if bytes.len() < MAX_READ_BODY_BYTES => {
                let searched = bytes.len();
                bytes.extend_from_slice(&chunk);
                found = found
                    || expected
                        .is_some_and(|it| holds(&bytes[searched.saturating_sub(it.len())..], it));
            }
            Ok(Err(_)) => break Sought::BrokeOff,
            _ => break Sought::Unread,
        }
    };
    let truncated = end != Sought::Missing;
    Received {
        retry_after: retry_after(&response),
        sought: expected.map(|_| if found { Sought::Found } else { end }),
        response: Response {
            status: response.status().as_u16(),
            headers,
            body_sha256: hex::encode(Sha256::digest(&bytes)),
            body_length: bytes.len() as u32,
            body: Some(bytes)
                .filter(|it| it.len() <= MAX_KEPT_BODY_BYTES && !truncated)
                .and_then(|it| String::from_utf8(it).ok()),
            truncated,
        },
    }
}
