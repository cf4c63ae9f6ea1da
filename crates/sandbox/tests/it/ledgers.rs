//! Every hash that links one ledger to the next, on each kind of ledger.

use counterfoil_sandbox::Config;
use stellar_xdr::*;

use crate::support::*;

fn assert_chained(ledgers: &[LedgerCloseMetaV2]) {
    for pair in ledgers.windows(2) {
        let (previous, ledger) = (&pair[0].ledger_header, &pair[1]);
        let header = &ledger.ledger_header.header;
        assert_eq!(ledger.ledger_header.hash, hash_of(header));
        assert_eq!(header.previous_ledger_hash, hash_of(&previous.header));
        assert_eq!(header.ledger_seq, previous.header.ledger_seq + 1);
        let pairs: Vec<_> = ledger
            .tx_processing
            .iter()
            .map(|it| it.result.clone())
            .collect();
        let results = TransactionResultSet {
            results: pairs.try_into().unwrap(),
        };
        assert_eq!(header.tx_set_result_hash, hash_of(&results));
        let GeneralizedTransactionSet::V1(set) = &ledger.tx_set;
        let (set_hash, builds_on) = match &header.scp_value.ext {
            StellarValueExt::EmptyTxSet(it) => (Hash([0; 32]), &it.previous_ledger_hash),
            StellarValueExt::EmptyTxSetMs(it) => (Hash([0; 32]), &it.previous_ledger_hash),
            _ => (hash_of(&ledger.tx_set), &set.previous_ledger_hash),
        };
        assert_eq!(
            (&header.scp_value.tx_set_hash, builds_on),
            (&set_hash, &previous.hash)
        );
    }
}

#[tokio::test]
async fn ledgers_of_every_kind_are_chained() {
    for (signed_ms_headers, expected) in [
        (false, ["Signed", "EmptyTxSet", "Signed", "Signed"]),
        (true, ["SignedMs", "EmptyTxSetMs", "SignedMs", "SignedMs"]),
    ] {
        let ledger_ms = Some(3_600_000);
        let net = Net::with(Config {
            signed_ms_headers,
            ledger_ms,
            ..Config::default()
        })
        .await;
        let first = net.latest_ledger().await.unwrap();
        let (alice, bob) = (net.user(1).await, net.user(2).await);
        let call = net
            .prepare(net.transfer(&bob, &alice, bob.sc_address(), 1).await)
            .await;
        let call = sign(call, &[&bob]);
        net.send(&call).await;
        net.send(&net.tip(&alice, &bob).await).await;
        net.close_empty_set_ledger().await.unwrap();
        net.close_ledgers(1).await.unwrap();
        net.close_padded_ledgers(1).await.unwrap();

        let ledgers = net.ledgers(first).await;
        assert_chained(&ledgers);
        let kinds = ledgers
            .iter()
            .map(|it| it.ledger_header.header.scp_value.ext.name());
        assert_eq!(kinds.collect::<Vec<_>>(), expected);
        let counts = ledgers.iter().map(|it| it.tx_processing.len());
        assert_eq!(counts.collect::<Vec<_>>(), [0, 0, 2, 8]);
        assert_eq!(
            net.lookup(&call).await["applicationOrder"],
            2,
            "classic goes first"
        );
        let padded = ledgers[3].to_xdr(Limits::none()).unwrap().len();
        assert!((1_000_000..1_100_000).contains(&padded), "{padded}");
    }
}

#[tokio::test]
async fn a_transaction_waits_out_a_configured_empty_set_ledger() {
    let net = Net::with(Config {
        empty_set_every: Some(2),
        ..Config::default()
    })
    .await;
    let first = net.latest_ledger().await.unwrap();
    let alice = net.user(1).await;
    for _ in 0..2 {
        net.apply(&net.tip(&alice, &alice).await).await;
    }
    let ledgers = net.ledgers(first).await;
    assert_chained(&ledgers);
    assert_eq!(
        ledgers[2].ledger_header.header.scp_value.ext.name(),
        "EmptyTxSet"
    );
    assert_eq!(ledgers[3].tx_processing.len(), 1);
}

#[tokio::test]
async fn each_sandbox_is_its_own_chain() {
    let (one, other) = (Net::start().await, Net::start().await);
    let first = one.latest_ledger().await.unwrap();
    assert_ne!(one.validator(), other.validator());
    assert_ne!(
        one.ledgers(first).await[0].ledger_header.hash,
        other.ledgers(first).await[0].ledger_header.hash
    );
}
