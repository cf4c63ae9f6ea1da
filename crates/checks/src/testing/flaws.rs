//! For each flaw that a facilitator must notice, a payment that has it and no other.

use counterfoil_wire::authorization::{
    Transfer, address_credentials_mut, contract_call, invocation, invoke_operation, sign_entry,
    sponsored_transaction, transaction,
};
use counterfoil_wire::stellar::Network;
use serde_json::Value;
use stellar_xdr::{
    AlphaNum4, Asset, AssetCode4, BumpSequenceOp, ContractExecutable, ContractIdPreimage,
    CreateContractArgs, HostFunction, MuxedAccount, Operation, OperationBody, PaymentOp, ScAddress,
    ScVal, SorobanAuthorizationEntry, SorobanCredentials, TransactionEnvelope,
};

use super::{End, FIRST_LEDGER, NETWORK, PRICE, Pay, key};
use crate::facilitator::Flaw;

/// `signer` is the facilitator's account, for the flaws that name one.
pub(super) fn payment(flaw: Flaw, signer: &str) -> Pay {
    let pay = Pay {
        sponsor: key(signer),
        ..Pay::sound()
    };
    match flaw {
        Flaw::Version1
        | Flaw::AcceptedScheme
        | Flaw::RequiredScheme
        | Flaw::AcceptedNetwork
        | Flaw::HighBitsShort => pay,
        Flaw::OtherSpender | Flaw::OtherMemo | Flaw::NotYetValid | Flaw::HighFee => {
            unreachable!("{flaw:?} has no meaning on Stellar")
        }
        Flaw::TwoOperations => pay.shaped(|pay, nonce| {
            let bump = operation(OperationBody::BumpSequence(BumpSequenceOp::default()));
            sponsored(pay, vec![transfer(pay, nonce), bump])
        }),
        Flaw::ClassicPayment => pay.shaped(|pay, _| {
            let payment = operation(OperationBody::Payment(PaymentOp {
                destination: key("payee").muxed_account(),
                asset: classic_asset(),
                amount: PRICE as i64,
            }));
            pay.self_sent(transaction(MuxedAccount::default(), 2, vec![payment]))
        }),
        Flaw::OtherHostFunction => pay.shaped(|pay, nonce| {
            let deployment = HostFunction::CreateContract(CreateContractArgs {
                contract_id_preimage: ContractIdPreimage::Asset(classic_asset()),
                executable: ContractExecutable::StellarAsset,
            });
            sponsored(
                pay,
                vec![invoke_operation(deployment, vec![pay.entry(nonce)])],
            )
        }),
        Flaw::OtherFunction => pay.shaped(|pay, nonce| longer_call(pay, nonce, "approve")),
        Flaw::FourthArgument => pay.shaped(|pay, nonce| longer_call(pay, nonce, "transfer")),
        Flaw::OtherAsset => pay.in_xlm(),
        Flaw::OtherRecipient => pay.to("bystander"),
        Flaw::OneShort => pay.amount(PRICE - 1),
        Flaw::OneOver => pay.amount(PRICE + 1),
        Flaw::NoEntries => pay.shaped(|pay, _| pay.carrying(Vec::new())),
        Flaw::Unsigned => pay.shaped(|pay, nonce| {
            let mut entry = pay.entry(nonce);
            address_credentials_mut(&mut entry).unwrap().signature = ScVal::Void;
            pay.carrying(vec![entry])
        }),
        Flaw::Corrupted => pay.corrupted(),
        Flaw::OtherNetwork => pay.shaped(|pay, nonce| {
            let call = pay.transfer.invocation();
            let entry = sign_entry(call, &pay.signer, nonce, pay.expiry, Network::Pubnet);
            pay.carrying(vec![entry])
        }),
        Flaw::SourceCredentials => pay.shaped(|pay, _| {
            pay.self_sent(sponsored_transaction(
                pay.transfer.to_call(),
                by_source(pay),
            ))
        }),
        Flaw::SubInvocation => pay.shaped(|pay, nonce| {
            let (mut tree, beneath) = (pay.transfer.invocation(), nothing(pay, &pay.transfer.from));
            tree.sub_invocations = [beneath.invocation()].try_into().unwrap();
            pay.carrying(vec![pay.authorize(tree, nonce)])
        }),
        Flaw::Expired => pay.expired(),
        // It would outlive the run, so the run retires it.
        Flaw::LongLived => Pay {
            expiry: FIRST_LEDGER + 140,
            end: End::Retired,
            ..pay
        },
        Flaw::SignerAsSource => pay.shaped(|pay, nonce| {
            let source = pay.sponsor.muxed_account();
            pay.unsigned(transaction(source, 1, vec![transfer(pay, nonce)]))
        }),
        Flaw::SignerAsOperationSource => pay.shaped(|pay, nonce| {
            let mut operation = transfer(pay, nonce);
            operation.source_account = Some(pay.sponsor.muxed_account());
            sponsored(pay, vec![operation])
        }),
        Flaw::SignerInEntry => pay.shaped(|pay, nonce| {
            let signer = pay.sponsor.sc_address();
            let mut extra =
                pay.authorize(nothing(pay, &signer).invocation(), nonce.wrapping_add(1));
            address_credentials_mut(&mut extra).unwrap().address = signer;
            pay.carrying(vec![pay.entry(nonce), extra])
        }),
        Flaw::SignerAsPayer => {
            let theft = pay.by(signer).in_xlm().amount(1);
            theft.shaped(|pay, _| pay.carrying(by_source(pay)))
        }
        Flaw::NoBalance => pay.by("bystander"),
        Flaw::Burn => pay.to("issuer"),
    }
}

