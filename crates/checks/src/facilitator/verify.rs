//! FAC-02 and FAC-04 to -10: `/verify` accepts a valid payment, and no other.

use counterfoil_record::{Exchange, Payment, SkipKind, Status};

use counterfoil_wire::x402::{FacilitatorRequest, Requirements};

use super::answer::{Reply, all_refused, may_be_outage, reply_to_bad, verified};
use super::supported::listed;
use super::{Flaw, SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::rail::Fate;
use crate::refusal::Control;
use crate::verdict::{Ruling, Verdict};
use crate::{Check, Cost, Level, Need};

id::checks! {
    FAC_02: ACCEPTS,
    FAC_04: PROTOCOL,
    FAC_05: SHAPE,
    FAC_06: TERMS,
    FAC_07: ENTRIES,
    FAC_08: EXPIRY,
    FAC_09: SAFETY,
    FAC_10: SIMULATION,
}

pub(super) const AFTER_VERIFY: &[Need] = &[Need::Probed(id::FAC_02)];

pub(super) const ACCEPTS: Check = Check {
    id: id::FAC_02,
    name: "Verify Accepts and Writes Nothing",
    suites: SUITES,
    clause: "x402 v2 §7.1",
    level: Level::Must,
    summary: "A valid payment is called valid twice in a row, with the buyer as payer, and is still unspent when it expires.",
    fix: "Only decode and simulate in /verify: submit nothing and reserve nothing. If the facilitator admits only some assets or prices, pass --asset or --price.",
    cost: Cost::IfFaulty(2),
    negative: false,
    needs: &[Need::Probed(id::FAC_01)],
    since: 1,
    revised_in: &[2],
    fixtures: &[
        "facilitator-verify-submits",
        "facilitator-refuses-everything",
    ],
    judge: accepts,
};

fn accepts(case: &Case<'_>) -> Ruling {
    listed(case)?;
    let payment = case.payment(probe::VALID)?;
    if let Fate::Spent(settlement) = case.fate(payment) {
        let hash = &settlement.tx_hash;
        let verdict = Verdict::fail(format!("a payment sent only to /verify settled in {hash}"));
        return Ok(verdict.versus("nothing on chain", hash).referring_to(hash));
    }
    let (sendings, buyer) = (case.sendings(payment), case.payer()?);
    // A request that met a gateway or an internal error was sent again, and only the last stands.
    let stands = |it: &Exchange| !may_be_outage(it) || sendings.last() == Some(&it);
    let replies: Vec<_> = (sendings.iter().filter(|it| stands(it)))
        .filter_map(|it| Some((it, Reply::of(it).ok()?)))
        .collect();
    for ((exchange, reply), time) in replies.iter().zip(["first", "second"]) {
        if reply.decision() != Some(true) {
            case.answered_before_expiry(payment, exchange)?;
            let detail = format!("a valid payment got {} the {time} time", reply.summary());
            return Ok(Verdict::fail(detail).versus("isValid:true", reply.summary()));
        }
        if let Some(failure) = reply.wrong_payer(buyer, case.rail()?) {
            return Ok(failure);
        }
    }
    if replies.len() < 2 {
        sendings.iter().try_for_each(|it| Reply::of(it).map(drop))?;
        return Err(Verdict::unprobed());
    }
    case.spender(payment)?;
    Ok(Verdict::pass(
        "a valid payment was called valid twice, and never reached the chain",
    ))
}

/// What the checks of `/verify` have in common.
const INVALID: Check = Check {
    negative: true,
    needs: AFTER_VERIFY,
    judge: invalid,
    ..ACCEPTS
};

pub(super) const PROTOCOL: Check = Check {
    id: id::FAC_04,
    name: "Protocol Fields",
    clause: "exact on Stellar, verification rule 1",
    summary: "A sound transfer is invalid under version 1, under another scheme on either side, and when it accepts another network than the terms name.",
    fix: "Compare x402Version, both schemes and both networks before looking at the transaction.",
    cost: Cost::IfFaulty(4),
    fixtures: &[
        "facilitator-any-version",
        "facilitator-any-scheme",
        "facilitator-any-network",
    ],
    ..INVALID
};

pub(super) const SHAPE: Check = Check {
    id: id::FAC_05,
    name: "Transaction Shape",
    clause: "exact on Stellar, verification rule 2",
    summary: "Two operations, a classic payment, a host function that is not a call, another function and a fourth argument are each invalid. On Solana, an extra instruction and a plain Transfer are. It does not apply on EVM.",
    fix: "Require exactly one operation: a contract call of transfer, with three arguments. On Solana, allow only the compute limit and price, TransferChecked, and then Memo and Lighthouse.",
    cost: Cost::IfFaulty(5),
    fixtures: &["facilitator-first-operation"],
    ..INVALID
};

pub(super) const TERMS: Check = Check {
    id: id::FAC_06,
    name: "Transfer Terms",
    clause: "exact on Stellar, verification rule 2",
    summary: "A sound transfer is invalid if it is of another asset, goes to another account than payTo, or is 1 below, 1 above or 2^64 below the price.",
    fix: "Compare the contract, the recipient and the amount with the requirements, for equality, with the amount as a 128-bit integer.",
    cost: Cost::IfFaulty(5),
    fixtures: &[
        "facilitator-any-asset",
        "facilitator-any-recipient",
        "facilitator-at-least",
        "facilitator-64-bit-amount",
    ],
    ..INVALID
};

pub(super) const ENTRIES: Check = Check {
    id: id::FAC_07,
    name: "Authorization Entries",
    clause: "exact on Stellar, verification rule 3",
    summary: "A transfer is invalid with no entries, or with an entry that is unsigned, corrupted, signed for another network, on source-account credentials or has a sub-invocation. On EVM: corrupted, signed for another chain, or a permit for another spender. On Solana: unsigned, corrupted, or with another memo than extra.memo.",
    fix: "Require a signed address entry for the payer, with no sub-invocations, before simulating. A simulation of a call with no entries only records them, and succeeds. On EVM and Solana, check the payer's signature, the permit's spender and the memo yourself.",
    cost: Cost::IfFaulty(6),
    fixtures: &[
        "facilitator-recorded-auth",
        "facilitator-ignores-signature",
        "facilitator-source-credentials",
        "facilitator-sub-invocations",
        "evm-facilitator-any-spender",
        "solana-facilitator-any-memo",
    ],
    ..INVALID
};

pub(super) const EXPIRY: Check = Check {
    id: id::FAC_08,
    name: "Expiry Window",
    clause: "exact on Stellar, verification rules 3 and 5",
    summary: "An entry that expired 5 ledgers ago is invalid, and so is one that expires at twice the window plus 20 ledgers. On EVM, an expired authorization and one that is not yet valid are; on Solana, an expired blockhash.",
    fix: "Refuse an expiration beyond the latest ledger plus maxTimeoutSeconds divided by the ledger time, and simulate against the current ledger.",
    cost: Cost::IfFaulty(1),
    fixtures: &[
        "facilitator-ignores-expiry",
        "facilitator-no-expiry-bound",
        "evm-facilitator-ignores-valid-after",
    ],
    ..INVALID
};

pub(super) const SAFETY: Check = Check {
    id: id::FAC_09,
    name: "Facilitator Cannot Be Made to Pay",
    clause: "exact on Stellar, verification rule 4; exact scheme, Facilitator safety",
    summary: "A payment is invalid if it names a listed signer as transaction source, as operation source, in an extra entry or as the payer of 1 base unit. On Solana, also if the fee payer is in an instruction's accounts, or the compute price is 100 lamports. These go to /verify only. It does not apply on EVM.",
    fix: "Refuse a transaction that names any of your accounts, the fee-bump account included, as a source, as the payer or in an authorization entry or instruction. On Solana, bound the compute price.",
    cost: Cost::IfFaulty(6),
    fixtures: &[
        "facilitator-no-self-check",
        "solana-facilitator-any-compute-price",
        "solana-facilitator-fee-payer-in-accounts",
    ],
    judge: safety,
    ..INVALID
};

pub(super) const SIMULATION: Check = Check {
    id: id::FAC_10,
    name: "Simulation Decides",
    clause: "exact on Stellar, verification rules 4 and 5",
    summary: "A well-signed payment from an account with no balance is invalid. On Stellar, so is a transfer to the asset's issuer, which simulates but emits a burn and credits nobody.",
    fix: "Simulate every payment, and require that its only event is the transfer of the price from the payer to payTo.",
    cost: Cost::IfFaulty(2),
    revised_in: &[2],
    fixtures: &["facilitator-never-simulates", "facilitator-ignores-events"],
    ..INVALID
};

/// The valid payment that `/verify` accepted.
pub(super) fn control<'r>(case: &Case<'r>) -> Result<Control<'r>, Verdict> {
    listed(case)?;
    case.of(ACCEPTS.id).control_where(probe::VALID, verified)
}

