//! A stranger's zip file of evidence.

#![no_main]

use std::io::Cursor;

use counterfoil_verify::{Archive, MAX_ARCHIVE_BYTES};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut archive) = Archive::new(Cursor::new(bytes)) else {
        return;
    };
    let names: Vec<_> = archive.files().map(str::to_owned).collect();
    let contents = names.iter().filter_map(|name| archive.read(name).ok());
    assert!(contents.map(|it| it.len()).sum::<usize>() <= MAX_ARCHIVE_BYTES);
});
