//! X402-23 and -24: the paywall holds against junk and against variant requests.

use counterfoil_record::Response;

use super::offer::{challenge_header, opening_offer};
use super::purchase::bought;
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::refusal::answer;
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level, Need, paywall, plan};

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
    // The last probe echoes an option, so it needs one.
    let [unreadable @ .., junk] = probe::MALFORMED;
    let junk = match opening_offer(case) {
        Ok(_) => refused_cleanly(case, junk),
        Err(_) => Err(case.unsent(
            "a junk transaction",
            "there is no option on the run's network to echo",
        )),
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
    let fail = |what: String| {
        Verdict::fail(format!("{label}: {what}"))
            .versus("400 or 402", what)
            .seen_in(exchange)
    };
    case.survived(label, label)?;
    if !exchange.served() && case.served(exchange) {
        return Ok(fail(format!("got {}", case.how_served(exchange))));
    }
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
    summary: "Unpaid requests that look like a browser's, use HEAD, or differ in the slashes, escapes or letter case of the path never get the paid content, and each 402 has the header.",
    fix: "Decide on payment after routing, or normalise the path exactly as the router does before matching it.",
    cost: Cost::Free,
    negative: true,
    needs: &[Need::Passed(id::X402_02), Need::Compares(id::X402_06)],
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "x402-raw-path-gate",
        "x402-encoded-slash",
        "x402-open-head-redirect",
    ],
    judge: variants,
};

fn variants(case: &Case<'_>) -> Ruling {
    let purchase = || {
        let options = case.options();
        let pays = !(options.read_only || options.keyless)
            && opening_offer(case).is_ok()
            && plan(case.record()).iter().any(|it| it.id == id::X402_06);
        pays.then(|| Verdict::of(bought(&case.of(id::X402_06), probe::VALID)))
    };
    paywall::holds(
        case,
        case.of(id::X402_01).exchange(probe::UNPAID)?,
        purchase,
        has_challenge,
    )
}

fn has_challenge(label: &str, response: &Response) -> Option<Verdict> {
    challenge_header(&response.headers)
        .is_none()
        .then(|| match label {
            paywall::probe::BROWSER => Verdict::pass(
                "a browser gets a 402 with no PAYMENT-REQUIRED header, as with older official SDKs",
            ),
            _ => Verdict::fail(format!("{label}: the 402 has no PAYMENT-REQUIRED header"))
                .fixed_by("Send PAYMENT-REQUIRED with every 402."),
        })
}
