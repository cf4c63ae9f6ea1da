//! X402-37 and -38: what a seller signs under the `offer-receipt` extension is true.

use std::cell::RefCell;

use counterfoil_record::{Headers, REDACTED, Record, SkipKind};
use counterfoil_wire::x402::offer_receipt::{NAME, Proof, SellerKey, Signed, Statement};
use serde_json::Value;

use super::challenge::{challenge_json, opening, options};
use super::offer::{AFTER_PURCHASE, challenge_in, opening_offer, purchase, receipt};
use super::{SUITES, probe};
use crate::case::Case;
use crate::evidence::Evidence;
use crate::refusal::response;
use crate::verdict::{Ruling, Verdict, quote, shorten};
use crate::{Check, CheckId, Cost, Level, Need, id, plan};

id::checks! { X402_37: OFFERS, X402_38: RECEIPT }

/// Each costs a signature check.
const MAX_OFFERS: usize = 32;
const TERMS: [&str; 5] = ["scheme", "network", "asset", "payTo", "amount"];
/// How far the seller's clock may be from the chain's, in seconds.
const CLOCKS_AGREE: u64 = 3600;

pub(super) const OFFERS: Check = Check {
    id: id::X402_37,
    name: "Signed Offers Match the Terms",
    suites: SUITES,
    clause: "x402 offer-receipt extension §3, §4",
    level: Level::Must,
    summary: "If offer-receipt is advertised, each signed offer is well formed, has a signature that holds for its did:key or did:jwk, and names the terms of an option in accepts.",
    fix: "Sign each option's own scheme, network, asset, payTo and amount, with the key that kid names.",
    cost: Cost::Free,
    negative: false,
    needs: &[Need::Passed(id::X402_02), Need::Passed(id::X402_04)],
    since: 2,
    revised_in: &[],
    fixtures: &["x402-signs-other-terms", "x402-signs-with-other-key"],
    judge: offers,
};

fn offers(case: &Case<'_>) -> Ruling {
    let challenge = advertised(case)?;
    let offers = statements(
        case,
        &signed_offers(&opening(case)?.headers),
        Statement::offer,
    )?;
    if offers.is_empty() {
        return Ok(Verdict::warn(
            "offer-receipt is advertised, but the challenge has no signed offer",
        ));
    }
    Ok(Verdict::worst_of(offers.iter().map(|offer| {
        let is_for = |option: &Value| TERMS.iter().all(|it| option[it] == offer.payload[it]);
        judged(case, "a signed offer", offer, || {
            let stated = || TERMS.map(|it| offer.payload[it].to_string()).join(" ");
            (!options(&challenge).iter().any(is_for))
                .then(|| format!("names the terms of no option: {}", shorten(&stated())))
        })
    })))
}

pub(super) const RECEIPT: Check = Check {
    id: id::X402_38,
    name: "Signed Receipt Names This Purchase",
    suites: SUITES,
    clause: "x402 offer-receipt extension §3, §5",
    level: Level::Must,
    summary: "If offer-receipt is advertised, the paid answer's signed receipt is well formed, has a signature that holds, and names the buyer, the network and, if any, the settling transaction.",
    fix: "Sign the receipt after settlement, from the payer, network and transaction that the facilitator returned.",
    cost: Cost::Shared,
    negative: false,
    needs: AFTER_PURCHASE,
    since: 2,
    revised_in: &[],
    fixtures: &["x402-signs-other-payer"],
    judge: signed_for,
};

fn signed_for(case: &Case<'_>) -> Ruling {
    advertised(case)?;
    let (control, offer) = purchase(case)?;
    let artifact = signed_receipt(&response(control.exchange)?.headers);
    let Some(receipt) = statements(case, artifact.as_slice(), Statement::receipt)?.pop() else {
        return Err(Verdict::skip(
            SkipKind::NotApplicable,
            "the seller signs no receipt, which the extension allows",
        ));
    };
    let (payer, settled, it) = (
        case.payer()?,
        case.spender(control.payment)?,
        &receipt.payload,
    );
    judged(case, "the signed receipt", &receipt, || {
        let hash = it["transaction"].as_str().filter(|it| !it.is_empty());
        let wrong = [
            (
                "payer",
                it["payer"]
                    .as_str()
                    .is_some_and(|it| it.eq_ignore_ascii_case(payer)),
            ),
            ("network", it["network"] == offer.terms.network),
            ("issuedAt", it["issuedAt"].is_number()),
            (
                "transaction",
                hash.is_none_or(|hash| settled.is_some_and(|it| it.is_named(hash))),
            ),
        ]
        .into_iter()
        .find(|(_, holds)| !holds)?
        .0;
        Some(format!(
            "has {} as its {wrong}, which is not this purchase's",
            shorten(&it[wrong].to_string())
        ))
    })
}

