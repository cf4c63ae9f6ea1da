//! MPP-20 and -21: the challenge is there, whole and canonically encoded.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use counterfoil_record::Exchange;
use counterfoil_wire::mpp::{self, Challenge};
use counterfoil_wire::x402::PAYMENT_REQUIRED;
use serde_json::Value;

use super::SUITES;
use super::choice::{opening, parsed, subject};
use crate::case::Case;
use crate::id;
use crate::refusal::{answer, response};
use crate::verdict::{Ruling, Verdict, quote};
use crate::{Check, Cost, Level, Need};

id::checks! {
    MPP_20: WELL_FORMED,
    MPP_21: CANONICAL,
}

/// What every other MPP check builds on.
pub(super) const AFTER_CHALLENGE: &[Need] = &[Need::Passed(id::MPP_20)];

pub(super) const WELL_FORMED: Check = Check {
    id: id::MPP_20,
    name: "Challenge Well Formed",
    suites: SUITES,
    clause: "Payment scheme §4.2, §4.4.2, §5.1.1; §5.1.2 (SHOULD)",
    level: Level::Must,
    summary: "An unpaid request gets 402 and Payment challenges that parse, each with id, realm, method, intent and request. It warns unless expires is a future time.",
    fix: "Answer 402 with WWW-Authenticate: Payment, giving the five required parameters and expires as quoted strings.",
    cost: Cost::Free,
    negative: false,
    needs: &[],
    since: 1,
    revised_in: &[],
    fixtures: &["mpp-charge-answers-401", "mpp-charge-empty-id"],
    judge: well_formed,
};

fn well_formed(case: &Case<'_>) -> Ruling {
    let exchange = opening(case)?;
    let response = response(exchange)?;
    let status = response.status;
    if status != 402 {
        if !matches!(status, 401 | 403) {
            answer(exchange)?;
        }
        let verdict = Verdict::fail(format!("an unpaid request got {status}, not 402"));
        let verdict = verdict.versus(402, status);
        return Ok(match status {
            400 | 404 | 405 | 415 | 422 => verdict.and("check the URL, --method and --body"),
            401 | 403 => verdict.and("if a login comes first, pass it with --header"),
            _ => verdict,
        });
    }
    let challenges = parsed(&response.headers);
    if challenges.is_empty() {
        let verdict = Verdict::fail("the 402 has no Payment challenge in WWW-Authenticate");
        return Ok(match response.headers.get(PAYMENT_REQUIRED) {
            Some(_) => verdict.and("it has an x402 one: run `counterfoil test`"),
            None => verdict,
        });
    }
    let numbered = challenges.iter().zip(1..);
    let problems: Vec<String> = numbered
        .filter_map(|(challenge, n)| {
            let problem = match challenge {
                Err(error) => error.to_string(),
                Ok(it) if it.method.contains(char::is_uppercase) => {
                    format!("the method {} is not in lower case", quote(&it.method))
                }
                Ok(_) => return None,
            };
            Some(format!("challenge {n}: {problem}"))
        })
        .collect();
    let challenge = subject(case, exchange).ok();
    let warning = challenge
        .as_ref()
        .and_then(|it| expiry_warning(it, exchange));
    let verdict = Verdict::from_findings(
        &problems,
        warning.as_slice(),
        "an unpaid request got 402 and a well-formed Payment challenge",
    );
    let unbound =
        exchange.request.body.is_some() && challenge.is_some_and(|it| it.digest.is_none());
    Ok(match verdict.held() && unbound {
        true => verdict.and("it has no digest of the request body, as with the official SDK"),
        false => verdict,
    })
}

fn expiry_warning(challenge: &Challenge, exchange: &Exchange) -> Option<String> {
    let Some(text) = &challenge.expires else {
        return Some("the challenge has no expires".to_owned());
    };
    match challenge.expires_at() {
        None => Some(format!("expires is {}, not an RFC 3339 time", quote(text))),
        Some(at) if time_left(exchange, at) <= TimeDelta::zero() => {
            Some(format!("expires is {}, which had passed", quote(text)))
        }
        Some(_) => None,
    }
}

/// How long a challenge in this exchange had left when it was issued. The seller's own clock
/// decides, so that ours being fast is not held against it.
pub fn time_left(exchange: &Exchange, expires: DateTime<Utc>) -> TimeDelta {
    expires - dated(exchange).unwrap_or(exchange.sent_at)
}

/// The seller's clock when it answered, rounded down to a second.
pub(crate) fn dated(exchange: &Exchange) -> Option<DateTime<Utc>> {
    let date = exchange.response.as_ref()?.headers.get("date")?;
    Some(DateTime::parse_from_rfc2822(date).ok()?.to_utc())
}

pub(super) const CANONICAL: Check = Check {
    id: id::MPP_21,
    name: "Request Is Canonical",
    suites: SUITES,
    clause: "Payment scheme §5.1.1, §5.1.2",
    level: Level::Must,
    summary: "request and opaque are canonical JSON (RFC 8785) in base64url without padding, and opaque holds only strings.",
    fix: "Serialize with a JCS library and drop the padding. Clients encode the request again, so any other form breaks the challenge's id.",
    cost: Cost::Free,
    negative: false,
    needs: AFTER_CHALLENGE,
    since: 1,
    revised_in: &[],
    fixtures: &["mpp-charge-unsorted-request", "mpp-charge-padded-request"],
    judge: canonical,
};

fn canonical(case: &Case<'_>) -> Ruling {
    let challenges = parsed(&response(opening(case)?)?.headers);
    let catalogue = case.record().tool.catalogue;
    let mut problems = Vec::new();
    for (challenge, n) in challenges.into_iter().flatten().zip(1..) {
        let request = encoding_problem(&challenge.request, catalogue);
        problems.extend(request.map(|it| format!("challenge {n}: request {it}")));
        let opaque = challenge.opaque.and_then(|opaque| {
            let flat = mpp::decode::<BTreeMap<String, String>>(&opaque).is_ok();
            encoding_problem(&opaque, catalogue)
                .or((!flat).then(|| "holds more than strings".to_owned()))
        });
        problems.extend(opaque.map(|it| format!("challenge {n}: opaque {it}")));
    }
    let pass = "the challenge's JSON is canonical, in base64url without padding";
    Ok(Verdict::from_findings(&problems, &[], pass))
}

/// In catalogue 1, redaction could change the spacing or order of the JSON around a secret.
fn encoding_problem(text: &str, catalogue: u32) -> Option<String> {
    match mpp::decode::<Value>(text) {
        Err(error) => Some(format!("cannot be read: {error}")),
        Ok(_) if text.ends_with('=') => Some("is padded".to_owned()),
        Ok(value) if catalogue < 2 && value.to_string().contains(counterfoil_record::REDACTED) => {
            None
        }
        Ok(_) if !mpp::is_canonical(text) => {
            Some("is not canonical JSON: check its key order, spaces and escapes".to_owned())
        }
        Ok(_) => None,
    }
}
