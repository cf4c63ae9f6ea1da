//! A partly signed transaction, and what it allows.

use std::collections::BTreeSet;

use counterfoil_wire::solana::{
    self, Address, Instruction, MAX_COMPUTE_PRICE, Transaction, program,
};
use counterfoil_wire::x402::Requirements;
use serde::Deserialize;
use serde_json::json;

use super::BLOCKHASH_LIFETIME;
use crate::rail::{Authorization, Defect, Moment, Signature};

/// How many Memo and Lighthouse instructions may follow the transfer.
const MAX_OPTIONAL: usize = 3;

/// A payment. A blockhash does not show its age, so the slot that it comes from is kept beside it.
#[derive(Clone, Debug)]
pub struct Paid {
    /// The transaction, as it was sent.
    pub transaction: Transaction,
    /// The slot of its blockhash, if that is known.
    pub slot: Option<u32>,
}

impl Paid {
    /// Reads [`Self::text`].
    pub fn read(text: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Stored {
            slot: Option<u32>,
            transaction: String,
        }
        let Stored { slot, transaction } = serde_json::from_str(text).ok()?;
        Some(Self {
            transaction: Transaction::decode(&transaction).ok()?,
            slot,
        })
    }

    /// The form in which a record keeps it.
    pub fn text(&self) -> String {
        json!({"slot": self.slot, "transaction": self.transaction.encode()}).to_string()
    }

    /// Its memo, if it has just one.
    pub(in crate::rail) fn memo(&self) -> Option<&str> {
        match self.transaction.memos()[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Its transfer. The recipient is named as one of `owners` if it goes to that one's token account.
    pub(in crate::rail) fn transfer(&self, owners: &[Address]) -> Option<crate::rail::Transfer> {
        self.transaction
            .transfers()
            .first()
            .map(|it| super::transfer(it, owners))
    }

    /// The last slot in which it is sure to be valid.
    pub(in crate::rail) fn expiry(&self) -> Moment {
        Moment {
            height: self
                .slot
                .map(|it| u64::from(it) + u64::from(BLOCKHASH_LIFETIME)),
            time: None,
        }
    }

    pub(in crate::rail) fn authorization(&self, owners: &[Address]) -> Authorization {
        let (transaction, fee_payer) = (&self.transaction, self.transaction.fee_payer());
        let instructions = transaction.instructions().unwrap_or_default();
        let transfer = transaction.transfers().first().copied();
        let payer = transfer
            .map(|it| it.authority)
            .or(transaction.signers().get(1).copied());
        let is_named = |it: &Instruction| {
            it.accounts
                .iter()
                .any(|account| account.address == fee_payer)
        };
        let cosigners = transaction
            .signers()
            .iter()
            .filter(|signer| match **signer {
                it if Some(it) == payer => false,
                it if it == fee_payer => instructions.iter().any(is_named),
                it => !transaction.signed_by(&it),
            });
        Authorization {
            transfer: self.transfer(owners),
            token_program: transfer.map(|it| it.program.to_string()),
            nonce: self
                .memo()
                .map(|it| hex::decode(it).unwrap_or_else(|_| it.into())),
            expiry: self.expiry(),
            signature: payer.map_or(Signature::Missing, |it| self.signature_of(it)),
            is_complete: transaction.signed_by(&fee_payer),
            cosigners: cosigners.map(ToString::to_string).collect(),
            form: layout(&instructions),
            ..Authorization::sponsored()
        }
    }

    pub(in crate::rail) fn misfits(&self, terms: &Requirements) -> Vec<Defect> {
        let Ok(asked) = solana::Terms::read(terms) else {
            return Vec::new();
        };
        let found = [
            (asked.fee_payer != self.transaction.fee_payer()).then_some(Defect::OwnSource),
            asked
                .memo
                .filter(|it| self.memo() != Some(it))
                .map(|_| Defect::WrongMemo),
        ];
        found.into_iter().flatten().collect()
    }

    fn signature_of(&self, payer: Address) -> Signature {
        let mut slots = self
            .transaction
            .signers()
            .iter()
            .zip(&self.transaction.signatures);
        match slots.find(|(signer, _)| **signer == payer) {
            Some(_) if self.transaction.signed_by(&payer) => Signature::Holds,
            Some((_, signature)) if signature.0 != [0; 64] => Signature::Broken,
            _ => Signature::Missing,
        }
    }
}

/// The scheme allows a compute limit, a compute price, the transfer, and then only memos and wallets' guards.
fn layout(instructions: &[Instruction]) -> BTreeSet<Defect> {
    let [limit, price, transfer, rest @ ..] = instructions else {
        return [Defect::OtherFunction].into();
    };
    let is_optional = |it: &Instruction| [program::MEMO, program::LIGHTHOUSE].contains(&it.program);
    let is_plain = limit.as_compute_limit().is_some()
        && price.as_compute_price().is_some()
        && rest.len() <= MAX_OPTIONAL
        && rest.iter().all(is_optional);
    let found = [
        (!is_plain).then_some(Defect::ExtraOperation),
        transfer
            .as_transfer()
            .is_none()
            .then_some(Defect::OtherFunction),
        (price.as_compute_price() > Some(MAX_COMPUTE_PRICE)).then_some(Defect::HighFee),
    ];
    found.into_iter().flatten().collect()
}
