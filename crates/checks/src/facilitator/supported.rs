//! FAC-01: what the facilitator says that it supports.

use std::cell::RefCell;

use counterfoil_record::{Record, SkipKind};
use counterfoil_wire::stellar::{Network, parse_account, parse_address};
use counterfoil_wire::x402::{EXACT, VERSION};
use serde_json::Value;
use stellar_xdr::AccountId;

use super::answer::json;
use super::{SUITES, probe};
use crate::case::Case;
use crate::evidence::Evidence;
use crate::id;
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
    /// The accounts to try in FAC-09: the first and last listed. The official
    /// SDK lists its fee-bump account last.
    pub signers: Vec<AccountId>,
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
    summary: "GET /supported gives kinds, extensions and signers, with a version 2 exact kind for Stellar and valid Stellar signers.",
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
    let body = body(case)?;
    let is_stellar = |kind: &&Value| {
        kind["network"]
            .as_str()
            .is_some_and(|it| it.starts_with("stellar"))
    };
    let mut problems = missing_fields(&body);
    if problems.is_empty() && !kinds(&body).any(|kind| is_stellar(&kind)) {
        return Err(Verdict::skip(
            SkipKind::Unsupported,
            "the facilitator lists no Stellar network",
        ));
    }

    let (mut warnings, mut networks) = (Vec::new(), Vec::new());
    for network in Network::ALL {
        let Some(kind) = exact_kind(&body, network) else {
            continue;
        };
        networks.push(network.caip2());
        if kind["extra"]["areFeesSponsored"] == false {
            warnings.push(format!("the kind for {network} has extra.areFeesSponsored false, and the official client pays only if it is true"));
        } else if !kind["extra"]["areFeesSponsored"].is_boolean() {
            warnings.push(format!("the kind for {network} has no extra.areFeesSponsored, without which the official client will not pay"));
        }
        if signers(&body, network).next().is_none() {
            warnings.push(format!("no signer is listed for {network}"));
        }
        let invalid = signers(&body, network)
            .filter(|it| it.as_str().is_none_or(|it| parse_address(it).is_err()));
        problems.extend(invalid.map(|it| {
            format!(
                "the signer {} is not a Stellar address",
                shorten(&it.to_string())
            )
        }));
    }
    if networks.is_empty() && kinds(&body).any(|kind| is_stellar(&kind)) {
        if kinds(&body)
            .filter(is_stellar)
            .all(|kind| kind["scheme"].as_str().is_some_and(|it| it != EXACT))
            && problems.is_empty()
        {
            return Err(Verdict::skip(
                SkipKind::Unsupported,
                "the facilitator lists no exact scheme on Stellar",
            ));
        }
        problems.push("no kind is version 2 exact on stellar:testnet or stellar:pubnet".to_owned());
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
    let (case, network) = (case.of(SUPPORTED.id), case.network()?);
    let body = answered(&case)?;
    let kind = exact_kind(&body, network).ok_or_else(|| {
        Verdict::skip(
            SkipKind::Unsupported,
            format!("the facilitator does not list version 2 exact on {network}"),
        )
    })?;
    let mut accounts = signers(&body, network).filter_map(|it| parse_account(it.as_str()?).ok());
    let mut signers: Vec<_> = [accounts.next(), accounts.last()]
        .into_iter()
        .flatten()
        .collect();
    signers.dedup();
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

fn exact_kind(body: &Value, network: Network) -> Option<&Value> {
    kinds(body).find(|kind| {
        kind["x402Version"] == VERSION
            && kind["scheme"] == EXACT
            && (kind["network"] == network.caip2() || kind["network"] == "stellar:*")
    })
}

fn signers(body: &Value, network: Network) -> impl Iterator<Item = &Value> {
    let lists = ["stellar:*", network.caip2()]
        .into_iter()
        .filter_map(|pattern| body["signers"][pattern].as_array());
    lists.flatten()
}
