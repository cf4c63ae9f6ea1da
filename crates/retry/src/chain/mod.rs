//! Where payments settle: nowhere, on Stellar, or on a local EVM node.

mod evm;
mod stellar;

use std::sync::Arc;

use counterfoil_record::Record;
use counterfoil_record::retry::{Retry, RetryChain};
use counterfoil_wire::stellar::random_bytes;
use serde_json::{Value, json};

pub use self::evm::Evm;
use self::evm::EvmWallet;
use self::stellar::StellarWallet;
pub use self::stellar::{OwnSandbox, Stellar};
use crate::Error;
use crate::facilitator::Payment;
use counterfoil_harness::process::Variables;

/// What the reference clients pay, in base units.
const PRICE: u32 = 10_000;

/// The chain behind a run's facilitators.
pub enum Chain {
    /// None: payments are counted, and no signature is checked.
    None,
    /// A sandbox or testnet.
    Stellar(Arc<Stellar>),
    /// A local node.
    Evm(Arc<Evm>),
}

impl Chain {
    pub(crate) fn kind(&self) -> RetryChain {
        match self {
            Self::None => RetryChain::None,
            Self::Stellar(_) => RetryChain::Stellar,
            Self::Evm(_) => RetryChain::Evm,
        }
    }

    /// New accounts for one purchase, so that its transfers can be told from all others.
    pub(crate) async fn wallet(&self) -> Result<Wallet, Error> {
        Ok(match self {
            Self::None => Wallet::Pretend,
            Self::Stellar(chain) => Wallet::Stellar(Box::new(chain.wallet().await?)),
            Self::Evm(chain) => Wallet::Evm(chain.wallet().await?),
        })
    }

    /// Reads the chain's transfer events into the attempts, and its evidence into the record.
    pub(crate) async fn count(&self, retry: &mut Retry, record: &mut Record) -> Result<(), Error> {
        match self {
            Self::None => {}
            Self::Stellar(chain) => chain.count(retry, record).await?,
            Self::Evm(chain) => {
                record.run.network = evm::network();
                record.run.sandbox = true;
                for attempt in retry.attempts.iter_mut().chain(&mut retry.control) {
                    chain.count(attempt).await?;
                }
            }
        }
        Ok(())
    }
}

/// The accounts of one purchase.
pub(crate) enum Wallet {
    Pretend,
    Stellar(Box<StellarWallet>),
    Evm(EvmWallet),
}

/// What became of a new payment.
pub(crate) enum Settled {
    /// It is taken as settled, with no chain behind it.
    Nowhere,
    /// The hash of its transaction.
    OnChain(String),
    /// Why the chain would not take it.
    Refused(String),
}

/// A reference client's payment.
pub(crate) struct Signed {
    /// What to ask `reconcile` about.
    pub(crate) nonce: String,
    /// The body of a `settle` request.
    pub(crate) request: Value,
}

impl Wallet {
    pub(crate) fn payer(&self) -> Option<String> {
        match self {
            Self::Pretend => None,
            Self::Stellar(wallet) => Some(wallet.payer()),
            Self::Evm(wallet) => Some(wallet.payer()),
        }
    }

    /// What a client needs in order to pay with this wallet.
    pub(crate) fn variables(&self) -> Variables {
        let (terms, mut variables) = match self {
            Self::Pretend => return Vec::new(),
            Self::Stellar(wallet) => (wallet.terms(), wallet.variables()),
            Self::Evm(wallet) => (wallet.terms(), wallet.variables()),
        };
        let common = [
            ("RETRY_NETWORK", terms.network),
            ("RETRY_ASSET", terms.asset),
            ("RETRY_PAY_TO", terms.pay_to),
            ("RETRY_PAYER", self.payer().unwrap_or_default()),
        ];
        variables.extend(common.map(|(name, value)| (name.to_owned(), value)));
        variables
    }

    /// Signs a new payment.
    pub(crate) async fn sign(&self) -> Result<Signed, Error> {
        match self {
            Self::Pretend => {
                let nonce = format!("0x{}", hex::encode(random_bytes::<32>()));
                let payload = json!({"authorization": {"nonce": nonce}});
                let request = json!({"x402Version": 2, "paymentPayload": {"payload": payload}});
                Ok(Signed { nonce, request })
            }
            Self::Stellar(wallet) => wallet.sign().await,
            Self::Evm(wallet) => Ok(wallet.sign()),
        }
    }

    pub(crate) async fn settle(&self, payment: &Payment) -> Result<Settled, Error> {
        match self {
            Self::Pretend => Ok(Settled::Nowhere),
            Self::Stellar(wallet) => wallet.settle(&payment.payload).await,
            Self::Evm(wallet) => wallet.settle(&payment.payload).await,
        }
    }
}

/// What is to be paid, and to whom.
struct Terms {
    network: String,
    asset: String,
    pay_to: String,
}

impl Terms {
    fn payment(self, nonce: String, payload: Value) -> Signed {
        let terms = json!({
            "scheme": "exact",
            "network": self.network,
            "asset": self.asset,
            "payTo": self.pay_to,
            "amount": PRICE.to_string(),
        });
        let request = json!({
            "x402Version": 2,
            "paymentPayload": {"x402Version": 2, "accepted": terms, "payload": payload},
            "paymentRequirements": terms,
        });
        Signed { nonce, request }
    }
}
