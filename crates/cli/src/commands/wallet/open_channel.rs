//! `wallet open-channel`: a channel for a seller under test to be configured with.

use anyhow::Context;
use counterfoil_wire::channel::{Opening, parse_channel};
use counterfoil_wire::stellar::{Network, parse_address, random_bytes, to_decimal};
use serde_json::json;

use super::dotenv::{self, Setting};
use super::{COMMITMENT_SECRET, Payer, Shared, stroops, unset};
use crate::environment::variable;
use crate::exit::Exit;
use crate::runs::settings::{channel_funder, commitment_key};
use crate::terminal::{note, print, print_json, quoted_path};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The seller's account, which the channel pays [default: MPP_RECIPIENT]
    #[arg(long, value_name = "G...")]
    to: Option<String>,
    /// usdc, xlm, or a token's contract address
    #[arg(long, default_value = "usdc")]
    token: String,
    /// The deposit, in whole tokens
    #[arg(long, default_value = "5", value_parser = stroops)]
    deposit: i64,
    /// Ledgers that the seller has to collect after the funder starts a close
    #[arg(long, value_name = "LEDGERS", default_value_t = 24)]
    refund_period: u32,
    /// Name it CHANNEL_CONTRACT_DISPOSABLE, the channel that --allow-destructive may close
    #[arg(long)]
    disposable: bool,
    /// Write the channel's address to .env
    #[arg(long)]
    save: bool,
}

pub(super) async fn run(args: Args, shared: &Shared) -> anyhow::Result<Exit> {
    let to = args.to.or_else(|| variable("MPP_RECIPIENT"));
    let to = to.context("name the seller with --to, or set MPP_RECIPIENT")?;
    // Parsed here and not by clap, whose message would repeat a secret pasted by mistake.
    let recipient = parse_address(to.trim()).ok();
    let recipient = recipient
        .filter(|_| !to.trim().starts_with('M'))
        .context("--to must be an account (G...) or a contract (C...)")?;
    let token = match args.token.to_ascii_lowercase().as_str() {
        "usdc" => Network::Testnet.usdc(),
        "xlm" => Network::Testnet.xlm(),
        _ => args.token.trim(),
    };
    let token = parse_channel(token).context("--token must be usdc, xlm or a contract (C...)")?;
    let funder = channel_funder(variable)?;
    let funder = funder.ok_or_else(|| unset(Payer::MppCharge.variable(), "mpp-charge"))?;
    let key = commitment_key(variable)?.ok_or_else(|| unset(COMMITMENT_SECRET, "mpp-channel"))?;
    let opening = Opening {
        token,
        funder: funder.sc_address(),
        commitment_key: key.public_key(),
        recipient,
        deposit: args.deposit.into(),
        refund_waiting_period: args.refund_period,
        salt: random_bytes(),
    };

    let wallet = shared.connect().await?;
    let channel = wallet.open_channel(&funder, &opening).await?.to_string();

    let name = match args.disposable {
        true => "CHANNEL_CONTRACT_DISPOSABLE",
        false => "CHANNEL_CONTRACT",
    };
    if shared.json {
        print_json(&json!({
            "channel": channel,
            "token": opening.token.to_string(),
            "from": opening.funder.to_string(),
            "to": opening.recipient.to_string(),
            "commitmentKey": key.keypair().address(),
            "deposit": opening.deposit.to_string(),
            "refundWaitingPeriod": opening.refund_waiting_period,
        }));
    } else {
        let deposit = to_decimal(opening.deposit);
        print(format!("# {deposit} deposited for {}", opening.recipient));
        print(format!("# commitment key {}", key.keypair().address()));
        print(format!("{name}={channel}"));
    }
    if args.save {
        let path = dotenv::save(&[Setting::public(name, channel)])?;
        note(format!("Saved in {}", quoted_path(&path)));
    }
    Ok(Exit::Success)
}
