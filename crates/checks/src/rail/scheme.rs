//! What x402's `exact` scheme asks for on each rail, beyond a token, a recipient and a price.

use counterfoil_wire::evm::{InvalidTerms, Method};
use counterfoil_wire::stellar::parse_amount;
use counterfoil_wire::x402::{Object, Requirements};
use counterfoil_wire::{evm as wire_evm, solana as wire_solana};
use serde::Deserialize as _;
use serde_json::Value;

use super::{Defect, Rail, evm, solana};
use crate::verdict::{quote, shorten};

impl Rail {
    /// The text under which a record keeps the payment in an x402 `payload`. `None` if it holds none.
    pub fn instrument(self, accepted: &Requirements, payload: &Object) -> Option<String> {
        match self {
            Self::Stellar(_) => payload.get("transaction")?.as_str().map(str::to_owned),
            Self::Evm(network) => {
                evm::Paid::answering(accepted, payload, network).map(|it| it.text())
            }
            Self::Solana(_) => {
                let transaction = wire_solana::Transaction::read(payload).ok()?;
                Some(
                    solana::Paid {
                        transaction,
                        slot: None,
                    }
                    .text(),
                )
            }
        }
    }

    /// The name of the way to transfer that an option asks for, if Counterfoil lacks it.
    pub(crate) fn unsupported_method(self, terms: &Requirements) -> Option<String> {
        match (self, wire_evm::Terms::read(terms)) {
            (Self::Evm(_), Err(InvalidTerms::Method(name))) => Some(quote(&name)),
            _ => None,
        }
    }

    /// Whether an option has all that the rail's buyer needs, beside its token, recipient and price.
    pub(crate) fn can_build_for(self, terms: &Requirements) -> bool {
        match self {
            Self::Stellar(_) => true,
            Self::Evm(_) => wire_evm::Terms::read(terms).is_ok(),
            Self::Solana(_) => wire_solana::Terms::read(terms).is_ok(),
        }
    }

    /// What is wrong with an option, each beginning with its field's name.
    pub(crate) fn option_problems(self, option: &Value) -> Vec<String> {
        let text = |field: &str| option[field].as_str().unwrap_or_default();
        let fields = [
            (
                "asset",
                self.token(text("asset")).is_some(),
                "a token's address".to_owned(),
            ),
            (
                "payTo",
                self.address(text("payTo")).is_some(),
                format!("an address on {}", self.name()),
            ),
            (
                "amount",
                parse_amount(text("amount")).is_ok_and(|it| it > 0),
                "a positive number of base units".to_owned(),
            ),
        ];
        let mut problems: Vec<_> = (fields.into_iter().filter(|(_, holds, _)| !holds))
            .map(|(field, _, what)| format!("{field} {} is not {what}", quote(text(field))))
            .collect();
        let terms = Requirements::deserialize(option)
            .ok()
            .filter(|_| problems.is_empty());
        problems.extend(match self {
            Self::Stellar(_) => (option["extra"]["areFeesSponsored"] != true).then(|| {
                "extra.areFeesSponsored is not true, so official clients refuse to pay".to_owned()
            }),
            Self::Evm(_) => match terms.map(|it| wire_evm::Terms::read(&it)) {
                Some(Err(InvalidTerms::Method(name))) if name == "erc7710" => None,
                read => read
                    .and_then(Result::err)
                    .map(|it| shorten(&it.to_string())),
            },
            Self::Solana(_) => terms
                .and_then(|it| wire_solana::Terms::read(&it).err())
                .map(|it| it.to_string()),
        });
        problems
    }

