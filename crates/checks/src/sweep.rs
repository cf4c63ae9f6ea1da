//! Which of a ledger's transactions concern a record.
//!
//! A run records exactly the transactions that this selects, and a verifier
//! selects again from its own copy of the ledgers. It looks at envelopes and
//! results alone, so a live RPC and a seal give the same answer.

use std::collections::BTreeSet;

use counterfoil_ledger::Applied;
use counterfoil_record::{Instrument, Record};
use counterfoil_wire::authorization::{Transfer, inner_transaction};
use counterfoil_wire::stellar::{base_address, parse_address};
use stellar_xdr::{
    AccountId, HostFunction, InvokeContractArgs, MuxedAccount, OperationBody, ScAddress,
    SorobanAuthorizedFunction, SorobanAuthorizedInvocation, TransactionEnvelope,
};

use crate::envelope::{
    address_entries, envelope_of, host_calls, is_signed, same_calls, sequence_of,
};

/// What a transaction means to a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// Nothing.
    Unrelated,
    /// It uses one of the record's payments or channels, so it belongs in `settlements`.
    Settlement,
    /// It moves money from one of the run's accounts to one of its recipients,
    /// yet matches no recorded payment. Either a payment was left out, or the
    /// key was in use elsewhere at the time.
    Unexplained,
}

/// What to look for in a record's ledger range.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    first: u32,
    nonces: BTreeSet<(ScAddress, i64)>,
    marks: Marks,
    accounts: BTreeSet<ScAddress>,
    recipients: BTreeSet<ScAddress>,
}

/// How payments without a nonce are recognised.
#[derive(Clone, Debug, Default, PartialEq)]
struct Marks {
    sequences: BTreeSet<(AccountId, i64)>,
    unsigned: Vec<TransactionEnvelope>,
    channels: BTreeSet<ScAddress>,
}

impl Sweep {
    /// The sweep for a record's payments.
    pub fn new(record: &Record) -> Self {
        let accounts = record.run.accounts.iter();
        let mut sweep = Self {
            first: record.run.ledgers.as_ref().map_or(0, |range| range.first),
            accounts: accounts
                .filter_map(|it| parse_address(&it.address).ok())
                .collect(),
            ..Self::default()
        };
        for payment in &record.payments {
            if let Instrument::Voucher { channel, .. } = &payment.instrument {
                sweep.marks.channels.extend(parse_address(channel).ok());
            }
            if let Some(envelope) = envelope_of(payment) {
                sweep.watch(envelope);
            }
        }
        sweep
    }

    /// What a transaction in this ledger means to the record. The first ledger
    /// had closed before the run began, so nothing in it does.
    pub fn concern(&self, ledger: u32, transaction: &Applied) -> Concern {
        let envelope = &transaction.envelope;
        if ledger <= self.first {
            Concern::Unrelated
        } else if self.uses_payment(envelope) {
            Concern::Settlement
        } else if transaction.succeeded() && self.pays_recipient(envelope) {
            Concern::Unexplained
        } else {
            Concern::Unrelated
        }
    }

    /// Whether ledgers already read for `earlier` need no second look. A fresh
    /// nonce cannot be in a past ledger, but a channel or sequence number can.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.marks == earlier.marks
    }

    fn watch(&mut self, envelope: TransactionEnvelope) {
        self.recipients
            .extend(movements(&envelope).into_iter().map(|(_, to)| to));
        let nonces: Vec<_> = nonces(&envelope).collect();
        if !nonces.is_empty() {
            self.nonces.extend(nonces);
        } else if is_signed(&envelope) {
            self.marks.sequences.extend(sequence_of(&envelope));
        } else {
            self.marks.unsigned.push(envelope);
        }
    }

    fn uses_payment(&self, envelope: &TransactionEnvelope) -> bool {
        let Marks {
            sequences,
            unsigned,
            channels,
        } = &self.marks;
        nonces(envelope).any(|nonce| self.nonces.contains(&nonce))
            || sequence_of(envelope).is_some_and(|it| sequences.contains(&it))
            || unsigned.iter().any(|ours| same_calls(ours, envelope))
            || calls(envelope)
                .iter()
                .any(|call| channels.contains(&call.contract_address))
    }

    fn pays_recipient(&self, envelope: &TransactionEnvelope) -> bool {
        movements(envelope)
            .iter()
            .any(|(from, to)| self.accounts.contains(from) && self.recipients.contains(to))
    }
}

fn nonces(envelope: &TransactionEnvelope) -> impl Iterator<Item = (ScAddress, i64)> {
    address_entries(envelope).map(|(_, it)| (it.address.clone(), it.nonce))
}

/// Every contract call that a transaction makes at top level or authorizes at any depth.
fn calls(envelope: &TransactionEnvelope) -> Vec<&InvokeContractArgs> {
    let mut calls = Vec::new();
    for operation in host_calls(envelope) {
        if let HostFunction::InvokeContract(call) = &operation.host_function {
            calls.push(call);
        }
        let mut pending: Vec<&SorobanAuthorizedInvocation> = operation
            .auth
            .iter()
            .map(|entry| &entry.root_invocation)
            .collect();
        while let Some(invocation) = pending.pop() {
            if let SorobanAuthorizedFunction::ContractFn(call) = &invocation.function {
                calls.push(call);
            }
            pending.extend(invocation.sub_invocations.iter());
        }
    }
    calls
}

/// Who pays whom, by token transfer or classic payment.
fn movements(envelope: &TransactionEnvelope) -> Vec<(ScAddress, ScAddress)> {
    let by_contract = calls(envelope)
        .into_iter()
        .filter_map(|call| Transfer::try_from(call).ok())
        .map(|transfer| (transfer.from, base_address(&transfer.to)));
    let account = |muxed: &MuxedAccount| ScAddress::Account(muxed.clone().account_id());
    let classic = inner_transaction(envelope).into_iter().flat_map(|tx| {
        tx.operations.iter().filter_map(|operation| {
            let to = match &operation.body {
                OperationBody::Payment(payment) => &payment.destination,
                OperationBody::PathPaymentStrictReceive(payment) => &payment.destination,
                OperationBody::PathPaymentStrictSend(payment) => &payment.destination,
                _ => return None,
            };
            let from = operation
                .source_account
                .as_ref()
                .unwrap_or(&tx.source_account);
            Some((account(from), account(to)))
        })
    });
    by_contract.chain(classic).collect()
}
