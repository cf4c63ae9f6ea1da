//! Looking for a value through the encodings that could hide it. It shares nothing with the
//! product's redaction.

use std::io::Read as _;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use flate2::read::GzDecoder;
use percent_encoding::percent_decode;

/// A bundle holds base64, which may hold a header, which may hold a request.
const LAYERS: u8 = 3;

/// The shortest run of base64 that could hold a planted value.
const SHORTEST_RUN: usize = 12;

/// The names of the values that `bytes` holds as they are, in hex, percent-encoded, gzipped or
/// under layers of base64.
pub(crate) fn found<'a>(bytes: &[u8], values: &'a [(String, Vec<u8>)]) -> Vec<&'a str> {
    let mut unpacked = Vec::new();
    let is_gzip = GzDecoder::new(bytes).read_to_end(&mut unpacked).is_ok();
    let mut readings = Vec::new();
    read(
        if is_gzip { &unpacked } else { bytes },
        LAYERS,
        &mut readings,
    );
    let readings = as_text(&readings);
    let holds = |value: &[u8]| {
        let spellings = [as_text(value), hex::encode(value), hex::encode_upper(value)];
        spellings.iter().any(|it| readings.contains(it))
    };
    let values = values.iter().filter(|(_, value)| holds(value));
    values.map(|(name, _)| name.as_str()).collect()
}

/// The words of a text, and of what is encoded in it.
pub(crate) fn words(bytes: &[u8]) -> Vec<String> {
    let mut readings = Vec::new();
    read(bytes, 2, &mut readings);
    // A quote or a space beside it sets a word apart from base64 that was read out of step.
    let texts = readings
        .split(|it| b"\"\\ ".contains(it))
        .filter(|it| it.iter().all(u8::is_ascii_graphic));
    texts
        .filter(|it| (4..=60).contains(&it.len()))
        .map(as_text)
        .collect()
}

fn read(bytes: &[u8], layers: u8, readings: &mut Vec<u8>) {
    readings.extend_from_slice(bytes);
    if bytes.contains(&b'%') {
        readings.extend(percent_decode(bytes));
    }
    let Some(layers) = layers.checked_sub(1) else {
        return;
    };
    let runs = bytes.split(|it| !it.is_ascii_alphanumeric() && !b"+/-_".contains(it));
    for run in runs.filter(|run| run.len() >= SHORTEST_RUN) {
        let run = as_text(run).replace('-', "+").replace('_', "/") + "AAAA";
        // The run may begin with letters that are no part of it.
        for run in (0..4).map(|skip| &run[skip..]) {
            let decoded = STANDARD_NO_PAD.decode(&run[..run.len() / 4 * 4]);
            read(&decoded.unwrap(), layers, readings);
        }
    }
}

/// One character for each byte.
fn as_text(bytes: &[u8]) -> String {
    encoding_rs::mem::decode_latin1(bytes).into_owned()
}