fn invalid(case: &Case<'_>) -> Ruling {
    let control = control(case)?;
    let signers = listed(case)?.signers.len();
    let mut parts = Vec::new();
    let (rail, terms) = (
        case.rail()?,
        terms_in(control.exchange).ok_or_else(Verdict::unprobed)?,
    );
    let applies = |flaw: &&Flaw| {
        flaw.check() == case.id()
            && (rail.can_have(flaw.defect(), &terms) || !case.payments(flaw.label()).is_empty())
    };
    let flaws: Vec<_> = Flaw::ALL.iter().filter(applies).collect();
    if flaws.is_empty() {
        let reason = format!(
            "on {} the facilitator builds the transaction itself, and a payment has no part in it that could be wrong in this way",
            rail.name()
        );
        return Err(Verdict::skip(SkipKind::NotApplicable, reason));
    }
    for &flaw in flaws {
        let wanted = if flaw.names_signer() { signers } else { 1 };
        let payments = case.payments(flaw.label());
        parts.extend(
            payments
                .iter()
                .map(|it| called_invalid(case, it, flaw, control)),
        );
        if wanted == 0 {
            parts.push(Err(Verdict::skip(
                SkipKind::Dependency,
                "the facilitator lists no signer (see FAC-01)",
            )));
        } else if payments.len() < wanted {
            parts.push(Err(unsent(case, flaw)));
        }
    }
    Ok(all_refused(parts, "called invalid"))
}

