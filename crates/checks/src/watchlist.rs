//! Which of a ledger's transactions concern a record.
//!
//! A run records exactly the transactions that this selects, and a verifier
//! selects again from its own copy of the ledgers. It looks at envelopes and
//! results alone, so a live RPC and a seal give the same answer.

use std::collections::BTreeSet;

use counterfoil_ledger::Applied;
use counterfoil_record::{Instrument, Record, Subject};
use counterfoil_wire::authorization::{Transfer, inner_transaction, verify_entry};
use counterfoil_wire::stellar::{Network, base_address, parse_address};
use stellar_xdr::{
    AccountId, HostFunction, InvokeContractArgs, MuxedAccount, OperationBody, ScAddress,
    SorobanAuthorizationEntry, SorobanAuthorizedFunction, SorobanCredentials, TransactionEnvelope,
};

use crate::rail::stellar::{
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
pub struct Watchlist {
    network: Option<Network>,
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

impl Watchlist {
    /// The watchlist for a record's payments.
    pub fn new(record: &Record) -> Self {
        let envelopes: Vec<_> = record.payments.iter().filter_map(envelope_of).collect();
        Self::of(record, envelopes.iter())
    }

    /// The same, given the payments' envelopes.
    pub(crate) fn of<'e>(
        record: &Record,
        envelopes: impl Iterator<Item = &'e TransactionEnvelope>,
    ) -> Self {
        let accounts = record.run.accounts.iter();
        let mut watchlist = Self {
            network: record.run.network.parse().ok(),
            first: record.run.ledgers.as_ref().map_or(0, |range| range.first),
            accounts: accounts
                .filter_map(|it| parse_address(&it.address).ok())
                .collect(),
            ..Self::default()
        };
        for payment in &record.payments {
            if let Instrument::Voucher { channel, .. } = &payment.instrument {
                watchlist.marks.channels.extend(parse_address(channel).ok());
            }
        }
        for envelope in envelopes {
            // No nonce fixes the accounts of a client under test, so a forger could leave one out.
            if record.run.suite.subject() == Subject::Client {
                let payers = movements(envelope).map(|(from, _)| from);
                watchlist.accounts.extend(payers);
            }
            watchlist.watch(envelope);
        }
        watchlist
    }

    /// What a transaction in this ledger means to the record. The first ledger
    /// had closed before the run began, so nothing in it does.
    pub fn concern(&self, ledger: u32, transaction: &Applied) -> Concern {
        let envelope = &transaction.envelope;
        if ledger <= self.first {
            return Concern::Unrelated;
        }
        if nonces(envelope).any(|nonce| self.nonces.contains(&nonce)) {
            return Concern::Settlement;
        }
        let took_effect = transaction.succeeded();
        // This comes before the marks, which a forger can make up to fit any transaction.
        if took_effect && self.pays_under_another_nonce(ledger, envelope) {
            Concern::Unexplained
        } else if self.bears_mark(envelope) {
            Concern::Settlement
        } else if took_effect && self.pays_as_source(envelope) {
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

    fn watch(&mut self, envelope: &TransactionEnvelope) {
        let recipients = movements(envelope).map(|(_, to)| to);
        self.recipients.extend(recipients);
        let nonces: Vec<_> = nonces(envelope).collect();
        if !nonces.is_empty() {
            self.nonces.extend(nonces);
        } else if is_signed(envelope) {
            self.marks.sequences.extend(sequence_of(envelope));
        } else {
            self.marks.unsigned.push(envelope.clone());
        }
    }

    fn bears_mark(&self, envelope: &TransactionEnvelope) -> bool {
        let Marks {
            sequences,
            unsigned,
            channels,
        } = &self.marks;
        sequence_of(envelope).is_some_and(|it| sequences.contains(&it))
            || unsigned.iter().any(|ours| same_calls(ours, envelope))
            || calls(envelope)
                .iter()
                .any(|call| channels.contains(&call.contract_address))
    }

    /// Anyone can attach an entry that names our account to a call that never needs it, and so
    /// spoil a record that he dislikes. Only a signature that was still good counts.
    fn pays_under_another_nonce(&self, ledger: u32, envelope: &TransactionEnvelope) -> bool {
        // A forger can rewrite the recipient of a misdirected payment, but not the run's accounts.
        let is_paid = |to: &ScAddress| self.recipients.contains(to) || self.accounts.contains(to);
        address_entries(envelope).any(|(entry, credentials)| {
            let payer = &credentials.address;
            self.accounts.contains(payer)
                && credentials.signature_expiration_ledger >= ledger
                && authorized_movements(entry)
                    .any(|(from, to)| from == *payer && to != from && is_paid(&to))
                && self
                    .network
                    .is_some_and(|network| verify_entry(entry, network).is_ok())
        })
    }

    /// Whether one of the run's accounts pays a recipient on its signature of the envelope.
    fn pays_as_source(&self, envelope: &TransactionEnvelope) -> bool {
        let by_contract = operations(envelope).flat_map(|(source, body)| {
            let entries = match body {
                OperationBody::InvokeHostFunction(call) => call.auth.as_slice(),
                _ => &[],
            };
            (entries
                .iter()
                .filter(|it| it.credentials == SorobanCredentials::SourceAccount))
            .flat_map(authorized_movements)
            .filter(move |(from, _)| *from == source)
        });
        by_contract
            .chain(classic_movements(envelope))
            .any(|(from, to)| self.accounts.contains(&from) && self.recipients.contains(&to))
    }
}

fn nonces(envelope: &TransactionEnvelope) -> impl Iterator<Item = (ScAddress, i64)> {
    address_entries(envelope).map(|(_, it)| (it.address.clone(), it.nonce))
}

/// Who pays whom.
type Movement = (ScAddress, ScAddress);

/// Every contract call that a transaction makes at top level or authorizes at any depth.
pub(crate) fn calls(envelope: &TransactionEnvelope) -> Vec<&InvokeContractArgs> {
    let mut calls = Vec::new();
    for operation in host_calls(envelope) {
        if let HostFunction::InvokeContract(call) = &operation.host_function {
            calls.push(call);
        }
        calls.extend(operation.auth.iter().flat_map(authorized_calls));
    }
    calls
}

fn authorized_calls(entry: &SorobanAuthorizationEntry) -> Vec<&InvokeContractArgs> {
    let (mut calls, mut pending) = (Vec::new(), vec![&entry.root_invocation]);
    while let Some(invocation) = pending.pop() {
        if let SorobanAuthorizedFunction::ContractFn(call) = &invocation.function {
            calls.push(call);
        }
        pending.extend(invocation.sub_invocations.iter());
    }
    calls
}

fn movements(envelope: &TransactionEnvelope) -> impl Iterator<Item = Movement> {
    let transfers = calls(envelope).into_iter().filter_map(movement);
    transfers.chain(classic_movements(envelope))
}

fn authorized_movements(entry: &SorobanAuthorizationEntry) -> impl Iterator<Item = Movement> {
    authorized_calls(entry).into_iter().filter_map(movement)
}

fn movement(call: &InvokeContractArgs) -> Option<Movement> {
    let transfer = Transfer::try_from(call).ok()?;
    Some((transfer.from, base_address(&transfer.to)))
}

fn classic_movements(envelope: &TransactionEnvelope) -> impl Iterator<Item = Movement> {
    operations(envelope).filter_map(|(source, body)| {
        let to = match body {
            OperationBody::Payment(payment) => &payment.destination,
            OperationBody::PathPaymentStrictReceive(payment) => &payment.destination,
            OperationBody::PathPaymentStrictSend(payment) => &payment.destination,
            _ => return None,
        };
        Some((source, account(to)))
    })
}

/// Each operation, and the account that it acts for.
fn operations(envelope: &TransactionEnvelope) -> impl Iterator<Item = (ScAddress, &OperationBody)> {
    inner_transaction(envelope).into_iter().flat_map(|tx| {
        tx.operations.iter().map(|operation| {
            let source = operation
                .source_account
                .as_ref()
                .unwrap_or(&tx.source_account);
            (account(source), &operation.body)
        })
    })
}

fn account(muxed: &MuxedAccount) -> ScAddress {
    ScAddress::Account(muxed.clone().account_id())
}
