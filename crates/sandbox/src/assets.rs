//! The sandbox's three assets, and what any asset is called.

use std::sync::LazyLock;

use stellar_xdr::{
    AccountId, AlphaNum4, Asset, AssetCode4, ContractId, ContractIdPreimage, Hash, HashIdPreimage,
    HashIdPreimageContractId, PublicKey, Uint256,
};

use crate::encoding::{hash_of, sha256};
use crate::settings::NETWORK_ID;

/// An asset whose Stellar Asset Contract is deployed from the first ledger.
pub(crate) struct Token {
    pub(crate) asset: Asset,
    /// The contract's `C…` address.
    pub(crate) address: String,
}

pub(crate) static XLM: LazyLock<Token> = LazyLock::new(|| Token::new(Asset::Native));

/// With testnet's passphrase, this issuer puts the contract at the address that SDKs hard-code.
pub(crate) static USDC: LazyLock<Token> = LazyLock::new(|| {
    let issuer = "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5";
    Token::credit(*b"USDC", issuer.parse().expect("a valid address"))
});

/// For paying in the wrong token. Its issuer is a hash, so nobody holds the key.
pub(crate) static OTHER: LazyLock<Token> = LazyLock::new(|| {
    let issuer = Uint256(sha256(b"counterfoil sandbox issuer"));
    Token::credit(*b"TEST", AccountId(PublicKey::PublicKeyTypeEd25519(issuer)))
});

impl Token {
    pub(crate) fn all() -> [&'static Self; 3] {
        [&XLM, &USDC, &OTHER]
    }

    fn credit(code: [u8; 4], issuer: AccountId) -> Self {
        Self::new(Asset::CreditAlphanum4(AlphaNum4 {
            asset_code: AssetCode4(code),
            issuer,
        }))
    }

    fn new(asset: Asset) -> Self {
        let address = contract_id(&asset).to_string();
        Self { asset, address }
    }
}

pub(crate) fn contract_id(asset: &Asset) -> ContractId {
    ContractId(hash_of(&HashIdPreimage::ContractId(
        HashIdPreimageContractId {
            network_id: Hash(*NETWORK_ID),
            contract_id_preimage: ContractIdPreimage::Asset(asset.clone()),
        },
    )))
}

pub(crate) fn issuer(asset: &Asset) -> Option<&AccountId> {
    match asset {
        Asset::Native => None,
        Asset::CreditAlphanum4(credit) => Some(&credit.issuer),
        Asset::CreditAlphanum12(credit) => Some(&credit.issuer),
    }
}

/// `native` or `CODE:ISSUER`, the last topic of an asset's events.
pub(crate) fn name(asset: &Asset) -> String {
    match asset {
        Asset::Native => "native".to_owned(),
        Asset::CreditAlphanum4(credit) => format!("{}:{}", credit.asset_code, credit.issuer),
        Asset::CreditAlphanum12(credit) => format!("{}:{}", credit.asset_code, credit.issuer),
    }
}

/// A code is letters and digits, then only padding; the long form needs five.
pub(crate) fn is_well_formed(asset: &Asset) -> bool {
    let (code, shortest) = match asset {
        Asset::Native => return true,
        Asset::CreditAlphanum4(credit) => (credit.asset_code.0.as_slice(), 1),
        Asset::CreditAlphanum12(credit) => (credit.asset_code.0.as_slice(), 5),
    };
    let used = code
        .iter()
        .take_while(|c| c.is_ascii_alphanumeric())
        .count();
    used >= shortest && code[used..].iter().all(|&c| c == 0)
}
