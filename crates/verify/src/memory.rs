//! Verifying records that are in memory.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use counterfoil_ledger::Ledger;
use counterfoil_record::Record;
use counterfoil_wire::stellar::decode_xdr_bytes;

use crate::chain::{Extent, Reading};
use crate::others::Others;
use crate::steps::{self, Inputs};
use crate::{Chain, Policy, Verification, Via};

/// The contents of a record's files.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Input<'a> {
    /// What to call the record in results, such as `run.json`. No file is opened.
    pub name: &'a str,
    /// The contents of `NAME.json`.
    pub record: &'a [u8],
    /// The contents of `NAME.sigstore.json`.
    pub bundle: Option<&'a [u8]>,
    /// The contents of `NAME.seal`.
    pub seal: Option<&'a [u8]>,
    /// The reader's own view of the chain: consecutive ledgers that cover the record's range,
    /// each the XDR of a `LedgerCloseMeta`, as an RPC's `getLedgers` gives it in `metadataXdr`.
    /// The seal is the fallback.
    ///
    /// No validator vouches for these, so they must never come from whoever gave you the record.
    pub ledgers: Option<&'a [Vec<u8>]>,
}

impl<'a> Input<'a> {
    /// A record with nothing beside it.
    pub fn new(name: &'a str, record: &'a [u8]) -> Self {
        Self {
            name,
            record,
            bundle: None,
            seal: None,
            ledgers: None,
        }
    }

    /// Verifies it on this thread, with no file or network, whatever [`Policy::source`] says.
    pub fn verify(&self, policy: &Policy) -> Verification {
        Self::verify_all(&[*self], policy).remove(0)
    }

    /// The same for several records, each of which may explain transfers that another sees.
    pub fn verify_all(all: &[Self], policy: &Policy) -> Vec<Verification> {
        let others = &Others::default();
        let verify = |input: &Self| {
            steps::verify(
                input.name.as_ref(),
                &InMemory { input, all, others },
                policy,
            )
        };
        all.iter().map(verify).collect()
    }
}

struct InMemory<'a> {
    input: &'a Input<'a>,
    all: &'a [Input<'a>],
    others: &'a Others,
}

impl Inputs for InMemory<'_> {
    fn record(&self) -> io::Result<Cow<'_, [u8]>> {
        Ok(self.input.record.into())
    }

    fn bundle(&self) -> Option<io::Result<Cow<'_, [u8]>>> {
        self.input.bundle.map(|bytes| Ok(bytes.into()))
    }

    fn seal(&self) -> Option<io::Result<impl Read>> {
        self.input.seal.map(Ok)
    }

    fn chain_view(&self, extent: Extent<'_>) -> Option<Reading> {
        self.input.ledgers.map(|ledgers| compare(extent, ledgers))
    }

    fn explaining(&self, tx_hash: &str, record: &Record) -> Option<&Path> {
        let files = self.all.iter().map(|input| input.record);
        let index = self.others.explaining(tx_hash, record, files)?;
        Some(self.all[index].name.as_ref())
    }
}

fn compare(extent: Extent<'_>, ledgers: &[Vec<u8>]) -> Reading {
    fn unusable(error: impl std::fmt::Display) -> String {
        format!("the ledgers that you supplied cannot be used: {error}")
    }
    let mut comparison = extent.comparison();
    let (mut first, mut previous) = (u32::MAX, None);
    for xdr in ledgers {
        let meta = decode_xdr_bytes(xdr).map_err(unusable)?;
        let ledger = Ledger::from_meta(meta, extent.network).map_err(unusable)?;
        match previous.replace((ledger.sequence.wrapping_add(1), ledger.hash)) {
            Some((next, hash)) => ledger.follows(next, Some(hash)).map_err(unusable)?,
            None => first = ledger.sequence,
        }
        if !comparison.see(&ledger) {
            break;
        }
    }
    match comparison.finish(first) {
        Ok(findings) => Ok((Chain::Supplied(Via::Rpc), findings)),
        Err(why) => Err(format!("the list of ledgers that you supplied {why}")),
    }
}
