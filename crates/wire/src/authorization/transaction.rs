//! Reading transactions.

use stellar_xdr::{
    FeeBumpTransactionInnerTx, HostFunction, InvokeContractArgs, InvokeHostFunctionOp, Operation,
    OperationBody, SorobanAuthorizationEntry, Transaction, TransactionEnvelope,
};

use crate::stellar::Network;

/// The hash that names an envelope on `network`; for a fee bump, the outer one.
pub fn transaction_hash(envelope: &TransactionEnvelope, network: Network) -> [u8; 32] {
    envelope
        .hash(network.id())
        .expect("writing to memory without limits cannot fail")
}

/// The transaction that runs, looking through a fee bump.
///
/// `None` for the version 0 envelope, which predates contracts.
pub fn inner_transaction(envelope: &TransactionEnvelope) -> Option<&Transaction> {
    match envelope {
        TransactionEnvelope::TxV0(_) => None,
        TransactionEnvelope::Tx(signed) => Some(&signed.tx),
        TransactionEnvelope::TxFeeBump(bump) => {
            let FeeBumpTransactionInnerTx::Tx(signed) = &bump.tx.inner_tx;
            Some(&signed.tx)
        }
    }
}

/// The call and its authorizations, if the transaction is exactly one contract call.
pub fn single_call(
    transaction: &Transaction,
) -> Option<(&InvokeContractArgs, &[SorobanAuthorizationEntry])> {
    match transaction.operations.as_slice() {
        [
            Operation {
                body:
                    OperationBody::InvokeHostFunction(InvokeHostFunctionOp {
                        host_function: HostFunction::InvokeContract(call),
                        auth,
                    }),
                ..
            },
        ] => Some((call, auth.as_slice())),
        _ => None,
    }
}
