//! Which envelopes get in, and the code for each one that does not.

use serde_json::json;
use stellar_xdr::{TransactionResultResult as Code, *};

use crate::support::*;

fn conditions(change: impl FnOnce(&mut PreconditionsV2)) -> Preconditions {
    let mut conditions = PreconditionsV2::default();
    change(&mut conditions);
    Preconditions::V2(conditions)
}

fn ledgers(min_ledger: u32, max_ledger: u32) -> Preconditions {
    conditions(|it| {
        it.ledger_bounds = Some(LedgerBounds {
            min_ledger,
            max_ledger,
        })
    })
}

#[tokio::test]
async fn each_fault_is_refused_with_its_code_and_costs_nothing() {
    let net = Net::start().await;
    let (alice, bob) = (net.user(1).await, net.user(2).await);
    net.apply(&net.tip(&alice, &bob).await).await;
    let before = net.account(&alice).await;
    let next = net.latest_ledger().await.unwrap() + 1;
    let good = net
        .draft(&alice, vec![payment(&bob, Asset::Native, 7)])
        .await;
    let changed = |change: &dyn Fn(&mut Transaction)| {
        let mut tx = good.clone();
        change(&mut tx);
        sign(tx, &[&alice])
    };
    let when = |cond: Preconditions| changed(&|tx| tx.cond = cond.clone());
    let cosigned = [SignerKey::Ed25519(Uint256(bob.public()))]
        .try_into()
        .unwrap();
    let for_another_network = TransactionEnvelope::Tx(TransactionV1Envelope {
        tx: good.clone(),
        signatures: [alice.sign(good.hash([7; 32]).unwrap())]
            .try_into()
            .unwrap(),
    });
    let cases = [
        (sign(good.clone(), &[]), Code::TxBadAuth),
        (sign(good.clone(), &[&bob]), Code::TxBadAuth),
        (for_another_network, Code::TxBadAuth),
        (
            when(conditions(|it| it.extra_signers = cosigned)),
            Code::TxBadAuth,
        ),
        (sign(good.clone(), &[&alice, &bob]), Code::TxBadAuthExtra),
        (sign(good.clone(), &[&alice, &alice]), Code::TxBadAuthExtra),
        (changed(&|tx| tx.seq_num.0 -= 1), Code::TxBadSeq),
        (changed(&|tx| tx.seq_num.0 += 1), Code::TxBadSeq),
        (when(valid_between(0, wall_clock() - 1)), Code::TxTooLate),
        (
            when(valid_between(wall_clock() + 3600, 0)),
            Code::TxTooEarly,
        ),
        (when(ledgers(0, next)), Code::TxTooLate),
        (when(ledgers(next + 1, 0)), Code::TxTooEarly),
        (
            when(conditions(|it| it.min_seq_ledger_gap = 2)),
            Code::TxBadMinSeqAgeOrGap,
        ),
        (
            when(conditions(|it| it.min_seq_age = Duration(3600))),
            Code::TxBadMinSeqAgeOrGap,
        ),
        (changed(&|tx| tx.fee = 99), Code::TxInsufficientFee),
        (
            changed(&|tx| tx.fee = 99 * XLM as u32),
            Code::TxInsufficientBalance,
        ),
        (
            changed(&|tx| tx.source_account = Key::new(9).id().into()),
            Code::TxNoAccount,
        ),
        (
            changed(&|tx| tx.operations = VecM::default()),
            Code::TxMissingOperation,
        ),
        (
            changed(&|tx| tx.ext = TransactionExt::V1(Default::default())),
            Code::TxMalformed,
        ),
    ];
    for (index, (envelope, code)) in cases.into_iter().enumerate() {
        assert_eq!(net.refusal(&envelope).await, code, "case {index}");
    }
    assert_eq!(net.account(&alice).await, before);
    assert_eq!(net.latest_ledger().await.unwrap(), next - 1);

    let (result, _) = net.apply(&when(ledgers(next, next + 1))).await;
    assert_eq!(codes(&result.result), ["Success"]);
}

#[tokio::test]
async fn an_operation_needs_its_own_source_to_sign() {
    let net = Net::start().await;
    let (alice, bob) = (net.user(1).await, net.user(2).await);
    let mut tx = net
        .draft(&alice, vec![payment(&alice, Asset::Native, 5)])
        .await;
    let mut operation = tx.operations[0].clone();
    operation.source_account = Some(bob.id().into());
    tx.operations = [operation].try_into().unwrap();

    assert_eq!(
        codes(&net.refusal(&sign(tx.clone(), &[&alice])).await),
        ["OpBadAuth"]
    );
    net.apply(&sign(tx, &[&bob, &alice])).await;
    assert_eq!(net.account(&bob).await.balance, 100 * XLM - 5);
}

