//! The exchanges behind a check, abridged. The record has them whole.

use counterfoil_checks::retry::{Identity, check_of};
use counterfoil_record::retry::{Attempt, Call, Ending};
use counterfoil_record::{CheckResult, Exchange, Headers, Record, Status, plain};
use counterfoil_wire::mpp::{self, Challenge, Credential};
use counterfoil_wire::x402;
use serde_json::{Value, json};

use crate::words::{clip, count};

const EXCHANGES: usize = 30;
const CALLS: usize = 40;
const HEADERS: usize = 30;
const HEADER_CHARACTERS: usize = 160;
const BODY_CHARACTERS: usize = 1200;
/// Nobody reads base64, so only the start of a sound payment header is shown.
const BASE64_CHARACTERS: usize = 40;

/// The exchanges behind a verdict, as listings of plain lines. `>` marks what was sent, `<`
/// what was received and `*` a remark. It says nothing of whether they are true.
pub fn transcript(record: &Record, check: &CheckResult) -> Vec<Vec<String>> {
    abridged(record, check, |_| None)
}

/// The same, but an exchange that `shown_under` another check gets a line that points there.
pub(crate) fn abridged<'a>(
    record: &'a Record,
    check: &CheckResult,
    mut shown_under: impl FnMut(&'a Exchange) -> Option<&'a str>,
) -> Vec<Vec<String>> {
    let attempts = record.retry.iter().flat_map(|retry| &retry.attempts);
    let mut attempts = attempts.filter(|attempt| check.id == check_of(attempt.mode).id);
    let mut listings = Vec::from_iter(attempts.next_back().map(calls));

    let cited = |exchange: &&Exchange| check.evidence.contains(&exchange.id);
    let mut exchanges: Vec<_> = record.exchanges.iter().filter(cited).collect();
    // The exchange that shows a fault comes first, then what the check itself tried, then the
    // challenges and controls around it.
    let is_fault = matches!(check.status, Status::Fail | Status::Warn);
    let shows_fault = |it: &Exchange| is_fault && check.evidence.first() == Some(&it.id);
    exchanges.sort_by_key(|it| (!shows_fault(it), it.check != check.id, it.payment.is_none()));
    let mut remarks = Vec::new();
    for exchange in exchanges.iter().take(EXCHANGES) {
        match shown_under(exchange) {
            Some(other) => remarks.push(bounded(&format!("{}: see {other}", title(exchange)))),
            None => listings.push(lines(exchange)),
        }
    }
    if let rest @ 1.. = exchanges.len().saturating_sub(EXCHANGES) {
        let rest = count(rest as u32, "more exchange");
        remarks.push(format!("* the record has {rest}"));
    }
    listings.extend((!remarks.is_empty()).then_some(remarks));
    listings
}

/// What a client asked of the facilitator, one call a line.
fn calls(attempt: &Attempt) -> Vec<String> {
    let line = |call: &Call| {
        let payment = call.payment.as_ref().and_then(Identity::of);
        let payment = payment.map(|it| format!(" {}", clip(&it.label(), HEADER_CHARACTERS)));
        let hung_up = call
            .hung_up_ms
            .map(|at| format!("; the client hung up at {at} ms"));
        let [route, answer] = [json!(call.route), json!(call.answer)].map(name);
        format!(
            "{:>6} ms  {route}{} -> {answer}{}",
            call.at_ms,
            payment.unwrap_or_default(),
            hung_up.unwrap_or_default(),
        )
    };
    let mut lines = vec![format!("* mode {}", attempt.mode)];
    lines.extend(attempt.calls.iter().take(CALLS).map(line));
    if attempt.calls.len() > CALLS {
        lines.push("…".to_owned());
    }
    lines.push(match &attempt.ending {
        Ending::Exited { code } => format!("* the client exited with status {code}"),
        Ending::Signalled { signal } => format!("* signal {signal} ended the client"),
        Ending::TimedOut => "* the client was ended at the time limit".to_owned(),
        Ending::Interrupted => "* the run was interrupted".to_owned(),
        Ending::NotStarted { reason } => format!("* the client did not start: {reason}"),
    });
    lines.iter().map(|line| bounded(line)).collect()
}

