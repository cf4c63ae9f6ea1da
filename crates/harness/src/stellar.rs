//! Settling a client's payments on a sandbox or on testnet.

use chrono::DateTime;
use counterfoil_ledger::Ledger;
use counterfoil_network::{Included, Rpc, SubmitError, Submitted};
use counterfoil_record::{LedgerRange, Record};
use counterfoil_wire::authorization::{
    address_credentials, envelope, inner_transaction, invoke_transaction, single_call,
    with_resources,
};
use counterfoil_wire::stellar::{Keypair, Network};
use stellar_xdr::TransactionEnvelope;

const NETWORK: Network = Network::Testnet;

/// The most that the sponsor bids for inclusion, in stroops.
const INCLUSION_FEE: u32 = 10_000;

/// Sends a signed authorization under the sponsor's account, and anything else as it is: the
/// sponsor never signs for a source-account entry, which would spend its own balance.
pub async fn submit(
    rpc: &Rpc,
    sponsor: &Keypair,
    presented: &TransactionEnvelope,
) -> Result<Included, SubmitError> {
    let sponsored = inner_transaction(presented).and_then(single_call);
    let sponsored = sponsored.filter(|(_, entries)| {
        !entries.is_empty() && entries.iter().all(|it| address_credentials(it).is_some())
    });
    let Some((call, entries)) = sponsored else {
        return match rpc.submit_and_wait(presented, NETWORK).await? {
            Submitted::Included(included) if included.applied.succeeded() => Ok(*included),
            Submitted::Included(it) => Err(SubmitError::Failed(Box::new(it.applied.result))),
            Submitted::Rejected(result) => Err(SubmitError::Failed(Box::new(result))),
        };
    };
    let source = sponsor.muxed_account();
    let transaction = invoke_transaction(source, 1, call.clone(), entries.to_vec());
    let simulated = rpc.simulate(&envelope(transaction.clone())).await??;
    let transaction = with_resources(transaction, simulated.transaction_data, INCLUSION_FEE);
    rpc.submit_from(sponsor, transaction, NETWORK).await
}

/// Extends the record's range to a ledger.
pub fn cover(record: &mut Record, ledger: &Ledger) {
    let hash = hex::encode(ledger.hash);
    let (first, first_hash) = match record.run.ledgers.take() {
        Some(range) => (range.first, range.first_hash),
        None => (ledger.sequence, hash.clone()),
    };
    let closed_at = DateTime::from_timestamp(ledger.close_time.cast_signed(), 0);
    record.run.ledgers = Some(LedgerRange {
        first,
        first_hash,
        last: ledger.sequence,
        last_hash: hash,
        last_closed_at: closed_at.unwrap_or_default(),
    });
}