#[tokio::test]
async fn a_source_has_one_pending_transaction_until_it_is_outbid_tenfold() {
    let net = Net::manual().await;
    let (alice, bob) = (net.user(1).await, net.user(2).await);
    let first = net.tip(&alice, &bob).await;
    assert_eq!(net.send(&first).await["status"], "PENDING");
    assert_eq!(net.send(&first).await["status"], "DUPLICATE");
    assert_eq!(net.lookup(&first).await["status"], "NOT_FOUND");

    let mut second = net
        .draft(&alice, vec![payment(&bob, Asset::Native, 2)])
        .await;
    let rival = sign(second.clone(), &[&alice]);
    second.seq_num.0 += 1;
    assert_eq!(net.send(&rival).await["status"], "TRY_AGAIN_LATER");
    assert_eq!(
        net.send(&sign(second, &[&alice])).await["status"],
        "TRY_AGAIN_LATER"
    );

    assert_eq!(
        net.refusal(&fee_bump(&rival, &bob, 1999, &bob)).await,
        Code::TxInsufficientFee
    );
    assert_eq!(
        net.send(&fee_bump(&rival, &bob, 2000, &bob)).await["status"],
        "PENDING"
    );
    net.close_ledgers(1).await.unwrap();
    assert_eq!(net.lookup(&first).await["status"], "NOT_FOUND");
    assert_eq!(net.lookup(&rival).await["status"], "SUCCESS");
}

#[tokio::test]
async fn a_transaction_that_expires_while_pending_is_dropped() {
    let net = Net::manual().await;
    let (alice, bob) = (net.user(1).await, net.user(2).await);
    let mut tx = net
        .draft(&alice, vec![payment(&bob, Asset::Native, 1)])
        .await;
    tx.cond = ledgers(0, net.latest_ledger().await.unwrap() + 2);
    let envelope = sign(tx, &[&alice]);
    assert_eq!(net.send(&envelope).await["status"], "PENDING");
    net.close_empty_set_ledger().await.unwrap();
    net.close_ledgers(1).await.unwrap();
    assert_eq!(net.lookup(&envelope).await["status"], "NOT_FOUND");
    assert_eq!(net.account(&alice).await.balance, 100 * XLM);
}

#[tokio::test]
async fn a_fee_bump_pays_for_the_inner_transaction_and_has_two_names() {
    let net = Net::start().await;
    let (alice, sponsor) = (net.user(1).await, net.user(2).await);
    let inner = net.tip(&alice, &alice).await;
    let stranger = Key::new(9);
    for (bump, code) in [
        (fee_bump(&inner, &sponsor, 200, &alice), Code::TxBadAuth),
        (
            fee_bump(&inner, &sponsor, 199, &sponsor),
            Code::TxInsufficientFee,
        ),
        (fee_bump(&inner, &sponsor, -1, &sponsor), Code::TxMalformed),
        (
            fee_bump(&inner, &sponsor, i64::MAX, &sponsor),
            Code::TxInsufficientBalance,
        ),
        (
            fee_bump(&inner, &stranger, 200, &stranger),
            Code::TxNoAccount,
        ),
    ] {
        assert_eq!(net.refusal(&bump).await, code);
    }

    let bump = fee_bump(&inner, &sponsor, 5000, &sponsor);
    let (result, _) = net.apply(&bump).await;
    assert!(matches!(result.result, Code::TxFeeBumpInnerSuccess(_)));
    assert_eq!(result.fee_charged, 200);
    assert_eq!(net.account(&sponsor).await.balance, 100 * XLM - 200);
    assert_eq!(net.account(&alice).await.balance, 100 * XLM);
    let by_inner_hash = net.lookup(&inner).await;
    assert_eq!(by_inner_hash["envelopeXdr"], json!(encode(&bump)));
    assert_eq!(by_inner_hash["feeBump"], true);

    let Code::TxFeeBumpInnerFailed(again) = net
        .refusal(&fee_bump(&inner, &sponsor, 300, &sponsor))
        .await
    else {
        panic!("the inner transaction was not blamed");
    };
    assert_eq!(again.result.result, InnerTransactionResultResult::TxBadSeq);
}
