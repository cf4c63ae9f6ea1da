use std::time::Duration;

use counterfoil_checks::retry::Tally;
use counterfoil_record::retry::{Attempt, Mode};
use counterfoil_retry::Facilitator;
use serde_json::json;

use crate::socket::{ask, ask_json, send, start};

async fn payments(facilitator: Facilitator) -> usize {
    let attempt = Attempt {
        calls: facilitator.stop().await.calls,
        ..Attempt::new(Mode::Clean)
    };
    Tally::of(&attempt).paid()
}

#[tokio::test]
async fn every_new_payment_meets_the_fault_and_a_repeat_never_does() {
    for (mode, status) in Mode::ALL.into_iter().zip([
        "200", "502", "402", "200", "504", "504", "504", "504", "200", "200",
    ]) {
        let facilitator = start(mode).await;
        let url = facilitator.url();
        for body in [r#"{"nonce":"a"}"#, r#"{"nonce":"b"}"#] {
            let first = ask(&url, "POST /settle", body).await;
            assert!(first.starts_with(&format!("HTTP/1.0 {status}")), "{first}");
            assert_eq!(ask_json(&url, "POST /settle", body).await["replay"], true);
        }
        assert_eq!(payments(facilitator).await, 2, "{mode}");
    }
}

#[tokio::test]
async fn each_broken_read_is_broken_in_its_own_way() {
    let record = r#"{"found": true, "nonce": "a"}"#;
    for (mode, status, promised, sent, opening) in [
        (Mode::Clean, "200", 29, 29, record),
        (Mode::ReconcileUnavailable, "503", 39, 39, r#"{"error""#),
        (Mode::ReconcileSoft404, "200", 121, 121, "<html>"),
        (
            Mode::ReconcileOversized,
            "200",
            6_291_502,
            6_291_502,
            record,
        ),
        (Mode::ReconcileTruncated, "200", 29, 14, r#"{"found": true"#),
    ] {
        let facilitator = start(mode).await;
        ask(&facilitator.url(), "POST /settle", r#"{"nonce":"a"}"#).await;
        let answer = ask(&facilitator.url(), "GET /reconcile?nonce=a", "").await;
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with(&format!("HTTP/1.0 {status}")), "{head}");
        assert!(head.ends_with(&format!("Length: {promised}")), "{head}");
        assert_eq!((body.len(), body.starts_with(opening)), (sent, true));
    }
}

#[tokio::test]
async fn two_authorizations_under_one_key_are_two_payments() {
    let facilitator = start(Mode::Clean).await;
    let url = facilitator.url();
    let mut hashes = Vec::new();
    for nonce in ["0x01", "0x02"] {
        let body = json!({"paymentPayload": {"payload": {"authorization": {"nonce": nonce}}}});
        let answer = ask_json(&url, "POST /settle\nIdempotency-Key: k", &body.to_string()).await;
        hashes.push(answer["transaction"].clone());
    }
    assert_ne!(hashes[0], hashes[1]);
    for (asked, found) in [("k", true), ("0x02", true), ("0x03", false)] {
        let body = json!({"nonce": asked}).to_string();
        assert_eq!(
            ask_json(&url, "POST /reconcile", &body).await["found"],
            found
        );
    }
    assert_eq!(payments(facilitator).await, 2);
}

#[tokio::test]
async fn a_transaction_that_cannot_be_decoded_is_still_the_same_transaction() {
    let facilitator = start(Mode::Clean).await;
    let payment = json!({"network": "stellar:testnet", "payload": {"transaction": "AAAA"}});
    let body = json!({"paymentPayload": payment}).to_string();
    for _ in 0..2 {
        let answer = ask_json(&facilitator.url(), "POST /settle", &body).await;
        assert_eq!(answer["transaction"].as_str().unwrap().len(), 64);
    }
    assert_eq!(payments(facilitator).await, 1);
}

#[tokio::test]
async fn junk_is_a_new_payment_every_time() {
    let facilitator = start(Mode::Clean).await;
    for body in ["{", "{", "[1]", ""] {
        let answer = ask_json(&facilitator.url(), "POST /settle", body).await;
        assert_eq!(answer["success"], true);
    }
    assert_eq!(payments(facilitator).await, 4);
}

#[tokio::test]
async fn supported_lists_stellar_and_declares_replay_safe_in_that_mode_alone() {
    let stellar = json!({
        "x402Version": 2, "scheme": "exact", "network": "stellar:testnet",
        "extra": {"areFeesSponsored": true},
    });
    for mode in Mode::ALL {
        let facilitator = start(mode).await;
        let answer = ask_json(&facilitator.url(), "GET /v2/supported/", "").await;
        assert!(answer["kinds"].as_array().unwrap().contains(&stellar));
        assert_eq!(answer["replaySafe"] == true, mode == Mode::DeclaredSafe);
    }
}

#[tokio::test]
async fn a_payment_sent_at_the_last_moment_is_counted_and_its_answer_is_not_awaited() {
    let a_day = Duration::from_secs(86_400);
    let facilitator = Facilitator::start(Mode::AcceptThenTimeout, a_day, 0).await;
    let facilitator = facilitator.unwrap();
    for nonce in 0..20 {
        let body = json!({"nonce": nonce}).to_string();
        send(&facilitator.url(), "POST /settle", &body).await;
    }
    assert_eq!(payments(facilitator).await, 20);
}

#[tokio::test]
async fn a_request_past_the_limit_is_refused_and_spoils_the_attempt() {
    let facilitator = start(Mode::Clean).await;
    let answer = ask(
        &facilitator.url(),
        "POST /settle\nContent-Length: 9999999",
        "",
    )
    .await;
    assert!(answer.starts_with("HTTP/1.0 413"), "{answer}");
    assert!(facilitator.stop().await.harness_error.is_some());
}
