//! `--dry-run`: the plan, and the most that it could spend.

use counterfoil_record::Suite;
use counterfoil_runner::{Config, Forecast, forecast};
use counterfoil_wire::stellar::to_decimal;
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::terminal::{self, plain};

/// A dry run reads no chain, so it knows neither amount.
pub(crate) const VOUCHERS: &str = "A voucher also covers what the seller has earned and not withdrawn, and \
                        MPP-53's covers the whole deposit. Both count against --max-total.";

/// Exits 2 if the real run would not get as far as paying.
pub(super) async fn run(config: Config, json: bool) -> anyhow::Result<Exit> {
    let caveat = (config.suite == Suite::MppChannel).then_some(VOUCHERS);
    let forecast = forecast(config).await?;
    let payments = forecast.worst_case_prices;
    let price = forecast.price.as_ref();
    let worst = |price: &i128| price.saturating_mul(payments.into());
    if json {
        let mut result = self::json(&forecast);
        if let Some(caveat) = caveat {
            result["note"] = json!(caveat);
        }

        terminal::print_json(&result);
    } else {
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
                "At {} each, that is {} of {} (if it has 7 decimals, as Stellar assets do).",
                to_decimal(*price),
                to_decimal(worst(price)),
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
    Ok(match forecast.problem {
        Some(_) => Exit::NoVerdict,
        None => Exit::Success,
    })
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
