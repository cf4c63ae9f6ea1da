//! A sandbox of the run's own.

use std::io::Write;

use counterfoil_checks::buyer::Signed;
use counterfoil_checks::{Concern, Watchlist, settlement};
use counterfoil_harness::stellar::{cover, submit};
use counterfoil_ledger::Ledger;
use counterfoil_network::{Rpc, SubmitError};
use counterfoil_record::{Instrument, Payment, Record, Settlement};
use counterfoil_sandbox::{Config, Sandbox};
use counterfoil_wire::stellar::{Keypair, Network, decode_xdr};
use futures::TryStreamExt;
use tempfile::NamedTempFile;

use super::{BALANCE, Settled, greedy};
use crate::Error;

pub(super) const NETWORK: Network = Network::Testnet;

/// Whole XLM for fees and reserves.
const XLM: i64 = 10_000;

pub(super) struct Stellar {
    pub(super) sandbox: Sandbox,
    pub(super) ca_file: NamedTempFile,
    pub(super) greedy_token: String,
    rpc: Rpc,
    first: u32,
}

impl Stellar {
    pub(super) async fn start() -> Result<Self, Error> {
        let sandbox = Sandbox::start(Config::default()).await?;
        let ca_file = NamedTempFile::with_suffix(".pem")
            .and_then(|mut file| file.write_all(sandbox.ca_pem().as_bytes()).map(|()| file));
        Ok(Self {
            ca_file: ca_file.map_err(|error| {
                Error::Chain(format!("cannot write the sandbox's certificate: {error}"))
            })?,
            greedy_token: greedy::deploy(&sandbox).await?,
            rpc: Rpc::new(sandbox.rpc_url())?,
            first: sandbox.latest_ledger().await?,
            sandbox,
        })
    }

    pub(super) async fn open_accounts(
        &self,
        payer: &Keypair,
        sponsor: &Keypair,
        pay_to: &str,
    ) -> Result<(), Error> {
        let (sandbox, payer) = (&self.sandbox, payer.address());
        let balance = i128::from(BALANCE) * 10i128.pow(counterfoil_wire::stellar::DECIMALS);
        sandbox.create_account(&sponsor.address(), XLM).await?;
        for (account, amount) in [(&*payer, balance), (pay_to, 0)] {
            if account.starts_with('G') {
                sandbox.create_account(account, XLM).await?;
            }
            for asset in [sandbox.usdc(), sandbox.other_asset()] {
                sandbox.set_balance(account, asset, amount).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn settle(
        &self,
        sponsor: &Keypair,
        payment: &Signed,
    ) -> Result<Settled, Error> {
        let text = payment.payload["transaction"].as_str().unwrap_or_default();
        let envelope = decode_xdr(text).expect("it was decoded to be read as a payment");
        match submit(&self.rpc, sponsor, &envelope).await {
            Ok(included) => Ok(Ok(hex::encode(included.applied.hash))),
            Err(SubmitError::Rpc(error)) => Err(error.into()),
            Err(refusal) => Ok(Err(refusal.to_string())),
        }
    }

    /// Lists each transaction that paid from one of the run's accounts, whoever submitted it, as a
    /// payment and a settlement. A payment that never settled stays in its request alone.
    pub(super) async fn scan(&self, record: &mut Record) -> Result<(), Error> {
        let range = self.first..=self.sandbox.latest_ledger().await?;
        let ledgers: Vec<Ledger> = self.rpc.ledgers(range, NETWORK).try_collect().await?;
        let mut transactions = Vec::new();
        for ledger in &ledgers {
            cover(record, ledger);
            for applied in &ledger.transactions {
                let stored =
                    settlement(applied, ledger.sequence, ledger.hash).ok_or_else(|| {
                        Error::Chain("the RPC gave a transaction without its events".to_owned())
                    })?;
                list(record, &stored);
                transactions.push((applied, stored));
            }
        }
        let watchlist = Watchlist::new(record);
        transactions
            .retain(|(applied, it)| watchlist.concern(it.ledger, applied) == Concern::Settlement);
        record.settlements = transactions.into_iter().map(|it| it.1).collect();
        Ok(())
    }
}

fn list(record: &mut Record, settlement: &Settlement) {
    let paid = |payer: &serde_json::Value| {
        settlement
            .transfers
            .iter()
            .any(|it| *payer == *it.from && it.to != it.from)
    };
    let Some(purchase) = record.readings.iter().find(|it| paid(&it.value["payer"])) else {
        return;
    };
    let opening = record
        .exchanges
        .iter()
        .find(|it| it.probe == purchase.probe);
    record.payments.push(Payment {
        id: format!("p{}", record.payments.len() + 1),
        check: purchase.check.clone(),
        probe: purchase.probe.clone(),
        attempt: record
            .payments
            .iter()
            .filter(|it| it.check == purchase.check)
            .count() as u32
            + 1,
        challenge: opening.map(|it| it.id.clone()).unwrap_or_default(),
        signed_ledger: settlement.ledger - 1,
        instrument: Instrument::Transaction {
            envelope_xdr: settlement.envelope_xdr.clone(),
        },
    });
}
