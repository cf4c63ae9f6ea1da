//! The attestation API, as `verify` and the command line use it.

mod bundles;
mod keys;
mod public_instance;

/// AWS-LC, the default. `pure.rs` runs the same tests without it.
fn choose_crypto() {}
