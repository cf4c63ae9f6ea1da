//! What the run's ledgers show was done to the channel.

use counterfoil_record::{ErrorKind, Record};
use counterfoil_wire::channel::Commitment;
use stellar_xdr::{InvokeContractArgs, ScAddress, ScVal};

use super::state::advertised;
use super::voucher::{Voucher, channel_key};
use crate::case::Case;
use crate::evidence::Evidence;
use crate::rail::Rail;
use crate::rail::stellar::Settled;
use crate::verdict::Verdict;
use crate::watchlist::calls;

/// The highest voucher in a record, unless the record shows that much redeemed. A refused one
/// counts, and so does a forgery: a flipped bit can be found by trial.
pub fn unredeemed(record: &Record) -> Option<Commitment> {
    let network = Rail::of(&record.run.network)?.stellar()?;
    let vouchers = (record.payments.iter()).filter_map(|it| Voucher::of(it, network));
    let highest = vouchers
        .map(|it| it.commitment)
        .max_by_key(|it| it.amount)?;
    let settled = Evidence::new(record).settled;
    let mut redeemed = ["settle", "close"]
        .into_iter()
        .flat_map(|function| calls_among(&settled, &highest.channel, function))
        .filter_map(|(_, call)| commitment_in(call));
    (!redeemed.any(|(amount, _)| amount >= highest.amount)).then_some(highest)
}

/// Absence counts only over ledgers that the run read.
pub(super) fn require_range(case: &Case<'_>, ledger: u32) -> Result<(), Verdict> {
    match &case.record().run.ledgers {
        Some(range) if range.last >= ledger => Ok(()),
        _ => Err(Verdict::unresolved()),
    }
}

/// The successful calls of `settle` or `close`, each with its total.
///
/// A commitment has no nonce, so its signature is what ties a redemption to a record: it must be
/// by the key that signed the record's vouchers. Otherwise anyone's close could be borrowed.
pub(super) fn redemptions<'r>(
    case: &Case<'r>,
    function: &'static str,
) -> Result<Vec<(&'r Settled<'r>, i128)>, Verdict> {
    let key = channel_key(case.record()).ok_or_else(Verdict::unprobed)?;
    let network = case.network()?;
    let redemption = |(tx, call): (&'r Settled<'r>, &InvokeContractArgs)| {
        let is_ours = |(amount, signature): &(i128, [u8; 64])| {
            let commitment = Commitment {
                channel: call.contract_address.clone(),
                network,
                amount: *amount,
            };
            commitment.verify(&key, signature)
        };
        let (amount, _) = commitment_in(call).filter(is_ours).ok_or_else(|| {
            let detail = format!(
                "{} called `{function}` with no commitment of this run's key, so nothing ties it to the run",
                tx.stored.tx_hash
            );
            Verdict::error(ErrorKind::Setup, detail)
        })?;
        Ok((tx, amount))
    };
    channel_calls(case, function)?
        .into_iter()
        .map(redemption)
        .collect()
}

/// The successful calls of a function of the advertised channel.
pub(super) fn channel_calls<'r>(
    case: &Case<'r>,
    function: &'static str,
) -> Result<Vec<(&'r Settled<'r>, &'r InvokeContractArgs)>, Verdict> {
    let channel = advertised(case)?.channel;
    if case.settlements().len() < case.record().settlements.len() {
        return Err(Verdict::error(
            ErrorKind::Harness,
            "a transaction on the channel cannot be decoded",
        ));
    }
    let found = calls_among(case.settlements(), &channel, function);
    found
        .iter()
        .for_each(|(tx, _)| case.note(&tx.stored.tx_hash));
    Ok(found)
}

fn calls_among<'r>(
    settled: &'r [Settled<'r>],
    channel: &ScAddress,
    function: &str,
) -> Vec<(&'r Settled<'r>, &'r InvokeContractArgs)> {
    let is_wanted = |call: &&InvokeContractArgs| {
        call.contract_address == *channel && call.function_name.as_slice() == function.as_bytes()
    };
    let call_in = |tx: &'r Settled<'r>| {
        let mut made = calls(&tx.applied.envelope).into_iter();
        let top = made.next()?;
        // A transaction can authorize a call that it never makes, so a nested one counts only
        // if money left the channel.
        let paid_out = tx.transfers.iter().flatten().any(|it| it.from == *channel);
        let call = Some(top)
            .filter(is_wanted)
            .or_else(|| made.find(is_wanted).filter(|_| paid_out))?;
        Some((tx, call))
    };
    settled
        .iter()
        .filter(|tx| tx.applied.succeeded())
        .filter_map(call_in)
        .collect()
}

/// The total and the signature in a call of `settle` or `close`.
fn commitment_in(call: &InvokeContractArgs) -> Option<(i128, [u8; 64])> {
    let [amount, ScVal::Bytes(signature)] = call.args.as_slice() else {
        return None;
    };
    Some((
        amount.clone().try_into().ok()?,
        signature.as_slice().try_into().ok()?,
    ))
}
