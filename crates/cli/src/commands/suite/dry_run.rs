//! `--dry-run`: the plan, and the most that it could spend.

use counterfoil_checks::rail::Rail;
use counterfoil_record::Suite;
use counterfoil_runner::{Config, Forecast, forecast};
use counterfoil_wire::stellar::{DECIMALS, to_decimal};
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::terminal::{self, plain};

/// A dry run reads no chain, so it knows neither amount.
pub(crate) const VOUCHERS: &str = "A voucher also covers what the seller has earned and not withdrawn, and \
                        MPP-53's covers the whole deposit. Both count against --max-total.";

/// Exits 2 if the real run would not get as far as paying.
pub(super) async fn run(runs: Vec<Config>, json: bool) -> anyhow::Result<Exit> {
    let (is_alone, mut results) = (runs.len() == 1, Vec::new());
    for config in runs {
        if !is_alone && !json {
            terminal::print(format!("On {}:", config.network));
        }
        results.push(one(config, json).await?);
    }
    if json {
        let mut first = results[0].clone();
        if !is_alone {
            first["runs"] = json!(results);
        }
        terminal::print_json(&first);
    }
    Ok(match results.iter().any(|it| it.get("problem").is_some()) {
        true => Exit::NoVerdict,
        false => Exit::Success,
    })
}

/// The forecast for one network as JSON. Unless that is what is wanted, it is printed as text.
async fn one(config: Config, json: bool) -> anyhow::Result<Value> {
    let (network, decimals) = (
        config.network.clone(),
        config.rail().map_or(DECIMALS, Rail::usdc_decimals),
    );
    let tokens = |units: i128| to_decimal(units.saturating_mul(10i128.pow(DECIMALS - decimals)));
    let caveat = (config.suite == Suite::MppChannel).then_some(VOUCHERS);
    let forecast = forecast(config).await?;
    let payments = forecast.worst_case_prices;
    let price = forecast.price.as_ref();
    let worst = |price: &i128| price.saturating_mul(payments.into());
    let mut result = self::json(&forecast);
    if let Some(caveat) = caveat {
        result["note"] = json!(caveat);
    }
    result["network"] = json!(network);
    if !json {
        for check in &forecast.plan {
            let (id, cost, name) = (check.id, check.cost.as_str(), check.name);
            terminal::print(format!("{id:<8} {cost:<17} {name}"));
        }
        terminal::print(format!(
            "\nWorst case: {payments} times the price, in about {} requests",
            forecast.requests
        ));
        if let Some((price, asset)) = price {
            terminal::print(format!(
                "At {} each, that is {} of {} (if it has {decimals} decimals, as USDC does).",
                tokens(*price),
                tokens(worst(price)),
                plain(asset)
            ));
        }
        if let Some(caveat) = caveat {
            terminal::print(caveat);
        }
        if let Some(problem) = &forecast.problem {
            terminal::print(format!("The run would not pay: {}", plain(problem)));
        }
        terminal::print("Nothing was signed.");
    }
    Ok(result)
}

/// A forecast as `--json` prints it.
pub(crate) fn json(forecast: &Forecast) -> Value {
    let (plan, payments) = (forecast.plan.iter(), forecast.worst_case_prices);
    let plan = plan.map(|it| json!({"id": it.id, "name": it.name, "cost": it.cost.as_str()}));
    let mut result = json!({"plan": plan.collect::<Vec<_>>(), "worstCasePrices": payments, "requests": forecast.requests});
    if let Some((price, asset)) = &forecast.price {
        result["asset"] = json!(asset);
        result["price"] = json!(price.to_string());
        result["worstCaseSpend"] = json!(price.saturating_mul(payments.into()).to_string());
    }
    if let Some(problem) = &forecast.problem {
        result["problem"] = json!(problem);
    }
    result
}
