//! The routes that an OpenAPI description or an x402 discovery document lists.

use serde_json::{Map, Value, json};
use url::Url;

use super::Candidate;

const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];
/// How deep an example is built, and how many references are followed. Schemas can be cyclic.
const DEPTH: usize = 6;
/// The most values in one example.
const VALUES: usize = 500;

/// Reads JSON or YAML.
pub(super) fn parse(text: &str) -> anyhow::Result<Value> {
    Ok(if text.trim_start().starts_with('{') {
        serde_json::from_str(text)?
    } else {
        yaml_serde::from_str(text)?
    })
}

/// The document's own base URL, which may be relative.
pub(super) fn server(document: &Value) -> Option<String> {
    let server = &document["servers"][0];
    let Some(mut url) = server["url"].as_str().map(str::to_owned) else {
        // Swagger 2.
        let scheme = document["schemes"][0].as_str().unwrap_or("https");
        let host = document["host"]
            .as_str()
            .map(|it| format!("{scheme}://{it}"));
        return Some(host.unwrap_or_default() + document["basePath"].as_str().unwrap_or_default())
            .filter(|it| !it.is_empty());
    };
    for (name, variable) in entries(&server["variables"]) {
        url = url.replace(&format!("{{{name}}}"), &word(&variable["default"]));
    }
    Some(url)
}

/// Every route of either kind of document, on the origin of `base` whatever the document says.
/// `None` if it is neither.
pub(super) fn routes(document: &Value, base: &Url) -> Option<Vec<Candidate>> {
    if document["paths"].is_object() {
        return Some(operations(document, base));
    }
    let listed = ["resources", "items", "endpoints"]
        .iter()
        .find_map(|it| document[it].as_array())?;
    Some(listed.iter().filter_map(|it| resource(it, base)).collect())
}

/// `"/weather"`, `"POST /translate"`, or an object with those parts.
fn resource(listed: &Value, base: &Url) -> Option<Candidate> {
    let text = listed.as_str().or_else(|| {
        ["resource", "url", "path"]
            .iter()
            .find_map(|it| listed[it].as_str().or(listed[it]["url"].as_str()))
    })?;
    let (method, place) = super::split_method(text);
    let input = &listed["extensions"]["bazaar"]["info"]["input"];
    let method = method
        .or(listed["method"].as_str())
        .or(input["method"].as_str());
    let (named, mut url) = (base.join(place).ok()?, base.clone());
    url.set_path(named.path());
    url.set_query(named.query());
    Some(Candidate {
        method: method.map(str::to_uppercase),
        body: input.get("body").cloned(),
        is_listed_as_paid: true,
        ..Candidate::at(url)
    })
}

fn operations(document: &Value, base: &Url) -> Vec<Candidate> {
    let prefix = server(document)
        .and_then(|it| base.join(&it).ok())
        .filter(|_| base.path() == "/")
        .unwrap_or(base.clone());
    let mut found = Vec::new();
    for (path, item) in entries(&document["paths"]) {
        let item = resolve(document, item);
        for (method, operation) in METHODS.iter().filter_map(|it| Some((it, item.get(it)?))) {
            let mut candidate = Candidate::at(base.clone());
            let mut path = format!("{}{path}", prefix.path().trim_end_matches('/'));
            let parameters = [operation, item]
                .into_iter()
                .filter_map(|it| it["parameters"].as_array())
                .flatten();
            for parameter in parameters.map(|it| resolve(document, it)) {
                let (name, given) = (word(&parameter["name"]), stated(document, parameter));
                let is_made_up = given.is_none();
                let value = given.unwrap_or_else(|| {
                    example(
                        document,
                        parameter.get("schema").unwrap_or(parameter),
                        DEPTH,
                        &mut { VALUES },
                    )
                });
                match parameter["in"].as_str() {
                    Some("path") => {
                        path =
                            path.replace(&format!("{{{name}}}"), &word(&value).replace('/', "%2F"))
                    }
                    Some("query") if parameter["required"] == true => drop(
                        candidate
                            .url
                            .query_pairs_mut()
                            .append_pair(&name, &word(&value)),
                    ),
                    Some("body") => candidate.body = Some(value),
                    _ => continue,
                }
                candidate.is_made_up |= is_made_up;
            }
            candidate.url.set_path(&path);
            let content = &resolve(document, &operation["requestBody"])["content"];
            if let Some((_, media)) = entries(content).find(|(kind, _)| kind.contains("json")) {
                let given = stated(document, media);
                candidate.is_made_up |= given.is_none();
                candidate.body = given
                    .or_else(|| Some(example(document, &media["schema"], DEPTH, &mut { VALUES })));
            }
            candidate.method = Some(method.to_uppercase());
            candidate.is_listed_as_paid = operation.get("x-payment-info").is_some()
                || operation["responses"].get("402").is_some();
            found.push(candidate);
        }
    }
    found
}

