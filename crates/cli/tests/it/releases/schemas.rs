//! Today's JSON still fits the schemas that were released.

use std::collections::BTreeSet;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{assert_none, entries, items, read_json, shared};
use crate::support::{Desk, Output, World, repository};

/// What a schema says of one place in a document, such as `.claims[].basis is "chain"`.
fn collect(root: &Value, schema: &Value, place: &str, facts: &mut BTreeSet<String>) {
    if let Some(reference) = schema["$ref"].as_str() {
        collect(root, root.pointer(&reference[1..]).unwrap(), place, facts);
    }
    let choices = ["oneOf", "anyOf", "allOf"].map(|it| items(&schema[it]));
    for choice in choices.concat() {
        collect(root, &choice, place, facts);
    }
    let types = items(&schema["type"]).iter().chain([&schema["type"]]);
    let types = types.filter_map(Value::as_str);
    facts.extend(types.map(|it| format!("{place} has type {it}")));
    let constants = items(&schema["enum"]).iter().chain(schema.get("const"));
    facts.extend(constants.map(|it| format!("{place} can be {it}")));
    let required = items(&schema["required"]).iter().filter_map(Value::as_str);
    facts.extend(required.map(|name| format!("{place}.{name} is always there")));
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        facts.insert(format!("{place}.{name} exists"));
        collect(root, field, &format!("{place}.{name}"), facts);
    }
    let members = ["items", "additionalProperties"].map(|it| schema.get(it));
    for member in members
        .into_iter()
        .flatten()
        .chain(items(&schema["prefixItems"]))
    {
        collect(root, member, &format!("{place}[]"), facts);
    }
}

/// What the `old` schema said and the `new` one does not, and fields that took another type.
fn changes(old: &Value, new: &Value) -> Vec<String> {
    let [old, new] = [old, new].map(|schema| {
        let mut facts = BTreeSet::new();
        collect(schema, schema, "", &mut facts);
        facts
    });
    let lost = old.difference(&new).map(|it| format!("no longer: {it}"));
    let widened = new.difference(&old).filter(|fact| {
        let place = fact.split_once(" has type ");
        place.is_some_and(|(place, _)| old.contains(&format!("{place} exists")))
    });
    lost.chain(widened.map(|it| format!("now: {it}"))).collect()
}

/// `schemas/` is made from the types that are serialised, and another test keeps it current.
#[test]
#[ignore = "needs ../shared/releases"]
fn no_field_type_or_value_has_left_a_schema() {
    let mut broken = Vec::new();
    for old in shared().iter().flat_map(|it| entries(&it.join("schemas"))) {
        let new = repository().join("schemas").join(old.file_name().unwrap());
        let changes = changes(&read_json(&old), &read_json(&new)).into_iter();
        broken.extend(changes.map(|it| format!("{}: {it}", old.display())));
    }
    assert_none(&broken);
}

#[test]
fn a_schema_may_only_gain_fields() {
    let schema = |fields: Value| json!({"items": {"$ref": "#/$defs/row"}, "$defs": {"row": {"properties": fields}}});
    let text = json!({"type": "string", "enum": ["x"]});
    let old = schema(json!({"a": text}));
    assert_none(&changes(&old, &schema(json!({"a": text, "b": text}))));
    for fields in [
        json!({"b": text}),
        json!({"a": {"type": "string", "enum": ["y"]}}),
        json!({"a": {"type": ["string", "null"], "enum": ["x"]}}),
    ] {
        assert!(!changes(&old, &schema(fields)).is_empty());
    }
}

/// Asserts that documents are valid under a schema, as every release published it.
pub(super) fn assert_valid(desk: &Desk, schema: &str, documents: &[Value]) {
    let name = format!("schemas/{schema}.schema.json");
    let schemas = shared().into_iter().map(|release| release.join(&name));
    let schemas: Vec<_> = schemas.filter(|path| path.exists()).collect();
    assert!(!schemas.is_empty() && !documents.is_empty(), "{name}");
    for schema in schemas {
        let mut validator = desk.program("jsonschema");
        validator.args([
            "--error-format",
            "{error.json_path}: {error.message:.300}\n",
        ]);
        for (index, document) in documents.iter().enumerate() {
            let file = format!("document-{index}");
            desk.write(&file, document.to_string());
            validator.args(["--instance", &file]);
        }
        Output::of(validator.arg(schema)).exits(0);
    }
}

fn predicate(bundle: &Path) -> Value {
    let bundle = read_json(bundle);
    let payload = bundle["dsseEnvelope"]["payload"].as_str().unwrap();
    let statement = BASE64_STANDARD.decode(payload).unwrap();
    serde_json::from_slice::<Value>(&statement).unwrap()["predicate"].take()
}

#[test]
#[ignore = "needs ../shared/releases and jsonschema"]
fn what_is_written_today_is_valid_under_the_released_schemas() {
    let world = World::new();
    std::fs::create_dir(world.path("runs")).unwrap();
    let [mut results, mut records, mut predicates, mut verdicts] = [const { Vec::new() }; 4];
    for (command, fixture, code) in [
        ("test", "x402-never-settles", 1),
        ("facilitator", "facilitator", 0),
        ("mpp-charge", "mpp-charge", 0),
        ("mpp-channel", "mpp-channel", 0),
    ] {
        let record = format!("runs/{fixture}.json");
        let run = world.test(command, fixture, &["--out", &record]);
        results.push(run.exits(code).json());
        records.push(world.read_json(&record));
        let signed = counterfoil_verify::bundle_path(&world.path(&record));
        world.attest(&record);
        predicates.push(predicate(&signed));
        verdicts.push(world.verify_live(&record).exits(0).json());
    }
    let permission =
        json!({"name": "Ours", "target": world.url("facilitator"), "permission": "Ours"});
    let disclosure = json!({"$schema": "disclosure.schema.json", "services": [permission]});
    world.write("names.json", disclosure.to_string());
    let findings = [
        "findings",
        "runs",
        "--out",
        "pages",
        "--json",
        "--disclosure",
        "names.json",
    ];
    let trust = ["--key", "signer.pub", "--rpc-url", world.sandbox.rpc_url()];
    let findings = world.run(&[&findings[..], &trust].concat());

    assert_valid(&world, "result", &results);
    assert_valid(&world, "record", &records);
    assert_valid(&world, "predicate", &predicates);
    assert_valid(&world, "verify", &verdicts);
    assert_valid(&world, "disclosure", &[disclosure]);
    assert_valid(&world, "findings", &[findings.exits(0).says("Ours").json()]);
}
