//! Comparisons with other people's programs.

use std::process::Stdio;

use counterfoil_record::retry::Mode;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::socket::{CLIENT_TIMEOUT, ask, start};

const V2: &str = r#"{"paymentRequirements": {"network": "eip155:8453"}, "paymentPayload":
    {"payload": {"authorization": {"from": "0xAb", "nonce": "0xC0de"}}}}"#;

/// One conversation, in every shape of request that both facilitators are meant to agree on.
const REQUESTS: [(&str, &str); 18] = [
    ("POST /verify", V2),
    ("POST /verify", "junk"),
    ("GET /reconcile?nonce=0xC0de", ""),
    ("POST /x402/settle/", V2),
    ("POST /settle", V2),
    ("GET /reconcile?a=b&nonce=0xC0de", ""),
    ("POST /settle", r#"{"payment": {"nonce": "é +1"}}"#),
    ("GET /reconcile?nonce=%C3%A9%20+1", ""),
    ("GET /reconcile", r#"{"nonce": "é +1"}"#),
    ("GET /reconcile", ""),
    ("POST /settle\nIdempotency-Key: k", "{}"),
    ("POST /settle\nX-Idempotency-Key: k", r#"{"id": 7}"#),
    ("GET /reconcile?nonce=k", ""),
    ("POST /settle", r#"{"authorizationNonce": 12}"#),
    (
        "POST /settle",
        r#"{"paymentPayload": {"network": "base", "id": "x"}}"#,
    ),
    ("POST /settle", "{"),
    ("GET /settle", ""),
    ("POST /supported", ""),
];

/// An answer without the values of the two headers that differ by nature.
async fn comparable(url: &str, (head, body): (&str, &str)) -> String {
    let answer = ask(url, head, body).await;
    let blank = |line| match str::split_once(line, ": ") {
        Some((name @ ("Server" | "Date"), _)) => name,
        _ => line,
    };
    answer
        .split("\r\n")
        .map(blank)
        .collect::<Vec<_>>()
        .join("\r\n")
}

async fn compare(mode: Mode) {
    let timeout = CLIENT_TIMEOUT.as_secs_f64().to_string();
    let mut peer = Command::new("hostile-facilitator")
        .args(["serve", "--mode", mode.name(), "--client-timeout", &timeout])
        .env("PYTHONUNBUFFERED", "1")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .expect("hostile-facilitator is on PATH");
    let mut lines = BufReader::new(peer.stdout.take().unwrap()).lines();
    let theirs = loop {
        let line = lines.next_line().await.unwrap().expect("it names its URL");
        if let Some(url) = line
            .split(' ')
            .find(|word| word.starts_with("http://127.0.0.1:"))
        {
            break url.to_owned();
        }
    };
    let facilitator = start(mode).await;
    let ours = facilitator.url();
    for request in REQUESTS {
        let (ours, theirs) = tokio::join!(comparable(&ours, request), comparable(&theirs, request));
        assert!(
            ours == theirs,
            "{mode} {request:?}:\n{ours:.400}\n{theirs:.400}"
        );
    }
}

#[tokio::test]
#[ignore = "needs hostile-facilitator"]
async fn answers_equal_hostile_facilitators_byte_for_byte() {
    futures::future::join_all(Mode::ALL.map(compare)).await;
}

#[tokio::test]
#[ignore = "needs node and solc"]
async fn the_tokens_bytecode_is_what_its_source_compiles_to() {
    let script = "../../tests/interop/retry/compile-token.mjs";
    let compiled = Command::new("node").arg(script).output().await.unwrap();
    assert!(compiled.status.success(), "{compiled:?}");
    assert!(
        compiled.stdout.trim_ascii()
            == include_bytes!("../../src/chain/evm/token.hex").trim_ascii(),
        "token.hex is stale; {script} says how to renew it"
    );
}