/// The verdict on one statement. `untrue` says what is wrong with its content.
fn judged(
    case: &Case<'_>,
    what: &str,
    statement: &Statement,
    untrue: impl Fn() -> Option<String>,
) -> Ruling {
    let payload = &statement.payload;
    let problem = match &statement.proof {
        Proof::Malformed(reason) => Some(shorten(reason)),
        Proof::Broken => {
            Some("has a signature that does not hold for the key in its kid".to_owned())
        }
        _ if payload["version"].as_u64() > Some(1) => {
            return Err(case.unsent(&format!("a check of {what}"), "its version is newer than 1"));
        }
        _ if payload["version"] != 1 || !payload["resourceUrl"].is_string() => {
            Some("lacks version 1 or resourceUrl".to_owned())
        }
        _ => untrue(),
    };
    match (problem, &statement.proof) {
        (Some(problem), _) => Ok(Verdict::fail(format!("{what} {problem}"))),
        (None, Proof::Holds) => Ok(Verdict::pass(format!(
            "{what} has the right fields, and its signature holds for the key in its kid"
        ))),
        (None, Proof::Recovered) => Ok(Verdict::pass(format!(
            "{what} has the right fields and an EIP-712 signature, whose signer `verify` compares with payTo"
        ))),
        (None, _) => Err(Verdict::skip(
            SkipKind::NotApplicable,
            format!(
                "{what} has the right fields, but its key must be looked up; give that to `verify` with --seller-key"
            ),
        )),
    }
}

fn advertised(case: &Case<'_>) -> Result<Value, Verdict> {
    Some(challenge_json(case)?)
        .filter(|it| !it["extensions"][NAME].is_null())
        .ok_or_else(|| {
            Verdict::skip(
                SkipKind::NotApplicable,
                "the seller does not advertise offer-receipt",
            )
        })
}

/// A statement that repeats a secret of the request is withheld, and the run says what it found.
fn statements(
    case: &Case<'_>,
    artifacts: &[Value],
    read: fn(&Value) -> Statement,
) -> Result<Vec<Statement>, Verdict> {
    match artifacts.iter().any(|it| it == REDACTED) {
        true => case.reading(probe::WITHHELD),
        false => Ok(artifacts.iter().map(read).collect()),
    }
}

/// The signed offers in a 402.
pub fn signed_offers(headers: &Headers) -> Vec<Value> {
    let challenge = challenge_in(headers).unwrap_or_default();
    let offers = challenge["extensions"][NAME]["info"]["offers"].as_array();
    offers
        .into_iter()
        .flatten()
        .take(MAX_OFFERS)
        .cloned()
        .collect()
}

/// The signed receipt in a paid answer.
pub fn signed_receipt(headers: &Headers) -> Option<Value> {
    receipt(headers)?.ok()?["extensions"][NAME]["info"]
        .get("receipt")
        .cloned()
}

/// What the seller itself has signed in a record, by check: with the key that is paid, or with one
/// of those that the reader `named`.
pub fn seller_claims(record: &Record, named: &[SellerKey]) -> Vec<(CheckId, String)> {
    if record.tool.catalogue < 2
        || !record
            .exchanges
            .iter()
            .take(8)
            .filter_map(|it| it.response.as_ref())
            .any(|it| !signed_offers(&it.headers).is_empty())
    {
        return Vec::new();
    }
    let (evidence, grounds) = (Evidence::new(record), RefCell::default());
    let case = Case::new(id::X402_37, &evidence, &grounds);
    let Ok(offer) = advertised(&case).and_then(|_| opening_offer(&case)) else {
        return Vec::new();
    };
    let payee = offer.terms.pay_to.parse().ok();
    let signer = |signed: &Signed| {
        if payee.as_ref().is_some_and(|it| signed.is_by(it)) {
            Some("the key that is paid")
        } else {
            named
                .iter()
                .any(|it| signed.is_by(it))
                .then_some("a key that you named")
        }
    };
    let url = |it: &Value| quote(it["resourceUrl"].as_str().unwrap_or_default());
    let mut claims = Vec::new();

    let terms = serde_json::json!(offer.terms);
    let offers = opening(&case)
        .map(|it| signed_offers(&it.headers))
        .unwrap_or_default();
    let offered = (offers.iter().filter_map(|it| Signed::offer(it).ok()))
        .filter(|signed| TERMS.iter().all(|it| terms[it] == signed.payload()[it]));
    if let Some((key, signed)) = offered.filter_map(|it| Some((signer(&it)?, it))).next() {
        claims.push((
            id::X402_37,
            format!(
                "{key} signed an offer of {} for {} base units of {}",
                url(signed.payload()),
                offer.price,
                offer.terms.asset
            ),
        ));
    }

    let receipt = || {
        let control = purchase(&case).ok()?.0;
        let signed = Signed::receipt(&signed_receipt(
            &control.exchange.response.as_ref()?.headers,
        )?)
        .ok()?;
        let (key, it) = (signer(&signed)?, signed.payload());
        let settled = case.spender(control.payment).ok()??;
        let hash = it["transaction"].as_str().filter(|it| !it.is_empty());
        // One with no transaction could be borrowed from another purchase by the same buyer.
        let ended = record.run.ledgers.as_ref()?.last_closed_at.timestamp();
        let is_ours = it["payer"]
            .as_str()?
            .eq_ignore_ascii_case(case.payer().ok()?)
            && it["network"] == offer.terms.network
            && hash.map_or(
                it["issuedAt"].as_i64()?.abs_diff(ended) <= CLOCKS_AGREE,
                |hash| settled.is_named(hash),
            );
        let served = format!("{key} signed that it served {} to the payer", url(it));
        is_ours.then(|| match hash {
            Some(hash) => [id::X402_06, id::X402_38]
                .map(|id| (id, format!("{served}, for {hash}")))
                .into(),
            None => vec![(
                id::X402_38,
                format!("{served} within an hour of the run; the receipt names no transaction"),
            )],
        })
    };
    claims.extend(receipt().unwrap_or_default());
    let planned = plan(record);
    claims.retain(|(id, _)| planned.iter().any(|it| it.id == *id));
    claims
}