    /// What a facilitator's kind lacks, without which the official client cannot pay through it.
    pub(crate) fn missing_from_kind(self, extra: &Value) -> Option<&'static str> {
        match self {
            Self::Stellar(_) => {
                (!extra["areFeesSponsored"].is_boolean()).then_some("extra.areFeesSponsored")
            }
            Self::Evm(_) => None,
            Self::Solana(_) => (!extra["feePayer"].is_string()).then_some("extra.feePayer"),
        }
    }

    /// Which of a facilitator's accounts a payment could name: the kind's fee payer, or else the first
    /// and last signer. The official SDK lists its fee-bump account last.
    pub(crate) fn sponsors<'a>(
        self,
        extra: &Value,
        signers: impl Iterator<Item = &'a str>,
    ) -> Vec<String> {
        let mut accounts =
            signers.filter_map(|it| counterfoil_wire::stellar::parse_account(it).ok());
        let mut sponsors: Vec<_> = match self {
            Self::Stellar(_) => [accounts.next(), accounts.last()]
                .iter()
                .flatten()
                .map(ToString::to_string)
                .collect(),
            Self::Evm(_) => Vec::new(),
            Self::Solana(_) => {
                Vec::from_iter(extra["feePayer"].as_str().and_then(|it| self.address(it)))
            }
        };
        sponsors.dedup();
        sponsors
    }

    /// Whether a payment under these terms can have this defect, as something that its recipient can see.
    pub fn can_have(self, defect: Defect, terms: &Requirements) -> bool {
        use Defect::*;
        let is_permit =
            || wire_evm::Terms::read(terms).is_ok_and(|it| it.method == Method::Permit2);
        match (self, defect) {
            (_, Underpaid | Overpaid | WrongRecipient | NoBalance | BadSignature | Expired) => true,
            (_, WrongVersion | WrongScheme | AcceptsOtherNetwork) => true,
            (Self::Stellar(_), _) => !matches!(
                defect,
                NeverValid | WrongSpender | WrongDomain | WrongMemo | HighFee
            ),
            // An EIP-3009 authorization names no token: signed for another, it merely has a bad signature.
            (Self::Evm(_), WrongAsset | WrongSpender) => is_permit(),
            (Self::Evm(_), _) => matches!(defect, WrongNetwork | NeverValid),
            (Self::Solana(_), _) => matches!(
                defect,
                WrongAsset
                    | Unsigned
                    | ExtraOperation
                    | OtherFunction
                    | WrongMemo
                    | HighFee
                    | SponsorInEntry
                    | SponsorPays
            ),
        }
    }

    /// Where a payment departs from the parts of an option that [`Terms`](super::Terms) does not hold.
    pub(crate) fn misfits(self, payment: &str, terms: &Requirements) -> Vec<Defect> {
        match self {
            Self::Stellar(_) => None,
            Self::Evm(network) => evm::Paid::read(payment, network).map(|it| it.misfits(terms)),
            Self::Solana(_) => solana::Paid::read(payment).map(|it| it.misfits(terms)),
        }
        .unwrap_or_default()
    }

    /// Whether an option leaves a payment no room for the run's nonce.
    pub fn leaves_unbound(self, terms: &Requirements) -> bool {
        matches!(self, Self::Solana(_))
            && wire_solana::Terms::read(terms).is_ok_and(|it| it.memo.is_some())
    }

    /// Why the official SDK cannot be paid at this address, if that is known.
    pub(crate) fn recipient_caveat(self, pay_to: &str) -> Option<&'static str> {
        super::stellar::behind_muxed(pay_to)
            .map(|_| "the official SDK cannot verify a payment to a muxed payTo")
    }

    /// What a failed simulation says of the recipient, given a payer that is known to be able to spend.
    pub(crate) fn recipient_problem(self, error: &str) -> Option<&'static str> {
        let known: &[_] = match self {
            // The Stellar Asset Contract's errors.
            Self::Stellar(_) => &[
                ("Error(Contract, #6)", "does not exist"),
                ("Error(Contract, #10)", "has no room left on its trustline"),
                (
                    "Error(Contract, #11)",
                    "is not authorized to hold the asset",
                ),
                ("Error(Contract, #13)", "has no trustline to the asset"),
                ("Error(Contract, #14)", "does not exist"),
            ],
            Self::Evm(_) => &[
                ("blacklisted", "is barred by the token"),
                ("to the zero address", "is the zero address"),
            ],
            // The token programs' error for a frozen account.
            Self::Solana(_) => &[("\"Custom\":17}", "has a frozen token account")],
        };
        known
            .iter()
            .find_map(|(code, problem)| error.contains(code).then_some(*problem))
    }
}
