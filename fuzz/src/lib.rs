//! Wrappers that let the fuzzer work on what lies inside an encoding it could never guess.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

/// `bytes` as a gzip file, after `prefix`.
pub fn gzip(prefix: &[u8], bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(prefix.to_vec(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
