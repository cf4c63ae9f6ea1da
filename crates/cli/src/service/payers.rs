//! Giving endpoints payers of their own, and taking the funds back.

use counterfoil_network::{Rpc, TESTNET_RPC_URL};
use counterfoil_record::Suite;
use counterfoil_runner::wallet::{Allowance, Lent, Wallet, WalletError};
use counterfoil_runner::{Config, Forecast};
use counterfoil_wire::stellar::{Keypair, Network};

use super::config::Service;
use super::plan::Plan;

/// Prices beyond the worst case, for payments that must be affordable though they are never taken.
const SPARE_PRICES: u32 = 3;
const SWEEP: &str = "`counterfoil wallet sweep`";

/// The throwaway payers of one run.
#[derive(Default)]
pub(super) struct Payers {
    loans: Vec<(Wallet, Keypair, Lent)>,
    /// The places of the endpoints that have one.
    served: Vec<usize>,
}

impl Payers {
    /// Swaps the user's key for a throwaway wherever that can be done. The other endpoints must take
    /// turns.
    pub(super) async fn lend(service: &mut Service, plan: &Plan, notes: &mut Vec<String>) -> Self {
        let wants = service.endpoints.iter().zip(&plan.endpoints).enumerate();
        let mut wants: Vec<_> = wants
            .filter_map(|(place, (it, (_, forecast)))| {
                Some((
                    place,
                    it.config.keys.payer.clone()?,
                    allowance(&it.config, forecast)?,
                ))
            })
            .collect();
        let mut payers = Self::default();
        if service.concurrency == 1 || wants.len() < 2 {
            return payers;
        }
        while let Some(owner) = wants.first().map(|it| it.1.clone()) {
            let (places, allowances): (Vec<_>, Vec<_>) = wants
                .extract_if(.., |it| it.1.public_key() == owner.public_key())
                .map(|(place, _, it)| (place, it))
                .unzip();
            let mut lent = Lent::default();
            let funded = async {
                let wallet = Wallet::connect(Rpc::new(
                    service.rpc_url.as_deref().unwrap_or(TESTNET_RPC_URL),
                )?)
                .await?;
                let outcome = wallet.lend(&owner, &allowances, &mut lent).await;
                Ok::<_, WalletError>((wallet, outcome))
            };
            let (wallet, outcome) = match funded.await {
                Ok((wallet, outcome)) => (Some(wallet), outcome),
                Err(error) => (None, Err(error)),
            };
            if let Err(error) = outcome {
                let in_doubt = wallet.is_some()
                    && matches!(
                        error,
                        WalletError::Submit(counterfoil_network::SubmitError::Rpc(_))
                    );
                notes.push(format!("endpoints were tested one at a time, because payers of their own could not be funded: {error}{}", if in_doubt { format!("; run {SWEEP} in case some were") } else { String::new() }));
            }
            if lent.others > 0 {
                notes.push(format!("{} throwaway payers of {} belong to another run; if none is going, take their funds back with {SWEEP}", lent.others, owner.address()));
            }
            for (place, payer) in places.into_iter().zip(&lent.payers) {
                service.endpoints[place].config.keys.payer = Some(payer.clone());
                payers.served.push(place);
            }
            payers.loans.extend(wallet.map(|it| (it, owner, lent)));
        }
        payers
    }

    pub(super) fn is_empty(&self) -> bool {
        self.served.is_empty()
    }

    /// Whether an endpoint pays from an account that no other uses.
    pub(super) fn serves(&self, place: usize) -> bool {
        self.served.contains(&place)
    }

    pub(super) async fn sweep(self, notes: &mut Vec<String>) {
        let sweeps: Vec<_> = self
            .loans
            .iter()
            .map(|(wallet, owner, lent)| wallet.sweep(owner, &lent.payers))
            .collect();
        for error in futures::future::join_all(sweeps)
            .await
            .into_iter()
            .filter_map(Result::err)
        {
            notes.push(format!(
                "funds are still in throwaway accounts ({error}); take them back with {SWEEP}"
            ));
        }
    }
}

/// Only USDC and XLM are lent, since a sweep after a crash has to know what to look for. A channel
/// has one funder.
fn allowance(config: &Config, forecast: &Forecast) -> Option<Allowance> {
    let pays =
        !config.options.read_only && forecast.problem.is_none() && forecast.worst_case_prices > 0;
    let can_borrow =
        config.suite != Suite::MppChannel && config.network == Network::Testnet.caip2();
    let (price, asset) = forecast.price.as_ref().filter(|_| pays && can_borrow)?;
    let amount = price
        .checked_mul((forecast.worst_case_prices + SPARE_PRICES).into())?
        .try_into()
        .ok()?;
    match asset.as_str() {
        it if it == Network::Testnet.usdc() => Some(Allowance::Usdc(amount)),
        it if it == Network::Testnet.xlm() => Some(Allowance::Xlm(amount)),
        _ => None,
    }
}
