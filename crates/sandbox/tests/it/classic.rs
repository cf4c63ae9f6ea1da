//! Create-account, account-merge, change-trust, payment and bump-sequence, and Friendbot.

use serde_json::Value;
use stellar_xdr::*;

use crate::support::*;

fn credit(issuer: &Key) -> AlphaNum4 {
    AlphaNum4 {
        asset_code: AssetCode4(*b"GOLD"),
        issuer: issuer.id(),
    }
}

fn trust(issuer: &Key, limit: i64) -> OperationBody {
    let line = ChangeTrustAsset::CreditAlphanum4(credit(issuer));
    OperationBody::ChangeTrust(ChangeTrustOp { line, limit })
}

fn merge(heir: &Key) -> OperationBody {
    OperationBody::AccountMerge(heir.id().into())
}

fn create(account: &Key, starting_balance: i64) -> OperationBody {
    OperationBody::CreateAccount(CreateAccountOp {
        destination: account.id(),
        starting_balance,
    })
}

#[tokio::test]
async fn operations_give_the_documented_results() {
    let net = Net::start().await;
    let (issuer, alice, bob) = (net.user(1).await, net.user(2).await, net.user(3).await);
    let (poor, nobody) = (Key::new(4), Key::new(5));
    let gold = |to, amount| payment(to, Asset::CreditAlphanum4(credit(&issuer)), amount);
    let steps = [
        (&alice, create(&poor, XLM - 1), "LowReserve"),
        (&alice, create(&poor, 99 * XLM), "Underfunded"),
        (&alice, create(&bob, XLM), "AlreadyExist"),
        (&alice, create(&poor, XLM + 1000), "Success"),
        (&poor, trust(&issuer, 10), "LowReserve"),
        (&poor, payment(&bob, Asset::Native, 1000), "Underfunded"),
        (&alice, payment(&nobody, Asset::Native, 1), "NoDestination"),
        (&issuer, gold(&alice, 5), "NoTrust"),
        (&alice, trust(&nobody, 10), "NoIssuer"),
        (&alice, trust(&issuer, 10), "Success"),
        (&issuer, gold(&alice, 11), "LineFull"),
        (&issuer, gold(&alice, 10), "Success"),
        (&alice, trust(&issuer, 9), "InvalidLimit"),
        (&bob, gold(&issuer, 1), "SrcNoTrust"),
        (&alice, gold(&issuer, 11), "Underfunded"),
        (&alice, gold(&issuer, 10), "Success"),
        (&alice, trust(&issuer, 0), "Success"),
        (&issuer, gold(&alice, 1), "NoTrust"),
        (&poor, merge(&nobody), "NoAccount"),
        (&alice, merge(&bob), "HasSubEntries"),
        (&poor, merge(&bob), "Success"),
        (&alice, payment(&poor, Asset::Native, 1), "NoDestination"),
    ];
    for (index, (source, body, code)) in steps.into_iter().enumerate() {
        let tx = net.draft(source, vec![body]).await;
        let (result, _) = net.apply(&sign(tx, &[source])).await;
        assert_eq!(codes(&result.result), [code], "step {index}");
    }
    assert_eq!(net.account(&alice).await.num_sub_entries, 1);

    for (body, code) in [
        (payment(&bob, Asset::Native, 0), "Malformed"),
        (create(&alice, XLM), "Malformed"),
        (trust(&alice, 1), "Malformed"),
        (merge(&alice), "Malformed"),
        (OperationBody::Inflation, "OpNotSupported"),
    ] {
        let tx = net.draft(&alice, vec![body]).await;
        assert_eq!(codes(&net.refusal(&sign(tx, &[&alice])).await), [code]);
    }
}

#[tokio::test]
async fn a_failed_transaction_is_included_and_charged_and_changes_nothing_else() {
    let net = Net::start().await;
    let (alice, bob) = (net.user(1).await, net.user(2).await);
    let pay = |amount| payment(&bob, Asset::Native, amount);
    let tx = net.draft(&alice, vec![pay(5), pay(100 * XLM)]).await;
    let envelope = sign(tx.clone(), &[&alice]);
    let (result, meta) = net.apply(&envelope).await;

    assert_eq!(net.lookup(&envelope).await["status"], "FAILED");
    assert_eq!(codes(&result.result), ["Success", "Underfunded"]);
    assert!(meta.operations.is_empty());
    let alice = net.account(&alice).await;
    assert_eq!(
        (alice.balance, alice.seq_num),
        (100 * XLM - 200, tx.seq_num)
    );
    assert_eq!(net.account(&bob).await.balance, 100 * XLM);
}

#[tokio::test]
async fn bumping_the_sequence_retires_a_signed_transaction() {
    let net = Net::start().await;
    let alice = net.user(1).await;
    let mut later = net
        .draft(&alice, vec![payment(&alice, Asset::Native, 1)])
        .await;
    later.seq_num.0 += 1;
    let bump = OperationBody::BumpSequence(BumpSequenceOp {
        bump_to: later.seq_num.clone(),
    });
    net.apply(&sign(net.draft(&alice, vec![bump]).await, &[&alice]))
        .await;
    let refusal = net.refusal(&sign(later, &[&alice])).await;
    assert_eq!(refusal, TransactionResultResult::TxBadSeq);
}

#[tokio::test]
async fn friendbot_funds_an_account_once_on_any_cadence() {
    for ledger_ms in [None, Some(20)] {
        let net = Net::with(counterfoil_sandbox::Config {
            ledger_ms,
            ..Default::default()
        })
        .await;
        let ask = async |address: &str| {
            let url = format!("{}?addr={address}", net.friendbot_url());
            let response = net.http.get(url).send().await.unwrap();
            (
                response.status().as_u16(),
                response.json::<Value>().await.unwrap(),
            )
        };
        let (alice, bob) = (Key::new(1), Key::new(2));
        let addresses = (alice.address(), bob.address());
        let (first, second) = tokio::join!(ask(&addresses.0), ask(&addresses.1));
        assert_eq!((first.0, second.0), (200, 200));
        let account = net.account(&alice).await;
        assert_eq!(account.balance, 10_000 * XLM);
        assert_eq!(first.1["ledger"], account.seq_num.0 >> 32);

        let (status, problem) = ask(&addresses.0).await;
        assert_eq!(status, 400);
        assert!(
            problem["detail"]
                .as_str()
                .unwrap()
                .starts_with("createAccountAlreadyExist")
        );
        assert_eq!(ask("nonsense").await.0, 400);
    }
}
