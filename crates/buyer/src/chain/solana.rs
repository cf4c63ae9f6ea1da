//! A local Solana chain of the run's own.

use counterfoil_checks::buyer::{Purchase, Signed};
use counterfoil_network::{Fault, RpcError};
use counterfoil_record::retry::ChainTransfer;
use counterfoil_wire::solana::{self, Address, Key, Transaction};
use serde_json::{Value, json};

use super::{BALANCE, Settled};
use crate::Error;

pub(super) struct Solana {
    pub(super) node: counterfoil_localnet::Solana,
    pub(super) fee_payer: Key,
}

impl Solana {
    pub(super) async fn start() -> Result<Self, Error> {
        let (node, fee_payer) = (counterfoil_localnet::Solana::start(0).await?, Key::random());
        node.fund(fee_payer.address(), 0).await?;
        Ok(Self { node, fee_payer })
    }

    /// A funded payer. The recipient gets the token accounts that a transfer needs.
    pub(super) async fn payer(&self, pay_to: &str) -> Result<Key, Error> {
        let recipient =
            (pay_to.parse()).map_err(|why| Error::Chain(format!("{pay_to} is {why}")))?;
        let (payer, tokens) = (Key::random(), BALANCE * 10u64.pow(solana::DECIMALS));
        self.node.fund(recipient, 0).await?;
        self.node.fund(payer.address(), tokens).await?;
        Ok(payer)
    }

    pub(super) async fn settle(&self, payment: &Signed) -> Result<Settled, Error> {
        let transaction =
            Transaction::read(&payment.payload).expect("it was decoded to be read as a payment");
        let transaction = transaction.signed(&self.fee_payer);
        match self.node.rpc().submit(&transaction).await {
            Ok(it) if it.failed => Ok(Err(format!("transaction {} failed", it.signature))),
            Ok(it) => Ok(Ok(it.signature.to_string())),
            Err(RpcError {
                fault: Fault::Refused { message, .. },
                ..
            }) => Ok(Err(message)),
            Err(error) => Err(error.into()),
        }
    }

    /// Every transaction that left the payer with less of any token, oldest first.
    pub(super) async fn read_back(
        &self,
        owner: Address,
        purchase: &mut Purchase,
    ) -> Result<(), Error> {
        let rpc = self.node.rpc().rpc();
        let listed: Vec<Value> = rpc.call("getSignaturesForAddress", json!([owner])).await?;
        for id in listed.iter().rev().map(|it| &it["signature"]) {
            let options = json!({"encoding": "base64", "maxSupportedTransactionVersion": 0});
            let landed: Value = rpc.call("getTransaction", json!([id, options])).await?;
            let moved = id
                .as_str()
                .and_then(|id| outflows(id, &owner.to_string(), &landed["meta"]));
            let malformed = || Error::Chain(format!("transaction {id} has malformed balances"));
            purchase.transfers.extend(moved.ok_or_else(malformed)?);
        }
        Ok(())
    }
}

/// Balances are compared, since there are more ways to move a token than the scheme's instruction.
fn outflows(id: &str, owner: &str, meta: &Value) -> Option<Vec<ChainTransfer>> {
    let mut changes = std::collections::BTreeMap::<_, i128>::new();
    for (list, sign) in [("preTokenBalances", -1), ("postTokenBalances", 1)] {
        for it in meta[list].as_array()? {
            let amount: i128 = it["uiTokenAmount"]["amount"].as_str()?.parse().ok()?;
            let holding = (it["mint"].as_str()?, it["owner"].as_str()?);
            *changes.entry(holding).or_default() += sign * amount;
        }
    }
    let losses = (changes.iter()).filter(|((_, holder), change)| *holder == owner && **change < 0);
    let transfers = losses.map(|((mint, _), loss)| {
        let gainer = (changes.iter()).find(|((token, _), change)| token == mint && **change > 0);
        ChainTransfer {
            tx_hash: id.to_owned(),
            from: owner.to_owned(),
            // Tokens that reach nobody were burnt.
            to: gainer.map_or(*mint, |((_, holder), _)| holder).to_owned(),
            amount: (-loss).to_string(),
        }
    });
    Some(transfers.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_payer_lost_counts_and_a_burn_does_too() {
        let held = |mint, owner, amount: u32| json!({"mint": mint, "owner": owner, "uiTokenAmount": {"amount": amount.to_string()}});
        let meta = json!({
            "preTokenBalances": [held("usdc", "payer", 10), held("eurc", "payer", 5), held("usdc", "other", 9)],
            "postTokenBalances": [held("usdc", "payer", 7), held("eurc", "payer", 4), held("usdc", "other", 9), held("usdc", "seller", 3)],
        });
        let moved = outflows("t", "payer", &meta).unwrap();
        let moved: Vec<_> = moved.iter().map(|it| (&*it.to, &*it.amount)).collect();
        assert_eq!(moved, [("eurc", "1"), ("seller", "3")]);
        assert!(outflows("t", "payer", &Value::Null).is_none());
    }
}
