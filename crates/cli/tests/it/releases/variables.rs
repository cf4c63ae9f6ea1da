//! Every released variable is still read: setting it changes what its command does.

use serde_json::json;

use crate::mcp::client::Client;
use crate::support::{Desk, Output, closed_port, repository, serve};

/// A variable, a command that reads it, and what the command says when it holds nonsense.
/// `URL` stands for a closed port.
#[rustfmt::skip]
const READ: &[(&str, &str, &str)] = &[
    ("STELLAR_PRIVATE_KEY", "test --target URL", "STELLAR_PRIVATE_KEY: not a"),
    ("STELLAR_PRIVATE_KEY", "facilitator --target URL", "STELLAR_PRIVATE_KEY: not a"),
    ("MPP_PAYER_SECRET", "mpp-charge --target URL", "MPP_PAYER_SECRET: not a"),
    ("CHANNEL_FUNDER_SECRET", "mpp-channel --target URL", "CHANNEL_FUNDER_SECRET: not a"),
    ("COMMITMENT_SECRET_HEX", "mpp-channel --target URL", "COMMITMENT_SECRET_HEX: not a"),
    ("CHANNEL_CONTRACT", "mpp-channel --target URL --read-only", "CHANNEL_CONTRACT is not a"),
    ("CHANNEL_CONTRACT_DISPOSABLE", "mpp-channel --target URL --read-only", "DISPOSABLE is not a"),
    ("MPP_STELLAR_NETWORK", "mpp-charge --target URL --read-only", "not CAIP-2"),
    ("MPP_RECIPIENT", "wallet open-channel", "--to must be an account"),
    ("WASIT_USDC_DISTRIBUTOR_SECRET", "wallet fund --role x402 --asset usdc", "SECRET: not a"),
    ("COUNTERFOIL_RPC_URL", "wallet status", "the RPC needs a URL"),
    ("COUNTERFOIL_RPC_URL", "seal run.json --trust-validator VALIDATOR", "the RPC needs a URL"),
    ("COUNTERFOIL_ARCHIVE_URL", "seal run.json --trust-validator VALIDATOR", "the archive is neither"),
    ("COUNTERFOIL_TRUST_VALIDATOR", "verify run.json --offline", "named by its public key"),
    ("SIGSTORE_ID_TOKEN", "attest run.json --keyless --yes --fulcio-url URL --rekor-url URL", "not a JWT"),
];

#[test]
fn nonsense_in_a_released_variable_is_noticed() {
    let record = repository().join("tests/frozen/8b6a188/mpp-charge.json");
    let payer = counterfoil_wire::stellar::Keypair::from_seed([7; 32]);
    for (name, line, complaint) in READ {
        let mut desk = Desk::new();
        std::fs::copy(&record, desk.path("run.json")).unwrap();
        desk.set("WASIT_RPC_URL", closed_port())
            .set("STELLAR_PRIVATE_KEY", payer.expose_secret())
            .set(name, "nonsense");
        let line = line.replace("URL", closed_port());
        let line = line.replace("VALIDATOR", &payer.address());
        let words: Vec<_> = line.split(' ').collect();
        desk.run(&words).exits(2).says(complaint);
    }
}

#[test]
fn the_mcp_server_reads_the_wasit_variables() {
    let mut desk = Desk::new();
    desk.set("WASIT_RPC_URL", closed_port())
        .set("WASIT_ALLOW_DESTRUCTIVE", "1");
    let mut client = Client::start(&desk, &[]);
    client.refuses("mpp_channel_test_with_close", json!({}), "is required");
    let another = serve(axum::Router::new());
    let arguments = json!({"target": closed_port(), "rpcUrl": another, "readOnly": true});
    client.refuses("x402_test", arguments, "rpcUrl");
}

#[test]
fn the_settings_file_can_be_moved() {
    let mut desk = Desk::new();
    desk.write("settings", "STELLAR_PRIVATE_KEY=nonsense\n");
    desk.set("DOTENV_CONFIG_PATH", "settings");
    let output = desk.run(&[
        "test",
        "--target",
        closed_port(),
        "--rpc-url",
        closed_port(),
    ]);
    output.exits(2).says("STELLAR_PRIVATE_KEY: not a");
}

#[test]
fn colour_can_be_forced_and_refused() {
    let record = repository().join("tests/frozen/8b6a188/mpp-charge.json");
    let coloured = |desk: &Desk| {
        let output = Output::of(desk.command(&["verify", "--offline"]).arg(&record));
        output.stdout.contains('\x1b')
    };
    let mut desk = Desk::new();
    assert!(!coloured(&desk));
    assert!(coloured(desk.set("FORCE_COLOR", "1")));
    assert!(!coloured(desk.set("NO_COLOR", "1")));
}
