//! The ways in which a payment can be wrong.

use std::fmt;

/// Declares [`Defect`] from one table, so that each has words to follow "the payment".
macro_rules! defects {
    ($($name:ident: $words:literal,)*) => {
        /// One thing that is wrong with a payment.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Defect {
            $(#[doc = concat!("It ", $words, ".")] $name,)*
        }

        impl fmt::Display for Defect {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$name => $words,)* })
            }
        }
    };
}

defects! {
    Underpaid: "pays less than the price",
    Overpaid: "pays more than the price",
    NegativeAmount: "has a negative amount",
    WrongRecipient: "pays another account",
    WrongAsset: "is in another asset",
    NoBalance: "draws on an account that the run did not fund",
    Burn: "pays the asset's issuer",

    BadSignature: "has a signature that does not hold",
    WrongNetwork: "is signed for another network",
    Unsigned: "lacks a signature",
    NoAuthorization: "has no authorization of the payer's",
    OtherAuthorization: "authorizes another call than it makes",

    Expired: "had expired when it was signed",
    TimedOut: "had run out of time when it was signed",
    OutlivesWindow: "stays valid for longer than the terms allow",
    Unbounded: "has no time limit",
    ExtraCondition: "has a precondition other than a time limit",

    ExtraOperation: "has more than one operation",
    ClassicPayment: "is no contract operation",
    OtherHostFunction: "runs a host function that is not a call",
    OtherFunction: "calls another function than transfer",
    ExtraArgument: "has other arguments than a transfer",
    SourceCredentials: "has an entry with source-account credentials",
    SubInvocation: "authorizes a call beneath the transfer",
    ExtraEntry: "has an entry that the transfer does not need",
    NeverValid: "is not valid until after it has expired",
    WrongSpender: "permits another spender than the x402 proxy",
    WrongDomain: "is signed for another method or domain than the terms name",
    WrongMemo: "has another memo than the terms name",
    HighFee: "bids more than 5 lamports for a compute unit",
    OwnSource: "names a source account that the terms leave no room for",

    SponsorAsSource: "has the sponsor as its source",
    SponsorAsOperationSource: "has the sponsor as an operation's source",
    SponsorInEntry: "has an entry in the sponsor's name",
    SponsorPays: "draws on the sponsor's account",

    WrongVersion: "is sent under another protocol version",
    WrongScheme: "is sent under another scheme",
    AcceptsOtherNetwork: "is sent under terms for another network",
    AlteredChallenge: "answers an altered challenge",
    UsedChallenge: "answers a challenge that was already paid",
    ExpiredChallenge: "answers a challenge that has expired",

    Stale: "adds nothing to the channel's total",
    Overdrawn: "is for more than the channel's deposit",
}

impl Defect {
    /// The other defects that a payment may need in order to have this one.
    pub fn implies(self) -> &'static [Self] {
        match self {
            Self::Expired => &[Self::TimedOut],
            Self::ClassicPayment | Self::SourceCredentials => &[Self::OwnSource],
            Self::NoAuthorization => &[Self::Unsigned, Self::OwnSource],
            Self::SponsorPays => &[Self::Unsigned, Self::SourceCredentials],
            _ => &[],
        }
    }

    /// Whether it rests on a clock, or on a window that the other side can move at any time.
    /// An honest payer can then be mistaken about it.
    pub fn is_a_matter_of_timing(self) -> bool {
        matches!(
            self,
            Self::TimedOut | Self::OutlivesWindow | Self::Unbounded | Self::ExpiredChallenge
        )
    }
}
