//! The events that the network emits itself (CAP-67): fees and classic payments.

use stellar_xdr::{
    AccountId, Asset, ContractEvent, ContractEventBody, ContractEventType, ContractEventV0,
    DiagnosticEvent, ExtensionPoint, Memo, MuxedAccount, ScAddress, ScBytes, ScError, ScErrorCode,
    ScMap, ScMapEntry, ScString, ScVal, TransactionEvent, TransactionEventStage,
};

use crate::assets;
use crate::encoding::{list, symbol};

/// A negative amount is a refund.
pub(super) fn fee(payer: AccountId, amount: i64, stage: TransactionEventStage) -> TransactionEvent {
    let topics = vec![symbol("fee"), address(payer)];
    TransactionEvent {
        stage,
        event: asset_event(&Asset::Native, topics, i128::from(amount).into()),
    }
}

/// `transfer`, or `mint` or `burn` when one side is the issuer.
pub(super) fn payment(
    asset: &Asset,
    from: &AccountId,
    to: &MuxedAccount,
    amount: i64,
    memo: &Memo,
) -> ContractEvent {
    let recipient = to.clone().account_id();
    let issuer = assets::issuer(asset);
    let (mut topics, tag) = match (issuer == Some(from), issuer == Some(&recipient)) {
        (true, false) => (vec![symbol("mint"), address(recipient)], tag(to, memo)),
        (false, true) => (vec![symbol("burn"), address(from.clone())], None),
        _ => (
            vec![
                symbol("transfer"),
                address(from.clone()),
                address(recipient),
            ],
            tag(to, memo),
        ),
    };
    topics.push(string(assets::name(asset).as_bytes()));
    let amount = ScVal::from(i128::from(amount));
    let data = match tag {
        None => amount,
        Some(tag) => {
            let fields = [("amount", amount), ("to_muxed_id", tag)];
            ScVal::Map(Some(ScMap(list(fields.map(|(name, val)| ScMapEntry {
                key: symbol(name),
                val,
            })))))
        }
    };
    asset_event(asset, topics, data)
}

/// How core explains a refusal that no contract caused.
pub(crate) fn diagnostic(reason: &str) -> DiagnosticEvent {
    let error = ScVal::Error(ScError::Value(ScErrorCode::InvalidInput));
    DiagnosticEvent {
        in_successful_contract_call: false,
        event: ContractEvent {
            ext: ExtensionPoint::V0,
            contract_id: None,
            type_: ContractEventType::Diagnostic,
            body: ContractEventBody::V0(ContractEventV0 {
                topics: list([symbol("error"), error]),
                data: string(reason.as_bytes()),
            }),
        },
    }
}

/// Which of the recipient's customers is meant: its muxed id, or else the memo.
fn tag(to: &MuxedAccount, memo: &Memo) -> Option<ScVal> {
    match (to, memo) {
        (MuxedAccount::MuxedEd25519(muxed), _) => Some(ScVal::U64(muxed.id)),
        (_, Memo::None) => None,
        (_, Memo::Id(id)) => Some(ScVal::U64(*id)),
        (_, Memo::Text(text)) => Some(string(text.as_slice())),
        (_, Memo::Hash(hash) | Memo::Return(hash)) => Some(ScVal::Bytes(ScBytes(
            hash.0.try_into().expect("32 bytes fit"),
        ))),
    }
}

fn asset_event(asset: &Asset, topics: Vec<ScVal>, data: ScVal) -> ContractEvent {
    ContractEvent {
        ext: ExtensionPoint::V0,
        contract_id: Some(assets::contract_id(asset)),
        type_: ContractEventType::Contract,
        body: ContractEventBody::V0(ContractEventV0 {
            topics: list(topics),
            data,
        }),
    }
}

fn address(account: AccountId) -> ScVal {
    ScVal::Address(ScAddress::Account(account))
}

fn string(text: &[u8]) -> ScVal {
    ScVal::String(ScString(text.try_into().expect("a short string fits")))
}
