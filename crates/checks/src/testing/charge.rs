//! A run against a correct MPP charge seller.

use chrono::TimeDelta;
use counterfoil_record::Suite;
use counterfoil_wire::authorization::{
    envelope, sign_envelope, sponsored_transaction, valid_until,
};
use counterfoil_wire::mpp::CHARGE;
use counterfoil_wire::stellar::encode_xdr;
use serde_json::{Value, json};
use stellar_xdr::TransactionEnvelope;

use super::mpp::*;
use super::{
    End, FIRST_LEDGER, NETWORK, OTHER_HASH, PRICE, Pay, Protocol, Recorder, STARTED_AT, Script,
    Step, flaws, key,
};
use crate::charge::probe::*;
use crate::facilitator::Flaw;
use crate::{CheckId, id};

pub(crate) struct Charge {
    pub(crate) issuer: Issuer,
    /// How many seconds into the run the first challenge is paid, for MPP-27.
    pub(crate) stale_at: i64,
}

/// A whole transaction of the payer's, with this time bound.
pub(crate) fn whole(pay: &Pay, nonce: i64, max_time: Option<i64>) -> TransactionEnvelope {
    let mut transaction = sponsored_transaction(pay.transfer.to_call(), vec![pay.entry(nonce)]);
    transaction.source_account = pay.signer.muxed_account();
    if let Some(seconds) = max_time {
        transaction = valid_until(transaction, STARTED_AT + seconds);
    }
    sign_envelope(envelope(transaction), &pay.signer, NETWORK)
}

fn own(pay: Pay) -> Pay {
    pay.shaped(|pay, nonce| whole(pay, nonce, Some(300)))
}

impl Script<Charge> {
    pub(crate) fn issuer(&mut self) -> &mut Issuer {
        &mut self.protocol.issuer
    }

    pub(crate) fn terms(&mut self) -> &mut Value {
        &mut self.issuer().terms
    }

    /// The valid payment that the other paying checks build on.
    pub(crate) fn purchase(&mut self) -> &mut Step {
        self.of(id::MPP_01, VALID)
    }

    /// The seller pays no fees, and takes these credentials. Every payment becomes a plain transaction.
    pub(crate) fn unsponsored(&mut self, types: &[&str]) -> &mut Self {
        self.terms()["methodDetails"] =
            json!({"network": NETWORK.caip2(), "credentialTypes": types});
        for step in &mut self.steps {
            step.pay = step.pay.take().map(own);
        }
        self
    }
}

impl Protocol for Charge {
    const SUITE: Suite = Suite::MppCharge;

    fn sound(check: CheckId) -> Script<Self> {
        let terms = json!({
            "amount": PRICE.to_string(),
            "currency": NETWORK.usdc(),
            "recipient": key("payee").address(),
            "methodDetails": {"network": NETWORK.caip2(), "feePayer": true},
        });
        let mut run = Script::new(
            check,
            Self {
                issuer: Issuer::new(CHARGE, terms),
                stale_at: 35,
            },
        );
        free_steps(&mut run);

        let sound = Pay::sound;
        run.add(id::MPP_01, VALID)
            .pays(sound().spent())
            .gets(serves());
        run.add(id::MPP_40, crate::paywall::probe::AFTER_SALE)
            .gets(asks());
        run.add(id::MPP_31, REPLAY)
            .repeats(id::MPP_01, VALID)
            .gets(refuses_challenge());
        run.add(id::MPP_31, USED_PAYMENT)
            .repeats(id::MPP_01, VALID)
            .gets(refuses());
        for (check, label, pay) in [
            (id::MPP_31, USED_CHALLENGE, sound()),
            (id::MPP_26, LOWER_AMOUNT, sound().amount(PRICE / 2)),
            (id::MPP_26, LATER_EXPIRES, sound()),
            (id::MPP_26, INVENTED_ID, sound()),
            (id::MPP_27, STALE, sound()),
        ] {
            run.add(check, label).pays(pay).gets(refuses_challenge());
        }
        run.of(id::MPP_26, LATER_EXPIRES).edits(put_off);
        run.of(id::MPP_26, INVENTED_ID).edits(invent_id);
        for (check, label, pay) in bad_payments() {
            run.add(check, label).pays(pay).gets(refuses());
        }
        for label in PUSHED {
            run.add(id::MPP_36, label).gets(refuses());
        }

        run.add(id::MPP_37, OTHER_SIGNER).gets(refuses());
        run.add(id::MPP_37, VALID)
            .pays(sound().spent())
            .gets(serves());
        for (label, owner) in [
            (USED_PAYMENT, id::MPP_37),
            (UPPER_CASE, id::MPP_37),
            (PULLED_HASH, id::MPP_01),
        ] {
            run.add(id::MPP_38, label)
                .repeats(owner, VALID)
                .gets(refuses());
        }
        run.add(id::MPP_37, UNKNOWN_HASH).gets(refuses());
        for (label, pay) in [
            (ONE_UNIT, sound().amount(1)),
            (OTHER_RECIPIENT, sound().to("bystander")),
        ] {
            run.add(id::MPP_37, label).pays(pay.spent()).gets(refuses());
        }

        run.add(id::MPP_29, VALID)
            .pays(sound().spent())
            .gets(serves());
        for label in [ONE_CREDENTIAL, ONE_PAYMENT] {
            run.add(id::MPP_32, label)
                .pays(sound().spent())
                .gets_each(won_once());
        }

        if [id::MPP_37, id::MPP_38].contains(&check) {
            run.unsponsored(&["transaction", "signedHash"]);
        } else if check == id::MPP_27 {
            run.issuer().challenge.expires = after(30);
        }
        run
    }

