//! A payment on Soroban: the token call, the entry that authorizes it and the transaction
//! that carries both.

#[cfg(feature = "signing")]
mod build;
mod entry;
mod transaction;
mod transfer;

#[cfg(feature = "signing")]
pub use build::{
    BASE_FEE, address_credentials_mut, envelope, invoke_operation, invoke_transaction, nonce_key,
    sign_entry, sign_envelope, sponsored_transaction, transaction, valid_until, with_resources,
};
pub use entry::{InvalidEntry, address_credentials, entry_call, invocation, verify_entry};
pub use transaction::{inner_transaction, single_call, transaction_hash};
pub use transfer::{NotATransfer, Transfer, contract_call};
