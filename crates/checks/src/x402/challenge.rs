//! X402-01 to -05: the answer to an unpaid request.

use counterfoil_record::{ErrorKind, Response, SkipKind};

use counterfoil_wire::x402::{InvalidHeader, PAYMENT_REQUIRED, decode_header};
use serde_json::Value;

use super::offer::{challenge_header, decode};
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::rail::caip2_problem;
use crate::refusal::{answer, response};
use crate::verdict::{Ruling, Verdict, quote};
use crate::{Check, Cost, Level, Need};

id::checks! {
    X402_01: STATUS,
    X402_02: HEADER,
    X402_03: DECODES,
    X402_04: FIELDS,
    X402_05: NETWORK,
}

pub(super) const STATUS: Check = Check {
    id: id::X402_01,
    name: "402 Response Status",
    suites: SUITES,
    clause: "x402 HTTP transport v2, Payment Required Signaling",
    level: Level::Required,
    summary: "An unpaid request gets exactly 402.",
    fix: "Answer an unpaid request with 402. If the route needs another method, a body or a header, pass --method, --body or --header.",
    cost: Cost::Free,
    negative: false,
    needs: &[],
    since: 1,
    revised_in: &[],
    fixtures: &["x402-answers-401", "x402-answers-200"],
    judge: status,
};

fn status(case: &Case<'_>) -> Ruling {
    let exchange = case.exchange(probe::UNPAID)?;
    let response = response(exchange)?;
    match response.status {
        402 => Ok(Verdict::pass("an unpaid request got 402")),
        status @ 300..=399 if let Some(location) = response.headers.get("location") => {
            Err(Verdict::error(
                ErrorKind::Configuration,
                format!(
                    "the target redirects ({status}) to {}, which is another origin or a loop; test the final URL",
                    quote(location)
                ),
            ))
        }
        status if status == 429 || response.is_from_gateway() => {
            answer(exchange).map(|_| wrong_status(status))
        }
        status => Ok(wrong_status(status)),
    }
}

fn wrong_status(status: u16) -> Verdict {
    Verdict::fail(format!("an unpaid request got {status}, not 402")).versus(402, status)
}

pub(super) const HEADER: Check = Check {
    id: id::X402_02,
    name: "Payment Header Present",
    suites: SUITES,
    clause: "x402 HTTP transport v2, Payment Required Signaling; exact on Stellar, Versions",
    level: Level::Required,
    summary: "The 402 has a PAYMENT-REQUIRED header. X-Payment passes with a warning, since official clients ignore it.",
    fix: "Send the challenge in the PAYMENT-REQUIRED header. A challenge in the body alone is x402 v1.",
    cost: Cost::Free,
    negative: false,
    needs: &[Need::Passed(id::X402_01)],
    since: 1,
    revised_in: &[],
    fixtures: &["x402-challenge-in-body", "x402-v1"],
    judge: header,
};

fn header(case: &Case<'_>) -> Ruling {
    let response = opening(case)?;
    if response.headers.get(PAYMENT_REQUIRED).is_some() {
        return Ok(Verdict::pass("the 402 has a PAYMENT-REQUIRED header"));
    }
    if challenge_header(&response.headers).is_some() {
        return Ok(Verdict::warn(
            "the challenge is in X-Payment, which official clients ignore; use PAYMENT-REQUIRED",
        ));
    }
    let offers_mpp = response
        .headers
        .all("www-authenticate")
        .any(|it| it.contains("Payment "));
    let remark = match challenge_in_body(response) {
        Some(body) if body["x402Version"] == 1 => {
            "its body is an x402 v1 challenge, and Counterfoil pays v2 only"
        }
        Some(_) => "the challenge is in the body only",
        None if offers_mpp => {
            "it offers MPP, which `counterfoil mpp-charge` and `mpp-channel` test"
        }
        None => "its body holds no challenge either",
    };
    let verdict = Verdict::fail("the 402 has no PAYMENT-REQUIRED header").and(remark);
    Ok(verdict.versus("a PAYMENT-REQUIRED header", "none"))
}

pub(super) const DECODES: Check = Check {
    id: id::X402_03,
    name: "Header Payload Decodable",
    suites: SUITES,
    clause: "x402 HTTP transport v2, Header Summary",
    level: Level::Required,
    summary: "The header is standard base64 of a JSON object.",
    fix: "Encode the challenge's JSON in standard, padded base64: not base64url, and not raw JSON.",
    cost: Cost::Free,
    negative: false,
    needs: &[Need::Passed(id::X402_01)],
    since: 1,
    revised_in: &[],
    fixtures: &["x402-raw-json", "x402-base64url"],
    judge: decodes,
};

fn decodes(case: &Case<'_>) -> Ruling {
    let response = opening(case)?;
    let Some(text) = challenge_header(&response.headers) else {
        challenge_in_body(response).ok_or_else(nothing_to_read)?;
        return Ok(Verdict::pass(
            "there is no header, but the challenge in the body is JSON",
        ));
    };
    Ok(match decode(text) {
        Err(InvalidHeader::TooLong) => Verdict::error(
            ErrorKind::Harness,
            format!("the header is {}", InvalidHeader::TooLong),
        ),
        Err(problem) => Verdict::fail(format!("the header is {problem}"))
            .versus("standard base64 of a JSON object", problem),
        Ok(_) if decode_header(text).is_err() => {
            Verdict::warn("the header's base64 lacks its padding, which strict decoders refuse")
        }
        Ok(_) => Verdict::pass("the header is base64 of a JSON object"),
    })
}