    fn write(script: &Script<Self>, step: &Step, recorder: &mut Recorder) {
        let Self { issuer, stale_at } = &script.protocol;
        if issuer.played_free(step, recorder) {
            return;
        }
        let answered = match (step.label, recorder.record.payments.first()) {
            (STALE, _) => "e1".to_owned(),
            (REPLAY | USED_CHALLENGE, Some(purchase)) => purchase.challenge.clone(),
            _ => issuer.fresh(step, recorder),
        };
        let Some(challenge) = issued_in(recorder, &answered) else {
            return;
        };
        let is_pushed = [id::MPP_37, id::MPP_38].contains(&step.check)
            || issuer.terms["methodDetails"]["credentialTypes"] == json!(["hash"]);
        recorder.play(&issuer.answering(step, recorder), &answered, |payment| {
            let payload = match payment {
                Some(it) if !is_pushed => {
                    json!({"type": "transaction", "transaction": encode_xdr(&it.envelope)})
                }
                _ => json!({"type": "hash", "hash": payment.map_or(OTHER_HASH, |it| &it.hash)}),
            };
            presenting(step, &challenge, &payload)
        });
        for exchange in recorder
            .record
            .exchanges
            .iter_mut()
            .filter(|it| step.label == STALE && it.probe == STALE)
        {
            exchange.sent_at += TimeDelta::seconds(*stale_at);
        }
    }
}

/// The payments of MPP-33 to MPP-36, as a sponsoring seller gets them.
fn bad_payments() -> [(CheckId, &'static str, Pay); 16] {
    let (sound, flawed) = (Pay::sound, |flaw| flaws::payment(flaw, "sponsor"));
    let by_sponsor = sound()
        .by("sponsor")
        .shaped(|pay, _| pay.carrying(flaws::by_source(pay)));
    let with_source = sound().shaped(|pay, nonce| {
        pay.carrying([vec![pay.entry(nonce)], flaws::by_source(pay)].concat())
    });
    let long_lived = Pay {
        expiry: FIRST_LEDGER + 160,
        end: End::Retired,
        ..sound()
    };
    [
        (id::MPP_33, HALF, sound().amount(PRICE / 2)),
        (id::MPP_33, EXCESS, flawed(Flaw::OneOver)),
        (id::MPP_33, OTHER_RECIPIENT, flawed(Flaw::OtherRecipient)),
        (id::MPP_33, OTHER_TOKEN, flawed(Flaw::OtherAsset)),
        (id::MPP_33, TWO_OPERATIONS, flawed(Flaw::TwoOperations)),
        (id::MPP_34, CORRUPTED, flawed(Flaw::Corrupted)),
        (id::MPP_34, OTHER_NETWORK, flawed(Flaw::OtherNetwork)),
        (id::MPP_34, EXPIRED, flawed(Flaw::Expired)),
        (id::MPP_34, NO_BALANCE, flawed(Flaw::NoBalance)),
        (id::MPP_35, TOO_LATE, long_lived),
        (id::MPP_36, SPONSOR_PAYS, by_sponsor),
        (id::MPP_36, SPONSOR_IN_AUTH, flawed(Flaw::SignerInEntry)),
        (id::MPP_36, SOURCE_CREDENTIALS, with_source),
        (id::MPP_36, SUB_INVOCATION, flawed(Flaw::SubInvocation)),
        (id::MPP_36, NO_AUTH, flawed(Flaw::NoEntries)),
        (id::MPP_36, OWN_SOURCE, own(sound())),
    ]
}
