//! Reading what a transaction envelope authorizes.

use std::collections::BTreeSet;

use counterfoil_record::Payment;
use counterfoil_wire::authorization::{
    InvalidEntry, address_credentials, entry_call, inner_transaction, transaction_hash,
    verify_entry,
};
use counterfoil_wire::stellar::{Network, verify_signature};
use stellar_xdr::{
    FeeBumpTransactionInnerTx, HostFunction, InvokeContractArgs, MuxedAccount, OperationBody,
    Preconditions, PublicKey, ScVal, SorobanAuthorizationEntry, TransactionEnvelope,
    TransactionV1Envelope,
};

use super::envelope::{address_entries, host_calls, is_signed, max_time};
use super::fate::is_retirement;
use crate::evidence::Evidence;
use crate::rail::{Authorization, Defect, Moment, Signature, Signed, Transfer};

/// What a payment authorizes. Only the payer can sign under its nonce, so whatever the chain
/// holds with such a signature is what was really sent.
pub(crate) fn signed(
    evidence: &Evidence<'_>,
    payment: &Payment,
    network: Network,
) -> Option<Signed> {
    let envelope = evidence.envelope(payment)?;
    let recorded = authorization(envelope, network);
    let mut real = None;
    for (entry, ours) in address_entries(envelope) {
        for tx in &evidence.settled {
            let theirs = &tx.applied.envelope;
            for twin in tx.twins_of(ours) {
                let is_sent_whole = is_signed(envelope) && source(theirs) == source(envelope);
                // The very same entry can add nothing, so its signature is not checked twice.
                if twin == entry && !is_sent_whole {
                    continue;
                }
                let is_same_call = twin.root_invocation == entry.root_invocation;
                if (!is_same_call && is_retirement(twin)) || verify_entry(twin, network).is_err() {
                    continue;
                } else if !is_same_call {
                    return Some(Signed::Misstated);
                } else if is_sent_whole
                    && source_signature(theirs, network) == Some(Signature::Holds)
                {
                    real = Some(authorization(theirs, network));
                } else if twin != entry && real.is_none() {
                    let signature = source_signature(envelope, network).unwrap_or(Signature::Holds);
                    real = Some(Authorization {
                        signature,
                        ..recorded.clone()
                    });
                }
            }
        }
    }
    Some(match real.filter(|it| *it != recorded) {
        Some(real) => Signed::OnChain(real),
        None => Signed::AsRecorded(recorded),
    })
}

/// The transfer of [`authorization`], without the cost of checking a signature.
pub(crate) fn first_transfer(envelope: &TransactionEnvelope) -> Option<Transfer> {
    let form = &mut BTreeSet::new();
    transfer(first_call(envelope, form)?, form)
}

/// What an envelope's first operation would do, and on whose authority.
pub(crate) fn authorization(envelope: &TransactionEnvelope, network: Network) -> Authorization {
    let mut form = BTreeSet::new();
    let call = first_call(envelope, &mut form);
    let transfer = call.and_then(|call| transfer(call, &mut form));

    let (mut own, mut cosigners) = (None, Vec::new());
    for entry in host_calls(envelope).flat_map(|it| it.auth.iter()) {
        let Some(credentials) = address_credentials(entry) else {
            form.insert(Defect::SourceCredentials);
            continue;
        };
        let address = credentials.address.to_string();
        match own.is_none() && transfer.as_ref().is_none_or(|it| it.from == address) {
            true => own = Some((entry, credentials)),
            false => cosigners.push(address),
        }
    }
    match own {
        Some((entry, _)) => {
            let beneath = &entry.root_invocation.sub_invocations;
            form.extend((!beneath.is_empty()).then_some(Defect::SubInvocation));
            form.extend((entry_call(entry) != call).then_some(Defect::OtherAuthorization));
        }
        None if call.is_none() || form.contains(&Defect::SourceCredentials) => {}
        None => _ = form.insert(Defect::NoAuthorization),
    }

    let of_source = source_signature(envelope, network);
    let of_entry = own.map(|(entry, _)| entry_signature(entry, network));
    let operations = inner_transaction(envelope).into_iter();
    let mut operations = operations.flat_map(|tx| tx.operations.iter());
    Authorization {
        transfer,
        token_program: None,
        nonce: own.map(|(_, it)| it.nonce.to_be_bytes().to_vec()),
        expiry: Moment {
            height: own.map(|(_, it)| it.signature_expiration_ledger.into()),
            time: max_time(envelope).map(|it| it.try_into().unwrap_or(i64::MAX)),
        },
        signature: of_entry.max(of_source).unwrap_or(Signature::Missing),
        source: source(envelope),
        is_complete: of_source.is_some(),
        operation_source: operations.find_map(|it| it.source_account.as_ref().map(account)),
        cosigners,
        form,
    }
}

