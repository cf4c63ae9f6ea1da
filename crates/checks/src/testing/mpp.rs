//! What charge and channel sellers share: their challenges, their answers and the free probes.

use chrono::DateTime;
use counterfoil_record::Request;
use counterfoil_wire::mpp::{self, Challenge, Credential, Problem, ProblemCode, Receipt};
use serde_json::{Value, json};

use super::{
    HASH, NETWORK, PATH, Protocol, Recorder, Reply, STARTED_AT, Script, Step, get, status,
};
use crate::mpp::{chosen, probe::*};
use crate::{CHALLENGE, id};

/// Stands in a reply's header for a challenge that is issued when the reply is sent.
const NEW_CHALLENGE: &str = "{challenge}";

/// Where a seller's challenges come from.
#[derive(Clone)]
pub(crate) struct Issuer {
    /// `{n}` in its id counts up. Unless it has a request, that is `terms`.
    pub(crate) challenge: Challenge,
    pub(crate) terms: Value,
}

/// So many seconds into the run, as a challenge spells it.
pub(crate) fn after(seconds: i64) -> Option<String> {
    DateTime::from_timestamp(STARTED_AT + seconds, 0).map(mpp::timestamp)
}

/// A 402 with this in `WWW-Authenticate`.
pub(crate) fn asks_with(challenge: &str) -> Reply {
    status(402)
        .header(mpp::CHALLENGE_HEADER, challenge)
        .header("cache-control", "no-store")
}

/// A 402 with a new challenge.
pub(crate) fn asks() -> Reply {
    asks_with(NEW_CHALLENGE)
}

/// The same, with a problem.
pub(crate) fn refuses_as(code: ProblemCode) -> Reply {
    asks().json(json!(Problem::new(code, "no")))
}

pub(crate) fn refuses() -> Reply {
    refuses_as(ProblemCode::VerificationFailed)
}

pub(crate) fn refuses_challenge() -> Reply {
    refuses_as(ProblemCode::InvalidChallenge)
}

/// Adds a receipt for the request's payment.
pub(crate) fn receipted(reply: Reply) -> Reply {
    let receipt = Receipt::success(HASH, DateTime::UNIX_EPOCH);
    reply
        .json(json!(receipt))
        .in_header(mpp::RECEIPT_HEADER, mpp::encode)
}

/// The content, with no receipt.
pub(crate) fn content() -> Reply {
    status(200)
        .body("the paid content")
        .header("cache-control", "private")
}

pub(crate) fn serves() -> Reply {
    receipted(content())
}

/// Five requests at once, of which the first is served.
pub(crate) fn won_once() -> Vec<Reply> {
    [vec![serves()], vec![refuses(); 4]].concat()
}

pub(super) fn invent_id(credential: &mut Value) {
    credential["challenge"]["id"] = json!("invented");
}

pub(super) fn put_off(credential: &mut Value) {
    credential["challenge"]["expires"] = json!(after(360));
}

/// The steps of the checks that need no key.
pub(super) fn free_steps<P: Protocol>(run: &mut Script<P>) {
    run.add(id::MPP_20, UNPAID).gets(asks());
    run.add(id::MPP_24, TOGETHER)
        .gets_each(vec![asks(); TOGETHER_COUNT]);
    run.add_variants(id::MPP_39, asks());
    run.add_stock_client(id::MPP_41, asks());
    for label in APART {
        run.add(id::MPP_24, label).gets(asks());
    }
    for label in MALFORMED.into_iter().chain([UNKNOWN_PAYLOAD]) {
        run.add(id::MPP_25, label)
            .gets(refuses_as(ProblemCode::MalformedCredential));
    }
}

/// The challenge in an exchange's answer.
pub(super) fn issued_in(recorder: &Recorder, exchange: &str) -> Option<Challenge> {
    let response = recorder.record.exchange(exchange)?.response.as_ref()?;
    chosen(&response.headers, recorder.record.run.suite, NETWORK)
}

/// A request that answers a challenge, after the step's change to its credential.
pub(super) fn presenting(step: &Step, challenge: &Challenge, payload: &Value) -> Request {
    let mut credential = json!(Credential::new(challenge.clone(), payload, None));
    (step.edit)(&mut credential);
    let mut request = get(PATH);
    request.headers.set(
        mpp::CREDENTIAL_HEADER,
        format!("{} {}", mpp::SCHEME, mpp::encode(&credential)),
    );
    request
}

impl Issuer {
    pub(super) fn new(intent: &str, terms: Value) -> Self {
        let challenge = Challenge {
            id: "id-{n}".to_owned(),
            realm: "shop".to_owned(),
            method: mpp::METHOD.to_owned(),
            intent: intent.to_owned(),
            expires: after(300),
            ..Challenge::default()
        };
        Self { challenge, terms }
    }

    /// The step, with a challenge in each reply that asks for one.
    pub(super) fn answering(&self, step: &Step, recorder: &Recorder) -> Step {
        let mut step = step.clone();
        for (reply, n) in step
            .replies
            .iter_mut()
            .zip(recorder.record.exchanges.len()..)
        {
            let mut challenge = self.challenge.clone();
            challenge.id = challenge.id.replace("{n}", &n.to_string());
            if challenge.request.is_empty() {
                challenge.request = mpp::encode(&self.terms);
            }
            for (_, value) in &mut reply.headers.0 {
                *value = value.replace(NEW_CHALLENGE, &challenge.to_header());
            }
        }
        step
    }

    /// Plays a step that needs no credential of its intent, and says whether this was one.
    pub(super) fn played_free(&self, step: &Step, recorder: &mut Recorder) -> bool {
        let is_free = step.reading.is_some()
            || [
                id::MPP_20,
                id::MPP_24,
                id::MPP_25,
                id::MPP_39,
                id::MPP_40,
                id::MPP_41,
            ]
            .contains(&step.check);
        if is_free {
            recorder.play(&self.answering(step, recorder), "", |_| get(PATH));
        }
        is_free
    }

    /// Asks for fresh terms on a step's behalf, and returns the exchange's id.
    pub(super) fn fresh(&self, step: &Step, recorder: &mut Recorder) -> String {
        self.unpaid(
            step,
            CHALLENGE,
            step.challenge.clone().unwrap_or_else(asks),
            recorder,
        )
    }

    pub(super) fn unpaid(
        &self,
        step: &Step,
        label: &'static str,
        reply: Reply,
        recorder: &mut Recorder,
    ) -> String {
        let asked = self.answering(step.clone().gets(reply), recorder);
        recorder.exchange((step.check, label), get(PATH), None, &asked.replies[0])
    }
}
