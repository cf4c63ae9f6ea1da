//! Streaming a range from a server that pages badly.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::Response;
use counterfoil_ledger::LedgerError;
use counterfoil_network::{Fault, Patience, Rpc};
use counterfoil_wire::stellar::{Network, encode_xdr, xdr_bytes};
use futures::TryStreamExt;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stellar_xdr::{Hash, LedgerCloseMeta, LedgerCloseMetaV0};

use crate::server::{QUICK, Server, health, refusal, reply, result};

/// Empty ledgers 0 to 59, of the chain that `seed` starts.
fn chain(seed: u8) -> Vec<Value> {
    let mut previous = [seed; 32];
    let close = |sequence| {
        let mut meta = LedgerCloseMetaV0::default();
        meta.tx_set.previous_ledger_hash = Hash(previous);
        let header = &mut meta.ledger_header.header;
        header.ledger_seq = sequence;
        header.previous_ledger_hash = Hash(previous);
        header.scp_value.tx_set_hash = Hash(Sha256::digest(previous).into());
        header.tx_set_result_hash = Hash(Sha256::digest([0; 4]).into());
        previous = Sha256::digest(xdr_bytes(header)).into();
        json!({"metadataXdr": encode_xdr(&LedgerCloseMeta::V0(meta))})
    };
    (0..60).map(close).collect()
}

fn start(request: &Value) -> usize {
    request["params"]["startLedger"].as_u64().unwrap() as usize
}

fn limit(request: &Value) -> usize {
    request["params"]["pagination"]["limit"].as_u64().unwrap() as usize
}

fn page(chain: &[Value], start: usize, limit: usize) -> Option<Response> {
    result(json!({"ledgers": chain.iter().skip(start).take(limit).collect::<Vec<_>>()}))
}

/// Reads ledgers 10 to 49 and checks that they all came, in order.
async fn read(rpc: Rpc) -> Result<(), Fault> {
    let stream = rpc
        .ledgers(10..=49, Network::Testnet)
        .map_ok(|ledger| ledger.sequence);
    let sequences: Vec<_> = stream.try_collect().await.map_err(|error| error.fault)?;
    assert_eq!(sequences, (10..=49).collect::<Vec<_>>());
    Ok(())
}

#[tokio::test]
async fn pages_start_small_grow_and_stop_at_the_end_of_the_range() {
    let chain = chain(0);
    let server =
        Server::start(move |request, _| page(&chain, start(request), limit(request))).await;
    read(server.rpc()).await.unwrap();
    assert_eq!(
        server.requests().iter().map(limit).collect::<Vec<_>>(),
        [4, 32, 4]
    );
}

#[tokio::test]
async fn short_long_and_empty_pages_are_survived() {
    let chain = chain(0);
    let server = Server::start(move |request, earlier| match request["method"].as_str() {
        Some("getHealth") => health(1, 59),
        _ => page(&chain, start(request), [1, 0, 0, 3, 2, 60][earlier % 6]),
    })
    .await;
    read(server.rpc()).await.unwrap();
}

#[tokio::test]
async fn pages_shrink_when_they_are_too_much_for_the_server() {
    let overloads: [fn() -> Option<Response>; 3] = [
        || reply(StatusCode::GATEWAY_TIMEOUT),
        || refusal(-32001, "time limit"),
        || None,
    ];
    for overload in overloads {
        let chain = chain(0);
        let server = Server::start(move |request, _| match limit(request) {
            1 => page(&chain, start(request), 60),
            _ => overload(),
        })
        .await;
        let patience = Patience {
            timeout: Duration::from_secs(3),
            ..QUICK
        };
        read(server.rpc().with_patience(patience)).await.unwrap();
        assert_eq!(
            server
                .requests()
                .iter()
                .filter(|request| limit(request) > 1)
                .count(),
            1
        );
    }
}

#[tokio::test]
async fn a_gap_or_a_second_chain_is_an_error() {
    let mut gapped = chain(0);
    gapped.remove(20);
    let spliced = [&chain(0)[..20], &chain(1)[20..]].concat();
    for (chain, error) in [
        (
            gapped,
            LedgerError::Sequence {
                expected: 20,
                found: 21,
            },
        ),
        (spliced, LedgerError::Link(20)),
    ] {
        let server = Server::start(move |request, _| page(&chain, start(request), 60)).await;
        assert_eq!(read(server.rpc()).await, Err(Fault::Inconsistent(error)));
    }
}

#[tokio::test]
async fn a_range_that_the_server_lacks_is_named_and_never_ends_the_stream_early() {
    for (oldest, latest, fault) in [
        (
            30,
            59,
            Fault::Pruned {
                wanted: 10,
                oldest: 30,
            },
        ),
        (
            1,
            39,
            Fault::Behind {
                wanted: 40,
                latest: 39,
            },
        ),
    ] {
        for refuses in [true, false] {
            let chain = chain(0);
            let server = Server::start(move |request, _| match request["method"].as_str() {
                Some("getHealth") => health(oldest, latest),
                _ if (oldest..=latest).contains(&(start(request) as u32)) => {
                    page(&chain[..=latest as usize], start(request), limit(request))
                }
                _ if refuses => refusal(-32600, "start ledger out of range"),
                _ => result(json!({"ledgers": null})),
            })
            .await;
            assert_eq!(read(server.rpc()).await, Err(fault.clone()));
        }
    }
}
