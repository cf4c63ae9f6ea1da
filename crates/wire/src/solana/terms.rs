//! A seller's terms, read as the Solana scheme defines them.

use serde_json::{Value, json};

use super::{Address, InvalidBase58, Network, Transfer, token_account};
use crate::stellar::parse_amount;
use crate::x402::{EXACT, Object, Requirements};

/// The highest compute price that the reference facilitator pays: 5 lamports a unit.
pub const MAX_COMPUTE_PRICE: u64 = 5_000_000;
/// The longest memo that a seller may fix.
pub const MAX_MEMO_BYTES: usize = 256;

/// What a seller asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    /// The token.
    pub mint: Address,
    /// The recipient: an owner, not a token account.
    pub pay_to: Address,
    /// The price in base units.
    pub amount: u64,
    /// The facilitator's account, which signs last.
    pub fee_payer: Address,
    /// The memo, if the seller fixes it.
    pub memo: Option<String>,
}

/// What a transfer must know of its token, and only the chain can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mint {
    /// The token program that owns it.
    pub program: Address,
    /// Its decimal places.
    pub decimals: u8,
}

/// Why terms cannot be paid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTerms {
    /// The field named is not an address.
    #[error("{0} is {1}")]
    Address(&'static str, InvalidBase58),
    /// Something other than digits, or too many.
    #[error("amount is not a whole number of base units below 2^64")]
    Amount,
    /// Nobody pays the fee.
    #[error("extra.feePayer is missing, and a buyer cannot build a transaction without it")]
    FeePayer,
    /// A memo that no client will write.
    #[error("extra.memo is not text of at most {MAX_MEMO_BYTES} bytes")]
    Memo,
}

impl Terms {
    /// Reads an option. Whether its network may be paid is the caller's question.
    pub fn read(requirements: &Requirements) -> Result<Self, InvalidTerms> {
        let address = |field, text: &str| {
            text.parse()
                .map_err(|why| InvalidTerms::Address(field, why))
        };
        let amount = parse_amount(&requirements.amount)
            .ok()
            .and_then(|it| it.try_into().ok());
        let fee_payer = requirements.extra("feePayer").and_then(Value::as_str);
        Ok(Self {
            mint: address("asset", &requirements.asset)?,
            pay_to: address("payTo", &requirements.pay_to)?,
            amount: amount.ok_or(InvalidTerms::Amount)?,
            fee_payer: address("extra.feePayer", fee_payer.ok_or(InvalidTerms::FeePayer)?)?,
            memo: match requirements.extra("memo") {
                None | Some(Value::Null) => None,
                Some(Value::String(memo)) if memo.len() <= MAX_MEMO_BYTES => {
                    Some(memo.clone()).filter(|it| !it.is_empty())
                }
                Some(_) => return Err(InvalidTerms::Memo),
            },
        })
    }

    /// The terms as a seller offers them.
    pub fn requirements(&self, network: Network, max_timeout_seconds: u32) -> Requirements {
        let mut extra = json!({"feePayer": self.fee_payer});
        if let Some(memo) = &self.memo {
            extra["memo"] = memo.as_str().into();
        }
        Requirements {
            scheme: EXACT.to_owned(),
            network: network.to_string(),
            amount: self.amount.to_string(),
            asset: self.mint.to_string(),
            pay_to: self.pay_to.to_string(),
            max_timeout_seconds: max_timeout_seconds.into(),
            rest: Object::from_iter([("extra".to_owned(), extra)]),
        }
    }

    /// The transfer by which `from` meets the terms.
    pub fn transfer(&self, from: Address, mint: Mint) -> Transfer {
        mint.transfer(self.mint, from, self.pay_to, self.amount)
    }
}

impl Mint {
    /// A transfer of the token at `address` between two owners' associated token accounts.
    pub fn transfer(self, address: Address, from: Address, to: Address, amount: u64) -> Transfer {
        let [source, destination] =
            [from, to].map(|owner| token_account(&owner, &address, &self.program));
        Transfer {
            program: self.program,
            source,
            mint: address,
            destination,
            authority: from,
            amount,
            decimals: self.decimals,
        }
    }
}
