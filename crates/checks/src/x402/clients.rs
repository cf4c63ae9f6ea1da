//! X402-35 and -36: stock clients and directories can use the challenge.

use counterfoil_record::SkipKind;
use counterfoil_wire::x402::{PAYMENT_REQUIRED, PAYMENT_RESPONSE, PAYMENT_SIGNATURE};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::challenge::{challenge_json, opening, options};
use super::{SUITES, probe};
use crate::case::Case;
use crate::verdict::{Ruling, Verdict, quote, shorten};
use crate::{Check, Cost, Level, Need, id, paywall};

id::checks! { X402_35: USABLE, X402_36: DISCOVERY }

const READABLE: &[Need] = &[Need::Passed(id::X402_02), Need::Passed(id::X402_04)];
/// A buyer needs about two ledgers to simulate, sign and be settled.
const SHORTEST_TIMEOUT: f64 = 10.0;

/// A reading: where an extension's `info` departs from its own `schema`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SchemaFaults(pub Vec<String>);

pub(super) const USABLE: Check = Check {
    id: id::X402_35,
    name: "Stock Clients Can Use the Challenge",
    suites: SUITES,
    clause: "x402 v2 §5.1.2; the official SDK's schema; Fetch Standard, CORS protocol",
    level: Level::Should,
    summary: "It warns of more than 16 KiB of headers, a repeated challenge header, CORS that hides or refuses the payment headers, a timeout that is short or fractional, a resource.url that buyers cannot reach, and optional fields that the official SDK's schema refuses.",
    fix: "Keep the challenge short and send it once. With CORS, expose PAYMENT-REQUIRED and PAYMENT-RESPONSE, and allow PAYMENT-SIGNATURE. Behind a proxy, build resource.url from the forwarded host and scheme.",
    cost: Cost::Free,
    negative: false,
    needs: READABLE,
    since: 2,
    revised_in: &[],
    fixtures: &[
        "x402-huge-headers",
        "x402-cors-hides-headers",
        "x402-long-service-name",
    ],
    judge: usable,
};

fn usable(case: &Case<'_>) -> Ruling {
    let challenge = challenge_json(case)?;
    let mut warnings = optional_fields(&challenge);
    if opening(case)?.headers.all(PAYMENT_REQUIRED).count() > 1 {
        warnings.push("PAYMENT-REQUIRED is sent more than once, and fetch joins the copies into text that is not base64".to_owned());
    }
    for (index, option) in options(&challenge).iter().enumerate() {
        let seconds = option["maxTimeoutSeconds"].as_f64().unwrap_or_default();
        let problem = if seconds < SHORTEST_TIMEOUT {
            "less than a payment takes"
        } else if seconds.fract() != 0.0 {
            "and typed SDKs read only a whole number"
        } else {
            continue;
        };
        warnings.push(format!(
            "accepts[{index}].maxTimeoutSeconds is {seconds}, {problem}"
        ));
    }
    warnings.extend(resource_url(
        &challenge["resource"]["url"],
        &case.record().run.target,
    ));
    let headers = paywall::Headers {
        read: [PAYMENT_REQUIRED, PAYMENT_RESPONSE],
        payment: PAYMENT_SIGNATURE,
    };
    paywall::usable(case, &headers, warnings)
}

fn optional_fields(challenge: &Value) -> Vec<String> {
    let label = |it: &Value| {
        it.as_str().is_some_and(|it| {
            (1..=32).contains(&it.len()) && it.bytes().all(|it| (b' '..=b'~').contains(&it))
        })
    };
    let labels = |it: &Value| {
        it.as_array()
            .is_some_and(|it| it.len() <= 5 && it.iter().all(label))
    };
    type Fits<'a> = &'a dyn Fn(&Value) -> bool;
    let rules: [(&str, Fits, &str); 6] = [
        ("/error", &Value::is_string, "a string"),
        ("/resource/description", &Value::is_string, "a string"),
        ("/resource/mimeType", &Value::is_string, "a string"),
        ("/resource/iconUrl", &Value::is_string, "a string"),
        (
            "/resource/serviceName",
            &label,
            "1 to 32 printable ASCII characters",
        ),
        (
            "/resource/tags",
            &labels,
            "at most 5 tags of 1 to 32 printable ASCII characters",
        ),
    ];
    let broken = rules.into_iter().filter(|(path, holds, _)| {
        challenge
            .pointer(path)
            .is_some_and(|it| !it.is_null() && !holds(it))
    });
    let mut found: Vec<_> = broken
        .map(|(path, _, wanted)| (path[1..].replace('/', "."), wanted))
        .collect();
    for (index, option) in options(challenge).iter().enumerate() {
        if !option["extra"].is_null() && !option["extra"].is_object() {
            found.push((format!("accepts[{index}].extra"), "an object"));
        }
    }
    found
        .into_iter()
        .map(|(field, wanted)| {
            format!("{field} is not {wanted}, so the official SDK's schema refuses the challenge")
        })
        .collect()
}

/// Directories list this URL, and buyers go to it. X402-21 minds if it is missing.
fn resource_url(stated: &Value, target: &str) -> Option<String> {
    let stated = stated.as_str().filter(|it| !it.is_empty())?;
    let target = Url::parse(target).ok()?;
    let is_local = crate::mpp::is_loopback;
    let problem = match Url::parse(stated) {
        Err(_) => "is not a whole URL",
        Ok(url) if is_local(&url) && !is_local(&target) => "names the seller's own machine",
        Ok(url) if url.scheme() == "http" && target.scheme() == "https" => {
            "is plain HTTP, though the target is HTTPS"
        }
        Ok(_) => return None,
    };
    Some(format!("resource.url {} {problem}", quote(stated)))
}

pub(super) const DISCOVERY: Check = Check {
    id: id::X402_36,
    name: "Discovery Info Fits Its Schema",
    suites: SUITES,
    clause: "x402 bazaar extension, Facilitator Behavior",
    level: Level::Should,
    summary: "If the bazaar extension is advertised, its info is valid under its own schema. Otherwise a facilitator will not list the resource.",
    fix: "Make info and schema agree, with no $ref to another document. The SDK's declareDiscoveryExtension builds both.",
    cost: Cost::Free,
    negative: false,
    needs: READABLE,
    since: 2,
    revised_in: &[],
    fixtures: &["x402-bad-bazaar"],
    judge: discovery,
};

fn discovery(case: &Case<'_>) -> Ruling {
    let bazaar = &challenge_json(case)?["extensions"]["bazaar"];
    if bazaar.is_null() {
        return Err(Verdict::skip(
            SkipKind::NotApplicable,
            "the seller does not advertise bazaar",
        ));
    }
    if !bazaar["info"].is_object() || !bazaar["schema"].is_object() {
        return Ok(Verdict::warn(
            "bazaar lacks its info or its schema, so a facilitator will not list the resource",
        ));
    }
    let SchemaFaults(faults) = case.reading(probe::SCHEMA)?;
    let faults: Vec<_> = faults
        .iter()
        .map(|it| format!("bazaar breaks its own schema: {}", shorten(it)))
        .collect();
    Ok(Verdict::from_findings(
        &[],
        &faults,
        "bazaar's info is valid under its own schema",
    ))
}
