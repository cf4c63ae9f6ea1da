//! Keeping keys out of where they do not belong.

use counterfoil_wire::stellar::Keypair;

use crate::environment::variable;

/// Every variable that holds a key which pays.
pub(crate) const KEY_VARIABLES: [&str; 7] = [
    "STELLAR_PRIVATE_KEY",
    "MPP_PAYER_SECRET",
    "COMMITMENT_SECRET_HEX",
    "CHANNEL_FUNDER_SECRET",
    "WASIT_USDC_DISTRIBUTOR_SECRET",
    "EVM_PRIVATE_KEY",
    "SVM_PRIVATE_KEY",
];

/// What lets a process act as a CI job.
pub(crate) const JOB_CREDENTIALS: [&str; 6] = [
    "INPUT_GITHUB_TOKEN",
    "GITHUB_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_URL",
    counterfoil_attest::TOKEN_VARIABLE,
];

/// Any Stellar account's key shows in its form. Other keys look like hashes, so only ours do.
pub(crate) fn holds_key(text: &str) -> bool {
    let mut words = text.split(|c: char| !(c.is_ascii_uppercase() || c.is_ascii_digit()));
    words.any(|word| word.starts_with('S') && Keypair::from_secret(word).is_ok())
        || holds_own_key(text)
}

/// Whether the text holds the value of one of [`KEY_VARIABLES`].
pub(crate) fn holds_own_key(text: &str) -> bool {
    KEY_VARIABLES
        .into_iter()
        .filter_map(variable)
        .any(|key| key.len() >= 56 && text.contains(key.trim_start_matches("0x")))
}
