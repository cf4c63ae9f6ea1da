//! Python's `stellar-sdk`, an independent client, uses the sandbox over HTTPS.

use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::Net;

const SCRIPT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../tests/interop/python/sandbox_client.py"
);

#[tokio::test]
#[ignore = "needs python with stellar-sdk"]
async fn the_python_sdk_funds_trusts_and_transfers_and_is_refused_with_the_documented_codes() {
    let net = Net::start().await;
    let ca_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ca_file, net.ca_pem()).unwrap();
    let output = Command::new("python3")
        .args([SCRIPT, net.rpc_tls_url()])
        .env("REQUESTS_CA_BUNDLE", ca_file.path())
        .env("no_proxy", "127.0.0.1")
        .output()
        .await
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();
    let outcomes = json!({
        "trustline": "txSUCCESS",
        "transfer": "txSUCCESS",
        "wrong signature": "txBAD_AUTH",
        "wrong sequence": "txBAD_SEQ",
        "too late": "txTOO_LATE",
        "too early": "txTOO_EARLY",
    });
    assert_eq!(seen["outcomes"], outcomes);
    assert_eq!(
        seen["transfers"],
        json!([[seen["buyer"], seen["seller"], 250]])
    );
    assert_eq!(seen["ledgersChained"], true);
    for (holder, expected) in [("buyer", 750), ("seller", 250)] {
        let held = net
            .balance(seen[holder].as_str().unwrap(), net.usdc())
            .await;
        assert_eq!(held.unwrap(), expected);
    }
}
