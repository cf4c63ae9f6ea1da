//! MPP-26: a seller honours only the challenges that it issued.

use counterfoil_record::Suite;

use super::SUITES;
use crate::case::Case;
use crate::id;
use crate::verdict::Ruling;
use crate::{Check, Cost, Level, Need, channel, charge};

id::checks! {
    MPP_26: ALTERED,
}

pub(super) const ALTERED: Check = Check {
    id: id::MPP_26,
    name: "Altered Challenge Refused",
    suites: SUITES,
    clause: "Payment scheme §5.1.1, §5.1.2.1, §5.1.3",
    level: Level::Must,
    summary: "A sound payment is refused when its echoed challenge has a lower amount, a later expires or an invented id, or when the body does not match the challenge's digest.",
    fix: "Bind the id to every parameter with an HMAC and check it, with the body's digest, before reading the echoed terms.",
    cost: Cost::IfFaulty(4),
    negative: true,
    needs: &[
        Need::Passed(id::MPP_20),
        Need::Passed(id::MPP_22),
        Need::Probed(id::MPP_01),
        Need::Passed(id::MPP_10),
        Need::Probed(id::MPP_51),
    ],
    since: 1,
    revised_in: &[2],
    fixtures: &["mpp-charge-trusts-echo", "mpp-channel-trusts-echo"],
    judge: altered,
};

/// Each intent pays in its own way.
fn altered(case: &Case<'_>) -> Ruling {
    match case.record().run.suite {
        Suite::MppChannel => channel::altered(case),
        _ => charge::altered(case),
    }
}
