//! Every single edit of a record: each value changed, removed and added, and each list reordered.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::schema::{Shape, join};

/// How many values a field borrows from other fields of its name.
const BORROWED: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Edit {
    /// The field, as in `payments[].attempt`.
    pub(super) path: String,
    /// The place, as in `/payments/0/attempt`.
    pub(super) pointer: String,
    pub(super) change: Change,
}

#[derive(Clone, Debug)]
pub(super) enum Change {
    Set(Value),
    Remove,
    Append(Value),
    SwapWithNext,
}

impl Edit {
    pub(super) fn apply(&self, json: &mut Value) {
        let (parent, key) = self.pointer.rsplit_once('/').unwrap();
        let index = || key.parse::<usize>().unwrap();
        match (json.pointer_mut(parent).unwrap(), self.change.clone()) {
            (Value::Array(items), Change::Set(value)) => items[index()] = value,
            (Value::Array(items), Change::Remove) => drop(items.remove(index())),
            (Value::Array(items), Change::Append(value)) => items.push(value),
            (Value::Array(items), Change::SwapWithNext) => items.swap(index(), index() + 1),
            (object, Change::Set(value)) => object[key] = value,
            (object, _) => drop(object.as_object_mut().unwrap().remove(key)),
        }
    }
}

pub(super) fn edits(record: &Value) -> Vec<Edit> {
    let mut walk = Walk::default();
    walk.learn(record);
    walk.visit(record, &Shape::of_record(), "", "");
    walk.edits
}

#[derive(Default)]
struct Walk<'r> {
    /// The distinct plain values under each key.
    seen: BTreeMap<&'r str, Vec<&'r Value>>,
    edits: Vec<Edit>,
}

impl<'r> Walk<'r> {
    fn learn(&mut self, value: &'r Value) {
        (value.as_array().into_iter().flatten()).for_each(|it| self.learn(it));
        for (key, value) in value.as_object().into_iter().flatten() {
            let seen = self.seen.entry(key).or_default();
            if !value.is_object() && !value.is_array() && !seen.contains(&value) {
                seen.push(value);
            }
            self.learn(value);
        }
    }

    /// The last values under a key: those of the run's paid probes.
    fn borrowed(&self, key: &str) -> Vec<Value> {
        let seen = self.seen.get(key).into_iter().flatten();
        seen.rev().take(BORROWED).copied().cloned().collect()
    }

    fn add(&mut self, path: &str, pointer: &str, change: Change) {
        let (path, pointer) = (path.to_owned(), pointer.to_owned());
        self.edits.push(Edit {
            path,
            pointer,
            change,
        });
    }

    fn example(&self, shape: &Shape) -> Value {
        shape.example(&|key| self.borrowed(key).into_iter().next())
    }

    fn visit(&mut self, value: &Value, shape: &Shape, path: &str, pointer: &str) {
        match value {
            Value::Object(object) => {
                for (key, value) in object {
                    let (path, pointer) = (join(path, key), format!("{pointer}/{key}"));
                    self.add(&path, &pointer, Change::Remove);
                    self.visit(value, &shape.property(key), &path, &pointer);
                }
                for key in shape.keys() {
                    if !object.contains_key(key) {
                        let added = Change::Set(self.example(&shape.property(key)));
                        self.add(&join(path, key), &format!("{pointer}/{key}"), added);
                    }
                }
            }
            Value::Array(items) => {
                let (shape, end) = (shape.item(), format!("{pointer}/-"));
                self.add(path, &end, Change::Append(self.example(&shape)));
                for (index, item) in items.iter().enumerate() {
                    let pointer = format!("{pointer}/{index}");
                    self.add(path, &pointer, Change::Remove);
                    self.add(path, &pointer, Change::Append(item.clone()));
                    if items.get(index + 1).is_some_and(|next| next != item) {
                        self.add(path, &pointer, Change::SwapWithNext);
                    }
                    self.visit(item, &shape, &format!("{path}[]"), &pointer);
                }
            }
            _ => {
                let mut others = shape.constants();
                if others.len() < 2 {
                    others = near(value);
                    others.extend(self.borrowed(pointer.rsplit('/').next().unwrap()));
                }
                for other in others.into_iter().filter(|it| it != value) {
                    self.add(path, pointer, Change::Set(other));
                }
            }
        }
    }
}

/// Other values of the same type, and where possible of the same form.
fn near(value: &Value) -> Vec<Value> {
    let text = match value {
        Value::Bool(flag) => return vec![json!(!flag)],
        Value::Number(number) => {
            let number = number.as_i64().unwrap();
            return [0, number - 1, number + 1, number + 1000]
                .map(Value::from)
                .into();
        }
        Value::String(text) if !text.is_empty() => text,
        _ => return vec![json!("x")],
    };
    if let Ok(time) = text.parse::<DateTime<Utc>>() {
        return [-1, 1].map(|it| json!(time + TimeDelta::days(it))).into();
    }
    let places = |length: usize| [0, length / 2, length - 1];
    if let (true, Ok(bytes)) = (text.len() > 64, STANDARD.decode(text)) {
        let flipped = |at: usize| {
            let mut bytes = bytes.clone();
            bytes[at] ^= 1;
            json!(STANDARD.encode(bytes))
        };
        return places(bytes.len()).map(flipped).into();
    }
    let replaced = |at: usize| {
        let mut characters: Vec<_> = text.chars().collect();
        characters[at] = if characters[at] == '2' { '3' } else { '2' };
        json!(String::from_iter(characters))
    };
    places(text.chars().count()).map(replaced).into()
}
