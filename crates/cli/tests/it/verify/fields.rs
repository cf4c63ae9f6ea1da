//! No change to one field of a sealed record goes unnoticed, though a trusted key signs it again,
//! except in the fields that `docs/trust.md` lists as witnessed.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, TimeDelta, Utc};
use counterfoil_record::{Document, Record};
use counterfoil_verify::Conclusion;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use super::forger::settlement_of;
use super::{Evidence, X402, offline, publish, verify};
use crate::support::{Desk, repository};

/// The first column of the table under "Witnessed fields".
fn witnessed() -> Vec<String> {
    let page = std::fs::read_to_string(repository().join("docs/trust.md")).unwrap();
    let section = page
        .split("\n## ")
        .find(|it| it.starts_with("Witnessed fields"));
    let cells = section
        .unwrap()
        .lines()
        .filter_map(|row| row.split('|').nth(1));
    let quoted = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    quoted.map(str::to_owned).collect()
}

fn covers(listed: &str, field: &str) -> bool {
    let rest = field.strip_prefix(listed);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The JSON pointers of a record's values, by field name as the page writes it.
fn fields(record: &Record) -> BTreeMap<String, Vec<String>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    let mut pending = vec![(String::new(), String::new(), json!(record))];
    while let Some((name, pointer, value)) = pending.pop() {
        match value {
            Value::Object(object) => pending.extend(object.into_iter().map(|(key, value)| {
                let name = format!("{name}.{key}").trim_start_matches('.').to_owned();
                (name, format!("{pointer}/{key}"), value)
            })),
            Value::Array(items) => pending.extend(items.into_iter().zip(0..).map(|(item, n)| {
                // No row of the table covers the fields of a bound exchange.
                let bound = name == "exchanges" && is_bound(record, n);
                let name = format!("{name}[{}]", if bound { "bound" } else { "" });
                (name, format!("{pointer}/{n}"), item)
            })),
            _ => {
                let is_message = name.contains("].request") || name.contains("].response");
                let name = if is_message {
                    name
                } else {
                    name.replace("[bound]", "[]")
                };
                found.entry(name).or_default().push(pointer);
            }
        }
    }
    found
}

/// Whether a nonce on the chain covers an exchange: the opening, or a settled payment's challenge.
fn is_bound(record: &Record, index: usize) -> bool {
    let mut settled = record
        .payments
        .iter()
        .filter(|it| settlement_of(record, it).is_some());
    index == 0 || settled.any(|it| it.challenge == record.exchanges[index].id)
}

/// Another value of the same type, and where possible of the same form.
fn changed(value: &Value, random: &mut TestRng) -> Value {
    let text = match value {
        Value::Bool(flag) => return json!(!flag),
        Value::Number(number) => {
            let step = [-1, 1, 100][random.random_range(0..3)];
            return json!(number.as_i64().unwrap() + step);
        }
        Value::String(text) if !text.is_empty() => text,
        _ => return json!("x"),
    };
    if let Ok(time) = text.parse::<DateTime<Utc>>() {
        return json!(time + TimeDelta::seconds(1));
    }
    if let (true, Ok(mut bytes)) = (text.len() > 64, STANDARD.decode(text)) {
        let at = random.random_range(0..bytes.len());
        bytes[at] ^= 1;
        return json!(STANDARD.encode(bytes));
    }
    let mut characters: Vec<_> = text.chars().collect();
    let at = random.random_range(0..characters.len());
    characters[at] = if characters[at] == '2' { '3' } else { '2' };
    json!(String::from_iter(characters))
}

/// Whether a reader learns nothing of the change: no problem, and not even a note.
fn goes_unnoticed(desk: &Desk, evidence: &Evidence, json: &Value) -> bool {
    let bytes = counterfoil_record::canonical(json);
    if Document::parse(&bytes).is_err() {
        return false;
    }
    let path = publish(desk, "run", &bytes, &evidence.seal);
    let it = verify(&X402.world, offline(&X402.world), &path);
    it.result() == Conclusion::Verified && it.notes().is_empty()
}

/// Changes each field `tries` times, at places chosen by the seed, and removes it once. Returns
/// those in which that went unnoticed.
fn unnoticed(
    evidence: &Evidence,
    seed: u8,
    tries: usize,
    chosen: impl Fn(&str) -> bool,
) -> BTreeSet<String> {
    let (desk, whole) = (Desk::new(), json!(evidence.record));
    assert!(goes_unnoticed(&desk, evidence, &whole));
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut found = BTreeSet::new();
    for (name, pointers) in fields(&evidence.record)
        .into_iter()
        .filter(|(name, _)| chosen(name))
    {
        let slips = (0..=tries).any(|attempt| {
            let mut json = whole.clone();
            let pointer = &pointers[random.random_range(0..pointers.len())];
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            match json.pointer_mut(parent).unwrap() {
                Value::Object(object) if attempt == tries => drop(object.remove(key)),
                Value::Array(items) if attempt == tries => drop(items.remove(key.parse().unwrap())),
                _ => {
                    let value = json.pointer_mut(pointer).unwrap();
                    *value = changed(value, &mut random);
                }
            }
            goes_unnoticed(&desk, evidence, &json)
        });
        found.extend(slips.then_some(name));
    }
    found
}

#[test]
fn only_witnessed_fields_can_be_changed_unnoticed() {
    let listed = witnessed();
    let unlisted = |field: &str| !listed.iter().any(|it| covers(it, field));
    assert!(
        fields(&X402.short.record)
            .keys()
            .filter(|it| unlisted(it))
            .count()
            > 50
    );
    assert_eq!(unnoticed(&X402.short, 1, 2, unlisted), BTreeSet::new());

    // A whole run has fields that a short one lacks.
    let known = fields(&X402.short.record);
    let new = |field: &str| unlisted(field) && !known.contains_key(field);
    assert_eq!(unnoticed(&X402.good, 2, 1, new), BTreeSet::new());
    assert_eq!(unnoticed(&X402.any_amount, 3, 1, new), BTreeSet::new());
}

#[test]
fn the_page_lists_real_fields_and_the_search_finds_a_witnessed_one() {
    let known = fields(&X402.good.record);
    for listed in witnessed() {
        assert!(known.keys().any(|it| covers(&listed, it)), "{listed}");
    }
    let found = unnoticed(&X402.short, 4, 1, |it| it == "run.finishedAt");
    assert_eq!(found, ["run.finishedAt".to_owned()].into());
}
