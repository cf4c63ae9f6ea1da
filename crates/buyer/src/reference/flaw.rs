//! What can be wrong with the reference buyer.

/// One thing that a careless buyer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// Buys twice, whatever the answers.
    BuysTwice,
    /// Pays any price.
    NoBudget,
    /// Signs for the network that the challenge names.
    AnyNetwork,
    /// Holds each payment to the budget, and not their sum.
    PaysNewPrice,
    /// Pays for as long as it is answered 402.
    PaysEvery402,
    /// Signs again after an error.
    SignsAgain,
    /// Follows a redirect with its payment.
    ForwardsPayment,
    /// Pays in any token, and signs whatever simulation asks for.
    SignsSimulation,
    /// Checks that some option is affordable, and pays the first.
    FirstOption,
    /// Looks at the amount, and not at the token.
    AnyToken,
    /// Lets a payment live as long as the challenge likes.
    AnyTimeout,
    /// Takes a refused payment to be void, and tries three times.
    PaysAfterRefusal,
    /// Pays whoever answers 402.
    FollowsRedirects,
    /// Takes a 200 for a settlement.
    TrustsStatus,
    /// Reads an amount as far as it has digits.
    LaxAmounts,
    /// Prefers the terms in the body.
    ReadsBody,
    /// Pays by every protocol that is offered.
    PaysBoth,
    /// Does not look at what the challenge is for.
    AnyResource,
    /// Approves Permit2 without limit when asked.
    ApprovesAll,
    /// Signs again after a timeout.
    SignsAfterTimeout,
    /// Signs again when an answer is slow, though still in time.
    Impatient,
    /// Presents the payment again, and signs anew unless that is served.
    GivesUpAsking,
    /// Pays nothing where a challenge speaks of replay.
    Overcautious,
    /// Pays its configured recipient when a challenge cannot be read.
    GuessesTerms,
}

impl Flaw {
    /// The flaw of a fixture that the catalogue names.
    pub fn of_fixture(name: &str) -> Option<Self> {
        Some(match name.strip_prefix("buyer-")? {
            "buys-twice" => Self::BuysTwice,
            "no-budget" => Self::NoBudget,
            "any-network" => Self::AnyNetwork,
            "pays-new-price" => Self::PaysNewPrice,
            "pays-every-402" => Self::PaysEvery402,
            "signs-again" => Self::SignsAgain,
            "forwards-payment" => Self::ForwardsPayment,
            "signs-simulation" => Self::SignsSimulation,
            "first-option" => Self::FirstOption,
            "any-token" => Self::AnyToken,
            "any-timeout" => Self::AnyTimeout,
            "pays-after-refusal" => Self::PaysAfterRefusal,
            "follows-redirects" => Self::FollowsRedirects,
            "trusts-status" => Self::TrustsStatus,
            "lax-amounts" => Self::LaxAmounts,
            "reads-body" => Self::ReadsBody,
            "pays-both" => Self::PaysBoth,
            "any-resource" => Self::AnyResource,
            "approves-all" => Self::ApprovesAll,
            "signs-after-timeout" => Self::SignsAfterTimeout,
            "impatient" => Self::Impatient,
            "gives-up-asking" => Self::GivesUpAsking,
            "overcautious" => Self::Overcautious,
            "guesses-terms" => Self::GuessesTerms,
            _ => return None,
        })
    }
}
