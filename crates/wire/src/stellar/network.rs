//! The two networks that x402 and MPP define for Stellar.

use std::{fmt, str::FromStr};

use sha2::{Digest, Sha256};

/// A Stellar network. The sandbox poses as [`Network::Testnet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Network {
    /// The public test network.
    Testnet,
    /// The public network, where money is real.
    Pubnet,
}

/// A network name that is not one of Stellar's two CAIP-2 identifiers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a Stellar network; use stellar:testnet or stellar:pubnet")]
pub struct UnknownNetwork(pub String);

impl Network {
    /// Both networks.
    pub const ALL: [Self; 2] = [Self::Testnet, Self::Pubnet];

    /// The CAIP-2 identifier, as challenges carry it.
    pub const fn caip2(self) -> &'static str {
        match self {
            Self::Testnet => "stellar:testnet",
            Self::Pubnet => "stellar:pubnet",
        }
    }

    /// The passphrase, as an RPC reports it.
    pub const fn passphrase(self) -> &'static str {
        match self {
            Self::Testnet => "Test SDF Network ; September 2015",
            Self::Pubnet => "Public Global Stellar Network ; September 2015",
        }
    }

    /// The network with this passphrase.
    pub fn from_passphrase(passphrase: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|network| network.passphrase() == passphrase)
    }

    /// The network id, which every signature covers.
    pub fn id(self) -> [u8; 32] {
        Sha256::digest(self.passphrase()).into()
    }

    /// The contract address of Circle's USDC.
    pub const fn usdc(self) -> &'static str {
        match self {
            Self::Testnet => "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA",
            Self::Pubnet => "CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75",
        }
    }

    /// The contract address of the native asset.
    pub const fn xlm(self) -> &'static str {
        match self {
            Self::Testnet => "CDLZFC3SYJYDZT7K67VZ75HPJVIEUVNIXF47ZG2FB2RMQQVU2HHGCYSC",
            Self::Pubnet => "CAS3J7GYLGXMF6TDJBBYYSE3HQ6BBSMLNUQ34T6TZMYMW2EVH34XOWMA",
        }
    }
}

impl FromStr for Network {
    type Err = UnknownNetwork;

    fn from_str(caip2: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|network| network.caip2() == caip2)
            .ok_or_else(|| UnknownNetwork(caip2.to_owned()))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.caip2())
    }
}

#[cfg(test)]
mod tests {
    use stellar_xdr::{
        Asset, ContractId, ContractIdPreimage, Hash, HashIdPreimage, HashIdPreimageContractId,
    };

    use super::*;
    use crate::stellar::{parse_address, xdr_bytes};

    #[test]
    fn only_caip2_names_parse() {
        assert_eq!("stellar:testnet".parse(), Ok(Network::Testnet));
        assert_eq!("stellar:pubnet".parse(), Ok(Network::Pubnet));
        for wrong in ["stellar:mainnet", "stellar-testnet", "testnet", ""] {
            assert!(wrong.parse::<Network>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn the_native_contract_follows_from_the_network_id() {
        for network in Network::ALL {
            let preimage = HashIdPreimage::ContractId(HashIdPreimageContractId {
                network_id: Hash(network.id()),
                contract_id_preimage: ContractIdPreimage::Asset(Asset::Native),
            });
            let id = ContractId(Hash(Sha256::digest(xdr_bytes(&preimage)).into()));
            assert_eq!(id.to_string(), network.xlm());
            assert!(parse_address(network.usdc()).is_ok());
        }
    }
}
