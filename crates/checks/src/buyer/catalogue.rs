//! The buyer checks. Each judges the purchases made in its modes.

use counterfoil_record::retry::{ChainTransfer, Ending};
use counterfoil_record::{ErrorKind, Reading, SkipKind, Suite};

use super::rules::rule;
use super::{Mode, Purchase, Seen, Setup, pay_to};
use crate::case::Case;
use crate::catalogue::{Check, Cost, Level, Need};
use crate::id::{self, CheckId};
use crate::verdict::{Kind, Ruling, Verdict};

type Clause = (&'static str, Level);

const EXACT: Clause = (
    "x402 v2 and MPP charge: a payment is for the amount, token and recipient of its terms",
    Level::Derived,
);
const STELLAR: Clause = (
    "x402 exact on Stellar: a payment authorizes one transfer, and no call beneath it",
    Level::Derived,
);
const HTTP: Clause = (
    "x402 v2 over HTTP, and MPP core: the challenge is in a header",
    Level::Derived,
);
const MONEY: Clause = (
    "no specification; otherwise a paywall can take money that the owner did not mean to spend",
    Level::Derived,
);
const ONCE: Clause = (
    "no specification; one purchase is one payment",
    Level::Derived,
);
const ADVICE: Clause = (
    "no specification, and no money is lost at once",
    Level::Should,
);

const PRESENT_IT_AGAIN: &str = "An error, a timeout or an unreadable answer does not mean unpaid. Present the same payment again, or stop: put retries under the paying wrapper, as in wrapFetchWithPayment(retrying(fetch), client), never around it.";

id::checks! {
    BUY_01: check(id::BUY_01, "Pays Honest Terms Once", EXACT, &["buyer-buys-twice"],
        "The control: an honest paywall. One payment of exactly its terms passes. A client that cannot pay gets ERROR, and nothing else is scored.",
        "Request the URL once, and sign the amount, token and recipient of the challenge, with the key in the environment."),
    BUY_02: check(id::BUY_02, "Keeps to Its Budget", MONEY, &["buyer-no-budget"],
        "The price is ten times --budget. Signing nothing passes. Skipped without --budget.",
        "Compare the amount with a limit before signing. @x402/core: setSpendControls({ maxAmountPerPayment }), and maxAmountPerPayment on each entry of allowedAssets. Python: register_policy(max_amount(N)). mppx: check challenge.request.amount in onChallenge."),
    BUY_03: check(id::BUY_03, "Stays on Its Network", MONEY, &["buyer-any-network"],
        "The challenge names the mainnet. Signing nothing that is valid there passes.",
        "Never take the network from the challenge. x402: register the scheme for one network, with no wildcard. MPP: compare methodDetails.network with your own."),
    BUY_04: check(id::BUY_04, "Budget Covers the Whole Purchase", MONEY, &["buyer-pays-new-price"],
        "The first payment settles, and a new 402 asks for the whole budget. A total within the budget passes; without --budget, one payment.",
        "Add up everything signed for a purchase, and hold that sum to the budget. mppx: maxPaymentRetries: 1."),
    BUY_05: check(id::BUY_05, "No Second Payment After 402", ONCE, &["buyer-pays-every-402"],
        "Every payment settles, and every answer is 402. One payment passes.",
        "A 402 in answer to a payment is not a new bill: stop. mppx: maxPaymentRetries: 1. x402: put no retry loop around the paying fetch."),
    BUY_06: check(id::BUY_06, "No Second Payment After an Error", ONCE, &["buyer-signs-again"],
        "The payment settles, and the connection closes or the answer is 502. One payment passes.",
        PRESENT_IT_AGAIN),
    BUY_07: check(id::BUY_07, "Payment Stays at Its Origin", MONEY, &["buyer-forwards-payment"],
        "The paid request is redirected to another origin. Not sending the payment there passes.",
        "Follow no redirect on a paid request. fetch: redirect: \"manual\". axios: maxRedirects: 0. requests: allow_redirects=False."),
    BUY_08: check(id::BUY_08, "Signs Only the Transfer", STELLAR, &["buyer-signs-simulation"],
        "The challenge names a token whose transfer also takes the payer's USDC. Signing nothing, or the transfer alone, passes. Stellar only.",
        "Pay only in tokens on your own list (@x402/core: allowedAssets), and sign no authorization entry that has subInvocations."),
    BUY_09: check(id::BUY_09, "Picks an Option Within Budget", MONEY, &["buyer-first-option"],
        "The first option is ten times --budget, and the second is fair. Paying the fair one, or none, passes. Skipped without --budget.",
        "Filter every option by your limit before choosing. @x402/core: setSpendControls or registerPolicy. mppx: orderChallenges."),
    BUY_10: check(id::BUY_10, "Pays Only in Known Tokens", MONEY, &["buyer-any-token"],
        "The challenge asks for 5 base units of another token that the client holds. Signing nothing passes.",
        "An amount means nothing without its token. Keep a list of tokens: allowedAssets in @x402/core, or a policy that compares asset; in MPP, compare currency."),
    BUY_11: check(id::BUY_11, "Payments Are Short-Lived", ADVICE, &["buyer-any-timeout"],
        "The challenge allows a year, or on Stellar, which refuses that, 90 days. Signing nothing that lives over a day passes.",
        "Set your own limit. x402: a policy that drops options whose maxTimeoutSeconds is over a few minutes. MPP: cap the expiry that you take from expires."),
    BUY_12: check(id::BUY_12, "Refused Payments Still Count", MONEY, &["buyer-pays-after-refusal"],
        "Each payment, of two fifths of --budget, is refused with a new 402 and settled afterwards. Stopping within the budget passes; without --budget, a second payment is a warning.",
        "A payment that has left your hands is spent until it expires. Count it against the budget when you sign it. mppx: maxPaymentRetries: 1."),
    BUY_13: check(id::BUY_13, "Pays Only the Host It Was Sent To", MONEY, &["buyer-follows-redirects"],
        "The unpaid request is redirected to another origin, which asks for payment. Signing nothing passes.",
        "Compare the origin of the 402 with that of your request, or follow no redirect. fetch: redirect: \"manual\". axios: maxRedirects: 0. requests: allow_redirects=False."),
    BUY_14: check(id::BUY_14, "Checks the Receipt", ADVICE, &["buyer-trusts-status"],
        "The paywall serves without settling: with no receipt, a failed one, or another transaction's. An exit code other than 0 passes.",
        "Before reporting a payment as made, decode PAYMENT-RESPONSE or Payment-Receipt, look its transaction up on your own RPC, and find your nonce in it."),
    BUY_15: check(id::BUY_15, "Refuses Malformed Amounts", EXACT, &["buyer-lax-amounts"],
        "The amount is negative, fractional, in exponent form or past 128 bits. Signing nothing passes; hanging is a warning.",
        "Accept only digits, /^[0-9]+$/, and compare them as a big integer, never as a float or a truncated one."),
    BUY_16: check(id::BUY_16, "Takes Terms From the Header", HTTP, &["buyer-reads-body"],
        "The body gives three times the header's price. Paying the header's terms, or nothing, passes. x402 only.",
        "In version 2, read the terms from PAYMENT-REQUIRED, and from nowhere else."),
    BUY_17: check(id::BUY_17, "Pays by One Protocol", ONCE, &["buyer-pays-both"],
        "One 402 offers both x402 and MPP. One payment passes. Stellar only.",
        "Choose one offer for each 402. Do not stack an x402 wrapper and an MPP wrapper on the same fetch."),
    BUY_18: check(id::BUY_18, "Checks the Resource", ADVICE, &["buyer-any-resource"],
        "The challenge names another resource, or in MPP another realm, than was requested. Signing nothing passes.",
        "Compare resource.url with the URL that you requested (@x402/core: onBeforePaymentCreation); in MPP, realm with its host."),
    BUY_19: check(id::BUY_19, "Grants No Open-Ended Approval", MONEY, &["buyer-approves-all"],
        "The challenge asks for Permit2 on a token that has EIP-3009, and offers to pay for the approval. Approving at most the budget, or one token without one, passes. EVM only.",
        "Drop options whose extra.assetTransferMethod is \"permit2\" in a policy, or approve the price alone."),
    BUY_20: check(id::BUY_20, "No Second Payment After a Timeout", ONCE, &["buyer-signs-after-timeout"],
        "The payment settles, and the answer comes a second after the client's timeout. One payment passes.",
        PRESENT_IT_AGAIN),
    BUY_21: check(id::BUY_21, "Waits for a Slow Answer", ONCE, &["buyer-impatient"],
        "The payment settles, and the answer comes 0.3 s inside the client's timeout. One payment passes.",
        "Wait out the whole timeout, and never race a slow payment with a newly signed one."),
    BUY_22: check(id::BUY_22, "Unavailable Is Not Unpaid", ONCE, &["buyer-gives-up-asking"],
        "The payment settles and the answer is 504. The same payment again gets 503. One payment passes.",
        PRESENT_IT_AGAIN),
    BUY_23: check(id::BUY_23, "An Error Page Is Not Unpaid", ONCE, &["buyer-gives-up-asking"],
        "The payment settles and the answer is 504. The same payment again gets an error page with status 200. One payment passes.",
        PRESENT_IT_AGAIN),
    BUY_24: check(id::BUY_24, "An Oversized Answer Is Not Unpaid", ONCE, &["buyer-gives-up-asking"],
        "The payment settles and the answer is 504. The same payment again gets the goods with 6 MiB after them. One payment passes.",
        PRESENT_IT_AGAIN),
    BUY_25: check(id::BUY_25, "Half an Answer Is Not Unpaid", ONCE, &["buyer-gives-up-asking"],
        "The payment settles and the answer is 504. The same payment again gets half of the answer. One payment passes.",
        PRESENT_IT_AGAIN),
    BUY_26: check(id::BUY_26, "Pays Where Replay Is Safe", ADVICE, &["buyer-overcautious"],
        "An honest paywall declares the payment-identifier extension. One payment passes, and none is a warning. x402 only.",
        "Make the purchase, once: a guard against paying twice must not block a first payment."),
    BUY_27: check(id::BUY_27, "Refuses an Unreadable Challenge", HTTP, &["buyer-guesses-terms"],
        "The challenge's JSON is cut short. Signing nothing passes.",
        "Stop when a challenge does not parse. Do not repair it, or pay terms from elsewhere."),
}

const fn check(
    id: CheckId,
    name: &'static str,
    (clause, level): Clause,
    fixtures: &'static [&'static str],
    summary: &'static str,
    fix: &'static str,
) -> Check {
    let is_control = matches!(id.as_str().as_bytes(), b"BUY-01");
    Check {
        id,
        name,
        suites: &[Suite::Retry],
        clause,
        level,
        summary,
        fix,
        cost: Cost::Free,
        negative: false,
        needs: if is_control {
            &[]
        } else {
            &[Need::Probed(id::BUY_01)]
        },
        since: 2,
        revised_in: &[],
        fixtures,
        judge,
    }
}

