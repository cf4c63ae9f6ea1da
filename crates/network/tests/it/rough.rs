//! What a public RPC and Friendbot do that is nobody's fault.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::Response;
use counterfoil_network::{Fault, Funded, RpcError, Simulated, SimulationFailure};
use counterfoil_wire::stellar::{ZERO_ACCOUNT, encode_xdr};
use serde_json::{Value, json};
use stellar_xdr::{AccountEntry, LedgerEntryData, SorobanTransactionData, TransactionEnvelope};

use crate::server::{Server, health, refusal, reply, result};

const QUEUE_FULL: &str = "preflight queue full";
const MISSING: &str = "HostError: Error(Storage, MissingValue)";

/// The outcome on a server that gives these errors, and then succeeds.
async fn simulated(
    errors: &'static [&str],
) -> Result<Result<Simulated, SimulationFailure>, RpcError> {
    let server = Server::start(|_, earlier| match errors.get(earlier) {
        Some(error) => result(json!({"error": error, "latestLedger": 9})),
        None => result(json!({"transactionData": encode_xdr(&SorobanTransactionData::default()), "minResourceFee": "1", "latestLedger": 9})),
    }).await;
    server.rpc().simulate(&TransactionEnvelope::default()).await
}

#[tokio::test]
async fn a_simulation_fails_only_by_the_hosts_word_and_only_if_it_repeats() {
    assert!(simulated(&[QUEUE_FULL, QUEUE_FULL]).await.unwrap().is_ok());
    assert!(
        simulated(&[MISSING, QUEUE_FULL, MISSING])
            .await
            .unwrap()
            .is_ok()
    );
    assert_eq!(
        simulated(&[MISSING; 3]).await.unwrap().unwrap_err().error,
        MISSING
    );
    for errors in [&[QUEUE_FULL; 3], &["database is locked"; 3]] {
        assert_eq!(
            simulated(errors).await.unwrap_err().fault,
            Fault::Overloaded(errors[0].to_owned())
        );
    }
}

#[tokio::test]
async fn an_outage_is_ridden_out() {
    let server = Server::start(|_, earlier| match earlier {
        0..4 => reply(StatusCode::BAD_GATEWAY),
        4..8 => refusal(-32098, "context canceled"),
        _ => health(1, 2),
    })
    .await;
    assert!(
        server
            .rpc()
            .riding_out(Duration::from_secs(600))
            .health()
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn a_server_that_stays_out_is_waited_for_once() {
    let server = Server::start(|_, _| reply(StatusCode::BAD_GATEWAY)).await;
    let rpc = server.rpc().riding_out(Duration::from_millis(500));
    rpc.health().await.unwrap_err();
    tokio::time::sleep(Duration::from_millis(500)).await;
    let asked = server.requests().len();
    rpc.clone().health().await.unwrap_err();
    assert_eq!(server.requests().len() - asked, 3);
}

/// `getLedgerEntries` at a node with this latest ledger, for an account that ledger 10 created.
fn account_at(request: &Value, latest: u32) -> Option<Response> {
    let account = encode_xdr(&LedgerEntryData::Account(AccountEntry::default()));
    let entry =
        json!({"key": request["params"]["keys"][0], "xdr": account, "lastModifiedLedgerSeq": 10});
    result(
        json!({"entries": Vec::from_iter((latest >= 10).then_some(entry)), "latestLedger": latest}),
    )
}

#[tokio::test]
async fn a_funded_account_is_waited_for_and_then_never_absent() {
    let friendbot = Server::start(|_, earlier| match earlier {
        0 => reply(StatusCode::TOO_MANY_REQUESTS),
        1 => reply("{}"),
        2 => reply((
            StatusCode::BAD_REQUEST,
            "account already funded to starting balance",
        )),
        _ => reply((StatusCode::BAD_REQUEST, "invalid address")),
    })
    .await;
    let server =
        Server::start(|request, earlier| account_at(request, [9, 9, 10, 9, 11, 11][earlier])).await;
    let rpc = server.rpc();
    let fund = || rpc.fund(&friendbot.url, ZERO_ACCOUNT);
    assert_eq!(fund().await, Ok(Funded::Now));
    assert!(rpc.account(ZERO_ACCOUNT).await.unwrap().is_some());
    assert_eq!(fund().await, Ok(Funded::Already));
    assert_eq!(fund().await.unwrap_err().fault, Fault::Status(400));
}
