//! Building and signing transactions and their authorization entries.

use sha2::{Digest, Sha256};
use stellar_xdr::{
    ContractDataDurability, DecoratedSignature, HostFunction, InvokeContractArgs,
    InvokeHostFunctionOp, LedgerKey, LedgerKeyContractData, Memo, MuxedAccount, Operation,
    OperationBody, Preconditions, ScAddress, ScMap, ScNonceKey, ScVal, ScVec, SequenceNumber,
    Signature, SignatureHint, SorobanAddressCredentials, SorobanAuthorizationEntry,
    SorobanAuthorizedInvocation, SorobanCredentials, SorobanTransactionData, TimeBounds, TimePoint,
    Transaction, TransactionEnvelope, TransactionExt, TransactionV1Envelope, Uint256, VecM,
};

use super::entry::{PUBLIC_KEY, SIGNATURE, field, preimage};
use super::transaction_hash;
use crate::stellar::{Keypair, Network, xdr_bytes};

/// The smallest inclusion fee for one operation, in stroops.
pub const BASE_FEE: u32 = 100;

/// A transaction that bids the base fee and has no memo or time bounds.
///
/// # Panics
/// With more than the protocol's 100 operations.
pub fn transaction(source: MuxedAccount, sequence: i64, operations: Vec<Operation>) -> Transaction {
    let operations: VecM<Operation, 100> = operations.try_into().expect("at most 100 operations");
    Transaction {
        source_account: source,
        fee: BASE_FEE * operations.len() as u32,
        seq_num: SequenceNumber(sequence),
        cond: Preconditions::None,
        memo: Memo::None,
        operations,
        ext: TransactionExt::V0,
    }
}

/// An operation that runs a host function under these authorizations.
pub fn invoke_operation(
    host_function: HostFunction,
    auth: Vec<SorobanAuthorizationEntry>,
) -> Operation {
    let auth = auth.try_into().expect("fewer than 2^32 entries");
    Operation {
        source_account: None,
        body: OperationBody::InvokeHostFunction(InvokeHostFunctionOp {
            host_function,
            auth,
        }),
    }
}

/// A transaction of one contract call. It needs [`with_resources`] before it can be sent.
pub fn invoke_transaction(
    source: MuxedAccount,
    sequence: i64,
    call: InvokeContractArgs,
    auth: Vec<SorobanAuthorizationEntry>,
) -> Transaction {
    transaction(
        source,
        sequence,
        vec![invoke_operation(HostFunction::InvokeContract(call), auth)],
    )
}

/// A contract call with the zero account as its source, for a sponsor to rebuild under its own.
pub fn sponsored_transaction(
    call: InvokeContractArgs,
    auth: Vec<SorobanAuthorizationEntry>,
) -> Transaction {
    invoke_transaction(MuxedAccount::Ed25519(Uint256([0; 32])), 1, call, auth)
}

/// Attaches simulated resources. The fee becomes their resource fee plus `inclusion_fee`.
pub fn with_resources(
    mut transaction: Transaction,
    data: SorobanTransactionData,
    inclusion_fee: u32,
) -> Transaction {
    let resource_fee = u32::try_from(data.resource_fee.max(0)).unwrap_or(u32::MAX);
    transaction.fee = resource_fee.saturating_add(inclusion_fee);
    transaction.ext = TransactionExt::V1(data);
    transaction
}

/// Bounds a transaction by the last close time, in Unix seconds, at which it is valid.
pub fn valid_until(transaction: Transaction, max_time: i64) -> Transaction {
    let bounds = TimeBounds {
        min_time: TimePoint(0),
        // Zero would mean for ever.
        max_time: TimePoint(max_time.max(1).unsigned_abs()),
    };
    Transaction {
        cond: Preconditions::Time(bounds),
        ..transaction
    }
}

/// An envelope with no signatures.
pub fn envelope(transaction: Transaction) -> TransactionEnvelope {
    TransactionEnvelope::Tx(TransactionV1Envelope {
        tx: transaction,
        signatures: VecM::default(),
    })
}

/// Adds a signature to the outermost envelope.
///
/// # Panics
/// If it already has the protocol's 20 signatures.
pub fn sign_envelope(
    mut envelope: TransactionEnvelope,
    signer: &Keypair,
    network: Network,
) -> TransactionEnvelope {
    let [.., a, b, c, d] = signer.public_key();
    let signature = signer.sign(&transaction_hash(&envelope, network));
    let decorated = DecoratedSignature {
        hint: SignatureHint([a, b, c, d]),
        signature: Signature(
            signature
                .to_vec()
                .try_into()
                .expect("a signature has 64 bytes"),
        ),
    };
    let signatures = match &mut envelope {
        TransactionEnvelope::TxV0(signed) => &mut signed.signatures,
        TransactionEnvelope::Tx(signed) => &mut signed.signatures,
        TransactionEnvelope::TxFeeBump(signed) => &mut signed.signatures,
    };
    *signatures = [signatures.to_vec(), vec![decorated]]
        .concat()
        .try_into()
        .expect("at most 20 signatures");
    envelope
}

