//! The sandbox's own methods, and its handle.

use counterfoil_sandbox::{Config, Error, Sandbox};
use serde_json::json;
use stellar_xdr::Asset;

use crate::support::*;

#[tokio::test]
async fn advancing_waits_for_every_hold_and_never_hurries_a_cadence() {
    let net = Net::start().await;
    let to = json!({"toLedger": 1100});
    let holds = [
        net.call("sandbox_hold", json!({})).await,
        net.call("sandbox_hold", json!(null)).await,
    ];
    for hold in holds {
        assert_eq!(
            net.call("sandbox_advance", to.clone()).await["latestLedger"],
            1024
        );
        net.call("sandbox_release", hold).await;
    }
    assert_eq!(
        net.call("sandbox_advance", to.clone()).await["latestLedger"],
        1100
    );
    assert_eq!(
        net.call("sandbox_advance", json!({"toLedger": 1050})).await["latestLedger"],
        1100
    );
    assert_eq!(
        net.try_call("sandbox_advance", json!({"toLedger": u32::MAX}))
            .await,
        Err(-32602)
    );

    let paced = Net::manual().await;
    assert_eq!(
        paced.call("sandbox_info", json!({})).await["instant"],
        false
    );
    assert_eq!(
        paced.call("sandbox_advance", to).await["latestLedger"],
        1024
    );
}

#[tokio::test]
async fn honest_payments_work_after_a_burst_of_ledgers_and_a_jump_in_time() {
    let net = Net::start().await;
    let alice = net.user(1).await;
    let tomorrow = wall_clock() + 86_400;
    let jumped = net
        .call(
            "sandbox_advance",
            json!({"toLedger": 4000, "toTime": tomorrow}),
        )
        .await;
    assert_eq!(jumped, json!({"latestLedger": 4001, "closeTime": tomorrow}));

    let mut tx = net
        .draft(&alice, vec![payment(&alice, Asset::Native, 1)])
        .await;
    tx.cond = valid_between(0, wall_clock() + 600);
    let (result, _) = net.apply(&sign(tx, &[&alice])).await;
    assert_eq!(codes(&result.result), ["Success"]);

    net.call("sandbox_advance", json!({"toTime": tomorrow}))
        .await;
    net.call("sandbox_hold", json!({})).await;
    let tip = net.call("getLatestLedger", json!({})).await;
    let close_time: u64 = tip["closeTime"].as_str().unwrap().parse().unwrap();
    assert!(
        close_time <= wall_clock() + 1,
        "a new run must not start in the future"
    );
}

#[tokio::test]
async fn minting_needs_a_trustline() {
    let net = Net::start().await;
    let (alice, bob) = (net.user(1).await, Key::new(2));
    net.create_account(&bob.address(), 5).await.unwrap();
    let mint = async |key: &Key, amount| {
        let params = json!({"address": key.address(), "amount": amount});
        net.try_call("sandbox_mint", params).await
    };
    assert_eq!(mint(&alice, "25").await, Ok(json!({"balance": "1025"})));
    assert_eq!(mint(&alice, "-1").await, Err(-32602));
    assert_eq!(mint(&alice, "9223372036854775807").await, Err(-32602));
    assert_eq!(mint(&bob, "25").await, Err(-32602));
    assert_eq!(net.usdc_of(&alice).await, 1025);
}

#[tokio::test]
async fn bad_set_up_is_named_and_a_stopped_sandbox_is_gone() {
    let net = Net::start().await;
    let nobody = Key::new(1).address();
    assert!(matches!(
        net.create_account("G", 1).await,
        Err(Error::Address(_))
    ));
    assert!(matches!(
        net.set_balance(&nobody, net.usdc(), 1).await,
        Err(Error::NoAccount(_))
    ));
    assert!(matches!(
        net.set_balance(&nobody, "USDC", 1).await,
        Err(Error::UnknownAsset(_))
    ));
    let port = net
        .rpc_url()
        .strip_prefix("http://127.0.0.1:")
        .unwrap()
        .parse()
        .unwrap();
    let second = Sandbox::start(Config {
        port,
        ..Config::default()
    })
    .await;
    assert!(matches!(second, Err(Error::Listen { .. })));
    let frantic = Sandbox::start(Config {
        ledger_ms: Some(0),
        ..Config::default()
    })
    .await;
    assert!(matches!(frantic, Err(Error::Config(_))));

    net.call("getHealth", json!({})).await;
    net.stop().await;
    assert!(matches!(net.latest_ledger().await, Err(Error::Stopped)));
}
