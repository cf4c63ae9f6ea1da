//! A run against a correct x402 seller, and the answers that a seller gives.

use counterfoil_record::{RequestShape, Suite};
use counterfoil_wire::stellar::encode_xdr;
use counterfoil_wire::x402::{
    PAYMENT_REQUIRED, PAYMENT_RESPONSE, PAYMENT_SIGNATURE, Requirements, encode_header,
    payment_identifier,
};
use serde_json::{Value, json};

use super::{
    HASH, NETWORK, PRICE, Pay, Protocol, Recorder, Reply, Script, Step, TARGET, get, key, status,
};
use crate::x402::Simulation;
use crate::x402::probe::*;
use crate::{CHALLENGE, CheckId, id};

pub(crate) const CONTENT: &str = "the paid content";
pub(crate) const IDENTIFIER: &str = "pay_0123456789abcdef";

pub(crate) struct Seller;

/// The price in USDC, to the payee.
pub(crate) fn terms() -> Value {
    let payee = key("payee").address();
    json!(Requirements::exact(
        NETWORK,
        NETWORK.usdc(),
        &payee,
        PRICE,
        300
    ))
}

pub(crate) fn challenge() -> Value {
    json!({"x402Version": 2, "resource": {"url": TARGET}, "accepts": [terms()]})
}

/// A 402 with the challenge.
pub(crate) fn asks() -> Reply {
    let reply = status(402).json(challenge());
    reply.in_header(PAYMENT_REQUIRED, encode_header)
}

/// A 402 for a payment that failed verification.
pub(crate) fn refuses(reason: &str) -> Reply {
    let mut reply = asks();
    reply.json["error"] = reason.into();
    reply
}

/// The content, with a receipt.
pub(crate) fn serves() -> Reply {
    let reply = status(200).body(CONTENT).json(receipt(None));
    reply.in_header(PAYMENT_RESPONSE, encode_header)
}

/// A 402 for a payment that passed verification, and then did not settle.
pub(crate) fn unsettled(reason: &str) -> Reply {
    let reply = status(402).json(receipt(Some(reason)));
    reply.in_header(PAYMENT_RESPONSE, encode_header)
}

/// What a facilitator answers from `/settle`, and a seller passes on.
pub(crate) fn receipt(failure: Option<&str>) -> Value {
    let mut receipt = json!({
        "success": failure.is_none(),
        "transaction": HASH,
        "network": NETWORK.caip2(),
        "payer": key("payer").address(),
    });
    if let Some(reason) = failure {
        receipt["errorReason"] = reason.into();
    }
    receipt
}

/// Gives a payment's message a payment identifier.
pub(crate) fn identify(message: &mut Value, id: &str) {
    message["extensions"][payment_identifier::NAME]["info"]["id"] = id.into();
}

impl Script<Seller> {
    /// The answer to an unpaid request. Each payment's fresh terms repeat it.
    pub(crate) fn opening(&mut self) -> &mut Reply {
        self.of(id::X402_01, UNPAID).reply()
    }

    pub(crate) fn challenge(&mut self) -> &mut Value {
        &mut self.opening().json
    }

    /// The challenge's first option.
    pub(crate) fn terms(&mut self) -> &mut Value {
        &mut self.challenge()["accepts"][0]
    }

    /// The valid payment that the other paying checks build on.
    pub(crate) fn purchase(&mut self) -> &mut Step {
        self.of(id::X402_06, VALID)
    }

    pub(crate) fn advertise_identifier(&mut self, required: bool) {
        self.challenge()["extensions"] = payment_identifier::advertisement(required);
    }
}

impl Protocol for Seller {
    const SUITE: Suite = Suite::X402;

