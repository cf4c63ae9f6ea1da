//! The EVM networks on which Counterfoil pays, and the addresses that x402 fixes on them.

use std::{fmt, str::FromStr};

use alloy_primitives::{Address, address};

/// Decimal places of USDC.
pub const DECIMALS: u32 = 6;
/// Uniswap's Permit2, which has this address on every chain.
pub const PERMIT2: Address = address!("0x000000000022D473030F116dDEE9F6B43aC78BA3");
/// The x402 proxy: the only `spender` that is bound to pay the permit's witness.
pub const PROXY: Address = address!("0x402085c248EeA27D92E8b30b2C58ed07f9E20001");

/// A test network. No mainnet has a variant, so none can be paid by mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Network {
    /// Base Sepolia, which the local chain poses as.
    BaseSepolia,
    /// Ethereum Sepolia.
    Sepolia,
}

/// A network name that is not one of the test networks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a supported EVM test network; use eip155:84532 or eip155:11155111")]
pub struct UnknownNetwork(pub String);

/// Why text is not an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidAddress {
    /// The wrong length or alphabet.
    #[error("not an EVM address (0x and 40 hexadecimal digits)")]
    Shape,
    /// Mixed case that EIP-55 does not give, which means a typing error.
    #[error("an EVM address whose mixed case fails its checksum")]
    Checksum,
}

impl Network {
    /// Both networks.
    pub const ALL: [Self; 2] = [Self::BaseSepolia, Self::Sepolia];

    /// The CAIP-2 identifier, as challenges carry it.
    pub const fn caip2(self) -> &'static str {
        match self {
            Self::BaseSepolia => "eip155:84532",
            Self::Sepolia => "eip155:11155111",
        }
    }

    /// The chain id, which every signature covers.
    pub const fn chain_id(self) -> u64 {
        match self {
            Self::BaseSepolia => 84532,
            Self::Sepolia => 11_155_111,
        }
    }

    /// The contract address of Circle's USDC.
    pub const fn usdc(self) -> Address {
        match self {
            Self::BaseSepolia => address!("0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
            Self::Sepolia => address!("0x1c7D4B196Cb0C7B01d743Fbc6116a902379C7238"),
        }
    }

    /// A public RPC.
    pub const fn rpc_url(self) -> &'static str {
        match self {
            Self::BaseSepolia => "https://sepolia.base.org",
            Self::Sepolia => "https://ethereum-sepolia-rpc.publicnode.com",
        }
    }
}

impl FromStr for Network {
    type Err = UnknownNetwork;

    fn from_str(caip2: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.into_iter().find(|it| it.caip2() == caip2);
        known.ok_or_else(|| UnknownNetwork(caip2.to_owned()))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.caip2())
    }
}

/// The chain id in any `eip155:` identifier, written without sign or leading zero.
pub fn chain_id(caip2: &str) -> Option<u64> {
    let digits = caip2.strip_prefix("eip155:")?;
    digits
        .parse()
        .ok()
        .filter(|id: &u64| id.to_string() == digits)
}

/// The name of a well-known network on which money is real. It is for messages: a network that is
/// not listed here is no more payable.
pub fn mainnet_name(caip2: &str) -> Option<&'static str> {
    Some(match chain_id(caip2)? {
        1 => "Ethereum",
        10 => "OP Mainnet",
        56 => "BNB Smart Chain",
        137 => "Polygon",
        143 => "Monad",
        1329 => "Sei",
        8453 => "Base",
        42161 => "Arbitrum One",
        42220 => "Celo",
        43114 => "Avalanche",
        _ => return None,
    })
}

/// Reads an address in one case, or in the mixed case of EIP-55.
pub fn parse_address(text: &str) -> Result<Address, InvalidAddress> {
    let digits = text.strip_prefix("0x").ok_or(InvalidAddress::Shape)?;
    let address: Address = text.parse().map_err(|_| InvalidAddress::Shape)?;
    let one_case = digits == digits.to_lowercase() || digits == digits.to_uppercase();
    (one_case || address.to_string() == text)
        .then_some(address)
        .ok_or(InvalidAddress::Checksum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_test_networks_parse() {
        for network in Network::ALL {
            assert_eq!(network.caip2().parse(), Ok(network));
            assert_eq!(chain_id(network.caip2()), Some(network.chain_id()));
        }
        assert!("eip155:8453".parse::<Network>().is_err());
        assert_eq!(mainnet_name("eip155:8453"), Some("Base"));
        assert_eq!(chain_id("eip155:084532"), None);
    }

    #[test]
    fn a_mixed_case_address_needs_its_checksum() {
        let good = "0x036CbD53842c5426634e7929541eC2318f3dCF7e";
        assert_eq!(parse_address(good), Ok(Network::BaseSepolia.usdc()));
        assert_eq!(parse_address(&good.to_lowercase()), parse_address(good));
        assert_eq!(
            parse_address(&good.replace("CbD", "cbD")),
            Err(InvalidAddress::Checksum)
        );
        assert_eq!(parse_address(&good[2..]), Err(InvalidAddress::Shape));
    }
}
