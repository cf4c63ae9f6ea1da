//! What a whole run would do, and the most that it could spend.

use counterfoil_checks::rail::Rail;
use counterfoil_runner::{Forecast, SpendCap, forecast};
use counterfoil_wire::stellar::{DECIMALS, Network, to_decimal};
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::config::Service;
use super::lanes::one_of;
use crate::commands::suite::dry_run;
use crate::exit::Exit;

/// The forecast of each endpoint, in order.
pub(crate) struct Plan {
    pub(crate) endpoints: Vec<(String, Forecast)>,
    /// The most that all of them could spend, in the cap's units.
    pub(crate) worst_case: i128,
    /// Why the run would sign nothing at all.
    pub(crate) problem: Option<String>,
}

impl Plan {
    /// Sends one unpaid request to each endpoint.
    pub(super) async fn of(service: &Service, cap: &SpendCap) -> anyhow::Result<Self> {
        let at_once = service.concurrency.min(service.endpoints.len());
        let asks: Vec<_> = service
            .endpoints
            .iter()
            .map(|it| forecast(one_of(at_once, &it.config)))
            .collect();
        let forecasts: Vec<_> = futures::stream::iter(asks)
            .buffered(service.concurrency)
            .try_collect()
            .await?;
        let payable = forecasts.iter().filter(|it| it.problem.is_none());
        let worst_case = payable.map(worst_case).fold(0, i128::saturating_add);
        let left = cap.total() - cap.signed();
        let problem = (worst_case > left).then(|| format!("the endpoints together could spend {}, above the total cap of {}; raise `max_total` or --max-total, or choose fewer with --endpoint", to_decimal(worst_case), to_decimal(left)));
        let names = service.endpoints.iter().map(|it| it.name.clone());
        Ok(Self {
            endpoints: names.zip(forecasts).collect(),
            worst_case,
            problem,
        })
    }

    /// 2 if the real run would not pay some endpoint.
    pub(crate) fn exit(&self) -> Exit {
        match self.problem.is_some() || self.endpoints.iter().any(|it| it.1.problem.is_some()) {
            true => Exit::NoVerdict,
            false => Exit::Success,
        }
    }

    pub(crate) fn json(&self) -> Value {
        let endpoints = self.endpoints.iter().map(|(name, forecast)| {
            let mut row = dry_run::json(forecast);
            row["name"] = json!(name);
            row
        });
        let mut plan = json!({"endpoints": endpoints.collect::<Vec<_>>(), "worstCaseSpend": self.worst_case.to_string()});
        if let Some(problem) = &self.problem {
            plan["problem"] = json!(problem);
        }
        plan
    }

    /// A line for each endpoint. They may quote the service.
    pub(crate) fn rows(&self) -> Vec<String> {
        let width = self
            .endpoints
            .iter()
            .map(|it| it.0.len())
            .max()
            .unwrap_or(0);
        self.endpoints
            .iter()
            .map(|(name, it)| {
                let cost = match (&it.problem, &it.price) {
                    (Some(problem), _) => format!("would not be paid: {problem}"),
                    (None, Some((price, asset))) if it.worst_case_prices > 0 => format!(
                        "{} each, at most {}",
                        amount(*price, asset),
                        amount(price.saturating_mul(it.worst_case_prices.into()), asset)
                    ),
                    _ => "free".to_owned(),
                };
                format!("{name:<width$}  {} checks, {cost}", it.plan.len())
            })
            .collect()
    }

    /// The sum, and why it would not be paid.
    pub(crate) fn total(&self) -> Vec<String> {
        let mut lines = vec![format!(
            "Worst case: {} tokens in all, if the service takes everything.",
            to_decimal(self.worst_case)
        )];
        lines.extend(
            self.problem
                .iter()
                .map(|it| format!("The run would not pay: {it}")),
        );
        lines
    }
}

fn worst_case(forecast: &Forecast) -> i128 {
    forecast.price.as_ref().map_or(0, |(price, asset)| {
        in_cap_units(*price, asset).saturating_mul(forecast.worst_case_prices.into())
    })
}

/// Only the decimals of USDC and XLM are known without asking the chain.
pub(crate) fn amount(units: i128, asset: &str) -> String {
    match symbol(asset) {
        Some(symbol) => format!("{} {symbol}", to_decimal(in_cap_units(units, asset))),
        None => format!("{units} base units"),
    }
}

pub(crate) fn symbol(asset: &str) -> Option<&'static str> {
    match rail_of_usdc(asset) {
        Some(_) => Some("USDC"),
        None => (asset == Network::Testnet.xlm()).then_some("XLM"),
    }
}

/// The cap counts in Stellar's seven decimals.
fn in_cap_units(units: i128, asset: &str) -> i128 {
    let decimals = rail_of_usdc(asset).map_or(DECIMALS, Rail::usdc_decimals);
    units.saturating_mul(10i128.pow(DECIMALS - decimals))
}

fn rail_of_usdc(asset: &str) -> Option<Rail> {
    let mut rails = Rail::TEST_NETWORKS.into_iter();
    rails.find(|it| it.token(asset) == Some(it.usdc()))
}
