//! The history archive: its layout, when files appear, and who signed them.

use std::io::Read;

use counterfoil_sandbox::Config;
use ed25519_dalek::VerifyingKey;
use flate2::read::GzDecoder;
use serde_json::Value;
use stellar_xdr::*;

use crate::support::*;

async fn get(net: &Net, path: &str) -> reqwest::Response {
    net.http
        .get(format!("{}/{path}", net.archive_url()))
        .send()
        .await
        .unwrap()
}

async fn current_ledger(net: &Net) -> Value {
    let state = get(net, ".well-known/stellar-history.json").await;
    state.json::<Value>().await.unwrap()["currentLedger"].take()
}

/// The records of the checkpoint of ledgers 1024 to 1087.
async fn records<T: ReadXdr>(net: &Net, kind: &str) -> Vec<T> {
    let file = get(net, &format!("{kind}/00/00/04/{kind}-0000043f.xdr.gz")).await;
    let mut bytes = Vec::new();
    GzDecoder::new(&*file.bytes().await.unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    let (mut rest, mut records) = (bytes.as_slice(), Vec::new());
    while let Some((mark, body)) = rest.split_first_chunk() {
        let (record, after) = body.split_at((u32::from_be_bytes(*mark) - (1 << 31)) as usize);
        records.push(T::from_xdr(record, Limits::depth(500)).unwrap());
        rest = after;
    }
    records
}

#[tokio::test]
async fn a_checkpoint_is_published_only_once_complete() {
    let net = Net::start().await;
    let path = "ledger/00/00/04/ledger-0000043f.xdr.gz";
    assert_eq!(net.close_ledgers(62).await.unwrap(), 1086);
    assert_eq!(get(&net, path).await.status(), 404);
    assert_eq!(current_ledger(&net).await, 0);
    net.close_ledgers(1).await.unwrap();
    assert_eq!(get(&net, path).await.status(), 200);
    assert_eq!(current_ledger(&net).await, 1087);
    net.close_ledgers(63).await.unwrap();
    assert_eq!(current_ledger(&net).await, 1087);
    for absent in [
        "ledger/00/00/04/ledger-00000440.xdr.gz",
        "ledger/00/00/03/ledger-000003ff.xdr.gz",
        "ledger/00/00/05/ledger-0000043f.xdr.gz",
        "bucket/00/00/04/bucket-0000043f.xdr.gz",
    ] {
        assert_eq!(get(&net, absent).await.status(), 404, "{absent}");
    }
}

#[tokio::test]
async fn the_archive_outlives_retention_and_the_validator_signs_every_slot() {
    let net = Net::with(Config {
        retention_ledgers: 5,
        ..Config::default()
    })
    .await;
    let alice = net.user(1).await;
    net.apply(&net.tip(&alice, &alice).await).await;
    let busy = net.ledgers(1025).await.remove(0);
    net.close_empty_set_ledger().await.unwrap();
    net.close_ledgers(61).await.unwrap();

    let headers: Vec<LedgerHeaderHistoryEntry> = records(&net, "ledger").await;
    assert_eq!((headers.len(), &headers[1]), (64, &busy.ledger_header));
    let [set] = &records::<TransactionHistoryEntry>(&net, "transactions").await[..] else {
        panic!("only one ledger has transactions");
    };
    assert_eq!(
        (set.ledger_seq, &set.ext),
        (1025, &TransactionHistoryEntryExt::V1(busy.tx_set))
    );
    let [results] = &records::<TransactionHistoryResultEntry>(&net, "results").await[..] else {
        panic!("only one ledger has results");
    };
    assert_eq!(
        hash_of(&results.tx_result_set),
        headers[1].header.tx_set_result_hash
    );

    let NodeId(PublicKey::PublicKeyTypeEd25519(key)) = net.validator().parse().unwrap();
    let key = VerifyingKey::from_bytes(&key.0).unwrap();
    let slots: Vec<ScpHistoryEntry> = records(&net, "scp").await;
    assert_eq!(slots.len(), 64);
    for (ScpHistoryEntry::V0(slot), entry) in slots.iter().zip(&headers) {
        let ScpEnvelope {
            statement,
            signature,
        } = &slot.ledger_messages.messages[0];
        let ScpStatementPledges::Externalize(pledge) = &statement.pledges else {
            panic!("not an EXTERNALIZE");
        };
        assert_eq!(statement.slot_index, u64::from(entry.header.ledger_seq));
        assert_eq!(
            pledge.commit.value.to_vec(),
            entry.header.scp_value.to_xdr(Limits::none()).unwrap()
        );
        let statement = statement.to_xdr(Limits::none()).unwrap();
        let signed = [&network_id()[..], &[0, 0, 0, 1], &statement].concat();
        key.verify_strict(&signed, &signature.as_slice().try_into().unwrap())
            .unwrap();
    }
}