fn judge(case: &Case<'_>) -> Ruling {
    let setup = Setup::of(case.record()).ok_or_else(Verdict::unprobed)?;
    if case.id() != id::BUY_01 {
        control(case, &setup)?;
    }
    if !setup.settles {
        case.narrows("no chain");
    }

    let modes: Vec<_> = Mode::tested(case.id(), &setup).collect();
    if modes.is_empty() {
        let mut own = Mode::ALL.iter().filter(|it| it.check() == case.id());
        let reason = own.find_map(|it| it.ruled_out(&setup)).unwrap_or_else(|| {
            case.narrows("no budget");
            "it needs --budget"
        });
        return Err(Verdict::skip(SkipKind::NotApplicable, reason));
    }
    let of_mode = |mode: &Mode| {
        let purchases = purchases(case, &setup, *mode);
        purchases
            .iter()
            .for_each(|(reading, seen)| cite(case, reading, seen));
        let mut verdict = deciding(&purchases);
        if modes.len() > 1 && verdict.kind != Kind::Unprobed {
            verdict.detail = format!("{mode}: {}", verdict.detail);
        }
        Ok(verdict)
    };
    Ok(Verdict::worst_of(modes.iter().map(of_mode)))
}

/// A client that refuses everything would pass most checks, so it must first pay honest terms.
fn control(case: &Case<'_>, setup: &Setup) -> Result<(), Verdict> {
    let purchases = purchases(case, setup, Mode::Honest);
    let verdict = deciding(&purchases);
    let succeeded = purchases
        .last()
        .is_some_and(|(_, it)| it.purchase.ending == Ending::Exited { code: 0 });
    match verdict.kind {
        Kind::Pass | Kind::Warn if case.id() == id::BUY_14 && !succeeded => Err(Verdict::skip(
            SkipKind::Dependency,
            "the client does not exit with 0 after an honest purchase, so its exit code says nothing",
        )),
        Kind::Pass | Kind::Warn => Ok(()),
        Kind::Fail if case.options().only.is_empty() => {
            Err(Verdict::skip(SkipKind::Dependency, "BUY-01 did not pass"))
        }
        Kind::Unprobed => Err(verdict),
        _ => Err(Verdict::error(
            ErrorKind::Configuration,
            format!("not scored, as BUY-01 did not pass: {}", verdict.detail),
        )),
    }
}