/// Signs an entry that can be used once, up to and including `expiration_ledger`.
///
/// It has the original address credentials, which every SDK accepts.
pub fn sign_entry(
    invocation: SorobanAuthorizedInvocation,
    signer: &Keypair,
    nonce: i64,
    expiration_ledger: u32,
    network: Network,
) -> SorobanAuthorizationEntry {
    let mut credentials = SorobanAddressCredentials {
        address: signer.sc_address(),
        nonce,
        signature_expiration_ledger: expiration_ledger,
        signature: ScVal::Void,
    };
    let digest = Sha256::digest(xdr_bytes(&preimage(&credentials, &invocation, network)));
    let fields = [
        field(PUBLIC_KEY, &signer.public_key()),
        field(SIGNATURE, &signer.sign(&digest)),
    ];
    let signature = ScVal::Map(Some(ScMap(
        fields.try_into().expect("two fields fit a map"),
    )));
    credentials.signature = ScVal::Vec(Some(ScVec(
        [signature].try_into().expect("one signature fits a vector"),
    )));
    SorobanAuthorizationEntry {
        credentials: SorobanCredentials::Address(credentials),
        root_invocation: invocation,
    }
}

/// [`address_credentials`], to be changed.
pub fn address_credentials_mut(
    entry: &mut SorobanAuthorizationEntry,
) -> Option<&mut SorobanAddressCredentials> {
    match &mut entry.credentials {
        SorobanCredentials::SourceAccount => None,
        SorobanCredentials::Address(credentials) | SorobanCredentials::AddressV2(credentials) => {
            Some(credentials)
        }
        SorobanCredentials::AddressWithDelegates(delegated) => {
            Some(&mut delegated.address_credentials)
        }
    }
}

/// The ledger entry that marks a nonce as used, at least until its authorization expires.
pub fn nonce_key(address: &ScAddress, nonce: i64) -> LedgerKey {
    LedgerKey::ContractData(LedgerKeyContractData {
        contract: address.clone(),
        key: ScVal::LedgerKeyNonce(ScNonceKey { nonce }),
        durability: ContractDataDurability::Temporary,
    })
}

#[cfg(test)]
mod tests {
    use stellar_xdr::{
        FeeBumpTransaction, FeeBumpTransactionEnvelope, FeeBumpTransactionExt,
        FeeBumpTransactionInnerTx,
    };

    use super::*;
    use crate::{
        authorization::{inner_transaction, single_call, transfer::tests::sample},
        stellar::{ZERO_ACCOUNT, verify_signature},
    };

    #[test]
    fn a_call_is_found_through_a_fee_bump() {
        let (payer, transfer) = sample();
        let inner = sponsored_transaction(transfer.to_call(), vec![]);
        assert_eq!(inner.source_account.to_string(), ZERO_ACCOUNT);
        let bump = TransactionEnvelope::TxFeeBump(FeeBumpTransactionEnvelope {
            tx: FeeBumpTransaction {
                fee_source: payer.muxed_account(),
                fee: 200,
                inner_tx: FeeBumpTransactionInnerTx::Tx(TransactionV1Envelope {
                    tx: inner.clone(),
                    signatures: VecM::default(),
                }),
                ext: FeeBumpTransactionExt::V0,
            },
            signatures: VecM::default(),
        });
        assert_eq!(inner_transaction(&bump), Some(&inner));
        assert_eq!(single_call(&inner).unwrap().0, &transfer.to_call());

        let doubled = transaction(
            payer.muxed_account(),
            1,
            vec![inner.operations[0].clone(); 2],
        );
        assert_eq!(single_call(&doubled), None);
    }

    #[test]
    fn an_envelope_is_signed_over_its_hash_and_fee() {
        let (payer, transfer) = sample();
        let data = SorobanTransactionData {
            resource_fee: 900,
            ..Default::default()
        };
        let call = invoke_transaction(payer.muxed_account(), 5, transfer.to_call(), vec![]);
        let signed = sign_envelope(
            envelope(with_resources(call, data, BASE_FEE)),
            &payer,
            Network::Testnet,
        );
        let hash = transaction_hash(&signed, Network::Testnet);
        let TransactionEnvelope::Tx(signed) = signed else {
            panic!("not a plain envelope")
        };
        assert_eq!(signed.tx.fee, 1000);
        assert!(verify_signature(
            &payer.public_key(),
            &hash,
            &signed.signatures[0].signature.0
        ));
    }
}