    fn sound(check: CheckId) -> Script<Self> {
        let mut run = Script::new(check, Self);
        run.options.reject = Some(RequestShape {
            body: Some("forbidden".to_owned()),
            ..RequestShape::default()
        });
        run.add(id::X402_01, UNPAID).gets(asks());
        if check == id::X402_28 {
            run.advertise_identifier(false);
        }
        if check == id::X402_36 {
            run.challenge()["extensions"] = json!({"bazaar": {"info": {}, "schema": {}}});
        }
        run.add(id::X402_22, SIMULATION).reads(Simulation::Succeeds);
        for label in MALFORMED {
            run.add(id::X402_23, label).gets(status(400));
        }
        run.add_variants(id::X402_24, asks());
        run.add_stock_client(id::X402_35, asks());
        run.add(id::X402_36, SCHEMA).reads([""; 0]);

        let (sound, refusal) = (Pay::sound, || refuses("invalid_payload"));
        (run.add(id::X402_06, VALID).pays(sound().spent())).gets(serves());
        run.add(id::X402_33, crate::paywall::probe::AFTER_SALE)
            .gets(asks());
        (run.add(id::X402_08, REPLAY).repeats(id::X402_06, VALID)).gets(refusal());
        for (check, label, pay) in [
            (id::X402_07, CORRUPTED, sound().corrupted()),
            (id::X402_09, HALF, sound().amount(PRICE / 2)),
            (id::X402_10, EXPIRED, sound().expired()),
            (id::X402_30, OTHER_RECIPIENT, sound().to("bystander")),
            (id::X402_30, OTHER_ASSET, sound().in_xlm()),
            (id::X402_30, EXCESS, sound().amount(PRICE + 1)),
            (id::X402_31, HALF, sound().amount(PRICE / 2)),
            (id::X402_31, OTHER_RECIPIENT, sound().to("bystander")),
        ] {
            run.add(check, label).pays(pay).gets(refusal());
        }
        run.of(id::X402_31, HALF)
            .edits(|it| it["accepted"]["amount"] = (PRICE / 2).to_string().into());
        run.of(id::X402_31, OTHER_RECIPIENT)
            .edits(|it| it["accepted"]["payTo"] = key("bystander").address().into());

        run.add(id::X402_11, VALID).pays(sound()).gets(status(422));
        let ([first, second], poor) = (OVERDRAWN, sound().by("one-price"));
        (run.add(id::X402_32, first).pays(poor.clone().spent())).gets(serves());
        (run.add(id::X402_32, second).pays(poor)).gets(unsettled("insufficient_funds"));
        let identified: fn(&mut Value) = |it| identify(it, IDENTIFIER);
        (run.add(id::X402_28, VALID).pays(sound().spent()))
            .edits(identified)
            .gets(serves());
        (run.add(id::X402_28, REPLAY).repeats(id::X402_28, VALID))
            .edits(identified)
            .gets(serves());
        (run.add(id::X402_28, SAME_ID).pays(sound()))
            .edits(identified)
            .gets(status(409));
        (run.add(id::X402_26, VALID).pays(sound().spent())).gets(serves());
        let race = [vec![serves()], vec![refusal(); 4]].concat();
        (run.add(id::X402_29, VALID).pays(sound().spent())).gets_each(race);
        run
    }

    /// As in a real run, nothing is paid until the seller has given fresh terms.
    fn write(script: &Script<Self>, step: &Step, recorder: &mut Recorder) {
        let mut unpaid = get(step.path);
        if let (id::X402_11, Some(shape)) = (step.check, &script.options.reject) {
            unpaid.body.clone_from(&shape.body);
        }
        let opening = script.steps[0].replies.first().cloned();
        let fresh = step.challenge.clone().or(opening).unwrap_or_else(asks);
        let mut challenge = String::new();
        if step.pay.is_some() {
            challenge = recorder.exchange((step.check, CHALLENGE), unpaid.clone(), None, &fresh);
            if fresh.status != Some(402) {
                return;
            }
        }
        recorder.play(step, &challenge, |payment| {
            let mut request = unpaid.clone();
            if let Some(payment) = payment {
                let mut message = json!({
                    "x402Version": 2,
                    "resource": fresh.json["resource"],
                    "accepted": fresh.json["accepts"][0],
                    "payload": {"transaction": encode_xdr(&payment.envelope)},
                });
                if let Some(extensions) = fresh.json.get("extensions") {
                    message["extensions"] = extensions.clone();
                }
                (step.edit)(&mut message);
                (request.headers).set(PAYMENT_SIGNATURE, encode_header(&message));
            }
            request
        });
    }
}

/// Where a paid redirect leads, as a record holds it.
pub(crate) const LINK: &str = "[redacted 1]";

/// A redirect to the content, with a receipt.
pub(crate) fn redirects() -> Reply {
    Reply {
        status: Some(303),
        ..serves().body("").header("location", LINK)
    }
}
