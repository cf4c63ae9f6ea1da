//! Requests to the target: which may be sent again, and how each is recorded.

use std::time::Duration;

use counterfoil_checks::{BETWEEN_CRASHES, CHALLENGE, delivers, honours_old_quotes};
use counterfoil_record::{Exchange, FailureKind, Headers, RequestShape, Response};
use counterfoil_wire::stellar::random_bytes;
use futures::future::join_all;
use tokio::time::{Instant, sleep};
use url::Url;

use super::pace::Wait;
use super::{Probe, Session, Signed, now};
use crate::halt::{Halt, Step};
use counterfoil_checks::CheckId;

const MAX_REDIRECTS: usize = 5;
const TRIES: u32 = 3;
/// What the tester writes where each purchase needs a value of its own, and the same in a URL's path.
pub(super) const UNIQUE: [&str; 2] = ["{{unique}}", "%7B%7Bunique%7D%7D"];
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
    /// Whether a rate limit delayed it.
    pub(crate) was_held_back: bool,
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

    /// The request with one new value wherever it has [`UNIQUE`]. `None` if it has none.
    fn varied(&self) -> Option<Self> {
        let value = hex::encode(random_bytes::<12>());
        let fill = |text: &str| text.replace(UNIQUE[0], &value).replace(UNIQUE[1], &value);
        let varied = Self {
            method: self.method.clone(),
            url: fill(self.url.as_str()).parse().ok()?,
            headers: Headers(
                self.headers
                    .0
                    .iter()
                    .map(|(name, it)| (name.clone(), fill(it)))
                    .collect(),
            ),
            body: self.body.as_deref().map(fill),
        };
        ((&varied.url, &varied.headers, &varied.body) != (&self.url, &self.headers, &self.body))
            .then_some(varied)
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
        self.result.as_ref().is_ok_and(delivers)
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
        let template = self.template();
        template.varied().unwrap_or(template)
    }

    /// An unpaid request that was sent before, with a new value for each `{{unique}}`.
    pub(crate) fn again(&self, request: &Outgoing) -> Outgoing {
        match self.template().varied() {
            // It may have been redirected.
            Some(varied) if varied.url == self.target => Outgoing {
                url: request.url.clone(),
                ..varied
            },
            Some(varied) => varied,
            None => request.clone(),
        }
    }

    /// The request that the service must refuse, which goes to `url` unless it has its own.
    pub(crate) fn rejected_request(&self, url: &Url) -> Step<Outgoing> {
        let shape = self.config.options.reject.clone().ok_or(Halt::Answered)?;
        let own = self
            .config
            .reject_url
            .as_deref()
            .and_then(|it| it.parse().ok());
        let request = Outgoing::new(own.as_ref().unwrap_or(url), shape);
        Ok(request.varied().unwrap_or(request))
    }

    /// Whether the seller gives other terms with every quote, and yet took a payment.
    pub(crate) fn honours_old_quotes(&self) -> bool {
        self.with_record(honours_old_quotes)
    }

    /// Runs probes that each ask for terms and pay them. They take turns if their payments could
    /// expire in the queue, or if one's quote would outdate another's.
    pub(crate) async fn together<F: Future>(&self, probes: Vec<F>) -> Vec<F::Output> {
        if !self.pace.is_slow() && !self.honours_old_quotes() {
            return join_all(probes).await;
        }
        let mut outcomes = Vec::new();
        for probe in probes {
            outcomes.push(probe.await);
        }
        outcomes
    }

    fn template(&self) -> Outgoing {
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
                Some(next)
                    if hops < MAX_REDIRECTS && !self.state().recorder.was_paid_for(&next) =>
                {
                    request.url = next
                }
                _ => return answer,
            }
            hops += 1;
        }
    }

    /// A fresh 402 for one payment of a check. The payment goes to the answer's own `request`.
    pub(crate) async fn challenge(&self, check: CheckId, request: Outgoing) -> Step<Answer> {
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
        check: CheckId,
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
            .map(|(probe, request, payment)| self.paced(probe, request, Some(payment)));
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
            let answer = self.paced(probe, request.clone(), payment).await;
            drop(slot);
            if tries == TRIES || !again(&answer) {
                return answer;
            }
            sleep(Duration::from_millis(100) * tries).await;
            tries += 1;
        }
    }

    /// Sends a request in its turn, and again for as long as a rate limit holds it back.
    async fn paced(&self, probe: Probe, request: Outgoing, payment: Option<&Signed>) -> Answer {
        let limit = self
            .config
            .timeout
            .saturating_mul(if payment.is_some() { 3 } else { 1 });
        let mut wait = Wait::default();
        let (index, result) = loop {
            let sent = self.pace.turn().await;
            let index = self.state().recorder.request(probe, &request, payment);
            let result = self.transport.perform(&request, limit).await;
            self.state().recorder.answer(index, &request, &result);
            let is_limited = result.as_ref().is_ok_and(|it| {
                self.pace.holds_back(
                    &mut wait,
                    sent,
                    &it.response,
                    it.retry_after,
                    payment.is_some(),
                )
            });
            if !is_limited {
                break (index, result);
            }
            self.state().recorder.held_back(index);
            self.stage("slowing down for the target's rate limit");
        };
        let answered_at = now();
        let answered_ledger = match payment {
            Some(_) => self.note_answer(probe, index, answered_at).await.ok(),
            None => None,
        };

        let mut state = self.state();
        state.last_answer = Instant::now();
        if payment.is_some() {
            state.paid_answers.push((index, answered_at));
        }
        *state.recorder.answered_ledger(index) = answered_ledger;
        Answer {
            id: state.recorder.record().exchanges[index].id.clone(),
            request,
            result: result.map(|it| it.response).map_err(|failure| failure.kind),
            was_held_back: wait.has_begun(),
        }
    }
}
