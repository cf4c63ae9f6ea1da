//! XDR with limits, since most of it comes from someone else.

use base64::{Engine, engine::general_purpose::STANDARD};
use stellar_xdr::{Limits, ReadXdr, WriteXdr};

/// The largest value decoded; the meta of a full ledger is several times smaller.
const MAX_XDR_BYTES: usize = 64 << 20;

/// Twice the nesting that the Soroban host allows. A ledger wraps its transactions in
/// further levels, and one stranger's deep argument must not make it unreadable.
const MAX_DEPTH: u32 = 1000;

/// Why input is not the XDR value asked for.
#[derive(Debug, thiserror::Error)]
pub enum InvalidXdr {
    /// Longer than the limit.
    #[error("XDR larger than {} MiB", MAX_XDR_BYTES >> 20)]
    TooLarge,
    /// Not standard, padded base64.
    #[error("not base64: {0}")]
    Base64(#[from] base64::DecodeError),
    /// Another type, a newer protocol, cut short, nested too deeply or followed by more bytes.
    #[error("not valid XDR: {0}")]
    Xdr(#[from] stellar_xdr::Error),
}

/// Decodes exactly one value from standard, padded base64.
pub fn decode_xdr<T: ReadXdr>(base64: &str) -> Result<T, InvalidXdr> {
    if base64.len() / 4 * 3 > MAX_XDR_BYTES {
        return Err(InvalidXdr::TooLarge);
    }
    decode_xdr_bytes(&STANDARD.decode(base64)?)
}

/// Decodes exactly one value. A length prefix cannot claim more than the input holds.
pub fn decode_xdr_bytes<T: ReadXdr>(bytes: &[u8]) -> Result<T, InvalidXdr> {
    if bytes.len() > MAX_XDR_BYTES {
        return Err(InvalidXdr::TooLarge);
    }
    Ok(T::from_xdr(
        bytes,
        Limits {
            depth: MAX_DEPTH,
            len: bytes.len(),
        },
    )?)
}

/// Encodes a value as standard, padded base64.
pub fn encode_xdr<T: WriteXdr>(value: &T) -> String {
    STANDARD.encode(xdr_bytes(value))
}

/// Encodes a value.
pub fn xdr_bytes<T: WriteXdr>(value: &T) -> Vec<u8> {
    value
        .to_xdr(Limits::none())
        .expect("writing to memory without limits cannot fail")
}

#[cfg(test)]
mod tests {
    use stellar_xdr::{Error, ScVal};

    use super::*;

    #[test]
    fn a_value_round_trips_and_nothing_may_follow_it() {
        let value = ScVal::U32(7);
        assert_eq!(decode_xdr::<ScVal>(&encode_xdr(&value)).unwrap(), value);
        assert!(decode_xdr_bytes::<ScVal>(&xdr_bytes(&value).repeat(2)).is_err());
        assert!(matches!(
            decode_xdr::<ScVal>("!"),
            Err(InvalidXdr::Base64(_))
        ));
    }

    #[test]
    fn nesting_beyond_the_hosts_limit_is_still_read() {
        let mut bytes = [0, 0, 0, 16, 0, 0, 0, 1, 0, 0, 0, 1].repeat(240);
        bytes.extend([0, 0, 0, 1]);
        let value = decode_xdr_bytes::<ScVal>(&bytes).unwrap();
        assert_eq!(xdr_bytes(&value.clone()), bytes);
    }

    #[test]
    fn false_lengths_and_deep_nesting_are_refused() {
        let four_gigabytes = [0, 0, 0, 13, 255, 255, 255, 255];
        assert!(matches!(
            decode_xdr_bytes::<ScVal>(&four_gigabytes),
            Err(InvalidXdr::Xdr(Error::LengthLimitExceeded))
        ));
        let nested_vectors = [0, 0, 0, 16, 0, 0, 0, 1, 0, 0, 0, 1].repeat(10_000);
        assert!(matches!(
            decode_xdr_bytes::<ScVal>(&nested_vectors),
            Err(InvalidXdr::Xdr(Error::DepthLimitExceeded))
        ));
    }
}
