//! A checkpoint's four files, unpacked and joined by a separator.

#![no_main]

use counterfoil_fuzz::gzip;
use counterfoil_ledger::archive::Checkpoint;
use counterfoil_ledger::{Ledger, Validators, direct_transfer};
use counterfoil_wire::stellar::Network;

const SEPARATOR: &[u8] = b"<next file>";
/// A sandbox's first checkpoint, from which the seeds come.
const FIRST: u32 = 1024;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rest = bytes;
    let [ledger, transactions, results, scp] = [(); 4].map(|()| {
        let end = rest.windows(SEPARATOR.len()).position(|it| it == SEPARATOR);
        let (file, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after.strip_prefix(SEPARATOR).unwrap_or_default();
        gzip(&[], file)
    });
    let mut checkpoint = Checkpoint::new(ledger, transactions, results, scp);
    let trusted = Validators::testnet();
    for sequence in FIRST..FIRST + 64 {
        let Ok(Some(slot)) = checkpoint.slot(sequence) else {
            return;
        };
        let previous = slot.parts.header.previous_ledger_hash.0;
        let vouched = slot
            .anchor()
            .check(sequence - 1, previous, &trusted, Network::Testnet);
        assert!(vouched.is_err());
        if let Ok(ledger) = Ledger::from_parts(slot.parts, Network::Testnet) {
            ledger
                .transactions
                .iter()
                .filter_map(direct_transfer)
                .count();
        }
    }
});