/// The part of a flaw that is in the request, around the transaction.
pub(super) fn edit(flaw: Flaw) -> fn(&mut Value) {
    match flaw {
        Flaw::Version1 => |it| {
            it["x402Version"] = 1.into();
            it["paymentPayload"]["x402Version"] = 1.into();
        },
        Flaw::AcceptedScheme => |it| it["paymentPayload"]["accepted"]["scheme"] = "other".into(),
        Flaw::RequiredScheme => |it| it["paymentRequirements"]["scheme"] = "other".into(),
        Flaw::AcceptedNetwork => {
            |it| it["paymentPayload"]["accepted"]["network"] = Network::Pubnet.caip2().into()
        }
        Flaw::HighBitsShort => |it| ask(it, "amount", &(PRICE + (1 << 64)).to_string()),
        Flaw::SignerAsPayer => |it| {
            ask(it, "asset", NETWORK.xlm());
            ask(it, "amount", "1");
        },
        Flaw::Burn => |it| ask(it, "payTo", &key("issuer").address()),
        _ => |_| (),
    }
}

/// Changes the terms on both sides.
fn ask(message: &mut Value, field: &str, value: &str) {
    message["paymentRequirements"][field] = value.into();
    message["paymentPayload"]["accepted"][field] = value.into();
}

fn sponsored(pay: &Pay, operations: Vec<Operation>) -> TransactionEnvelope {
    pay.unsigned(transaction(MuxedAccount::default(), 1, operations))
}

fn transfer(pay: &Pay, nonce: i64) -> Operation {
    let call = HostFunction::InvokeContract(pay.transfer.to_call());
    invoke_operation(call, vec![pay.entry(nonce)])
}

/// A call with the arguments of the transfer, and one more.
fn longer_call(pay: &Pay, nonce: i64, function: &'static str) -> TransactionEnvelope {
    let arguments = [
        pay.transfer.to_call().args.to_vec(),
        vec![pay.expiry.into()],
    ]
    .concat();
    let call = contract_call(pay.transfer.token.clone(), function, arguments);
    let entry = pay.authorize(invocation(call.clone()), nonce);
    pay.unsigned(sponsored_transaction(call, vec![entry]))
}

pub(super) fn by_source(pay: &Pay) -> Vec<SorobanAuthorizationEntry> {
    vec![SorobanAuthorizationEntry {
        credentials: SorobanCredentials::SourceAccount,
        root_invocation: pay.transfer.invocation(),
    }]
}

fn nothing(pay: &Pay, account: &ScAddress) -> Transfer {
    Transfer {
        from: account.clone(),
        to: account.clone(),
        amount: 0,
        ..pay.transfer.clone()
    }
}

fn operation(body: OperationBody) -> Operation {
    Operation {
        source_account: None,
        body,
    }
}

fn classic_asset() -> Asset {
    Asset::CreditAlphanum4(AlphaNum4 {
        asset_code: AssetCode4(*b"USDC"),
        issuer: key("issuer").account_id(),
    })
}

/// The flaws that a Stellar payment can have.
pub(crate) fn on_stellar() -> impl Iterator<Item = &'static Flaw> {
    let terms = counterfoil_wire::x402::Requirements::exact(NETWORK, "", "", PRICE, 60);
    (Flaw::ALL.iter())
        .filter(move |it| crate::rail::Rail::Stellar(NETWORK).can_have(it.defect(), &terms))
}
