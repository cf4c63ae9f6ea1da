//! `wallet fund`: test XLM, or a USDC trustline and test USDC.

use counterfoil_network::Funded;
use counterfoil_runner::wallet::{FAUCET_URL, UsdcSource, WalletError};
use counterfoil_wire::stellar::to_decimal;
use serde_json::json;

use super::{Payer, Shared, account_key, status, stroops};
use crate::exit::Exit;
use crate::terminal::{note, print, print_json};

pub(super) const AMOUNT: &str = "50";
pub(super) const DISTRIBUTOR_SECRET: &str = "WASIT_USDC_DISTRIBUTOR_SECRET";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Whose account to fund
    #[arg(long)]
    role: Payer,
    /// What to get on Stellar; on another --network it is always USDC and the coin for fees
    #[arg(long, default_value = "xlm", ignore_case = true)]
    asset: Asset,
    /// How much USDC, in whole tokens; Friendbot decides how much XLM
    #[arg(long, default_value = AMOUNT, value_parser = stroops)]
    amount: i64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Asset {
    /// From Friendbot
    Xlm,
    /// From WASIT_USDC_DISTRIBUTOR_SECRET, a sandbox, or else Circle's faucet
    Usdc,
}

pub(super) async fn run(args: Args, shared: &Shared) -> anyhow::Result<Exit> {
    if !shared.is_stellar() {
        return super::other_rails::fund(args.role, args.amount, shared).await;
    }
    let key = args.role.key()?;
    let distributor = match args.asset {
        Asset::Xlm => None,
        Asset::Usdc => account_key(DISTRIBUTOR_SECRET)?,
    };
    let wallet = shared.connect().await?;
    let say = |line: &str| if shared.json { note(line) } else { print(line) };

    let funded = match args.asset {
        Asset::Xlm => {
            let sent = wallet.fund_xlm(&key.account_id()).await? == Funded::Now;
            say(match sent {
                true => "Friendbot sent test XLM.",
                false => "Friendbot has funded this account before, and sent nothing.",
            });
            sent
        }
        Asset::Usdc => {
            if wallet.trust_usdc(&key).await? {
                say("Added the USDC trustline.");
            }
            let source = wallet.fund_usdc(&key, args.amount, distributor.as_ref());
            let source = source.await?;
            let amount = to_decimal(args.amount.into());
            say(&match source {
                Some(UsdcSource::Sandbox) => format!("The sandbox minted {amount} USDC."),
                Some(UsdcSource::Distributor) => format!("The distributor sent {amount} USDC."),
                None => format!(
                    "No USDC was sent. Open {FAUCET_URL}, choose Stellar Testnet and paste\n  {}\n\
                     or set {DISTRIBUTOR_SECRET} to an account that holds some.",
                    key.address()
                ),
            });
            source.is_some()
        }
    };

    let account = wallet.status(&key.account_id()).await;
    let account = account.map_err(WalletError::from)?;
    if shared.json {
        print_json(&json!({
            "role": args.role,
            "publicKey": account.public_key,
            "funded": funded,
            "status": account,
        }));
    } else {
        status::print_account(args.role, &account);
    }
    Ok(Exit::Success)
}
