//! How much evidence is judged. A small file can ask for hours of work, or unpack to gigabytes.

use std::collections::BTreeMap;

use counterfoil_record::Record;

use crate::evidence::Evidence;
use crate::rail::Rail;
use crate::rail::stellar::{address_entries, envelope_text};

const MAX_EXCHANGES: usize = 5000;
/// For every other list.
const MAX_ITEMS: usize = 1000;
/// Four times what a run accepts from a target.
const MAX_HEADER_KIB: usize = 256;
/// Twice what the network takes.
const MAX_ENVELOPE_KIB: usize = 256;
/// Decoded XDR can take over forty times the room of its bytes.
const MAX_XDR_KIB: usize = 4 << 10;
const MAX_SEARCHED_KIB: usize = 128 << 10;
const MAX_ENTRIES: usize = 5000;
/// Each may cost a signature check. An honest record has one for each settlement.
const MAX_MATCHES: usize = 2000;

/// A record holds more of something than is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it holds more than the limit of {limit} {what}")]
pub struct Oversized {
    limit: usize,
    what: &'static str,
}

/// The limits that must hold before any XDR is decoded.
pub(crate) fn check_sizes(record: &Record) -> Result<(), Oversized> {
    at_most(MAX_EXCHANGES, "exchanges", record.exchanges.len())?;
    for (what, count) in [
        ("payments", record.payments.len()),
        ("settlements", record.settlements.len()),
        ("readings", record.readings.len()),
        ("obstacles", record.obstacles.len()),
        ("verdicts", record.checks.len()),
        ("accounts", record.run.accounts.len()),
        ("selected checks", record.run.options.only.len()),
    ] {
        at_most(MAX_ITEMS, what, count)?;
    }

    for response in record
        .exchanges
        .iter()
        .filter_map(|it| it.response.as_ref())
    {
        // As on the wire, where each has a colon, a space and a line end.
        let lines = response
            .headers
            .0
            .iter()
            .map(|(name, value)| name.len() + value.len() + 4);
        at_most(
            MAX_HEADER_KIB,
            "KiB of headers in one answer",
            lines.sum::<usize>().div_ceil(1024),
        )?;
    }

    let kib = |base64: usize| (base64 / 4 * 3).div_ceil(1024);
    let signed = record
        .payments
        .iter()
        .filter_map(envelope_text)
        .map(str::len);
    let settlements = || record.settlements.iter();
    let envelopes = signed.chain(settlements().map(|it| it.envelope_xdr.len()));
    let longest = envelopes.clone().max().unwrap_or(0);
    at_most(MAX_ENVELOPE_KIB, "KiB in one transaction", kib(longest))?;
    let outcomes = settlements().map(|it| it.result_xdr.len() + it.result_meta_xdr.len());
    let total = kib(envelopes.chain(outcomes).sum());
    at_most(MAX_XDR_KIB, "KiB of XDR", total)?;
    // With no seal, each payment is looked for in the whole of each transaction.
    match Rail::of(&record.run.network).is_some_and(|it| !it.has_seals()) {
        true => at_most(
            MAX_SEARCHED_KIB,
            "KiB to search for its payments",
            total * record.payments.len(),
        ),
        false => Ok(()),
    }
}

/// The limits on authorization entries.
pub(crate) fn check_entries(evidence: &Evidence<'_>) -> Result<(), Oversized> {
    // How often each nonce appears among the payments, and among the settlements.
    let mut uses = BTreeMap::<_, [usize; 2]>::new();
    let settled = evidence.settled.iter().map(|it| (1, &it.applied.envelope));
    for (side, envelope) in evidence.envelopes().map(|it| (0, it)).chain(settled) {
        for (_, it) in address_entries(envelope) {
            uses.entry((&it.address, it.nonce)).or_default()[side] += 1;
        }
    }
    let entries = uses.values().flatten().sum();
    at_most(MAX_ENTRIES, "authorizations", entries)?;
    let matches = uses.values().map(|[paid, settled]| paid * settled).sum();
    at_most(MAX_MATCHES, "uses of its nonces", matches)
}

fn at_most(limit: usize, what: &'static str, count: usize) -> Result<(), Oversized> {
    match count <= limit {
        true => Ok(()),
        false => Err(Oversized { limit, what }),
    }
}
