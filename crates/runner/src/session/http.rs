//! Requests to the target. Each is bounded in time and size, and recorded.

use std::time::Duration;

use counterfoil_checks::{BETWEEN_CRASHES, CHALLENGE};
use counterfoil_network::http::{client_for, retry_after, root_cause};
use counterfoil_record::{Exchange, Failure, FailureKind, Headers, RequestShape, Response, Suite};
use futures::future::join_all;
use reqwest::header::{HeaderMap, HeaderName};
use sha2::{Digest as _, Sha256};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use url::Url;

use super::{Probe, Session, Signed, now};
use crate::halt::{Halt, Step};
use crate::{Config, InvalidConfig};

const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_KEPT_BODY_BYTES: usize = 32 << 10;
const MAX_READ_BODY_BYTES: usize = 8 << 20;
/// Verdicts rest on the status and headers, so a slow body is not waited for.
const BODY_TIME: Duration = Duration::from_secs(3);
const MAX_REDIRECTS: usize = 5;
const TRIES: u32 = 3;
/// A rate limit asks for patience, so it gets more tries, each within this wait.
const RATE_LIMITED_TRIES: u32 = 6;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);
const RACE_WIDTH: usize = 5;

/// A request as it goes on the wire, secrets included.
#[derive(Clone)]
pub(crate) struct Outgoing {
    pub(crate) method: String,
    pub(crate) url: Url,
    pub(crate) headers: Headers,
    pub(crate) body: Option<String>,
}

/// A recorded exchange, before redaction. Payments echo this, never the record.
#[derive(Clone)]
pub(crate) struct Answer {
    pub(crate) id: String,
    pub(crate) request: Outgoing,
    pub(crate) result: Result<Response, FailureKind>,
}

pub(super) struct Transport {
    client: reqwest::Client,
    slots: Semaphore,
    /// A 429 holds back every request, not just the one that got it.
    quiet_until: std::sync::Mutex<Instant>,
}

impl Outgoing {
    pub(crate) fn new(url: &Url, shape: RequestShape) -> Self {
        let RequestShape {
            method,
            mut headers,
            body,
        } = shape;
        if body.is_some() && headers.get("content-type").is_none() {
            headers.set("content-type", "application/json");
        }
        Self {
            method,
            url: url.clone(),
            headers,
            body,
        }
    }

    pub(crate) fn with_header(&self, name: &str, value: impl Into<String>) -> Self {
        let mut request = self.clone();
        request.headers.set(name, value);
        request
    }
}

impl Answer {
    pub(crate) fn status(&self) -> Option<u16> {
        self.result.as_ref().ok().map(|response| response.status)
    }

    pub(crate) fn served(&self) -> bool {
        matches!(self.status(), Some(200..=299))
    }

    /// The response, or a halt that the judge can explain from the record.
    pub(crate) fn response(&self) -> Step<&Response> {
        self.result.as_ref().map_err(|_| Halt::Answered)
    }

    /// Whether asking again may well get a better answer.
    fn is_transient(&self) -> bool {
        match &self.result {
            Ok(it) => it.is_from_gateway() || it.status == 500 || it.truncated,
            Err(kind) => *kind != FailureKind::Timeout,
        }
    }

    fn was_never_sent(&self) -> bool {
        matches!(self.result, Err(FailureKind::Connect))
    }

    /// Where a redirect leads, if that is on the same origin.
    fn redirect(&self) -> Option<Url> {
        let response = self
            .result
            .as_ref()
            .ok()
            .filter(|it| (300..400).contains(&it.status))?;
        let next = self
            .request
            .url
            .join(response.headers.get("location")?)
            .ok()?;
        (next.origin() == self.request.url.origin()).then_some(next)
    }
}

