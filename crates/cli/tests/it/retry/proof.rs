//! `retry proof`: payments that settle, counted from the chain.

use serde_json::Value;

use super::record::launder;
use super::{client, column};
use crate::support::Desk;

/// Runs the built-in clients, and checks that the chain caught one and cleared the other.
fn prove(desk: &Desk, flags: &[&str]) -> Value {
    let output = desk.run(&[&["retry", "proof", "--json", "--out", "r.json"], flags].concat());
    let result = output.exits(0).json();
    let retry = &desk.read_json("r.json")["retry"];
    let transfers = |attempts: &Value| -> Vec<usize> {
        let count = |attempt: &Value| attempt["transfers"].as_array().unwrap().len();
        attempts.as_array().unwrap().iter().map(count).collect()
    };
    assert_eq!(transfers(&retry["attempts"]), [1; 10]);
    assert_eq!(transfers(&retry["control"]), [2, 2, 2, 1, 2, 2, 2, 2, 1, 1]);
    assert_eq!(result["summary"]["verdict"], "PASS");
    result
}

#[test]
fn on_its_own_sandbox_the_record_outlives_the_chain() {
    let desk = Desk::new();
    let result = prove(&desk, &[]);
    let flags = [
        "--offline",
        "--trust-validator",
        result["validator"].as_str().unwrap(),
    ];
    let verdict = desk.run(&[&["verify", "r.json", "--json"], &flags[..]].concat());
    let verdict = verdict.exits(0).json();
    assert_eq!(verdict["conformant"], true);
    let claims = verdict["claims"].as_array().unwrap();
    let on_chain = |claim: &&Value| claim["check"] == "RETRY-02" && claim["basis"] == "chain";
    let detail = &claims.iter().find(on_chain).unwrap()["detail"];
    assert!(
        detail
            .as_str()
            .unwrap()
            .contains("the client chose its nonce")
    );

    // A transfer cannot be counted in two attempts, or in none.
    desk.run(&["keygen", "--out", "k"]).exits(0);
    std::fs::copy(desk.path("r.seal"), desk.path("forged.seal")).unwrap();
    launder(&desk, &flags, |_| {}).exits(0);
    let borrowed = launder(&desk, &flags, |record| {
        let control = &mut record["retry"]["control"];
        control[0]["transfers"] = control[1]["transfers"].clone();
    });
    borrowed.exits(1).says("not those of its settlements");

    // Nor can a second charge be hidden by leaving out its payer as well.
    let hidden = launder(&desk, &flags, |record| {
        let attempt = &mut record["retry"]["control"][0];
        let second = attempt["transfers"].as_array_mut().unwrap().pop().unwrap();
        let settlements = record["settlements"].as_array_mut().unwrap();
        settlements.retain(|it| it["txHash"] != second["txHash"]);
        let payments = record["payments"].as_array_mut().unwrap();
        let last = payments.iter().rposition(|it| it["probe"] == "control[0]");
        payments.remove(last.unwrap());
        for (payment, n) in payments.iter_mut().zip(1..) {
            payment["id"] = format!("p{n}").into();
        }
        record["run"]["accounts"] = Value::Array(Vec::new());
    });
    assert_ne!(hidden.code, 0);
    hidden.says("and is not in the record");
}

#[tokio::test(flavor = "multi_thread")]
async fn on_a_named_rpc_the_record_is_confirmed_and_sealed_like_any_other() {
    let sandbox = counterfoil_sandbox::Sandbox::start(Default::default()).await;
    let sandbox = sandbox.unwrap();
    let desk = Desk::new();
    prove(&desk, &["--rpc-url", sandbox.rpc_url()]);
    desk.run(&["verify", "r.json", "--rpc-url", sandbox.rpc_url()])
        .exits(0);
    let (archive, validator) = (sandbox.archive_url(), sandbox.validator());
    let seal = [
        "seal",
        "r.json",
        "--archive",
        archive,
        "--trust-validator",
        validator,
    ];
    desk.run(&seal).exits(0);
}

#[test]
fn a_payment_that_the_chain_refuses_is_no_payment() {
    let desk = Desk::new();
    let script = client(r#"echo "$RETRY_PAYER_SECRET" >secret; cp "$RETRY_CA_FILE" ca; settle a"#);
    desk.run(&[
        "retry", "proof", "--out", "r.json", "--", "bash", "-c", &script,
    ])
    .exits(2)
    .says("the clean control made 0 payments")
    .says("refused by the chain");
    assert!(desk.read("ca").contains("BEGIN CERTIFICATE"));
    assert!(desk.read("secret").starts_with('S'));
    assert!(!desk.read("r.json").contains(desk.read("secret").trim()));
}

#[test]
fn a_missing_anvil_is_named() {
    let mut desk = Desk::new();
    desk.set("PATH", "/nonexistent");
    let output = desk.run(&["retry", "proof", "--chain", "evm"]);
    output.exits(2).says("anvil is not on PATH");
}

#[test]
#[ignore = "needs anvil"]
fn on_anvil_the_transfer_logs_are_counted() {
    let desk = Desk::new();
    let result = prove(&desk, &["--chain", "evm"]);
    assert_eq!(
        column(&result["results"][0]["transfers"], "amount"),
        "10000"
    );
    desk.run(&["keygen", "--out", "k"]).exits(0);
    desk.run(&["attest", "r.json", "--key", "k.key"]).exits(0);
    desk.run(&["verify", "r.json", "--key", "k.pub"]).exits(0);
}