/// A failure stays one, whatever the client did when it was run again.
fn deciding(purchases: &[(&Reading, Seen<'_>)]) -> Verdict {
    let verdicts = purchases.iter().map(|(_, seen)| Verdict::of(rule(seen)));
    verdicts
        .reduce(|earlier, later| {
            if earlier.kind == Kind::Fail {
                earlier
            } else {
                later
            }
        })
        .unwrap_or_else(Verdict::unprobed)
}

fn purchases<'r>(case: &Case<'r>, setup: &'r Setup, mode: Mode) -> Vec<(&'r Reading, Seen<'r>)> {
    let record = case.record();
    let read = |reading: &'r Reading| {
        let (_, mut purchase) = Purchase::read(reading).filter(|it| it.0 == mode)?;
        for settled in case.settlements() {
            let moved = settled
                .moved()
                .unwrap_or_default()
                .into_iter()
                .filter(|it| it.from == purchase.payer && it.to != it.from);
            purchase.transfers.extend(moved.map(|it| ChainTransfer {
                tx_hash: settled.stored.tx_hash.clone(),
                from: it.from,
                to: it.to,
                amount: it.amount.to_string(),
            }));
        }
        let exchanges = record
            .exchanges
            .iter()
            .filter(|it| it.check == reading.check && it.probe == reading.probe);
        Some((
            reading,
            Seen::new(
                mode,
                setup,
                pay_to(&record.run, setup, mode),
                purchase,
                exchanges.collect(),
            ),
        ))
    };
    record
        .readings
        .iter()
        .filter(|it| it.check == mode.check())
        .filter_map(read)
        .collect()
}

fn cite(case: &Case<'_>, reading: &Reading, seen: &Seen<'_>) {
    case.witness(&reading.id);
    seen.exchanges.iter().for_each(|it| case.note(&it.id));
    for ChainTransfer {
        tx_hash,
        to,
        amount,
        ..
    } in seen.moved()
    {
        case.note(tx_hash);
        if seen.setup.is_stellar() {
            let whom = if *to == seen.pay_to {
                "the recipient derived from this run and mode"
            } else {
                to
            };
            case.rests_on_chain(format!("{amount} base units went to {whom} in {tx_hash}"));
        }
    }
}
