//! Payments on EVM chains: an EIP-3009 authorization or a Permit2 permit, whose nonce binds the run.

mod mined;
mod paid;

pub(super) use mined::Mined;
pub use paid::Paid;

use counterfoil_wire::evm::U256;

/// An amount beyond 127 bits is above any price.
fn amount(value: U256) -> i128 {
    value.try_into().unwrap_or(i128::MAX)
}
