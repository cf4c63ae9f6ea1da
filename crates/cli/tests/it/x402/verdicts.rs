//! Sellers that testers have judged wrongly, and the right verdict on each.

use axum::http::StatusCode;
use axum::response::IntoResponse;

use super::{Target, challenge, record};
use crate::support::World;

#[test]
fn a_seller_that_refuses_everything_passes_no_refusal_check() {
    let run = World::new().test("test", "x402-refuses-everything", &[]);
    let mut run = run
        .exits(1)
        .judges("X402-06", "FAIL", "valid payment got 402");
    for id in ["07", "08", "09", "10", "30", "31", "32"] {
        run = run.judges(&format!("X402-{id}"), "SKIP", "");
    }
}

#[test]
fn one_broken_challenge_is_one_finding() {
    let world = World::new();
    let missing = Target::new(|_| StatusCode::NOT_FOUND.into_response());
    for (target, id) in [
        (missing.url.as_str(), "X402-01"),
        ("x402-raw-json", "X402-03"),
    ] {
        let run = world.test("test", target, &[]).exits(1);
        let run = run.judges(id, "FAIL", "").judges("X402-06", "SKIP", "");
        assert_eq!(run.json()["failed"], 1, "{}", run.stdout);
    }
}

#[test]
fn a_post_route_is_tested_with_its_method_and_body() {
    let flags = ["--method", "post", "--body", r#"{"query": "weather"}"#];
    let world = World::new();
    let run = world.test("test", "x402-post-only", &flags);
    let run = run.exits(0).judges("X402-06", "PASS", "");
    assert!(!record(&world, &run).to_string().contains("weather"));
}

#[test]
fn a_muxed_recipient_and_other_networks_are_no_faults() {
    let world = World::new();
    for fixture in ["x402-muxed", "x402-multi-network", "x402-upfront"] {
        let run = world.test("test", fixture, &["--strict"]).exits(0);
        run.judges("X402-05", "PASS", "")
            .judges("X402-06", "PASS", "");
    }
}

#[test]
fn an_offer_on_another_chain_only_is_read_but_never_called_whole() {
    let world = World::new();
    let mut challenge = challenge(&world);
    challenge["accepts"][0]["network"] = "eip155:84532".into();
    let run = world.test("test", &Target::asking(challenge).url, &[]);
    let run = run
        .judges("X402-05", "PASS", "")
        .judges("X402-06", "SKIP", "");
    assert_eq!(run.row("X402-06")["skipKind"], "unsupported");
    assert_eq!(run.json()["narrowed"][0], "no payable offer");
}

#[test]
fn a_rate_limit_is_waited_out() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    let world = World::new();
    let (challenge, first) = (challenge(&world), Arc::new(AtomicBool::new(true)));
    let target = Target::new(move |_| match first.swap(false, Ordering::SeqCst) {
        true => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]).into_response(),
        false => super::ask(&challenge),
    });
    let run = world.test("test", &target.url, &["--only", "X402-01"]);
    let run = run.exits(0).judges("X402-01", "PASS", "");
    let sent = |index: usize| {
        let time = record(&world, &run)["exchanges"][index]["sentAt"].clone();
        chrono::DateTime::parse_from_rfc3339(time.as_str().unwrap()).unwrap()
    };
    assert!(sent(1) - sent(0) >= chrono::TimeDelta::milliseconds(999));
}
