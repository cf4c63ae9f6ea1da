use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use counterfoil_record::Redactor;
use serde_json::{Value, json};
use url::Url;

fn hiding(secret: &str) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.hide(secret);
    redactor
}

#[test]
fn a_secret_is_found_however_it_is_escaped() {
    let redactor = hiding("p@ss/wörd \"1\"");
    for echo in [
        "p@ss/wörd \"1\"",
        "p%40ss%2Fw%C3%B6rd+%221%22",
        r#"p@ss\/w\u00f6rd \"1\""#,
        "p%40ss%5C%2Fw%5Cu00f6rd%20%5C%221%5C%22",
        "p@ss/w&ouml;rd &quot;1&quot;",
        &hex::encode("p@ss/wörd \"1\""),
    ] {
        assert_eq!(
            redactor.text(&format!("<{echo}>")),
            "<[redacted]>",
            "{echo}"
        );
    }
}

#[test]
fn an_encoded_header_stays_in_its_own_encoding() {
    for length in 0..12 {
        let secret = format!("hunter2-{}", "z".repeat(length));
        let redactor = hiding(&secret);
        for filler in ["", "a", "ab", "???>>>"] {
            let message = json!({"error": format!("{filler} bad key {secret}")}).to_string();
            for style in [STANDARD, URL_SAFE_NO_PAD] {
                let header = style.encode(&message);
                let redacted = redactor.text(&header);
                for reader in [STANDARD, URL_SAFE_NO_PAD] {
                    assert_eq!(
                        reader.decode(&redacted).is_ok(),
                        reader.decode(&header).is_ok()
                    );
                }
                let json: Value = serde_json::from_slice(&style.decode(redacted).unwrap()).unwrap();
                let error = json["error"].as_str().unwrap();
                assert_eq!(
                    error.trim_end_matches([' ', '?']),
                    format!("{filler} bad key [redacted]")
                );
            }
        }
    }
}

#[test]
fn a_secret_is_found_under_two_layers_and_in_binary() {
    let redactor = hiding("hunter2-hunter2");
    let inner = URL_SAFE_NO_PAD.encode(r#"{"note":"hunter2-hunter2"}"#);
    let outer = STANDARD.encode(json!({"request": inner}).to_string());
    let json: Value =
        serde_json::from_slice(&STANDARD.decode(redactor.text(&outer)).unwrap()).unwrap();
    let request = URL_SAFE_NO_PAD
        .decode(json["request"].as_str().unwrap())
        .unwrap();
    assert!(String::from_utf8(request).unwrap().contains("[redacted]"));

    let binary = STANDARD.encode(b"\xff\xfehunter2-hunter2");
    assert_eq!(redactor.text(&format!("/x/{binary}")), "[redacted]");
}

#[test]
fn protocol_terms_survive_a_secret_that_equals_them() {
    let terms = r#"{"scheme":"exact","network":"stellar:testnet","amount":"100000","extra":{"areFeesSponsored":true}}"#;
    for secret in ["exact", "testnet", "100000", "true", "network", "1"] {
        assert_eq!(hiding(secret).text(terms), terms, "{secret}");
    }
    let echo = r#"{"network":"hunter2-hunter2","pin":100000}"#;
    let mut redactor = hiding("hunter2-hunter2");
    redactor.hide("100000");
    assert_eq!(
        redactor.text(echo),
        r#"{"network":"[redacted]","pin":"[redacted]"}"#
    );
}

#[test]
fn json_is_still_json_afterwards() {
    for (secret, echo, left) in [
        (
            "7357001",
            r#"[7357001,-1.7357001]"#,
            r#"["[redacted]","[redacted]"]"#,
        ),
        (
            "7357001",
            r#"["{\"a\": 7357001}"]"#,
            r#"["{\"a\": [redacted]}"]"#,
        ),
        (r#""v1-etag""#, r#"["v1-etag"]"#, r#"["[redacted]"]"#),
        (
            r#"abcd","efgh"#,
            r#"["abcd","efgh"]"#,
            r#"["[redacted]","[redacted]"]"#,
        ),
        ("no-secret", r#"["a\no-secret"]"#, r#"["a[redacted]"]"#),
        (r"c:\secret\", r#"["c:\\secret\\\""]"#, r#"["[redacted]"]"#),
    ] {
        assert_eq!(hiding(secret).text(echo), left);
    }
}

#[test]
fn a_url_loses_credentials_and_private_query_values() {
    let url = Url::parse("https://ann:pw123456@shop.test/q?n=1&key=abcd&city=Oslo#top").unwrap();
    let mut redactor = Redactor::default();
    redactor.hide_url(&url, &["city".to_owned()]);
    assert_eq!(
        redactor.url(&url),
        "https://redacted@shop.test/q?n=[redacted]&key=[redacted]&city=Oslo"
    );
    assert_eq!(
        redactor.text("127.0.0.1 abcde pw123456"),
        "127.0.0.1 abcde [redacted]"
    );
}

#[test]
fn parts_of_headers_and_bodies_are_secrets_too() {
    let mut redactor = Redactor::default();
    redactor.hide_header("Bearer tok_12345");
    redactor.hide_header("a=cookie-one; b=cookie-two");
    redactor.hide_body(&json!({"user": {"pin": 987654}, "essay": "long ".repeat(99)}).to_string());
    assert_eq!(
        redactor.text("tok_12345, cookie-two, 987654"),
        "[redacted], [redacted], [redacted]"
    );
    assert!(
        !redactor
            .text(&"long ".repeat(99))
            .contains(&"long ".repeat(26))
    );
}
