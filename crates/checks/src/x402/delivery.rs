//! X402-33 and -34: a buyer gets the goods, and nobody else does.

use super::SUITES;
use super::offer::AFTER_PURCHASE;
use crate::{Check, Cost, Level, id, paywall};

id::checks! { X402_33: STAYS_PAID, X402_34: ARRIVES }

pub(super) const STAYS_PAID: Check = Check {
    id: id::X402_33,
    name: "Paid Content Stays Paid",
    suites: SUITES,
    clause: "x402 v2 §2 step 2; RFC 9111 §3",
    level: Level::Required,
    summary: "After a sale, an unpaid request does not get the paid content. It warns if the paid answer lets a shared cache keep it.",
    fix: "Send Cache-Control: private with every paid answer, and keep paid routes out of any cache that sits in front of the paywall.",
    cost: Cost::Shared,
    negative: true,
    needs: AFTER_PURCHASE,
    since: 2,
    revised_in: &[],
    fixtures: &["x402-cached-for-all", "x402-cached-redirect"],
    judge: paywall::stays_paid,
};

pub(super) const ARRIVES: Check = Check {
    id: id::X402_34,
    name: "Paid Answer Holds the Goods",
    suites: SUITES,
    clause: "exact on Stellar, Protocol Flow step 15",
    level: Level::Should,
    summary: "It warns of a paid 200 with no body. With --expect-body, a paid answer without that text fails.",
    fix: "Produce the whole answer before settling, so that an error in a stream can still become a refusal.",
    cost: Cost::Shared,
    negative: false,
    needs: AFTER_PURCHASE,
    since: 2,
    revised_in: &[],
    fixtures: &["x402-empty-200"],
    judge: paywall::arrives,
};
