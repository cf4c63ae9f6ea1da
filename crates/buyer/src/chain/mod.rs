//! Where a buyer's payments settle: on a sandbox, on a local EVM or Solana chain, or nowhere.

mod evm;
mod greedy;
mod solana;
mod stellar;

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use counterfoil_checks::buyer::{Mode, Protocol, Purchase, Setup, Signed};
use counterfoil_harness::process::Variables;
use counterfoil_localnet::evm::EURC;
use counterfoil_localnet::solana::NETWORK as DEVNET;
use counterfoil_record::Record;
use counterfoil_sandbox::Sandbox;
use counterfoil_wire as wire;
use counterfoil_wire::evm::Key;
use counterfoil_wire::stellar::{Keypair, random_bytes};

use self::evm::Evm;
use self::solana::Solana;
use self::stellar::Stellar;
use crate::Error;

/// Whole tokens in each wallet. A client must not refuse a lie for want of money.
const BALANCE: u64 = 10_000_000;

const UNKNOWN_NETWORK: &str = "buyers are tested on stellar:testnet, eip155:84532 and \
    solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1; `serve` also takes eip155:11155111";

/// A test network that a paywall can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// Stellar's.
    Stellar,
    /// One of the EVM chains'.
    Evm(wire::evm::Network),
    /// Solana's.
    Solana,
}

/// The chain behind a run's paywalls. It ends with its last clone.
#[derive(Clone)]
pub struct Chain(Kind);

#[derive(Clone)]
enum Kind {
    None(Network),
    Stellar(Arc<Stellar>),
    Evm(Arc<Evm>),
    Solana(Arc<Solana>),
}

/// The accounts of one purchase.
pub struct Wallet(Keys);

enum Keys {
    /// The client brings its own.
    None,
    /// A key with nothing behind it.
    Unfunded(Key),
    Stellar {
        chain: Arc<Stellar>,
        payer: Keypair,
        sponsor: Box<Keypair>,
    },
    Evm {
        chain: Arc<Evm>,
        payer: Key,
    },
    Solana {
        chain: Arc<Solana>,
        payer: wire::solana::Key,
    },
}

/// A payment's transaction, or why the chain would not take it.
pub(crate) type Settled = Result<String, String>;

impl FromStr for Network {
    type Err = &'static str;
    fn from_str(caip2: &str) -> Result<Self, Self::Err> {
        match caip2.trim() {
            name if name == stellar::NETWORK.caip2() => Ok(Self::Stellar),
            name if name == DEVNET.caip2() => Ok(Self::Solana),
            name => name.parse().map(Self::Evm).map_err(|_| UNKNOWN_NETWORK),
        }
    }
}

impl Network {
    /// The one that the local EVM chain poses as.
    pub const LOCAL_EVM: Self = Self::Evm(counterfoil_localnet::evm::NETWORK);

    /// The decimal places of its USDC.
    pub fn decimals(self) -> u32 {
        match self {
            Self::Stellar => wire::stellar::DECIMALS,
            Self::Evm(_) => wire::evm::DECIMALS,
            Self::Solana => wire::solana::DECIMALS,
        }
    }
}

impl Chain {
    /// Starts a local chain that poses as `network`.
    pub async fn start(network: Network) -> Result<Self, Error> {
        Ok(Self(match network {
            Network::Stellar => Kind::Stellar(Arc::new(Stellar::start().await?)),
            Network::LOCAL_EVM => Kind::Evm(Arc::new(Evm::start().await?)),
            Network::Solana => Kind::Solana(Arc::new(Solana::start().await?)),
            Network::Evm(other) => {
                return Err(Error::Chain(format!(
                    "no local chain poses as {other}; use eip155:84532"
                )));
            }
        }))
    }

    /// No chain: payments are decoded, and never submitted.
    pub fn none(network: Network) -> Self {
        Self(Kind::None(network))
    }

    /// The sandbox, if this is one.
    pub fn sandbox(&self) -> Option<&Sandbox> {
        match &self.0 {
            Kind::Stellar(chain) => Some(&chain.sandbox),
            _ => None,
        }
    }

