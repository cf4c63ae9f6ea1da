//! A signed Stellar payment, and the transaction that carries it out.

use counterfoil_ledger::Applied;
use counterfoil_record::Digest;
use counterfoil_wire::authorization::{
    Transfer, address_credentials_mut, envelope, inner_transaction, sign_entry, sign_envelope,
    sponsored_transaction, valid_until,
};
use counterfoil_wire::stellar::{Keypair, Network, base_address, parse_address, xdr_bytes};
use stellar_xdr::{
    ContractEvent, ContractEventBody, ContractEventType, ContractEventV0, Hash,
    InvokeHostFunctionResult, InvokeHostFunctionSuccessPreImage, OperationResult,
    OperationResultTr, ScAddress, ScMap, ScSymbol, ScVal, SequenceNumber,
    SorobanAuthorizationEntry, SorobanAuthorizedInvocation, SorobanTransactionMeta, Transaction,
    TransactionEnvelope, TransactionMeta, TransactionMetaV3, TransactionResult,
    TransactionResultResult,
};

pub(crate) const NETWORK: Network = Network::Testnet;
pub(crate) const PRICE: i128 = 100_000;
/// The ledger at which the run starts and every payment is signed.
pub(crate) const FIRST_LEDGER: u32 = 1000;
/// The ledger at which the run ends and a payment expires.
pub(crate) const LAST_LEDGER: u32 = FIRST_LEDGER + 8;
/// When those two ledgers closed, in Unix seconds.
pub(crate) const STARTED_AT: i64 = 1_800_000_000;
pub(crate) const ENDED_AT: i64 = STARTED_AT + 40;

/// The key of a party, such as `payer`, `payee`, `bystander` or `sponsor`.
pub(crate) fn key(party: &str) -> Keypair {
    Keypair::from_seed(Digest::of(party).0)
}

pub(crate) fn token(address: &str) -> ScAddress {
    parse_address(address).unwrap()
}

/// What becomes of a payment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    /// It expires unspent.
    Dead,
    /// It outlives the run by one ledger.
    Open,
    /// A successful transaction carries it out.
    Spent,
    /// The same, but the RPC's events miss the hash in the result.
    Unproved,
    /// A transaction that holds it fails, and then it expires.
    Trapped,
    /// The payer uses up its nonce on a transfer of nothing to itself.
    Retired,
}

/// A payment to be signed.
#[derive(Clone)]
pub(crate) struct Pay {
    pub(crate) signer: Keypair,
    pub(crate) transfer: Transfer,
    pub(crate) expiry: u32,
    /// Makes what is sent, given the nonce.
    pub(crate) envelope: fn(&Self, i64) -> TransactionEnvelope,
    pub(crate) end: End,
    /// Who submits it, unless its envelope is signed already.
    pub(crate) sponsor: Keypair,
    /// The events of its transaction, where they are not just its transfer.
    pub(crate) moved: Option<Vec<Transfer>>,
}

impl Pay {
    /// The price in USDC from the payer to the payee, for a sponsor to submit. Nobody does.
    pub(crate) fn sound() -> Self {
        Self {
            signer: key("payer"),
            transfer: Transfer {
                token: token(NETWORK.usdc()),
                from: key("payer").sc_address(),
                to: key("payee").sc_address(),
                amount: PRICE,
            },
            expiry: LAST_LEDGER,
            envelope: |pay, nonce| pay.carrying(vec![pay.entry(nonce)]),
            end: End::Dead,
            sponsor: key("sponsor"),
            moved: None,
        }
    }

    pub(crate) fn spent(mut self) -> Self {
        self.end = End::Spent;
        self
    }

    pub(crate) fn amount(mut self, amount: i128) -> Self {
        self.transfer.amount = amount;
        self
    }

    pub(crate) fn by(mut self, party: &str) -> Self {
        self.signer = key(party);
        self.transfer.from = self.signer.sc_address();
        self
    }

    pub(crate) fn to(mut self, party: &str) -> Self {
        self.transfer.to = key(party).sc_address();
        self
    }

    pub(crate) fn in_xlm(mut self) -> Self {
        self.transfer.token = token(NETWORK.xlm());
        self
    }

    pub(crate) fn expired(mut self) -> Self {
        self.expiry = FIRST_LEDGER - 5;
        self
    }

    /// With one bit of its signature flipped.
    pub(crate) fn corrupted(self) -> Self {
        self.shaped(|pay, nonce| {
            let mut entry = pay.entry(nonce);
            let signatures = &mut address_credentials_mut(&mut entry).unwrap().signature;
            if let ScVal::Vec(Some(signatures)) = signatures
                && let Some(ScVal::Map(Some(fields))) = signatures.0.iter_mut().next()
                && let Some(ScVal::Bytes(bytes)) = fields.0.iter_mut().last().map(|it| &mut it.val)
            {
                let mut flipped = bytes.to_vec();
                flipped[0] ^= 1;
                bytes.0 = flipped.try_into().unwrap();
            }
            pay.carrying(vec![entry])
        })
    }

