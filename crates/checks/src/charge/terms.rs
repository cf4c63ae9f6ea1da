//! MPP-22: the terms of a charge can be read and paid.

use counterfoil_record::Suite;
use counterfoil_wire::mpp::{Challenge, ChargeTerms, TermsError};
use serde_json::Value;

use super::SUITES;
use crate::case::Case;
use crate::id;
use crate::mpp::{chosen_in, offered, opening};
use crate::refusal::response;
use crate::verdict::{Ruling, Verdict, shorten};
use crate::{Check, Cost, Level, Need};

id::checks! {
    MPP_22: WELL_FORMED,
}

pub(super) const WELL_FORMED: Check = Check {
    id: id::MPP_22,
    name: "Charge Terms Well Formed",
    suites: SUITES,
    clause: "Stellar charge §4.1, §4.2; charge intent §5.1.2",
    level: Level::Required,
    summary: "Each Stellar charge has an integer amount, a contract as currency, a valid recipient, a CAIP-2 network, a boolean feePayer if any, and no expiry of its own.",
    fix: "Give amount in base units as a string, currency as a C address and methodDetails.network as stellar:testnet or stellar:pubnet. Expiry belongs in the challenge's expires alone.",
    cost: Cost::Free,
    negative: false,
    needs: &[Need::Passed(id::MPP_20)],
    since: 1,
    revised_in: &[],
    fixtures: &["mpp-charge-bare-network"],
    judge: well_formed,
};

fn well_formed(case: &Case<'_>) -> Ruling {
    let exchange = opening(case)?;
    chosen_in(case, exchange)?;
    let charges = offered(
        &response(exchange)?.headers,
        Suite::MppCharge,
        case.network()?,
    );
    let problems: Vec<String> = charges.iter().filter_map(problem).collect();
    let pass = "the amount, currency, recipient and network are well formed";
    Ok(Verdict::from_findings(&problems, &[], pass))
}

fn problem(challenge: &Challenge) -> Option<String> {
    let request: Value = challenge.terms().unwrap_or_default();
    match ChargeTerms::of(challenge) {
        Err(error) => {
            let from_sdk = match &error {
                TermsError::Network(unknown) => unknown.0 == "testnet",
                _ => request.is_object() && request["methodDetails"]["network"].is_null(),
            };
            let hint = match from_sdk {
                true => ", which the official SDK's README and buyer let pass",
                false => "",
            };
            Some(format!("{}{hint}", shorten(&error.to_string())))
        }
        Ok(_) => (request
            .get("expires")
            .or(request["methodDetails"].get("expires")))
        .map(|_| "`request` repeats the expiry".to_owned()),
    }
}
