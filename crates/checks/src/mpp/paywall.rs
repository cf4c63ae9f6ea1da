//! MPP-39 to -42: the paywall holds, the goods arrive, and a stock client can pay.

use chrono::TimeDelta;
use counterfoil_wire::mpp::{CHALLENGE_HEADER, RECEIPT_HEADER};

use super::SUITES;
use super::challenge::{AFTER_CHALLENGE, time_left};
use super::choice::{opening, subject};
use crate::case::Case;
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level, Need, id, paywall, plan};

id::checks! { MPP_39: VARIANTS, MPP_40: STAYS_PAID, MPP_41: USABLE, MPP_42: ARRIVES }

/// Each intent makes its first purchase in its own check.
const AFTER_PURCHASE: &[Need] = &[
    Need::Passed(id::MPP_20),
    Need::Passed(id::MPP_22),
    Need::Probed(id::MPP_01),
    Need::Passed(id::MPP_10),
    Need::Probed(id::MPP_51),
];
/// A buyer needs about two ledgers to simulate, sign and be settled.
const SHORTEST_LIFE: TimeDelta = TimeDelta::seconds(10);

pub(super) const VARIANTS: Check = Check {
    id: id::MPP_39,
    name: "Gate Holds for Request Variants",
    suites: SUITES,
    clause: "Payment scheme §4.2",
    level: Level::Must,
    summary: "Unpaid requests that look like a browser's, use HEAD, or differ in the slashes, escapes or letter case of the path never get the paid content.",
    fix: "Decide on payment after routing, or normalise the path exactly as the router does before matching it.",
    cost: Cost::Free,
    negative: true,
    needs: &[
        Need::Passed(id::MPP_20),
        Need::Compares(id::MPP_01),
        Need::Compares(id::MPP_51),
    ],
    since: 2,
    revised_in: &[],
    fixtures: &[
        "mpp-charge-encoded-slash",
        "mpp-charge-open-head-redirect",
        "mpp-channel-encoded-slash",
    ],
    judge: |case| paywall::holds(case, opening(case)?, || first_purchase(case), |_, _| None),
};

pub(super) const STAYS_PAID: Check = Check {
    id: id::MPP_40,
    name: "Paid Content Stays Paid",
    suites: SUITES,
    clause: "Payment scheme §11.10",
    level: Level::Must,
    summary: "After a sale, an unpaid request does not get the paid content. It warns if the paid answer lets a shared cache keep it.",
    fix: "Send Cache-Control: private with every paid answer, and keep paid routes out of any cache that sits in front of the paywall.",
    cost: Cost::Shared,
    negative: true,
    needs: AFTER_PURCHASE,
    since: 2,
    revised_in: &[],
    fixtures: &["mpp-charge-cached-for-all"],
    judge: paywall::stays_paid,
};

pub(super) const USABLE: Check = Check {
    id: id::MPP_41,
    name: "Stock Clients Can Use the Challenge",
    suites: SUITES,
    clause: "Payment scheme §9.4; Fetch Standard, CORS protocol",
    level: Level::Should,
    summary: "It warns of more than 16 KiB of headers, a challenge that lasts under 10 seconds, and CORS that hides the payment headers or refuses the credential.",
    fix: "Shorten the challenge and give it a minute or more. With CORS, expose WWW-Authenticate and Payment-Receipt, and allow the credential's header by name.",
    cost: Cost::Free,
    negative: false,
    needs: AFTER_CHALLENGE,
    since: 2,
    revised_in: &[],
    fixtures: &["mpp-charge-huge-headers", "mpp-charge-cors-hides-headers"],
    judge: usable,
};

pub(super) const ARRIVES: Check = Check {
    id: id::MPP_42,
    name: "Paid Answer Holds the Goods",
    suites: SUITES,
    clause: "Payment scheme §4.2",
    level: Level::Should,
    summary: "It warns of a paid 200 with no body. With --expect-body, a paid answer without that text fails.",
    fix: "Produce the whole answer before settling, so that an error in a stream can still become a refusal.",
    cost: Cost::Shared,
    negative: false,
    needs: AFTER_PURCHASE,
    since: 2,
    revised_in: &[],
    fixtures: &["mpp-charge-empty-200"],
    judge: paywall::arrives,
};

fn usable(case: &Case<'_>) -> Ruling {
    let exchange = opening(case)?;
    let challenge = subject(case, exchange)?;
    let life = challenge.expires_at().map(|it| time_left(exchange, it));
    let brief = life
        .filter(|it| *it > TimeDelta::zero() && *it < SHORTEST_LIFE)
        .map(|it| {
            format!(
                "the challenge lasts {} s, which is less than a payment takes",
                it.num_seconds()
            )
        });
    let payment = challenge.credential_header().to_lowercase();
    let headers = paywall::Headers {
        read: [CHALLENGE_HEADER, RECEIPT_HEADER],
        payment: &payment,
    };
    paywall::usable(case, &headers, Vec::from_iter(brief))
}

/// The verdict on the run's first charge or vouchers, if it was to pay.
fn first_purchase(case: &Case<'_>) -> Option<Verdict> {
    let options = case.options();
    let mut planned = plan(case.record()).into_iter();
    let check = planned.find(|it| [id::MPP_01, id::MPP_51].contains(&it.id))?;
    (!(options.read_only || options.keyless))
        .then(|| Verdict::of((check.judge)(&case.of(check.id))))
}
