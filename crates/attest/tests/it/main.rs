//! The attestation API, as `verify` and the command line use it.

mod bundles;
mod keys;
mod public_instance;
