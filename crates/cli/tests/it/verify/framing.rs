//! The service is correct. A signer, who holds the payer's key and binds every nonce rightly,
//! files a payment under a label that does not describe it.

use counterfoil_checks::{address_entries, envelope_of, settlement};
use counterfoil_network::{Rpc, Submitted};
use counterfoil_record::{Exchange, Instrument, Payment, Record, Status};
use counterfoil_verify::Conclusion::{Inconclusive, Refuted};
use counterfoil_verify::Step;
use counterfoil_wire::authorization::{
    Transfer, address_credentials_mut, entry_call, envelope, invoke_transaction, sign_entry,
    sign_envelope, sponsored_transaction, with_resources,
};
use counterfoil_wire::channel::{Commitment, CommitmentKey, parse_channel};
use counterfoil_wire::stellar::{Network, parse_address};
use stellar_xdr::{OperationBody, ScVal, SorobanAuthorizationEntry};

use super::forger::*;
use super::{Evidence, X402};
use crate::support::World;

const NOT_UNDERPAID: &str = "is filed as one that pays less than the price";

/// A true run in which one bad payment was refused, and the means to make it look taken.
struct Frame {
    world: World,
    honest: Evidence,
    payment: Payment,
    /// The run's first valid payment.
    valid: Payment,
}

impl Frame {
    fn of(command: &str, fixture: &str, check: &str, label: &str) -> Self {
        let world = World::new();
        let honest = Evidence::of(&world, command, fixture, &["--only", check]);
        assert_eq!(honest.record.check(check).unwrap().status, Status::Pass);
        let find = |is: &dyn Fn(&Payment) -> bool| {
            let mut payments = honest.record.payments.iter();
            payments.find(|it| is(it)).unwrap().clone()
        };
        Self {
            payment: find(&|it| it.check == check && it.probe == label),
            valid: find(&|it| settlement_of(&honest.record, it).is_some() || it.probe == "voucher"),
            world,
            honest,
        }
    }

    /// Pays the full price under the bad payment's nonce, on the real chain, and records that as
    /// served. Returns the record and the entry that settled.
    fn paid_in_full(&self) -> (Evidence, SorobanAuthorizationEntry) {
        let (world, transfer) = (&self.world, transfer_of(&self.valid));
        let payer = key_of(&transfer.from.to_string());
        let rpc = Rpc::new(world.sandbox.rpc_url()).unwrap();
        let (entry, included) = world.runtime.block_on(async {
            let expiry = rpc.latest_ledger().await.unwrap().sequence + 5;
            let entry = signed(&self.payment, &transfer, Some(expiry));
            let account = rpc.account(&payer.address()).await.unwrap().unwrap();
            let (source, sequence) = (payer.muxed_account(), account.seq_num.0 + 1);
            let call =
                invoke_transaction(source, sequence, transfer.to_call(), vec![entry.clone()]);
            let simulated = rpc
                .simulate(&envelope(call.clone()))
                .await
                .unwrap()
                .unwrap();
            let priced = envelope(with_resources(call, simulated.transaction_data, 10_000));
            let whole = sign_envelope(priced, &payer, Network::Testnet);
            let submitted = rpc.submit_and_wait(&whole, Network::Testnet).await.unwrap();
            world.sandbox.close_ledgers(128).await.unwrap();
            let Submitted::Included(included) = submitted else {
                panic!("the payment was rejected");
            };
            (entry, included)
        });
        assert!(included.applied.succeeded());
        let forged = self
            .honest
            .ending_at(world, included.ledger)
            .edited(|record| {
                let hash = hex::decode(&record.run.ledgers.as_ref().unwrap().last_hash).unwrap();
                let settled =
                    settlement(&included.applied, included.ledger, hash.try_into().unwrap());
                record.settlements.push(settled.unwrap());
                self.serve(record);
                carry(record, &self.payment, entry.clone());
            });
        (forged, entry)
    }

