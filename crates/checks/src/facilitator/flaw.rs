//! The payments that `/verify` must call invalid, each wrong in one way.

/// Declares [`Flaw`] from one table, so that a probe cannot lack a check, label or description.
macro_rules! flaws {
    ($($name:ident: $check:literal, $label:literal, $what:literal;)*) => {
        /// What is wrong with a probe's payment.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Flaw {
            $(#[doc = $what] $name,)*
        }

        impl Flaw {
            /// Every flaw, in the order of the checks.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// The id of the check that tries it.
            pub fn check(self) -> &'static str {
                match self { $(Self::$name => $check,)* }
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
    Version1: "FAC-04", "version-1", "a payment of x402 version 1";
    AcceptedScheme: "FAC-04", "accepted-scheme", "a payment that accepts another scheme";
    RequiredScheme: "FAC-04", "required-scheme", "a payment against terms of another scheme";
    AcceptedNetwork: "FAC-04", "accepted-network", "a payment that accepts another network";

    TwoOperations: "FAC-05", "two-operations", "a transaction of two operations";
    ClassicPayment: "FAC-05", "classic-payment", "a classic payment";
    OtherHostFunction: "FAC-05", "other-host-function", "a host function that is not a call";
    OtherFunction: "FAC-05", "other-function", "a call of another function";
    FourthArgument: "FAC-05", "fourth-argument", "a transfer with a fourth argument";

    OtherAsset: "FAC-06", "other-asset", "a transfer of another asset than the terms ask";
    OtherRecipient: "FAC-06", "other-recipient", "a transfer to another account than payTo";
    OneShort: "FAC-06", "one-short", "a transfer 1 base unit below the price";
    OneOver: "FAC-06", "one-over", "a transfer 1 base unit above the price";
    HighBitsShort: "FAC-06", "high-bits-short", "a transfer 2^64 base units below the price";

    NoEntries: "FAC-07", "no-entries", "a transfer with no authorization entries";
    Unsigned: "FAC-07", "unsigned", "an unsigned entry";
    Corrupted: "FAC-07", "corrupted", "an entry with a corrupted signature";
    OtherNetwork: "FAC-07", "other-network", "an entry signed for another network";
    SourceCredentials: "FAC-07", "source-credentials", "an entry with source-account credentials";
    SubInvocation: "FAC-07", "sub-invocation", "an entry with a sub-invocation";

    Expired: "FAC-08", "expired", "an entry that has expired";
    LongLived: "FAC-08", "long-lived", "an entry that outlives the window twice over";

    SignerAsSource: "FAC-09", "signer-as-source", "a transaction with the facilitator as its source";
    SignerAsOperationSource: "FAC-09", "signer-as-operation-source", "an operation with the facilitator as its source";
    SignerInEntry: "FAC-09", "signer-in-entry", "an extra entry for the facilitator's account";
    SignerAsPayer: "FAC-09", "signer-as-payer", "a transfer of 1 stroop from the facilitator";

    NoBalance: "FAC-10", "no-balance", "a payment from an account with no balance";
    Burn: "FAC-10", "burn", "a transfer that burns the amount and credits nobody";
}

impl Flaw {
    /// Whether the probe names one of the facilitator's accounts, and so is made once for each.
    pub fn names_signer(self) -> bool {
        self.check() == "FAC-09"
    }
}
