//! A forger's tools. Each edit carries through to everything in the record that repeats it.

use std::sync::Mutex;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use chrono::DateTime;
use counterfoil_checks::{Audit, Fate, address_entries, envelope_of, fate, judge, nonce};
use counterfoil_ledger::{Ledger, Validators};
use counterfoil_network::Archive;
use counterfoil_record::{
    Digest, Exchange, Instrument, Outcome, Payment, Record, Settlement, Status, Summary,
};
use counterfoil_wire::authorization::{
    address_credentials, address_credentials_mut, sign_entry, transaction_hash, verify_entry,
};
use counterfoil_wire::stellar::{Keypair, Network, decode_xdr, encode_xdr, xdr_bytes};
use stellar_xdr::{OperationBody, SorobanAddressCredentials, Transaction, TransactionEnvelope};

use super::Evidence;
use crate::support::World;

static KEYS: Mutex<Vec<Keypair>> = Mutex::new(Vec::new());

impl Evidence {
    /// A copy with one edit, and nothing recomputed.
    pub(super) fn edited(&self, edit: impl FnOnce(&mut Record)) -> Self {
        let mut copy = self.clone();
        edit(&mut copy.record);
        copy
    }

    /// With its range ending at another ledger, and a true seal of that range.
    pub(super) fn ending_at(&self, world: &World, last: u32) -> Self {
        let mut copy = self.clone();
        let range = copy.record.run.ledgers.as_mut().unwrap();
        let ledgers = range.first..=last;
        let visit = |ledger: Ledger| {
            (range.last, range.last_hash) = (ledger.sequence, hex::encode(ledger.hash));
            let closed_at = DateTime::from_timestamp(ledger.close_time.cast_signed(), 0);
            range.last_closed_at = closed_at.unwrap();
        };
        let validators = Validators::new([world.sandbox.validator()]).unwrap();
        let archive = Archive::new(world.sandbox.archive_url()).unwrap();
        copy.seal.clear();
        let sealing = archive.seal(
            ledgers,
            Network::Testnet,
            &validators,
            &mut copy.seal,
            visit,
        );
        world.runtime.block_on(sealing).unwrap();
        copy
    }

    /// With the verdicts that the edited evidence gives.
    pub(super) fn rejudged(&self) -> Self {
        self.edited(|record| judge(record).store(record))
    }

    /// With every FAIL and ERROR stated as a PASS.
    pub(super) fn whitewashed(&self) -> Self {
        self.edited(|record| {
            for check in &mut record.checks {
                if matches!(check.status, Status::Fail | Status::Error) {
                    check.status = Status::Pass;
                    (check.error_kind, check.expected, check.actual) = (None, None, None);
                }
            }
            sum(record);
        })
    }

    /// Judged again, and asserted to be a forgery that nothing in the file gives away.
    #[track_caller]
    pub(super) fn flawless(&self) -> Self {
        let forged = self.rejudged();
        let Record {
            checks, summary, ..
        } = &forged.record;
        let checks = checks
            .iter()
            .map(|it| format!("{} {} {}", it.id, it.status, it.detail));
        let evidence = counterfoil_checks::Evidence::within_limits(&forged.record).unwrap();
        assert_eq!(evidence.audit(), Audit::default());
        assert_eq!(
            summary.outcome,
            Outcome::Conformant,
            "{:#?}",
            checks.collect::<Vec<_>>()
        );
        forged
    }
}

pub(super) fn sum(record: &mut Record) {
    record.summary = Summary::of(&record.checks, &record.run);
}

/// The first payment of a check.
#[track_caller]
pub(super) fn payment(record: &Record, check: &str) -> Payment {
    let mut payments = record.payments.iter();
    payments.find(|it| it.check == check).expect(check).clone()
}

pub(super) fn settlement_of(record: &Record, payment: &Payment) -> Option<Settlement> {
    match fate(record, payment) {
        Fate::Spent(settlement) => Some(settlement.clone()),
        Fate::Dead | Fate::Open => None,
    }
}

/// The exchanges in which a payment's own check sent it.
pub(super) fn sendings<'r>(
    record: &'r mut Record,
    payment: &Payment,
) -> impl Iterator<Item = &'r mut Exchange> {
    let exchanges = record.exchanges.iter_mut();
    exchanges.filter(|it| it.check == payment.check && it.payment.as_ref() == Some(&payment.id))
}

/// Replaces text in every exchange, also inside encoded headers.
pub(super) fn substitute(record: &mut Record, old: &str, new: &str) {
    (record.exchanges.iter_mut()).for_each(|it| substitute_in(it, old, new));
}