impl Session<'_> {
    /// The configured request, unpaid.
    pub(crate) fn request(&self) -> Outgoing {
        Outgoing::new(
            &self.target,
            self.config.options.request.clone().unwrap_or_default(),
        )
    }

    /// Sends an unpaid request, following redirects within the target's origin.
    pub(crate) async fn fetch(&self, probe: Probe, mut request: Outgoing) -> Answer {
        let mut hops = 0;
        loop {
            let answer = self.ask(probe, request.clone()).await;
            match answer.redirect() {
                Some(next) if hops < MAX_REDIRECTS => request.url = next,
                _ => return answer,
            }
            hops += 1;
        }
    }

    /// A fresh 402 for one payment of a check. The payment goes to the answer's own `request`.
    pub(crate) async fn challenge(&self, check: &'static str, request: Outgoing) -> Step<Answer> {
        let answer = self.fetch(Probe::new(check, CHALLENGE), request).await;
        match answer.status() {
            Some(402) => Ok(answer),
            _ => Err(Halt::Answered),
        }
    }

    /// Sends a request that carries no payment, again if it meets a passing fault.
    pub(crate) async fn ask(&self, probe: Probe, request: Outgoing) -> Answer {
        self.persist(probe, request, None, Answer::is_transient)
            .await
    }

    /// Sends malformed requests together. One that breaks the connection on every try goes again
    /// alone, after `unpaid` has shown that the target is up.
    pub(crate) async fn ask_malformed(
        &self,
        check: &'static str,
        unpaid: &Outgoing,
        requests: impl IntoIterator<Item = (&'static str, Outgoing)>,
    ) {
        let ask =
            async |(label, request)| (label, self.ask(Probe::new(check, label), request).await);
        for (label, answer) in join_all(requests.into_iter().map(ask)).await {
            if self.with_record(|it| it.exchange(&answer.id).is_some_and(Exchange::broke))
                && ask((BETWEEN_CRASHES, unpaid.clone())).await.1.status() == Some(402)
            {
                ask((label, answer.request)).await;
            }
        }
    }

    /// Sends a payment, valid or not. It goes again only if it cannot have been seen: a target
    /// that accepted it, and whose answer was lost, would refuse the repeat as a replay.
    pub(crate) async fn send(
        &self,
        probe: Probe,
        request: Outgoing,
        payment: &Signed,
    ) -> Step<Answer> {
        self.store_payments()?;
        Ok(self
            .persist(probe, request, Some(payment), Answer::was_never_sent)
            .await)
    }

    /// Like [`Self::send`], for a proof that is no payment of the run's.
    pub(crate) async fn claim(&self, probe: Probe, request: Outgoing) -> Answer {
        self.persist(probe, request, None, Answer::was_never_sent)
            .await
    }

    /// Sends a payment to be looked at and not taken, again if it meets a passing fault.
    pub(crate) async fn show(
        &self,
        probe: Probe,
        request: Outgoing,
        payment: &Signed,
    ) -> Step<Answer> {
        self.store_payments()?;
        Ok(self
            .persist(probe, request, Some(payment), Answer::is_transient)
            .await)
    }

    /// How many connections a race uses.
    pub(crate) fn race_width(&self) -> usize {
        self.config.jobs.clamp(2, RACE_WIDTH)
    }

    /// Releases requests together, each on its own connection, with nothing else in flight.
    pub(crate) async fn race(&self, entries: Vec<(Probe, Outgoing, &Signed)>) -> Step<Vec<Answer>> {
        self.store_payments()?;
        let _all = self.transport.enter(self.config.jobs).await;
        let sends = entries
            .into_iter()
            .map(|(probe, request, payment)| self.exchange(probe, request, Some(payment)));
        Ok(join_all(sends).await)
    }

    async fn persist(
        &self,
        probe: Probe,
        request: Outgoing,
        payment: Option<&Signed>,
        again: fn(&Answer) -> bool,
    ) -> Answer {
        let mut tries = 1;
        loop {
            let slot = self.transport.enter(1).await;
            let answer = self.exchange(probe, request.clone(), payment).await;
            drop(slot);
            match answer.status() {
                Some(429) if tries < RATE_LIMITED_TRIES && self.transport.is_worth_waiting() => {}
                _ if tries < TRIES && again(&answer) => {
                    sleep(Duration::from_millis(100) * tries).await
                }
                _ => return answer,
            }
            tries += 1;
        }
    }

    async fn exchange(&self, probe: Probe, request: Outgoing, payment: Option<&Signed>) -> Answer {
        let public = self.privacy.request(&request);
        let (index, id) = {
            let exchanges = &mut self.state().record.exchanges;
            let id = format!("e{}", exchanges.len() + 1);
            exchanges.push(Exchange {
                id: id.clone(),
                check: probe.check.to_owned(),
                probe: probe.label.to_owned(),
                payment: payment.map(|it| it.id.clone()),
                request: public,
                response: None,
                failure: None,
                sent_at: now(),
                answered_ledger: None,
            });
            (exchanges.len() - 1, id)
        };
        let limit = self
            .config
            .timeout
            .saturating_mul(if payment.is_some() { 3 } else { 1 });
        let mut result = self.transport.perform(&request, limit).await;
        // A facilitator's answers are protocol messages. A seller's 2xx is its merchandise.
        if let Ok(response) = &mut result
            && response.status < 300
            && self.config.suite != Suite::Facilitator
        {
            response.body = None;
        }
        let answered_at = now();
        let answered_ledger = match payment {
            Some(_) => self.newest_ledger().await.ok(),
            None => None,
        };
        let public = result.as_ref().map(|it| self.privacy.response(it));
        let mut state = self.state();
        state.last_answer = Instant::now();
        if payment.is_some() {
            state.paid_answers.push((index, answered_at));
        }
        let exchange = &mut state.record.exchanges[index];
        exchange.answered_ledger = answered_ledger;
        match public {
            Ok(response) => exchange.response = Some(response),
            Err(failure) => {
                exchange.failure = Some(Failure {
                    kind: failure.kind,
                    detail: self.privacy.text(&failure.detail),
                });
            }
        }
        Answer {
            id,
            request,
            result: result.map_err(|failure| failure.kind),
        }
    }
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

    async fn enter(&self, slots: usize) -> impl Sized {
        let permit = self.slots.acquire_many(slots as u32).await;
        if self.is_worth_waiting() {
            let until = *self.quiet_until();
            sleep_until(until).await;
        }
        permit
    }

    fn is_worth_waiting(&self) -> bool {
        *self.quiet_until() <= Instant::now() + MAX_RETRY_AFTER
    }

    fn quiet_until(&self) -> std::sync::MutexGuard<'_, Instant> {
        self.quiet_until
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    async fn perform(&self, request: &Outgoing, limit: Duration) -> Result<Response, Failure> {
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
