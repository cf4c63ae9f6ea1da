//! What the charge and channel suites share: fresh challenges, credentials, and the free probes.

pub(crate) mod alter;
mod free;

use std::collections::BTreeSet;
use std::time::Duration;

use counterfoil_checks::mpp::{chosen, probe};
use counterfoil_wire::mpp::Challenge;
use tokio::sync::Mutex;
use tokio::time::sleep;

pub(crate) use free::probe as free_probes;

use crate::halt::{Halt, Step};
use crate::session::{Answer, Outgoing, Probe, Session};
use counterfoil_checks::CheckId;
use counterfoil_checks::id;

/// How often a challenge is asked for again when its id has been seen before.
const FETCHES: usize = 3;

/// Hands out challenges that no other probe has, since answering one uses it up.
pub(crate) struct Challenges<'a> {
    session: &'a Session<'a>,
    /// The configured request, at the URL that answered it.
    request: Outgoing,
    taken: Mutex<BTreeSet<String>>,
}

impl<'a> Challenges<'a> {
    /// The opening's own challenge is kept back: MPP-27 lets it expire.
    pub(crate) fn new(session: &'a Session<'a>, opening: &Answer) -> Self {
        let first = chosen_in(session, opening).map(|challenge| challenge.id);
        Self {
            session,
            request: opening.request.clone(),
            taken: Mutex::new(first.into_iter().collect()),
        }
    }

    /// A 402 and its challenge. Older `mppx` repeats an id within a millisecond, hence the retry.
    pub(crate) async fn fresh(&self, check: CheckId) -> Step<(Answer, Challenge)> {
        let mut fetches = 1;
        loop {
            let answer = self
                .session
                .challenge(check, self.session.again(&self.request))
                .await?;
            let challenge = chosen_in(self.session, &answer)?;
            if self.taken.lock().await.insert(challenge.id.clone()) || fetches == FETCHES {
                return Ok((answer, challenge));
            }
            // One at a time from here, or those that collided would collide again.
            let _turn = self.taken.lock().await;
            sleep(Duration::from_millis(3)).await;
            fetches += 1;
        }
    }
}

/// The run's first probe.
pub(crate) async fn opening(session: &Session<'_>) -> Answer {
    session.opening(unpaid(), session.request()).await
}

/// The label of the run's first probe.
pub(crate) fn unpaid() -> Probe {
    Probe::new(id::MPP_20, probe::UNPAID)
}

/// The challenge that this run answers in a 402.
pub(crate) fn chosen_in(session: &Session<'_>, answer: &Answer) -> Step<Challenge> {
    let response = Some(answer.response()?).filter(|it| it.status == 402);
    let (headers, suite) = (
        &response.ok_or(Halt::Answered)?.headers,
        session.config.suite,
    );
    chosen(headers, suite, session.network()).ok_or_else(|| {
        Halt::configuration(format!(
            "the target's 402 has no Stellar challenge for {suite}"
        ))
    })
}

/// The request that got `answer`, with `credential` in the header that `challenge` names.
pub(crate) fn presenting(
    answer: &Answer,
    challenge: &Challenge,
    credential: String,
) -> Step<Outgoing> {
    let header = challenge.credential_header();
    if answer.request.headers.get(header).is_some() {
        return Err(Halt::configuration(format!(
            "--header sets {header}, where the credential must go; the seller can name another header in its challenge's `header` parameter"
        )));
    }
    Ok(answer.request.with_header(header, credential))
}
