//! X402-20 to -22: whether a buyer can act on the terms.

use counterfoil_record::{ErrorKind, SkipKind};

use counterfoil_wire::x402::EXACT;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::challenge::{challenge_json, options};
use super::offer::{NoOffer, opening_offer};
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::verdict::{Ruling, Verdict, quote, shorten};
use crate::{Check, Cost, Level, Need};

id::checks! {
    X402_20: WELL_FORMED,
    X402_21: ENVELOPE,
    X402_22: PAYABLE,
}

/// What simulating the advertised transfer showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", content = "error", rename_all = "kebab-case")]
pub enum Simulation {
    /// The payer could make it.
    Succeeds,
    /// With no payer to simulate from, the recipient could at least hold the token.
    Receivable,
    /// The asset's contract does not exist.
    NoToken,
    /// The payer can spend the token, yet the transfer fails with this error.
    Fails(String),
    /// The terms name another signing domain than the token's, whose name and version these are.
    OtherDomain(String),
    /// The recipient has no account for the token.
    NoAccount,
    /// The account that is to pay the fee has nothing to pay it with.
    NoFeePayer,
}

const SOUND_CHALLENGE: &[Need] = &[Need::Passed(id::X402_02), Need::Passed(id::X402_05)];

pub(super) const WELL_FORMED: Check = Check {
    id: id::X402_20,
    name: "Terms Well Formed",
    suites: SUITES,
    clause: "exact on Stellar, EVM and SVM, PaymentRequirements; x402 v2 §5.1.2",
    level: Level::Required,
    summary: "Each exact option on the run's kind of chain has a token as asset, an address as payTo, a positive integer amount, and its chain's extra: areFeesSponsored true on Stellar, name and version for EIP-3009, feePayer on Solana.",
    fix: "Use the token's address as asset and base units as amount (0.01 USDC is \"100000\" on Stellar, \"10000\" elsewhere), and copy extra from the facilitator's /supported.",
    cost: Cost::Free,
    negative: false,
    needs: SOUND_CHALLENGE,
    since: 1,
    revised_in: &[],
    fixtures: &["x402-decimal-amount", "x402-asset-code", "x402-unsponsored"],
    judge: well_formed,
};

fn well_formed(case: &Case<'_>) -> Ruling {
    let (challenge, rail) = (version_2(case)?, case.rail()?);
    let is_ours = |option: &Value| {
        option["scheme"] == EXACT && option["network"].as_str().is_some_and(|it| rail.is_kin(it))
    };
    let ours: Vec<_> = (options(&challenge).iter().enumerate())
        .filter(|(_, it)| is_ours(it))
        .collect();
    if ours.is_empty() {
        return Err(Verdict::skip(
            SkipKind::Unsupported,
            NoOffer::on_other_rails(rail, options(&challenge)),
        ));
    }
    let problems = ours.into_iter().flat_map(|(index, option)| {
        (rail.option_problems(option).into_iter()).map(move |it| format!("accepts[{index}].{it}"))
    });
    Ok(Verdict::from_findings(
        &Vec::from_iter(problems),
        &[],
        "the asset, recipient, amount and extra are well formed",
    ))
}

pub(super) const ENVELOPE: Check = Check {
    id: id::X402_21,
    name: "v2 Envelope Complete",
    suites: SUITES,
    clause: "x402 v2 §5.1.2, §6.1",
    level: Level::Required,
    summary: "The header itself has resource.url, each extension has info and schema, and any paymentFlow is a defined one.",
    fix: "Build the challenge once and put all of it in the header: v2 clients never read the body.",
    cost: Cost::Free,
    negative: false,
    needs: &[Need::Passed(id::X402_02), Need::Passed(id::X402_04)],
    since: 1,
    revised_in: &[],
    fixtures: &["x402-resource-in-body"],
    judge: envelope,
};

