//! Nothing that grants access enters a record, and keeping it out changes no verdict.

use std::collections::BTreeSet;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use super::{SELLERS, edit, is_paid, statuses};
use crate::secrets::search::{found, words};
use crate::support::World;
use crate::support::proxy::{Message, Proxy};

#[test]
fn what_a_target_hands_out_stays_out_of_the_record() {
    let world = World::new();
    let planted = [
        "Zq7Link",
        "Zq7Token",
        "Zq7Cookie",
        "Zq7Session",
        "Zq7Plus",
        "Zq7Path",
        "Zq7Receipt",
    ]
    .map(|it| (it.to_owned(), it.as_bytes().to_vec()));
    for (command, base, [sale, variants, cache, _]) in SELLERS {
        let target = Proxy::start(&world.url(base), |call| {
            let path = call.request.first_line.split([' ', '?']).nth(1).unwrap();
            if !call.request.first_line.contains("sid=") {
                let to = format!("{path}?sid=Zq7Session");
                return Message::response(302, format!("Found: {to}"))
                    .with_header("location", &to)
                    .to_bytes();
            }
            let mut answer = call.forward();
            if is_paid(&call.request) && answer.first_line.contains(" 200 ") {
                edit(&mut answer, "payment-response", |it| {
                    it["extensions"] = json!({"session": {"info": {"token": "Zq7Receipt"}}})
                });
                let link = "/Zq7Path/f.pdf?sig=Zq7Link";
                answer.first_line = "HTTP/1.1 302 Found".to_owned();
                answer.body = format!("Redirecting to {link}").into_bytes();
                return answer
                    .with_header("location", link)
                    .with_header("x-access-token", "Zq7Token")
                    .with_header("link", &format!("<{link}>"))
                    .to_bytes();
            }
            answer.body = br#"{"error": "Zq7Cookie is unpaid; key Zq7Plus%2Bab or Zq7Plus\u002Bab", "user": "Zq7Token"}"#.to_vec();
            answer
                .with_header("set-cookie", "session=Zq7Cookie; HttpOnly")
                .to_bytes()
        });
        let (url, only) = (
            format!("{}?key=Zq7Plus+ab", target.url),
            format!("{sale},{variants},{cache}"),
        );
        let run = world.test(command, &url, &["--only", &only]).exits(0);
        let record = world.read(run.json()["record"].as_str().unwrap());
        assert!(record.contains("is unpaid"));
        assert_eq!(
            found(format!("{record}{}", run.stdout).as_bytes(), &planted),
            [""; 0]
        );
    }
}

/// The hardest values to hide are the words of the record itself, so the secrets are drawn from those.
#[test]
fn no_choice_of_secret_query_or_body_changes_a_verdict() {
    let world = World::new();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[12; 32]);
    let free = "X402-01,X402-02,X402-03,X402-04,X402-05,X402-20,X402-21,X402-22,X402-24,X402-35,X402-36,X402-37";
    let mpp = "MPP-20,MPP-21,MPP-23,MPP-25,MPP-39,MPP-41";
    for (command, fixture, only) in [
        (
            "test",
            "x402-with-extensions",
            format!("{free},X402-06,X402-08,X402-25,X402-33,X402-38"),
        ),
        ("test", "x402-signs-other-terms", free.to_owned()),
        ("test", "x402-no-trustline", free.to_owned()),
        ("test", "x402-base64url", free.to_owned()),
        ("test", "x402-v1", free.to_owned()),
        (
            "facilitator",
            "facilitator-settlement-pending",
            "FAC-01,FAC-03,FAC-13".to_owned(),
        ),
        (
            "mpp-charge",
            "mpp-charge",
            format!("{mpp},MPP-01,MPP-22,MPP-28,MPP-31"),
        ),
        ("mpp-charge", "mpp-charge-unsorted-request", mpp.to_owned()),
        ("mpp-charge", "mpp-charge-padded-request", mpp.to_owned()),
        ("mpp-channel", "mpp-channel", format!("{mpp},MPP-50,MPP-51")),
    ] {
        let test = |secrets: &[&str]| {
            let (query, header) = (
                secrets.iter().step_by(2).map(|it| ("q", it)),
                format!("X-Key: {}", secrets[0]),
            );
            let url = url::Url::parse_with_params(&world.url(fixture), query).unwrap();
            let body = json!(secrets).to_string();
            let sent: &[&str] = if command == "facilitator" {
                &[]
            } else {
                &["--method", "POST", "--body", &body]
            };
            world.test(
                command,
                url.as_str(),
                &[&["--only", &only, "--header", &header], sent].concat(),
            )
        };
        let plain = test(&["unlike-anything"]);
        let record = world.read_json(plain.json()["record"].as_str().unwrap());
        let words = words(
            json!([record["exchanges"], record["readings"]])
                .to_string()
                .as_bytes(),
        );
        let words = Vec::from_iter(BTreeSet::from_iter(words));
        let mut secrets = vec![
            "payment", "required", "resource", "settle", "Contract", "100000", "testnet",
        ];
        secrets.extend((0..40).map(|_| words[random.random_range(0..words.len())].as_str()));
        assert_eq!(
            statuses(&test(&secrets)),
            statuses(&plain),
            "{fixture} with {secrets:?}"
        );
    }
}
