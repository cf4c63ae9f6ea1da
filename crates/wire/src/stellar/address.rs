//! Addresses that can take part in a token transfer.

use stellar_xdr::{AccountId, PublicKey, ScAddress};

/// The account with an all-zero key: the placeholder source of a sponsored transaction.
pub const ZERO_ACCOUNT: &str = "GAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAWHF";

/// Text that is not the kind of address asked for.
///
/// The text is left out, because it may be a secret key pasted in the wrong place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a valid Stellar {expected}")]
pub struct InvalidAddress {
    expected: &'static str,
}

/// Parses an account (`G…`), contract (`C…`) or muxed account (`M…`) address.
pub fn parse_address(text: &str) -> Result<ScAddress, InvalidAddress> {
    match text.parse() {
        Ok(
            address @ (ScAddress::Account(_) | ScAddress::Contract(_) | ScAddress::MuxedAccount(_)),
        ) => Ok(address),
        _ => Err(InvalidAddress {
            expected: "address (G…, C… or M…)",
        }),
    }
}

/// Parses an account address (`G…`).
pub fn parse_account(text: &str) -> Result<AccountId, InvalidAddress> {
    text.parse().map_err(|_| InvalidAddress {
        expected: "account address (G…)",
    })
}

/// The address that holds the balance: a muxed account without its id, any other unchanged.
pub fn base_address(address: &ScAddress) -> ScAddress {
    match address {
        ScAddress::MuxedAccount(muxed) => ScAddress::Account(AccountId(
            PublicKey::PublicKeyTypeEd25519(muxed.ed25519.clone()),
        )),
        other => other.clone(),
    }
}

/// The Ed25519 key of an account or muxed account.
pub fn account_key(address: &ScAddress) -> Option<[u8; 32]> {
    match base_address(address) {
        ScAddress::Account(AccountId(PublicKey::PublicKeyTypeEd25519(key))) => Some(key.0),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // The example pair of SEP-23.
    const ACCOUNT: &str = "GA7QYNF7SOWQ3GLR2BGMZEHXAVIRZA4KVWLTJJFC7MGXUA74P7UJVSGZ";
    const MUXED: &str = "MA7QYNF7SOWQ3GLR2BGMZEHXAVIRZA4KVWLTJJFC7MGXUA74P7UJUAAAAAAAAAAAACJUQ";

    #[test]
    fn a_muxed_address_has_its_account_as_base() {
        assert_eq!(
            base_address(&parse_address(MUXED).unwrap()).to_string(),
            ACCOUNT
        );
        assert_eq!(
            account_key(&parse_address(ZERO_ACCOUNT).unwrap()),
            Some([0; 32])
        );
        assert!(parse_account(MUXED).is_err());
    }

    #[test]
    fn other_text_is_refused() {
        let pool = "LA7QYNF7SOWQ3GLR2BGMZEHXAVIRZA4KVWLTJJFC7MGXUA74P7UJUPJN";
        for wrong in [
            "",
            "USDC",
            pool,
            &ACCOUNT.replace('Z', "Y"),
            &ACCOUNT.to_lowercase(),
        ] {
            assert!(parse_address(wrong).is_err(), "{wrong}");
        }
    }
}
