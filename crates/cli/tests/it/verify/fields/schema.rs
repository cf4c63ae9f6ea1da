//! What the record's JSON Schema allows at each place in a record.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use counterfoil_record::Record;
use serde_json::Value;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| Record::json_schema().to_value());

/// The subschemas that describe one place, with references followed and alternatives flattened.
#[derive(Clone, Default)]
pub(super) struct Shape(Vec<&'static Value>);

impl Shape {
    pub(super) fn of_record() -> Self {
        Self::of([&*SCHEMA])
    }

    fn of(nodes: impl IntoIterator<Item = &'static Value>) -> Self {
        let (mut all, mut next) = (Vec::from_iter(nodes), 0);
        while let Some(&node) = all.get(next) {
            let target = node["$ref"].as_str();
            all.extend(target.map(|it| SCHEMA.pointer(&it[1..]).unwrap()));
            all.extend(["oneOf", "anyOf"].iter().flat_map(|it| list(&node[it])));
            next += 1;
        }
        Self(all)
    }

    pub(super) fn keys(&self) -> BTreeSet<&'static str> {
        let objects = self.0.iter().filter_map(|it| it["properties"].as_object());
        objects.flatten().map(|(key, _)| key.as_str()).collect()
    }

    pub(super) fn property(&self, key: &str) -> Self {
        Self::of(self.0.iter().filter_map(|it| it["properties"].get(key)))
    }

    pub(super) fn item(&self) -> Self {
        Self::of(self.0.iter().filter_map(|it| it.get("items")))
    }

    /// The values of an enumeration.
    pub(super) fn constants(&self) -> Vec<Value> {
        let each = |it: &&'static Value| list(&it["enum"]).iter().chain(it.get("const"));
        self.0.iter().flat_map(each).cloned().collect()
    }

    /// The least value that is not the default. Its required fields come from `known` if it can.
    pub(super) fn example(&self, known: &dyn Fn(&str) -> Option<Value>) -> Value {
        let allows = |name: &str| {
            let mut types = self.0.iter().map(|it| &it["type"]);
            types.any(|it| it == name || list(it).iter().any(|it| it == name))
        };
        if let Some(constant) = self.constants().into_iter().next() {
            constant
        } else if allows("object") {
            let required = self.0.iter().flat_map(|it| list(&it["required"]));
            let field = |key: &str| {
                let shape = self.property(key);
                let known = known(key).filter(|_| shape.constants().is_empty());
                known.unwrap_or_else(|| shape.example(&|_| None))
            };
            let keys = required.filter_map(Value::as_str);
            keys.map(|key| (key, field(key))).collect()
        } else if allows("array") {
            let length = self.0.iter().find_map(|it| it["minItems"].as_u64());
            vec![self.item().example(known); length.unwrap_or(1) as usize].into()
        } else if allows("boolean") {
            true.into()
        } else if allows("integer") {
            1.into()
        } else {
            "x".into()
        }
    }

    /// The path of every field below this place, which is at `path`.
    pub(super) fn paths(&self, path: &str) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        for key in self.keys() {
            let path = join(path, key);
            paths.extend(self.property(key).paths(&path));
            paths.insert(path);
        }
        if !self.0.is_empty() {
            paths.extend(self.item().paths(&format!("{path}[]")));
        }
        paths
    }
}

pub(super) fn join(path: &str, key: &str) -> String {
    format!("{path}.{key}").trim_start_matches('.').to_owned()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
