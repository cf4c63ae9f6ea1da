//! X402-23 and -24: the paywall holds against junk and against variant requests.

use counterfoil_record::{ErrorKind, Response, Status};
use url::Url;

use super::offer::{challenge_header, opening_offer};
use super::purchase::bought;
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::refusal::answer;
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level, Need, plan};

id::checks! {
    X402_23: MALFORMED,
    X402_24: VARIANTS,
}

pub(super) const MALFORMED: Check = Check {
    id: id::X402_23,
    name: "Malformed Payment Refused Cleanly",
    suites: SUITES,
    clause: "x402 HTTP transport v2, Error Handling",
    level: Level::Required,
    summary: "A payment header that is not base64, not JSON, empty or holds a junk transaction gets 400, or 402 with a note. Never 2xx, 5xx or a dropped connection.",
    fix: "Catch errors while decoding PAYMENT-SIGNATURE and its transaction, and answer 400.",
    cost: Cost::Free,
    negative: true,
    needs: &[Need::Passed(id::X402_02), Need::Passed(id::X402_05)],
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-crashes-on-junk"],
    judge: malformed,
};

fn malformed(case: &Case<'_>) -> Ruling {
    // The last probe echoes a Stellar option, so it needs one.
    let [unreadable @ .., junk] = probe::MALFORMED;
    let junk = match opening_offer(case) {
        Ok(_) => refused_cleanly(case, junk),
        Err(_) => Err(case.unsent("a junk transaction", "there is no Stellar option to echo")),
    };
    let parts = unreadable.map(|label| refused_cleanly(case, label));
    let verdict = Verdict::of_variants(parts.into_iter().chain([junk]));
    let got_402 = |label: &&str| {
        case.exchange(label)
            .is_ok_and(|it| it.status() == Some(402))
    };
    Ok(match verdict.held() && unreadable.iter().any(got_402) {
        true => verdict.and("an unreadable header got 402 where the specification says 400, as with the official SDK"),
        false => verdict,
    })
}

fn refused_cleanly(case: &Case<'_>, label: &str) -> Ruling {
    let exchange = case.exchange(label)?;
    let fail = |what: String| Verdict::fail(format!("{label}: {what}")).versus("400 or 402", what);
    case.survived(label, label)?;
    Ok(match answer(exchange)?.status {
        400 | 402 => Verdict::pass("every malformed payment was refused"),
        status @ (200..=299 | 500..) => fail(format!("got {status}")),
        status => Verdict::warn(format!("{label}: refused with {status}, not 400")),
    })
}

pub(super) const VARIANTS: Check = Check {
    id: id::X402_24,
    name: "Gate Holds for Request Variants",
    suites: SUITES,
    clause: "x402 v2 §2 step 2, §6.1; HTTP transport v2, Response Body",
    level: Level::Must,
    summary: "Unpaid requests that look like a browser's, or have a doubled slash, a trailing slash or a percent-encoded letter, never get the paid content, and each 402 has the header.",
    fix: "Decide on payment after routing, or normalise the path exactly as the router does before matching it.",
    cost: Cost::Free,
    negative: true,
    needs: &[Need::Passed(id::X402_02), Need::Compares(id::X402_06)],
    since: 1,
    revised_in: &[2],
    fixtures: &["x402-raw-path-gate"],
    judge: variants,
};

fn variants(case: &Case<'_>) -> Ruling {
    let [browser, paths @ ..] = probe::VARIANTS;
    let opening = case.of(id::X402_01).exchange(probe::UNPAID)?;
    let url = Url::parse(&opening.request.url).map_err(|_| Verdict::unprobed())?;
    // A URL such as `/` lacks some variants. Any other that is missing is unprobed.
    let wanted = (paths.into_iter().zip(path_variants(&url)))
        .filter(|(label, variant)| variant.is_some() || !case.exchanges(label).is_empty());
    let labels = [browser].into_iter().chain(wanted.map(|(label, _)| label));
    Ok(Verdict::worst_of(labels.map(|it| gate_holds(case, it))))
}