    /// Gives the bad payment the answer that the valid one got.
    fn serve(&self, record: &mut Record) {
        let answer = sendings(record, &self.valid)
            .last()
            .unwrap()
            .response
            .clone();
        sendings(record, &self.payment).for_each(|it| it.response.clone_from(&answer));
    }

    /// Asserts that the record is refuted, and that its check blames nobody.
    #[track_caller]
    fn is_refuted(&self, forged: &Evidence, words: &str) {
        let forged = forged.rejudged();
        forged.is(&self.world, Refuted, Step::Evidence, words);
        let check = forged.record.check(&self.payment.check).unwrap();
        assert_eq!(check.status, Status::Error, "{check:?}");
    }
}

pub(super) fn transfer_of(payment: &Payment) -> Transfer {
    let envelope = envelope_of(payment).unwrap();
    let (entry, _) = address_entries(&envelope).next().unwrap();
    entry_call(entry).unwrap().try_into().unwrap()
}

/// An entry for this transfer with a payment's nonce and, unless another is given, its expiry.
pub(super) fn signed(
    like: &Payment,
    transfer: &Transfer,
    expiry: Option<u32>,
) -> SorobanAuthorizationEntry {
    let envelope = envelope_of(like).unwrap();
    let (_, old) = address_entries(&envelope).next().unwrap();
    let (key, expiry) = (
        key_of(&transfer.from.to_string()),
        expiry.unwrap_or(old.signature_expiration_ledger),
    );
    sign_entry(
        transfer.invocation(),
        &key,
        old.nonce,
        expiry,
        Network::Testnet,
    )
}

/// Makes the record's copy of a payment one of this entry.
pub(super) fn carry(record: &mut Record, payment: &Payment, entry: SorobanAuthorizationEntry) {
    let call = entry_call(&entry).unwrap().clone();
    rewrite(record, &payment.id, |transaction| {
        *transaction = sponsored_transaction(call, vec![entry]);
    });
}

fn expiry_of(entry: &mut SorobanAuthorizationEntry) -> u32 {
    address_credentials_mut(entry)
        .unwrap()
        .signature_expiration_ledger
}

#[test]
fn an_x402_payment_in_full_filed_as_half() {
    let frame = Frame::of("test", "x402", "X402-09", "half");
    let (forged, mut entry) = frame.paid_in_full();
    frame.is_refuted(&forged, NOT_UNDERPAID);

    // The record's copy is put right, but the chain still holds the payer's signature.
    let half = transfer_of(&frame.payment);
    let half = signed(&frame.payment, &half, Some(expiry_of(&mut entry)));
    let misstated = forged.edited(|record| carry(record, &frame.payment, half));
    frame.is_refuted(&misstated, "is not the one that the chain shows");
}

#[test]
fn a_facilitator_paid_in_full_under_the_label_half() {
    let frame = Frame::of("facilitator", "facilitator", "FAC-11", "half");
    frame.is_refuted(&frame.paid_in_full().0, NOT_UNDERPAID);
}

#[test]
fn a_charge_paid_in_full_under_the_label_other_recipient() {
    let frame = Frame::of("mpp-charge", "mpp-charge", "MPP-33", "other-recipient");
    let words = "is filed as one that pays another account";
    frame.is_refuted(&frame.paid_in_full().0, words);
}

#[test]
fn a_charge_whose_challenge_was_never_altered() {
    let frame = Frame::of("mpp-charge", "mpp-charge", "MPP-26", "invented-id");
    let forged = frame.paid_in_full().0.edited(|record| {
        let issued = record.exchange(&frame.payment.challenge).unwrap();
        let headers = &issued.response.as_ref().unwrap().headers;
        let real = counterfoil_checks::mpp::chosen(headers, record.run.suite, Network::Testnet);
        let real = real.unwrap().id;
        for first in ['a', 'b'] {
            let invented = format!("{first}{}", &real[1..]);
            sendings(record, &frame.payment).for_each(|it| substitute_in(it, &invented, &real));
        }
    });
    frame.is_refuted(&forged, "is filed as one that answers an altered challenge");
}

