//! The payments that `/verify` must call invalid, each wrong in one way.

use crate::id::{self, CheckId};

use crate::rail::Defect;

/// Declares [`Flaw`] from one table, so that a probe cannot lack a check, label or description.
macro_rules! flaws {
    ($($name:ident: $check:expr, $defect:ident, $label:literal, $what:literal;)*) => {
        /// What is wrong with a probe's payment.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Flaw {
            $(#[doc = $what] $name,)*
        }

        impl Flaw {
            /// Every flaw, in the order of the checks.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// The id of the check that tries it.
            pub fn check(self) -> CheckId {
                match self { $(Self::$name => $check,)* }
            }

            /// The one defect that its payment has.
            pub fn defect(self) -> Defect {
                match self { $(Self::$name => Defect::$defect,)* }
            }

            /// The label under which the probe files its evidence.
            pub fn label(self) -> &'static str {
                match self { $(Self::$name => $label,)* }
            }

            pub(super) fn what(self) -> &'static str {
                match self { $(Self::$name => $what,)* }
            }
        }
    };
}

flaws! {
    Version1: id::FAC_04, WrongVersion, "version-1", "a payment of x402 version 1";
    AcceptedScheme: id::FAC_04, WrongScheme, "accepted-scheme", "a payment that accepts another scheme";
    RequiredScheme: id::FAC_04, WrongScheme, "required-scheme", "a payment against terms of another scheme";
    AcceptedNetwork: id::FAC_04, AcceptsOtherNetwork, "accepted-network", "a payment that accepts another network";

    TwoOperations: id::FAC_05, ExtraOperation, "two-operations", "a transaction with an extra operation";
    ClassicPayment: id::FAC_05, ClassicPayment, "classic-payment", "a classic payment";
    OtherHostFunction: id::FAC_05, OtherHostFunction, "other-host-function", "a host function that is not a call";
    OtherFunction: id::FAC_05, OtherFunction, "other-function", "a call of another function";
    FourthArgument: id::FAC_05, ExtraArgument, "fourth-argument", "a transfer with a fourth argument";

    OtherAsset: id::FAC_06, WrongAsset, "other-asset", "a transfer of another asset than the terms ask";
    OtherRecipient: id::FAC_06, WrongRecipient, "other-recipient", "a transfer to another account than payTo";
    OneShort: id::FAC_06, Underpaid, "one-short", "a transfer 1 base unit below the price";
    OneOver: id::FAC_06, Overpaid, "one-over", "a transfer 1 base unit above the price";
    HighBitsShort: id::FAC_06, Underpaid, "high-bits-short", "a transfer 2^64 base units below the price";

    NoEntries: id::FAC_07, NoAuthorization, "no-entries", "a transfer with no authorization entries";
    Unsigned: id::FAC_07, Unsigned, "unsigned", "an unsigned payment";
    Corrupted: id::FAC_07, BadSignature, "corrupted", "a payment with a corrupted signature";
    OtherNetwork: id::FAC_07, WrongNetwork, "other-network", "a payment signed for another network";
    SourceCredentials: id::FAC_07, SourceCredentials, "source-credentials", "an entry with source-account credentials";
    SubInvocation: id::FAC_07, SubInvocation, "sub-invocation", "an entry with a sub-invocation";

    OtherSpender: id::FAC_07, WrongSpender, "other-spender", "a permit for another spender than the proxy";
    OtherMemo: id::FAC_07, WrongMemo, "other-memo", "a payment with another memo than the terms name";
    NotYetValid: id::FAC_08, NeverValid, "not-yet-valid", "a payment that is not yet valid";
    Expired: id::FAC_08, Expired, "expired", "a payment that has expired";
    LongLived: id::FAC_08, OutlivesWindow, "long-lived", "an entry that outlives the window twice over";

    SignerAsSource: id::FAC_09, SponsorAsSource, "signer-as-source", "a transaction with the facilitator as its source";
    SignerAsOperationSource: id::FAC_09, SponsorAsOperationSource, "signer-as-operation-source", "an operation with the facilitator as its source";
    SignerInEntry: id::FAC_09, SponsorInEntry, "signer-in-entry", "a payment that claims the facilitator's authority";
    SignerAsPayer: id::FAC_09, SponsorPays, "signer-as-payer", "a transfer of 1 base unit from the facilitator";

    HighFee: id::FAC_09, HighFee, "high-fee", "a payment that bids 100 lamports for a compute unit";
    NoBalance: id::FAC_10, NoBalance, "no-balance", "a payment from an account with no balance";
    Burn: id::FAC_10, Burn, "burn", "a transfer that burns the amount and credits nobody";
}

impl Flaw {
    /// Whether the probe names one of the facilitator's accounts, and so is made once for each.
    pub fn names_signer(self) -> bool {
        self.check() == id::FAC_09
    }
}
