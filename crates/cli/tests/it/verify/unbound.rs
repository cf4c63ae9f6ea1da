//! Forgeries that leave every nonce as it is, and use a field beside it to move a verdict.

use counterfoil_record::{ErrorKind, Failure, FailureKind, Obstacle, Record, Status};
use counterfoil_verify::Conclusion::{Inconclusive, Refuted};
use counterfoil_verify::{Conclusion, Step};
use stellar_xdr::{ScVal, SorobanAuthorizedFunction};

use super::forger::*;
use super::{Evidence, X402};

#[track_caller]
fn caught(forged: &Evidence, result: Conclusion, words: &str) {
    (forged.rejudged()).is(&X402.world, result, Step::Evidence, words);
}

fn status(evidence: &Evidence, check: &str) -> Status {
    evidence.rejudged().record.check(check).unwrap().status
}

#[test]
fn a_second_opening_for_the_judges_to_read() {
    let forged = X402.good.edited(|record| {
        let mut opening = record.exchanges[0].clone();
        opening.id = format!("e{}", record.exchanges.len() + 1);
        opening.response.as_mut().unwrap().status = 200;
        record.exchanges.push(opening);
    });
    assert_eq!(status(&forged, "X402-01"), Status::Fail);
    caught(&forged, Refuted, "labelled as the run's opening");

    let relabelled = forged.edited(|record| record.exchanges[0].probe.push('x'));
    caught(&relabelled, Refuted, "not the request that opens a run");
}

#[test]
fn an_obstacle_that_has_a_settled_underpayment_skipped() {
    for check in ["X402-01", "X402-05"] {
        let forged = X402.any_amount.edited(|record| {
            record.obstacles.push(Obstacle {
                check: check.to_owned(),
                kind: ErrorKind::Harness,
                detail: "invented".to_owned(),
            });
        });
        assert_eq!(status(&forged, "X402-09"), Status::Skip);
        caught(&forged, Refuted, "need it to have passed");
    }
}

#[test]
fn a_settled_payment_listed_with_another_amount() {
    let forged = X402.short.edited(|record| {
        rewrite(record, &payment(record, "X402-06").id, |transaction| {
            let first = transaction.operations.iter_mut().next().unwrap();
            let stellar_xdr::OperationBody::InvokeHostFunction(operation) = &mut first.body else {
                panic!("a payment is a contract call")
            };
            let entry = operation.auth.iter_mut().next().unwrap();
            if let SorobanAuthorizedFunction::ContractFn(call) = &mut entry.root_invocation.function
            {
                *call.args.iter_mut().last().unwrap() = ScVal::from(1_i128);
            }
        });
    });
    caught(&forged, Refuted, "signed for another call");
}

#[test]
fn a_settled_payment_listed_with_a_bad_signature() {
    let forged = X402.short.edited(|record| {
        let id = payment(record, "X402-06").id;
        rewrite(record, &id, |transaction| {
            let first = transaction.operations.iter_mut().next().unwrap();
            let stellar_xdr::OperationBody::InvokeHostFunction(operation) = &mut first.body else {
                panic!("a payment is a contract call")
            };
            let entry = operation.auth.iter_mut().next().unwrap();
            counterfoil_wire::authorization::address_credentials_mut(entry)
                .unwrap()
                .signature = ScVal::Void;
        });
    });
    caught(&forged, Inconclusive, "listed with a bad signature");
}

#[test]
fn an_exchange_at_odds_with_its_payment_or_itself() {
    let forged = |edit: fn(&mut Record, usize)| {
        X402.short.edited(|record| {
            let paid = record.exchanges.iter().rposition(|it| it.payment.is_some());
            edit(record, paid.unwrap());
        })
    };
    let disowned = forged(|record, at| record.exchanges[at].payment = None);
    caught(&disowned, Refuted, "does not say so");
    let early = forged(|record, at| record.exchanges[at].answered_ledger = Some(0));
    caught(&early, Refuted, "before its payment was signed");
    let both = forged(|record, at| {
        let (kind, detail) = (FailureKind::Dropped, String::new());
        record.exchanges[at].failure = Some(Failure { kind, detail });
    });
    caught(&both, Refuted, "both an answer and a reason");
}
