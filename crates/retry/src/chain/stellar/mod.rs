//! Settling x402 `exact` payments on a sandbox or on testnet.

mod faucet;
mod scan;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use counterfoil_harness::stellar::submit;
use counterfoil_network::{LatestLedger, Rpc, SandboxInfo, SubmitError};
use counterfoil_wire::authorization::{
    Transfer, envelope, inner_transaction, sign_entry, single_call, sponsored_transaction,
};
use counterfoil_wire::stellar::{
    Keypair, Network, decode_xdr, encode_xdr, parse_address, random_bytes,
};
use futures::future::BoxFuture;
use serde_json::{Value, json};
use stellar_xdr::{ScAddress, TransactionEnvelope};

use self::faucet::Faucet;
use super::{Settled, Signed, Terms};
use crate::Error;
use counterfoil_harness::process::Variables;

const NETWORK: Network = Network::Testnet;

/// How many ledgers a reference client's payment lives for.
const PAYMENT_LIFETIME: u32 = 500;

/// How long an RPC that has answered once may then be out.
const OUTAGE: Duration = Duration::from_secs(40);

/// What a sandbox started for this run offers beyond its RPC.
pub struct OwnSandbox {
    /// Its RPC over TLS, which the official JavaScript client insists on.
    pub rpc_tls_url: String,
    /// The file that holds the certificate for that.
    pub ca_file: String,
    /// Creates an account that holds XLM and USDC, without closing a ledger.
    pub fund: Box<dyn Fn(String) -> BoxFuture<'static, Result<(), String>> + Send + Sync>,
}

/// A test network, and the payments that this run has settled on it.
pub struct Stellar {
    rpc: Rpc,
    rpc_url: String,
    faucet: Faucet,
    sandbox: Option<SandboxInfo>,
    pay_to: Keypair,
    first: LatestLedger,
    settled: Mutex<Vec<SettledPayment>>,
}

#[derive(Clone)]
struct SettledPayment {
    /// The throwaway account of the purchase. A client may have paid from another.
    payer: String,
    from: ScAddress,
    presented: TransactionEnvelope,
    signed_ledger: u32,
    hash: [u8; 32],
}

/// One purchase's funded payer, and the account from which its facilitator submits.
pub(crate) struct StellarWallet {
    chain: Arc<Stellar>,
    payer: Keypair,
    sponsor: Keypair,
}

impl Stellar {
    /// Connects to a sandbox or to testnet; any other network is refused. Accounts get USDC from
    /// `own`, or else XLM from the network's Friendbot.
    pub async fn connect(rpc_url: &str, own: Option<OwnSandbox>) -> Result<Self, Error> {
        let rpc = Rpc::new(rpc_url)?;
        let network = rpc.require_network(NETWORK).await?;
        let faucet = own.map(Faucet::Own);
        let faucet = faucet.or(network.friendbot_url.map(Faucet::friendbot));
        let faucet = faucet.ok_or_else(|| {
            Error::Chain("the RPC names no Friendbot to fund throwaway accounts from".to_owned())
        })?;
        let rpc = rpc.riding_out(OUTAGE);
        let pay_to = faucet.account(&rpc).await?;
        Ok(Self {
            sandbox: rpc.sandbox_info().await?,
            first: rpc.latest_ledger().await?,
            rpc,
            rpc_url: rpc_url.to_owned(),
            faucet,
            pay_to,
            settled: Mutex::default(),
        })
    }

    /// Whether this is a sandbox that closes a ledger as soon as a transaction arrives.
    pub fn settles_at_once(&self) -> bool {
        self.sandbox.as_ref().is_some_and(|it| it.instant)
    }

    pub(super) async fn wallet(self: &Arc<Self>) -> Result<StellarWallet, Error> {
        let account = || self.faucet.account(&self.rpc);
        let (payer, sponsor) = tokio::try_join!(account(), account())?;
        Ok(StellarWallet {
            chain: self.clone(),
            payer,
            sponsor,
        })
    }

