//! Proving a direct token transfer without its meta.
//!
//! Archives hold no events. But a plain call to a token's `transfer` emits one event that
//! follows from the call's arguments and the asset's name, so it can be rebuilt and compared
//! with the hash in the result.

use counterfoil_wire::authorization::inner_transaction;
use stellar_xdr::{
    AccountId, ContractEvent, ContractEventBody, ContractEventType, ContractEventV0,
    ExtensionPoint, HostFunction, InvokeHostFunctionSuccessPreImage, LedgerKey, OperationBody,
    PublicKey, ScAddress, ScMapEntry, ScVal, Transaction, TransactionExt, TrustLineAsset,
};

use crate::applied::success_hash;
use crate::hash::hash_of;
use crate::{Applied, TransferEvent};

/// The transfer that a successful, direct call to a token's `transfer` made.
///
/// `None` means that it cannot be proved this way: the call is something else, it emitted
/// other events too, or its asset's name appears nowhere in the envelope (as between two
/// contracts).
pub fn direct_transfer(applied: &Applied) -> Option<TransferEvent> {
    let expected = success_hash(&applied.result)?;
    let transaction = inner_transaction(&applied.envelope)?;
    let OperationBody::InvokeHostFunction(operation) = &transaction.operations.first()?.body else {
        return None;
    };
    let HostFunction::InvokeContract(call) = &operation.host_function else {
        return None;
    };
    let (ScAddress::Contract(token), [from, ScVal::Address(to), amount]) =
        (&call.contract_address, call.args.as_slice())
    else {
        return None;
    };
    let (to, data) = recipient_and_data(to, amount)?;

    // A token that is not a Stellar asset names none in its event.
    let mut names = asset_names(transaction).into_iter().map(Some).chain([None]);
    names.find_map(|name| {
        let mut topics = vec![
            symbol("transfer")?,
            from.clone(),
            ScVal::Address(to.clone()),
        ];
        if let Some(name) = name {
            topics.push(ScVal::String(stellar_xdr::ScString(name.try_into().ok()?)));
        }
        let event = ContractEvent {
            ext: ExtensionPoint::V0,
            contract_id: Some(token.clone()),
            type_: ContractEventType::Contract,
            body: ContractEventBody::V0(ContractEventV0 {
                topics: topics.try_into().ok()?,
                data: data.clone(),
            }),
        };
        let preimage = InvokeHostFunctionSuccessPreImage {
            return_value: ScVal::Void,
            events: [event.clone()].try_into().ok()?,
        };
        (hash_of(&preimage) == expected).then(|| TransferEvent::from_event(&event))?
    })
}

/// For a muxed recipient the topic holds the base address, and the id moves into the data.
fn recipient_and_data(to: &ScAddress, amount: &ScVal) -> Option<(ScAddress, ScVal)> {
    let (base, id) = match to {
        ScAddress::MuxedAccount(muxed) => {
            let key = PublicKey::PublicKeyTypeEd25519(muxed.ed25519.clone());
            (ScAddress::Account(AccountId(key)), muxed.id)
        }
        ScAddress::MuxedContract(muxed) => {
            (ScAddress::Contract(muxed.contract_id.clone()), muxed.id)
        }
        _ => return Some((to.clone(), amount.clone())),
    };
    let entries = [
        ScMapEntry {
            key: symbol("amount")?,
            val: amount.clone(),
        },
        ScMapEntry {
            key: symbol("to_muxed_id")?,
            val: ScVal::U64(id),
        },
    ];
    Some((
        base,
        ScVal::Map(Some(stellar_xdr::ScMap(entries.try_into().ok()?))),
    ))
}

/// The native asset, and each asset whose trustline the transaction may write.
fn asset_names(transaction: &Transaction) -> Vec<String> {
    let mut names = vec!["native".to_owned()];
    let TransactionExt::V1(data) = &transaction.ext else {
        return names;
    };
    for key in data.resources.footprint.read_write.iter() {
        let LedgerKey::Trustline(line) = key else {
            continue;
        };
        match &line.asset {
            TrustLineAsset::CreditAlphanum4(asset) => {
                names.push(format!("{}:{}", asset.asset_code, asset.issuer));
            }
            TrustLineAsset::CreditAlphanum12(asset) => {
                names.push(format!("{}:{}", asset.asset_code, asset.issuer));
            }
            TrustLineAsset::Native | TrustLineAsset::PoolShare(_) => {}
        }
    }
    names
}

fn symbol(name: &str) -> Option<ScVal> {
    Some(ScVal::Symbol(name.try_into().ok()?))
}
