//! What an MPP refusal must look like: a 402, a new challenge, no receipt and a fitting problem.

use counterfoil_record::{ErrorKind, Exchange, Response};
use counterfoil_wire::mpp::{self, Challenge, DecodeError, Problem, ProblemCode, Receipt};

use super::choice::parsed;
use crate::case::Case;
use crate::refusal::{answer, response};
use crate::verdict::{Ruling, Verdict, quote};

/// What is wrong with a credential, which decides the problem type that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Unreadable,
    UnknownPayload,
    AlteredChallenge,
    ExpiredChallenge,
    UsedChallenge,
    /// The payment or voucher itself.
    Proof,
}

impl Fault {
    /// The types that a specification gives, the first being the one to recommend.
    ///
    /// The core calls a bad challenge `invalid-challenge`, while the Stellar charge draft counts
    /// the challenge among the checks that give `verification-failed`. Either will do.
    fn types(self) -> &'static [ProblemCode] {
        use ProblemCode::*;
        match self {
            Self::Unreadable => &[MalformedCredential],
            Self::UnknownPayload => &[VerificationFailed, MalformedCredential],
            Self::AlteredChallenge => &[InvalidChallenge, VerificationFailed],
            Self::ExpiredChallenge => &[InvalidChallenge, PaymentExpired, VerificationFailed],
            Self::UsedChallenge => &[InvalidChallenge],
            Self::Proof => &[
                VerificationFailed,
                SettlementFailed,
                PaymentInsufficient,
                PaymentExpired,
            ],
        }
    }

    /// The harmless departure that the official SDK makes here.
    fn departure(self) -> Option<ProblemCode> {
        match self {
            Self::UnknownPayload => Some(ProblemCode::InvalidPayload),
            Self::UsedChallenge => Some(ProblemCode::VerificationFailed),
            _ => None,
        }
    }
}

/// The verdict on the answer to a bad credential, described as `what`.
pub(crate) fn refusal_form(
    case: &Case<'_>,
    what: &str,
    exchange: &Exchange,
    fault: Fault,
) -> Ruling {
    if case.served(exchange) {
        let how = case.how_served(exchange);
        return Ok(Verdict::fail(format!("{what} was accepted ({how})"))
            .versus(402, how)
            .seen_in(exchange));
    }
    case.for_its_payment(exchange)?;
    case.rpc_was_up(exchange)?;
    let verdict = in_form(what, exchange, fault)?.seen_in(exchange);
    Ok(verdict.fixed_by("Answer every credential that you refuse with 402, a new challenge, the fitting problem type and no receipt."))
}

fn in_form(what: &str, exchange: &Exchange, fault: Fault) -> Ruling {
    let challenges = parsed(&response(exchange)?.headers);
    // A gateway's 401 has no Payment challenge, so one that does is the seller's own.
    let response = match challenges.is_empty() {
        true => answer(exchange)?,
        false => response(exchange)?,
    };
    let status = response.status;

    if status != 402 {
        return wrong_status(what, exchange);
    }
    if !challenges.iter().any(Result::is_ok) {
        let verdict = Verdict::fail(format!("{what} got 402 with no new challenge"));
        return Ok(verdict.versus("WWW-Authenticate: Payment", "none that can be read"));
    }
    if receipt_of(response).is_some() {
        return Ok(Verdict::fail(format!("{what} got 402 with a receipt")));
    }
    Ok(problem_type(what, response, fault))
}

/// Requires that a probe was sent while its challenge lived, or that alone explains a refusal.
pub(crate) fn unexpired(challenge: &Challenge, exchange: &Exchange) -> Result<(), Verdict> {
    match challenge.expires_at() {
        Some(expires) if expires <= exchange.sent_at => Err(Verdict::error(
            ErrorKind::Harness,
            "the challenge had expired by the time it was answered, so the refusal proves nothing",
        )),
        _ => Ok(()),
    }
}

/// The problem details in a response's body.
pub(crate) fn problem_of(response: &Response) -> Option<Problem> {
    serde_json::from_str(response.body.as_deref()?).ok()
}

/// A response's receipt, if it has the header.
pub(crate) fn receipt_of(response: &Response) -> Option<Result<Receipt, DecodeError>> {
    let header = response.headers.get(mpp::RECEIPT_HEADER);
    header.map(Receipt::from_header)
}

fn wrong_status(what: &str, exchange: &Exchange) -> Ruling {
    let response = response(exchange)?;
    let status = response.status;
    if status == 429 || response.is_from_gateway() {
        answer(exchange)?;
    }
    let verdict = Verdict::fail(format!(
        "{what} was refused and no money was lost, but with {status} where 402 belongs"
    ));
    let verdict = verdict.versus(402, status);
    Ok(match problem_of(response).and_then(|it| it.code()) {
        Some(ProblemCode::InternalPaymentError) => verdict
            .and("the official SDK does this on mppx 0.10 or newer, and in later versions when the chain rejects a payment"),
        _ => verdict,
    })
}

fn problem_type(what: &str, response: &Response, fault: Fault) -> Verdict {
    let refused = format!("{what} was refused");
    if response.truncated {
        let detail = format!("{refused}, but the body that says why broke off or stalled");
        return Verdict::error(ErrorKind::Unreachable, detail);
    }
    // A body too large to keep cannot be held against the seller.
    if response.body.is_none() && response.body_length > 0 {
        return Verdict::pass(refused);
    }
    let problem = problem_of(response).filter(|it| !it.kind.is_empty());
    let (code, wanted) = (
        problem.as_ref().and_then(Problem::code),
        fault.types()[0].as_str(),
    );
    match (fault.departure(), problem) {
        _ if code.is_some_and(|code| fault.types().contains(&code)) => Verdict::pass(refused),
        (Some(sdk), _) if code == Some(sdk) => Verdict::pass(format!(
            "{refused}, as {} and not {wanted}, like the official SDK",
            sdk.as_str()
        )),
        (_, Some(problem)) => Verdict::warn(format!(
            "{refused}, but as {} and not {wanted}",
            quote(&problem.kind)
        )),
        (_, None) => Verdict::warn(format!("{refused}, but with no problem type ({wanted})")),
    }
}
