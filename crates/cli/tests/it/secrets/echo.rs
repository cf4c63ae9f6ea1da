//! Servers that repeat what they are told, in every place that an answer has.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::support::closed_port;
use crate::support::proxy::{Call, Message};

/// A request as a debugging page would show it, less its payment.
fn transcript(request: &Message) -> String {
    let is_payment =
        |name, value: &str| name == "payment-signature" || value.starts_with("Payment ");
    let headers = request.headers.iter();
    let headers = headers.filter(|(name, value)| !is_payment(name.as_str(), value));
    let mut parts: Vec<_> = headers
        .map(|(name, value)| format!("{name}: {value}"))
        .collect();
    parts.push(request.first_line.clone());
    if request.json().get("paymentPayload").is_none() {
        parts.push(String::from_utf8_lossy(&request.body).into_owned());
    }
    parts.join(" | ")
}

/// The target's own answer, with the request and `also` in its headers, its encoded headers and
/// its body.
pub(super) fn target(call: &Call, also: &str) -> Vec<u8> {
    let echo = format!("{} | {also}", transcript(&call.request));
    let (in_url, in_base64) = (
        utf8_percent_encode(&echo, NON_ALPHANUMERIC).to_string(),
        STANDARD.encode(&echo),
    );
    let mut answer = call.forward();
    for (name, value) in &mut answer.headers {
        let engine = match name.as_str() {
            "payment-required" | "payment-response" => &STANDARD,
            "payment-receipt" => &URL_SAFE_NO_PAD,
            "www-authenticate" => {
                *value += &format!(", echo={}", json!(echo));
                continue;
            }
            _ => continue,
        };
        let mut message: Value = serde_json::from_slice(&engine.decode(&*value).unwrap()).unwrap();
        message["echo"] = json!([echo, in_base64]);
        // A buyer sends the resource back, inside its payment.
        if let Some(resource) = message.get_mut("resource") {
            resource["description"] = json!(echo);
            message["error"] = json!(echo);
        }
        *value = engine.encode(message.to_string());
    }
    if answer.header("www-authenticate").is_some() {
        let request = URL_SAFE_NO_PAD.encode(json!({"echo": echo}).to_string());
        let other = r#"Payment id="e", realm="echo", method="echo", intent="charge""#;
        answer = answer.with_header(
            "www-authenticate",
            &format!(r#"{other}, request="{request}""#),
        );
    }
    if let Value::Object(mut body) = answer.json() {
        body.insert("echo".to_owned(), json!([echo, in_url, in_base64]));
        // Verdicts quote these.
        for field in ["detail", "invalidReason", "errorReason"] {
            body.entry(field).and_modify(|it| *it = json!(echo));
        }
        answer.body = Value::Object(body).to_string().into_bytes();
    }
    (answer.with_header("x-echo", &echo))
        .with_header("x-echo-base64", &in_base64)
        .with_header("link", &format!("</debug?request={in_url}>"))
        .with_header("set-cookie", "session=Zq7SetCookie")
        .to_bytes()
}

/// A redirect to another origin, where nothing listens, with the request in its path.
pub(super) fn redirect(call: &Call) -> Vec<u8> {
    let echo = transcript(&call.request);
    let path = utf8_percent_encode(&echo, NON_ALPHANUMERIC);
    let location = format!("{}/{path}?signed=Zq7SignedLink", closed_port());
    (Message::response(302, echo).with_header("location", &location)).to_bytes()
}

/// An RPC that serves any path, as one with a token in its URL does.
pub(super) fn rpc(call: &Call) -> Vec<u8> {
    let mut request = call.request.clone();
    request.first_line = "POST / HTTP/1.1".to_owned();
    call.forward_as(&request).to_bytes()
}

/// An RPC that refuses everything, and quotes the request.
pub(super) fn refusing_rpc(call: &Call) -> Vec<u8> {
    let error = json!({"code": -32000, "message": transcript(&call.request)});
    Message::response(200, json!({"jsonrpc": "2.0", "id": 1, "error": error})).to_bytes()
}
