//! The handle to a running sandbox.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use stellar_xdr::{AccountId, Asset, HostFunction, ScAddress, ScVal};

use crate::assets::{OTHER, Token, USDC, XLM};
use crate::chain::{Chain, Contents};
use crate::node::Node;
use crate::server::{self, Server};
use crate::settings::STROOPS_PER_XLM;
use crate::{Config, Error};

/// A running local network. It serves until [`Sandbox::stop`], or until the last clone is dropped.
///
/// The methods that change accounts and contracts are privileged: they write
/// the state directly, and leave no trace in any ledger.
#[derive(Clone)]
pub struct Sandbox(Arc<Running>);

struct Running {
    node: Node,
    server: Server,
    validator: String,
}

impl Sandbox {
    /// Starts a new chain and serves it on loopback, on the current Tokio runtime.
    pub async fn start(config: Config) -> Result<Self, Error> {
        if config.ledger_ms == Some(0) {
            return Err(Error::Config("a ledger must take at least 1 ms"));
        }
        if config.retention_ledgers == 0 {
            return Err(Error::Config("at least one ledger must be retained"));
        }
        if config.empty_set_every.is_some_and(|every| every < 2) {
            return Err(Error::Config("not every ledger can be an empty-set one"));
        }
        let port = config.port;
        let node = Node::start(config).await?;
        let validator = node.run(|chain| chain.validator.id().to_string()).await?;
        let server = Server::start(port, node.clone()).await?;
        Ok(Self(Arc::new(Running {
            node,
            server,
            validator,
        })))
    }

    /// Stellar RPC over HTTP.
    pub fn rpc_url(&self) -> &str {
        &self.0.server.urls.rpc
    }

    /// The same RPC over HTTPS, for SDKs that refuse HTTP. Trust [`Sandbox::ca_pem`].
    pub fn rpc_tls_url(&self) -> &str {
        &self.0.server.urls.rpc_tls
    }

    /// The same RPC, never rough: for a service under test, whose RPC is not the tester's. It too
    /// answers HTTPS.
    pub fn steady_rpc_url(&self) -> &str {
        &self.0.server.urls.steady_rpc
    }

    /// From now on the RPC, Friendbot and the archive's mirrors misbehave as public ones do. The seed
    /// fixes which requests fail.
    pub fn roughen(&self, seed: u64) {
        self.0.server.roughness.start(seed);
    }

    /// The authority behind the HTTPS certificate. Its key was discarded after that one use.
    pub fn ca_pem(&self) -> &str {
        server::ca_pem()
    }

    /// Friendbot: `?addr=G…` creates an account with 10,000 XLM.
    pub fn friendbot_url(&self) -> &str {
        &self.0.server.urls.friendbot
    }

    /// The root of the history archive.
    pub fn archive_url(&self) -> &str {
        &self.0.server.urls.archive
    }

    /// Three more copies of the archive. On a rough network only the last is whole.
    pub fn archive_mirrors(&self) -> &[String] {
        &self.0.server.urls.archive_mirrors
    }

    /// The `G…` key that signs this chain's ledgers.
    pub fn validator(&self) -> &str {
        &self.0.validator
    }

    /// The USDC contract, at the same address as on testnet.
    pub fn usdc(&self) -> &'static str {
        &USDC.address
    }

    /// The native asset's contract.
    pub fn xlm(&self) -> &'static str {
        &XLM.address
    }

    /// The contract of a second credit asset, for paying in the wrong token.
    pub fn other_asset(&self) -> &'static str {
        &OTHER.address
    }

    /// Creates the account with this many whole XLM, or resets its XLM if it exists.
    pub async fn create_account(&self, address: &str, xlm: i64) -> Result<(), Error> {
        let id: AccountId = parse(address)?;
        let stroops = xlm.checked_mul(STROOPS_PER_XLM).filter(|it| *it >= 0);
        let stroops = stroops.ok_or(Error::Amount)?;
        let node = &self.0.node;
        node.run(move |chain| chain.create_account(id, stroops))
            .await
    }

    /// Sets what an account or contract holds, in base units, opening the trustline if need be.
    /// `asset` is the address of one of the three token contracts.
    pub async fn set_balance(&self, address: &str, asset: &str, amount: i128) -> Result<(), Error> {
        let (holder, asset) = holding(address, asset)?;
        let node = &self.0.node;
        node.run(move |chain| chain.set_balance(&holder, asset, amount))
            .await?
    }

    /// What an account or contract holds, in base units.
    pub async fn balance(&self, address: &str, asset: &str) -> Result<i128, Error> {
        let (holder, asset) = holding(address, asset)?;
        let node = &self.0.node;
        node.run(move |chain| chain.balance(&holder, asset)).await?
    }

    /// Uploads, deploys or calls a contract, with every authorization taken as given.
    pub async fn execute(&self, function: HostFunction, source: &str) -> Result<ScVal, Error> {
        let source: AccountId = parse(source)?;
        let node = &self.0.node;
        node.run(move |chain| chain.execute(&function, &source))
            .await?
    }

    /// The sequence of the latest ledger.
    pub async fn latest_ledger(&self) -> Result<u32, Error> {
        self.close_ledgers(0).await
    }

    /// Closes ledgers now, whatever the cadence and the holds. Returns the latest sequence.
    pub async fn close_ledgers(&self, count: u32) -> Result<u32, Error> {
        self.repeat(count, Chain::close).await
    }

    /// Closes ledgers of about 1 MB each. Returns the latest sequence.
    pub async fn close_padded_ledgers(&self, count: u32) -> Result<u32, Error> {
        self.repeat(count, |chain| chain.close_with(Contents::Padded))
            .await
    }

    /// Closes a CAP-83 empty-set ledger; pending transactions wait. Returns its sequence.
    pub async fn close_empty_set_ledger(&self) -> Result<u32, Error> {
        self.repeat(1, |chain| chain.close_with(Contents::EmptySet))
            .await
    }

    /// Discards the chain, and returns once the port is closed.
    pub async fn stop(&self) {
        self.0.node.stop();
        self.0.server.stop().await;
    }

    async fn repeat(&self, count: u32, close: fn(&mut Chain)) -> Result<u32, Error> {
        let job = move |chain: &mut Chain| {
            (0..count).for_each(|_| close(chain));
            chain.history.latest().sequence()
        };
        self.0.node.run(job).await
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sandbox").field(&self.rpc_url()).finish()
    }
}

pub(crate) fn parse<T: FromStr>(address: &str) -> Result<T, Error> {
    let parsed = address.parse();
    parsed.map_err(|_| Error::Address(address.to_owned()))
}

pub(crate) fn holding(address: &str, asset: &str) -> Result<(ScAddress, &'static Asset), Error> {
    let holder @ (ScAddress::Account(_) | ScAddress::Contract(_)) = parse(address)? else {
        return Err(Error::Address(address.to_owned()));
    };
    let token = Token::all().into_iter().find(|it| it.address == asset);
    let token = token.ok_or_else(|| Error::UnknownAsset(asset.to_owned()))?;
    Ok((holder, &token.asset))
}
