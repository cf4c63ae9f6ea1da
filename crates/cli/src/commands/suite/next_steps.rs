//! The commands that turn a fresh record into evidence.

use std::path::Path;
use std::time::Duration;

use chrono::TimeDelta;
use counterfoil_checks::rail::no_seal;
use counterfoil_network::SandboxInfo;
use counterfoil_record::Run;
use tokio::time::timeout;

use crate::runs::Finished;
use crate::runs::networks::sandbox_at;
use crate::terminal::{quoted, quoted_path};

/// How long a Stellar RPC keeps ledgers, unless its operator changed that.
const RETENTION: TimeDelta = TimeDelta::days(7);
/// How long the advice waits for a sandbox to describe itself.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) async fn after(Finished { record, path }: &Finished, rpc_url: Option<&str>) -> String {
    let summary = &record.summary;
    if summary.passed + summary.warned + summary.failed == 0 {
        // No check has a verdict, so there is nothing worth signing.
        return format!("Record: {}", quoted_path(path));
    }
    let sandbox = match rpc_url.filter(|_| record.run.sandbox && no_seal(&record.run).is_none()) {
        Some(url) => timeout(PATIENCE, sandbox_at(url)).await.ok().flatten(),
        None => None,
    };
    steps(&record.run, path, sandbox)
}

fn steps(run: &Run, path: &Path, sandbox: Option<SandboxInfo>) -> String {
    let path = quoted_path(path);
    let mut lines = vec![
        format!("Record: {path}"),
        "Next:".to_owned(),
        "  counterfoil keygen --out signer    # once".to_owned(),
        format!("  counterfoil attest {path} --key signer.key"),
    ];
    let verify = format!("  counterfoil verify {path} --key signer.pub");
    match (&run.ledgers, sandbox) {
        (None, _) => lines.push(verify),
        (Some(_), _) if let Some(cost) = no_seal(run) => {
            let wait = if run.sandbox {
                "Verify it before you stop the sandbox, which forgets its chain."
            } else {
                "It verifies once its last block is final: within a minute on Solana, and in about 20 minutes on an EVM chain."
            };
            lines.extend([verify, cost, wait.to_owned()]);
        }
        (Some(_), Some(sandbox)) => {
            let trust = format!("--trust-validator {}", quoted(&sandbox.validator));
            let archive = quoted(&sandbox.archive_url);
            lines.extend([
                format!("  counterfoil seal {path} --archive {archive} {trust}"),
                format!("{verify} --offline {trust}"),
                "Seal it before you stop the sandbox, which forgets its chain.".to_owned(),
            ]);
        }
        (Some(_), None) if run.sandbox => lines.push(verify),
        (Some(_), None) => lines.extend([
            format!("  counterfoil seal {path} --wait"),
            verify,
            format!(
                "The public RPC forgets these ledgers on about {}. After that, only a seal \
                 verifies the record.",
                (run.started_at + RETENTION).format("%Y-%m-%d")
            ),
        ]),
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_testnet_run_says_how_to_seal_and_by_when() {
        let time = "2026-12-28T09:00:00Z";
        let run = serde_json::json!({
            "id": "", "suite": "x402", "target": "", "network": "stellar:testnet",
            "sandbox": false, "options": {}, "startedAt": time, "finishedAt": time, "accounts": [],
            "ledgers": {"first": 1, "firstHash": "", "last": 2, "lastHash": "", "lastClosedAt": time},
        });
        let steps = steps(
            &serde_json::from_value(run).unwrap(),
            "run.json".as_ref(),
            None,
        );
        assert!(
            steps.contains("counterfoil seal run.json --wait"),
            "{steps}"
        );
        assert!(steps.contains("on about 2027-01-04"), "{steps}");
    }
}
