//! MPP-25: a credential that cannot be read is refused, and breaks nothing.

use super::challenge::AFTER_CHALLENGE;
use super::choice::{chosen_in, opening};
use super::form::{Fault, refusal_form};
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level};

id::checks! {
    MPP_25: MALFORMED,
}

pub(super) const MALFORMED: Check = Check {
    id: id::MPP_25,
    name: "Malformed Credential Refused",
    suites: SUITES,
    clause: "Payment scheme §4.2, §9.4; Stellar charge §8; Payment scheme §8.1 (SHOULD)",
    level: Level::Must,
    summary: "A credential that is not base64url, not JSON, an empty object, 4 KB of junk or of an unknown payload type gets 402 and a new challenge. A wrong or missing problem type warns.",
    fix: "Catch decoding errors, and answer 402 with a fresh challenge and a malformed-credential problem.",
    cost: Cost::Free,
    negative: true,
    needs: AFTER_CHALLENGE,
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-charge-malformed-500", "mpp-charge-no-new-challenge"],
    judge: malformed,
};

fn malformed(case: &Case<'_>) -> Ruling {
    let described = [
        "a credential that is not base64url",
        "one that is not JSON",
        "an empty object",
        "4 KB of junk",
    ];
    let unreadable = (probe::MALFORMED.into_iter().zip(described))
        .map(|(label, what)| refused(case, label, what, Fault::Unreadable));
    let unknown = match chosen_in(case, opening(case)?) {
        Ok(_) => refused(
            case,
            probe::UNKNOWN_PAYLOAD,
            "an unknown payload type",
            Fault::UnknownPayload,
        ),
        Err(none) => Err(case.unsent("an unknown payload type", &none.detail)),
    };
    Ok(Verdict::of_variants(unreadable.chain([unknown])))
}

fn refused(case: &Case<'_>, label: &str, what: &str, fault: Fault) -> Ruling {
    let exchange = case.exchange(label)?;
    case.survived(label, what)?;
    refusal_form(case, what, exchange, fault)
}
