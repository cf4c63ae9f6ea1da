//! Test accounts: funding them, reading their balances and opening channels from them.
//!
//! Everything goes through RPC alone, so it works the same on the testnet and on a sandbox.

mod channel;
pub(crate) mod classic;
mod funding;
mod throwaway;

pub use funding::{AccountStatus, Balance, FAUCET_URL, UsdcSource};
pub(crate) use throwaway::HELPER_ROLES;
pub use throwaway::{Allowance, Lent, MAX_THROWAWAYS, Swept};

use std::time::Duration;

use counterfoil_network::{Rpc, RpcError, SubmitError};
use counterfoil_wire::stellar::{Network, to_decimal};

/// The only network that a wallet signs for.
const NETWORK: Network = Network::Testnet;
/// How long an RPC that has answered once may then be out.
const OUTAGE: Duration = Duration::from_secs(40);

/// An RPC that has been seen to serve the testnet or a sandbox.
#[derive(Clone, Debug)]
pub struct Wallet {
    rpc: Rpc,
    friendbot_url: Option<String>,
}

impl Wallet {
    /// Refuses a server of any other network, so no wallet operation can touch real money.
    pub async fn connect(rpc: Rpc) -> Result<Self, RpcError> {
        let friendbot_url = rpc.require_network(NETWORK).await?.friendbot_url;
        Ok(Self {
            rpc: rpc.riding_out(OUTAGE),
            friendbot_url,
        })
    }
}

/// Why a wallet operation did not complete.
#[derive(Debug, thiserror::Error)]
pub enum WalletError {
    /// The RPC or Friendbot gave no usable answer.
    #[error(transparent)]
    Rpc(#[from] RpcError),
    /// A transaction did not succeed.
    #[error(transparent)]
    Submit(#[from] SubmitError),
    /// Runs that are going, or that were killed, have taken the throwaway accounts.
    #[error(
        "too few throwaway accounts are free; if no other run is using this key, run `counterfoil wallet sweep`"
    )]
    NoThrowaways,
    /// Throwaway accounts still exist after every attempt to close them.
    #[error("a throwaway account keeps changing, so a run may still be using it")]
    StillInUse,
    /// The network has no faucet for XLM.
    #[error("the RPC names no Friendbot, so send test XLM to {0} yourself")]
    NoFriendbot(String),
    /// An account lacks what it is asked to send. Amounts are in base units.
    #[error("{holder} holds {} of the token, and needs {}", to_decimal(*.held), to_decimal(*.needed))]
    TooPoor {
        /// The account's address.
        holder: String,
        /// Its balance.
        held: i128,
        /// The amount asked for.
        needed: i128,
    },
    /// A token gives no balance for an address.
    #[error(
        "{holder} cannot hold the token {token}: the account, its trustline or the token does not exist"
    )]
    CannotHold {
        /// The address asked about.
        holder: String,
        /// The token contract.
        token: String,
    },
}