fn envelope(case: &Case<'_>) -> Ruling {
    let challenge = version_2(case)?;
    let mut problems = Vec::new();
    if challenge["resource"]["url"]
        .as_str()
        .is_none_or(str::is_empty)
    {
        problems.push("the header has no resource.url".to_owned());
    }
    if !matches!(challenge["extensions"], Value::Null | Value::Object(_)) {
        problems.push("extensions is not an object".to_owned());
    }
    for (name, extension) in challenge["extensions"].as_object().into_iter().flatten() {
        for part in ["info", "schema"]
            .into_iter()
            .filter(|part| !extension[part].is_object())
        {
            problems.push(format!("extension {} has no {part} object", quote(name)));
        }
    }
    for (index, option) in options(&challenge).iter().enumerate() {
        let flow = &option["extra"]["paymentFlow"];
        if !flow.is_null() && !matches!(flow.as_str(), Some("authorization" | "upfront" | "escrow"))
        {
            let flow = shorten(&flow.to_string());
            problems.push(format!(
                "accepts[{index}].extra.paymentFlow {flow} is not a defined flow"
            ));
        }
    }
    Ok(Verdict::from_findings(
        &problems,
        &[],
        "the header holds the whole challenge",
    ))
}

pub(super) const PAYABLE: Check = Check {
    id: id::X402_22,
    name: "Terms Can Be Paid",
    suites: SUITES,
    clause: "exact on Stellar, Protocol Flow step 3 and verification rule 5",
    level: Level::Derived,
    summary: "The advertised transfer succeeds in simulation. Nothing is signed, and a cause on the payer's side gives no verdict.",
    fix: "Fund payTo and give it a trustline to this very asset (code and issuer) or, on Solana, a token account. On EVM, give the token's own name and version. Or advertise a token that exists on this network.",
    cost: Cost::Free,
    negative: false,
    needs: SOUND_CHALLENGE,
    since: 1,
    revised_in: &[],
    fixtures: &["x402-no-trustline", "evm-x402-wrong-domain"],
    judge: payable,
};

pub(super) fn payable(case: &Case<'_>) -> Ruling {
    if case.options().chainless {
        let reason =
            "a run that cannot pay contacts only the target; pass --rpc-url to simulate the terms";
        return Err(Verdict::skip(SkipKind::NotApplicable, reason));
    }
    let offer = opening_offer(case)?;
    let simulation = case.reading(probe::SIMULATION)?;
    let problem = match &simulation {
        Simulation::Succeeds => {
            return Ok(Verdict::pass(
                "the advertised transfer succeeds in simulation",
            ));
        }
        Simulation::Receivable => {
            return Ok(Verdict::pass(
                "the token exists and the recipient can hold it",
            ));
        }
        Simulation::NoToken => format!("there is no token contract at {}", offer.token),
        Simulation::OtherDomain(own) => format!(
            "extra.name and extra.version are not the token's signing domain, which is {}",
            quote(own)
        ),
        Simulation::NoFeePayer => "extra.feePayer has nothing to pay the fee with".to_owned(),
        Simulation::NoAccount => format!(
            "the recipient {} has no account for the token",
            offer.pay_to
        ),
        Simulation::Fails(error) => match case.rail()?.recipient_problem(error) {
            Some(problem) => format!("the recipient {} {problem}", offer.pay_to),
            None => {
                let detail = format!(
                    "the transfer fails in simulation, and the cause may be either side's: {}",
                    quote(error)
                );
                return Err(Verdict::error(ErrorKind::Setup, detail));
            }
        },
    };
    Ok(Verdict::fail(format!(
        "nobody can pay these terms: {problem}"
    )))
}

fn version_2(case: &Case<'_>) -> Result<Value, Verdict> {
    let challenge = challenge_json(case)?;
    match challenge["x402Version"].as_f64() {
        Some(2.0) => Ok(challenge),
        _ => Err(Verdict::skip(SkipKind::Unsupported, NoOffer::NoChallenge)),
    }
}