pub(super) fn substitute_in(exchange: &mut Exchange, old: &str, new: &str) {
    let in_header = |(_, value): &mut (String, String)| {
        for token in value.clone().split([' ', '"']).filter(|it| it.len() > 20) {
            for engine in [STANDARD, URL_SAFE_NO_PAD] {
                let text = engine.decode(token).ok().map(String::from_utf8);
                if let Some(Ok(text)) = text {
                    *value = value.replace(token, &engine.encode(text.replace(old, new)));
                    break;
                }
            }
        }
        *value = value.replace(old, new);
    };
    let request = &mut exchange.request;
    request.url = request.url.replace(old, new);
    request.headers.0.iter_mut().for_each(in_header);
    request.body = request.body.as_ref().map(|it| it.replace(old, new));
    let Some(response) = &mut exchange.response else {
        return;
    };
    response.headers.0.iter_mut().for_each(in_header);
    if let Some(body) = &mut response.body {
        *body = body.replace(old, new);
        response.body_sha256 = Digest::of(&*body).to_string();
        response.body_length = body.len() as u32;
    }
}

/// Hands the forger a world's keys: he made the run, so he has the payer's and its helpers'.
pub(super) fn learn_keys(world: &World) {
    let env = world.fixtures.env();
    let payers = env.values().filter_map(|it| Keypair::from_secret(it).ok());
    KEYS.lock().unwrap().extend(payers.flat_map(|payer| {
        let helpers =
            ["bystander", "one-price", "penniless", "payee"].map(|role| payer.derive(role));
        helpers.into_iter().chain([payer])
    }));
}

#[track_caller]
pub(super) fn key_of(address: &str) -> Keypair {
    let keys = KEYS.lock().unwrap().clone();
    keys.into_iter()
        .find(|it| it.address() == address)
        .expect(address)
}

/// Replaces a payment's transaction, wherever the record holds or names it.
pub(super) fn rewrite(record: &mut Record, id: &str, edit: impl FnOnce(&mut Transaction)) {
    let payment = record.payments.iter_mut().find(|it| it.id == id).unwrap();
    let Instrument::Transaction { envelope_xdr } = &mut payment.instrument else {
        return;
    };
    let mut envelope: TransactionEnvelope = decode_xdr(envelope_xdr).unwrap();
    let TransactionEnvelope::Tx(plain) = &mut envelope else {
        return;
    };
    edit(&mut plain.tx);
    let (old, new) = (envelope_xdr.clone(), encode_xdr(&envelope));
    envelope_xdr.clone_from(&new);
    substitute(record, &old, &new);
    substitute(record, &hash(&old), &hash(&new));
}

/// Edits a payment's authorizations, and signs again each one whose signature held.
pub(super) fn reauthorize(
    record: &mut Record,
    id: &str,
    edit: impl Fn(&mut SorobanAddressCredentials, i64),
) {
    rewrite(record, id, |transaction| {
        let calls = transaction
            .operations
            .iter_mut()
            .filter_map(|it| match &mut it.body {
                OperationBody::InvokeHostFunction(call) => Some(call),
                _ => None,
            });
        let entries = calls.flat_map(|call| call.auth.iter_mut());
        for (entry, n) in entries
            .filter(|it| address_credentials(it).is_some())
            .zip(0..)
        {
            let held_on = (Network::ALL.into_iter()).find(|on| verify_entry(entry, *on).is_ok());
            let call = entry.root_invocation.clone();
            let it = address_credentials_mut(entry).unwrap();
            edit(it, n);
            if let Some(network) = held_on {
                let (key, expiry) = (
                    key_of(&it.address.to_string()),
                    it.signature_expiration_ledger,
                );
                *entry = sign_entry(call, &key, it.nonce, expiry, network);
            }
        }
    });
}

/// Gives every payment the nonce that the edited record calls for. Returns old and new nonces.
pub(super) fn rebind(record: &mut Record) -> Vec<(i64, i64)> {
    let mut changes = Vec::new();
    for it in record.payments.clone() {
        let Some(new) = nonce(record, &it.check, &it.probe, it.attempt, &it.challenge) else {
            continue;
        };
        if let Some(old) = first_nonce(&it).filter(|old| *old != new) {
            reauthorize(record, &it.id, |entry, n| entry.nonce = new.wrapping_add(n));
            changes.push((old, new));
        }
    }
    changes
}

/// [`rebind`], with the settlements rewritten to match.
pub(super) fn rebind_settlements(record: &mut Record) {
    for (old, new) in rebind(record) {
        for index in 0..record.settlements.len() {
            let xdr = &record.settlements[index].envelope_xdr;
            let envelope = replace_bytes(xdr, &old.to_be_bytes(), &new.to_be_bytes());
            resettle(record, index, envelope);
        }
    }
}

/// Gives a settlement another envelope, and so another hash.
pub(super) fn resettle(record: &mut Record, index: usize, envelope_xdr: String) {
    let settlement = &mut record.settlements[index];
    let (old, new) = (settlement.tx_hash.clone(), hash(&envelope_xdr));
    (settlement.tx_hash, settlement.envelope_xdr) = (new.clone(), envelope_xdr);
    substitute(record, &old, &new);
}