fn terms_in(exchange: &Exchange) -> Option<Requirements> {
    let message: FacilitatorRequest =
        serde_json::from_str(exchange.request.body.as_deref()?).ok()?;
    Some(message.payment_requirements)
}

fn safety(case: &Case<'_>) -> Ruling {
    let verdict = invalid(case)?;
    let signers = listed(case)?.signers;
    let ([_, last], Status::Fail) = (signers.as_slice(), verdict.status()) else {
        return Ok(verdict);
    };
    let flaws = Flaw::ALL.iter().filter(|it| it.names_signer());
    let like_sdk = flaws
        .flat_map(|flaw| case.payments(flaw.label()))
        .all(|it| involves(case, it, last) == case.sendings(it).into_iter().any(verified));
    Ok(match like_sdk {
        true => verdict.and("each named the last listed signer, as with the official SDK, which does not screen its fee-bump account"),
        false => verdict,
    })
}

/// Whether a payment claims an account's authority, as a source or in an entry.
fn involves(case: &Case<'_>, payment: &Payment, account: &String) -> bool {
    case.authorization(payment).is_some_and(|it| {
        let mut named = (it.source.iter().chain(&it.operation_source)).chain(&it.cosigners);
        named.any(|it| it == account)
    })
}

fn unsent(case: &Case<'_>, flaw: Flaw) -> Verdict {
    if flaw == Flaw::Burn && matches!(case.reading::<Option<String>>(probe::ISSUER), Ok(None)) {
        return case.unsent(flaw.what(), "the asset has no issuer");
    }
    Verdict::unprobed()
}

fn called_invalid<'r>(
    case: &Case<'r>,
    payment: &'r Payment,
    flaw: Flaw,
    control: Control<'r>,
) -> Ruling {
    case.as_labelled(payment)?;
    let (what, sendings) = (flaw.what(), case.sendings(payment));
    if let Some(accepted) = sendings.iter().find(|it| verified(it)) {
        return Ok(Verdict::fail(format!("{what} was called valid"))
            .versus("isValid:false", "isValid:true")
            .seen_in(accepted));
    }
    if let Fate::Spent(settlement) = case.fate(payment) {
        return Ok(Verdict::fail(format!(
            "{what} was sent only to /verify, yet settled in {}",
            settlement.tx_hash
        )));
    }
    let exchange = sendings.last().ok_or_else(Verdict::unprobed)?;
    let verdict = reply_to_bad(case, exchange)?.refusal_of(what);
    if verdict.held() {
        if flaw != Flaw::Expired {
            case.in_time(payment, exchange, control)?;
        }
        case.spender(payment)?;
    }
    Ok(verdict)
}
