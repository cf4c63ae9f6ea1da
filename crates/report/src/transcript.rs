//! The exchanges behind a check, abridged. The record has them whole.

use counterfoil_checks::retry::{Identity, check_of};
use counterfoil_record::retry::{Attempt, Call};
use counterfoil_record::{CheckResult, Exchange, Headers, Record, plain};
use counterfoil_wire::x402;
use serde_json::{Value, json};

use crate::markdown::Document;
use crate::words::{clip, count};

const EXCHANGES: usize = 12;
const CALLS: usize = 40;
const HEADERS: usize = 30;
const HEADER_CHARACTERS: usize = 160;
const BODY_CHARACTERS: usize = 1200;

/// The exchanges behind a verdict, as listings of plain lines. `>` marks what was sent, `<`
/// what was received and `*` a remark. It says nothing of whether they are true.
pub fn transcript(record: &Record, check: &CheckResult) -> Vec<Vec<String>> {
    let attempts = record.retry.iter().flat_map(|retry| &retry.attempts);
    let mut attempts = attempts.filter(|attempt| check_of(attempt.mode).id == check.id);
    let mut listings = Vec::from_iter(attempts.next_back().map(calls));
    let cited = |exchange: &&Exchange| check.evidence.contains(&exchange.id);
    let mut exchanges = record.exchanges.iter().filter(cited);
    listings.extend(exchanges.by_ref().take(EXCHANGES).map(lines));
    if let rest @ 1.. = exchanges.count() {
        let rest = count(rest as u32, "more exchange");
        listings.push(vec![format!("* the record has {rest}")]);
    }
    listings
}

pub(crate) fn write(page: &mut Document, record: &Record, check: &CheckResult) {
    let listings = transcript(record, check);
    if !listings.is_empty() {
        page.fold(|page| {
            for listing in &listings {
                page.listing("text", &listing.join("\n"));
            }
        });
    }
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
    lines.push(format!("* the client's end: {}", json!(attempt.ending)));
    lines.iter().map(|line| bounded(line)).collect()
}

/// The word that the record has for a variant.
fn name(variant: Value) -> String {
    variant.as_str().unwrap_or_default().to_owned()
}

fn bounded(line: &str) -> String {
    plain(&clip(line, BODY_CHARACTERS))
}

/// As `curl -v` shows them. Each line has its mark, so a body cannot pose as anything else.
fn lines(exchange: &Exchange) -> Vec<String> {
    let request = &exchange.request;
    let mut lines = vec![format!("* {}, probe {}", exchange.id, exchange.probe)];
    let start = format!("{} {}", request.method, request.url);
    lines.extend(message(
        '>',
        start,
        &request.headers,
        request.body.as_deref(),
    ));
    if let Some(response) = &exchange.response {
        let (status, body) = (response.status.to_string(), response.body.as_deref());
        lines.extend(message('<', status, &response.headers, body));
        if body.is_none() && response.body_length > 0 {
            let (length, digest) = (response.body_length, &response.body_sha256);
            lines.push(format!("* a body of {length} bytes, SHA-256 {digest}"));
        }
        for (name, value) in response.headers.0.iter().take(HEADERS) {
            let is_x402 = ["payment-required", "payment-response"].contains(&&*name.to_lowercase());
            if is_x402 && let Ok(json) = x402::decode_header(value) {
                lines.push(format!("* {name}, decoded: {}", json!(json)));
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
        lines.push(format!("{name}: {}", clip(value, HEADER_CHARACTERS)));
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
