//! `wallet sweep`: take back what throwaway payers still hold.

use counterfoil_wire::stellar::to_decimal;
use serde_json::json;

use super::{Payer, Shared, account_key, unset};
use crate::exit::Exit;
use crate::terminal::{print, print_json};

pub(super) async fn run(shared: &Shared) -> anyhow::Result<Exit> {
    let mut owners = Vec::new();
    for role in Payer::ALL {
        owners.extend(account_key(role.variable())?.map(|key| (role, key)));
    }
    if owners.is_empty() {
        return Err(unset(Payer::X402.variable(), Payer::X402.name()));
    }
    let wallet = shared.connect().await?;
    let mut rows = Vec::new();
    for (role, key) in owners {
        let swept = wallet.sweep_all(&key).await?;
        let (accounts, usdc, xlm) = (
            swept.accounts,
            to_decimal(swept.usdc),
            to_decimal(swept.xlm),
        );
        rows.push(json!({"role": role, "publicKey": key.address(), "accounts": accounts, "usdc": usdc, "xlm": xlm}));
        match (shared.json, accounts) {
            (true, _) => {}
            (false, 0) => print(format!("{}  nothing to take back", role.name())),
            (false, _) => print(format!(
                "{}  closed {accounts} accounts, and took back {usdc} USDC and {xlm} XLM",
                role.name()
            )),
        }
    }
    if shared.json {
        print_json(&rows);
    }
    Ok(Exit::Success)
}
