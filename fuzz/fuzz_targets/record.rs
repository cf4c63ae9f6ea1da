//! A stranger's record: read, audited and judged.

#![no_main]

use counterfoil_checks::{Evidence, judge, open_payments};
use counterfoil_record::Document;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(Document { record, .. }) = Document::parse(bytes) else {
        return;
    };
    if let Ok(evidence) = Evidence::within_limits(&record) {
        evidence.audit();
    }
    judge(&record);
    open_payments(&record);

    let written = Document::parse(&record.to_bytes()).unwrap();
    assert!(written.is_canonical);
});
