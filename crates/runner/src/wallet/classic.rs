//! Accounts and USDC by classic operations, of which one transaction takes many.

use counterfoil_network::{Rpc, RpcError};
use counterfoil_wire::stellar::Keypair;
use stellar_xdr::{
    AccountId, Asset, ChangeTrustAsset, ChangeTrustOp, LedgerEntryData, LedgerKey,
    LedgerKeyAccount, LedgerKeyTrustLine, Operation, OperationBody, PaymentOp, TrustLineAsset,
};

use super::funding::usdc;

const KEYS_AT_ONCE: usize = 200;

/// An account that exists.
pub(crate) struct Held {
    pub(crate) key: Keypair,
    pub(crate) xlm: i64,
    pub(crate) usdc: Option<i64>,
}

/// The accounts that exist among these, in order.
pub(crate) async fn existing(rpc: &Rpc, keys: &[Keypair]) -> Result<Vec<Held>, RpcError> {
    let mut found = Vec::new();
    for keys in keys.chunks(KEYS_AT_ONCE / 2) {
        let wanted: Vec<_> = keys
            .iter()
            .flat_map(|it| ledger_keys(&it.account_id()))
            .collect();
        let entries = rpc.ledger_entries(&wanted).await?.entries;
        let balance = |key: &LedgerKey| match &entries.iter().find(|it| it.key == *key)?.data {
            LedgerEntryData::Account(account) => Some(account.balance),
            LedgerEntryData::Trustline(line) => Some(line.balance),
            _ => None,
        };
        found.extend(keys.iter().zip(wanted.chunks(2)).filter_map(|(key, pair)| {
            Some(Held {
                key: key.clone(),
                xlm: balance(&pair[0])?,
                usdc: balance(&pair[1]),
            })
        }));
    }
    Ok(found)
}

/// An account's entry, then its USDC trustline's.
pub(super) fn ledger_keys(account: &AccountId) -> [LedgerKey; 2] {
    [
        LedgerKey::Account(LedgerKeyAccount {
            account_id: account.clone(),
        }),
        LedgerKey::Trustline(LedgerKeyTrustLine {
            account_id: account.clone(),
            asset: TrustLineAsset::CreditAlphanum4(usdc()),
        }),
    ]
}

pub(crate) fn operation(source: Option<&Keypair>, body: OperationBody) -> Operation {
    Operation {
        source_account: source.map(Keypair::muxed_account),
        body,
    }
}

pub(crate) fn trust(limit: i64) -> OperationBody {
    OperationBody::ChangeTrust(ChangeTrustOp {
        line: ChangeTrustAsset::CreditAlphanum4(usdc()),
        limit,
    })
}

pub(crate) fn pay(to: &Keypair, amount: i64) -> OperationBody {
    OperationBody::Payment(PaymentOp {
        destination: to.muxed_account(),
        asset: Asset::CreditAlphanum4(usdc()),
        amount,
    })
}
