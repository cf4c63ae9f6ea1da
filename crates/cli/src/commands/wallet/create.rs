//! `wallet create`: the only command that ever shows a secret.

use std::collections::BTreeMap;

use anyhow::ensure;
use counterfoil_wire::channel::CommitmentKey;
use counterfoil_wire::stellar::Keypair;
use serde_json::json;

use super::dotenv::{self, Setting};
use super::{COMMITMENT_SECRET, Payer, Shared, other_rails};
use crate::exit::Exit;
use crate::terminal::{note, print, print_json, quoted_path};

#[derive(clap::Args)]
pub(super) struct Args {
    /// What the key is for
    #[arg(long)]
    role: Role,
    /// Also get test XLM from Friendbot, and for a seller the USDC trustline that it needs to be paid
    #[arg(long)]
    fund: bool,
    /// Write the key to .env instead of printing it; a key already there is never replaced
    #[arg(long)]
    save: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Role {
    /// A payer, for STELLAR_PRIVATE_KEY, or on another --network for EVM_PRIVATE_KEY or SVM_PRIVATE_KEY
    X402,
    /// A payer and channel funder, for MPP_PAYER_SECRET
    MppCharge,
    /// A key that signs vouchers, for COMMITMENT_SECRET_HEX
    MppChannel,
    /// An account for your service to be paid at, for PAY_TO and PAY_TO_SECRET
    Seller,
}

pub(super) async fn run(args: Args, shared: &Shared) -> anyhow::Result<Exit> {
    let payer = match args.role {
        Role::X402 => Some(Payer::X402),
        Role::MppCharge => Some(Payer::MppCharge),
        Role::Seller => Some(Payer::Seller),
        Role::MppChannel => None,
    };
    ensure!(
        payer.is_some() || !args.fund,
        "--fund does not apply to mpp-channel: a commitment key has no account"
    );
    let role = payer.map_or("mpp-channel", Payer::name);
    let (key, address, settings) = if shared.is_stellar() {
        let (key, settings) = generate(payer);
        (Some(key.clone()), key.address(), settings)
    } else {
        let (address, settings) = other_rails::generate(shared.rail(), payer)?;
        (None, address, settings)
    };

    // The key is kept or shown before it is funded, so that a failure there cannot lose it.
    let saved = args.save.then(|| dotenv::save(&settings)).transpose()?;
    let shown = settings.iter().filter(|it| !(args.save && it.is_secret));
    let shown: BTreeMap<_, _> = shown.map(|it| (it.name, &it.value)).collect();
    if shared.json {
        let mut output = json!({"role": role, "publicKey": address, "env": shown});
        if let Some(path) = &saved {
            output["savedTo"] = path.to_string_lossy().into();
        }
        print_json(&output);
    } else if let Some(path) = &saved {
        print(format!("New {role} key {address}"));
        print(format!("Saved in {}", quoted_path(path)));
    } else {
        // Everything else is a comment, so that the output can be appended to a file as it is.
        print(format!("# {role} key {address}; for tests only"));
        for (name, value) in shown {
            print(format!("{name}={value}"));
        }
    }

    if args.fund {
        let Some(key) = key else {
            other_rails::top_up(&address, 0, shared).await?;
            return Ok(Exit::Success);
        };
        let wallet = shared.connect().await?;
        wallet.fund_xlm(&key.account_id()).await?;
        note("Friendbot sent test XLM.");
        if payer == Some(Payer::Seller) {
            wallet.trust_usdc(&key).await?;
            note("Added the USDC trustline, so the account can be paid.");
        }
    }
    Ok(Exit::Success)
}

/// A new key, and the variables that name it.
pub(super) fn generate(payer: Option<Payer>) -> (Keypair, Vec<Setting>) {
    let Some(payer) = payer else {
        let key = CommitmentKey::random();
        let settings = vec![
            Setting::secret(COMMITMENT_SECRET, key.expose_hex()),
            Setting::public("COMMITMENT_PUBKEY_HEX", hex::encode(key.public_key())),
        ];
        return (key.keypair(), settings);
    };
    let key = Keypair::random();
    let mut settings = vec![Setting::secret(payer.variable(), key.expose_secret())];
    match payer {
        Payer::X402 => {}
        Payer::MppCharge => settings.push(Setting::public("MPP_PAYER_PUBLIC", key.address())),
        Payer::Seller => settings.push(Setting::public("PAY_TO", key.address())),
    }
    (key, settings)
}
