//! The exchanges behind a check, abridged. The record has them whole.

use counterfoil_record::{CheckResult, Exchange, Headers, Record};
use counterfoil_wire::x402;

use crate::markdown::{Document, text};
use crate::words::{clip, count};

const EXCHANGES: usize = 12;
const HEADERS: usize = 30;
const HEADER_CHARACTERS: usize = 160;
const BODY_CHARACTERS: usize = 1200;

pub(crate) fn write(page: &mut Document, record: &Record, check: &CheckResult) {
    let cited = |exchange: &&Exchange| check.evidence.contains(&exchange.id);
    let exchanges: Vec<_> = record.exchanges.iter().filter(cited).collect();
    if exchanges.is_empty() {
        return;
    }
    page.fold(|page| {
        for exchange in exchanges.iter().take(EXCHANGES) {
            page.listing("text", &lines(exchange).join("\n"));
        }
        if exchanges.len() > EXCHANGES {
            let rest = count((exchanges.len() - EXCHANGES) as u32, "more exchange");
            page.paragraph(text(format!("The record has {rest}.")));
        }
    });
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
                lines.push(format!("* {name}, decoded: {}", serde_json::json!(json)));
            }
        }
    } else {
        let cause = exchange.failure.as_ref();
        let cause = cause.map_or("the run ended first", |failure| &failure.detail);
        lines.push(format!("* no answer: {cause}"));
    }
    let bounded = |line: String| counterfoil_record::plain(&clip(&line, BODY_CHARACTERS));
    lines.into_iter().map(bounded).collect()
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
