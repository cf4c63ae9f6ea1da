//! Whatever a target says stays text, in every rendering.

use std::collections::BTreeSet;

use axum::Router;
use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_record::is_unsafe;
use serde_json::{Value, json};

use super::{holds, publish, signed_run};
use crate::support::{Output, World, repository, serve};

const SCRIPT: &str = "<script>document.title='ran'</script>";
const MARKUP: &str = "[a](b) ![c](d) **e** <img src=f>";
const ESCAPES: &str = "\u{1b}[2J\u{9b}\u{202e}";

/// A world with `runs/run.json`, whose seller and tester put markup wherever they could.
fn world() -> World {
    let breakout = "\n```\n</details></pre>]]>\n# heading\n| --- |";
    let all = format!("{SCRIPT} {MARKUP} {ESCAPES}{breakout}");
    let accepts = [SCRIPT, MARKUP, ESCAPES].map(|network| {
        json!({"scheme": "exact", "network": network, "amount": all, "asset": all, "payTo": all,
            "maxTimeoutSeconds": 60})
    });
    let challenge = json!({"x402Version": 2, "resource": {"url": all}, "accepts": accepts});
    let headers = [
        (
            "payment-required",
            BASE64_STANDARD.encode(challenge.to_string()),
        ),
        ("x-note", format!("{SCRIPT} {MARKUP}")),
    ];
    let answer = (StatusCode::PAYMENT_REQUIRED, headers, all.clone());
    let seller = serve(Router::new().fallback(async move || answer.clone()));

    let world = World::new();
    let flags = ["--read-only", "--authorized-by", &all];
    signed_run(&world, &seller, "runs/run.json", &flags);
    let named = json!({"services": [{"name": all, "target": seller, "permission": all}]});
    world.write("named.json", named.to_string());
    let findings = [
        "findings",
        "runs",
        "--disclosure",
        "named.json",
        "--out",
        ".",
    ];
    publish(&world, &findings).exits(0);
    for page in ["run.md", "run.html", "run.xml", "run.svg"] {
        publish(&world, &["report", "runs/run.json", "--out", page]).exits(0);
    }
    world
}

#[test]
fn no_file_holds_a_control_character_and_xml_holds_no_markup() {
    let world = world();
    let findings = ["findings.md", "findings.html", "findings.json"];
    for file in [&["run.md", "run.html", "run.xml"][..], &findings].concat() {
        let content = world.read(file);
        holds(&content, &["document.title"]);
        let control = content.chars().find(|&c| c != '\n' && is_unsafe(c));
        assert_eq!(control, None, "{file}");
        if file.ends_with("ml") {
            assert!(!content.contains("<script") && !content.contains("]]>"));
        }
    }
    assert!(!world.read("run.svg").contains("script"));
}

/// The HTML is rendered from the Markdown, so this judges both.
#[test]
#[ignore = "needs node and chromium"]
fn a_browser_shows_it_as_text() {
    let world = world();
    let mut node = world.program("node");
    node.arg(repository().join("tests/interop/pages/inspect.js"));
    let pages = Output::of(node.args(["run.html", "findings.html"])).exits(0);
    let pages: [Value; 2] = serde_json::from_value(pages.json()).unwrap();

    let allowed = "main h1 h2 h3 p ul li a em strong span code pre blockquote details summary \
                   table thead tbody tr th td class data-column href id style open";
    let allowed: BTreeSet<_> = allowed.split(' ').collect();
    for page in pages {
        let text = page["text"].as_str().unwrap();
        holds(text, &[SCRIPT, MARKUP, r"\u{1b}[2J\u{9b}\u{202e}"]);
        assert_ne!(page["title"], "ran");
        for name in page["markup"].as_array().unwrap() {
            assert!(allowed.contains(name.as_str().unwrap()), "{name}");
        }
        for nothing in ["requests", "strayLinks", "overflows"] {
            assert_eq!(page[nothing], json!([]), "{nothing}");
        }
    }
}