/// The word that the record has for a variant.
fn name(variant: Value) -> String {
    variant.as_str().unwrap_or_default().to_owned()
}

fn bounded(line: &str) -> String {
    plain(&clip(line, BODY_CHARACTERS))
}

fn title(exchange: &Exchange) -> String {
    let payment = exchange.payment.iter().map(|id| format!(", payment {id}"));
    let payment: String = payment.collect();
    format!("* {}, probe {}{payment}", exchange.id, exchange.probe)
}

/// What a payment header holds, if this is one and it can be read.
pub(crate) fn decoded(name: &str, value: &str) -> Option<Value> {
    match &*name.to_ascii_lowercase() {
        "payment-required" | "payment-signature" | "payment-response" => {
            x402::decode_header(value).ok().map(Value::Object)
        }
        mpp::RECEIPT_HEADER => mpp::decode(value).ok(),
        mpp::CHALLENGE_HEADER => {
            let challenges = Challenge::parse_all([value]).into_iter().map(|challenge| {
                let challenge = challenge.ok()?;
                let mut json = json!(challenge);
                json["request"] = challenge.terms().ok()?;
                Some(json)
            });
            let challenges: Vec<_> = challenges.collect::<Option<_>>()?;
            (!challenges.is_empty()).then_some(Value::Array(challenges))
        }
        _ => None,
    }
}

/// As `curl -v` shows them. Each line has its mark, so a body cannot pose as anything else.
fn lines(exchange: &Exchange) -> Vec<String> {
    let request = &exchange.request;
    let mut lines = vec![title(exchange)];
    let start = format!("{} {}", request.method, request.url);
    lines.extend(message(
        '>',
        start,
        &request.headers,
        request.body.as_deref(),
    ));
    let credential = request.headers.get(mpp::CREDENTIAL_HEADER);
    if let Some(Ok(credential)) = credential.map(Credential::from_header) {
        let payload = clip(&credential.payload.to_string(), HEADER_CHARACTERS);
        lines.push(format!("* the credential's payload: {payload}"));
    }
    if let Some(response) = &exchange.response {
        let (status, body) = (response.status.to_string(), response.body.as_deref());
        lines.extend(message('<', status, &response.headers, body));
        if body.is_none() && response.body_length > 0 {
            let (length, digest) = (response.body_length, &response.body_sha256);
            lines.push(format!("* a body of {length} bytes, SHA-256 {digest}"));
        }
        for (name, value) in response.headers.0.iter().take(HEADERS) {
            if let Some(json) = decoded(name, value) {
                lines.push(format!("* {name}, decoded: {json}"));
            }
        }
    } else {
        let cause = exchange.failure.as_ref();
        let cause = cause.map_or("the run ended first", |failure| &failure.detail);
        lines.push(format!("* no answer: {cause}"));
    }
    lines.iter().map(|line| bounded(line)).collect()
}

fn message(mark: char, start: String, headers: &Headers, body: Option<&str>) -> Vec<String> {
    let mut lines = vec![start];
    for (name, value) in headers.0.iter().take(HEADERS) {
        let length = decoded(name, value).map_or(HEADER_CHARACTERS, |_| BASE64_CHARACTERS);
        lines.push(format!("{name}: {}", clip(value, length)));
    }
    if headers.0.len() > HEADERS {
        lines.push("…".to_owned());
    }
    if let Some(body) = body.filter(|body| !body.is_empty()) {
        lines.push(String::new());
        lines.extend(clip(body, BODY_CHARACTERS).lines().map(str::to_owned));
    }
    let marked = |line| format!("{mark} {line}").trim_end().to_owned();
    lines.into_iter().map(marked).collect()
}
