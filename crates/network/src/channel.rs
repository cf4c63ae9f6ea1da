//! Reading a one-way payment channel.

use counterfoil_wire::authorization::{envelope, sponsored_transaction};
use counterfoil_wire::channel::{self, NotAChannel, Storage};
use stellar_xdr::{ScAddress, ScVal};

use crate::{Rpc, RpcError, SimulationFailure};

/// A channel's state, on the server's word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChannelState {
    /// The ledger that `storage` was read at. The other fields are at least as new.
    pub ledger: u32,
    /// The commitment key, and the close ledger if there is one.
    pub storage: Storage,
    /// The token that it holds.
    pub token: ScAddress,
    /// The contract's `from`.
    pub funder: ScAddress,
    /// The contract's `to`.
    pub recipient: ScAddress,
    /// How many ledgers the recipient has to collect once the funder starts a close.
    pub refund_waiting_period: u32,
    /// What it holds.
    pub balance: i128,
    /// What the recipient has been paid.
    pub withdrawn: i128,
}

impl ChannelState {
    /// The largest total that the channel can honour.
    pub fn deposited(&self) -> i128 {
        self.balance.saturating_add(self.withdrawn)
    }

    /// Whether a close has taken effect, so that the funder may take back what is left.
    pub fn is_closed(&self) -> bool {
        self.storage
            .close_ledger
            .is_some_and(|at| at <= self.ledger)
    }
}

/// Why a channel's state is not known.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChannelError {
    /// The server's: it says nothing about the channel.
    #[error(transparent)]
    Rpc(#[from] RpcError),
    /// There is no contract at the address.
    #[error("no contract exists at that address")]
    Absent,
    /// The contract's storage is not a channel's.
    #[error(transparent)]
    Storage(#[from] NotAChannel),
    /// A getter fails.
    #[error("the contract's `{0}` cannot be called: {1}")]
    Getter(&'static str, SimulationFailure),
    /// A getter returns another type than a channel's does.
    #[error("the contract's `{0}` returns the wrong type, so it is not a one-way channel")]
    Type(&'static str),
}

impl Rpc {
    /// A channel's [`Storage`] and the ledger it was read at.
    pub async fn channel_storage(
        &self,
        address: &ScAddress,
    ) -> Result<(Storage, u32), ChannelError> {
        let found = self
            .ledger_entries(&[channel::instance_key(address)])
            .await?;
        let Some(entry) = found.entries.first() else {
            // A faulty or lagging node lists nothing too, so an absence takes a second witness.
            return Err(match self.getter(address, "token", Some).await {
                Ok(_) => (self.malformed("getLedgerEntries lacks a contract that exists")).into(),
                Err(error @ ChannelError::Rpc(_)) => error,
                Err(_) => ChannelError::Absent,
            });
        };
        Ok((Storage::from_entry(&entry.data)?, found.latest_ledger))
    }

    /// Reads a channel through its storage and its getters. Nothing is signed or sent.
    pub async fn channel_state(&self, address: &ScAddress) -> Result<ChannelState, ChannelError> {
        let (storage, ledger) = self.channel_storage(address).await?;
        let (token, funder, recipient, refund_waiting_period, balance, withdrawn) = futures::try_join!(
            self.getter(address, "token", as_address),
            self.getter(address, "from", as_address),
            self.getter(address, "to", as_address),
            self.getter(address, "refund_waiting_period", convert),
            self.channel_amount(address, "balance"),
            self.channel_amount(address, "withdrawn"),
        )?;
        Ok(ChannelState {
            ledger,
            storage,
            token,
            funder,
            recipient,
            refund_waiting_period,
            balance,
            withdrawn,
        })
    }

    /// One of a channel's `balance`, `withdrawn` and `deposited`.
    pub async fn channel_amount(
        &self,
        address: &ScAddress,
        name: &'static str,
    ) -> Result<i128, ChannelError> {
        self.getter(address, name, convert).await
    }

    async fn getter<T>(
        &self,
        address: &ScAddress,
        name: &'static str,
        read: fn(ScVal) -> Option<T>,
    ) -> Result<T, ChannelError> {
        let call = sponsored_transaction(channel::call(address, name), Vec::new());
        let simulated = self.simulate(&envelope(call)).await?;
        let simulated = simulated.map_err(|failure| ChannelError::Getter(name, failure))?;
        read(simulated.return_value).ok_or(ChannelError::Type(name))
    }
}

fn convert<T: TryFrom<ScVal>>(value: ScVal) -> Option<T> {
    value.try_into().ok()
}

fn as_address(value: ScVal) -> Option<ScAddress> {
    match value {
        ScVal::Address(address) => Some(address),
        _ => None,
    }
}