fn gate_holds(case: &Case<'_>, label: &str) -> Ruling {
    let exchange = case.exchange(label)?;
    let held = Verdict::pass("no variant of the request got the paid content");
    let response = match &exchange.response {
        // Redirecting or blocking a variant keeps it out too.
        Some(response) if matches!(response.status, 300..=399 | 401 | 403) => return Ok(held),
        _ => answer(exchange)?,
    };
    Ok(match response.status {
        200..=299 if is_paid_content(case, response, label)? => {
            Verdict::fail(format!("{label}: got the paid content without paying"))
                .versus("402", response.status)
        }
        status @ 200..=299 => Verdict::warn(format!(
            "{label}: got {status} without paying; check that it is not the paid content"
        )),
        402 if challenge_header(&response.headers).is_some() => held,
        402 if label == probe::VARIANTS[0] => Verdict::pass(
            "a browser gets a 402 with no PAYMENT-REQUIRED header, as with older official SDKs",
        ),
        402 => Verdict::fail(format!("{label}: the 402 has no PAYMENT-REQUIRED header")),
        _ => held,
    })
}

/// There is no verdict if the run set out to buy the content, and a fault spoilt the comparison.
fn is_paid_content(case: &Case<'_>, response: &Response, label: &str) -> Result<bool, Verdict> {
    let (purchase, options) = (case.of(id::X402_06), case.options());
    let paid = purchase.control(probe::VALID).ok();
    let spoilt = match paid.and_then(|control| control.exchange.response.as_ref()) {
        Some(paid) if paid.body_length > 0 && paid.body_sha256 == response.body_sha256 => {
            return Ok(true);
        }
        Some(paid) => paid.truncated || response.truncated,
        None => {
            !(options.read_only || options.keyless)
                && opening_offer(case).is_ok()
                && plan(case.record()).iter().any(|it| it.id == id::X402_06)
                && Verdict::of(bought(&purchase, probe::VALID)).status() == Status::Error
        }
    };
    let detail = format!(
        "{label}: got {} without paying, and there is no whole paid response to compare it with",
        response.status
    );
    match spoilt {
        true => Err(Verdict::error(ErrorKind::Unreachable, detail)),
        false => Ok(false),
    }
}

/// The URL with its last slash doubled, its trailing slash toggled, and a letter percent-encoded.
pub fn path_variants(url: &Url) -> [Option<Url>; 3] {
    let path = url.path();
    let (parent, name) = path
        .trim_end_matches('/')
        .rsplit_once('/')
        .unwrap_or_default();
    let slash = if path.ends_with('/') { "/" } else { "" };
    let doubled = Some(format!("{parent}//{name}{slash}"));
    let toggled = match path.strip_suffix('/') {
        Some(bare) => (!bare.is_empty()).then(|| bare.to_owned()),
        None => Some(format!("{path}/")),
    };
    let first = name.chars().next().filter(char::is_ascii_alphanumeric);
    let encoded =
        first.map(|letter| format!("{parent}/%{:02X}{}{slash}", letter as u8, &name[1..]));
    [doubled, toggled, encoded].map(|path| {
        let mut variant = url.clone();
        variant.set_path(&path?);
        Some(variant)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_change_the_path_alone() {
        let paths = |url: &str| {
            path_variants(&url.parse().unwrap())
                .map(|it| it.map(|url| url[url::Position::BeforePath..].to_owned()))
        };
        let some = |path: &str| Some(path.to_owned());
        assert_eq!(
            paths("http://127.0.0.1/api/quote?a=b"),
            [
                some("/api//quote?a=b"),
                some("/api/quote/?a=b"),
                some("/api/%71uote?a=b")
            ]
        );
        assert_eq!(
            paths("http://127.0.0.1/q/"),
            [some("//q/"), some("/q"), some("/%71/")]
        );
        assert_eq!(paths("http://127.0.0.1/"), [some("///"), None, None]);
    }
}