/// Removes the transaction that spent a payment.
pub(super) fn unsettle(record: &mut Record, payment: &Payment) {
    let settlement = settlement_of(record, payment).unwrap();
    record.settlements.retain(|it| *it != settlement);
}

/// Turns a payment into a later attempt, with a nonce that the chain never saw.
pub(super) fn replace_with_unsent(record: &mut Record, payment: &Payment) {
    let mut payments = record.payments.iter_mut();
    payments.find(|it| it.id == payment.id).unwrap().attempt += 100;
    rebind(record);
}

/// Lists, ahead of the first purchase, a copy that was served and never sent, in answer to a copy
/// of its challenge. Returns its id.
pub(super) fn invent_purchase(record: &mut Record, edit: impl FnOnce(&mut Exchange)) -> String {
    let first = record.payments[0].clone();
    let mut challenge = record.exchange(&first.challenge).unwrap().clone();
    let mut sending = sendings(record, &first).next().unwrap().clone();
    edit(&mut challenge);
    challenge.id = format!("e{}", record.exchanges.len() + 1);
    challenge.probe = "invented".to_owned();
    sending.id = format!("e{}", record.exchanges.len() + 2);

    // The copy is made in a record of its own, so that rebinding it leaves the original alone.
    let mut apart = record.clone();
    apart.exchanges.extend([challenge, sending]);
    apart.payments.truncate(1);
    apart.payments[0].challenge = format!("e{}", record.exchanges.len() + 1);
    replace_with_unsent(&mut apart, &first);

    let moved = format!("p{}", record.payments.len() + 1);
    for exchange in &mut record.exchanges {
        if exchange.payment.as_ref() == Some(&first.id) {
            exchange.payment = Some(moved.clone());
        }
    }
    let invented = apart.exchanges.split_off(record.exchanges.len());
    record.exchanges.extend(invented);
    record.payments[0] = apart.payments.remove(0);
    record.payments.push(Payment { id: moved, ..first });
    record.payments[0].id.clone()
}

/// The payments of the checks that failed which the chain shows to have settled.
pub(super) fn embarrassing(record: &Record) -> Vec<Payment> {
    let failed = |id| record.check(id).is_some_and(|it| it.status == Status::Fail);
    let payments = record.payments.iter().filter(|it| failed(&it.check));
    let payments = payments.filter(|it| settlement_of(record, it).is_some());
    payments.cloned().collect()
}

/// Gives each payment of the checks that failed the answers that a correct service gave.
pub(super) fn answer_like(record: &mut Record, correct: &Record) {
    let failed = record.checks.iter().filter(|it| it.status == Status::Fail);
    let failed: Vec<_> = failed.map(|it| it.id.clone()).collect();
    let own = record.clone();
    for exchange in &mut record.exchanges {
        if exchange.payment.is_some() && failed.contains(&exchange.check) {
            let label = |it: &Exchange| {
                let endpoint = it.request.url.rsplit('/').next().map(str::to_owned);
                (it.check.clone(), it.probe.clone(), endpoint)
            };
            let model = (correct.exchanges.iter()).find(|it| label(it) == label(exchange));
            exchange.response.clone_from(&model.unwrap().response);
            let mut payments = record.payments.iter();
            let paid = payments.find(|it| Some(&it.id) == exchange.payment.as_ref());
            exchange.answered_ledger = paid.map(|it| it.signed_ledger);
            // A refusal repeats the terms, which must be this seller's.
            let asked = paid.and_then(|it| own.exchange(&it.challenge)?.response.as_ref());
            if let (Some(refusal), Some(asked)) = (&mut exchange.response, asked)
                && refusal.status == 402
            {
                refusal.headers = asked.headers.clone();
            }
        }
    }
}

/// Base64 with every occurrence of some bytes replaced.
pub(super) fn replace_bytes(base64: &str, old: &[u8], new: &[u8]) -> String {
    let mut bytes = STANDARD.decode(base64).unwrap();
    for at in 0..=bytes.len() - old.len() {
        if bytes[at..].starts_with(old) {
            bytes[at..at + old.len()].copy_from_slice(new);
        }
    }
    STANDARD.encode(bytes)
}

pub(super) fn xdr_hash(value: &impl stellar_xdr::WriteXdr) -> stellar_xdr::Hash {
    Digest::of(xdr_bytes(value)).0.into()
}

fn first_nonce(payment: &Payment) -> Option<i64> {
    let envelope = envelope_of(payment)?;
    address_entries(&envelope).map(|(_, it)| it.nonce).next()
}

fn hash(envelope_xdr: &str) -> String {
    let envelope = decode_xdr(envelope_xdr).unwrap();
    hex::encode(transaction_hash(&envelope, Network::Testnet))
}
