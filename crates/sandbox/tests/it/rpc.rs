//! JSON-RPC as stellar-rpc speaks it: transport, error codes, paging and retention.

use counterfoil_sandbox::Config;
use serde_json::{Value, json};
use stellar_xdr::*;

use crate::support::*;

fn column<'a>(rows: &'a Value, name: &str) -> Vec<&'a Value> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| &row[name])
        .collect()
}

#[tokio::test]
async fn batches_and_https_work_and_bad_transport_is_refused() {
    let net = Net::start().await;
    let batch = json!([
        {"jsonrpc": "2.0", "id": "a", "method": "getNetwork", "params": null},
        {"jsonrpc": "2.0", "method": "getHealth"},
        {"jsonrpc": "2.0", "id": 2, "method": "getNothing"},
        {"id": 3, "method": "getHealth"},
    ]);
    let secure = net.http.post(net.rpc_tls_url()).json(&batch).send().await;
    let answers: Value = secure.unwrap().json().await.unwrap();
    assert_eq!(column(&answers, "id"), [&json!("a"), &json!(2), &json!(3)]);
    assert_eq!(answers[0]["result"]["friendbotUrl"], net.friendbot_url());
    assert_eq!(answers[1]["error"]["code"], -32601);
    assert_eq!(answers[2]["error"]["code"], -32600);

    let post = || net.http.post(net.rpc_url());
    let as_json = || post().header("content-type", "application/json; charset=utf-8");
    for (request, status) in [
        (net.http.get(net.rpc_url()), 405),
        (post().body("{}"), 415),
        (as_json().body("{"), 500),
        (as_json().body(" ".repeat(512 * 1024 + 1)), 413),
    ] {
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn bad_parameters_get_the_real_codes() {
    let net = Net::start().await;
    let key = encode(&LedgerKey::Account(LedgerKeyAccount::default()));
    let events = |filter| json!({"startLedger": 1024, "filters": [filter]});
    for (method, params, code) in [
        ("getTransaction", json!({"hash": "abc"}), -32602),
        ("getTransaction", json!(["0".repeat(64)]), -32602),
        ("sendTransaction", json!({"transaction": "AAAA"}), -32602),
        ("getLedgerEntries", json!({"keys": ["!"]}), -32602),
        ("getLedgerEntries", json!({"keys": vec![key; 201]}), -32602),
        ("getLedgers", json!({"startLedger": 1023}), -32600),
        ("getLedgers", json!({"startLedger": 1025}), -32600),
        (
            "getLedgers",
            json!({"startLedger": 1024, "pagination": {"limit": 201}}),
            -32600,
        ),
        (
            "getLedgers",
            json!({"startLedger": 1024, "pagination": {"cursor": "1"}}),
            -32600,
        ),
        (
            "getLedgers",
            json!({"pagination": {"cursor": "1024"}}),
            -32602,
        ),
        ("getEvents", json!({}), -32602),
        ("getEvents", json!({"startLedger": 1025}), -32600),
        ("getEvents", events(json!({"type": "diagnostic"})), -32602),
        (
            "getEvents",
            events(json!({"topics": [["**", "*"]]})),
            -32602,
        ),
        (
            "getEvents",
            events(json!({"contractIds": vec![net.usdc(); 6]})),
            -32602,
        ),
    ] {
        assert_eq!(
            net.try_call(method, params.clone()).await,
            Err(code),
            "{method} {params}"
        );
    }
    let simulated = net
        .call("simulateTransaction", json!({"transaction": "AAAA"}))
        .await;
    assert_eq!(simulated["error"], "Could not unmarshal transaction");
}

#[tokio::test]
async fn ledgers_are_paged_and_forgotten_past_the_window() {
    let net = Net::with(Config {
        retention_ledgers: 60,
        ..Config::default()
    })
    .await;
    let alice = net.user(1).await;
    let envelope = net.tip(&alice, &alice).await;
    net.apply(&envelope).await;
    net.close_ledgers(59).await.unwrap();
    assert_eq!(net.lookup(&envelope).await["status"], "SUCCESS");

    let page = net
        .call("getLedgers", json!({"startLedger": 1025, "pagination": {}}))
        .await;
    assert_eq!(
        (column(&page["ledgers"], "hash").len(), &page["cursor"]),
        (50, &json!("1074"))
    );
    let rest = net
        .call(
            "getLedgers",
            json!({"pagination": {"cursor": page["cursor"]}}),
        )
        .await;
    let sequences = column(&rest["ledgers"], "sequence");
    assert_eq!(json!(sequences), json!((1075..=1084).collect::<Vec<_>>()));

    net.close_ledgers(1).await.unwrap();
    assert_eq!(net.lookup(&envelope).await["status"], "NOT_FOUND");
    assert_eq!(net.call("getHealth", json!({})).await["oldestLedger"], 1026);
    assert_eq!(
        net.try_call("getLedgers", json!({"startLedger": 1025}))
            .await,
        Err(-32600)
    );
}

#[tokio::test]
async fn events_are_filtered_and_paged() {
    let net = Net::start().await;
    let (alice, bob) = (net.user(1).await, net.user(2).await);
    for amount in [1, 2] {
        let tx = net
            .prepare(net.transfer(&bob, &alice, bob.sc_address(), amount).await)
            .await;
        net.apply(&sign(tx, &[&bob])).await;
    }
    net.apply(&net.tip(&alice, &bob).await).await;
    let count = async |mut params: Value| {
        params["startLedger"] = json!(1024);
        column(&net.call("getEvents", params).await["events"], "id").len()
    };
    let filtered = |filter| json!({"filters": [filter]});
    let transfer = encode(&symbol("transfer"));
    assert_eq!(
        count(json!({})).await,
        8,
        "three fees, three transfers, two refunds"
    );
    assert_eq!(count(json!({"endLedger": 1026})).await, 3);
    assert_eq!(
        count(filtered(json!({"contractIds": [net.usdc()]}))).await,
        2
    );
    assert_eq!(
        count(filtered(json!({"topics": [[transfer, "*", "*", "*"]]}))).await,
        3
    );
    assert_eq!(
        count(filtered(json!({"topics": [[transfer, "*", "*"]]}))).await,
        0
    );
    assert_eq!(
        count(filtered(json!({"topics": [[transfer, "**"]]}))).await,
        3
    );
    assert_eq!(count(filtered(json!({"type": "system"}))).await, 0);

    let all = net.call("getEvents", json!({"startLedger": 1024})).await;
    let head = net
        .call(
            "getEvents",
            json!({"startLedger": 1024, "pagination": {"limit": 2}}),
        )
        .await;
    assert_eq!(head["cursor"], "0000004402341482496-0000000000");
    let tail = net
        .call(
            "getEvents",
            json!({"pagination": {"cursor": head["cursor"]}}),
        )
        .await;
    let paged = [column(&head["events"], "id"), column(&tail["events"], "id")].concat();
    assert_eq!(paged, column(&all["events"], "id"));
    let end = net
        .call(
            "getEvents",
            json!({"pagination": {"cursor": tail["cursor"]}}),
        )
        .await;
    assert_eq!(end["events"], json!([]));
}