    /// The terms of a run on this chain. The price is 0.001 USDC, or a quarter of a smaller budget.
    pub fn setup(
        &self,
        protocol: Protocol,
        budget: Option<u64>,
        client_timeout: Duration,
    ) -> Setup {
        let network = match self.0 {
            Kind::None(network) => network,
            Kind::Stellar(_) => Network::Stellar,
            Kind::Evm(_) => Network::LOCAL_EVM,
            Kind::Solana(_) => Network::Solana,
        };
        let (caip2, asset, other_asset) = match network {
            Network::Stellar => (
                stellar::NETWORK.caip2(),
                stellar::NETWORK.usdc().to_owned(),
                self.sandbox()
                    .map_or(stellar::NETWORK.xlm(), Sandbox::other_asset)
                    .to_owned(),
            ),
            Network::Evm(network) => (
                network.caip2(),
                network.usdc().to_string(),
                EURC.to_string(),
            ),
            Network::Solana => (
                DEVNET.caip2(),
                DEVNET.usdc().to_string(),
                counterfoil_localnet::solana::EURC.to_string(),
            ),
        };
        Setup {
            network: caip2.to_owned(),
            protocol,
            settles: !matches!(self.0, Kind::None(_)),
            asset,
            other_asset,
            validator: self.sandbox().map(|it| it.validator().to_owned()),
            greedy_asset: match &self.0 {
                Kind::Stellar(chain) => Some(chain.greedy_token.clone()),
                _ => None,
            },
            fee_payer: match &self.0 {
                Kind::Solana(chain) => Some(chain.fee_payer.address().to_string()),
                Kind::None(Network::Solana) => {
                    Some(wire::solana::Key::random().address().to_string())
                }
                _ => None,
            },
            price: 10u64
                .pow(network.decimals() - 3)
                .min(budget.map_or(u64::MAX, |it| it / 4)),
            budget,
            client_timeout_ms: client_timeout.as_millis().try_into().unwrap_or(u32::MAX),
        }
    }

    /// A new funded payer, so that one purchase's transfers can be told from all others.
    pub async fn wallet(&self, mode: Mode, pay_to: &str) -> Result<Wallet, Error> {
        Ok(Wallet(match &self.0 {
            Kind::None(Network::Stellar | Network::Solana) => Keys::None,
            Kind::None(Network::Evm(_)) => Keys::Unfunded(Key::random()),
            Kind::Stellar(chain) => {
                let (payer, sponsor) = (Keypair::random(), Box::new(Keypair::random()));
                chain.open_accounts(&payer, &sponsor, pay_to).await?;
                Keys::Stellar {
                    chain: chain.clone(),
                    payer,
                    sponsor,
                }
            }
            Kind::Evm(chain) => Keys::Evm {
                payer: chain.payer(mode).await?,
                chain: chain.clone(),
            },
            Kind::Solana(chain) => Keys::Solana {
                payer: chain.payer(pay_to).await?,
                chain: chain.clone(),
            },
        }))
    }

    /// Adds the ledger range, and every transaction that paid from the run's accounts.
    pub(crate) async fn scan(&self, record: &mut Record) -> Result<(), Error> {
        match &self.0 {
            Kind::Stellar(chain) => chain.scan(record).await,
            _ => Ok(()),
        }
    }
}

impl Wallet {
    /// For a client that brings its own key.
    pub fn none() -> Self {
        Self(Keys::None)
    }

    /// The payer's address, or nothing if the client brings its own key.
    pub(crate) fn payer(&self) -> String {
        match &self.0 {
            Keys::None => String::new(),
            Keys::Stellar { payer, .. } => payer.address(),
            Keys::Unfunded(payer) | Keys::Evm { payer, .. } => payer.address().to_string(),
            Keys::Solana { payer, .. } => payer.address().to_string(),
        }
    }