/// The example that a parameter, a media type or a schema gives.
fn stated(document: &Value, holder: &Value) -> Option<Value> {
    let own = |it: &Value| {
        let named = entries(&it["examples"]).find_map(|(_, it)| resolve(document, it).get("value"));
        let found = [
            it.get("example"),
            named,
            it["examples"].get(0),
            it.get("default"),
            it.get("const"),
            it["enum"].get(0),
        ];
        found
            .into_iter()
            .flatten()
            .find(|it| !it.is_null())
            .cloned()
    };
    own(holder).or_else(|| own(resolve(document, &holder["schema"])))
}

/// A value that has what a schema requires, and whatever it gives an example of.
fn example(document: &Value, schema: &Value, depth: usize, budget: &mut usize) -> Value {
    let schema = resolve(document, schema);
    let (Some(depth), Some(left)) = (depth.checked_sub(1), budget.checked_sub(1)) else {
        return Value::Null;
    };
    *budget = left;
    if let Some(given) = stated(document, schema) {
        return given;
    }
    if let Some(first) = schema["oneOf"].get(0).or(schema["anyOf"].get(0)) {
        return example(document, first, depth, budget);
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("string") => json!("example"),
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(1)),
        Some("boolean") => json!(true),
        Some("array") => json!([example(document, &schema["items"], depth, budget)]),
        _ => {
            let mut fields = Map::new();
            for part in schema["allOf"].as_array().into_iter().flatten() {
                fields.extend(
                    example(document, part, depth, budget)
                        .as_object()
                        .cloned()
                        .unwrap_or_default(),
                );
            }
            for (name, property) in entries(&schema["properties"]) {
                let is_required = schema["required"]
                    .as_array()
                    .is_some_and(|it| it.contains(&json!(name)));
                if is_required || stated(document, resolve(document, property)).is_some() {
                    fields.insert(name.clone(), example(document, property, depth, budget));
                }
            }
            fields.into()
        }
    }
}

/// Follows references within the document. Nothing outside it is fetched.
fn resolve<'a>(document: &'a Value, value: &'a Value) -> &'a Value {
    let next = |it: &&'a Value| document.pointer(it["$ref"].as_str()?.strip_prefix('#')?);
    std::iter::successors(Some(value), next)
        .take(DEPTH)
        .last()
        .unwrap_or(value)
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// A value as it goes in a URL.
fn word(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.first().map(word).unwrap_or_default(),
        Value::Object(_) | Value::Null => "1".to_owned(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(text: &str) -> Vec<String> {
        let routes = routes(
            &parse(text).unwrap(),
            &"http://127.0.0.1:1".parse().unwrap(),
        )
        .unwrap();
        let line = |it: Candidate| {
            format!(
                "{} {} {} {}",
                it.method.unwrap_or_default(),
                it.url,
                json!(it.body),
                it.is_listed_as_paid
            )
        };
        routes.into_iter().map(line).collect()
    }

    #[test]
    fn examples_fill_in_a_request_on_the_users_own_origin() {
        let yaml = "
servers: [{url: 'https://api.example.org/{v}', variables: {v: {default: v1}}}]
paths:
  /items/{id}:
    parameters: [{name: id, in: path, schema: {type: integer}}]
    get:
      parameters: [{name: q, in: query, required: true, example: a b}, {name: page, in: query}]
      responses: {402: {description: Pay}}
    post:
      requestBody: {content: {application/json: {schema: {$ref: '#/components/Item'}}}}
components:
  Item: {required: [name], properties: {name: {type: string}, size: {enum: [S]}, next: {$ref: '#/components/Item'}}}";
        assert_eq!(
            listed(yaml),
            [
                "GET http://127.0.0.1:1/v1/items/1?q=a+b null true",
                r#"POST http://127.0.0.1:1/v1/items/1 {"name":"example","size":"S"} false"#
            ]
        );
    }

    #[test]
    fn a_discovery_document_cannot_name_another_host() {
        let document = r#"{"resources": ["https://api.example.org/a?b=1", "POST /c", {"url": "//example.org/d", "method": "put"}]}"#;
        assert_eq!(
            listed(document),
            [
                " http://127.0.0.1:1/a?b=1 null true",
                "POST http://127.0.0.1:1/c null true",
                "PUT http://127.0.0.1:1/d null true"
            ]
        );
    }
}
