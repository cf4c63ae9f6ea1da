//! The Solana network on which Counterfoil pays.

use std::{fmt, str::FromStr};

use super::Address;

/// Decimal places of USDC.
pub const DECIMALS: u32 = 6;
/// The CAIP-2 identifier of the network on which money is real.
pub const MAINNET: &str = "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp";

/// A test network. The mainnet has no variant, so it cannot be paid by mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Network {
    /// Devnet, which the local chain poses as.
    Devnet,
}

/// A network name that is not devnet's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a supported Solana test network; use {devnet}", devnet = Network::Devnet)]
pub struct UnknownNetwork(pub String);

impl Network {
    /// Every network.
    pub const ALL: [Self; 1] = [Self::Devnet];

    /// The CAIP-2 identifier: the start of the genesis hash.
    pub const fn caip2(self) -> &'static str {
        "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1"
    }

    /// What an RPC of this network answers to `getGenesisHash`.
    pub const fn genesis_hash(self) -> &'static str {
        "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG"
    }

    /// The mint of Circle's USDC.
    pub const fn usdc(self) -> Address {
        const { Address::constant("4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU") }
    }

    /// The public RPC.
    pub const fn rpc_url(self) -> &'static str {
        "https://api.devnet.solana.com"
    }
}

impl FromStr for Network {
    type Err = UnknownNetwork;

    fn from_str(caip2: &str) -> Result<Self, Self::Err> {
        (caip2 == Self::Devnet.caip2())
            .then_some(Self::Devnet)
            .ok_or_else(|| UnknownNetwork(caip2.to_owned()))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.caip2())
    }
}