/// The call that the first operation makes or, if it runs another host function, authorizes.
fn first_call<'e>(
    envelope: &'e TransactionEnvelope,
    form: &mut BTreeSet<Defect>,
) -> Option<&'e InvokeContractArgs> {
    let transaction = inner_transaction(envelope);
    let operations = transaction.map_or(&[][..], |it| it.operations.as_slice());
    form.extend((operations.len() > 1).then_some(Defect::ExtraOperation));
    let is_conditional = transaction.is_some_and(|it| match &it.cond {
        Preconditions::None => false,
        Preconditions::Time(bounds) => bounds.min_time.0 != 0,
        Preconditions::V2(_) => true,
    });
    form.extend(is_conditional.then_some(Defect::ExtraCondition));
    let Some(OperationBody::InvokeHostFunction(operation)) = operations.first().map(|it| &it.body)
    else {
        form.insert(Defect::ClassicPayment);
        return None;
    };
    if let HostFunction::InvokeContract(call) = &operation.host_function {
        return Some(call);
    }
    form.insert(Defect::OtherHostFunction);
    operation.auth.first().and_then(entry_call)
}

/// The transfer that a call's first three arguments spell, whatever else it has.
fn transfer(call: &InvokeContractArgs, form: &mut BTreeSet<Defect>) -> Option<Transfer> {
    let transfer = match call.args.as_slice() {
        [
            ScVal::Address(from),
            ScVal::Address(to),
            ScVal::I128(amount),
            ..,
        ] => Some(Transfer {
            asset: call.contract_address.to_string(),
            from: from.to_string(),
            to: to.to_string(),
            amount: amount.into(),
        }),
        _ => None,
    };
    if call.function_name.0.as_slice() != b"transfer" {
        form.insert(Defect::OtherFunction);
    } else if transfer.is_none() || call.args.len() > 3 {
        form.insert(Defect::ExtraArgument);
    }
    transfer
}

fn entry_signature(entry: &SorobanAuthorizationEntry, network: Network) -> Signature {
    match verify_entry(entry, network) {
        Ok(()) => Signature::Holds,
        Err(InvalidEntry::Unsigned) => Signature::Missing,
        Err(_) => worth(network, |on| verify_entry(entry, on).is_ok()),
    }
}

/// The signature of the transaction's source, if it carries any signature.
fn source_signature(envelope: &TransactionEnvelope, network: Network) -> Option<Signature> {
    let inner: &TransactionV1Envelope = match envelope {
        TransactionEnvelope::TxV0(_) => return None,
        TransactionEnvelope::Tx(inner) => inner,
        TransactionEnvelope::TxFeeBump(bump) => {
            let FeeBumpTransactionInnerTx::Tx(inner) = &bump.tx.inner_tx;
            inner
        }
    };
    let signature = inner.signatures.first()?;
    let PublicKey::PublicKeyTypeEd25519(key) = inner.tx.source_account.clone().account_id().0;
    let inner = TransactionEnvelope::Tx(inner.clone());
    Some(worth(network, |on| {
        verify_signature(
            &key.0,
            &transaction_hash(&inner, on),
            &signature.signature.0,
        )
    }))
}

fn worth(network: Network, holds_on: impl Fn(Network) -> bool) -> Signature {
    match Network::ALL.into_iter().find(|it| holds_on(*it)) {
        Some(on) if on == network => Signature::Holds,
        Some(_) => Signature::OtherNetwork,
        None => Signature::Broken,
    }
}

/// The transaction's source, unless it is the zero account that a sponsor replaces.
fn source(envelope: &TransactionEnvelope) -> Option<String> {
    let source = &inner_transaction(envelope)?.source_account;
    (*source != MuxedAccount::default()).then(|| account(source))
}

fn account(muxed: &MuxedAccount) -> String {
    muxed.clone().account_id().to_string()
}