#[test]
fn a_voucher_for_the_full_price_filed_as_short() {
    let frame = Frame::of("mpp-channel", "mpp-channel", "MPP-11", "short");
    let key = &frame.world.fixtures.env()["COMMITMENT_SECRET_HEX"];
    let forged = frame.honest.edited(|record| {
        frame.serve(record);
        let mut payments = record.payments.iter_mut();
        let voucher = payments.find(|it| it.id == frame.payment.id).unwrap();
        let Instrument::Voucher {
            channel,
            amount,
            signature,
            ..
        } = &mut voucher.instrument
        else {
            panic!("not a voucher");
        };
        let full = Commitment {
            channel: parse_channel(channel).unwrap(),
            network: Network::Testnet,
            amount: amount.parse::<i128>().unwrap() + 1,
        };
        let signed = hex::encode(full.sign(&CommitmentKey::from_hex(key).unwrap()));
        let changes = [(amount, full.amount.to_string()), (signature, signed)]
            .map(|(field, new)| (std::mem::replace(field, new.clone()), new));
        let resend = |exchange: &mut Exchange| {
            for (old, new) in &changes {
                substitute_in(exchange, &format!("\"{old}\""), &format!("\"{new}\""));
            }
        };
        sendings(record, &frame.payment).for_each(resend);
    });
    frame.is_refuted(&forged, NOT_UNDERPAID);
}

#[test]
fn a_payment_that_settled_had_not_expired_whenever_it_is_said_to_have_been_signed() {
    let frame = Frame::of("test", "x402", "X402-10", "expired");
    let (forged, mut entry) = frame.paid_in_full();
    let postdated = forged.edited(|record| {
        record.payments.last_mut().unwrap().signed_ledger = expiry_of(&mut entry) + 5;
    });
    frame.is_refuted(&postdated, "is filed as one that had expired");
}

#[test]
fn a_corrupted_signature_that_holds_on_the_chain_blames_nobody() {
    let frame = Frame::of("test", "x402", "X402-07", "corrupted");
    let (forged, mut entry) = frame.paid_in_full();
    let elsewhere = signed(&frame.valid, &transfer_of(&frame.valid), None);
    let wrong = address_credentials_mut(&mut elsewhere.clone())
        .unwrap()
        .signature
        .clone();
    address_credentials_mut(&mut entry).unwrap().signature = wrong;
    let repaired = forged.edited(|record| carry(record, &frame.payment, entry));
    let repaired = repaired.rejudged();
    repaired.is(
        &frame.world,
        Inconclusive,
        Step::Evidence,
        "nothing shows which of them was sent",
    );
    let check = repaired.record.check("X402-07").unwrap();
    assert_eq!(check.status, Status::Error);
    assert!(check.detail.contains("repaired"), "{check:?}");
}

#[test]
fn a_valid_payment_that_is_not_and_a_refusal_earned_by_a_second_defect() {
    let refuted = |forged: Evidence, words| {
        (forged.rejudged()).is(&X402.world, Refuted, Step::Evidence, words);
    };
    let valid = payment(&X402.never_settles.record, "X402-06");
    let in_xlm = Transfer {
        token: parse_address(Network::Testnet.xlm()).unwrap(),
        ..transfer_of(&valid)
    };
    let in_xlm = signed(&valid, &in_xlm, None);
    refuted(
        (X402.never_settles).edited(|record| carry(record, &valid, in_xlm)),
        "is in another asset, which its probe does not ask for",
    );

    let half = payment(&X402.short.record, "X402-09");
    let unsigned = X402.short.edited(|record| {
        rewrite(record, &half.id, |transaction| {
            for operation in transaction.operations.iter_mut() {
                if let OperationBody::InvokeHostFunction(call) = &mut operation.body {
                    let entries = call.auth.iter_mut().filter_map(address_credentials_mut);
                    entries.for_each(|it| it.signature = ScVal::Void);
                }
            }
        });
    });
    refuted(
        unsigned,
        "lacks a signature, which its probe does not ask for",
    );
}
