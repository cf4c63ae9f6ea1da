//! Every released flag is still parsed, with the values that it took.

use super::{assert_none, items, read_json, shared};
use crate::support::{Desk, closed_port};

const ACCOUNT: &str = "GCZLGKMWYLTB326Q6ADAGRVIXVLY52ND4QGR6QAFPDA3MXH5QQTX6AZE";
const CONTRACT: &str = "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA";
const MODES: &str = "accept_then_timeout 5xx_after_settle double_402 slow_answer \
    reconcile_unavailable reconcile_soft_404 reconcile_oversized reconcile_truncated \
    declared_safe clean";

/// Listed for 8b6a188 because another flag's help mentions it. That release refused it too.
const NEVER_A_FLAG: (&str, &str) = ("wallet open-channel", "--allow-destructive");

/// Values that a flag took when it was released. A switch has none.
fn values(command: &str, flag: &str) -> Vec<&'static str> {
    match flag.trim_start_matches('-') {
        "algorithm" => vec!["ed25519", "p256"],
        "anchor" => vec!["rekor"],
        "asset" if command == "wallet fund" => vec!["xlm", "usdc"],
        "chain" => vec!["stellar", "evm"],
        "format" => vec!["md", "markdown", "html", "junit", "badge"],
        "mode" => MODES.split_whitespace().collect(),
        "protocol" => vec!["x402", "facilitator", "mpp-charge", "mpp-channel", "retry"],
        "role" if command == "wallet create" => vec!["x402", "mpp-charge", "mpp-channel"],
        "role" => vec!["x402", "mpp-charge"],
        "token" => vec!["usdc", "xlm", CONTRACT],
        "network" => vec!["stellar:testnet"],
        "method" => vec!["POST"],
        "only" => vec!["X402-01,X402-06"],
        "facilitator-env" => vec!["FACILITATOR"],
        "header" | "header-env" | "reject-header" => vec!["X-Name: VALUE"],
        "allow-target" => vec!["http://127.0.0.1:*", closed_port()],
        "archive" | "fulcio-url" | "issuer" | "rekor-url" | "rpc-url" | "target" => {
            vec![closed_port()]
        }
        "asset" | "channel" | "destructive-channel" | "expect-token" => vec![CONTRACT],
        "expect-from" | "expect-to" | "to" | "trust-validator" => vec![ACCOUNT],
        "amount" | "client-timeout" | "deposit" | "max-payment" | "max-total" | "time-limit" => {
            vec!["0.5", "30"]
        }
        "empty-set-every"
        | "expect-refund-period"
        | "jobs"
        | "ledger"
        | "ledger-ms"
        | "lifetime"
        | "max-ledgers"
        | "port"
        | "price"
        | "refund-period"
        | "timeout" => vec!["8"],
        "allow-read" | "authorized-by" | "body" | "dir" | "disclosure" | "identity" | "key"
        | "name" | "out" | "public" | "reject-body" | "trusted-root" => vec!["text"],
        _ => Vec::new(),
    }
}

/// Why a command does not take an argument. Arguments are parsed in order, so a final `--help` is
/// reached only if the one before it was understood, and nothing is run.
fn refusal(desk: &Desk, command: &str, argument: &str) -> Option<String> {
    let words: Vec<_> = command.split_whitespace().collect();
    let output = desk.run(&[&words[..], &[argument, "--help"]].concat());
    (output.code != 0).then(|| format!("counterfoil {command} {argument}: {}", output.stderr))
}

#[test]
#[ignore = "needs ../shared/releases"]
fn every_released_flag_is_parsed() {
    let desk = Desk::new();
    let mut broken = Vec::new();
    for release in shared() {
        let commands = read_json(&release.join("commands.json"));
        for (command, listed) in commands.as_object().unwrap() {
            for flag in items(&listed["flags"])
                .iter()
                .map(|it| it.as_str().unwrap())
            {
                let values = values(command, flag);
                if values.is_empty() && (command.as_str(), flag) != NEVER_A_FLAG {
                    broken.extend(refusal(&desk, command, flag));
                }
                for value in values {
                    broken.extend(refusal(&desk, command, &format!("{flag}={value}")));
                }
            }
            for name in items(&listed["env"]).iter().map(|it| it.as_str().unwrap()) {
                if !include_str!("variables.rs").contains(&format!("\"{name}\"")) {
                    broken.push(format!("variables.rs does not try {name}"));
                }
            }
        }
    }
    assert_none(&broken);
}

#[test]
fn a_lost_command_flag_or_value_would_be_noticed() {
    let desk = Desk::new();
    assert_eq!(refusal(&desk, "test", "--jobs=8"), None);
    for (command, argument) in [
        ("no-such-command", "--json"),
        ("retry test", "--no-such-flag"),
        ("test", "--jobs=many"),
        ("test", "--jobs"),
        ("test", "--slow=8"),
    ] {
        assert!(refusal(&desk, command, argument).is_some(), "{argument}");
    }
}
