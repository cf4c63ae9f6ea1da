//! A run against a correct MPP channel seller.

use std::cell::Cell;

use counterfoil_ledger::Applied;
use counterfoil_record::{Instrument, Suite};
use counterfoil_wire::authorization::{contract_call, envelope, invoke_transaction, sign_envelope};
use counterfoil_wire::channel::{Action, Commitment, CommitmentKey, Payload};
use counterfoil_wire::mpp::CHANNEL;
use serde_json::{Value, json};
use stellar_xdr::{ContractId, Hash, ScAddress, ScVal};

use super::mpp::*;
use super::{
    End, FIRST_LEDGER, NETWORK, OTHER_HASH, PRICE, Protocol, Recorder, Script, Signed, Step, key,
    outcome,
};
use crate::channel::probe::*;
use crate::channel::{Forgery, Found, State};
use crate::{CheckId, id};

/// The label of a step that is a call of the contract, and no request.
pub(crate) const ON_CHAIN: &str = "on-chain";
pub(crate) const DEPOSIT: i128 = 100 * PRICE;
pub(crate) const CONTRACT: ScAddress = ScAddress::Contract(ContractId(Hash([7; 32])));

pub(crate) struct Channel {
    pub(crate) issuer: Issuer,
    /// What is added to the seller's total after a probe's voucher, beyond what is right.
    pub(crate) drift: Vec<(&'static str, i128)>,
    /// The last ledger that the run reads.
    pub(crate) last_ledger: u32,
    total: Cell<i128>,
}

fn commitment_key() -> CommitmentKey {
    CommitmentKey::from_hex(&"11".repeat(32)).unwrap()
}

fn commitment(amount: i128) -> Commitment {
    Commitment {
        channel: CONTRACT,
        network: NETWORK,
        amount,
    }
}

/// A successful call of the contract, with a commitment for `amount` if there is one.
fn call(function: &'static str, amount: Option<i128>) -> Applied {
    let arguments = amount.into_iter().flat_map(|amount| {
        let signature = commitment(amount).sign(&commitment_key());
        [
            amount.into(),
            ScVal::Bytes(signature.to_vec().try_into().unwrap()),
        ]
    });
    let (call, caller) = (
        contract_call(CONTRACT, function, arguments.collect::<Vec<_>>()),
        key("payee"),
    );
    let unsigned = envelope(invoke_transaction(
        caller.muxed_account(),
        1,
        call,
        Vec::new(),
    ));
    let (result, meta) = outcome(Vec::new(), End::Spent);
    Applied::new(
        sign_envelope(unsigned, &caller, NETWORK),
        result,
        Some(meta),
        NETWORK,
    )
}

fn open() -> State {
    State {
        ledger: FIRST_LEDGER + 15,
        token: NETWORK.usdc().to_owned(),
        from: key("payer").address(),
        to: key("payee").address(),
        commitment_key: hex::encode(commitment_key().public_key()),
        refund_waiting_period: 12,
        balance: DEPOSIT,
        withdrawn: 0,
        close_ledger: None,
    }
}

fn closed(withdrawn: i128) -> Found {
    Found::Channel(State {
        withdrawn,
        balance: DEPOSIT - withdrawn,
        close_ledger: Some(FIRST_LEDGER + 13),
        ..open()
    })
}

impl Script<Channel> {
    pub(crate) fn terms(&mut self) -> &mut Value {
        &mut self.protocol.issuer.terms
    }

    /// The channel's state as a check last read it.
    pub(crate) fn state(&mut self, check: CheckId) -> &mut Value {
        &mut self.of(check, STATE).reading.as_mut().unwrap()["channel"]
    }

    pub(crate) fn drifts(&mut self, label: &'static str, by: i128) -> &mut Self {
        self.protocol.drift.push((label, by));
        self
    }

    /// The seller calls `close` or `settle` for this total.
    pub(crate) fn redeems(&mut self, check: CheckId, amount: i128) -> &mut Self {
        self.add(check, ON_CHAIN).reads(amount as i64);
        self
    }
}

impl Protocol for Channel {
    const SUITE: Suite = Suite::MppChannel;

