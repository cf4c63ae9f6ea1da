//! Limits, retries and the three outcomes of a read.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use counterfoil_network::{Archive, Fault, Patience, Rpc, Submitted};
use counterfoil_wire::authorization::{envelope, transaction, transaction_hash};
use counterfoil_wire::stellar::{Keypair, Network, ZERO_ACCOUNT, encode_xdr};
use serde_json::{Value, json};
use stellar_xdr::{
    TransactionEnvelope, TransactionMeta, TransactionResult, TransactionResultResult,
};

use crate::server::{QUICK, Server, health, refusal, reply, result};

#[tokio::test]
async fn transient_faults_are_retried_a_bounded_number_of_times() {
    let flaky = Server::start(|_, earlier| match earlier {
        0 => reply(StatusCode::SERVICE_UNAVAILABLE),
        1 => reply(r#"{"jsonrpc":"2.0","resu"#),
        _ => health(1, 2),
    })
    .await;
    assert_eq!(flaky.rpc().health().await.unwrap().latest_ledger, 2);

    let down = Server::start(|_, _| reply(StatusCode::BAD_GATEWAY)).await;
    assert_eq!(
        down.rpc().health().await.unwrap_err().fault,
        Fault::Status(502)
    );
    assert_eq!(down.requests().len(), 3);

    let firm = Server::start(|_, _| refusal(-32602, "bad")).await;
    let fault = firm.rpc().health().await.unwrap_err().fault;
    assert!(matches!(fault, Fault::Refused { code: -32602, .. }));
    assert_eq!(firm.requests().len(), 1);
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_unless_it_asks_too_much() {
    let limited = |wait| reply((StatusCode::TOO_MANY_REQUESTS, [("retry-after", wait)]));
    let brief = Server::start(move |_, earlier| {
        if earlier < 5 {
            limited("0")
        } else {
            health(1, 2)
        }
    })
    .await;
    assert!(brief.rpc().health().await.is_ok());

    for wait in [
        "3600",
        "Fri, 01 Jan 2100 00:00:00 GMT",
        "18446744073709551615",
    ] {
        let strict = Server::start(move |_, _| limited(wait)).await;
        assert_eq!(
            strict.rpc().health().await.unwrap_err().fault,
            Fault::RateLimited
        );
        assert_eq!(strict.requests().len(), 1, "asked again before {wait}");
    }
}

#[tokio::test]
async fn a_stalled_or_endless_answer_is_given_up() {
    let timeout = Duration::from_millis(50);
    let stalled = Server::start(|_, _| None).await;
    let rpc = stalled.rpc().with_patience(Patience { timeout, ..QUICK });
    assert_eq!(
        rpc.health().await.unwrap_err().fault,
        Fault::Timeout(timeout)
    );

    let endless = Server::start(|_, _| {
        let chunk = Ok::<_, Infallible>(Bytes::from(vec![b' '; 1 << 20]));
        reply(Body::from_stream(futures::stream::repeat(chunk)))
    })
    .await;
    assert!(matches!(
        endless.rpc().health().await.unwrap_err().fault,
        Fault::TooLarge(_)
    ));
}

#[tokio::test]
async fn errors_hold_no_part_of_the_url_but_its_origin() {
    let echo = Server::start(|_, _| refusal(1, "no /PATHKEY1?k=QUERYKEY by pw\n\u{1b}[2J")).await;
    let hangup = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hangup_url = format!("http://{}", hangup.local_addr().unwrap());
    tokio::spawn(async move { while hangup.accept().await.is_ok() {} });

    for origin in [&echo.url, &hangup_url] {
        let url = origin.replace("//", "//USER:pw@") + "/PATHKEY1?k=QUERYKEY";
        let rpc = Rpc::new(&url).unwrap().with_patience(QUICK);
        let error = rpc.health().await.unwrap_err();
        let shown = format!("{error} {error:?} {rpc:?}");
        assert!(shown.contains(origin), "{shown}");
        for private in ["USER", "pw", "PATHKEY1", "QUERYKEY", "\n", "\u{1b}"] {
            assert!(!shown.contains(private), "{shown}");
        }
    }
    let invalid = Rpc::new("ftp://127.0.0.1/PATHKEY1").unwrap_err();
    assert_eq!(invalid.fault, Fault::InvalidUrl);
    assert!(!invalid.to_string().contains("PATHKEY1"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start(|_, _| health(1, 2)).await;
    let location = elsewhere.url.clone();
    let moved = Server::start(move |_, _| {
        reply((
            StatusCode::TEMPORARY_REDIRECT,
            [("location", location.clone())],
        ))
    })
    .await;
    assert_eq!(
        moved.rpc().health().await.unwrap_err().fault,
        Fault::Status(307)
    );
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn an_empty_answer_is_not_an_absence() {
    let absent =
        Server::start(|_, _| result(json!({"status": "NOT_FOUND", "latestLedger": 5}))).await;
    assert_eq!(
        absent.rpc().transaction(&[0; 32], Network::Testnet).await,
        Ok(None)
    );
    assert_eq!(absent.rpc().account(ZERO_ACCOUNT).await, Ok(None));

    for empty in [json!({}), Value::Null] {
        let mute = Server::start(move |_, _| result(empty.clone())).await;
        assert!(
            mute.rpc()
                .transaction(&[0; 32], Network::Testnet)
                .await
                .is_err()
        );
        assert!(mute.rpc().account(ZERO_ACCOUNT).await.is_err());
    }
}

fn sent() -> TransactionEnvelope {
    envelope(transaction(
        Keypair::from_seed([1; 32]).muxed_account(),
        1,
        Vec::new(),
    ))
}

fn outcome(result: TransactionResultResult) -> String {
    encode_xdr(&TransactionResult {
        result,
        ..Default::default()
    })
}

fn found(status: &str) -> Value {
    json!({
        "status": status, "ledger": 7, "createdAt": "99",
        "envelopeXdr": encode_xdr(&sent()),
        "resultXdr": outcome(TransactionResultResult::TxSuccess(Default::default())),
        "resultMetaXdr": encode_xdr(&TransactionMeta::default()),
    })
}

#[tokio::test]
async fn a_transaction_must_be_the_one_asked_for() {
    let hash = transaction_hash(&sent(), Network::Testnet);
    let rpc = Server::start(|_, _| result(found("SUCCESS"))).await.rpc();
    let included = rpc
        .transaction(&hash, Network::Testnet)
        .await
        .unwrap()
        .unwrap();
    assert_eq!((included.ledger, included.close_time), (7, Some(99)));
    assert!(rpc.transaction(&[0; 32], Network::Testnet).await.is_err());
    assert!(rpc.transaction(&hash, Network::Pubnet).await.is_err());

    let muddled = Server::start(|_, _| result(found("FAILED"))).await.rpc();
    assert!(muddled.transaction(&hash, Network::Testnet).await.is_err());
}

#[tokio::test]
async fn a_submission_whose_answer_was_lost_is_not_reported_as_rejected() {
    let server = Server::start(|request, earlier| match request["method"].as_str() {
        Some("sendTransaction") if earlier == 0 => reply(StatusCode::GATEWAY_TIMEOUT),
        Some("sendTransaction") => result(
            json!({"status": "ERROR", "errorResultXdr": outcome(TransactionResultResult::TxBadSeq)}),
        ),
        // The node that is asked lags behind the one that took the transaction.
        _ if earlier < 5 => result(json!({"status": "NOT_FOUND"})),
        _ => result(found("SUCCESS")),
    })
    .await;
    let submitted = server
        .rpc()
        .submit_and_wait(&sent(), Network::Testnet)
        .await
        .unwrap();
    assert!(matches!(submitted, Submitted::Included(included) if included.applied.succeeded()));
}

#[tokio::test]
async fn an_archive_says_how_far_it_is_published_or_nothing() {
    let server = Server::start(|_, _| reply(r#"{"version":2,"currentLedger":127}"#)).await;
    assert_eq!(
        Archive::new(&server.url)
            .unwrap()
            .latest_ledger()
            .await
            .unwrap(),
        Some(127)
    );

    let folder = tempfile::tempdir().unwrap();
    let partial = Archive::new(folder.path().to_str().unwrap()).unwrap();
    assert_eq!(partial.latest_ledger().await.unwrap(), None);
    assert!(Archive::new(folder.path().join("absent").to_str().unwrap()).is_err());
}
