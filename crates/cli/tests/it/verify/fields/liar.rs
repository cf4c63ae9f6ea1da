//! A careful liar makes one edit, mends whatever would give it away, and signs the record.

use std::collections::HashMap;

use counterfoil_checks::{Audit, Judgement, judge};
use counterfoil_record::{Digest, Record};
use counterfoil_verify::Conclusion;
use serde::Deserialize;
use serde_json::{Value, json};

use super::edits::{Change, Edit};
use crate::support::{Desk, World};
use crate::verify::forger::{reauthorize, rebind, substitute};
use crate::verify::{Evidence, offline, verify};

/// What an edit achieves, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    /// The record is refuted or inconclusive.
    Bound,
    /// It is verified, with the same verdicts.
    DecidesNothing,
    /// It is verified, with another verdict or outcome.
    SignersWord,
}

pub(super) struct Liar<'a> {
    world: &'a World,
    truth: &'a Evidence,
    pub(super) json: Value,
    verdicts: Value,
    desk: Desk,
}

impl<'a> Liar<'a> {
    pub(super) fn new(world: &'a World, truth: &'a Evidence) -> Self {
        let liar = Self {
            world,
            truth,
            json: json!(truth.record),
            verdicts: substance(&truth.record, &judge(&truth.record)),
            desk: Desk::new(),
        };
        assert!(liar.is_verified(truth), "{:?}", truth.record.run);
        liar
    }

    /// The class of an edit, if it is above `known`. Verifying is slow, so it comes last.
    pub(super) fn gains(&self, edit: &Edit, known: Class) -> Option<Class> {
        let mut forged = self.forge(edit)?;
        let judgement = judge(&forged.record);
        let class = match substance(&forged.record, &judgement) == self.verdicts {
            true => Class::DecidesNothing,
            false => Class::SignersWord,
        };
        if !edit.path.starts_with("checks") && !edit.path.starts_with("summary") {
            judgement.store(&mut forged.record);
        }
        (class > known && is_sound(&forged.record) && self.is_verified(&forged)).then_some(class)
    }

    /// `None` if the edit leaves no record, or the same one.
    fn forge(&self, edit: &Edit) -> Option<Evidence> {
        let (truth, mut json) = (&self.truth.record, self.json.clone());
        edit.apply(&mut json);
        let mut forged = Evidence {
            record: Record::deserialize(json).ok()?,
            seal: self.truth.seal.clone(),
        };
        let record = &mut forged.record;
        let index = || edit.pointer.split('/').nth(2).unwrap().parse::<usize>();
        match (edit.path.as_str(), &edit.change) {
            ("exchanges" | "payments" | "readings", _) => renumber(record),
            ("exchanges[].response.body", _) => {
                let response = record.exchanges[index().unwrap()].response.as_mut()?;
                if let Some(body) = &response.body {
                    response.body_sha256 = Digest::of(body).to_string();
                    response.body_length = body.len() as u32;
                }
            }
            ("payments[].envelopeXdr", Change::Set(Value::String(new))) => {
                let old = self.json.pointer(&edit.pointer)?.as_str()?;
                substitute(record, old, new);
            }
            // With the ledger's true hash and time, and without what settled later.
            ("run.ledgers.last", _) => {
                let (old, new) = (
                    truth.run.ledgers.as_ref()?,
                    record.run.ledgers.as_ref()?.last,
                );
                if (old.first..old.last).contains(&new) {
                    record.settlements.retain(|it| it.ledger <= new);
                    forged = forged.ending_at(self.world, new);
                }
            }
            _ => {}
        }
        if forged.record == *truth {
            return None;
        }
        // A nonce that never reached the chain can be made again. One that did is left to fail.
        let record = &mut forged.record;
        if record.retry.is_none() && !edit.path.ends_with("envelopeXdr") {
            rebind(record);
        }
        Some(forged)
    }

    /// An edit for each payment that makes it outlive the range, which flipped bits seldom do.
    pub(super) fn longer_lives(&self) -> Vec<Edit> {
        let edit = |(index, id): (usize, &String)| {
            let mut record = self.truth.record.clone();
            reauthorize(&mut record, id, |it, _| {
                it.signature_expiration_ledger += 1000;
            });
            let envelope = json!(record.payments[index]).get("envelopeXdr")?.clone();
            Some(Edit {
                path: "payments[].envelopeXdr".to_owned(),
                pointer: format!("/payments/{index}/envelopeXdr"),
                change: Change::Set(envelope),
            })
        };
        // A client's key is gone with its run.
        let record = &self.truth.record;
        let ids = record
            .payments
            .iter()
            .filter(|_| record.retry.is_none())
            .map(|it| &it.id);
        ids.enumerate().filter_map(edit).collect()
    }

    fn is_verified(&self, evidence: &Evidence) -> bool {
        if counterfoil_record::Document::parse(&evidence.record.to_bytes()).is_err() {
            return false;
        }
        let path = evidence.publish(&self.desk, "run");
        verify(self.world, offline(self.world), &path).result() == Conclusion::Verified
    }
}

/// The first thing that `verify` asks, at a fraction of its cost.
fn is_sound(record: &Record) -> bool {
    let evidence = counterfoil_checks::Evidence::within_limits(record);
    evidence.is_ok_and(|it| it.audit() == Audit::default())
}

/// What a reader is told, apart from wording.
fn substance(record: &Record, judgement: &Judgement) -> Value {
    let checks = judgement.checks.iter().map(|it| &it.result);
    let checks = checks.map(|it| json!([it.id, it.status, it.error_kind, it.skip_kind]));
    let evidence = counterfoil_checks::Evidence::within_limits(record).unwrap();
    let is_loose = !judgement.loose_ends(&evidence).is_empty();
    json!([Value::from_iter(checks), judgement.summary, is_loose])
}

/// Numbers the evidence in order again, and drops the requests of a payment that is gone.
fn renumber(record: &mut Record) {
    fn number<'r>(
        prefix: char,
        ids: impl Iterator<Item = &'r mut String>,
    ) -> HashMap<String, String> {
        let mut renamed = HashMap::new();
        for (id, n) in ids.zip(1..) {
            let old = std::mem::replace(id, format!("{prefix}{n}"));
            renamed.entry(old).or_insert_with(|| id.clone());
        }
        renamed
    }
    number('r', record.readings.iter_mut().map(|it| &mut it.id));
    let payments = number('p', record.payments.iter_mut().map(|it| &mut it.id));
    record.exchanges.retain_mut(|it| match &mut it.payment {
        Some(id) => payments.get(id).map(|new| id.clone_from(new)).is_some(),
        None => true,
    });
    let exchanges = number('e', record.exchanges.iter_mut().map(|it| &mut it.id));
    for payment in &mut record.payments {
        payment.challenge = exchanges
            .get(&payment.challenge)
            .cloned()
            .unwrap_or_default();
    }
}
