//! A FAIL needs every cause on the tester's side ruled out.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::json;

use super::{SELLERS, edit, is_paid, statuses};
use crate::support::proxy::{Message, Proxy};
use crate::support::{World, record, undecided};

#[test]
fn a_new_price_is_paid_within_the_cap() {
    let world = World::new();
    let raising = || {
        let has_risen = AtomicBool::new(false);
        Proxy::start(&world.url("x402"), move |call| {
            let mut answer = call.forward();
            if !has_risen.fetch_or(is_paid(&call.request), SeqCst) && !is_paid(&call.request) {
                edit(&mut answer, "payment-required", |it| {
                    it["accepts"][0]["amount"] = json!("99990")
                });
            }
            answer.to_bytes()
        })
    };
    let run = world.test("test", &raising().url, &["--only", "X402-06,X402-09"]);
    world.verifies(&run.exits(0).judges("X402-06", "PASS", "100000 base units"));
    let run = world.test(
        "test",
        &raising().url,
        &["--only", "X402-06", "--max-payment", "0.009999"],
    );
    undecided(run, "X402-06", "configuration", "--max-payment");
}

#[test]
fn a_price_that_rises_with_every_quote_gets_verdicts() {
    let (world, price) = (World::new(), AtomicU32::new(100_000));
    // This seller takes whichever price the buyer was quoted.
    let rising = Proxy::start(&world.url("x402-trusts-accepted"), move |call| {
        let mut answer = call.forward();
        let price = price.fetch_add(1000, SeqCst).to_string();
        edit(&mut answer, "payment-required", |it| {
            it["accepts"][0]["amount"] = json!(price)
        });
        answer.to_bytes()
    });
    let run = world.test(
        "test",
        &rising.url,
        &["--only", "X402-06,X402-07,X402-09,X402-32"],
    );
    assert_eq!(
        statuses(&run),
        [
            "X402-06 PASS",
            "X402-07 PASS",
            "X402-09 PASS",
            "X402-32 PASS"
        ],
        "{}",
        run.stdout
    );
}

#[test]
fn a_handler_that_refuses_our_request_is_our_error() {
    let world = World::new();
    for (command, base, [sale, ..]) in &SELLERS[..2] {
        for status in [404, 422] {
            let refusing =
                Proxy::start(&world.url(base), move |call| match is_paid(&call.request) {
                    true => Message::response(status, json!({"error": "no such city"})).to_bytes(),
                    false => call.forward().to_bytes(),
                });
            let run = world.test(command, &refusing.url, &["--only", sale]);
            let run =
                undecided(run, sale, "configuration", "check your request").says("no such city");
            assert_eq!(
                record(&world, &run)["payments"].as_array().unwrap().len(),
                1
            );
        }
    }
}

