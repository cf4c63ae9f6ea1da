//! The signer's side. Checking a bundle needs none of it.

mod bundle;
mod key;
mod publish;

pub use bundle::{Bundle, sign};
pub use key::{Algorithm, PrivateKey};
pub use publish::{
    PUBLIC_FULCIO, PUBLIC_REKOR, PublishError, TOKEN_VARIABLE, anchor, identity_token, sign_keyless,
};
