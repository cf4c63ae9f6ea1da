//! Amounts as people say them, and what a run was asked to pay.

use counterfoil_checks::intended_defect;
use counterfoil_checks::rail::Rail;
use counterfoil_record::{Exchange, Instrument, Payment, Record, Transfer};
use counterfoil_wire::{evm, solana, stellar};
use serde_json::Value;

use crate::transcript::decoded;
use crate::words::clip;

/// So many base units of a token.
#[derive(Clone, Debug)]
pub(crate) struct Amount {
    pub(crate) units: String,
    pub(crate) asset: String,
}

impl Amount {
    /// "0.01 USDC", if the token is one whose decimals are known.
    pub(crate) fn in_tokens(&self, record: &Record) -> Option<String> {
        let (name, decimals) = token(&record.run.network, &self.asset)?;
        let (units, one) = (self.units.parse::<u128>().ok()?, 10u128.pow(decimals));
        let exact = format!("{}.{:02$}", units / one, units % one, decimals as usize);
        Some(format!(
            "{} {name}",
            exact.trim_end_matches('0').trim_end_matches('.')
        ))
    }

    /// The same, or else in base units.
    pub(crate) fn words(&self, record: &Record) -> String {
        let (units, asset) = (clip(&self.units, 80), clip(&self.asset, 69));
        self.in_tokens(record)
            .unwrap_or_else(|| format!("{units} base units of {asset}"))
    }
}

/// A token's name and decimals.
fn token(network: &str, asset: &str) -> Option<(&'static str, u32)> {
    if let Ok(network) = network.parse::<evm::Network>() {
        let is_usdc = evm::parse_address(asset).is_ok_and(|it| it == network.usdc());
        return is_usdc.then_some(("USDC", evm::DECIMALS));
    }
    if let Ok(network) = network.parse::<solana::Network>() {
        return (network.usdc().to_string() == asset).then_some(("USDC", solana::DECIMALS));
    }
    let network = network.parse::<stellar::Network>().ok()?;
    let known = [(network.usdc(), "USDC"), (network.xlm(), "XLM")];
    let (_, name) = known.into_iter().find(|(id, _)| *id == asset)?;
    Some((name, stellar::DECIMALS))
}

/// "0.01 USDC from G… to G…".
pub(crate) fn moved(transfer: &Transfer, record: &Record) -> String {
    let amount = Amount {
        units: transfer.amount.clone(),
        asset: transfer.contract.clone(),
    };
    format!(
        "{} from {} to {}",
        amount.words(record),
        clip(&transfer.from, 69),
        clip(&transfer.to, 69)
    )
}

/// What the first sound payment was for, or else what the first challenge asked.
pub(crate) fn price(record: &Record) -> Option<Amount> {
    let is_sound = |it: &&Payment| intended_defect(record.run.suite, &it.probe).is_none();
    let mut sound = record.payments.iter().filter(is_sound);
    let paid = sound.find_map(|payment| authorized(record, payment));
    paid.or_else(|| record.exchanges.iter().find_map(|it| asked(record, it)))
}

/// What a payment's own bytes transfer.
pub(crate) fn authorized(record: &Record, payment: &Payment) -> Option<Amount> {
    let Instrument::Transaction { envelope_xdr } = &payment.instrument else {
        return None;
    };
    let transfer = Rail::of(&record.run.network)?.named_transfer(envelope_xdr)?;
    Some(Amount {
        units: transfer.amount.to_string(),
        asset: transfer.asset,
    })
}

fn asked(record: &Record, exchange: &Exchange) -> Option<Amount> {
    let amount = |units: &Value, asset: &Value| {
        Some(Amount {
            units: units.as_str()?.to_owned(),
            asset: asset.as_str()?.to_owned(),
        })
    };
    // A channel's challenge names no token, but its contract does.
    let mut tokens = record
        .readings
        .iter()
        .filter_map(|it| it.value.pointer("/channel/token"));
    let channel_token = tokens.next();

    let headers = exchange.response.as_ref()?.headers.0.iter();
    headers
        .filter_map(|(name, value)| decoded(name, value))
        .find_map(|challenge| match challenge["accepts"].as_array() {
            Some(options) => {
                let option = options
                    .iter()
                    .find(|it| it["network"] == record.run.network)?;
                amount(&option["amount"], &option["asset"])
            }
            None => {
                let terms = &challenge[0]["request"];
                amount(&terms["amount"], channel_token.or(terms.get("currency"))?)
            }
        })
}
