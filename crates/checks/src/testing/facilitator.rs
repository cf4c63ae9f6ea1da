//! A run against a correct x402 facilitator, and the answers that a facilitator gives.

use counterfoil_record::Suite;
use counterfoil_wire::stellar::encode_xdr;
use serde_json::{Value, json};

use super::seller::{receipt, terms};
use super::{
    NETWORK, PRICE, Pay, Protocol, Recorder, Reply, Script, Step, flaws, get, key, status,
};
use crate::facilitator::Flaw;
use crate::facilitator::probe::*;
use crate::{CheckId, id};

pub(crate) const VERIFY: &str = "/verify";
pub(crate) const SETTLE: &str = "/settle";
/// The parties that the facilitator lists as its signers.
const SIGNERS: [&str; 2] = ["sponsor", "fee-bump"];

pub(crate) struct Facilitator;

pub(crate) fn valid() -> Reply {
    status(200).json(json!({"isValid": true, "payer": key("payer").address()}))
}

pub(crate) fn invalid(reason: &str) -> Reply {
    status(200).json(json!({"isValid": false, "invalidReason": reason}))
}

pub(crate) fn settles() -> Reply {
    status(200).json(receipt(None))
}

pub(crate) fn declines(reason: &str) -> Reply {
    status(200).json(receipt(Some(reason)))
}

impl Script<Facilitator> {
    /// The answer to `GET /supported`.
    pub(crate) fn listing(&mut self) -> &mut Value {
        self.of(id::FAC_01, SUPPORTED).json()
    }

    /// The last payment with this flaw.
    pub(crate) fn flawed(&mut self, flaw: Flaw) -> &mut Step {
        self.of(flaw.check(), flaw.label())
    }

    /// Ends the run with a valid payment to `/verify`, as after an answer like an outage's.
    pub(crate) fn still_up(&mut self, reply: Reply) {
        let step = self.add(id::FAC_02, STILL_UP).at(VERIFY);
        step.pays(Pay::sound()).gets(reply);
    }
}

impl Protocol for Facilitator {
    const SUITE: Suite = Suite::Facilitator;

    fn sound(check: CheckId) -> Script<Self> {
        let mut run = Script::new(check, Self);
        let listing = json!({
            "kinds": [{
                "x402Version": 2,
                "scheme": "exact",
                "network": NETWORK.caip2(),
                "extra": {"areFeesSponsored": true},
            }],
            "extensions": [],
            "signers": {"stellar:*": SIGNERS.map(|it| key(it).address())},
        });
        let supported = run.add(id::FAC_01, SUPPORTED).at("/supported");
        supported.gets(status(200).json(listing));
        let (bad, refusal) = (
            || invalid("invalid_payload"),
            || declines("invalid_payload"),
        );
        run.add(id::FAC_13, JUNK).at(VERIFY).gets(bad());
        run.add(id::FAC_13, JUNK).at(SETTLE).gets(refusal());

        let twice = run.add(id::FAC_02, VALID).at(VERIFY);
        twice.pays(Pay::sound()).gets_each([valid(), valid()]);
        run.add(id::FAC_10, ISSUER).reads(key("issuer").address());
        for &flaw in super::flaws::on_stellar() {
            for signer in &SIGNERS[..1 + usize::from(flaw.names_signer())] {
                let step = run.add(flaw.check(), flaw.label()).at(VERIFY).gets(bad());
                step.pays(flaws::payment(flaw, signer))
                    .edits(flaws::edit(flaw));
            }
        }

        let sound = Pay::sound;
        let settled = run.add(id::FAC_03, VALID).at(SETTLE);
        settled.pays(sound().spent()).gets(settles());
        for (label, pay) in [
            (HALF, sound().amount(PRICE / 2)),
            (OTHER_RECIPIENT, sound().to("bystander")),
        ] {
            run.add(id::FAC_11, label)
                .at(SETTLE)
                .pays(pay)
                .gets(refusal());
        }
        run.add(id::FAC_11, REPRICED)
            .at(VERIFY)
            .pays(sound())
            .gets(valid());
        (run.add(id::FAC_11, REPRICED).at(SETTLE))
            .repeats(id::FAC_11, REPRICED)
            .edits(|it| it["paymentRequirements"]["amount"] = (PRICE * 2).to_string().into())
            .gets(refusal());
        let race = [vec![settles()], vec![refusal(); 4]].concat();
        let raced = run.add(id::FAC_12, VALID).at(SETTLE);
        raced.pays(sound().spent()).gets_each(race);
        let again = run.add(id::FAC_12, AGAIN).at(SETTLE);
        again.repeats(id::FAC_12, VALID).gets(refusal());
        run
    }

    /// Every payment answers `/supported`, so none is made unless that was answered.
    fn write(_: &Script<Self>, step: &Step, recorder: &mut Recorder) {
        let opening = recorder.record.exchanges.first();
        if step.pay.is_some() && opening.is_none_or(|it| !it.served()) {
            return;
        }
        recorder.play(step, "e1", |payment| {
            let mut request = get(step.path);
            if step.label != SUPPORTED {
                let transaction = payment.map_or("anVuaw==".into(), |it| encode_xdr(&it.envelope));
                let mut message = json!({
                    "x402Version": 2,
                    "paymentPayload": {
                        "x402Version": 2,
                        "accepted": terms(),
                        "payload": {"transaction": transaction},
                    },
                    "paymentRequirements": terms(),
                });
                (step.edit)(&mut message);
                (request.method, request.body) = ("POST".to_owned(), Some(message.to_string()));
            }
            request
        });
    }
}
