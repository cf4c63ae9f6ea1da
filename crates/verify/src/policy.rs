//! What the reader trusts.

use counterfoil_attest::Trust;
use counterfoil_ledger::Validators;
#[cfg(feature = "rpc")]
use counterfoil_network::Rpc;
use counterfoil_wire::x402::offer_receipt::SellerKey;

/// A run covers a few dozen ledgers. A record that claims far more could keep a reader
/// downloading for hours.
pub const DEFAULT_MAX_LEDGERS: u32 = 1000;

/// Where to read the chain. With an RPC, a seal is the fallback.
#[derive(Clone, Debug)]
pub enum Source {
    /// The public testnet's RPC. It is never asked about a sandbox or pubnet record.
    #[cfg(feature = "rpc")]
    PublicTestnet,
    /// The reader's own RPC.
    #[cfg(feature = "rpc")]
    Rpc(Rpc),
    /// The seal beside each record, and no network.
    Offline,
}

/// The reader's choices. There is no default, since one of them is whether to use the network.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Policy {
    /// Where to read the chain.
    pub source: Source,
    /// More RPCs, for records of EVM and Solana runs. The first of these and `source` that is on the
    /// record's network is used, and the network's public one only if there are none.
    #[cfg(feature = "rpc")]
    pub rpcs: Vec<Rpc>,
    /// Whose signatures on a record count.
    pub signers: Trust,
    /// Whose signatures on a seal count, in place of the public testnet's validators.
    pub validators: Option<Validators>,
    /// The longest range that is read.
    pub max_ledgers: u32,
    /// The oldest catalogue of checks that counts. A record of an older one is inconclusive.
    pub min_catalogue: u32,
    /// Keys that speak for the seller, beside the one that is paid.
    pub seller_keys: Vec<SellerKey>,
}

impl Policy {
    /// A policy that trusts no signer, and the pinned validators.
    pub fn new(source: Source) -> Self {
        Self {
            source,
            #[cfg(feature = "rpc")]
            rpcs: Vec::new(),
            signers: Trust::default(),
            validators: None,
            max_ledgers: DEFAULT_MAX_LEDGERS,
            min_catalogue: 0,
            seller_keys: Vec::new(),
        }
    }
}
