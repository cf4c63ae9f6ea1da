//! FAC-01: what the facilitator says that it supports.

use std::cell::RefCell;

use counterfoil_record::{Record, SkipKind};

use counterfoil_wire::x402::{EXACT, VERSION};
use serde_json::Value;

use super::answer::json;
use super::{SUITES, probe};
use crate::case::Case;
use crate::evidence::Evidence;
use crate::id;
use crate::rail::Rail;
use crate::refusal::answer;
use crate::verdict::{Ruling, Verdict, shorten};
use crate::{Check, Cost, Level};

id::checks! {
    FAC_01: SUPPORTED,
}

/// What the paying probes need from `/supported`.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The kind's `extra`, which a seller copies into its terms.
    pub extra: Value,
    /// The accounts to try in FAC-09.
    pub signers: Vec<String>,
}

/// What the facilitator offers on the run's network, if it offers anything that can be paid.
pub fn listing(record: &Record) -> Option<Listing> {
    listing_in(&Evidence::new(record))
}

pub(super) fn listing_in(evidence: &Evidence<'_>) -> Option<Listing> {
    listed(&Case::new(SUPPORTED.id, evidence, &RefCell::default())).ok()
}

pub(super) const SUPPORTED: Check = Check {
    id: id::FAC_01,
    name: "Supported List",
    suites: SUITES,
    clause: "x402 v2 §7.3.1; exact on Stellar, Versions supported",
    level: Level::Required,
    summary: "GET /supported gives kinds, extensions and signers, with a version 2 exact kind and valid signers for the run's kind of chain.",
    fix: "Answer GET /supported with all three fields, empty if need be. Give --target the URL that /supported, /verify and /settle are under.",
    cost: Cost::Free,
    negative: false,
    needs: &[],
    since: 1,
    revised_in: &[2],
    fixtures: &["facilitator-no-signers"],
    judge: supported,
};

fn supported(case: &Case<'_>) -> Ruling {
    let (body, rail) = (body(case)?, case.rail()?);
    let unsupported = |what: &str| {
        Err(Verdict::skip(
            SkipKind::Unsupported,
            format!("the facilitator lists no {what}"),
        ))
    };
    let is_kin = |kind: &&Value| {
        kind["network"]
            .as_str()
            .is_some_and(|it| it.starts_with(rail.namespace()))
    };
    let ours: Vec<_> = kinds(&body).filter(is_kin).collect();
    let mut problems = missing_fields(&body);
    if problems.is_empty() && ours.is_empty() {
        return unsupported(&format!("{} network", rail.name()));
    }

    let (mut warnings, mut networks) = (Vec::new(), Vec::new());
    for rail in rail.kin() {
        let (Some(kind), network) = (exact_kind(&body, rail), rail.caip2()) else {
            continue;
        };
        networks.push(network);
        if let Some(field) = rail.missing_from_kind(&kind["extra"]) {
            warnings.push(format!("the kind for {network} has no {field}, without which the official client will not pay"));
        }
        if signers(&body, rail).next().is_none() {
            warnings.push(format!("no signer is listed for {network}"));
        }
        let invalid =
            signers(&body, rail).filter(|it| it.as_str().and_then(|it| rail.address(it)).is_none());
        problems.extend(invalid.map(|it| {
            format!(
                "the signer {} is not an address on {}",
                shorten(&it.to_string()),
                rail.name()
            )
        }));
    }
    if networks.is_empty() && !ours.is_empty() {
        let wanted = format!(
            "version 2 exact on {}",
            Vec::from_iter(rail.kin().map(Rail::caip2)).join(" or ")
        );
        if problems.is_empty()
            && ours
                .iter()
                .all(|kind| kind["scheme"].as_str().is_some_and(|it| it != EXACT))
        {
            return unsupported(&format!("exact scheme on {}", rail.name()));
        } else if rail.knows_every_kin() {
            problems.push(format!("no kind is {wanted}"));
        } else if problems.is_empty() {
            return unsupported(&wanted);
        }
    }
    problems.dedup();
    Ok(Verdict::from_findings(
        &problems,
        &warnings,
        format!(
            "it lists exact on {}, and its signers",
            networks.join(" and ")
        ),
    ))
}

/// The listing, or the reason that nothing can be paid.
pub(super) fn listed(case: &Case<'_>) -> Result<Listing, Verdict> {
    let (case, rail) = (case.of(SUPPORTED.id), case.rail()?);
    let body = answered(&case)?;
    let kind = exact_kind(&body, rail).ok_or_else(|| {
        Verdict::skip(
            SkipKind::Unsupported,
            format!(
                "the facilitator does not list version 2 exact on {}",
                rail.caip2()
            ),
        )
    })?;
    let signers = rail.sponsors(
        &kind["extra"],
        signers(&body, rail).filter_map(Value::as_str),
    );
    Ok(Listing {
        extra: kind["extra"].clone(),
        signers,
    })
}

/// One broken list is one finding, so its dependants skip.
fn answered(case: &Case<'_>) -> Result<Value, Verdict> {
    body(case).map_err(|it| {
        Verdict::skip(
            SkipKind::Dependency,
            format!("FAC-01 did not pass: {}", it.detail),
        )
    })
}

fn body(case: &Case<'_>) -> Result<Value, Verdict> {
    let response = answer(case.exchange(probe::SUPPORTED)?)?;
    if !(200..300).contains(&response.status) {
        return Err(
            Verdict::fail(format!("GET /supported answered {}", response.status))
                .versus(200, response.status),
        );
    }
    Some(json(response)?)
        .filter(Value::is_object)
        .ok_or_else(|| Verdict::fail("GET /supported did not answer with a JSON object"))
}

fn missing_fields(body: &Value) -> Vec<String> {
    let is_kind = |kind: &Value| {
        kind["x402Version"].is_number() && kind["scheme"].is_string() && kind["network"].is_string()
    };
    let lists = body["signers"]
        .as_object()
        .is_some_and(|it| it.values().all(Value::is_array));
    let defaulted = ", though the official client does without it";
    let rules = [
        (
            body["kinds"].is_array(),
            "kinds is missing or not an array",
            "",
        ),
        (
            kinds(body).all(is_kind),
            "a kind lacks x402Version, scheme or network",
            "",
        ),
        (
            body["extensions"].is_array(),
            "extensions is missing or not an array",
            defaulted,
        ),
        (lists, "signers is missing or not a map of lists", defaulted),
    ];
    let broken = rules.into_iter().filter(|(holds, ..)| !holds);
    broken
        .map(|(_, problem, note)| format!("{problem}{note}"))
        .collect()
}

fn kinds(body: &Value) -> impl Iterator<Item = &Value> {
    body["kinds"].as_array().into_iter().flatten()
}

fn exact_kind(body: &Value, rail: Rail) -> Option<&Value> {
    kinds(body).find(|kind| {
        kind["x402Version"] == VERSION
            && kind["scheme"] == EXACT
            && patterns(rail).iter().any(|it| kind["network"] == *it)
    })
}

fn signers(body: &Value, rail: Rail) -> impl Iterator<Item = &Value> {
    (patterns(rail)
        .into_iter()
        .filter_map(|pattern| body["signers"][pattern].as_array()))
    .flatten()
}

fn patterns(rail: Rail) -> [String; 2] {
    [format!("{}:*", rail.namespace()), rail.caip2().to_owned()]
}
