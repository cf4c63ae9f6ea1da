//! What became of each payment, read from a record's settlements.

use counterfoil_ledger::{Applied, EventsError, TransferEvent, transfers};
use counterfoil_record::{Instrument, Payment, Record, Settlement, Transfer};
use counterfoil_wire::authorization::{
    self, address_credentials, entry_call, inner_transaction, single_call, transaction_hash,
    verify_entry,
};
use counterfoil_wire::stellar::{InvalidXdr, Network, decode_xdr, encode_xdr};
use stellar_xdr::{SorobanAddressCredentials, SorobanAuthorizationEntry, TransactionEnvelope};

use crate::envelope::{address_entries, is_signed, max_time, same_calls, sequence_of};
use crate::evidence::Evidence;

/// What became of a payment within a record's ledger range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate<'r> {
    /// This successful transaction carried out what the payment authorized.
    Spent(&'r Settlement),
    /// It was not spent and never can be: it expired, was retired or was never valid.
    Dead,
    /// It was not spent, but still could be.
    Open,
}

/// What became of a payment. A voucher lives off the chain, so it is always open.
pub fn fate<'r>(record: &'r Record, payment: &Payment) -> Fate<'r> {
    Evidence::new(record).fate(payment)
}

/// The transaction payments that could still be redeemed when the record ends.
pub fn open_payments(record: &Record) -> Vec<&Payment> {
    let evidence = Evidence::new(record);
    record
        .payments
        .iter()
        .filter(|payment| matches!(payment.instrument, Instrument::Transaction { .. }))
        .filter(|payment| evidence.fate(payment) == Fate::Open)
        .collect()
}

/// A transaction in the form that a record stores. `None` if its meta is not known.
pub fn settlement(applied: &Applied, ledger: u32, ledger_hash: [u8; 32]) -> Option<Settlement> {
    let meta = applied.meta.as_ref()?;
    let events = transfers(&applied.result, meta).unwrap_or_default();
    Some(Settlement {
        tx_hash: hex::encode(applied.hash),
        ledger,
        ledger_hash: hex::encode(ledger_hash),
        envelope_xdr: encode_xdr(&applied.envelope),
        result_xdr: encode_xdr(&applied.result),
        result_meta_xdr: encode_xdr(meta),
        transfers: events.iter().map(stored).collect(),
    })
}

/// A recorded settlement, decoded. Judges trust its XDR, never the JSON beside it.
pub(crate) struct Settled<'r> {
    pub(crate) stored: &'r Settlement,
    pub(crate) applied: Applied,
    pub(crate) transfers: Result<Vec<TransferEvent>, EventsError>,
}

impl<'r> Settled<'r> {
    pub(crate) fn read(stored: &'r Settlement, network: Network) -> Result<Self, InvalidXdr> {
        let (result, meta) = (
            decode_xdr(&stored.result_xdr)?,
            decode_xdr(&stored.result_meta_xdr)?,
        );
        let transfers = transfers(&result, &meta);
        let envelope = decode_xdr(&stored.envelope_xdr)?;
        Ok(Self {
            stored,
            applied: Applied::new(envelope, result, Some(meta), network),
            transfers,
        })
    }

    /// The entry here that has the same payer and nonce as `ours`.
    pub(crate) fn twin_of(
        &self,
        ours: &SorobanAddressCredentials,
    ) -> Option<&SorobanAuthorizationEntry> {
        self.twins_of(ours).next()
    }

    /// Every such entry: a decoy may come before the one that counted.
    pub(crate) fn twins_of(
        &self,
        ours: &SorobanAddressCredentials,
    ) -> impl Iterator<Item = &SorobanAuthorizationEntry> {
        address_entries(&self.applied.envelope)
            .filter(|(_, theirs)| theirs.address == ours.address && theirs.nonce == ours.nonce)
            .map(|(entry, _)| entry)
    }

