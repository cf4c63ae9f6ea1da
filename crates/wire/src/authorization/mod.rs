//! A payment on Soroban: the token call, the entry that authorizes it and the transaction
//! that carries both.

mod entry;
mod transaction;
mod transfer;

pub use entry::{
    InvalidEntry, address_credentials, address_credentials_mut, entry_call, invocation, nonce_key,
    sign_entry, verify_entry,
};
pub use transaction::{
    BASE_FEE, envelope, inner_transaction, invoke_operation, invoke_transaction, sign_envelope,
    single_call, sponsored_transaction, transaction, transaction_hash, valid_until, with_resources,
};
pub use transfer::{NotATransfer, Transfer, contract_call};
