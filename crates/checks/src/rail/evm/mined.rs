//! A transaction in a block, and what its logs say of a payment.

use counterfoil_record::Settlement;
use counterfoil_wire::evm::abi::{AuthorizationCanceled, UnorderedNonceInvalidation};
use counterfoil_wire::evm::{Address, B256, Bytes, Log, PERMIT2, PROXY, SolEvent as _, U256};
use serde::Deserialize;

use super::Paid;
use crate::rail::Transfer;
use crate::rail::search::Effect;

/// A transaction that succeeded: one that fails leaves no log.
pub(in crate::rail) struct Mined {
    sent: Sent,
    receipt: Receipt,
}

#[derive(Deserialize)]
struct Sent {
    from: Address,
    input: Bytes,
}

#[derive(Deserialize)]
struct Receipt {
    time: u64,
    logs: Vec<Log>,
}

impl Mined {
    pub(in crate::rail) fn read(stored: &Settlement) -> Option<Self> {
        stored.tx_hash.parse::<B256>().ok()?;
        Some(Self {
            sent: serde_json::from_str(&stored.envelope_xdr).ok()?,
            receipt: serde_json::from_str(&stored.result_xdr).ok()?,
        })
    }

    pub(in crate::rail) fn sender(&self) -> String {
        self.sent.from.to_string()
    }

    /// Anyone can make a token log a transfer of nothing from any account, so those are left out.
    pub(in crate::rail) fn transfers(&self) -> Vec<Transfer> {
        let transfers = self.receipt.logs.iter().filter_map(Log::transfer);
        (transfers.filter(|it| !it.amount.is_zero()))
            .map(|it| Transfer {
                asset: it.token.to_string(),
                from: it.from.to_string(),
                to: it.to.to_string(),
                amount: super::amount(it.amount),
            })
            .collect()
    }

    pub(in crate::rail) fn effect_on(&self, paid: &Paid) -> Option<Effect> {
        if !self.uses(paid) {
            return self.cancels(paid).then_some(Effect::Ended);
        }
        // The contracts enforce these, so what was used is not what is listed if it breaks one.
        let it = &paid.signed.authorization;
        let in_time =
            !it.expired_at(self.receipt.time) && it.valid_after <= U256::from(self.receipt.time);
        let by_proxy = it.permit.is_none_or(|permit| permit.spender == PROXY);
        // A token may move another amount than was signed. The call then shows whose signature it ran on.
        let as_signed = self.transfers().contains(&paid.transfer())
            || paid
                .signed
                .signature
                .get(..32)
                .is_some_and(|r| self.input_has(r));
        Some(match in_time && by_proxy && as_signed {
            true => Effect::Spent,
            false => Effect::Misstated,
        })
    }

    /// Permit2 logs no nonce, so a permit is known by the nonce in the call that moved the payer's money.
    fn uses(&self, paid: &Paid) -> bool {
        let it = &paid.signed.authorization;
        match it.permit {
            None => self
                .logs_of(paid.token())
                .any(|log| log.authorization_used() == Some((it.from, it.nonce))),
            Some(_) => {
                let mut transfers = self.logs_of(paid.token()).filter_map(Log::transfer);
                transfers.any(|moved| moved.from == it.from && !moved.amount.is_zero())
                    && self.input_has(it.nonce.as_slice())
            }
        }
    }

    fn cancels(&self, paid: &Paid) -> bool {
        let it = &paid.signed.authorization;
        let (word, bit) = it.nonce_bit();
        match it.permit {
            None => self.logs_of(paid.token()).any(|log| {
                log.topics
                    == [
                        AuthorizationCanceled::SIGNATURE_HASH,
                        it.from.into_word(),
                        it.nonce,
                    ]
            }),
            Some(_) => self.logs_of(PERMIT2).any(|log| {
                let event = UnorderedNonceInvalidation::decode_raw_log(&log.topics, &log.data);
                event.is_ok_and(|event| {
                    event.owner == it.from && event.word == word && event.mask & bit == bit
                })
            }),
        }
    }

    fn logs_of(&self, contract: Address) -> impl Iterator<Item = &Log> {
        self.receipt
            .logs
            .iter()
            .filter(move |it| it.address == contract)
    }

    fn input_has(&self, word: &[u8]) -> bool {
        self.sent.input.windows(word.len()).any(|it| it == word)
    }
}
