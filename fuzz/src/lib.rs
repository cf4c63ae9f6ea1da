//! Lets the fuzzer work on what lies inside an encoding that it could never guess.

/// `bytes` as a gzip file, after `prefix`. The blocks are stored (RFC 1951, section 3.2.4), since
/// an instrumented compressor would take most of the fuzzer's time.
pub fn gzip(prefix: &[u8], bytes: &[u8]) -> Vec<u8> {
    let mut file = [prefix, &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0]].concat();
    for (block, last) in bytes.chunks(0xffff).map(|it| (it, 0)).chain([(&[][..], 1)]) {
        let length = block.len() as u16;
        file.push(last);
        file.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        file.extend(block);
    }
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    file.extend(
        [crc.sum(), crc.amount()]
            .map(u32::to_le_bytes)
            .as_flattened(),
    );
    file
}