    fn sound(check: CheckId) -> Script<Self> {
        let terms = json!({
            "amount": PRICE.to_string(),
            "channel": CONTRACT.to_string(),
            "methodDetails": {"network": NETWORK.caip2(), "cumulativeAmount": "0"},
        });
        let seller = Self {
            issuer: Issuer::new(CHANNEL, terms),
            drift: Vec::new(),
            last_ledger: FIRST_LEDGER + 20,
            total: Cell::new(0),
        };
        let mut run = Script::new(check, seller);
        run.options.channel.allow_destructive = true;
        run.options.channel.destructive_channel = Some(CONTRACT.to_string());
        free_steps(&mut run);
        run.add(id::MPP_10, KEY).reads(open().commitment_key);
        run.add(id::MPP_10, STATE).reads(Found::Channel(open()));

        let forgeries = Forgery::ALL.map(Forgery::probe);
        let probes: [(CheckId, &[&str]); 10] = [
            (id::MPP_51, &[CONTROL, NEXT]),
            (id::MPP_26, &[LOWER_PRICE, LATER_EXPIRES, INVENTED_ID]),
            (id::MPP_11, &[CONTROL, SAME_TOTAL, SHORT]),
            (id::MPP_12, &[CONTROL, REPLAY, USED_CHALLENGE]),
            (id::MPP_14, &[CONTROL, OLD_COMMITMENT]),
            (id::MPP_52, &[&[CONTROL], &forgeries[..]].concat()),
            (id::MPP_54, &[CONTROL, RACE]),
            (id::MPP_55, &[CONTROL, NEXT, STALE_CLOSE, STATE, AFTERWARDS]),
            (id::MPP_53, &[CONTROL, OVERDRAWN, STATE]),
            (id::MPP_13, &[CONTROL, CLOSE]),
        ];
        for (check, labels) in probes {
            for &label in labels {
                let step = run.add(check, label);
                match label {
                    STATE => step.reads(Found::Channel(open())),
                    CONTROL | NEXT | AFTERWARDS | CLOSE => step.gets(serves()),
                    RACE => step.gets_each(won_once()),
                    LATER_EXPIRES => step.edits(put_off).gets(refuses_challenge()),
                    INVENTED_ID => step.edits(invent_id).gets(refuses_challenge()),
                    LOWER_PRICE | REPLAY | USED_CHALLENGE => step.gets(refuses_challenge()),
                    _ => step.gets(refuses()),
                };
            }
        }
        run.of(id::MPP_13, CLOSE).json()["reference"] =
            json!(hex::encode(call("close", Some(2 * PRICE)).hash));
        run.redeems(id::MPP_13, 2 * PRICE)
            .add(id::MPP_13, STATE)
            .reads(closed(2 * PRICE));

        run.add(id::MPP_57, FUNDER).reads(key("payer").address());
        run.add(id::MPP_57, CONTROL).gets(serves());
        run.add(id::MPP_57, ON_CHAIN).reads(Value::Null);
        run.add(id::MPP_56, STATE).reads(closed(0));
        run.add(id::MPP_56, AFTERWARDS).gets(refuses());
        run
    }

    fn write(script: &Script<Self>, step: &Step, recorder: &mut Recorder) {
        let seller = &script.protocol;
        recorder.record.run.ledgers.as_mut().unwrap().last = seller.last_ledger;
        if let (ON_CHAIN, Some(amount)) = (step.label, &step.reading) {
            return recorder.land(&match amount.as_i64().map(i128::from) {
                None => call("close_start", None),
                amount if step.check == id::MPP_57 => call("settle", amount),
                amount => call("close", amount),
            });
        }
        if !seller.quoting().played_free(step, recorder) {
            seller.offer(step, recorder);
        }
    }
}

impl Channel {
    /// The issuer, with the total as it stands, if the seller reports one.
    fn quoting(&self) -> Issuer {
        let mut issuer = self.issuer.clone();
        if let Some(total) = issuer
            .terms
            .pointer_mut("/methodDetails/cumulativeAmount")
            .filter(|it| *it == "0")
        {
            *total = json!(self.total.get().to_string());
        }
        issuer
    }

    /// Sends a step's voucher, and asks for the total before and after.
    fn offer(&self, step: &Step, recorder: &mut Recorder) {
        let (issuer, total) = (self.quoting(), self.total.get());
        let control = recorder
            .record
            .payments
            .iter()
            .rfind(|it| it.probe == CONTROL)
            .cloned();
        let fresh = issuer.fresh(step, recorder);
        let echoed = control
            .as_ref()
            .filter(|_| [REPLAY, USED_CHALLENGE].contains(&step.label));
        let Some(challenge) = issued_in(recorder, echoed.map_or(&fresh, |it| &it.challenge)) else {
            return;
        };

        let amount = match step.label {
            SAME_TOTAL | OLD_COMMITMENT | REPLAY => total,
            SHORT => total + PRICE - 1,
            LOWER_PRICE => total + PRICE / 2,
            STALE_CLOSE => total - PRICE,
            OVERDRAWN => DEPOSIT + 1,
            _ => total + PRICE,
        };
        let key = commitment_key();
        let signature = match Forgery::ALL.into_iter().find(|it| it.probe() == step.label) {
            Some(forgery) => forgery.sign(&commitment(amount), &key),
            None => commitment(amount).sign(&key),
        };
        let instrument = Instrument::Voucher {
            channel: CONTRACT.to_string(),
            amount: amount.to_string(),
            key: hex::encode(key.public_key()),
            signature: hex::encode(signature),
        };
        let probe = (step.check, step.label);
        let id = match control.filter(|_| step.label == REPLAY) {
            Some(control) => control.id,
            None => recorder.commit(probe, &fresh, instrument),
        };
        let voucher = Signed {
            id,
            envelope: Default::default(),
            hash: OTHER_HASH.to_owned(),
        };
        let action = match step.label {
            CLOSE | STALE_CLOSE => Action::Close,
            _ => Action::Voucher,
        };
        let request = presenting(
            step,
            &challenge,
            &Payload {
                action,
                amount,
                signature,
            }
            .to_json(),
        );
        for reply in &issuer.answering(step, recorder).replies {
            recorder.exchange(probe, request.clone(), Some(&voucher), reply);
            if reply.status == Some(200) {
                self.total.set(total.max(amount));
            }
        }

        let drift = self
            .drift
            .iter()
            .filter(|it| it.0 == step.label)
            .map(|it| it.1);
        self.total.set(self.total.get() + drift.sum::<i128>());
        if step.label != REPLAY {
            self.quoting().unpaid(step, TOTAL, asks(), recorder);
        }
    }
}
