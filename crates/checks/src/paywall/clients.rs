//! What keeps a stock HTTP client from reading a challenge or sending a payment.

use counterfoil_record::Response;
use serde::{Deserialize, Serialize};

use super::probe::{CROSS_ORIGIN, HEADER_SIZE, PREFLIGHT};
use crate::case::Case;
use crate::refusal::response;
use crate::verdict::{Ruling, Verdict};

/// The origin of the page that the run poses as.
pub const ORIGIN: &str = "https://buyer.example";
/// Node refuses an answer whose headers pass this.
const NODE_HEADER_BYTES: usize = 16 << 10;

/// A reading: the length of the names and values of an answer's headers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HeaderSize {
    /// In bytes.
    pub bytes: usize,
}

/// The names of a protocol's headers, in lower case.
pub(crate) struct Headers<'a> {
    /// Those that a buyer reads: the challenge and the receipt.
    pub(crate) read: [&'a str; 2],
    pub(crate) payment: &'a str,
}

/// Warns of what is wrong with the transport, and of the protocol's own `warnings`.
pub(crate) fn usable(case: &Case<'_>, headers: &Headers<'_>, mut warnings: Vec<String>) -> Ruling {
    let HeaderSize { bytes } = case.reading(HEADER_SIZE)?;
    if bytes >= NODE_HEADER_BYTES {
        warnings.push(format!("the 402 has {bytes} bytes of headers, and Node's fetch cannot read more than {NODE_HEADER_BYTES}"));
    }
    let exchange = case.exchange(CROSS_ORIGIN)?;
    let answer = response(exchange)?;
    if answer.status == 429 || answer.is_from_gateway() {
        crate::refusal::answer(exchange)?;
    }
    let allows_pages = answer.headers.get("access-control-allow-origin").is_some();
    if allows_pages {
        let hidden = headers
            .read
            .iter()
            .filter(|it| !lists(answer, "access-control-expose-headers", it));
        warnings.extend(hidden.map(|it| {
            format!(
                "CORS is on, but Access-Control-Expose-Headers lacks {it}, so a page cannot read it"
            )
        }));
        let exchange = case.exchange(PREFLIGHT)?;
        let preflight = response(exchange)?;
        if preflight.status == 429 || preflight.is_from_gateway() {
            crate::refusal::answer(exchange)?;
        }
        if !exchange.served() || !lists(preflight, "access-control-allow-headers", headers.payment)
        {
            warnings.push(format!(
                "CORS is on, but the preflight got {} and does not allow {}, so a page cannot pay",
                preflight.status, headers.payment
            ));
        }
    }
    let pass = match allows_pages {
        true => "a stock client can use the challenge, from a page on another origin too",
        false => {
            "a stock client can use the challenge; CORS is off, so a page on another origin cannot"
        }
    };
    Ok(Verdict::from_findings(&[], &warnings, pass))
}

/// A wildcard counts for nothing beside credentials, and never covers `Authorization`.
fn lists(response: &Response, header: &str, name: &str) -> bool {
    let takes_wildcard = name != "authorization"
        && response.headers.get("access-control-allow-credentials") != Some("true");
    let mut names = response
        .headers
        .all(header)
        .flat_map(|it| it.split(','))
        .map(str::trim);
    names.any(|it| it.eq_ignore_ascii_case(name) || (it == "*" && takes_wildcard))
}
