//! A recorded transaction, and what it did.

use counterfoil_ledger::{Applied, EventsError, TransferEvent, transfers};
use counterfoil_record::{Settlement, Transfer};
use counterfoil_wire::authorization::{
    address_credentials, entry_call, inner_transaction, single_call,
};
use counterfoil_wire::stellar::{InvalidXdr, Network, account_key, decode_xdr, encode_xdr};
use stellar_xdr::{
    MuxedEd25519Account, ScAddress, SorobanAddressCredentials, SorobanAuthorizationEntry,
    TransactionEnvelope, Uint256,
};

use super::envelope::address_entries;
use crate::rail;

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
    pub(super) fn consumed(&self, entry: &SorobanAuthorizationEntry) -> bool {
        let call = inner_transaction(&self.applied.envelope).and_then(single_call);
        let payer = address_credentials(entry).map(|it| &it.address);
        let mut moved = self.transfers.iter().flatten();
        self.applied.succeeded()
            && (call.map(|(call, _)| call) == entry_call(entry)
                || moved.any(|transfer| Some(&transfer.from) == payer))
    }

    /// The transfers that it made, or why they cannot be proved.
    pub(crate) fn moved(&self) -> Result<Vec<rail::Transfer>, String> {
        let events = self.transfers.as_ref().map_err(ToString::to_string)?;
        let moved = events.iter().map(|event| rail::Transfer {
            asset: event.contract.to_string(),
            from: event.from.to_string(),
            to: match (event.to_muxed_id, account_key(&event.to)) {
                (None, _) => event.to.to_string(),
                (Some(id), Some(key)) => {
                    let ed25519 = Uint256(key);
                    ScAddress::MuxedAccount(MuxedEd25519Account { id, ed25519 }).to_string()
                }
                (Some(id), None) => format!("{} (id {id})", event.to),
            },
            amount: event.amount,
        });
        Ok(moved.collect())
    }

    /// What judges that name no chain may know of it.
    pub(crate) fn outline(&self) -> rail::Settled<'r> {
        let ids = [Some(self.applied.hash), self.applied.inner_hash];
        rail::Settled {
            stored: self.stored,
            moved: self.moved(),
            payers: address_entries(&self.applied.envelope)
                .map(|(_, it)| it.address.to_string())
                .collect(),
            ids: ids.into_iter().flatten().map(hex::encode).collect(),
            source: self.source(),
            fee_payer: self.fee_payer(),
        }
    }

    /// The account that submitted it.
    fn source(&self) -> Option<String> {
        let source = &inner_transaction(&self.applied.envelope)?.source_account;
        Some(source.clone().account_id().to_string())
    }

    /// The account that paid its fee.
    fn fee_payer(&self) -> Option<String> {
        match &self.applied.envelope {
            TransactionEnvelope::TxFeeBump(bump) => {
                Some(bump.tx.fee_source.clone().account_id().to_string())
            }
            _ => self.source(),
        }
    }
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
