//! The flags that `buyer test` and `buyer serve` share.

use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use counterfoil_buyer::{Chain, Network};
use counterfoil_checks::buyer::{Protocol, Setup};
use counterfoil_wire::stellar::{DECIMALS, from_decimal};

use crate::commands::retry::seconds;

/// From 0.0001 to 100,000 tokens, at Stellar's seven decimals. The lies ask for fractions and
/// multiples of the budget, and the wallet must cover them.
const BUDGETS: std::ops::RangeInclusive<i128> = 1_000..=1_000_000_000_000;

#[derive(clap::Args)]
pub(super) struct Terms {
    /// The network that the paywall names: stellar:testnet, eip155:84532 or solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1
    #[arg(long, value_name = "CAIP2", default_value = "stellar:testnet")]
    pub(super) network: Network,
    /// What the paywall speaks
    #[arg(long, default_value = "x402", value_parser = protocols(), ignore_case = true)]
    protocol: Protocol,
    /// The most that your client is set to spend on one purchase, in whole USDC, such as 0.05
    #[arg(long, value_name = "AMOUNT", value_parser = budget)]
    budget: Option<i128>,
    /// How long your client waits for an answer; passed on as HOSTILE_CLIENT_TIMEOUT
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds)]
    pub(super) client_timeout: Duration,
}

impl Terms {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        ensure!(
            self.protocol == Protocol::X402 || self.network == Network::Stellar,
            "MPP buyers are tested on stellar:testnet only"
        );
        Ok(())
    }

    pub(super) fn setup(&self, chain: &Chain) -> anyhow::Result<Setup> {
        let decimals = self.network.decimals();
        let scale = 10i128.pow(DECIMALS - decimals);
        let units = self.budget.map(|it| {
            u64::try_from(it / scale)
                .ok()
                .filter(|_| it % scale == 0)
                .with_context(|| {
                    format!("--budget has more than the token's {decimals} decimal places")
                })
        });
        Ok(chain.setup(self.protocol, units.transpose()?, self.client_timeout))
    }
}

fn protocols() -> impl TypedValueParser<Value = Protocol> {
    PossibleValuesParser::new(["x402", "mpp"]).map(|name| {
        if name.eq_ignore_ascii_case("mpp") {
            Protocol::Mpp
        } else {
            Protocol::X402
        }
    })
}

fn budget(text: &str) -> Result<i128, String> {
    let amount = from_decimal(text.trim()).map_err(|error| error.to_string())?;
    BUDGETS
        .contains(&amount)
        .then_some(amount)
        .ok_or_else(|| "expected whole USDC, from 0.0001 to 100000".to_owned())
}
