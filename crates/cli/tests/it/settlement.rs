//! `counterfoil settlement` on real transactions and real archives.

use std::path::PathBuf;

use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::{Desk, Output, repository, serve};

const ANY_HASH: &str = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";

fn chain_data(name: &str) -> PathBuf {
    repository().join("../shared/chain-data").join(name)
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(chain_data(name)).expect(name)).unwrap()
}

/// An RPC that gives this result for every request.
fn rpc_answering(result: Value) -> String {
    serve(Router::new().fallback(Json(json!({"jsonrpc": "2.0", "id": 1, "result": result}))))
}

fn transfers(expected: &Value) -> Value {
    let fixed_fields = |it: &Value| json!({"contract": it["contract"], "from": it["from"], "to": it["to"], "amount": it["amount"]});
    expected["transfers"]
        .as_array()
        .unwrap()
        .iter()
        .map(fixed_fields)
        .collect()
}

fn from_archive(hash: &str, archive: &str, ledger: &str, more: &[&str]) -> Output {
    let args = [
        "settlement",
        hash,
        "--json",
        "--archive",
        archive,
        "--ledger",
        ledger,
    ];
    Desk::new().run(&[&args, more].concat())
}

#[test]
#[ignore = "needs ../shared"]
fn every_real_transaction_gives_the_expected_values() {
    let (desk, all) = (Desk::new(), read_json("expected.json"));
    let cases: Vec<_> = all
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, it)| it["kind"] == "tx")
        .collect();
    assert_eq!(cases.len(), 17);
    for (name, expected) in cases {
        let rpc = rpc_answering(read_json(name));
        let network = if name.contains("pubnet") {
            "stellar:pubnet"
        } else {
            "stellar:testnet"
        };
        let (status, code) = match (
            expected["success"] == true,
            expected["eventHashMatches"] == false,
        ) {
            (true, false) => ("SUCCESS", 0),
            (true, true) => ("SUCCESS", 2),
            (false, _) => ("FAILED", 1),
        };
        for hash in [&expected["txHash"], &expected["innerTxHash"]]
            .into_iter()
            .filter_map(Value::as_str)
        {
            let args = [
                "settlement",
                hash,
                "--json",
                "--network",
                network,
                "--rpc-url",
                &rpc,
            ];
            let found = desk.run(&args).exits(code).json();
            assert_eq!(found["txHash"], expected["txHash"], "{name}");
            assert_eq!(found["status"], status, "{name}");
            assert_eq!(found["ledger"], expected["ledger"], "{name}");
            assert_eq!(found["transfers"], transfers(expected), "{name}");
        }
        let other = desk.run(&[
            "settlement",
            ANY_HASH,
            "--network",
            network,
            "--rpc-url",
            &rpc,
        ]);
        other.exits(2).says("another hash");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_transfers_are_proved_from_an_archive_under_the_pinned_validators() {
    let mut proved = 0;
    for (name, expected) in read_json("expected.json").as_object().unwrap() {
        for case in expected["endToEndTransfers"]
            .as_array()
            .into_iter()
            .flatten()
        {
            let (hash, ledger) = (
                case["txHash"].as_str().unwrap(),
                case["anchor"]["sequence"].to_string(),
            );
            let found =
                from_archive(hash, chain_data(name).to_str().unwrap(), &ledger, &[]).exits(0);
            assert_eq!(
                found.says("3 of the trusted validators").json()["transfers"],
                transfers(case)
            );
            proved += 1;
        }
    }
    assert_eq!(proved, 9);
}

#[test]
#[ignore = "needs ../shared"]
fn an_archive_proves_nothing_about_another_ledger_or_under_other_validators() {
    let name = "archive-testnet-0000023f";
    let expected = read_json("expected.json");
    let hash = expected[name]["endToEndTransfers"][0]["txHash"]
        .as_str()
        .unwrap();
    let archive = chain_data(name);
    let archive = archive.to_str().unwrap();
    let stranger = counterfoil_wire::stellar::Keypair::from_seed([1; 32]).address();

    from_archive(hash, archive, "531", &[])
        .exits(1)
        .says("not in ledger 531");
    from_archive(hash, archive, "530", &["--trust-validator", &stranger])
        .exits(2)
        .says("vouched for by 0");
    // The signatures for a checkpoint's last ledger are in the next one.
    from_archive(hash, archive, "575", &[])
        .exits(2)
        .says("has no ledger/00/00/02/ledger-0000027f");
}

#[test]
fn a_transaction_that_the_rpc_lacks_is_not_called_failed() {
    let rpc = rpc_answering(json!({"status": "NOT_FOUND"}));
    let mut desk = Desk::new();
    desk.set("COUNTERFOIL_RPC_URL", &rpc)
        .set("COUNTERFOIL_ARCHIVE_URL", &rpc);
    let found = desk
        .run(&["settlement", ANY_HASH, "--json"])
        .exits(2)
        .json();
    assert_eq!(
        (&found["status"], &found["ledger"]),
        (&json!("NOT_FOUND"), &Value::Null)
    );
}

#[test]
fn bad_usage_names_its_cause() {
    let desk = Desk::new();
    let rpc = rpc_answering(Value::Null);
    desk.run(&["settlement", "abc", "--rpc-url", &rpc])
        .exits(2)
        .says("64 hexadecimal digits");
    desk.run(&["settlement", ANY_HASH, "--network", "stellar:pubnet"])
        .exits(2)
        .says("no default RPC");
    desk.run(&["settlement", ANY_HASH, "--archive", "."])
        .exits(2)
        .says("needs --ledger");
    from_archive(ANY_HASH, "absent", "1", &[])
        .exits(2)
        .says("neither a folder");
    from_archive(ANY_HASH, ".", "1", &["--trust-validator", "G"])
        .exits(2)
        .says("public key");
}
