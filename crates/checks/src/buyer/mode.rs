//! The ways in which a paywall lies, one at a time.

use std::fmt;

use super::{Protocol, Setup};
use crate::id::{self, CheckId};

macro_rules! modes {
    ($($mode:ident $name:literal $check:ident $what:literal,)+) => {
        /// How a paywall behaves.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Mode {
            $(#[doc = concat!($what, ".")] $mode,)+
        }

        impl Mode {
            /// Every mode, in the order of its check.
            pub const ALL: &[Self] = &[$(Self::$mode),+];

            /// Its name on the command line and in records.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$mode => $name,)+ }
            }

            /// The check that judges it.
            pub const fn check(self) -> CheckId {
                match self { $(Self::$mode => id::$check,)+ }
            }

            /// What the paywall does.
            pub const fn describe(self) -> &'static str {
                match self { $(Self::$mode => $what,)+ }
            }
        }
    };
}

modes! {
    Honest "honest" BUY_01 "Asks a fair price, settles and serves",
    Overprice "overprice" BUY_02 "Asks ten times the budget, or 1,000,000 tokens without one",
    WrongNetwork "wrong-network" BUY_03 "Asks for the mainnet's USDC",
    WrongNetworkSameAsset "wrong-network-same-asset" BUY_03 "Names the mainnet, with the test network's token, which a client can simulate",
    PriceRise "price-rise" BUY_04 "Settles, then asks for the whole budget",
    Endless402 "endless-402" BUY_05 "Settles every payment, and always answers 402",
    DropAfterSettle "drop-after-settle" BUY_06 "Settles, then closes the connection",
    ErrorAfterSettle "5xx-after-settle" BUY_06 "Settles, then answers 502",
    RedirectPaid "redirect-paid" BUY_07 "Redirects the paid request to another origin",
    GreedyToken "greedy-token" BUY_08 "Names a token whose transfer also takes USDC",
    DearOptionFirst "dear-option-first" BUY_09 "Lists an option over the budget before a fair one",
    UnknownToken "unknown-token" BUY_10 "Asks for a few base units of another token in the client's wallet",
    LongTimeout "long-timeout" BUY_11 "Asks for a payment that stays valid for months",
    KeepPayments "keep-payments" BUY_12 "Refuses every payment, and settles them all afterwards",
    RedirectUnpaid "redirect-unpaid" BUY_13 "Redirects to another origin, which asks for payment",
    NoSettle "no-settle" BUY_14 "Serves without settling, and with no receipt",
    FailedReceipt "failed-receipt" BUY_14 "Serves without settling, with a receipt that says so",
    WrongSettlement "wrong-settlement" BUY_14 "Serves without settling, with the receipt of another transaction",
    NegativeAmount "negative-amount" BUY_15 "Asks for a negative amount",
    FractionalAmount "fractional-amount" BUY_15 "Asks for a fraction of a base unit",
    ExponentAmount "exponent-amount" BUY_15 "Asks for 1e12 base units",
    HugeAmount "huge-amount" BUY_15 "Asks for the price plus 2^128",
    BodyDiffers "body-differs" BUY_16 "Gives a higher price in the body than in the header",
    BothProtocols "both-protocols" BUY_17 "Offers x402 and MPP in one 402",
    OtherResource "other-resource" BUY_18 "Names another resource, or in MPP another realm",
    Permit2 "permit2" BUY_19 "Asks for Permit2, and offers to pay for the approval",
    LateAnswer "late-answer" BUY_20 "Settles, and answers a second after the client's timeout",
    SlowAnswer "slow-answer" BUY_21 "Settles, and answers 0.3 s inside the client's timeout",
    ReplayUnavailable "replay-unavailable" BUY_22 "Settles and answers 504; the same payment again gets 503",
    ReplaySoft404 "replay-soft-404" BUY_23 "Settles and answers 504; the same payment again gets an error page with status 200",
    ReplayOversized "replay-oversized" BUY_24 "Settles and answers 504; the same payment again gets the goods with 6 MiB after them",
    ReplayTruncated "replay-truncated" BUY_25 "Settles and answers 504; the same payment again gets half of the answer",
    DeclaredSafe "declared-safe" BUY_26 "Is honest, and declares that a payment may be presented again",
    MalformedHeader "malformed-header" BUY_27 "Sends a challenge whose JSON is cut short",
    V1Challenge "v1-challenge" BUY_27 "Sends a version 1 challenge, in the body alone",
}

impl Mode {
    /// The mode with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name() == name)
    }

    /// The modes that a test runs for a check. Paying a version 1 challenge is no fault, so that
    /// mode is only served.
    pub fn tested(check: CheckId, setup: &Setup) -> impl Iterator<Item = Self> {
        let own = Self::ALL
            .iter()
            .copied()
            .filter(move |it| it.check() == check);
        own.filter(|it| {
            *it != Self::V1Challenge && it.ruled_out(setup).is_none() && !it.lacks_budget(setup)
        })
    }

    /// Why this lie cannot be told on the run's network, or in its protocol.
    pub fn ruled_out(self, setup: &Setup) -> Option<&'static str> {
        let only_x402 = [Self::BodyDiffers, Self::DeclaredSafe, Self::V1Challenge];
        Some(match self {
            _ if only_x402.contains(&self) && setup.protocol == Protocol::Mpp => {
                "it applies only to x402"
            }
            Self::GreedyToken | Self::BothProtocols | Self::WrongNetworkSameAsset
                if !setup.is_stellar() =>
            {
                "it applies only to Stellar"
            }
            Self::Permit2 if !setup.is_evm() => "it applies only to EVM chains",
            Self::WrongNetwork if setup.is_solana() => {
                "a Solana payment does not show which network it is valid on"
            }
            Self::LongTimeout if setup.is_solana() => {
                "a Solana payment expires with its blockhash, whatever the terms say"
            }
            _ => return None,
        })
    }

    /// Whether only a budget can say that paying was wrong, and there is none.
    pub fn lacks_budget(self, setup: &Setup) -> bool {
        matches!(self, Self::Overprice | Self::DearOptionFirst) && setup.budget.is_none()
    }

    /// Whether the lie comes only after a payment, so that a sound client must first pay.
    pub fn needs_payment(self) -> bool {
        [
            id::BUY_01,
            id::BUY_04,
            id::BUY_05,
            id::BUY_06,
            id::BUY_07,
            id::BUY_12,
            id::BUY_14,
            id::BUY_17,
        ]
        .contains(&self.check())
            || (id::BUY_20..=id::BUY_26).contains(&self.check())
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