    pub(crate) fn shaped(self, envelope: fn(&Self, i64) -> TransactionEnvelope) -> Self {
        Self { envelope, ..self }
    }

    /// The signer's authorization of the transfer.
    pub(crate) fn entry(&self, nonce: i64) -> SorobanAuthorizationEntry {
        self.authorize(self.transfer.invocation(), nonce)
    }

    pub(crate) fn authorize(
        &self,
        invocation: SorobanAuthorizedInvocation,
        nonce: i64,
    ) -> SorobanAuthorizationEntry {
        let expiry = self.expiry + u32::from(self.end == End::Open);
        sign_entry(invocation, &self.signer, nonce, expiry, NETWORK)
    }

    /// The transfer under these entries, for a sponsor to submit.
    pub(crate) fn carrying(&self, entries: Vec<SorobanAuthorizationEntry>) -> TransactionEnvelope {
        self.unsigned(sponsored_transaction(self.transfer.to_call(), entries))
    }

    /// An envelope whose time is up when the payment's is.
    pub(crate) fn unsigned(&self, transaction: Transaction) -> TransactionEnvelope {
        let max_time = ENDED_AT - i64::from(self.end != End::Open);
        envelope(valid_until(transaction, max_time))
    }

    /// The same with the signer as its source, and signed whole.
    pub(crate) fn self_sent(&self, mut transaction: Transaction) -> TransactionEnvelope {
        transaction.source_account = self.signer.muxed_account();
        sign_envelope(self.unsigned(transaction), &self.signer, NETWORK)
    }

    pub(super) fn retirement(&self, nonce: i64, sequence: i64) -> Applied {
        let mut nothing = self.clone().amount(0);
        nothing.transfer.to = self.transfer.from.clone();
        nothing.sponsor = self.signer.clone();
        nothing.applied(&nothing.carrying(vec![nothing.entry(nonce)]), sequence)
    }

    /// The transaction that would put the payment on chain, as the sponsor's `sequence`th.
    pub(super) fn applied(&self, sent: &TransactionEnvelope, sequence: i64) -> Applied {
        let submitted = match sent {
            TransactionEnvelope::Tx(it) if it.signatures.is_empty() => {
                let rebuilt = Transaction {
                    source_account: self.sponsor.muxed_account(),
                    seq_num: SequenceNumber(sequence),
                    ..inner_transaction(sent).unwrap().clone()
                };
                sign_envelope(envelope(rebuilt), &self.sponsor, NETWORK)
            }
            signed => signed.clone(),
        };
        let moved = self.moved.clone().unwrap_or(vec![self.transfer.clone()]);
        let (result, meta) = outcome(moved.iter().map(event).collect(), self.end);
        Applied::new(submitted, result, Some(meta), NETWORK)
    }
}

/// The result and meta of a contract call that emits these events.
pub(crate) fn outcome(
    events: Vec<ContractEvent>,
    end: End,
) -> (TransactionResult, TransactionMeta) {
    let call = InvokeHostFunctionSuccessPreImage {
        return_value: ScVal::Void,
        events: events.try_into().unwrap(),
    };
    let only = |result| {
        let result = OperationResult::OpInner(OperationResultTr::InvokeHostFunction(result));
        [result].try_into().unwrap()
    };
    let success = |hash| only(InvokeHostFunctionResult::Success(Hash(hash)));
    let result = match end {
        End::Trapped => TransactionResultResult::TxFailed(only(InvokeHostFunctionResult::Trapped)),
        End::Unproved => TransactionResultResult::TxSuccess(success([0; 32])),
        _ => TransactionResultResult::TxSuccess(success(Digest::of(xdr_bytes(&call)).0)),
    };
    let meta = TransactionMetaV3 {
        soroban_meta: Some(SorobanTransactionMeta {
            events: call.events,
            return_value: call.return_value,
            ..Default::default()
        }),
        ..Default::default()
    };
    let result = TransactionResult {
        result,
        ..Default::default()
    };
    (result, TransactionMeta::V3(meta))
}

/// The event that a token emits for a transfer.
pub(crate) fn event(transfer: &Transfer) -> ContractEvent {
    let symbol = |name: &str| ScVal::Symbol(ScSymbol(name.try_into().unwrap()));
    let ScAddress::Contract(contract) = &transfer.token else {
        panic!("a token is a contract")
    };
    let data = match &transfer.to {
        ScAddress::MuxedAccount(muxed) => {
            let fields = [
                (symbol("amount"), transfer.amount.into()),
                (symbol("to_muxed_id"), ScVal::U64(muxed.id)),
            ];
            ScVal::Map(Some(ScMap::sorted_from(fields).unwrap()))
        }
        _ => transfer.amount.into(),
    };
    let topics = [
        symbol("transfer"),
        ScVal::Address(transfer.from.clone()),
        ScVal::Address(base_address(&transfer.to)),
    ];
    ContractEvent {
        contract_id: Some(contract.clone()),
        type_: ContractEventType::Contract,
        body: ContractEventBody::V0(ContractEventV0 {
            topics: topics.try_into().unwrap(),
            data,
        }),
        ..Default::default()
    }
}