    /// Whether this transaction made use of one of its own entries. A successful
    /// transaction may carry entries that it never needed, and those stay valid.
    fn consumed(&self, entry: &SorobanAuthorizationEntry) -> bool {
        let call = inner_transaction(&self.applied.envelope).and_then(single_call);
        let payer = address_credentials(entry).map(|it| &it.address);
        let mut moved = self.transfers.iter().flatten();
        self.applied.succeeded()
            && (call.map(|(call, _)| call) == entry_call(entry)
                || moved.any(|transfer| Some(&transfer.from) == payer))
    }
}

impl<'r> Evidence<'r> {
    pub(crate) fn fate(&self, payment: &Payment) -> Fate<'r> {
        let (record, settled) = (self.record, &self.settled);
        let Some(envelope) = self.envelope(payment) else {
            return Fate::Open;
        };
        let last = record.run.ledgers.as_ref().map_or(0, |range| range.last);
        let fates: Vec<Fate> = address_entries(envelope)
            .map(|(entry, credentials)| {
                let used = settled.iter().find_map(|tx| {
                    let mut twins = tx.twins_of(credentials).filter(|twin| tx.consumed(twin));
                    // Anyone can write our nonce into an entry, but only we can sign it for another
                    // call. Unless that call is a retirement, the record misstates what was signed.
                    twins.find_map(|twin| match twin {
                        _ if twin.root_invocation == entry.root_invocation => {
                            Some(Fate::Spent(tx.stored))
                        }
                        _ if verify_entry(twin, network(record)).is_err() => None,
                        _ if is_retirement(twin) => Some(Fate::Dead),
                        _ => Some(Fate::Spent(tx.stored)),
                    })
                });
                let expired = credentials.signature_expiration_ledger <= last;
                used.unwrap_or(if expired { Fate::Dead } else { Fate::Open })
            })
            .collect();
        if fates.is_empty() {
            return fate_without_nonce(record, settled, envelope);
        }
        let spent = fates.iter().find(|fate| matches!(fate, Fate::Spent(_)));
        let open = fates.iter().find(|fate| **fate == Fate::Open);
        *spent.or(open).unwrap_or(&Fate::Dead)
    }
}

/// Whether an entry uses up its nonce on a transfer from an account to itself.
pub(crate) fn is_retirement(entry: &SorobanAuthorizationEntry) -> bool {
    let transfer = entry_call(entry).and_then(|call| authorization::Transfer::try_from(call).ok());
    entry.root_invocation.sub_invocations.is_empty() && transfer.is_some_and(|it| it.from == it.to)
}

/// With no nonce, a signed envelope lives until its sequence number is used or
/// its time is up. An unsigned one authorizes nothing, though a careless sponsor
/// may still run its call.
fn fate_without_nonce<'r>(
    record: &Record,
    settled: &[Settled<'r>],
    envelope: &TransactionEnvelope,
) -> Fate<'r> {
    let hash = transaction_hash(envelope, network(record));
    let is_it = |tx: &&Settled| match is_signed(envelope) {
        true => tx.applied.is_named(&hash),
        false => same_calls(&tx.applied.envelope, envelope),
    };
    if let Some(tx) = settled
        .iter()
        .filter(is_it)
        .find(|tx| tx.applied.succeeded())
    {
        return Fate::Spent(tx.stored);
    }
    let closed_at = record
        .run
        .ledgers
        .as_ref()
        .map(|it| it.last_closed_at.timestamp());
    let timed_out = max_time(envelope)
        .zip(closed_at)
        .is_some_and(|(max, now)| max < now.max(0) as u64);
    let replaced = settled
        .iter()
        .any(|tx| sequence_of(&tx.applied.envelope) == sequence_of(envelope));
    if !is_signed(envelope) || timed_out || replaced {
        Fate::Dead
    } else {
        Fate::Open
    }
}

/// The run's network. An unknown one is reported by the audit, so any stand-in will do.
pub(crate) fn network(record: &Record) -> Network {
    record.run.network.parse().unwrap_or(Network::Testnet)
}

pub(crate) fn stored(event: &TransferEvent) -> Transfer {
    Transfer {
        contract: event.contract.to_string(),
        from: event.from.to_string(),
        to: event.to.to_string(),
        to_muxed_id: event.to_muxed_id.map(|id| id.to_string()),
        amount: event.amount.to_string(),
    }
}