pub(super) const FIELDS: Check = Check {
    id: id::X402_04,
    name: "Required Fields Present",
    suites: SUITES,
    clause: "x402 v2 §5.1.2; x402 v1 §5.1.2",
    level: Level::Required,
    summary: "The version is known, accepts is not empty, and every option has its version's fields with the right types.",
    fix: "Give every option scheme, network, amount, asset and payTo as strings, and maxTimeoutSeconds as a number. In v2 the price is amount, not maxAmountRequired.",
    cost: Cost::Free,
    negative: false,
    needs: &[Need::Passed(id::X402_03)],
    since: 1,
    revised_in: &[],
    fixtures: &["x402-v1-amount-field", "x402-second-option-incomplete"],
    judge: fields,
};

fn fields(case: &Case<'_>) -> Ruling {
    let challenge = challenge_json(case)?;
    let texts: &[&str] = match challenge["x402Version"].as_f64() {
        Some(2.0) => &["scheme", "network", "amount", "asset", "payTo"],
        Some(1.0) => &[
            "scheme",
            "network",
            "maxAmountRequired",
            "asset",
            "payTo",
            "resource",
            "description",
        ],
        _ => {
            let found = &challenge["x402Version"];
            return Ok(
                Verdict::fail("x402Version is not the number 1 or 2").versus("1 or 2", found)
            );
        }
    };
    let options = options(&challenge);
    if options.is_empty() {
        return Ok(
            Verdict::fail("accepts is not a list with at least one option")
                .versus("a non-empty list", &challenge["accepts"]),
        );
    }
    let mut problems = Vec::new();
    for (index, option) in options.iter().enumerate() {
        for &field in texts.iter().chain(&["maxTimeoutSeconds"]) {
            let problem = match (field, &option[field]) {
                (_, Value::Null) => "is missing",
                ("maxTimeoutSeconds", value) if value.as_f64().is_some_and(|it| it > 0.0) => {
                    continue;
                }
                ("maxTimeoutSeconds", _) => "is not a positive number",
                // Version 1 requires a description, but the official SDK's default is empty.
                (_, Value::String(text)) if !text.is_empty() || field == "description" => continue,
                (_, Value::String(_)) => "is empty",
                _ => "is not a string",
            };
            problems.push(format!("accepts[{index}].{field} {problem}"));
        }
    }
    Ok(Verdict::from_findings(
        &problems,
        &[],
        "every option has its required fields",
    ))
}

pub(super) const NETWORK: Check = Check {
    id: id::X402_05,
    name: "Network Identifier Valid",
    suites: SUITES,
    clause: "x402 v2 §11.1; exact on Stellar, Supported Networks",
    level: Level::Required,
    summary: "Every option's network is CAIP-2, and a Stellar one is stellar:testnet or stellar:pubnet.",
    fix: "Name networks in CAIP-2 form, such as stellar:testnet or eip155:84532.",
    cost: Cost::Free,
    negative: false,
    needs: &[Need::Passed(id::X402_04)],
    since: 1,
    revised_in: &[],
    fixtures: &["x402-network-name", "x402-second-option-network"],
    judge: network,
};

fn network(case: &Case<'_>) -> Ruling {
    let challenge = challenge_json(case)?;
    let problems: Vec<String> = options(&challenge)
        .iter()
        .enumerate()
        .filter_map(|(index, option)| {
            let network = option["network"].as_str().unwrap_or_default();
            Some(format!(
                "accepts[{index}].network {} {}",
                quote(network),
                caip2_problem(network)?
            ))
        })
        .collect();
    Ok(Verdict::from_findings(
        &problems,
        &[],
        "every network is a valid CAIP-2 identifier",
    ))
}

/// The 402 that the free checks read.
pub(super) fn opening<'r>(case: &Case<'r>) -> Result<&'r Response, Verdict> {
    response(case.of(id::X402_01).exchange(probe::UNPAID)?)
}

/// The challenge from the header or, with no header, from the body.
pub(super) fn challenge_json(case: &Case<'_>) -> Result<Value, Verdict> {
    let response = opening(case)?;
    let challenge = match challenge_header(&response.headers) {
        Some(text) => decode(text).ok().map(Value::Object),
        None => challenge_in_body(response),
    };
    challenge.ok_or_else(nothing_to_read)
}

pub(super) fn options(challenge: &Value) -> &[Value] {
    challenge["accepts"].as_array().map_or(&[], Vec::as_slice)
}

fn challenge_in_body(response: &Response) -> Option<Value> {
    let body: Value = serde_json::from_str(response.body.as_deref()?).ok()?;
    (body.get("x402Version").is_some() || body.get("accepts").is_some()).then_some(body)
}

fn nothing_to_read() -> Verdict {
    Verdict::skip(
        SkipKind::Dependency,
        "there is no challenge to read (see X402-02)",
    )
}

#[cfg(test)]
mod tests {
    use super::caip2_problem;

    #[test]
    fn networks_are_held_to_their_own_namespace() {
        for valid in [
            "stellar:pubnet",
            "eip155:84532",
            "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1",
            "cosmos:hub-4",
        ] {
            assert_eq!(caip2_problem(valid), None, "{valid}");
        }
        for invalid in [
            "stellar-testnet",
            "stellar:mainnet",
            "eip155:base",
            "solana:devnet",
            "Stellar:testnet",
            "a:b",
            "abc:",
        ] {
            assert!(caip2_problem(invalid).is_some(), "{invalid}");
        }
    }
}