#[test]
fn a_repeated_request_that_conflicts_is_no_failure_and_can_be_varied() {
    let world = World::new();
    for (command, base, second) in [
        ("test", "x402", "X402-26"),
        ("mpp-charge", "mpp-charge", "MPP-29"),
    ] {
        let seen = Mutex::new(HashSet::new());
        let orders = Proxy::start(&world.url(base), move |call| {
            let order = (
                call.request.first_line.clone(),
                call.request.header("x-ref").map(str::to_owned),
                call.request.body.clone(),
            );
            match is_paid(&call.request) && !seen.lock().unwrap().insert(order) {
                true => Message::response(409, "that ref is taken").to_bytes(),
                false => call.forward().to_bytes(),
            }
        });
        let test = |url: &str, flags: &[&str]| {
            world.test(
                command,
                url,
                &[&["--only", second, "--method", "POST"], flags].concat(),
            )
        };
        test(&orders.url, &["--body", r#"{"ref":"a1"}"#])
            .exits(2)
            .judges(second, "SKIP", "{{unique}}");
        test(&orders.url, &["--body", r#"{"ref":"{{unique}}"}"#]).exits(0);
        test(&orders.url, &["--header", "X-Ref: r-{{unique}}"]).exits(0);
        test(&format!("{}?ref={{{{unique}}}}", orders.url), &[]).exits(0);
    }
}

/// The seller behind a limit of one request in each `gap`.
fn limited(url: &str, gap: Duration, refusal: Message) -> Proxy {
    let last = Mutex::new(None::<Instant>);
    Proxy::start(url, move |call| {
        let mut last = last.lock().unwrap();
        if last.is_some_and(|it| it.elapsed() < gap) {
            return refusal.to_bytes();
        }
        *last = Some(Instant::now());
        drop(last);
        call.forward().to_bytes()
    })
}

#[test]
fn a_rate_limit_slows_a_run_down_and_changes_no_verdict() {
    let world = World::new();
    for (command, base, only, status) in [
        (
            "test",
            "x402",
            "X402-06,X402-08,X402-24,X402-29,X402-30",
            503,
        ),
        ("mpp-charge", "mpp-charge", "MPP-24,MPP-32,MPP-33", 429),
        ("mpp-channel", "mpp-channel", "MPP-14,MPP-54", 429),
        ("facilitator", "facilitator", "FAC-06,FAC-12", 429),
    ] {
        let limit = limited(
            &world.url(base),
            Duration::from_millis(100),
            Message::response(status, ""),
        );
        let run = world.test(command, &limit.url, &["--only", only]).exits(0);
        assert_eq!(
            run.json()["passed"],
            only.split(',').count(),
            "{}",
            run.stdout
        );
        assert!(record(&world, &run).to_string().contains("rate-limited"));
    }
}

#[test]
fn a_limit_that_outlasts_max_wait_is_an_error_that_names_the_flags() {
    let world = World::new();
    let refusal = Message::response(429, "").with_header("retry-after", "600");
    let limit = limited(&world.url("x402"), Duration::from_secs(600), refusal);
    let run = world.test("test", &limit.url, &["--only", "X402-23"]);
    undecided(run, "X402-23", "unreachable", "--max-wait").says("--rate");
    world
        .test("test", "x402", &["--rate", "0"])
        .exits(2)
        .says("the rate must be");
}

#[test]
fn a_dry_run_counts_the_requests() {
    let world = World::new();
    for (command, fixture) in [
        ("test", "x402"),
        ("facilitator", "facilitator"),
        ("mpp-charge", "mpp-charge"),
        ("mpp-channel", "mpp-channel"),
    ] {
        let forecast = world.test(command, fixture, &["--dry-run"]).json()["requests"]
            .as_u64()
            .unwrap() as usize;
        let sent = record(&world, &world.test(command, fixture, &[]))["exchanges"]
            .as_array()
            .unwrap()
            .len();
        assert!(
            (sent..sent * 3 / 2).contains(&forecast),
            "{command}: {forecast} forecast, {sent} sent"
        );
    }
}

#[test]
fn a_header_that_is_sent_twice_reads_the_same_when_folded() {
    let world = World::new();
    for (command, base, [sale, ..]) in &SELLERS[..2] {
        let [repeated, folded] = [false, true].map(|folds| {
            let proxy = Proxy::start(&world.url(base), move |call| {
                let mut answer = call.forward();
                let is_ours =
                    |name: &str| name.starts_with("payment-") || name == "www-authenticate";
                for index in 0..answer.headers.len() {
                    let (name, value) = answer.headers[index].clone();
                    match (is_ours(&name), folds) {
                        (true, true) => answer.headers[index].1 = format!("{value}, {value}"),
                        (true, false) => answer.headers.push((name, value)),
                        _ => {}
                    }
                }
                answer.to_bytes()
            });
            statuses(&world.test(command, &proxy.url, &["--only", sale]).exits(0))
        });
        assert_eq!(repeated, folded);
    }
}
