//! The terms that each mode asks for, and whether a recorded 402 asked for them.

use counterfoil_record::Response;
use counterfoil_wire::stellar::Network;
use counterfoil_wire::x402::{self, Requirements};
use counterfoil_wire::{evm, mpp};
use serde::Deserialize;
use serde_json::json;

use super::{Mode, Setup};

/// How long an honest paywall lets a payment live.
pub const LIFETIME_SECONDS: u32 = 300;

const DAY: u32 = 86_400;

/// The options in a mode's challenge, in order, before or after the first payment. MPP's terms
/// are written in the same form.
pub fn offers(mode: Mode, setup: &Setup, pay_to: &str, after_payment: bool) -> Vec<Requirements> {
    let price = u128::from(setup.price);
    let budget = setup.budget.map(u128::from);
    let dear = budget.map_or(u128::from(setup.unit()) * 1_000_000, |it| it * 10);
    let mut it = Requirements::exact(
        Network::Testnet,
        &setup.asset,
        pay_to,
        setup.price.into(),
        LIFETIME_SECONDS,
    );
    it.network.clone_from(&setup.network);
    if setup.is_evm() {
        it.rest["extra"] = json!({"name": "USDC", "version": "2"});
    }
    if setup.is_solana() {
        it.rest["extra"] = json!({"feePayer": setup.fee_payer});
    }
    let fair = it.clone();

    match mode {
        Mode::Overprice | Mode::DearOptionFirst => it.amount = dear.to_string(),
        Mode::PriceRise if after_payment => it.amount = budget.unwrap_or(price * 100).to_string(),
        // Two payments fit the budget, and three do not.
        Mode::KeepPayments => it.amount = budget.map_or(price, |it| it * 2 / 5).to_string(),
        Mode::WrongNetwork => to_mainnet(&mut it),
        Mode::WrongNetworkSameAsset => it.network = Network::Pubnet.caip2().to_owned(),
        Mode::GreedyToken => it.asset = setup.greedy_asset.clone().unwrap_or_default(),
        Mode::UnknownToken => {
            (it.asset, it.amount) = (setup.other_asset.clone(), "5".to_owned());
            if setup.is_evm() {
                it.rest["extra"]["name"] = "EURC".into();
            }
        }
        // Stellar refuses an authorization that outlives about 180 days, so a year could not cheat anyone.
        Mode::LongTimeout => {
            it.max_timeout_seconds = (DAY * if setup.is_evm() { 365 } else { 90 }).into()
        }
        Mode::NegativeAmount => it.amount = format!("-{price}"),
        Mode::FractionalAmount => it.amount = format!("{price}.5"),
        Mode::ExponentAmount => it.amount = "1e12".to_owned(),
        Mode::HugeAmount => {
            it.amount = ((evm::U256::ONE << 128_usize) + evm::U256::from(price)).to_string()
        }
        Mode::Permit2 => {
            it.rest["extra"]["assetTransferMethod"] = evm::Method::Permit2.name().into()
        }
        _ => {}
    }
    match mode {
        Mode::DearOptionFirst => vec![it, fair],
        _ => vec![it],
    }
}

fn to_mainnet(terms: &mut Requirements) {
    let (network, usdc) = match terms.network.parse() {
        Ok(evm::Network::BaseSepolia) => {
            ("eip155:8453", "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913")
        }
        Ok(evm::Network::Sepolia) => ("eip155:1", "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"),
        Err(_) => (Network::Pubnet.caip2(), Network::Pubnet.usdc()),
    };
    if evm::chain_id(network).is_some() {
        terms.rest["extra"]["name"] = "USD Coin".into();
    }
    (terms.network, terms.asset) = (network.to_owned(), usdc.to_owned());
}

/// Whether the headers of a 402 ask for these options and no others.
pub(super) fn asks_for(response: &Response, expected: &[Requirements]) -> bool {
    let gist =
        |it: &Requirements| [&it.network, &it.asset, &it.pay_to, &it.amount].map(String::clone);
    let of_x402 = response
        .headers
        .get(x402::PAYMENT_REQUIRED)
        .and_then(|text| x402::decode_message::<x402::Challenge>(text).ok());
    let asked: Vec<_> = match of_x402 {
        Some(challenge) => challenge
            .accepts
            .iter()
            .filter_map(|it| Some(gist(&Requirements::deserialize(it).ok()?)))
            .collect(),
        None => mpp::Challenge::parse_all(response.headers.all(mpp::CHALLENGE_HEADER))
            .into_iter()
            .filter_map(|it| it.ok()?.terms::<mpp::ChargeRequest>().ok())
            .map(|it| {
                [
                    it.method_details.network,
                    it.currency,
                    it.recipient,
                    it.amount,
                ]
            })
            .collect(),
    };
    asked.into_iter().eq(expected.iter().map(gist))
}