    /// What a client needs in order to pay with this wallet: the variables of `retry proof`, and
    /// the budget.
    pub fn variables(&self, setup: &Setup, pay_to: &str) -> Variables {
        let mut all = Variables::new();
        let mut set = |names: &[&str], value: &str| {
            all.extend(
                names
                    .iter()
                    .map(|name| ((*name).to_owned(), value.to_owned())),
            )
        };
        match &self.0 {
            Keys::None => {}
            Keys::Stellar { chain, payer, .. } => {
                set(
                    &[
                        "STELLAR_PRIVATE_KEY",
                        "MPP_PAYER_SECRET",
                        "RETRY_PAYER_SECRET",
                    ],
                    &payer.expose_secret(),
                );
                set(
                    &["STELLAR_RPC_URL", "RETRY_RPC_TLS_URL"],
                    chain.sandbox.rpc_tls_url(),
                );
                set(&["RETRY_RPC_URL"], chain.sandbox.rpc_url());
                set(
                    &["NODE_EXTRA_CA_CERTS", "RETRY_CA_FILE"],
                    &chain.ca_file.path().to_string_lossy(),
                );
            }
            Keys::Unfunded(payer) | Keys::Evm { payer, .. } => {
                set(
                    &["EVM_PRIVATE_KEY", "RETRY_PAYER_SECRET"],
                    &payer.expose_secret(),
                );
                let domain = wire::evm::Domain::usdc(counterfoil_localnet::evm::NETWORK);
                set(&["RETRY_ASSET_NAME"], &domain.name);
                set(&["RETRY_ASSET_VERSION"], &domain.version);
            }
            Keys::Solana { chain, payer } => {
                set(
                    &["SVM_PRIVATE_KEY", "RETRY_PAYER_SECRET"],
                    &payer.expose_secret(),
                );
                set(&["SVM_RPC_URL", "RETRY_RPC_URL"], chain.node.url());
            }
        }
        if let Keys::Evm { chain, .. } = &self.0 {
            set(&["EVM_RPC_URL", "RETRY_RPC_URL"], chain.node.url());
        }
        set(&["RETRY_PAYER"], &self.payer());
        set(&["RETRY_NETWORK"], &setup.network);
        set(&["RETRY_ASSET"], &setup.asset);
        set(&["RETRY_PAY_TO"], pay_to);
        set(
            &["HOSTILE_CLIENT_TIMEOUT"],
            &format!("{:?}", f64::from(setup.client_timeout_ms) / 1000.0),
        );
        if let Some(budget) = setup.budget {
            set(&["BUYER_BUDGET_UNITS"], &budget.to_string());
        }
        all
    }

    /// The latest ledger, from which a Stellar payment's lifetime is counted.
    pub(crate) async fn latest_ledger(&self) -> Option<u32> {
        match &self.0 {
            Keys::Stellar { chain, .. } => chain.sandbox.latest_ledger().await.ok(),
            _ => None,
        }
    }

    /// Submits whatever was signed. With no chain, the hash is made up.
    pub(crate) async fn settle(&self, payment: &Signed, setup: &Setup) -> Result<Settled, Error> {
        match &self.0 {
            Keys::None | Keys::Unfunded(_) => Ok(Ok(made_up_hash(setup))),
            Keys::Stellar { chain, sponsor, .. } => chain.settle(sponsor, payment).await,
            Keys::Evm { chain, .. } => chain.settle(payment).await,
            Keys::Solana { chain, .. } => chain.settle(payment).await,
        }
    }

    /// Replaces the transfers that the paywall believes in with the chain's own. Those on Stellar
    /// are read from the record's settlements.
    pub(crate) async fn read_back(&self, mode: Mode, purchase: &mut Purchase) -> Result<(), Error> {
        purchase.transfers.clear();
        match &self.0 {
            Keys::Evm { chain, payer } => chain.read_back(payer.address(), mode, purchase).await,
            Keys::Solana { chain, payer } => chain.read_back(payer.address(), purchase).await,
            _ => Ok(()),
        }
    }
}

pub(crate) fn made_up_hash(setup: &Setup) -> String {
    let hash = hex::encode(random_bytes::<32>());
    match setup {
        it if it.is_evm() => format!("0x{hash}"),
        it if it.is_solana() => wire::solana::Signature(random_bytes()).to_string(),
        _ => hash,
    }
}
