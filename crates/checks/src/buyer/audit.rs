//! Whether a buyer run agrees with itself, and that it cannot pass for another kind.

use std::collections::HashSet;

use counterfoil_record::Record;

use super::{Purchase, Setup};
use crate::find;

/// Something that no honest run could have written.
pub(crate) fn contradiction(record: &Record) -> Option<&'static str> {
    let run = &record.run;
    if !run.is_buyer() {
        let mut labels = (record.readings.iter().map(|it| &it.check))
            .chain(record.exchanges.iter().map(|it| &it.check))
            .chain(record.payments.iter().map(|it| &it.check));
        return labels
            .any(|id| find(id).is_some_and(|it| it.is_of_buyer()))
            .then_some("it has the evidence of a buyer run, yet says that it is none");
    }
    if record.retry.is_some() || record.tool.catalogue < 2 {
        return Some("it says that it is a buyer run, yet is a retry run");
    }
    let Some(setup) = Setup::of(record).filter(|it| it.network == run.network) else {
        return Some("it does not say what the paywall asked for on its network");
    };

    let (mut labels, mut payers) = (HashSet::new(), HashSet::new());
    for reading in &record.readings[1..] {
        let Some((_, purchase)) = Purchase::read(reading) else {
            return Some("one of its readings is not a purchase");
        };
        if !labels.insert((&reading.check, &reading.probe))
            || purchase.payer.is_empty()
            || !payers.insert(purchase.payer)
        {
            return Some("its purchases do not each have a label and a payer of their own");
        }
        if !purchase.transfers.is_empty() && setup.is_stellar() {
            return Some("a purchase lists transfers that are not among its settlements");
        }
    }
    let of_a_payer = |it: &counterfoil_record::Settlement| {
        it.transfers.is_empty() || it.transfers.iter().any(|it| payers.contains(&it.from))
    };
    if !record
        .exchanges
        .iter()
        .all(|it| labels.contains(&(&it.check, &it.probe)))
    {
        Some("a request belongs to none of its purchases")
    } else if !record.settlements.iter().all(of_a_payer) {
        Some("a settlement belongs to none of its purchases")
    } else if !setup.settles && !record.settlements.is_empty() {
        Some("it has settlements, yet says that there was no chain")
    } else if setup.is_stellar()
        && payers != run.accounts.iter().map(|it| it.address.clone()).collect()
    {
        Some("its accounts are not the payers of its purchases")
    } else {
        None
    }
}
