//! A stranger's seal, packed or not. Nobody holds the testnet validators' keys, so none may pass.

#![no_main]

use counterfoil_fuzz::gzip;
use counterfoil_ledger::{Validators, direct_transfer, seal};
use counterfoil_wire::stellar::Network;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let trusted = Validators::testnet();
    for file in [bytes, &gzip(b"counterfoil.seal/v1\n", bytes)] {
        let sealed = seal::read(file, Network::Testnet, &trusted, 1000, |ledger| {
            ledger
                .transactions
                .iter()
                .filter_map(direct_transfer)
                .count();
        });
        assert!(sealed.is_err());
    }
});
