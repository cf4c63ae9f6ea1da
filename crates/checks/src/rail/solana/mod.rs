//! Payments on Solana: a transaction that the buyer signs and a fee payer completes. Its memo binds the run.

mod confirmed;
mod paid;

pub(super) use confirmed::Confirmed;
pub use paid::Paid;

use counterfoil_wire::solana::{self, token_account};

use super::Transfer;

/// How many blocks a blockhash stays valid for. Empty slots do not count, so it lasts at least as many slots.
pub const BLOCKHASH_LIFETIME: u32 = 150;

/// Whether `account` is the one in which `owner` is paid a token.
pub(super) fn is_token_account(account: &str, owner: &str, mint: &str, program: &str) -> bool {
    match (owner.parse(), mint.parse(), program.parse()) {
        (Ok(owner), Ok(mint), Ok(program)) => {
            token_account(&owner, &mint, &program).to_string() == account
        }
        _ => false,
    }
}

/// A transfer's recipient is the token account, unless that is the associated one of one of `owners`.
fn transfer(it: &solana::Transfer, owners: &[solana::Address]) -> Transfer {
    let to = owners
        .iter()
        .find(|owner| it.pays(owner))
        .unwrap_or(&it.destination);
    Transfer {
        asset: it.mint.to_string(),
        from: it.authority.to_string(),
        to: to.to_string(),
        amount: it.amount.into(),
    }
}