    fn asset(&self) -> &'static str {
        match self.faucet {
            Faucet::Own(_) => NETWORK.usdc(),
            Faucet::Friendbot { .. } => NETWORK.xlm(),
        }
    }

    fn settled(&self) -> std::sync::MutexGuard<'_, Vec<SettledPayment>> {
        self.settled.lock().expect("no holder of this lock panics")
    }
}

impl StellarWallet {
    pub(super) fn payer(&self) -> String {
        self.payer.address()
    }

    pub(super) fn terms(&self) -> Terms {
        Terms {
            network: NETWORK.caip2().to_owned(),
            asset: self.chain.asset().to_owned(),
            pay_to: self.chain.pay_to.address(),
        }
    }

    pub(super) fn variables(&self) -> Variables {
        let (secret, url) = (self.payer.expose_secret(), &self.chain.rpc_url);
        let mut variables = vec![("RETRY_PAYER_SECRET", &secret), ("RETRY_RPC_URL", url)];
        match &self.chain.faucet {
            // No other key or RPC can work on a ledger made a moment ago.
            Faucet::Own(own) => variables.extend([
                ("RETRY_RPC_TLS_URL", &own.rpc_tls_url),
                ("RETRY_CA_FILE", &own.ca_file),
                ("STELLAR_PRIVATE_KEY", &secret),
                ("STELLAR_RPC_URL", &own.rpc_tls_url),
                ("NODE_EXTRA_CA_CERTS", &own.ca_file),
            ]),
            Faucet::Friendbot { .. } => {
                let defaults = [("STELLAR_PRIVATE_KEY", &secret), ("STELLAR_RPC_URL", url)];
                let unset = |(name, _): &(&str, _)| std::env::var_os(name).is_none();
                variables.extend(defaults.into_iter().filter(unset));
            }
        }
        let owned = |(name, value): (&str, &String)| (name.to_owned(), value.clone());
        variables.into_iter().map(owned).collect()
    }

    pub(super) async fn sign(&self) -> Result<Signed, Error> {
        let transfer = Transfer {
            token: parse_address(self.chain.asset()).expect("a built-in address is valid"),
            from: self.payer.sc_address(),
            to: self.chain.pay_to.sc_address(),
            amount: super::PRICE.into(),
        };
        let nonce = i64::from_be_bytes(random_bytes());
        let expiry = self.chain.rpc.latest_ledger().await?.sequence + PAYMENT_LIFETIME;
        let entry = sign_entry(transfer.invocation(), &self.payer, nonce, expiry, NETWORK);
        let transaction = envelope(sponsored_transaction(transfer.to_call(), vec![entry]));
        let payload = json!({"transaction": encode_xdr(&transaction)});
        Ok(self.terms().payment(nonce.to_string(), payload))
    }

    pub(super) async fn settle(&self, payload: &Value) -> Result<Settled, Error> {
        let presented = payload["transaction"].as_str().unwrap_or_default();
        let presented = decode_xdr::<TransactionEnvelope>(presented).ok();
        let Some((transfer, presented)) = presented.and_then(|it| Some((transfer_in(&it)?, it)))
        else {
            let reason = "the payload is not a Stellar transaction that makes one transfer";
            return Ok(Settled::Refused(reason.to_owned()));
        };
        let signed_ledger = self.chain.rpc.latest_ledger().await?.sequence;
        let hash = match submit(&self.chain.rpc, &self.sponsor, &presented).await {
            Ok(included) => included.applied.hash,
            Err(SubmitError::Rpc(error)) => return Err(error.into()),
            Err(refusal) => return Ok(Settled::Refused(refusal.to_string())),
        };
        self.chain.settled().push(SettledPayment {
            payer: self.payer(),
            from: transfer.from,
            presented,
            signed_ledger,
            hash,
        });
        Ok(Settled::OnChain(hex::encode(hash)))
    }
}

fn transfer_in(envelope: &TransactionEnvelope) -> Option<Transfer> {
    let (call, _) = single_call(inner_transaction(envelope)?)?;
    Transfer::try_from(call).ok()
}
