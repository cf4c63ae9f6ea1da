//! Right verdicts on services as people run them: behind routers, caches, proxies and rate limits.

mod access;
mod goods;
mod our_side;
mod shop;
mod signatures;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;

use crate::support::Output;
use crate::support::proxy::Message;

/// Each seller's command, its fixture's name, and its checks of the first sale, of variants, of a
/// cache and of the goods.
const SELLERS: [(&str, &str, [&str; 4]); 3] = [
    ("test", "x402", ["X402-06", "X402-24", "X402-33", "X402-34"]),
    (
        "mpp-charge",
        "mpp-charge",
        ["MPP-01", "MPP-39", "MPP-40", "MPP-42"],
    ),
    (
        "mpp-channel",
        "mpp-channel",
        ["MPP-51", "MPP-39", "MPP-40", "MPP-42"],
    ),
];

fn is_paid(request: &Message) -> bool {
    request
        .header("payment-signature")
        .or(request.header("authorization"))
        .is_some()
}

/// Edits the JSON in one of x402's headers, if the message has it.
fn edit(message: &mut Message, header: &str, change: impl Fn(&mut Value)) {
    for (_, value) in message.headers.iter_mut().filter(|it| it.0 == header) {
        let mut json = serde_json::from_slice(&BASE64_STANDARD.decode(&*value).unwrap()).unwrap();
        change(&mut json);
        *value = BASE64_STANDARD.encode(json.to_string());
    }
}

/// Each check's id and status, with WARN for a warning.
fn statuses(run: &Output) -> Vec<String> {
    let json = run.json();
    let status = |row: &Value| {
        if row["warning"].is_null() {
            row["status"].as_str().unwrap().to_owned()
        } else {
            "WARN".to_owned()
        }
    };
    let rows = json["results"].as_array().unwrap().iter();
    rows.map(|row| format!("{} {}", row["id"].as_str().unwrap(), status(row)))
        .collect()
}
