//! `wallet status`: each payer's address and balances.

use counterfoil_network::Rpc;
use counterfoil_runner::wallet::{AccountStatus, Wallet};
use serde::Serialize;

use super::{Payer, Shared, account_key};
use crate::exit::Exit;
use crate::terminal::{plain, print, print_json};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Check one payer, and exit 2 if that cannot be done [default: both]
    #[arg(long)]
    role: Option<Payer>,
}

/// One payer, in Wasit's JSON shape. A configured one has either a status or an error.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Row {
    pub(crate) role: Payer,
    pub(crate) configured: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) public_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<AccountStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
}

pub(super) async fn run(args: Args, shared: &Shared) -> anyhow::Result<Exit> {
    if !shared.is_stellar() {
        return super::other_rails::status(args.role.unwrap_or(Payer::X402), shared).await;
    }
    let roles = args.role.map_or(Payer::ALL.to_vec(), |role| vec![role]);
    let rows = rows(&roles, &shared.rpc()?).await;
    if shared.json {
        print_json(&rows);
    } else {
        rows.iter().for_each(print_row);
    }
    // `wallet status --role x402 && deploy` must not go ahead on a key that was never checked.
    let unanswered = args.role.is_some() && rows.iter().any(|row| row.status.is_none());
    Ok(if unanswered {
        Exit::NoVerdict
    } else {
        Exit::Success
    })
}

/// Looks up each payer. One that has no usable key causes no request.
pub(crate) async fn rows(roles: &[Payer], rpc: &Rpc) -> Vec<Row> {
    futures::future::join_all(roles.iter().map(|role| row(*role, rpc))).await
}

async fn row(role: Payer, rpc: &Rpc) -> Row {
    let mut row = Row {
        role,
        configured: true,
        public_key: None,
        status: None,
        error: None,
    };
    match account_key(role.variable()) {
        Ok(None) => row.configured = false,
        Err(error) => row.error = Some(format!("{error:#}")),
        Ok(Some(key)) => {
            row.public_key = Some(key.address());
            let read = async {
                Wallet::connect(rpc.clone())
                    .await?
                    .status(&key.account_id())
                    .await
            };
            match read.await {
                Ok(status) => row.status = Some(status),
                Err(error) => row.error = Some(error.to_string()),
            }
        }
    }
    row
}

fn print_row(row: &Row) {
    let role = row.role.name();
    match (&row.status, &row.error) {
        (Some(account), _) => print_account(row.role, account),
        (None, Some(error)) => {
            let address = row.public_key.as_deref().unwrap_or("(unreadable key)");
            print(format!(
                "{role}  {address}\n    Could not check: {}",
                plain(error)
            ));
        }
        (None, None) => print(format!("{role}  ({} is not set)", row.role.variable())),
    }
}

pub(super) fn print_account(role: Payer, account: &AccountStatus) {
    let role = role.name();
    print(format!("{role}  {}", account.public_key));
    for balance in &account.balances {
        print(format!("    {:<5} {}", balance.code, balance.balance));
    }
    if !account.balances.iter().any(|it| it.code == "USDC") {
        let lack = if account.exists {
            "No USDC trustline"
        } else {
            "Not on this network yet"
        };
        print(format!(
            "    {lack}: counterfoil wallet fund --role {role} --asset usdc"
        ));
    }
}
